//! Limited-memory BFGS.

use std::collections::VecDeque;

use rowjet_runtime::ndarray::Array1;

use super::Secant;
use super::diagonal::Diagonal;

/// How many secants are kept. A pass costs far more than a secant does, so it is as many as fit in `NUMBERS`, within this range.
const KEPT: std::ops::RangeInclusive<usize> = 10..=200;
const NUMBERS: usize = 1 << 21;

/// The latest secants, oldest first.
pub(super) struct Secants {
    kept: VecDeque<Secant>,
    capacity: usize,
}

impl Secants {
    pub fn new(coefficients: usize) -> Self {
        Self { kept: VecDeque::new(), capacity: (NUMBERS / coefficients).clamp(*KEPT.start(), *KEPT.end()) }
    }

    pub fn push(&mut self, secant: Secant) {
        if self.kept.len() == self.capacity {
            self.kept.pop_front();
        }
        self.kept.push_back(secant);
    }

    /// The quasi-Newton step, by the two-loop recursion.
    pub fn step(&self, gradient: &Array1<f64>, diagonal: &Diagonal) -> Array1<f64> {
        let mut step = -gradient;
        let mut shares = Vec::with_capacity(self.kept.len());
        for secant in self.kept.iter().rev() {
            let share = secant.step.dot(&step) / secant.curvature;
            step.scaled_add(-share, &secant.change);
            shares.push(share);
        }
        step /= &diagonal.estimate;
        for (secant, share) in self.kept.iter().zip(shares.iter().rev()) {
            let correction = share - secant.change.dot(&step) / secant.curvature;
            step.scaled_add(correction, &secant.step);
        }
        step
    }
}
