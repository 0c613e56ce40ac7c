//! Which of a schedule's values differ between rows that are computed side by side, as the lanes of vectors.
//!
//! Such a value is *varying*, and the rest are computed once for all lanes. A loop is *divergent* if its count or its stop
//! varies. Its lanes still share one counter, so a position that is made from counters is the same in all of them.

use super::{Loop, Operand, Schedule, Step};
use crate::graph::Op;

/// For each variable of a schedule, whether it varies.
#[derive(Clone)]
pub struct Varying(Vec<bool>);

impl Schedule {
    /// What varies, given the operations that do so whatever their operands are.
    pub fn varying(&self, is_source: impl Fn(Op) -> bool) -> Varying {
        let mut varying = Varying::nothing(self);
        while varying.spread(&self.steps, &is_source) {}
        varying
    }
}

impl Varying {
    /// For code that has one lane.
    pub fn nothing(schedule: &Schedule) -> Varying {
        Varying(vec![false; schedule.variables.len()])
    }

    pub fn variable(&self, variable: usize) -> bool {
        self.0[variable]
    }

    pub fn operand(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Variable(variable) if self.0[variable])
    }

    pub fn is_divergent(&self, inner: &Loop) -> bool {
        self.operand(inner.count) || inner.stop.is_some_and(|stop| self.operand(stop))
    }

    /// Goes once through some steps, and tells whether a carried variable was newly found to vary.
    fn spread(&mut self, steps: &[Step], is_source: &impl Fn(Op) -> bool) -> bool {
        let mut found = false;
        for step in steps {
            match step {
                Step::Let { op: Op::Any { .. } | Op::Lane, .. } | Step::Store { .. } => {}
                Step::Let { target, op, operands } => {
                    self.0[*target] = is_source(*op) || operands.iter().any(|&operand| self.operand(operand));
                }
                Step::Loop(inner) => {
                    for carried in &inner.carried {
                        self.0[carried.variable] |= self.operand(carried.init);
                    }
                    found |= self.spread(&inner.body, is_source);
                    let is_divergent = self.is_divergent(inner);
                    for carried in &inner.carried {
                        if !self.0[carried.variable] && (is_divergent || self.operand(carried.next)) {
                            self.0[carried.variable] = true;
                            found = true;
                        }
                    }
                }
            }
        }
        found
    }
}
