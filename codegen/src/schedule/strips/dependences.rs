//! Ordering a loop's steps so that a strip may finish each, in all its lanes, before the next.
//!
//! If one iteration touches a number that a later one does too, and either writes, the earlier one's step must come first.

use super::positions::{Linear, Positions};
use crate::graph::Op;
use crate::schedule::{Loop, Step};
use rustc_hash::FxHashMap;

/// More distances than this take too long to test.
const MOST_GAPS: usize = 8;

pub struct Order {
    /// Positions in the loop's body.
    pub steps: Vec<usize>,
    pub gaps: Vec<Gap>,
}

/// A distance between two accesses that is known only at run time. It must be 0, or more than a strip spans.
#[derive(PartialEq, Eq)]
pub struct Gap {
    pub distance: Linear,
    pub span: i64,
}

struct Access {
    step: usize,
    slot: u32,
    writes: bool,
    position: Option<Linear>,
}

/// `None` if there is no such order, as in a recurrence. A strip has at most so many `lanes`.
pub fn order(inner: &Loop, positions: &Positions, lanes: i64) -> Option<Order> {
    // For each step, those that must come before it.
    let mut earlier: Vec<Vec<usize>> = Vec::new();
    let mut defining_steps = FxHashMap::default();
    let mut accesses = Vec::new();
    for (number, step) in inner.body.iter().enumerate() {
        earlier.push(step.used_variables().iter().filter_map(|used| defining_steps.get(used).copied()).collect());
        defining_steps.extend(step.defined_variables().into_iter().map(|variable| (variable, number)));
        let is_loop = matches!(step, Step::Loop(_));
        step.walk(&mut |step| {
            if let Step::Let { op: op @ (Op::Read(access) | Op::Write(access)), operands, .. } = step {
                let position = if is_loop { None } else { positions.moving(operands[0]) };
                let writes = matches!(op, Op::Write(_));
                accesses.push(Access { step: number, slot: access.array, writes, position });
            }
        });
    }
    if accesses.iter().any(|access| access.writes && access.position.is_none()) {
        return None;
    }

    let mut gaps = Vec::new();
    for (number, second) in accesses.iter().enumerate() {
        let conflicts = |first: &&Access| first.slot == second.slot && (first.writes || second.writes);
        for first in accesses[..number].iter().filter(conflicts) {
            let first_position = first.position.as_ref()?;
            let stride = positions.stride_of(first_position);
            let distance = second.position.clone()?.plus(-1, first_position);
            if positions.stride_of(&distance) != 0 {
                return None;
            }
            let span = stride * lanes;
            match distance.as_constant() {
                Some(distance) if distance % stride != 0 || distance.unsigned_abs() >= span as u64 => {}
                // The second step touches now what the first will in a later iteration.
                Some(distance) if distance != 0 && (distance > 0) != inner.descending => {
                    earlier[first.step].push(second.step);
                }
                Some(_) => earlier[second.step].push(first.step),
                None => {
                    earlier[second.step].push(first.step);
                    let opposite = Gap { distance: Linear::default().plus(-1, &distance), span };
                    let gap = Gap { distance, span };
                    if !gaps.contains(&gap) && !gaps.contains(&opposite) {
                        gaps.push(gap);
                    }
                }
            }
        }
    }
    (gaps.len() <= MOST_GAPS).then_some(Order { steps: sorted(&earlier)?, gaps })
}

/// The steps in an order that puts each after its `earlier` ones, and otherwise leaves them as they are.
fn sorted(earlier: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut order = Vec::with_capacity(earlier.len());
    let mut is_placed = vec![false; earlier.len()];
    // Each step here waits for the one after it.
    let mut waiting = Vec::new();
    for next in 0..earlier.len() {
        waiting.extend((!is_placed[next]).then_some(next));
        while let Some(&step) = waiting.last() {
            match earlier[step].iter().find(|&&before| !is_placed[before]) {
                Some(before) if waiting.contains(before) => return None,
                Some(&before) => waiting.push(before),
                None => {
                    is_placed[step] = true;
                    order.extend(waiting.pop());
                }
            }
        }
    }
    Some(order)
}
