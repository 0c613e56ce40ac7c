//! Strip mining: giving the lanes of a vector, or the threads of a warp, to consecutive iterations of one row's loop.
//!
//! This is for code that computes one row at a time. A *strip* is as many iterations as there are lanes, or fewer at the
//! end of a loop. Every number has the bits that it had, since each sum is still formed in the order of the iterations.
//!
//! A loop becomes two. One takes strips, and runs if some tests before it pass. The other is the loop as it was, and runs if
//! they do not.

mod dependences;
mod positions;
mod writer;

use rowjet_abi::WARP_THREADS;
use rustc_hash::FxHashSet;

use super::{Loop, Schedule, Step, Varying};
use crate::graph::Op;
use dependences::Order;
use positions::Positions;
use writer::Writer;

/// How many operations a vector's strip must save for each number that goes between memory and a vector lane by lane.
const LANE_BY_LANE_COST: usize = 2;
/// A body of this many operations gains from a strip of a few iterations. A lighter one needs more.
const HEAVY: usize = 40;
const FEW_ITERATIONS: i64 = 3;
const MORE_ITERATIONS: i64 = 8;

/// What a strip's iterations are given to.
#[derive(Clone, Copy, PartialEq)]
pub enum Hardware {
    /// The lanes of a CPU's vector.
    Vector,
    /// The threads of a warp. Each reaches memory by itself, and may run loops of its own.
    Warp,
}

/// A schedule for one row in which some loops take strips.
pub struct Stripped {
    pub schedule: Schedule,
    pub varying: Varying,
    /// Whether the lanes share out most of the work in its innermost loops of unknown length.
    pub is_mostly_shared: bool,
}

/// How one loop takes strips.
struct Plan<'l> {
    inner: &'l Loop,
    order: Order,
    /// The variables that depend on a carried one. They are computed lane by lane, after the rest of the strip.
    serial: FxHashSet<usize>,
    /// The fewest iterations for which strips are taken.
    fewest: i64,
}

impl Hardware {
    fn most_lanes(self) -> i64 {
        match self {
            Hardware::Vector => 8,
            Hardware::Warp => WARP_THREADS as i64,
        }
    }

    /// A row with more variables is not printed a second time for the sake of strips. A warp's is compiled only if it is used.
    fn most_bindings(self) -> usize {
        match self {
            Hardware::Vector => 1000,
            Hardware::Warp => 8000,
        }
    }

    /// The most steps in all the strips of a row, with calls inlined.
    fn most_steps(self) -> usize {
        match self {
            // Without optimisation each takes much stack.
            Hardware::Vector => 1500,
            // NVRTC takes seconds for so many.
            Hardware::Warp => 20_000,
        }
    }
}

/// `None` if no loop gains. `size` gives the steps that an operation takes once it is inlined.
pub fn mine(row: &Schedule, hardware: Hardware, size: impl Fn(Op) -> usize) -> Option<Stripped> {
    if !row.has_loops() || row.bindings() > hardware.most_bindings() {
        return None;
    }
    let writer = Writer::new(row);
    let mut miner =
        Miner { row, hardware, size, positions: Positions::default(), writer, steps: 0, shared: 0, alone: 0 };
    let steps = miner.block(&row.steps);
    let schedule = Schedule {
        steps,
        variables: miner.writer.into_variables(),
        updated_arrays: row.updated_arrays.clone(),
        ..Schedule::default()
    };
    let varying = schedule.varying(|op| matches!(op, Op::Strided(_)));
    (miner.steps > 0).then_some(Stripped { schedule, varying, is_mostly_shared: miner.shared > miner.alone })
}

