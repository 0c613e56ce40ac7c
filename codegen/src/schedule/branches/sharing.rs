//! Finding calls that share their work, as a function and its derivatives do.
//!
//! A compiler merges that work after inlining, but not across a branch.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::graph::Op;
use crate::schedule::cost::Functions;
use crate::schedule::{Operand, Step};

/// Two functions share their work if they have this many operations in common, given the same arguments.
const LEAST_SHARED: usize = 8;

/// For each function so far, the fingerprints of its operations. Equal expressions have equal fingerprints.
#[derive(Default)]
pub struct Sharing(FxHashMap<u32, FxHashSet<u64>>);

impl Sharing {
    /// The calls inside a group that share work with a call in the rest of their block.
    pub fn with_the_rest(&mut self, steps: &[Step], is_inside: &[bool], functions: &impl Functions) -> Vec<usize> {
        let calls = steps.iter().enumerate().filter_map(|(position, step)| match step {
            Step::Let { op: Op::Call(function), operands, .. } => Some((position, *function, operands[0].variable()?)),
            _ => None,
        });
        let mut outside_by_argument: FxHashMap<usize, Vec<u32>> = FxHashMap::default();
        for (_, function, argument) in calls.clone().filter(|&(position, ..)| !is_inside[position]) {
            outside_by_argument.entry(argument).or_default().push(function);
        }

        let mut found = Vec::new();
        for (position, function, argument) in calls.filter(|&(position, ..)| is_inside[position]) {
            let others = outside_by_argument.get(&argument).map_or(&[][..], Vec::as_slice);
            if others.iter().any(|&other| self.are_sharing(function, other, functions)) {
                found.push(position);
            }
        }
        found
    }

    fn are_sharing(&mut self, a: u32, b: u32, functions: &impl Functions) -> bool {
        for function in [a, b] {
            self.0.entry(function).or_insert_with(|| {
                let mut operations = FxHashSet::default();
                fingerprint(function, &[], functions, &mut operations);
                operations
            });
        }
        self.0[&a].intersection(&self.0[&b]).count() >= LEAST_SHARED
    }
}

/// Adds the fingerprints of a call's operations, and gives that of its result. An argument that has no fingerprint among
/// `arguments` is known by its position.
fn fingerprint(function: u32, arguments: &[u64], functions: &impl Functions, operations: &mut FxHashSet<u64>) -> u64 {
    let body = functions.body(function);
    let mut of_variable = vec![0; body.variables.len()];
    let mut result = 0;
    for step in &body.steps {
        let of_operand = |operand: &Operand| match *operand {
            Operand::Variable(variable) => of_variable[variable],
            Operand::Constant(number) => FxBuildHasher.hash_one(number),
        };
        match step {
            Step::Let { target, op, operands } => {
                let operands: Vec<u64> = operands.iter().map(of_operand).collect();
                of_variable[*target] = match *op {
                    Op::Input { argument, .. } => arguments.get(argument as usize).copied().unwrap_or(argument.into()),
                    Op::Call(inner) => fingerprint(inner, &operands, functions, operations),
                    op => FxBuildHasher.hash_one((op, operands)),
                };
                operations.insert(of_variable[*target]);
            }
            Step::Store { value, .. } => result = of_operand(value),
            Step::Loop(_) => {}
        }
    }
    result
}
