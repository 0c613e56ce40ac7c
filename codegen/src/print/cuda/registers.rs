//! What a row function keeps in registers, and so how many warps its compiler should leave room for.

use crate::base::signature::{Access, Field};
use crate::graph::Op;
use crate::kernel::Kernel;
use crate::print::gpu;
use crate::schedule::{Operand, Schedule, Step};

/// The most numbers of its array inputs that a row loads ahead.
const MOST_PRELOADED: usize = 32;

const REGISTER_BYTES: usize = 4;

/// The registers that addresses, math functions and the entry point take, besides the row's own values.
const OTHER_REGISTERS: usize = 32;

/// The warps on a multiprocessor for a row that wants up to so many registers. They leave it 96, 128 and 168: a few spills
/// cost less than the warps that they make room for. Any other row gets all 255.
const WARPS_BY_REGISTERS: [(usize, usize); 3] = [(104, 20), (144, 16), (216, 12)];
const FEWEST_WARPS: usize = 8;

/// The short array inputs that a row reads at computed positions, and loads once at its start.
///
/// Only a kernel with sinks has any. The compiler must assume that a sink writes to them, so it would load them again in
/// each iteration.
pub fn preloaded(kernel: &Kernel) -> Vec<(u32, &Field)> {
    let mut chosen: Vec<(u32, &Field)> = Vec::new();
    if !gpu::has_streams(kernel) {
        return chosen;
    }
    kernel.staged.row.for_each_op(&mut |op, _, _| {
        let Op::InputAt(position) = op else { return };
        let argument = &kernel.arguments[position as usize];
        let numbers: usize = chosen.iter().map(|(_, field)| field.count()).sum();
        let fits = (1..=MOST_PRELOADED - numbers).contains(&argument.field.count());
        if argument.access == Access::Read && fits && chosen.iter().all(|&(known, _)| known != position) {
            chosen.push((position, &argument.field));
        }
    });
    chosen
}

/// The warps of a wide entry point that a multiprocessor must have registers for.
pub fn least_warps(kernel: &Kernel) -> usize {
    let preloaded: usize = preloaded(kernel).iter().map(|(_, field)| field.count() * field.ty.size()).sum();
    let registers = most_live_registers(&kernel.staged.row) + preloaded / REGISTER_BYTES + OTHER_REGISTERS;
    WARPS_BY_REGISTERS.iter().find(|&&(most, _)| registers <= most).map_or(FEWEST_WARPS, |&(_, warps)| warps)
}

/// The most registers that a schedule's values take at once. A result is held until the row ends.
fn most_live_registers(schedule: &Schedule) -> usize {
    let mut registers: Vec<usize> = schedule.variables.iter().map(|it| it.ty.size().div_ceil(REGISTER_BYTES)).collect();
    // An instruction reads these straight from the parameter.
    for step in &schedule.steps {
        if let Step::Let { target, op: Op::Word(_) | Op::Len(_) | Op::Capacity(_), .. } = step {
            registers[*target] = 0;
        }
    }
    let mut liveness = Liveness { is_live: vec![false; registers.len()], registers, now: 0, most: 0 };
    liveness.hold_results(&schedule.steps);
    liveness.walk_back(&schedule.steps);
    liveness.most
}

/// The variables that are still to be used, at some point of a schedule.
struct Liveness {
    /// The registers that each variable takes.
    registers: Vec<usize>,
    is_live: Vec<bool>,
    /// The registers of those that are live now, and the most so far.
    now: usize,
    most: usize,
}

impl Liveness {
    fn hold_results(&mut self, steps: &[Step]) {
        for step in steps {
            if let Step::Store { value, .. } = step {
                self.set(*value, true);
            }
        }
    }

    fn walk_back(&mut self, steps: &[Step]) {
        for step in steps.iter().rev() {
            match step {
                Step::Let { target, operands, .. } => {
                    self.set(Operand::Variable(*target), false);
                    operands.iter().for_each(|&operand| self.set(operand, true));
                }
                Step::Store { value, .. } => self.set(*value, true),
                Step::Loop(inner) => {
                    inner.carried.iter().for_each(|it| self.set(Operand::Variable(it.variable), false));
                    inner.carried.iter().for_each(|it| self.set(it.next, true));
                    // This counts what the body takes from outside only up to its last use, and not for the next iteration.
                    self.walk_back(&inner.body);
                    self.set(Operand::Variable(inner.counter), false);
                    inner.carried.iter().for_each(|it| self.set(Operand::Variable(it.variable), false));
                    inner.carried.iter().for_each(|it| self.set(it.init, true));
                }
            }
        }
    }

    fn set(&mut self, operand: Operand, is_live: bool) {
        let Operand::Variable(variable) = operand else { return };
        if std::mem::replace(&mut self.is_live[variable], is_live) != is_live {
            let registers = self.registers[variable];
            self.now = if is_live { self.now + registers } else { self.now - registers };
            self.most = self.most.max(self.now);
        }
    }
}
