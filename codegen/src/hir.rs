//! The high-level intermediate representation (HIR): declarations with their names resolved and their types checked.
//!
//! The front end makes it and lowering reads it. It has no type of the parser in it. Functions, locals and literals are
//! referred to by their positions in lists.

use std::rc::Rc;

use crate::base::diagnostic::Span;
use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Compare, Unary};

/// All the declarations of a build.
pub struct Module {
    /// Every instance of a function or constant, by its number.
    pub functions: Vec<Function>,
    pub programs: Vec<Program>,
}

/// A `#[row]` function.
pub struct Program {
    pub name: String,
    pub span: Span,
    pub docs: Vec<String>,
    pub options: Options,
    /// The number of its function. A generic program has one for each element type in `types(..)`, given beside it.
    pub instances: Vec<(Option<Scalar>, usize)>,
}

/// What `#[row(..)]` asks for.
#[derive(Clone, Default)]
pub struct Options {
    /// Positions among the parameters, in the order written.
    pub wrt: Vec<usize>,
    pub uniform: Vec<usize>,
    pub per_row: Vec<usize>,
    pub per_column: Vec<usize>,
    /// Tables of which each row has its own, all of one length.
    pub slices: Vec<usize>,
    /// Tables of which each row sees the entries between its two offsets.
    pub ragged: Vec<usize>,
    pub order: usize,
    /// The orders, from 2 to 4, whose contraction is wanted.
    pub contractions: Vec<usize>,
    /// Whether the vector-Jacobian product is wanted.
    pub vector_jacobian: bool,
    /// Chosen partials, each a list of positions in `wrt`.
    pub partials: Vec<Vec<usize>>,
    /// The same, for those that are stored in this order with their zeros.
    pub dense: Vec<Vec<usize>>,
    /// The parameter that Taylor directions move.
    pub taylor: Option<usize>,
    /// What `max_iterations` says, if it is given.
    pub max_iterations: Option<usize>,
    /// The warnings that `allow(..)` lists.
    pub allowed: Vec<Warning>,
    /// Whether the kernels are a model's for its groups. No declaration says so. Each ragged slice in `wrt` is then the
    /// start of a slice of the row's own, and its offsets give only its length.
    pub is_for_groups: bool,
}

/// A warning, which a program can allow.
#[derive(Clone, Copy, PartialEq)]
pub enum Warning {
    Iteration,
    Equality,
    ComparisonOnly,
    MovingKink,
    SlowBuild,
}

impl Warning {
    pub const ALL: [Warning; 5] =
        [Warning::Iteration, Warning::Equality, Warning::ComparisonOnly, Warning::MovingKink, Warning::SlowBuild];

    /// How `allow(..)` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Warning::Iteration => "iteration",
            Warning::Equality => "equality",
            Warning::ComparisonOnly => "comparison_only",
            Warning::MovingKink => "moving_kink",
            Warning::SlowBuild => "slow_build",
        }
    }
}

impl Options {
    /// The highest derivative that anything asks for.
    pub fn depth(&self) -> usize {
        let asked = self.contractions.iter().copied().chain(self.partials.iter().chain(&self.dense).map(Vec::len));
        asked.chain(self.taylor.map(|_| 2)).chain(self.vector_jacobian.then_some(1)).fold(self.order, usize::max)
    }
}

/// A function, or a constant as a function of nothing.
pub struct Function {
    /// Its position in [`Module::functions`].
    pub number: usize,
    pub name: Rc<str>,
    pub span: Span,
    pub role: Role,
    pub params: Vec<Param>,
    pub result: Type,
    pub body: Expr,
    /// Whether it has custom derivatives, given by `#[derivative]`.
    pub has_rules: bool,
    /// Whether it has `#[cold]`, which says that few rows call it.
    pub is_cold: bool,
    /// The local by which its rules name its result, if they can.
    pub result_local: Option<usize>,
    /// The name of each local.
    pub locals: Vec<Rc<str>>,
    /// For each local, its type if it is assigned to after it is declared.
    pub changing: Vec<Option<Type>>,
    pub literals: Vec<Number>,
    pub callees: Vec<Callee>,
    pub closures: Vec<Closure>,
    /// The types that its expressions refer to.
    pub types: Vec<Type>,
}

/// The code of a closure. It numbers its locals among those of the function that it is written in.
pub struct Closure {
    pub params: Vec<Pattern>,
    pub body: Expr,
    pub captures: Vec<Capture>,
}

