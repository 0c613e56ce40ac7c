//! Sharing tasks between threads that may meet a failed row or an error, and joining their subtrees of a reduction.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::array::memory::{Use, WorkMemory};
use crate::base::threads::{self, Tasks};
use crate::base::{Cancel, Error, cancel};
use crate::kernel::Failure;
use crate::reduce::{Partial, Tree};

/// The least work, in nanoseconds, that repays bringing in another thread.
const THREAD_WORK: f64 = 20_000.0;

/// Memory beyond this, taken for one unusual call, is not kept for the next.
pub(super) const KEPT_BYTES: usize = 64 << 20;

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static TREE: Cell<Tree> = Cell::default();
}

/// The threads that are worth using, up to `most`, for work that takes one core so many nanoseconds.
pub(crate) fn useful_threads(time: f64, most: usize) -> usize {
    ((time / THREAD_WORK) as usize).clamp(1, most)
}

/// The lowest row that any thread has seen fail.
pub(crate) struct Failures {
    /// Its number, which threads read without the lock; or `usize::MAX`.
    row: AtomicUsize,
    error: Mutex<Option<Box<Error>>>,
    cancel: Option<Cancel>,
}

impl Failures {
    pub fn report(&self, failure: Failure) {
        let mut error = self.error.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.row < self.row.fetch_min(failure.row, Relaxed) {
            *error = Some(failure.error);
        }
    }

    /// Whether the rows from this one on can be skipped. Those below a failed row cannot, since one may fail too.
    ///
    /// Once the call has been cancelled, all rows can be skipped. So a long task should ask this as it goes.
    pub fn has_one_below(&self, row: usize) -> bool {
        self.row.load(Relaxed) < row || self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }
}

/// Runs `work` on up to `threads` threads, which between them draw each of the tasks once.
///
/// The error is that the call was cancelled, or else any thread's own, or else that of the lowest row that failed.
pub(crate) fn share(
    threads: usize,
    tasks: usize,
    work: impl Fn(Tasks<'_>, &Failures) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let failures = Failures { row: AtomicUsize::new(usize::MAX), error: Mutex::new(None), cancel: cancel::current() };
    let own_error = OnceLock::new();
    threads::share(threads, tasks, |own| {
        if let Err(error) = work(own, &failures) {
            own_error.get_or_init(|| error);
        }
    });
    cancel::check()?;
    let row_error = failures.error.into_inner().unwrap_or_else(PoisonError::into_inner);
    own_error.into_inner().or(row_error.map(|error| *error)).map_or(Ok(()), Err)
}

/// Memory for the partial result of each of some consecutive subtrees, all of one size but the last.
pub(crate) struct Subtrees {
    /// The address of the first, with its provenance exposed, so that threads can share it.
    start: usize,
    words: usize,
}

impl Subtrees {
    /// Has `fill` write `count` subtrees, joins them in the fixed tree, and gives `finish` the result of all rows.
    ///
    /// Each subtree must be [finished](Tree::finish).
    pub fn join<R>(
        partial: Partial<'_>,
        count: usize,
        fill: impl FnOnce(&Subtrees) -> Result<(), Error>,
        finish: impl FnOnce(&[u64]) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let words = partial.words();
        let bytes = count.saturating_mul(words).saturating_mul(size_of::<u64>());
        let mut memory = WorkMemory::new(Use::PartialResults, bytes)?;
        let memory = memory.words(count * words);
        if count > 0 {
            fill(&Subtrees { start: memory.as_mut_ptr().expose_provenance(), words })?;
        }
        if count == 1 {
            return finish(memory);
        }
        with_tree(|tree| {
            for subtree in 0..count {
                tree.next(partial)?.copy_from_slice(&memory[subtree * words..][..words]);
                tree.push(partial, 0);
            }
            finish(tree.finish(partial)?)
        })
    }

    /// Where one subtree's partial result goes. Threads must write different parts of it, if they share one.
    pub fn address(&self, subtree: usize) -> *mut u64 {
        std::ptr::with_exposed_provenance_mut::<u64>(self.start).wrapping_add(subtree * self.words)
    }
}

/// Lends `work` an empty tree, whose memory this thread keeps for its next call.
pub(crate) fn with_tree<R>(work: impl FnOnce(&mut Tree) -> Result<R, Error>) -> Result<R, Error> {
    let mut tree = TREE.try_with(Cell::take).unwrap_or_default();
    tree.clear();
    let outcome = work(&mut tree);
    if tree.bytes() <= KEPT_BYTES {
        let _ = TREE.try_with(|cell| cell.set(tree));
    }
    outcome
}
