//! What earlier calls found that their rows need, so that a fit does not find it again in every pass.

use std::sync::Mutex;

use crate::cuda::driver::lock;
use crate::kernel::Capacities;

/// An outcome serves so many calls. Rows report only needs that are not met, so this is how a need that has gone is found.
const MOST_USES: usize = 32;

/// Past so many the oldest is forgotten. A model has one for each of its kernels in each bucket of groups.
const MOST_OUTCOMES: usize = 256;

/// For each first attempt that was too small, the capacities that its call ended with.
#[derive(Default)]
pub(crate) struct History(Mutex<Vec<Outcome>>);

struct Outcome {
    first: Capacities,
    last: Capacities,
    uses: usize,
}

impl History {
    /// The capacities to try in place of these.
    pub fn instead_of(&self, first: &Capacities) -> Capacities {
        if first.is_empty() {
            return first.clone();
        }
        let mut outcomes = lock(&self.0);
        outcomes.retain(|outcome| outcome.uses < MOST_USES);
        let Some(outcome) = outcomes.iter_mut().find(|outcome| outcome.first == *first) else { return first.clone() };
        outcome.uses += 1;
        outcome.last.clone()
    }

    /// Notes that a call which would have started from `first` had to go on to `last`.
    pub fn note(&self, first: &Capacities, last: Capacities) {
        let mut outcomes = lock(&self.0);
        outcomes.retain(|outcome| outcome.first != *first);
        if outcomes.len() == MOST_OUTCOMES {
            outcomes.remove(0);
        }
        outcomes.push(Outcome { first: first.clone(), last, uses: 0 });
    }
}
