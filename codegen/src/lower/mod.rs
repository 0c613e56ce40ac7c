//! From checked functions to a graph, by running them on symbolic values.
//!
//! Calls are expanded, structs and short arrays dissolve into their numbers, and both sides of a branch are evaluated
//! and merged. A failed check does not stop this: it becomes one more result, the number of the first check to fail.

mod arrays;
mod boundary;
mod budget;
mod calls;
mod checks;
mod closures;
mod control;
mod custom;
mod doubts;
mod exits;
mod expr;
mod hoisting;
mod indexing;
mod inner;
mod iterators;
mod loops;
mod open_ended;
mod origins;
mod patterns;
mod places;
mod ranges;
mod records;
mod references;
mod value;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::{Number, Scalar};
use crate::base::signature::{Argument, Field};
use crate::derive::{Subject, Variable};
use crate::graph::{self, Graph, Id, Op};
use crate::hir::{self, Function, Module, Type};
pub use arrays::Storage;
use arrays::{Arrays, Threshold};
pub use doubts::{Cause, Doubt};
use exits::{Exit, Target};
use origins::Origins;
pub use records::Records;
use references::Cell;
use value::Value;

/// With [`Storage::Long`], a program whose value takes more operations is lowered again with the compact threshold,
/// which is kept if it halves them. Its kernels with derivatives are several times larger, and past this size they no
/// longer fit in registers or run side by side on the CPU.
const MOST_UNROLLED_OPERATIONS: usize = 400;

/// One instance of a program, as a graph.
pub struct Lowered {
    pub graph: Graph,
    pub arguments: Vec<Argument>,
    /// Each field of the result with its numbers, row-major.
    pub results: Vec<(Field, Vec<Id>)>,
    pub updates: Vec<Update>,
    /// Each number that is differentiated by.
    pub variables: Vec<Variable>,
    /// The position of each argument that is differentiated by, in the order of `wrt`.
    pub differentiated: Vec<usize>,
    /// The same, each after the position in `wrt` of the parameter that it is a field of.
    wrt_groups: Vec<(usize, usize)>,
    /// The argument that Taylor directions move.
    pub vector: Option<u32>,
    /// The number of the first check that fails, or 0; `None` if none can.
    pub check: Option<Id>,
    /// The message of each check, from number 1.
    pub messages: Vec<String>,
    /// `None` unless the program has a `Vec`.
    pub records: Option<Records>,
    origins: Origins,
}

/// The new value of an argument that is updated in place.
pub struct Update {
    /// A position in [`Lowered::arguments`].
    pub argument: usize,
    /// Row-major.
    pub numbers: Vec<Id>,
}

/// A constant array that is indexed at run time.
#[derive(PartialEq)]
pub struct ConstantTable {
    pub width: usize,
    pub numbers: Vec<Number>,
}

impl ConstantTable {
    /// Adds it to a library's tables, unless it is there already, and gives its number.
    pub fn add_to(self, tables: &mut Vec<ConstantTable>) -> u32 {
        let number = tables.iter().position(|known| *known == self).unwrap_or_else(|| {
            tables.push(self);
            tables.len() - 1
        });
        number as u32
    }
}

/// One instance of a program, to be lowered.
#[derive(Clone, Copy)]
pub struct Instance<'m> {
    pub module: &'m Module,
    pub program: &'m hir::Program,
    pub function: &'m Function,
    /// The highest derivative that will be taken.
    pub depth: usize,
    /// Messages that have their check numbers already, from another lowering of this instance.
    pub messages: &'m [String],
    /// Whether a long array in `wrt` may be read at computed positions, as any other argument is.
    pub indexes_variables: bool,
}

/// Lowers an instance of a program, and adds to `tables` the constant arrays that it indexes at run time.
pub fn program(instance: Instance, storage: Storage, tables: &mut Vec<ConstantTable>) -> Result<Lowered, Diagnostic> {
    let mut lower = |threshold| until_settled(instance, threshold, tables);
    let usual = match storage {
        Storage::Unrolled => return lower(Threshold::unrolled(instance.module, instance.function)),
        Storage::Compact => return lower(Some(Threshold::COMPACT)),
        Storage::Long => lower(Some(Threshold::USUAL)),
    };
    let usual_operations = match &usual {
        Ok(lowered) => lowered.operations(),
        Err(error) if error.is_costly() => usize::MAX,
        Err(_) => return usual,
    };
    if usual_operations <= MOST_UNROLLED_OPERATIONS {
        return usual;
    }
    match lower(Some(Threshold::COMPACT)) {
        Ok(compact) if compact.operations() <= usual_operations / 2 => Ok(compact),
        _ => usual,
    }
}

