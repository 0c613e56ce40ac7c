//! Real branches: costly work that is needed only under one condition is skipped when no row needs it.
//!
//! Such work becomes the body of a loop that runs once if `Any(condition)` holds, and otherwise not at all. Its results
//! are carried out of the loop. Where it is skipped they are zeros, which only reach operations that then ignore them. So
//! every step that matters has the operands that it had before, and no bit changes.

mod conditions;
mod dependencies;
mod sharing;
mod wrap;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::cost::{self, Functions};
use super::{Condition, Operand, Schedule, Step, Variable};
use crate::graph::{Compare, Op};
use conditions::Definitions;
use dependencies::Dependencies;
use sharing::Sharing;

/// The cost from which work is worth a branch. Rows seldom all agree, and a branch keeps a compiler from interleaving the
/// work with other work, so this is several times the cost of a function like `exp`.
pub const LEAST_COST: u64 = 256;

/// The same for a condition that few rows meet.
const LEAST_RARE_COST: u64 = 16;

/// A loop of unknown length may be long, so it is always worth skipping.
const UNKNOWN_LENGTH: u64 = 1 << 10;

/// Each branch takes a new look at its whole block. The search ends after so many steps, to bound the generator's time.
const MOST_STEPS_EXAMINED: usize = 1 << 20;

/// Puts under branches the work of a row that costs at least `least_cost`.
pub fn add(row: &mut Schedule, functions: &impl Functions, least_cost: u64) {
    let mut brancher = Brancher {
        functions,
        least_cost,
        rare_conditions: &row.rare_conditions,
        updated_arrays: &row.updated_arrays,
        variables: &mut row.variables,
        definitions: Definitions::default(),
        sharing: Sharing::default(),
        steps_examined: 0,
    };
    brancher.block(&mut row.steps, &[], &[]);
}

struct Brancher<'a, F> {
    functions: &'a F,
    least_cost: u64,
    rare_conditions: &'a [Condition],
    updated_arrays: &'a [u32],
    variables: &'a mut Vec<Variable>,
    definitions: Definitions,
    sharing: Sharing,
    steps_examined: usize,
}

impl<F: Functions> Brancher<'_, F> {
    /// Adds the branches of a block and of the loops in it. `results` are what is read once the block has run, and `guards`
    /// have been tested before it.
    fn block(&mut self, steps: &mut Vec<Step>, results: &[Operand], guards: &[Condition]) {
        if self.cost(steps.iter()) < self.least_cost && self.rare_conditions.is_empty() {
            return;
        }
        let mut tried = guards.iter().copied().collect();
        while self.add_one(steps, results, &mut tried) {}
        for step in steps {
            if let Step::Loop(inner) = step {
                let results: Vec<_> = inner.carried.iter().map(|carried| carried.next).chain(inner.stop).collect();
                let guards = [guards, &self.definitions.guards(inner)].concat();
                self.block(&mut inner.body, &results, &guards);
            }
        }
    }

    /// Adds the branch that skips the most work, among the conditions not yet `tried`. Gives whether there was one.
    fn add_one(&mut self, steps: &mut Vec<Step>, results: &[Operand], tried: &mut BTreeSet<Condition>) -> bool {
        if self.steps_examined > MOST_STEPS_EXAMINED {
            return false;
        }
        self.steps_examined += self.definitions.record(steps, self.variables);
        let dependencies = Dependencies::new(steps, self.updated_arrays);
        let needed_under = conditions::of_steps(steps, results, &dependencies, &self.definitions);

        let mut groups: BTreeMap<Condition, Vec<usize>> = BTreeMap::new();
        for (step, conditions) in needed_under.iter().enumerate() {
            conditions.iter().for_each(|&condition| groups.entry(condition).or_default().push(step));
        }
        let mut ranked: Vec<(u64, Condition)> =
            groups.iter().map(|(&condition, group)| (self.saving(steps, group, condition), condition)).collect();
        ranked.retain(|&(saving, condition)| saving >= self.threshold(condition));
        ranked.sort_by_cached_key(|&(saving, condition)| Reverse(self.merit(saving, condition)));

        for (_, condition) in ranked {
            if !tried.insert(condition) {
                continue;
            }
            self.steps_examined += steps.len();
            let group = self.separable(steps, &groups[&condition], condition, &dependencies);
            let plan = wrap::Plan::new(steps, results, &group, condition, &dependencies);
            if self.saving(steps, &group, condition) >= self.threshold(condition).max(plan.overhead()) {
                plan.apply(steps, self.variables);
                return true;
            }
        }
        false
    }

    /// The least saving for which a condition is tested. Floats are seldom equal, so a test that they differ seldom pays.
    fn threshold(&self, condition: Condition) -> u64 {
        const UNPROMISING: u64 = 4;
        if self.rare_conditions.contains(&condition) {
            return LEAST_RARE_COST.min(self.least_cost).max(1);
        }
        let is_float = |operand: &Operand| operand.variable().is_some_and(|it| self.variables[it].ty.is_float());
        let says_floats_differ = match (self.definitions.get(Operand::Variable(condition.variable)), condition.value) {
            (Some((Op::Compare(Compare::Ne), sides)), true) | (Some((Op::Compare(Compare::Eq), sides)), false) => {
                sides.iter().any(is_float)
            }
            _ => false,
        };
        (self.least_cost * if says_floats_differ { UNPROMISING } else { 1 }).max(1)
    }

    /// A condition of several parts holds less often than they do. So `a && b` goes before `a`, unless it saves far less.
    fn merit(&self, saving: u64, condition: Condition) -> u64 {
        const PARTS_THAT_DOUBLE: u64 = 16;
        let parts = self.definitions.implied(Operand::Variable(condition.variable), condition.value).len() as u64;
        saving.saturating_mul(PARTS_THAT_DOUBLE + parts)
    }

    /// The steps of a group that can go under its condition, and gain by it.
    fn separable(
        &mut self,
        steps: &[Step],
        group: &[usize],
        condition: Condition,
        dependencies: &Dependencies,
    ) -> Vec<usize> {
        let mut is_inside = vec![false; steps.len()];
        for &step in group {
            // A printer writes a read of a parameter wherever it is used.
            is_inside[step] = !matches!(&steps[step], Step::Let { operands, .. } if operands.is_empty());
        }
        let mut outside = self.sharing.with_the_rest(steps, &is_inside, self.functions);
        outside.extend(dependencies.definer(condition.variable));
        for step in dependencies.with_all_earlier(outside) {
            is_inside[step] = false;
        }
        group.iter().copied().filter(|&step| is_inside[step]).collect()
    }

    /// The work that a branch around a group would skip, and that is not skipped already.
    fn saving(&self, steps: &[Step], group: &[usize], condition: Condition) -> u64 {
        let is_skipped =
            |step: &Step| matches!(step, Step::Loop(inner) if self.definitions.guards(inner).contains(&condition));
        self.cost(group.iter().map(|&step| &steps[step]).filter(|step| !is_skipped(step)))
    }

    fn cost<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> u64 {
        cost::of(steps, self.functions, UNKNOWN_LENGTH)
    }
}
