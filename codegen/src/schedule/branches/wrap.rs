//! Moving a group of steps under a condition.
//!
//! A step outside the group may stand between two that are in it, as between a value and its adjoint. So the group goes
//! in as few *parts* as its dependencies allow, each under a branch of its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Dependencies;
use crate::base::number::{Number, Scalar};
use crate::graph::{Op, Unary};
use crate::schedule::Condition;
use crate::schedule::{Carried, Loop, Operand, Step, Variable};

/// What a branch costs when it is taken, and what each result that it carries out adds to that.
const PART_COST: u64 = 16;
const RESULT_COST: u64 = 2;

/// The new order of a block.
pub struct Plan {
    condition: Condition,
    /// Steps go in the order of their stages. Each odd stage is a part of the group.
    stages: Vec<usize>,
    /// The variables that are read outside the part that gives them.
    exported: FxHashSet<usize>,
}

impl Plan {
    /// The condition must depend on no step of the group.
    pub fn new(
        steps: &[Step],
        results: &[Operand],
        group: &[usize],
        condition: Condition,
        dependencies: &Dependencies,
    ) -> Plan {
        // What follows both the group and its condition stays where it is, so that few values live longer than before.
        const AFTERWARDS: usize = usize::MAX - 1;
        let last_moved = group.last().copied().max(dependencies.definer(condition.variable));

        let mut stages = vec![AFTERWARDS; steps.len()];
        for step in last_moved.into_iter().flat_map(|last| 0..=last) {
            let earliest = dependencies.earlier[step].iter().map(|&earlier| stages[earlier]).max().unwrap_or(0);
            let is_inside = group.binary_search(&step).is_ok();
            stages[step] = earliest + usize::from(is_part(earliest) != is_inside);
        }

        let in_steps = dependencies.reads.iter().zip(&stages);
        let in_steps = in_steps.flat_map(|(reads, &stage)| reads.iter().map(move |&variable| (variable, stage)));
        let at_the_end = results.iter().filter_map(|result| Some((result.variable()?, AFTERWARDS)));
        let leaves_its_part = |&(variable, reader): &(usize, usize)| {
            dependencies.definer(variable).is_some_and(|step| is_part(stages[step]) && stages[step] != reader)
        };
        let exported = in_steps.chain(at_the_end).filter(leaves_its_part).map(|(variable, _)| variable).collect();
        Plan { condition, stages, exported }
    }

    /// What the branches add to the cost of a row that takes them.
    pub fn overhead(&self) -> u64 {
        let last_part = self.stages.iter().copied().filter(|&stage| is_part(stage)).max();
        let parts = last_part.map_or(1, |stage| stage.div_ceil(2));
        parts as u64 * PART_COST + self.exported.len() as u64 * RESULT_COST
    }

    pub fn apply(self, steps: &mut Vec<Step>, variables: &mut Vec<Variable>) {
        let mut staged: Vec<(usize, Step)> = self.stages.iter().copied().zip(steps.drain(..)).collect();
        staged.sort_by_key(|(stage, _)| *stage);

        let mut staged = staged.into_iter().peekable();
        let mut count = None;
        while let Some((stage, step)) = staged.next() {
            if !is_part(stage) {
                steps.push(step);
                continue;
            }
            let rest = std::iter::from_fn(|| staged.next_if(|(next, _)| *next == stage));
            let body: Vec<Step> = [step].into_iter().chain(rest.map(|(_, step)| step)).collect();
            if count.is_some() && is_light_arithmetic(&body, variables) {
                steps.extend(body);
                continue;
            }
            let count = *count.get_or_insert_with(|| self.count(steps, variables));
            steps.push(Step::Loop(Box::new(self.branch(body, count, variables))));
        }
    }

    /// Appends the steps that give 1 if any row meets the condition, and otherwise 0.
    fn count(&self, steps: &mut Vec<Step>, variables: &mut Vec<Variable>) -> Operand {
        let mut compute = |op, ty, operands: &[Operand]| {
            let target = add_variable(variables, ty, None);
            steps.push(Step::Let { target, op, operands: operands.to_vec() });
            Operand::Variable(target)
        };
        let mut holds = Operand::Variable(self.condition.variable);
        if !self.condition.value {
            holds = compute(Op::Unary(Unary::Not), Scalar::Bool, &[holds]);
        }
        let is_needed = compute(Op::Any { is_exact: false }, Scalar::Bool, &[holds]);
        let [once, never] = [1usize, 0].map(|count| Operand::Constant(count.into()));
        compute(Op::Select, Scalar::Usize, &[is_needed, once, never])
    }

    /// The loop around one part. Each exported variable becomes a carried one, and the body gets a new one in its place.
    fn branch(&self, mut body: Vec<Step>, count: Operand, variables: &mut Vec<Variable>) -> Loop {
        let mut carried = Vec::new();
        let mut renamed = FxHashMap::default();
        for variable in body.iter().flat_map(Step::defined_variables).filter(|result| self.exported.contains(result)) {
            let ty = variables[variable].ty;
            let name = variables[variable].name.clone();
            let inner = add_variable(variables, ty, name);
            renamed.insert(variable, inner);
            let init = Operand::Constant(Number::zero(ty));
            carried.push(Carried { variable, init, next: Operand::Variable(inner) });
        }
        rename(&mut body, &renamed);
        let counter = add_variable(variables, Scalar::Usize, Some("if_needed".into()));
        Loop {
            counter,
            count,
            descending: false,
            length: Some(1),
            carried,
            body,
            stop: None,
            stops_only_when_void: false,
        }
    }
}

fn is_part(stage: usize) -> bool {
    stage % 2 == 1
}

/// Whether a part is cheaper than a branch, and can take the zeros of a skipped part without harm.
fn is_light_arithmetic(part: &[Step], variables: &[Variable]) -> bool {
    let is_arithmetic = |step: &Step| match step {
        Step::Let { target, op: Op::Unary(_) | Op::Binary(_) | Op::Fma { .. } | Op::Select, .. } => {
            variables[*target].ty.is_float()
        }
        _ => false,
    };
    part.len() as u64 <= PART_COST && part.iter().all(is_arithmetic)
}

fn add_variable(variables: &mut Vec<Variable>, ty: Scalar, name: Option<String>) -> usize {
    variables.push(Variable { ty, name });
    variables.len() - 1
}

fn rename(steps: &mut [Step], renamed: &FxHashMap<usize, usize>) {
    let variable = |variable: &mut usize| *variable = *renamed.get(variable).unwrap_or(variable);
    let operand = |operand: &mut Operand| {
        if let Operand::Variable(read) = operand {
            variable(read);
        }
    };
    for step in steps {
        match step {
            Step::Let { target, operands, .. } => {
                variable(target);
                operands.iter_mut().for_each(operand);
            }
            Step::Store { offset, value, .. } => offset.iter_mut().chain([value]).for_each(operand),
            Step::Loop(inner) => {
                for carried in &mut inner.carried {
                    variable(&mut carried.variable);
                    operand(&mut carried.init);
                    operand(&mut carried.next);
                }
                inner.stop.iter_mut().chain([&mut inner.count]).for_each(operand);
                rename(&mut inner.body, renamed);
            }
        }
    }
}
