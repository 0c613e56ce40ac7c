//! Running a call again, with more scratch memory, until none of its rows is short.

use crate::base::Error;
use crate::cuda::memory::History;
use crate::kernel::{Capacities, Kernel, Needs};

/// One run of all of a call's rows.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub capacities: &'a Capacities,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// It counts if no row is short. The kernel updates nothing, so it can be repeated.
    Trial,
    /// It only finds the needs, and leaves the arguments that are updated as they were.
    Rehearsal,
    /// It follows a rehearsal in which no row was short. A thread that repeats another's row may see that row's updates
    /// and say that it is short, which means nothing.
    Performance,
}

/// Why an attempt has no result.
pub(crate) enum Stop {
    /// Some row needed more than a capacity.
    Short(Needs),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Calls `run` until it has a result, from these capacities up.
pub(crate) fn until_not_short<T>(
    kernel: &Kernel,
    first: &Capacities,
    history: &History,
    mut run: impl FnMut(Attempt<'_>) -> Result<T, Stop>,
) -> Result<T, Error> {
    let start = history.instead_of(first);
    let mut capacities = start.clone();
    let signature = &kernel.signature;
    let has_updates = signature.results().len() < signature.outputs.len();
    let mut purpose = if has_updates && !signature.extents.is_empty() { Purpose::Rehearsal } else { Purpose::Trial };
    // A need is reported only while it is short, so those of earlier attempts are remembered.
    let mut known = Needs::from_elem(0, signature.extents.len());
    loop {
        match run(Attempt { capacities: &capacities, purpose }) {
            Ok(_) if purpose == Purpose::Rehearsal => purpose = Purpose::Performance,
            Ok(result) => {
                if capacities != start {
                    history.note(first, capacities);
                }
                return Ok(result);
            }
            Err(Stop::Short(needs)) => {
                known.iter_mut().zip(needs).for_each(|(known, need)| *known = need.max(*known));
                capacities.raise(&known)?;
            }
            Err(Stop::Failed(error)) => return Err(error),
        }
    }
}
