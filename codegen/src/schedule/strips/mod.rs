//! Strip mining: giving the lanes of a vector to consecutive iterations of one row's loop.
//!
//! This is for code that computes one row at a time. A *strip* is as many iterations as a vector has lanes, or fewer at the
//! end of a loop. Every number has the bits that it had, since each sum is still formed in the order of the iterations.
//!
//! An innermost loop becomes two. One takes strips, and runs if some tests before it pass. The other is the loop as it was,
//! and runs if they do not.

mod dependences;
mod positions;
mod writer;

use rustc_hash::FxHashSet;

use super::{Loop, Operand, Schedule, Step, Varying};
use crate::graph::Op;
use dependences::Order;
use positions::Positions;
use writer::Writer;

/// The most lanes in a strip.
const MOST_LANES: i64 = 8;
/// The most steps in all the strips of a row, with calls inlined. Without optimisation each takes much stack.
const MOST_STEPS: usize = 1500;
/// How many operations a strip must save for each number that goes between memory and a vector lane by lane.
const LANE_BY_LANE_COST: usize = 2;

/// A schedule for one row in which some loops take strips.
pub struct Stripped {
    pub schedule: Schedule,
    pub varying: Varying,
}

/// How one loop takes strips.
struct Plan<'l> {
    inner: &'l Loop,
    order: Order,
    /// The variables that depend on a carried one. They are computed lane by lane, after the rest of the strip.
    serial: FxHashSet<usize>,
    /// The floating-point operations of an iteration that are not serial.
    operations: usize,
}

/// `None` if no loop gains. `size` gives the steps that an operation takes once it is inlined.
pub fn mine(row: &Schedule, size: impl Fn(Op) -> usize) -> Option<Stripped> {
    let mut miner = Miner { row, size, positions: Positions::default(), writer: Writer::new(row), steps: 0 };
    let steps = miner.block(&row.steps);
    let schedule = Schedule {
        steps,
        variables: miner.writer.into_variables(),
        updated_arrays: row.updated_arrays.clone(),
        ..Schedule::default()
    };
    let varying = schedule.varying(|op| matches!(op, Op::Strided(_)));
    (miner.steps > 0).then_some(Stripped { schedule, varying })
}

struct Miner<'s, F> {
    row: &'s Schedule,
    size: F,
    positions: Positions,
    writer: Writer,
    /// The steps of the strips so far.
    steps: usize,
}

impl<F: Fn(Op) -> usize> Miner<'_, F> {
    fn block(&mut self, steps: &[Step]) -> Vec<Step> {
        let mut mined = Vec::new();
        for step in steps {
            let Step::Loop(inner) = step else {
                self.positions.note(self.row, step);
                mined.push(step.clone());
                continue;
            };
            let positions = self.positions.in_loop(self.row, inner);
            match self.plan(inner, &positions) {
                Some(plan) => mined.extend(self.writer.both_loops(&plan, &positions)),
                None => {
                    let body = self.block(&inner.body);
                    mined.push(Step::Loop(Box::new(Loop { body, carried: inner.carried.clone(), ..**inner })));
                }
            }
        }
        mined
    }

    fn plan<'l>(&mut self, inner: &'l Loop, positions: &Positions) -> Option<Plan<'l>> {
        if inner.stop.is_some() || inner.length.is_some_and(|length| length < MOST_LANES as u64) {
            return None;
        }
        let mut serial: FxHashSet<usize> = inner.carried.iter().map(|carried| carried.variable).collect();
        let mut operations = 0;
        let mut lane_by_lane = 0;
        let mut steps = 0;
        for step in &inner.body {
            let Step::Let { target, op, operands } = step else { return None };
            let is_serial = |operand: &Operand| matches!(operand, Operand::Variable(it) if serial.contains(it));
            let is_serial = operands.iter().any(is_serial);
            match op {
                Op::Emit(_) | Op::Scatter(_) | Op::Put { .. } | Op::Push(_) => return None,
                Op::Read(_) | Op::Write(_) if is_serial => return None,
                _ if is_serial => lane_by_lane += 1,
                Op::Read(_) | Op::Write(_) | Op::Load(_) | Op::Lookup(_) | Op::InputAt(_) | Op::WordAt { .. } => {
                    lane_by_lane += usize::from(!matches!(positions.stride(operands[0]), Some(0 | 1)));
                }
                _ if self.row.variables[*target].ty.is_float() => operations += (self.size)(*op),
                _ => {}
            }
            serial.extend(is_serial.then_some(*target));
            steps += (self.size)(*op);
        }

        // The compiler does as well with a loop that only copies, unless that clamps its positions.
        let has_work = operations > 0 || !positions.bounds.is_empty();
        if !has_work || operations < LANE_BY_LANE_COST * lane_by_lane || self.steps + steps > MOST_STEPS {
            return None;
        }
        let order = dependences::order(inner, positions)?;
        self.steps += steps;
        Some(Plan { inner, order, serial, operations })
    }
}
