//! Estimating a row's time, to compare two schedules of the same kernel: one unrolled, and one with arrays in memory.
//!
//! The unit is one floating-point operation. The count of an inner loop may depend on the counter of an outer one, so
//! a loop's body is costed for sample iterations.

use super::{Loop, Operand, Schedule, Step};
use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Op, Unary};

const CALL: f64 = 20.0;
const DIVISION: f64 = 5.0;
/// A load or a store.
const ACCESS: f64 = 1.0;
/// Arithmetic on counters and constants. The lanes of a tile share it, and a GPU overlaps it with other work.
const INDEXING: f64 = 0.25;
/// A value that has not been used for this many steps is taken to have left the registers. So unrolled code pays for a
/// long array too, as it does when it is compiled.
const REGISTER_STEPS: usize = 128;
/// The iterations of a loop whose count is known only at run time.
const UNKNOWN_COUNT: u64 = 32;
/// Where a loop that holds others is sampled, as fractions of its count. The mean of these two is exact for a cubic.
const GAUSS_POINTS: [f64; 2] = [0.211, 0.789];
/// Loops inside this many others are sampled only in the middle.
const DEEPEST_SAMPLING: usize = 3;

impl Schedule {
    /// Roughly how long one row takes, in floating-point operations.
    pub fn estimated_time(&self) -> f64 {
        let variables = vec![Tracked::default(); self.variables.len()];
        Estimator { schedule: self, variables, clock: 0, depth: 0 }.block(&self.steps)
    }
}

struct Estimator<'s> {
    schedule: &'s Schedule,
    variables: Vec<Tracked>,
    /// The steps so far.
    clock: usize,
    /// The loops around the current step.
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Tracked {
    /// Its value in the sampled iteration of each loop, if it depends only on counters and constants.
    value: Option<Number>,
    /// When it was last computed or used.
    touched: usize,
    is_spilled: bool,
}

impl Estimator<'_> {
    fn block(&mut self, steps: &[Step]) -> f64 {
        steps.iter().map(|step| self.step(step)).sum()
    }

    fn step(&mut self, step: &Step) -> f64 {
        self.clock += 1;
        match step {
            Step::Let { target, op, operands } => {
                let reloads: f64 = operands.iter().map(|&operand| self.reload(operand)).sum();
                let value = self.evaluate(*op, self.schedule.variables[*target].ty, operands);
                self.define(*target, value);
                reloads + if value.is_some() { INDEXING } else { cost(*op) }
            }
            Step::Store { value, .. } => self.reload(*value) + ACCESS,
            Step::Loop(inner) => self.repeat(inner),
        }
    }

    fn repeat(&mut self, inner: &Loop) -> f64 {
        let length = inner.length.filter(|&length| length > 0);
        let is_known = |&count: &u64| count != crate::graph::Loop::OPEN_ENDED as u64;
        let count =
            self.value(inner.count).map(Number::to_bits).filter(is_known).or(length).unwrap_or(UNKNOWN_COUNT) as f64;
        let holds_loops = inner.body.iter().any(|step| matches!(step, Step::Loop(_)));
        let samples: &[f64] = if holds_loops && self.depth < DEEPEST_SAMPLING { &GAUSS_POINTS } else { &[0.5] };
        self.depth += 1;
        let sum: f64 = samples.iter().map(|fraction| self.iteration(inner, (fraction * count) as usize)).sum();
        self.depth -= 1;
        count * sum / samples.len() as f64
    }

    fn iteration(&mut self, inner: &Loop, number: usize) -> f64 {
        self.define(inner.counter, Some(number.into()));
        for carried in &inner.carried {
            self.define(carried.variable, None);
        }
        self.block(&inner.body) + INDEXING
    }

    fn define(&mut self, variable: usize, value: Option<Number>) {
        self.variables[variable] = Tracked { value, touched: self.clock, is_spilled: false };
    }

    /// The cost of bringing an operand into a register.
    fn reload(&mut self, operand: Operand) -> f64 {
        let Operand::Variable(variable) = operand else { return 0.0 };
        let tracked = &mut self.variables[variable];
        let idle = self.clock - tracked.touched;
        tracked.touched = self.clock;
        if idle <= REGISTER_STEPS || tracked.value.is_some() {
            return 0.0;
        }
        let spill = if tracked.is_spilled { 0.0 } else { ACCESS };
        tracked.is_spilled = true;
        spill + ACCESS
    }

    fn value(&self, operand: Operand) -> Option<Number> {
        match operand {
            Operand::Variable(variable) => self.variables[variable].value,
            Operand::Constant(number) => Some(number),
        }
    }

    fn evaluate(&self, op: Op, ty: Scalar, operands: &[Operand]) -> Option<Number> {
        if ty.is_float() {
            return None;
        }
        let values: Vec<Option<Number>> = operands.iter().map(|&operand| self.value(operand)).collect();
        match (op, &values[..]) {
            // A guarded count is `if reached { count } else { 0 }`, and a loop is taken to be reached.
            (Op::Select, &[None, count, Some(zero)] | &[None, Some(zero), count])
                if ty == Scalar::Usize && zero.to_bits() == 0 =>
            {
                count
            }
            (Op::Binary(Binary::Div | Binary::Rem), &[_, Some(divisor)]) if divisor.to_bits() == 0 => None,
            _ => op.apply(ty, &values.into_iter().collect::<Option<Vec<_>>>()?),
        }
    }
}

fn cost(op: Op) -> f64 {
    match op {
        Op::Call(_) => CALL,
        Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => DIVISION,
        Op::Input { .. } | Op::InputAt(_) | Op::Load(_) | Op::Lookup(_) | Op::Read(_) | Op::Write(_) => ACCESS,
        Op::Emit(_) | Op::Scatter(_) => ACCESS,
        // Every target has the uniform words at hand.
        Op::Word(_) | Op::Len(_) | Op::Bitcast => 0.0,
        Op::WordAt { .. } => INDEXING,
        _ => 1.0,
    }
}