/// A local from outside that a closure uses.
#[derive(Clone, Copy)]
pub struct Capture {
    pub local: usize,
    /// Whether the closure changes it, and so holds a `&mut` to it in place of its value.
    pub is_changed: bool,
}

impl Module {
    /// A function, and all those that it or its rules may call.
    pub fn reachable_from<'m>(&'m self, function: &'m Function) -> Vec<&'m Function> {
        let mut seen = vec![false; self.functions.len()];
        let mut found = vec![function];
        let mut searched = 0;
        while let Some(&caller) = found.get(searched) {
            searched += 1;
            for callee in &caller.callees {
                if !std::mem::replace(&mut seen[callee.function], true) {
                    found.push(&self.functions[callee.function]);
                }
            }
        }
        found
    }
}

impl Function {
    /// Whether it is one of the builtins that search for a root or an integral.
    pub fn searches(&self) -> bool {
        self.role == Role::Solver && (self.name.starts_with("find_root") || &*self.name == "integrate")
    }

    pub fn name_of(&self, param: &Param) -> Rc<str> {
        if let Pattern::Bind(local) = param.pattern { self.locals[local].clone() } else { "_".into() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Constant,
    /// Part of the math library, expanded where it is called.
    Library,
    /// Part of the math library, printed as a function.
    Named,
    /// Part of `grad`, a root or an integral. It is lowered as the user's code is, but its loops are known to end.
    Solver,
    /// A method of Rust's standard library. It is lowered as if the user had written it where it is called.
    Standard,
}

impl Role {
    /// Whether its loops may be kept, and its long arrays may be in memory.
    pub fn is_like_users(self) -> bool {
        matches!(self, Role::User | Role::Solver | Role::Standard)
    }

    /// Whether an error in it is reported at the user's call of it.
    pub fn hides_its_source(self) -> bool {
        matches!(self, Role::Solver | Role::Standard)
    }
}

pub struct Param {
    pub pattern: Pattern,
    pub ty: Type,
    pub span: Span,
    /// Whether it is `&mut`.
    pub updated: bool,
    /// The custom derivative of the function with respect to it.
    pub rule: Option<Expr>,
}

/// The function that one call reaches.
#[derive(Clone, Copy)]
pub struct Callee {
    pub function: usize,
    /// The arguments are `f32` and the function takes `f64`.
    pub widen: bool,
}

/// Shared references are erased: `&T` is `T`, and `&[T]` is a slice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    Array(Rc<Type>, usize),
    Slice(Rc<Type>),
    /// A local `Vec`, whose length is known only at run time.
    Vec(Rc<Type>),
    /// A `&mut Vec` of these, which can only be pushed to. It holds no numbers of its own.
    Records(Rc<Type>),
    Tuple(Rc<[Type]>),
    /// A struct or an enum.
    Struct(Rc<Struct>),
    /// Any closure or function with this signature. Lowering knows which one a value is.
    Function(Rc<Signature>),
    /// Any iterator over these items.
    Iterator(Rc<Type>),
    /// A `&mut` that is a value, as the items of `iter_mut` are. A `&mut` parameter is [`Param::updated`] instead.
    Mutable(Rc<Type>),
    /// Not yet inferred. This and the next two never leave the checker.
    Unknown(usize),
    /// The type of `return`.
    Never,
    /// The type of something whose error has been reported. It agrees with every type.
    Error,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Type,
}

/// A struct, or an enum. The fields of an enum are its discriminant, and then those of every variant in turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    pub name: String,
    /// Which item declares it. This tells apart structs of one name in different files.
    pub item: usize,
    pub arguments: Vec<Generic>,
    pub fields: Vec<(String, Type)>,
    /// Empty unless it is an enum.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub name: String,
    pub discriminant: i32,
    /// The position of its first field among the fields of the enum.
    pub first_field: usize,
    /// The names or numbers of its fields.
    pub fields: Vec<String>,
}

/// What a generic parameter or a local constant stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Generic {
    Type(Type),
    Integer(i128),
    /// A local constant that cannot be a length or a pattern.
    Opaque,
}

impl Struct {
    /// The position of an enum's discriminant among its fields. That of `Option` is a `bool`, and any other an `i32`.
    pub const DISCRIMINANT: usize = 0;

    pub fn is_enum(&self) -> bool {
        !self.variants.is_empty()
    }
}

