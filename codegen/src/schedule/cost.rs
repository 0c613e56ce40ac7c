//! Roughly how many machine operations some steps take.

use std::collections::BTreeMap;

use super::{Operand, Schedule, Step};
use crate::graph::{Binary, Op, Unary};

/// The iterations that a loop is taken to have when nothing tells.
pub const USUAL_LENGTH: u64 = 32;

const DIVISION: u64 = 5;
/// A call on the same argument as an earlier one still does this fraction of its own work.
const UNSHARED_FRACTION: u64 = 8;

/// The functions that a schedule may call.
pub trait Functions {
    fn body(&self, function: u32) -> &Schedule;

    fn cost(&self, function: u32) -> u64;
}

/// The cost of some steps of one block. A loop of unknown length is taken to have `unknown_length` iterations.
pub fn of<'s>(steps: impl IntoIterator<Item = &'s Step>, functions: &impl Functions, unknown_length: u64) -> u64 {
    // Calls on one argument, such as a function and its derivatives, share most of their work.
    let mut paid_by_argument: BTreeMap<usize, u64> = BTreeMap::new();
    let cost = |step: &Step| match step {
        Step::Let { op: Op::Call(function), operands, .. } => {
            let cost = functions.cost(*function);
            let [Operand::Variable(argument)] = operands[..] else { return cost };
            let paid = paid_by_argument.entry(argument).or_default();
            let extra = cost.saturating_sub(*paid).max(cost / UNSHARED_FRACTION);
            *paid = cost.max(*paid);
            extra
        }
        Step::Let { op: Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt), .. } => DIVISION,
        Step::Let { op: Op::Bitcast | Op::Word(_), .. } => 0,
        Step::Loop(inner) => {
            inner.length.unwrap_or(unknown_length).saturating_mul(of(&inner.body, functions, unknown_length))
        }
        _ => 1,
    };
    steps.into_iter().map(cost).fold(0, u64::saturating_add)
}
