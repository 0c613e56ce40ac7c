//! From checked functions to a graph, by running them on symbolic values.
//!
//! Calls are expanded, arrays and structs dissolve into their numbers, and both sides of a branch are evaluated and
//! merged. A failed check does not stop this: it becomes one more result, the number of the first check to fail.

mod boundary;
mod calls;
mod control;
mod expr;
mod indexing;
mod length;
mod long_rules;
mod loops;
mod memory;
mod passed;
mod places;
mod records;
mod sweeps;
mod value;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::base::signature::{Argument, Field};
use crate::graph::{Graph, Id, Op};
use crate::hir::{self, Function, Module, Type};
use length::Short;
use value::Value;

/// A Taylor program whose value takes more operations is lowered with more of its loops kept, if that halves them. Its
/// kernels are several times larger, and past this they no longer fit in registers or run side by side on the CPU.
const UNROLLED_OPERATIONS: usize = 400;

/// One instance of a program, as a graph.
pub struct Lowered {
    pub graph: Graph,
    pub arguments: Vec<Argument>,
    /// Each field of the result with its numbers, row-major.
    pub results: Vec<(Field, Vec<Id>)>,
    /// The position and the new value of each argument that is updated in place.
    pub updates: Vec<(usize, Id)>,
    /// Each number that is differentiated by.
    pub variables: Vec<Variable>,
    /// The number of the first check that fails, or 0; `None` if none can.
    pub check: Option<Id>,
    pub messages: Vec<String>,
    /// The fields of a record and all that a row pushes, if the program has a `Vec`.
    pub records: Vec<Field>,
    pub pushed: Option<records::Pushed>,
}

pub struct Variable {
    pub label: String,
    pub id: Id,
    /// Its argument's position in `wrt`.
    pub group: usize,
}

/// A constant array that is indexed at run time.
#[derive(PartialEq)]
pub struct ConstantTable {
    pub width: usize,
    pub numbers: Vec<Number>,
}

pub fn program(
    module: &Module,
    program: &hir::Program,
    function: usize,
    tables: &mut Vec<ConstantTable>,
) -> Result<Lowered, Diagnostic> {
    let function = &module.functions[function];
    let usual = with_copies(module, program, function, tables, Short::USUAL);
    let size = |lowered: &Lowered| crate::graph::operations(&lowered.graph, &lowered.results[0].1);
    let unrolled = match &usual {
        _ if program.options.taylor.is_none() => return usual,
        Ok(lowered) => size(lowered),
        Err(error) if error.is_costly() => usize::MAX,
        Err(_) => return usual,
    };
    if unrolled <= UNROLLED_OPERATIONS {
        return usual;
    }
    let compact = with_copies(module, program, function, tables, Short::COMPACT);
    compact.ok().filter(|compact| size(compact) <= unrolled / 2).map_or(usual, Ok)
}

/// Lowers a program, again and again until it makes every copy of a long array that it needs.
fn with_copies(
    module: &Module,
    program: &hir::Program,
    function: &Function,
    tables: &mut Vec<ConstantTable>,
    short: Short,
) -> Result<Lowered, Diagnostic> {
    // A copy is never outdated, so a second attempt finds more only where copies make other loops unroll.
    let mut copying = FxHashSet::default();
    loop {
        let mut lowering = Lowering::new(module, function, tables, program.options.depth());
        (lowering.memory.allowed, lowering.memory.copying) = (program.options.taylor.is_some(), copying);
        lowering.memory.short = short;
        let lowered = lower(&mut lowering, function, program)?;
        if lowering.memory.outdated.is_empty() {
            return Ok(lowered);
        }
        copying = lowering.memory.copying;
        copying.extend(lowering.memory.outdated);
    }
}

fn lower<'m>(
    lowering: &mut Lowering<'m>,
    function: &'m Function,
    program: &hir::Program,
) -> Result<Lowered, Diagnostic> {
    let inputs = lowering.inputs(function, &program.options)?;
    lowering.open_records(function)?;
    let (value, updates) = lowering.expand(function, inputs.values).map_err(|stop| stop.into_error(function.span))?;
    let updates = inputs.updated.into_iter().zip(Value::list(updates).leaves()).collect();
    let results = boundary::results(function, &program.options, &value)?;
    let check = lowering.first_failure(0).map(|(_, check)| check);
    let (graph, messages) = (std::mem::take(&mut lowering.graph), std::mem::take(&mut lowering.messages));
    let (records, pushed) = (std::mem::take(&mut lowering.records.fields), lowering.pushed);
    records::vet_names(function, &results, &records)?;
    Ok(Lowered {
        graph,
        arguments: inputs.arguments,
        results,
        updates,
        variables: inputs.variables,
        check,
        messages,
        records,
        pushed,
    })
}