/// Lowers a program, and does so again for as long as that finds exceptions to what it assumes.
fn until_settled(
    instance: Instance,
    threshold: Option<Threshold>,
    tables: &mut Vec<ConstantTable>,
) -> Result<Lowered, Diagnostic> {
    // Each attempt adds an expression or a loop to the exceptions, so this ends.
    let mut arrays = Arrays::new(threshold);
    loop {
        let mut lowering = Lowering::new(instance.module, instance.function, tables);
        lowering.arrays = arrays;
        lowering.differentiation = inner::Differentiation::of_program(instance.depth);
        lowering.iterations = open_ended::Iterations::new(instance.program.options.max_iterations);
        lowering.loops.may_solve = instance.module.reachable_from(instance.function).iter().any(|it| it.searches());
        lowering.checks.reserve(instance.messages);
        lowering.indexes_variables = instance.indexes_variables;
        let lowered = lowering.program(instance.function, &instance.program.options)?;
        match lowering.arrays.for_another_attempt() {
            Some(next) => arrays = next,
            None => return Ok(lowered),
        }
    }
}

/// The body of a named library function, and its result.
pub fn named(module: &Module, function: usize, tables: &mut Vec<ConstantTable>) -> Result<(Graph, Id), Diagnostic> {
    let function = &module.functions[function];
    let mut lowering = Lowering::new(module, function, tables);
    lowering.keeps_library_names = true;
    let mut arguments = Vec::new();
    for (argument, param) in function.params.iter().enumerate() {
        let input = Op::Input { argument: argument as u32, element: 0 };
        arguments.push(Value::Scalar(lowering.graph.add(input, scalar(&param.ty), &[])));
    }
    let returned = lowering.expand(function, &arguments).map_err(|stop| stop.into_error(function.span))?;
    Ok((lowering.graph, returned.value.id()))
}

/// The type of a named function's argument or result.
pub fn scalar(ty: &Type) -> Scalar {
    match ty {
        Type::Scalar(scalar) => *scalar,
        _ => unreachable!("a named function takes and returns scalars"),
    }
}

impl Lowered {
    /// What differentiation needs of it.
    pub fn subject(&self) -> Subject<'_> {
        Subject {
            graph: &self.graph,
            variables: &self.variables,
            arguments: &self.arguments,
            check: self.check,
            // The manual says that the arrays of a program with `taylor` keep no guards, which is faster.
            guards_stored_values: self.vector.is_none(),
        }
    }

    /// Whether derivatives have the shapes of their arguments, because those are known only at run time.
    pub fn is_by_argument(&self) -> bool {
        self.differentiated.iter().any(|&argument| self.arguments[argument].has_length())
    }

    /// Whether any number that is differentiated by is read at a computed position.
    pub fn indexes_variables(&self) -> bool {
        let is_indexed = |id: Id| matches!(self.graph.node(id).op, Op::InputAt(_)) && self.graph.is_active(id);
        self.is_by_argument() || (0..self.graph.len()).map(Id::new).any(is_indexed)
    }

    /// The operations that its results, updates and records take, with no derivatives.
    pub fn operations(&self) -> usize {
        let results = self.results.iter().flat_map(|(_, numbers)| numbers);
        let updates = self.updates.iter().flat_map(|update| &update.numbers);
        let pushes = self.records.iter().flat_map(|records| &records.pushes);
        let pushed = pushes.flat_map(|push| push.numbers.iter().flatten().chain([&push.reached]));
        let roots: Vec<Id> = results.chain(updates).chain(pushed).copied().collect();
        graph::operations(&self.graph, &roots)
    }
}