impl Variant {
    /// The positions of its fields among those of the enum.
    pub fn positions(&self) -> std::ops::Range<usize> {
        self.first_field..self.first_field + self.fields.len()
    }
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);
    pub const USIZE: Type = Type::Scalar(Scalar::Usize);

    pub fn unit() -> Type {
        Type::Tuple(Rc::new([]))
    }

    /// The named or numbered fields of a struct or tuple.
    pub fn fields(&self) -> Option<Vec<(String, Type)>> {
        match self {
            Type::Tuple(types) => Some(types.iter().enumerate().map(|(i, ty)| (i.to_string(), ty.clone())).collect()),
            Type::Struct(item) => Some(item.fields.clone()),
            _ => None,
        }
    }

    /// Whether it is a closure, an iterator or a `&mut`, which exist only while a program is lowered.
    pub fn is_object(&self) -> bool {
        matches!(self, Type::Function(_) | Type::Iterator(_) | Type::Mutable(_))
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Type::Struct(item) if item.is_enum())
    }

    /// Whether `test` holds for this type or one inside it.
    pub fn contains(&self, test: &impl Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => element.contains(test),
                Type::Tuple(types) => types.iter().any(|ty| ty.contains(test)),
                Type::Struct(item) => item.fields.iter().any(|(_, ty)| ty.contains(test)),
                _ => false,
            }
    }
}

/// The type of a custom derivative: the shape of the result, with each number replaced by the shape of the argument.
pub fn partial_type(result: &Type, argument: &Type) -> Type {
    match (result, argument) {
        (Type::Scalar(_), Type::Scalar(_)) | (Type::Struct(_), Type::Scalar(_)) => result.clone(),
        (Type::Array(element, length), _) => Type::Array(Rc::new(partial_type(element, argument)), *length),
        _ => match result.fields() {
            Some(fields) => Type::Tuple(fields.iter().map(|(_, ty)| partial_type(ty, argument)).collect()),
            None => argument.clone(),
        },
    }
}

pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

pub enum Kind {
    /// A position in [`Function::literals`].
    Literal(usize),
    Local(usize),
    /// A position in [`Function::callees`]. The argument of a `&mut` parameter is a place.
    Call(usize, Vec<Expr>),
    /// A position in [`Function::closures`], and an expression for each of its captures.
    Closure(usize, Vec<Expr>),
    /// A call of a closure.
    Apply(Box<Expr>, Vec<Expr>),
    Primitive(Primitive, Vec<Expr>),
    /// The zero of a type in [`Function::types`], which fills the fields of an enum's other variants.
    Zero(usize),
    /// `==` of two arrays, tuples, structs or enums, of a type in [`Function::types`].
    Equal(usize, Box<[Expr; 2]>),
    Unary(Unary, Box<Expr>),
    /// Operators applied from left to right, kept flat so that a long sum needs no recursion.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Cast(Box<Expr>, Scalar),
    /// An array, tuple or struct: each part with its position, in the order written.
    List(Vec<(usize, Expr)>),
    /// `[element; length]`.
    Repeat(Box<Expr>, usize),
    Field(Box<Expr>, usize),
    Index(Box<Expr>, Box<Expr>),
    Subslice(Box<Subslice>),
    /// `&mut place`, as a value of [`Type::Mutable`].
    Borrow(Box<Expr>),
    /// The place that such a value refers to.
    Deref(Box<Expr>),
    /// Has the value of its last expression.
    Block(Vec<Expr>),
    /// The pattern is sure to match.
    Let(Pattern, Option<Box<Expr>>),
    /// Whether a value matches a pattern. It binds the pattern's locals too.
    Matches(Pattern, Box<Expr>),
    /// `target = value`, or with an operator `target += value`. The target is a place: a local, or a field or element
    /// of a place.
    Assign(Box<Expr>, Option<Operator>, Box<Expr>),
    /// `std::mem::swap` of two places.
    Swap(Box<[Expr; 2]>),
    If(Box<If>),
    For(Box<For>),
    /// `loop`. It has no value: a `break` leaves the labelled block around it.
    Loop(Box<Loop>),
    Labelled(Box<Labelled>),
    /// Leaves the block with this label, and gives it a value.
    Break(usize, Box<Expr>),
    Return(Box<Expr>),
    /// Refuses the row with this message.
    Panic(String),
    /// The condition, and the message for a row that fails it.
    Assert(Box<Expr>, String),
}

impl Expr {
    pub fn unit(span: Span) -> Expr {
        Expr { kind: Kind::List(Vec::new()), span }
    }
}

pub struct If {
    pub condition: Expr,
    pub then: Expr,
    pub otherwise: Expr,
    /// Locals from outside that either side assigns.
    pub assigned: Vec<usize>,
}

/// `base[start..end]`.
pub struct Subslice {
    pub base: Expr,
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub inclusive: bool,
}

