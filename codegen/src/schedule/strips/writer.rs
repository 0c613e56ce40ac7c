//! Writing the steps that replace a loop which takes strips.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use super::dependences::Gap;
use super::positions::{Bound, Linear, Positions};
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Op};
use crate::schedule::{Carried, Loop, Operand, Schedule, Step, Variable};

/// Below this count, its product with a stride cannot overflow.
const GREATEST_COUNT: i64 = 1 << 40;

pub struct Writer {
    variables: Vec<Variable>,
    /// The steps of the block that is being written.
    steps: Vec<Step>,
}

/// One strip of a loop.
struct Strip<'p> {
    plan: &'p Plan<'p>,
    positions: &'p Positions,
    /// The least counter in it.
    first: Operand,
    lanes: Operand,
    /// What stands for each variable of the loop.
    copies: FxHashMap<usize, Operand>,
}

impl Writer {
    pub fn new(row: &Schedule) -> Writer {
        Writer { variables: row.variables.clone(), steps: Vec::new() }
    }

    pub fn into_variables(self) -> Vec<Variable> {
        self.variables
    }

    /// The tests, the loop over strips, and the `whole` loop. One of the two has no iterations.
    pub fn both_loops(&mut self, plan: &Plan, positions: &Positions, whole: Loop) -> Vec<Step> {
        let inner = plan.inner;
        let width = self.define(Scalar::Usize, Op::StripLanes, &[]);
        let takes_strips = self.tests(plan, positions, width);
        let in_strips = self.define(Scalar::Usize, Op::Select, &[takes_strips, inner.count, constant(0)]);
        let strips = self.strips(plan, positions, in_strips, width);

        let resume =
            |(carried, so_far): (&Carried, &Carried)| Carried { init: Operand::Variable(so_far.variable), ..*carried };
        let carried = inner.carried.iter().zip(&strips.carried).map(resume).collect();
        self.steps.push(Step::Loop(Box::new(strips)));
        let count = self.binary(Binary::Sub, inner.count, in_strips);
        self.steps.push(Step::Loop(Box::new(Loop { count, carried, ..whole })));
        std::mem::take(&mut self.steps)
    }

    /// Whether strips are worth taking, and all that they assume is true.
    fn tests(&mut self, plan: &Plan, positions: &Positions, width: Operand) -> Operand {
        let count = plan.inner.count;

        let mut tests = vec![self.less(constant(1), width), self.less(constant(plan.fewest - 1), count)];
        if !positions.bounds.is_empty() {
            tests.push(self.less(count, constant(GREATEST_COUNT)));
        }
        for Bound { position, bound } in &positions.bounds {
            let first = self.evaluate(position, plan.inner.counter, constant(0));
            let bound = self.evaluate(bound, plan.inner.counter, constant(0));
            tests.push(self.less(first, bound));
            let last_counter = self.binary(Binary::Sub, count, constant(1));
            let reach = self.times(last_counter, positions.stride_of(position));
            let room = self.binary(Binary::Sub, bound, first);
            tests.push(self.less(reach, room));
        }
        for Gap { distance, span } in &plan.order.gaps {
            let distance = self.evaluate(distance, plan.inner.counter, constant(0));
            let is_same = self.define(Scalar::Bool, Op::Compare(Compare::Eq), &[distance, constant(0)]);
            // A distance of less than the span, on either side, comes out as less than twice that.
            let shifted = self.binary(Binary::Add, distance, constant(span - 1));
            let is_far = self.less(constant(2 * span - 2), shifted);
            tests.push(self.binary(Binary::Or, is_same, is_far));
        }
        tests.into_iter().reduce(|all, test| self.binary(Binary::And, all, test)).expect("there are always two")
    }

    fn strips(&mut self, plan: &Plan, positions: &Positions, iterations: Operand, width: Operand) -> Loop {
        let inner = plan.inner;
        let spare_lanes = self.binary(Binary::Sub, width, constant(1));
        let padded = self.binary(Binary::Add, iterations, spare_lanes);
        let count = self.binary(Binary::Div, padded, width);
        let counter = self.variable(Scalar::Usize, Some("strip"));

        let outer = std::mem::take(&mut self.steps);
        let first = self.binary(Binary::Mul, Operand::Variable(counter), width);
        let left = self.binary(Binary::Sub, iterations, first);
        let is_last = self.less(left, width);
        let lanes = self.define(Scalar::Usize, Op::Select, &[is_last, left, width]);
        let counters = self.define(Scalar::Usize, Op::Strided(1), &[first, lanes]);
        let mut strip =
            Strip { plan, positions, first, lanes, copies: FxHashMap::from_iter([(inner.counter, counters)]) };
        for &step in &plan.order.steps {
            self.copy_step(&inner.body[step], &mut strip);
        }
        let (carried, stop) = self.serial_steps(&strip);
        let body = without_dead_steps(std::mem::replace(&mut self.steps, outer));
        Loop { counter, count, length: None, carried, body, stop, ..*inner }
    }