/// The state of one lowering. Each part below `frame` belongs to the module that declares its type.
struct Lowering<'m> {
    module: &'m Module,
    graph: Graph,
    tables: &'m mut Vec<ConstantTable>,
    /// The value of each `const` that has been used, by its number in the module.
    constants: FxHashMap<usize, Value>,
    /// Whether generated code may use the names of the math library's locals, as it does the user's.
    keeps_library_names: bool,
    indexes_variables: bool,
    vector: Option<u32>,
    /// How many frames have been made.
    frames: usize,
    /// Whether the innermost side of a branch has called a `#[cold]` helper.
    is_side_cold: bool,
    frame: Frame<'m>,
    budget: budget::Budget,
    checks: checks::Checks,
    rules: custom::Rules,
    differentiation: inner::Differentiation,
    solves: inner::Solves,
    loops: loops::Loops,
    iterations: open_ended::Iterations,
    origins: Origins,
    /// Whether any `&mut` has been made as a value. Until then no value needs searching for one.
    has_references: bool,
    ranges: ranges::Ranges,
    hoisting: hoisting::Hoisting,
    arrays: Arrays,
    records: Option<Records>,
}

/// One call in progress.
#[derive(Clone)]
struct Frame<'m> {
    /// No other frame has this number.
    number: usize,
    function: &'m Function,
    /// The function's own locals, and then any that lowering adds.
    locals: Vec<Option<Value>>,
    /// The locals that are other names for a place, each with the `&mut` to it.
    aliases: FxHashMap<usize, Value>,
    /// The locals of callers that this call can change through a `&mut`, each with the local that stands for it here.
    borrowed: Vec<(Cell, usize)>,
    /// The locals that any code may change just now, whatever it is seen to assign.
    shared: Vec<usize>,
    /// The `&mut` parameters whose last values go back to the caller.
    updated: Vec<usize>,
    /// The labelled blocks around the code being lowered, each with the locals that it may change.
    labels: Vec<(Target, Vec<usize>)>,
    /// For each local that changes, a value of its shape with a backing array in place of each long array. It is
    /// empty when all arrays are unrolled.
    backing: FxHashMap<usize, Value>,
    /// Whether the call is reached.
    reached: Id,
    /// Whether the enclosing branches of this function are taken.
    branch: Id,
    /// Each `return` so far, and each `break` whose block has not ended. A row takes the first whose condition holds.
    exits: Vec<Exit>,
    /// Whether the condition of any of `exits` holds.
    returned: Id,
}

impl<'m> Frame<'m> {
    fn new(graph: &mut Graph, number: usize, function: &'m Function, reached: Id) -> Self {
        Frame {
            number,
            aliases: FxHashMap::default(),
            borrowed: Vec::new(),
            shared: Vec::new(),
            updated: Vec::new(),
            labels: Vec::new(),
            function,
            locals: vec![None; function.locals.len()],
            backing: FxHashMap::default(),
            reached,
            branch: graph.constant(true),
            exits: Vec::new(),
            returned: graph.constant(false),
        }
    }

    /// Adds a local that the source does not have.
    fn add_local(&mut self, value: Option<Value>) -> usize {
        self.locals.push(value);
        self.locals.len() - 1
    }

    /// What the source calls a local; nothing if it does not have it.
    fn name_of(&self, local: usize) -> &'m str {
        self.function.locals.get(local).map_or("", |name| name)
    }

    /// The locals that code may change, if it is seen to change those that are `assigned`. They are in order.
    fn changed_by(&self, assigned: &[usize]) -> Vec<usize> {
        let mut changed = [assigned, &self.shared].concat();
        changed.sort_unstable();
        changed.dedup();
        changed
    }
}

/// Why an expression has no value.
enum Stop {
    /// No row gets past it: each has returned, left by `break` or been refused.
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
    /// Makes an error inside a method of the standard library point at the call of it.
    fn moved_out_of(self, method: &Function, call: Span) -> Stop {
        match self {
            Stop::Error(error) => error.moved_out_of(method.span.file, call).into(),
            other => other,
        }
    }

    fn into_error(self, span: Span) -> Diagnostic {
        match self {
            Stop::Error(error) => *error,
            Stop::Returned | Stop::Unroll(_) => Diagnostic::new(span, "this function never returns")
                .help("every row would be refused, so give it a way to end"),
        }
    }
}