/// The body of a named library function, and its result.
pub fn named(module: &Module, function: usize, tables: &mut Vec<ConstantTable>) -> Result<(Graph, Id), Diagnostic> {
    let function = &module.functions[function];
    let mut lowering = Lowering::new(module, function, tables, 0);
    lowering.naming = true;
    let mut arguments = Vec::new();
    for (argument, param) in function.params.iter().enumerate() {
        let input = Op::Input { argument: argument as u32, element: 0 };
        arguments.push(Value::Scalar(lowering.graph.add(input, scalar(&param.ty), &[])));
    }
    let value = lowering.expand(function, arguments).map_err(|stop| stop.into_error(function.span))?.0;
    Ok((lowering.graph, value.id()))
}

/// The type of a named function's argument or result.
pub fn scalar(ty: &Type) -> Scalar {
    match ty {
        Type::Scalar(scalar) => *scalar,
        _ => unreachable!("a named function takes and returns scalars"),
    }
}

struct Lowering<'m> {
    module: &'m Module,
    graph: Graph,
    tables: &'m mut Vec<ConstantTable>,
    frame: Frame<'m>,
    /// The program's name, where a limit is reported.
    origin: Span,
    /// The condition under which each check fails, and its number, in the order that they run.
    failures: Vec<(Id, Id)>,
    /// Whether any of them has failed.
    failed: Id,
    messages: Vec<String>,
    message_numbers: FxHashMap<String, usize>,
    /// Checks are dropped inside derivative rules, so that every order refuses the same rows.
    unchecked: bool,
    /// Whether the library's own names are worth keeping.
    naming: bool,
    /// How many orders of derivative rules a call must bring along.
    rule_depth: usize,
    /// The number of the first result of each ruled call, and how many numbers are taken.
    ruled_calls: FxHashMap<calls::RuledCall, u32>,
    ruled_results: u32,
    constants: FxHashMap<usize, Value>,
    /// The loops being kept, innermost last.
    open_loops: Vec<u32>,
    /// The product of the lengths of the loops being unrolled.
    unrolled: u64,
    /// Each loop variable's exclusive upper bound.
    bounds: FxHashMap<Id, Id>,
    /// For each integer, the table lengths that an `assert!` on every row's path has said it does not exceed.
    within: FxHashMap<Id, Vec<Id>>,
    memory: memory::Memory,
    records: records::Records,
    pushed: Option<records::Pushed>,
    steps: usize,
    library_steps: usize,
    depth: usize,
}

/// One call in progress.
#[derive(Clone)]
struct Frame<'m> {
    function: &'m Function,
    locals: Vec<Option<Value>>,
    /// Where a row has memory, the shape of each local that changes, with its homes.
    homes: FxHashMap<usize, Value>,
    /// Whether the call is reached.
    reached: Id,
    /// Whether the enclosing branches of this function are taken.
    branch: Id,
    /// Each `return` so far with its `branch`; the first that holds decides.
    exits: Vec<(Id, Value)>,
    /// Whether any of them holds.
    returned: Id,
}

impl<'m> Frame<'m> {
    fn new(graph: &mut Graph, function: &'m Function, reached: Id) -> Self {
        let (locals, branch, returned) =
            (vec![None; function.locals.len()], graph.constant(true), graph.constant(false));
        Frame { function, locals, homes: FxHashMap::default(), reached, branch, exits: Vec::new(), returned }
    }
}

/// Why an expression has no value.
enum Stop {
    /// It returned from its function.
    Returned,
    /// It indexes an array by the counter of this loop, which must be unrolled after all.
    Unroll(u32),
    Error(Box<Diagnostic>),
}

type Flow<T = Value> = Result<T, Stop>;

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Error(Box::new(error))
    }
}

