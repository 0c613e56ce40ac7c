//! Stopping a long call.

use std::cell::Cell;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, ThreadId};
use std::time::Instant;

use super::Error;

/// The milliseconds from one question of [`Cancel::asking`] to the next.
const ASKING_INTERVAL: u64 = 50;

thread_local! {
    /// What can cancel the call that this thread is making, or null. It is set only within [`with_current`].
    static CURRENT: Cell<*const Cancel> = const { Cell::new(std::ptr::null()) };
}

/// Stops the calls of a device that was made by [`with_cancel`](crate::Device::with_cancel).
///
/// Clones share one state. Once it is cancelled it stays so, and each such call gives [`Error::Cancelled`].
///
/// ```
/// use rowjet_runtime::{Cancel, Device, Policy};
///
/// let cancel = Cancel::new();
/// let device = Device::new(Policy::Auto)?.with_cancel(&cancel);
/// let stop_button = cancel.clone();
/// std::thread::spawn(move || stop_button.cancel()).join().unwrap();
/// assert!(cancel.is_cancelled());
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Cancel(Arc<State>);

#[derive(Default)]
struct State {
    is_cancelled: AtomicBool,
    question: Option<Question>,
}

struct Question {
    should_stop: Box<dyn Fn() -> bool + Send + Sync>,
    /// The only thread that asks.
    thread: ThreadId,
    start: Instant,
    /// When to ask next, in milliseconds from the start.
    due: AtomicU64,
}

impl Cancel {
    /// One that is cancelled by [`cancel`](Self::cancel) alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that is also cancelled when `should_stop` returns true.
    ///
    /// It is asked only on this thread, while this thread is in a call: every 50 ms, and first after 50 ms. That suits
    /// an interpreter that looks for Ctrl-C on its main thread.
    pub fn asking(should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let question = Question {
            should_stop: Box::new(should_stop),
            thread: thread::current().id(),
            start: Instant::now(),
            due: AtomicU64::new(ASKING_INTERVAL),
        };
        Self(Arc::new(State { is_cancelled: AtomicBool::new(false), question: Some(question) }))
    }

    /// Stops the calls in progress, and all later ones. It takes no lock, so a signal handler may call it.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Whether it has been cancelled. If a [question](Self::asking) is due, this asks it.
    pub fn is_cancelled(&self) -> bool {
        if !self.0.is_cancelled.load(Relaxed) && self.0.question.as_ref().is_some_and(Question::ask_if_due) {
            self.cancel();
        }
        self.0.is_cancelled.load(Relaxed)
    }
}

// A panic in the question leaves nothing half changed.
impl UnwindSafe for Cancel {}
impl RefUnwindSafe for Cancel {}

impl fmt::Debug for Cancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancel").field("is_cancelled", &self.0.is_cancelled).finish_non_exhaustive()
    }
}

impl Question {
    fn ask_if_due(&self) -> bool {
        let now = || self.start.elapsed().as_millis() as u64;
        if thread::current().id() != self.thread || now() < self.due.load(Relaxed) {
            return false;
        }
        let should_stop = (self.should_stop)();
        self.due.store(now() + ASKING_INTERVAL, Relaxed);
        should_stop
    }
}

/// Makes `cancel` this thread's [`current`] one while `work` runs.
///
/// The code that shares out tasks and chunks finds it there, so no kind of task has to pass it down.
#[inline]
pub(crate) fn with_current<R>(cancel: Option<&Cancel>, work: impl FnOnce() -> R) -> R {
    struct Restore(*const Cancel);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }

    let _restore = Restore(CURRENT.replace(cancel.map_or(std::ptr::null(), std::ptr::from_ref)));
    work()
}

/// What can cancel the call that this thread is making.
#[inline]
pub(crate) fn current() -> Option<Cancel> {
    // SAFETY: an address that is not null is borrowed by a `with_current` that has not yet returned.
    unsafe { CURRENT.get().as_ref() }.cloned()
}

/// Fails if the call that this thread is making has been cancelled.
#[inline]
pub(crate) fn check() -> Result<(), Error> {
    if current().is_some_and(|cancel| cancel.is_cancelled()) { Err(Error::Cancelled) } else { Ok(()) }
}