struct Miner<'s, F> {
    row: &'s Schedule,
    hardware: Hardware,
    size: F,
    positions: Positions,
    writer: Writer,
    /// The steps of the strips so far.
    steps: usize,
    /// The steps in loops of unknown length that the lanes share out, and those in innermost ones that they do not.
    shared: usize,
    alone: usize,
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
            let plan = self.plan(inner, &positions);
            self.weigh(inner, plan.as_ref());
            let alone = self.alone;
            let whole = Loop { body: self.block(&inner.body), carried: inner.carried.clone(), ..**inner };
            match plan {
                Some(plan) => {
                    // Its inner loops are shared out with its iterations.
                    self.alone = alone;
                    mined.extend(self.writer.both_loops(&plan, &positions, whole));
                }
                None => mined.push(Step::Loop(Box::new(whole))),
            }
        }
        mined
    }

    fn plan<'l>(&mut self, inner: &'l Loop, positions: &Positions) -> Option<Plan<'l>> {
        let may_overrun = self.hardware == Hardware::Warp && inner.stops_only_when_void;
        if (inner.stop.is_some() && !may_overrun)
            || inner.length.is_some_and(|length| length < self.hardware.most_lanes() as u64)
        {
            return None;
        }
        let serial = self.serial_variables(inner)?;
        let mut operations = 0;
        let mut lane_by_lane = 0;
        for step in &inner.body {
            let Step::Let { target, op, operands } = step else { continue };
            match op {
                _ if serial.contains(target) => lane_by_lane += 1,
                Op::Read(_) | Op::Write(_) | Op::Load(_) | Op::Lookup(_) | Op::InputAt(_) | Op::WordAt { .. } => {
                    lane_by_lane += usize::from(!matches!(positions.stride(operands[0]), Some(0 | 1)));
                }
                _ if self.row.variables[*target].ty.is_float() => operations += (self.size)(*op),
                _ => {}
            }
        }

        // The compiler vectorises a loop that only copies, unless that clamps its positions. A warp always gains, since a
        // thread by itself waits for each load.
        let has_work = operations > 0 || !positions.bounds.is_empty();
        let gains = self.hardware == Hardware::Warp || (has_work && operations >= LANE_BY_LANE_COST * lane_by_lane);
        let steps: usize = inner.body.iter().map(|step| self.size_of(step)).sum();
        if !gains || self.steps + steps > self.hardware.most_steps() {
            return None;
        }
        let order = dependences::order(inner, positions, self.hardware.most_lanes())?;
        self.steps += steps;
        let fewest = match inner.has_inner_loops() {
            // Otherwise the lanes are left for the inner loops.
            true => self.hardware.most_lanes(),
            false if operations >= HEAVY => FEW_ITERATIONS,
            false => MORE_ITERATIONS,
        };
        Some(Plan { inner, order, serial, fewest })
    }

    /// The variables of a loop that depend on a carried one. `None` if it has a step that a strip cannot take.
    fn serial_variables(&self, inner: &Loop) -> Option<FxHashSet<usize>> {
        let is_warp = self.hardware == Hardware::Warp;
        let mut serial: FxHashSet<usize> = inner.carried.iter().map(|carried| carried.variable).collect();
        for step in &inner.body {
            let is_serial = step.used_variables().iter().any(|variable| serial.contains(variable));
            let is_possible = match step {
                Step::Let { op: Op::Read(_) | Op::Write(_), .. } => !is_serial,
                Step::Let { op: Op::Emit(_), .. } => is_warp && !is_serial,
                Step::Loop(_) => is_warp && !is_serial && !step.has_effects(),
                _ => !step.has_effects(),
            };
            if !is_possible {
                return None;
            }
            if is_serial {
                serial.extend(step.defined_variables());
            }
        }
        Some(serial)
    }

    /// Counts a loop's steps as shared out or not.
    fn weigh(&mut self, inner: &Loop, plan: Option<&Plan>) {
        if inner.length.is_some() || (plan.is_none() && inner.has_inner_loops()) {
            return;
        }
        for step in &inner.body {
            let is_serial = |plan: &Plan| step.defined_variables().iter().any(|it| plan.serial.contains(it));
            let size = self.size_of(step);
            if plan.is_none_or(is_serial) { self.alone += size } else { self.shared += size }
        }
    }

    fn size_of(&self, step: &Step) -> usize {
        let mut size = 0;
        step.walk(&mut |step| size += if let Step::Let { op, .. } = step { (self.size)(*op) } else { 1 });
        size
    }
}
