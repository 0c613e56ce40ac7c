//! From a graph to a list of steps: what is computed once, what is fused, and in which order.
//!
//! A schedule is all that a printer or the interpreter sees, so every decision that touches a bit is made by here.

mod computation;
mod order;
mod scratch;

use crate::base::number::{Number, Scalar};
use crate::base::signature::{Argument, ArgumentKind};
use crate::graph::{Graph, Id, Op};
use computation::Computation;
pub use scratch::Slot;

#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    pub variables: Vec<Variable>,
    /// The row's memory. Here an access names one of these, and not an array of the graph.
    pub slots: Vec<Slot>,
}

pub struct Variable {
    pub ty: Scalar,
    /// What the user called it, or a name made from theirs.
    pub name: Option<String>,
}

pub enum Step {
    Let {
        target: usize,
        op: Op,
        operands: Vec<Operand>,
    },
    /// Gives the result in this position among the roots.
    Store {
        root: usize,
        value: Operand,
    },
    Loop(Box<Loop>),
}

#[derive(Clone, Copy)]
pub enum Operand {
    Variable(usize),
    Constant(Number),
}

/// Runs `body` with `counter` from 0 to `count`. After each iteration the carried variables take their next values,
/// and the loop ends if `stop` holds. Neither those values nor `stop` is itself a carried variable of this loop.
pub struct Loop {
    pub counter: usize,
    pub count: Operand,
    /// The count, if it is a constant in the rows that reach the loop.
    pub length: Option<u64>,
    pub carried: Vec<Carried>,
    pub body: Vec<Step>,
    pub stop: Option<Operand>,
}

/// A variable that keeps its last value after the loop.
pub struct Carried {
    pub variable: usize,
    pub init: Operand,
    pub next: Operand,
}

/// A kernel's work, split between the batch and the row.
pub struct Staged {
    /// From the numbers of the uniform arguments, one to a word, to the words that `row` reads.
    pub prepare: Schedule,
    pub words: usize,
    pub row: Schedule,
}

/// Schedules a kernel. Nodes from `first_derived` on are the generator's own, and may be fused.
pub fn kernel(graph: &Graph, roots: &[Id], arguments: &[Argument], first_derived: usize) -> Staged {
    let mut offsets = Vec::new();
    let mut words = 0;
    for argument in arguments {
        let uniform = argument.kind() == ArgumentKind::Uniform;
        offsets.push(uniform.then_some(words));
        words += if uniform { argument.field.count() as u32 } else { 0 };
    }
    let word = |op: Op| match op {
        Op::Input { argument, element } => offsets[argument as usize].map(|offset| offset + element),
        _ => None,
    };
    let mut computation = Computation::new(graph, roots);
    let varying = computation.varying(|op| word(op).is_none());
    computation.fuse(first_derived, &varying);
    let mut shared = computation.frontier(&varying);
    if shared.len() > crate::base::limits::UNIFORM_NUMBERS {
        shared = computation.live().into_iter().filter(|&id| word(graph.node(id).op).is_some()).collect();
    }
    let mut prepare = Computation { roots: shared.clone(), ..computation.clone() };
    for id in prepare.live() {
        word(graph.node(id).op).into_iter().for_each(|word| prepare.read_word(id, word));
    }
    shared.iter().zip(0..).for_each(|(&id, word)| computation.read_word(id, word));
    Staged { prepare: order::schedule(&prepare), words: shared.len(), row: order::schedule(&computation) }
}

/// Schedules a function of the math library, exactly as it is written.
pub fn function(graph: &Graph, result: Id) -> Schedule {
    order::schedule(&Computation::new(graph, &[result]))
}

impl Schedule {
    /// Calls `visit` with the operation, type and operands of every `Let`, inside loops too.
    pub fn for_each_op(&self, visit: &mut impl FnMut(Op, Scalar, &[Operand])) {
        fn walk(steps: &[Step], variables: &[Variable], visit: &mut impl FnMut(Op, Scalar, &[Operand])) {
            for step in steps {
                match step {
                    Step::Let { target, op, operands } => visit(*op, variables[*target].ty, operands),
                    Step::Loop(inner) => walk(&inner.body, variables, visit),
                    Step::Store { .. } => {}
                }
            }
        }
        walk(&self.steps, &self.variables, visit);
    }

    /// The bytes of memory that a row needs.
    pub fn scratch_bytes(&self) -> usize {
        self.slots.last().map_or(0, Slot::end)
    }

    pub fn has_loops(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Loop(_)))
    }

    pub fn ty(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Variable(variable) => self.variables[variable].ty,
            Operand::Constant(number) => number.ty(),
        }
    }
}
