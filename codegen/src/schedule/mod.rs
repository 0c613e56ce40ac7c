//! From a graph to a list of steps: what is computed once, what is fused, and in which order.
//!
//! A schedule is all that a printer or the interpreter sees, so every decision that touches a bit is made here or earlier.

pub mod branches;
mod computation;
pub mod cost;
mod estimate;
mod exits;
pub mod interleave;
mod lanes;
mod needs;
mod order;
mod scratch;
mod stores;
pub mod strips;
pub mod survey;
mod uniforms;

use std::borrow::Cow;

use rowjet_abi::Extent;

use crate::base::number::{Number, Scalar};
use crate::base::signature::Argument;
use crate::graph::{Graph, Id, Op};
use computation::Computation;
pub use lanes::Varying;
pub use scratch::Slot;

#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    pub variables: Vec<Variable>,
    /// The row's scratch memory. In a schedule an access names one of these, and not an array of the graph.
    pub slots: Vec<Slot>,
    /// The sizes that are known only at run time. The need of each is a root, after the check.
    pub extents: Vec<Extent>,
    /// The array arguments that are updated in place. Every read of one comes before the first store of any. A printer
    /// must keep that order, since the two may be the same memory.
    pub updated_arrays: Vec<u32>,
    /// How many operations of the graph were replaced by loops that store long results. No step uses their variables.
    pub rolled_operations: usize,
    /// The conditions that few rows meet.
    pub rare_conditions: Vec<Condition>,
}

/// That a `bool` variable has a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub variable: usize,
    pub value: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub ty: Scalar,
    /// What the user called it, or a name made from theirs.
    pub name: Option<String>,
}

#[derive(Clone)]
pub enum Step {
    Let {
        target: usize,
        op: Op,
        operands: Vec<Operand>,
    },
    /// Gives the result at the position `root` among the roots, or `offset` further on within the same output.
    Store {
        root: usize,
        offset: Option<Operand>,
        value: Operand,
    },
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    Variable(usize),
    Constant(Number),
}

/// Runs `body` with `counter` from 0 to `count`. After each iteration the carried variables take their next values,
/// and the loop ends if `stop` holds. Neither those values nor `stop` is itself a carried variable of this loop.
#[derive(Clone)]
pub struct Loop {
    pub counter: usize,
    pub count: Operand,
    /// Whether the counter runs down to 0 instead. Such a loop has no `stop`.
    pub descending: bool,
    /// The count, if it is a constant in the rows that reach the loop.
    pub length: Option<u64>,
    pub carried: Vec<Carried>,
    pub body: Vec<Step>,
    pub stop: Option<Operand>,
    /// Whether it stops only in a row that has no use for its results. Some more iterations would then do no harm.
    pub stops_only_when_void: bool,
}

/// A variable that keeps its last value after the loop.
#[derive(Clone, Copy)]
pub struct Carried {
    pub variable: usize,
    pub init: Operand,
    pub next: Operand,
}

/// A kernel's work, split between the batch and the row.
pub struct Staged {
    /// From the numbers of the uniform arguments, one to a word, to the words that `row` reads.
    pub prepare: Schedule,
    /// How many of those words there are.
    pub words: usize,
    pub row: Schedule,
    /// The same work for a whole warp, if that can share out its loops.
    pub warp_row: Option<Schedule>,
    /// For each of [`Wanted::streams`] that is scattered to, the extent of its log.
    pub logs: Vec<Option<usize>>,
}

/// What a kernel is to compute.
#[derive(Default)]
pub struct Wanted {
    /// The numbers of each output in turn. The new values of the updated arguments are the last outputs.
    pub numbers: Vec<Id>,
    /// How many of those each output has. A streamed output has none.
    pub lengths: Vec<usize>,
    /// The number of the check that fails.
    pub check: Option<Id>,
    pub streams: Vec<Stream>,
}

/// A streamed output, whose numbers are the writes to an array of the graph.
#[derive(Clone, Copy)]
pub struct Stream {
    pub array: u32,
    /// Its position among the outputs.
    pub output: usize,
    /// If the writes add to the numbers, the extent that counts them.
    pub log: Option<u32>,
}

impl Wanted {
    /// The nodes that the results are made from.
    pub fn nodes(&self, graph: &Graph) -> Vec<Id> {
        self.numbers.iter().copied().chain(self.check).chain(self.sinks(graph)).collect()
    }

    /// The node that needs every write to each stream.
    fn sinks(&self, graph: &Graph) -> Vec<Id> {
        self.streams.iter().map(|stream| graph.arrays[stream.array as usize].node).collect()
    }
}

