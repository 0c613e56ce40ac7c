//! Ordering a long straight row for a CPU, so that its independent chains of operations advance together.
//!
//! A processor looks only some dozens of operations ahead, and a math function is a longer chain than that. So calls are
//! expanded, equal operations are merged, and the steps are *list scheduled*: a model processor always takes the earliest
//! step whose operands are ready. No bit changes.

use rustc_hash::FxHashMap;

use super::cost::Functions;
use super::{Operand, Schedule, Step, Variable};
use crate::base::number::Scalar;
use crate::graph::{Binary, Op, Unary};

/// The model processor's times for a cycle and for starting a step. A faster one would keep too many values waiting.
const CYCLE_TIME: usize = 2;
const STEP_TIME: usize = 3;

/// The same row with its calls expanded and its chains interleaved. It must have no loops and no scratch memory.
pub fn interleaved(row: &Schedule, functions: &impl Functions) -> Schedule {
    let mut expansion = Expansion { functions, steps: Vec::new(), variables: Vec::new(), known: FxHashMap::default() };
    expansion.add(row, None);
    let Expansion { steps, variables, .. } = expansion;
    Schedule {
        steps: in_order_of_readiness(steps, variables.len()),
        variables,
        updated_arrays: row.updated_arrays.clone(),
        ..Schedule::default()
    }
}

/// Whether a compiler should be made to keep an operation in its place. These are the slow ones, and it may move the rest.
pub fn keeps_its_place(op: Op, ty: Scalar) -> bool {
    ty == Scalar::F64 && matches!(op, Op::Fma { .. } | Op::Binary(Binary::Mul | Binary::Div))
}

/// A row as its calls are being expanded.
struct Expansion<'a, F> {
    functions: &'a F,
    steps: Vec<Step>,
    variables: Vec<Variable>,
    /// The result of each operation so far.
    known: FxHashMap<(Op, Scalar, Vec<Operand>), Operand>,
}

impl<F: Functions> Expansion<'_, F> {
    /// Adds the row itself, or with `arguments` a function's body. Returns the function's result.
    fn add(&mut self, schedule: &Schedule, arguments: Option<&[Operand]>) -> Option<Operand> {
        let mut values: FxHashMap<usize, Operand> = FxHashMap::default();
        for step in &schedule.steps {
            let renamed = |operand: &Operand| operand.variable().map_or(*operand, |variable| values[&variable]);
            match (step, arguments) {
                (&Step::Let { target, op: Op::Input { argument, .. }, .. }, Some(arguments)) => {
                    // A constant is given a variable, since no step may have constants alone for its operands.
                    let value = match arguments[argument as usize] {
                        constant @ Operand::Constant(number) => {
                            let variable = Variable { ty: number.ty(), name: Some("constant".into()) };
                            self.operation(Op::Unary(Unary::Copy), vec![constant], &variable)
                        }
                        variable => variable,
                    };
                    values.insert(target, value);
                }
                (Step::Let { target, op, operands }, _) => {
                    let operands = operands.iter().map(renamed).collect();
                    values.insert(*target, self.operation(*op, operands, &schedule.variables[*target]));
                }
                (Step::Store { value, .. }, Some(_)) => return Some(renamed(value)),
                (Step::Store { root, offset, value }, None) => {
                    let offset = offset.as_ref().map(renamed);
                    self.steps.push(Step::Store { root: *root, offset, value: renamed(value) });
                }
                (Step::Loop(_), _) => unreachable!("only straight code is expanded"),
            }
        }
        None
    }

    /// The result of an operation, which is added unless it is there already.
    fn operation(&mut self, op: Op, operands: Vec<Operand>, variable: &Variable) -> Operand {
        let key = (op, variable.ty, operands.clone());
        if let Some(&result) = self.known.get(&key) {
            return result;
        }
        let functions = self.functions;
        let result = match op {
            Op::Call(function) if !functions.body(function).has_loops() => {
                self.add(functions.body(function), Some(&operands)).expect("a function has a result")
            }
            _ => {
                // What has a name is printed where it stands, and not where it is used.
                let name = variable.name.clone().or_else(|| keeps_its_place(op, variable.ty).then(|| "term".into()));
                let target = self.variables.len();
                self.variables.push(Variable { ty: variable.ty, name });
                self.steps.push(Step::Let { target, op, operands });
                Operand::Variable(target)
            }
        };
        self.known.insert(key, result);
        result
    }
}

/// Orders steps as a processor would start them. An input waits for nothing, so it stays ahead of any
/// store that followed it.
fn in_order_of_readiness(mut waiting: Vec<Step>, variables: usize) -> Vec<Step> {
    let mut ready_at = vec![usize::MAX; variables];
    let mut ordered = Vec::with_capacity(waiting.len());
    let mut time = 0;
    while !waiting.is_empty() {
        let is_ready = |operand: &Operand| operand.variable().is_none_or(|variable| ready_at[variable] <= time);
        let can_start = |step: &Step| match step {
            Step::Let { operands, .. } => operands.iter().all(is_ready),
            Step::Store { offset, value, .. } => offset.iter().chain([value]).all(is_ready),
            Step::Loop(_) => unreachable!("only straight code is ordered"),
        };
        let Some(earliest) = waiting.iter().position(can_start) else {
            time += 1;
            continue;
        };
        let step = waiting.remove(earliest);
        if let Step::Let { target, op, .. } = step {
            ready_at[target] = time + CYCLE_TIME * latency(op);
            time += if latency(op) == 0 { 0 } else { STEP_TIME };
        }
        ordered.push(step);
    }
    ordered
}

/// The cycles until an operation's result can be used, on a recent x86-64 processor.
fn latency(op: Op) -> usize {
    match op {
        Op::Input { .. } | Op::Word(_) | Op::Bitcast | Op::Unary(Unary::Copy) => 0,
        Op::Binary(Binary::Mul) => 3,
        Op::Fma { .. } => 4,
        Op::Binary(Binary::Div) => 14,
        Op::Unary(Unary::Sqrt) => 20,
        _ => 2,
    }
}