    /// Writes a step for all lanes, unless it is serial.
    fn copy_step(&mut self, step: &Step, strip: &mut Strip) {
        let &Step::Let { target, op, ref operands } = step else {
            let copy = self.copy_for_each_lane(step, strip);
            return self.steps.push(copy);
        };
        if strip.plan.serial.contains(&target) {
            return;
        }
        let ty = self.variables[target].ty;
        let mut copied: Vec<Operand> = operands.iter().map(|&operand| strip.copy_of(operand)).collect();
        let is_true = |operand: Operand| matches!(operand, Operand::Constant(number) if number == true.into());
        let known = match op {
            _ if strip.positions.assumed.contains(&target) => Some(Operand::Constant(true.into())),
            Op::Select | Op::Binary(Binary::And) if is_true(copied[0]) => Some(copied[1]),
            Op::Binary(Binary::And) if is_true(copied[1]) => Some(copied[0]),
            // There is no other row.
            Op::Any { .. } => Some(copied[0]),
            _ => None,
        };
        if let Some(known) = known {
            strip.copies.insert(target, known);
            return;
        }

        if let Op::Write(access) = op
            && !is_true(copied[2])
        {
            let position = self.strided(operands[0], strip).expect("the position of every write moves");
            let ty = self.ty(copied[1]);
            let old = self.define(ty, Op::Read(access), &[position]);
            copied[1] = self.define(ty, Op::Select, &[copied[2], copied[1], old]);
            copied[2] = Operand::Constant(true.into());
        }
        if matches!(op, Op::Read(_) | Op::Write(_) | Op::Load(_)) {
            copied[0] = self.strided(operands[0], strip).unwrap_or(copied[0]);
        }
        let copy = self.variable(ty, self.variables[target].name.clone().as_deref());
        self.steps.push(Step::Let { target: copy, op, operands: copied });
        strip.copies.insert(target, Operand::Variable(copy));
    }

    /// An inner loop, or a step of one, which each lane runs by itself.
    fn copy_for_each_lane(&mut self, step: &Step, strip: &mut Strip) -> Step {
        match step {
            Step::Let { target, op, operands } => {
                let operands = operands.iter().map(|&operand| strip.copy_of(operand)).collect();
                Step::Let { target: self.rename(*target, strip), op: *op, operands }
            }
            Step::Loop(inner) => {
                let counter = self.rename(inner.counter, strip);
                let variables: Vec<usize> = inner.carried.iter().map(|it| self.rename(it.variable, strip)).collect();
                let body = inner.body.iter().map(|step| self.copy_for_each_lane(step, strip)).collect();
                let copy = |(carried, variable): (&Carried, usize)| Carried {
                    variable,
                    init: strip.copy_of(carried.init),
                    next: strip.copy_of(carried.next),
                };
                let carried = inner.carried.iter().zip(variables).map(copy).collect();
                let count = strip.copy_of(inner.count);
                let stop = inner.stop.map(|stop| strip.copy_of(stop));
                Step::Loop(Box::new(Loop { counter, count, carried, body, stop, ..**inner }))
            }
            Step::Store { .. } => unreachable!("a loop that stores a result takes no strips"),
        }
    }

    /// Gives a variable of the loop a new one to stand for it.
    fn rename(&mut self, variable: usize, strip: &mut Strip) -> usize {
        let copy = self.like(variable);
        strip.copies.insert(variable, Operand::Variable(copy));
        copy
    }

    /// A position in every lane, if it moves regularly.
    fn strided(&mut self, position: Operand, strip: &Strip) -> Option<Operand> {
        let form = strip.positions.moving(position)?;
        let first = self.evaluate(&form, strip.plan.inner.counter, strip.first);
        let stride = strip.positions.stride_of(&form) as u32;
        Some(self.define(Scalar::Usize, Op::Strided(stride), &[first, strip.lanes]))
    }