impl<'m> Lowering<'m> {
    fn new(module: &'m Module, function: &'m Function, tables: &'m mut Vec<ConstantTable>) -> Self {
        let mut graph = Graph::for_program();
        let always = graph.constant(true);
        Lowering {
            module,
            tables,
            constants: FxHashMap::default(),
            keeps_library_names: false,
            indexes_variables: false,
            vector: None,
            frames: 0,
            is_side_cold: false,
            frame: Frame::new(&mut graph, 0, function, always),
            budget: budget::Budget::new(function.span),
            checks: checks::Checks::new(&mut graph),
            rules: custom::Rules::default(),
            differentiation: inner::Differentiation::default(),
            solves: inner::Solves::default(),
            loops: loops::Loops::default(),
            iterations: open_ended::Iterations::new(None),
            origins: Origins::default(),
            has_references: false,
            ranges: ranges::Ranges::default(),
            hoisting: hoisting::Hoisting::default(),
            arrays: Arrays::new(None),
            records: None,
            graph,
        }
    }

    /// Lowers a program's function, and moves the graph out into the result.
    fn program(&mut self, function: &'m Function, options: &hir::Options) -> Result<Lowered, Diagnostic> {
        let inputs = self.inputs(function, options)?;
        self.open_records(function)?;
        let returned = self.run(function, &inputs.values).map_err(|stop| stop.into_error(function.span))?;
        let updates = self.updates(function, &inputs, &returned.updates);
        let results = boundary::results(function, options, &returned.value)?;
        let check = self.take_failures(0).map(|failure| failure.number);
        let records = self.take_records();
        Ok(Lowered {
            graph: std::mem::take(&mut self.graph),
            arguments: inputs.arguments,
            results,
            updates,
            variables: inputs.variables,
            differentiated: inputs.differentiated.iter().map(|&(_, argument)| argument).collect(),
            wrt_groups: inputs.differentiated,
            vector: self.vector,
            check,
            messages: std::mem::take(&mut self.checks.messages),
            records,
            origins: std::mem::take(&mut self.origins),
        })
    }

    /// Expands a program's function. What it returns has a node for every number, in long arrays too.
    fn run(&mut self, function: &'m Function, inputs: &[Value]) -> Flow<calls::Returned> {
        let mut arguments = Vec::new();
        for (param, input) in function.params.iter().zip(inputs) {
            self.check_discriminants(input, &param.ty, &function.name_of(param))?;
            arguments.push(self.program_argument(function, param, input)?);
        }
        let returned = self.expand(function, &arguments)?;
        let value = self.read_result(&returned.value, &function.result)?;
        let mut updates = Vec::new();
        for (param, update) in function.params.iter().filter(|param| param.updated).zip(&returned.updates) {
            updates.push(self.read_result(update, &param.ty)?);
        }
        Ok(calls::Returned { value, updates })
    }

    /// Sorts the last values of the `&mut` parameters into the fields that their first values were read from.
    fn updates(&self, function: &Function, inputs: &boundary::Inputs, last_values: &[Value]) -> Vec<Update> {
        let mut updates: Vec<Update> =
            inputs.updated.iter().map(|&argument| Update { argument, numbers: Vec::new() }).collect();
        let updated = function.params.iter().zip(&inputs.values).filter(|(param, _)| param.updated);
        let first_numbers = updated.flat_map(|(_, value)| value.leaves());
        for (first, last) in first_numbers.zip(last_values.iter().flat_map(Value::leaves)) {
            let Op::Input { argument, .. } = self.graph.node(first).op else { continue };
            if let Some(update) = updates.iter_mut().find(|update| update.argument == argument as usize) {
                update.numbers.push(last);
            }
        }
        updates
    }

    /// Whether a row gets to the code being lowered, failed checks aside.
    fn live(&mut self) -> Id {
        let inside = self.graph.and(self.frame.reached, self.frame.branch);
        let staying = self.graph.not(self.frame.returned);
        self.graph.and(inside, staying)
    }

    /// A value that only holds a position, where a shape is needed before its numbers are known.
    fn placeholder(&mut self) -> Value {
        Value::Scalar(self.graph.constant(false))
    }
}