pub struct For {
    pub pattern: Pattern,
    pub iterator: Expr,
    pub body: Expr,
    /// Locals from outside that the body assigns.
    pub assigned: Vec<usize>,
}

pub struct Loop {
    pub body: Expr,
    /// Locals from outside that the body assigns.
    pub assigned: Vec<usize>,
}

/// A block that `break` can leave. One around a loop serves its `break`, and one around its body its `continue`.
pub struct Labelled {
    /// A number that no other block of the function has.
    pub label: usize,
    pub body: Expr,
    /// Locals from outside that the body assigns.
    pub assigned: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Binary(Binary),
    Compare(Compare),
    /// `&&`.
    Both,
    /// `||`.
    Either,
}

/// A builtin that is not a function of the math library.
#[derive(Clone, Copy, PartialEq)]
pub enum Primitive {
    Abs,
    Sqrt,
    MulAdd,
    IsNan,
    IsFinite,
    Bitcast(Scalar),
    Len,
    /// `vec![element; length]`.
    Filled,
    /// A `Vec` with the elements of an array, a slice or another `Vec`.
    ToVec,
    /// `push` and `len` of the program's `Vec`, which is their first operand.
    Push,
    Pushed,
    /// An element of an array, a slice or a `Vec`, with no check of its index.
    Element,
    /// Makes an iterator of this kind from its parts.
    Iterator(Adaptor),
    /// How many items an iterator has.
    Items,
    /// The same, or a greater number if only running it can tell.
    MostItems,
    /// Whether those two are the same.
    HasLength,
    Inner(Intrinsic),
    /// These three are for integers.
    Min,
    Max,
    Signum,
}

/// What `grad`, roots and integrals are built from. `math/src/solvers/inner.rs` describes each.
#[derive(Clone, Copy, PartialEq)]
pub enum Intrinsic {
    Linearise,
    DerivativeOrder,
    Varies,
    Held,
    ForDerivatives,
    Steered,
    Probe,
    IntegrandAt,
    KnownFinite,
    Opaque,
}

/// A kind of iterator. Each comment lists its parts.
#[derive(Clone, Copy, PartialEq)]
pub enum Adaptor {
    /// The start and the end.
    Range {
        inclusive: bool,
        reversed: bool,
    },
    /// The start.
    RangeFrom,
    /// An array, a slice or a `Vec`, or a `&mut` to one.
    Elements,
    /// An `Option`.
    Optional,
    /// These three have the same as `Elements`, and a size.
    Windows,
    Chunks,
    ChunksExact,
    /// These two have an iterator.
    Rev,
    Enumerate,
    /// These two have two iterators.
    Zip,
    Chain,
    /// These three have an iterator and a number.
    Skip,
    Take,
    StepBy,
    /// These have an iterator and a closure. The closure of `FilterMap` and of `MapWhile` gives an `Option`.
    Map,
    FilterMap,
    MapWhile,
    SkipWhile,
    FlatMap,
    /// An iterator, a closure and its first state.
    Scan,
}

/// The parts of a `&mut` are `&mut`s too.
pub enum Pattern {
    Ignore,
    Bind(usize),
    /// Parts of an array, tuple or struct, by position.
    Parts(Vec<(usize, Pattern)>),
    /// A slice that starts with these elements, and has no others if it `is_whole`.
    Slice {
        elements: Vec<Pattern>,
        is_whole: bool,
    },
    /// An enum with this discriminant, and patterns for its fields by position.
    Variant(i32, Vec<(usize, Pattern)>),
    /// A number or a `bool` that passes each comparison with a literal of [`Function::literals`].
    Compared(Vec<(Compare, usize)>),
    /// `a | b`. Each binds the same locals.
    Any(Vec<Pattern>),
    /// `name @ pattern`.
    Named(usize, Box<Pattern>),
}

impl Pattern {
    /// The locals that it binds, in order.
    pub fn locals(&self) -> Vec<usize> {
        let mut locals = match self {
            Pattern::Ignore | Pattern::Compared(_) => Vec::new(),
            Pattern::Bind(local) => vec![*local],
            Pattern::Named(local, inner) => [vec![*local], inner.locals()].concat(),
            Pattern::Parts(parts) | Pattern::Variant(_, parts) => {
                parts.iter().flat_map(|(_, part)| part.locals()).collect()
            }
            Pattern::Slice { elements, .. } => elements.iter().flat_map(Pattern::locals).collect(),
            Pattern::Any(cases) => cases[0].locals(),
        };
        locals.sort_unstable();
        locals
    }
}