    /// Writes a loop over a strip's lanes for what depends on the carried variables, and gives the strips' own and their stop.
    fn serial_steps(&mut self, strip: &Strip) -> (Vec<Carried>, Option<Operand>) {
        let inner = strip.plan.inner;
        if inner.carried.is_empty() && inner.stop.is_none() {
            return (Vec::new(), None);
        }
        let outer = std::mem::take(&mut self.steps);
        let counter = self.variable(Scalar::Usize, Some("in_strip"));
        let mut copies: FxHashMap<usize, usize> =
            inner.carried.iter().map(|carried| (carried.variable, self.like(carried.variable))).collect();
        let in_lane = |writer: &mut Writer, copies: &FxHashMap<usize, usize>, operand: Operand| match operand {
            Operand::Variable(variable) if copies.contains_key(&variable) => Operand::Variable(copies[&variable]),
            Operand::Variable(variable) if strip.copies.contains_key(&variable) => match strip.copy_of(operand) {
                copy @ Operand::Variable(_) => {
                    writer.define(writer.ty(copy), Op::Lane, &[copy, Operand::Variable(counter)])
                }
                constant => constant,
            },
            _ => operand,
        };
        for step in &inner.body {
            if let &Step::Let { target, op, ref operands } = step
                && strip.plan.serial.contains(&target)
            {
                let operands = operands.iter().map(|&operand| in_lane(self, &copies, operand)).collect();
                copies.insert(target, self.like(target));
                self.steps.push(Step::Let { target: copies[&target], op, operands });
            }
        }

        let mut of_lanes = Vec::new();
        let mut of_strips = Vec::new();
        for carried in &inner.carried {
            let variable = copies[&carried.variable];
            let so_far = self.like(variable);
            of_lanes.push(Carried {
                variable,
                init: Operand::Variable(so_far),
                next: in_lane(self, &copies, carried.next),
            });
            of_strips.push(Carried { variable: so_far, init: carried.init, next: Operand::Variable(variable) });
        }
        let stop = inner.stop.map(|stop| in_lane(self, &copies, stop));
        let has_stopped = stop.map(|next| {
            let variable = self.variable(Scalar::Bool, Some("has_stopped"));
            of_lanes.push(Carried { variable, init: Operand::Constant(false.into()), next });
            Operand::Variable(variable)
        });
        let body = std::mem::replace(&mut self.steps, outer);
        let lanes = Loop { counter, count: strip.lanes, length: None, carried: of_lanes, body, stop, ..*inner };
        self.steps.push(Step::Loop(Box::new(lanes)));
        (of_strips, has_stopped)
    }

    /// The value of a form, with `value` in the place of `counter`. If that is a constant, it is 0.
    fn evaluate(&mut self, form: &Linear, counter: usize, value: Operand) -> Operand {
        let mut sum = None;
        for (&variable, &multiple) in &form.multiples {
            let operand = if variable == counter { value } else { Operand::Variable(variable) };
            if matches!(operand, Operand::Variable(_)) {
                let term = self.times(operand, multiple);
                sum = Some(sum.map_or(term, |sum| self.binary(Binary::Add, sum, term)));
            }
        }
        match (sum, form.constant) {
            (None, number) => constant(number),
            (Some(sum), 0) => sum,
            (Some(sum), number @ ..0) => self.binary(Binary::Sub, sum, constant(number.wrapping_neg())),
            (Some(sum), number) => self.binary(Binary::Add, sum, constant(number)),
        }
    }

    fn times(&mut self, operand: Operand, factor: i64) -> Operand {
        if factor == 1 { operand } else { self.binary(Binary::Mul, operand, constant(factor)) }
    }

    fn less(&mut self, a: Operand, b: Operand) -> Operand {
        self.define(Scalar::Bool, Op::Compare(Compare::Lt), &[a, b])
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.define(self.ty(a), Op::Binary(op), &[a, b])
    }

    fn define(&mut self, ty: Scalar, op: Op, operands: &[Operand]) -> Operand {
        // A printer expects no operation on constants alone.
        let number = |operand: &Operand| if let Operand::Constant(number) = operand { Some(*number) } else { None };
        let numbers: Option<Vec<_>> = operands.iter().map(number).collect();
        if let Some(folded) = numbers.and_then(|numbers| op.apply(ty, &numbers)) {
            return Operand::Constant(folded);
        }
        let target = self.variable(ty, None);
        self.steps.push(Step::Let { target, op, operands: operands.to_vec() });
        Operand::Variable(target)
    }

    fn variable(&mut self, ty: Scalar, name: Option<&str>) -> usize {
        self.variables.push(Variable { ty, name: name.map(str::to_owned) });
        self.variables.len() - 1
    }

    /// A new variable with the type and the name of another.
    fn like(&mut self, variable: usize) -> usize {
        self.variables.push(self.variables[variable].clone());
        self.variables.len() - 1
    }

    fn ty(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Variable(variable) => self.variables[variable].ty,
            Operand::Constant(number) => number.ty(),
        }
    }
}

impl Strip<'_> {
    fn copy_of(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Variable(variable) => self.copies.get(&variable).copied().unwrap_or(operand),
            Operand::Constant(_) => operand,
        }
    }
}

fn constant(number: i64) -> Operand {
    Operand::Constant((number as usize).into())
}

/// Drops what no write and no loop needs: mostly, the vectors of positions that are accessed from their first lane.
fn without_dead_steps(steps: Vec<Step>) -> Vec<Step> {
    let mut needed = FxHashSet::default();
    let mut kept = Vec::new();
    for step in steps.into_iter().rev() {
        if matches!(&step, Step::Let { target, .. } if !step.has_effects() && !needed.contains(target)) {
            continue;
        }
        needed.extend(step.used_variables());
        kept.push(step);
    }
    kept.reverse();
    kept
}