/// Schedules a kernel. Nodes from `first_derived` on are the generator's own, and may be fused.
pub fn kernel(graph: &Graph, wanted: &Wanted, arguments: &[Argument], first_derived: usize) -> Staged {
    let mut graph = Cow::Borrowed(graph);
    let needs::Roots { roots, extents } = needs::roots(&mut graph, wanted, arguments);
    exits::settle(&mut graph, &roots, wanted, arguments);

    let mut computation = Computation::new(&graph, &roots, wanted.sinks(&graph));
    let varying = computation.varying(arguments);
    computation.fuse(first_derived, &varying);
    let (prepare, words) = uniforms::hoist(&mut computation, arguments, &varying);

    let mut row = order::schedule(&computation);
    stores::roll_into_loops(&mut row, &wanted.lengths);
    stores::delay_updates(&mut row, &wanted.lengths, arguments);
    scratch::arrange(&computation, arguments, &wanted.streams, &extents, &mut row);

    let log = |stream: &Stream| extents.iter().position(|&extent| Some(extent) == stream.log);
    Staged { prepare, words, row, warp_row: None, logs: wanted.streams.iter().map(log).collect() }
}

/// Schedules a function of the math library, exactly as it is written.
pub fn function(graph: &Graph, result: Id) -> Schedule {
    order::schedule(&Computation::new(graph, &[result], Vec::new()))
}

impl Operand {
    fn variable(self) -> Option<usize> {
        if let Operand::Variable(variable) = self { Some(variable) } else { None }
    }
}

impl Step {
    /// Calls `visit` with this step and, if it is a loop, with every step inside it.
    fn walk(&self, visit: &mut impl FnMut(&Step)) {
        visit(self);
        if let Step::Loop(inner) = self {
            inner.body.iter().for_each(|step| step.walk(visit));
        }
    }

    /// The variables that it and the steps inside it use.
    fn used_variables(&self) -> Vec<usize> {
        let mut used: Vec<Operand> = Vec::new();
        self.walk(&mut |step| match step {
            Step::Let { operands, .. } => used.extend(operands),
            Step::Store { offset, value, .. } => used.extend(offset.iter().chain([value])),
            Step::Loop(inner) => {
                used.extend(inner.carried.iter().flat_map(|carried| [carried.init, carried.next]));
                used.extend(inner.stop.into_iter().chain([inner.count]));
            }
        });
        used.into_iter().filter_map(Operand::variable).collect()
    }

    /// The variables that it gives to later steps.
    fn defined_variables(&self) -> Vec<usize> {
        match self {
            Step::Let { target, .. } => vec![*target],
            Step::Store { .. } => Vec::new(),
            Step::Loop(inner) => inner.carried.iter().map(|carried| carried.variable).collect(),
        }
    }

    /// Whether it, or a step inside it, writes to memory or gives a result.
    fn has_effects(&self) -> bool {
        match self {
            Step::Let { op, .. } => {
                matches!(op, Op::Write(_) | Op::Emit(_) | Op::Scatter(_) | Op::Put { .. } | Op::Push(_))
            }
            Step::Store { .. } => true,
            Step::Loop(inner) => inner.body.iter().any(Step::has_effects),
        }
    }
}

impl Loop {
    fn has_inner_loops(&self) -> bool {
        self.body.iter().any(|step| matches!(step, Step::Loop(_)))
    }
}

impl Schedule {
    /// Calls `visit` with the operation, type and operands of every `Let`, inside loops too.
    pub fn for_each_op(&self, visit: &mut impl FnMut(Op, Scalar, &[Operand])) {
        self.walk(&mut |step| {
            if let Step::Let { target, op, operands } = step {
                visit(*op, self.variables[*target].ty, operands);
            }
        });
    }

    fn walk(&self, visit: &mut impl FnMut(&Step)) {
        self.steps.iter().for_each(|step| step.walk(visit));
    }

    /// How many variables its steps define.
    pub fn bindings(&self) -> usize {
        self.variables.len() - self.rolled_operations
    }

    /// The size of its code, in steps.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// The bytes of scratch memory that a row needs, apart from its extents.
    pub fn scratch_bytes(&self) -> usize {
        self.slots.iter().filter(|slot| slot.extent.is_none()).map(Slot::end).max().unwrap_or(0)
    }

    /// Whether an operation reads an array argument that is updated in place.
    pub fn reads_updated_array(&self, op: Op) -> bool {
        matches!(op, Op::Input { argument, .. } | Op::InputAt(argument) if self.updated_arrays.contains(&argument))
    }

    pub fn has_loops(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Loop(_)))
    }
}
