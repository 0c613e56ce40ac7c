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
    pub name: Rc<str>,
    pub span: Span,
    pub role: Role,
    pub params: Vec<Param>,
    pub result: Type,
    pub body: Expr,
    /// Whether it has custom derivatives, given by `#[derivative]`.
    pub has_rules: bool,
    /// The name of each local.
    pub locals: Vec<Rc<str>>,
    /// For each local, its type if it is assigned to after it is declared.
    pub changing: Vec<Option<Type>>,
    pub literals: Vec<Number>,
    pub callees: Vec<Callee>,
}

impl Function {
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

/// References are erased: `&T` is `T`, and `&[T]` is a slice.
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
    Struct(Rc<Struct>),
    /// Not yet inferred. This and the next two never leave the checker.
    Unknown(usize),
    /// The type of `return`.
    Never,
    /// The type of something whose error has been reported. It agrees with every type.
    Error,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    pub name: String,
    /// Which item declares it. This tells apart structs of one name in different files.
    pub item: usize,
    pub fields: Vec<(String, Type)>,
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
    Primitive(Primitive, Vec<Expr>),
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
    /// Has the value of its last expression.
    Block(Vec<Expr>),
    Let(Pattern, Option<Box<Expr>>),
    /// `target = value`, or with an operator `target += value`. The target is a place: a local, or a field or element
    /// of a place.
    Assign(Box<Expr>, Option<Operator>, Box<Expr>),
    /// `std::mem::swap` of two places.
    Swap(Box<[Expr; 2]>),
    If(Box<If>),
    For(Box<For>),
    Return(Box<Expr>),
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

pub struct For {
    pub pattern: Pattern,
    pub start: Expr,
    pub end: Expr,
    pub inclusive: bool,
    pub reversed: bool,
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
    /// These three are for integers.
    Min,
    Max,
    Signum,
}

pub enum Pattern {
    Ignore,
    Bind(usize),
    /// Parts of an array, tuple or struct, by position.
    Parts(Vec<(usize, Pattern)>),
}