impl Stop {
    fn into_error(self, span: Span) -> Diagnostic {
        match self {
            Stop::Error(error) => *error,
            Stop::Returned | Stop::Unroll(_) => Diagnostic::new(span, "this function has no result"),
        }
    }
}

impl<'m> Lowering<'m> {
    fn new(module: &'m Module, function: &'m Function, tables: &'m mut Vec<ConstantTable>, rule_depth: usize) -> Self {
        let mut graph = Graph::default();
        let (yes, no) = (graph.constant(true), graph.constant(false));
        let frame = Frame::new(&mut graph, function, yes);
        Lowering {
            module,
            graph,
            tables,
            frame,
            origin: function.span,
            failures: Vec::new(),
            failed: no,
            messages: Vec::new(),
            message_numbers: FxHashMap::default(),
            unchecked: false,
            naming: false,
            rule_depth,
            ruled_calls: FxHashMap::default(),
            ruled_results: 0,
            constants: FxHashMap::default(),
            open_loops: Vec::new(),
            unrolled: 1,
            bounds: FxHashMap::default(),
            within: FxHashMap::default(),
            memory: memory::Memory::default(),
            records: records::Records::default(),
            pushed: None,
            steps: 0,
            library_steps: 0,
            depth: 0,
        }
    }

    /// Whether a row gets to the code being lowered, failed checks aside.
    fn live(&mut self) -> Id {
        let inside = self.graph.and(self.frame.reached, self.frame.branch);
        let staying = self.graph.not(self.frame.returned);
        self.graph.and(inside, staying)
    }

    /// Whether a row gets here without having failed a check.
    fn running(&mut self) -> Id {
        let (live, passed) = (self.live(), self.graph.not(self.failed));
        self.graph.and(live, passed)
    }

    /// Refuses the rows that get here with `condition` false.
    fn require(&mut self, condition: Id, message: impl FnOnce(&Self) -> String) -> Flow<()> {
        if self.unchecked || self.graph.as_bool(condition) == Some(true) {
            return Ok(());
        }
        let (live, broken) = (self.live(), self.graph.not(condition));
        if self.graph.implies(live, condition) {
            return Ok(());
        }
        let fails = self.graph.and(live, broken);
        let message = message(self);
        let number = *self.message_numbers.entry(message).or_insert_with_key(|message| {
            self.messages.push(message.clone());
            self.messages.len()
        });
        if number > limits::CHECKS {
            return Err(self.too_large(limits::CHECKS, "different checks"));
        }
        let number = self.graph.constant(number as u32);
        self.fail(fails, number);
        Ok(())
    }

    fn fail(&mut self, fails: Id, number: Id) {
        self.failures.push((fails, number));
        self.failed = self.graph.or(self.failed, fails);
    }

    /// Takes the checks from position `first` on; gives whether any fails, and the number of the first that does.
    fn first_failure(&mut self, first: usize) -> Option<(Id, Id)> {
        let failures = self.failures.split_off(first);
        let none = (self.graph.constant(false), self.graph.constant(0u32));
        let (any, number) = failures.iter().rev().fold(none, |(any, later), &(fails, number)| {
            (self.graph.or(fails, any), self.graph.select(fails, number, later))
        });
        (number != none.1).then_some((any, number))
    }

    /// Accounts for work, so that a program that expands without end is refused in good time.
    fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps += steps;
        if self.steps > limits::EXPANSION_STEPS {
            Err(self.too_large(limits::EXPANSION_STEPS, "expressions once its calls and loops are expanded"))
        } else if self.graph.len() > limits::NODES {
            Err(self.too_large(limits::NODES, "operations"))
        } else {
            Ok(())
        }
    }

    /// A builtin and its rules take a hundred expressions where the user wrote one, so theirs count for less.
    fn spend_on_expression(&mut self) -> Flow<()> {
        const LIBRARY_DISCOUNT: usize = 3;
        if self.frame.function.role == hir::Role::User {
            return self.spend(1);
        }
        self.library_steps += 1;
        self.spend(usize::from(self.library_steps.is_multiple_of(LIBRARY_DISCOUNT)))
    }

    fn too_large(&self, limit: usize, what: &str) -> Stop {
        Diagnostic::new(self.origin, format!("this program is past the limit of {limit} {what}"))
            .help("every call is expanded, and a loop that indexes an array is unrolled; a loop over a table is not")
            .costly()
            .into()
    }
}
