//! Finding the conditions without which a step has no effect on the row's results.

use rustc_hash::FxHashMap;

use super::dependencies::{self, Dependencies};
use crate::base::number::Scalar;
use crate::graph::{Binary, Op, Unary};
use crate::schedule::{Condition, Loop, Operand, Step, Variable};

/// The most conditions that are kept for a step. Dropping one only loses a chance to skip.
const MOST_CONDITIONS: usize = 8;

/// For each step of a block, conditions that all hold whenever it matters. `results` are read after the block.
pub fn of_steps(
    steps: &[Step],
    results: &[Operand],
    dependencies: &Dependencies,
    definitions: &Definitions,
) -> Vec<Vec<Condition>> {
    let mut uses = Uses { dependencies, common: vec![None; steps.len()] };
    results.iter().for_each(|&result| uses.note(result, &[], &[]));

    for (position, step) in steps.iter().enumerate().rev() {
        if let Some(conditions) = definitions.of_effects(step) {
            intersect(&mut uses.common[position], &conditions);
        }
        let own = uses.common[position].get_or_insert_default().clone();
        match step {
            Step::Let { op: Op::Select, operands, .. } => {
                uses.note(operands[0], &own, &[]);
                uses.note(operands[1], &own, &definitions.implied(operands[0], true));
                uses.note(operands[2], &own, &definitions.implied(operands[0], false));
            }
            // Each side matters only if the other does not decide. But one of them must stay to do the deciding.
            Step::Let { target, op: Op::Binary(op @ (Binary::And | Binary::Or)), operands }
                if definitions.get(Operand::Variable(*target)).is_some() =>
            {
                let undecided = *op == Binary::And;
                let by_left = definitions.implied(operands[0], undecided);
                let mut by_right = definitions.implied(operands[1], undecided);
                by_right.retain(|condition| !by_left.contains(condition));
                uses.note(operands[0], &own, &by_right);
                uses.note(operands[1], &own, &by_left);
            }
            _ => dependencies.reads[position].iter().for_each(|&read| uses.note(Operand::Variable(read), &own, &[])),
        }
    }
    uses.common.into_iter().map(Option::unwrap_or_default).collect()
}

/// For each step, the conditions that all its uses so far have.
struct Uses<'d> {
    dependencies: &'d Dependencies,
    common: Vec<Option<Vec<Condition>>>,
}

impl Uses<'_> {
    /// Notes that a step with the conditions `of_user` uses an operand, but only under the `further` ones.
    fn note(&mut self, operand: Operand, of_user: &[Condition], further: &[Condition]) {
        let Some(step) = operand.variable().and_then(|variable| self.dependencies.definer(variable)) else { return };
        let inherited = of_user.iter().filter(|condition| !further.contains(condition));
        let all: Vec<Condition> = further.iter().chain(inherited).copied().take(MOST_CONDITIONS).collect();
        intersect(&mut self.common[step], &all);
    }
}

fn intersect(common: &mut Option<Vec<Condition>>, conditions: &[Condition]) {
    common.get_or_insert_with(|| conditions.to_vec()).retain(|condition| conditions.contains(condition));
}

/// The steps that conditions and guarded counts are made of: logic on `bool`s, and selects of counts.
#[derive(Default)]
pub struct Definitions(FxHashMap<usize, (Op, Vec<Operand>)>);

impl Definitions {
    /// Takes in those of a block and of its loops, in place of any older ones. Gives how many steps that is.
    pub fn record(&mut self, steps: &[Step], variables: &[Variable]) -> usize {
        let mut count = 0;
        let mut record = |step: &Step| {
            count += 1;
            match step {
                Step::Let { target, op, operands } => {
                    if let (Scalar::Bool, _) | (Scalar::Usize, Op::Select) = (variables[*target].ty, op) {
                        self.0.insert(*target, (*op, operands.clone()));
                    }
                }
                Step::Loop(inner) => inner.carried.iter().for_each(|carried| drop(self.0.remove(&carried.variable))),
                Step::Store { .. } => {}
            }
        };
        steps.iter().for_each(|step| step.walk(&mut record));
        count
    }

    pub fn get(&self, operand: Operand) -> Option<(Op, &[Operand])> {
        self.0.get(&operand.variable()?).map(|(op, operands)| (*op, &operands[..]))
    }

    /// Conditions that hold whenever a `bool` has this value.
    pub fn implied(&self, operand: Operand, value: bool) -> Vec<Condition> {
        let mut conditions = Vec::new();
        let mut pending = vec![(operand, value)];
        while let Some((operand, value)) = pending.pop().filter(|_| conditions.len() < MOST_CONDITIONS) {
            match (self.get(operand), value) {
                (Some((Op::Unary(Unary::Not), &[inner])), _) => {
                    pending.push((inner, !value));
                    continue;
                }
                (Some((Op::Binary(Binary::And), parts)), true) | (Some((Op::Binary(Binary::Or), parts)), false) => {
                    pending.extend(parts.iter().map(|&part| (part, value)));
                }
                _ => {}
            }
            let condition = operand.variable().map(|variable| Condition { variable, value });
            conditions.extend(condition.filter(|condition| !conditions.contains(condition)));
        }
        conditions
    }

    /// Conditions that hold whenever a step does more than give values; `None` if it never does.
    fn of_effects(&self, step: &Step) -> Option<Vec<Condition>> {
        let mut common = None;
        step.walk(&mut |inner| match inner {
            Step::Let { op: Op::Write(_) | Op::Scatter(_), operands, .. } => {
                intersect(&mut common, &self.implied(operands[2], true));
            }
            // All rows reach an `Emit` or an exact `Any` together.
            Step::Let { op: Op::Emit(_) | Op::Any { is_exact: true } | Op::Put { .. } | Op::Push(_), .. }
            | Step::Store { .. } => common = Some(Vec::new()),
            _ => {}
        });
        if let Some(conditions) = common.as_mut().filter(|conditions| !conditions.is_empty()) {
            let inside = dependencies::inside_variables(step);
            conditions.retain(|condition| !inside.contains(&condition.variable));
        }
        common
    }

    /// The conditions that some row must meet for a loop to have any iterations.
    pub fn guards(&self, inner: &Loop) -> Vec<Condition> {
        let is_zero = |side| matches!(side, Operand::Constant(number) if number.to_bits() == 0);
        let (test, value) = match self.get(inner.count) {
            Some((Op::Select, &[test, _, otherwise])) if is_zero(otherwise) => (test, true),
            Some((Op::Select, &[test, then, _])) if is_zero(then) => (test, false),
            _ => return Vec::new(),
        };
        let test = match self.get(test) {
            Some((Op::Any { .. }, &[in_this_row])) if value => in_this_row,
            _ => test,
        };
        self.implied(test, value)
    }
}
