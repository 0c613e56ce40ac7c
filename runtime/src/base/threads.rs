//! Sharing numbered tasks between threads.
//!
//! A call from a rayon worker splits within that worker's pool, so it composes with the caller's own parallelism.
//! Entering a rayon pool from outside, though, puts the caller to sleep, wakes the workers one after another and
//! allocates now and then, which together outweigh a batch that fits in the cache. So a call from any other thread
//! works alongside the *helpers*: threads of this module's own, which are started on first use and never end. Only one
//! call has the helpers at a time, and any other turns to a spare rayon pool meanwhile.
//!
//! A forked child has none of its parent's threads, so it starts its own. rayon's global pool would hang there, and is
//! never used.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::process::{self, PerProcess};
use super::{cancel, with_standard_floats};

/// The most runs that tasks are cut into, which keeps the runs on the stack. Any more threads start on the same runs.
const MAX_RUNS: usize = 64;

/// How long a helper watches for more work before it sleeps: a few times what waking it costs.
const WATCH_TIME: Duration = Duration::from_micros(200);

/// A helper has as much stack as a main thread usually does, since a kernel may keep large arrays there.
const HELPER_STACK_BYTES: usize = 8 << 20;

/// The spins in one [`pause`], which take about a microsecond.
const SPINS_PER_PAUSE: usize = 16;

/// Runs `work` on up to `threads` threads, which between them draw each task in `0..tasks` once.
///
/// Each thread starts on its own run of tasks, the same from call to call so that its rows stay in its cache, and
/// then helps the others. The caller must be in the standard floating-point mode, and the others are put in it.
pub(crate) fn share(threads: usize, tasks: usize, work: impl Fn(Tasks<'_>) + Sync) {
    let threads = threads.min(tasks).max(1);
    let run_count = threads.min(MAX_RUNS);
    let run_start = |index: usize| tasks * index / run_count;
    let run = |index: usize| Run { next: AtomicUsize::new(run_start(index)), end: run_start(index + 1) };
    if threads == 1 {
        return work(Tasks { runs: &[run(0)], current: 0, unfinished: 1 });
    }
    let runs: SmallVec<[Run; MAX_RUNS]> = (0..run_count).map(run).collect();
    let work = |worker: usize| {
        with_standard_floats(|| work(Tasks { runs: &runs, current: worker % run_count, unfinished: run_count }));
    };
    // In a forked child, the pool that this thread belongs to may be the parent's.
    if rayon::current_thread_index().is_some() && process::generation() == 0 {
        return run_on_rayon(0, threads, &work);
    }
    match HELPERS.get().try_lock() {
        Ok(mut helpers) => run_with_helpers(&mut helpers, threads, &work),
        // An earlier call panicked, but only after its helpers had stopped.
        Err(TryLockError::Poisoned(helpers)) => run_with_helpers(&mut helpers.into_inner(), threads, &work),
        Err(TryLockError::WouldBlock) => run_with_spare_pool(threads, &work),
    }
}

/// Calls `work` with each piece of so many items and with its number, on up to `threads` threads.
pub(crate) fn for_each_piece<T: Send>(
    threads: usize,
    items: &mut [T],
    len: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    let pieces: Vec<Mutex<&mut [T]>> = items.chunks_mut(len).map(Mutex::new).collect();
    share(threads, pieces.len(), |tasks| {
        tasks.for_each(|piece| work(piece, &mut pieces[piece].lock().expect("only this task has the piece")));
    });
}

/// `RAYON_NUM_THREADS` as rayon reads it, or else one thread for each processor.
pub(crate) fn default_count() -> usize {
    static COUNT: PerProcess<usize> = PerProcess::new();
    *COUNT.get_or_init(|| {
        let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
        asked.filter(|&count| count > 0).unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
    })
}

/// Consecutive tasks. The alignment keeps each run's counter out of the cache lines of the others.
#[repr(align(128))]
struct Run {
    /// The first task that no thread has drawn.
    next: AtomicUsize,
    end: usize,
}

/// One thread's supply of tasks.
pub(crate) struct Tasks<'a> {
    runs: &'a [Run],
    /// The run that it is drawing from.
    current: usize,
    /// How many runs it has not yet found empty.
    unfinished: usize,
}

impl Iterator for Tasks<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        while self.unfinished > 0 {
            let run = &self.runs[self.current];
            // Looking first spares an empty run's cache line a write from every thread.
            if run.next.load(Relaxed) < run.end {
                let task = run.next.fetch_add(1, Relaxed);
                if task < run.end {
                    return Some(task);
                }
            }
            self.current = (self.current + 1) % self.runs.len();
            self.unfinished -= 1;
        }
        None
    }
}

/// What each thread runs, given its number.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// Runs `work` for `count` numbers from `first`, in the current rayon pool.
fn run_on_rayon(first: usize, count: usize, work: Work<'_>) {
    if count == 1 {
        return work(first);
    }
    let half = count / 2;
    rayon::join(|| run_on_rayon(first, half, work), || run_on_rayon(first + half, count - half, work));
}

/// Runs `work` on this thread, and for `threads - 1` more numbers in the pool that is kept for when the helpers are busy.
fn run_with_spare_pool(threads: usize, work: Work<'_>) {
    static POOL: PerProcess<Option<rayon::ThreadPool>> = PerProcess::new();
    let start = || {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(default_count()).stack_size(HELPER_STACK_BYTES);
        builder.thread_name(|number| format!("rowjet-spare-{number}")).build().ok()
    };
    let Some(pool) = POOL.get_or_init(start) else { return work(0) };
    pool.in_place_scope(|scope| {
        scope.spawn(|_| run_on_rayon(1, threads - 1, work));
        work(0);
    });
}

/// The helpers so far. The caller is thread number 0, so the first of these is number 1.
static HELPERS: PerProcess<Mutex<Vec<Helper>>> = PerProcess::new();

struct Helper {
    mailbox: Arc<Mailbox>,
    thread: Thread,
}

/// Where a helper is handed work. The alignment keeps it out of the cache lines of other mailboxes.
#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    /// One of the four states below.
    state: AtomicU8,
    /// Points into the caller's stack, and is valid only while the state is `OFFERED` or `WORKING`.
    work: AtomicPtr<Work<'static>>,
}

/// There is no work.
const IDLE: u8 = 0;
/// There is work, which the helper may take and the caller may still withdraw.
const OFFERED: u8 = 1;
/// The helper has taken the work, so the caller must wait for it.
const WORKING: u8 = 2;
/// The helper has stopped, because the work panicked.
const PANICKED: u8 = 3;

/// Runs `work` on this thread, and offers it to `threads - 1` helpers. None of them is still running it on return.
fn run_with_helpers(helpers: &mut Vec<Helper>, threads: usize, work: Work<'_>) {
    for number in helpers.len() + 1..threads {
        // The caller finishes whatever is left, so a thread that cannot be started costs only time.
        let Ok(helper) = Helper::start(number) else { break };
        helpers.push(helper);
    }
    let helpers = &helpers[..helpers.len().min(threads - 1)];
    for Helper { mailbox, thread } in helpers {
        mailbox.work.store((&raw const work).cast_mut().cast(), Relaxed);
        mailbox.state.store(OFFERED, Release);
        thread.unpark();
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| work(0)));
    let mut helper_panicked = false;
    for helper in helpers {
        let last_state = helper.mailbox.withdraw_or_wait();
        helper_panicked |= last_state == PANICKED;
    }
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    assert!(!helper_panicked, "a kernel panicked on a worker thread");
}

impl Helper {
    fn start(number: usize) -> std::io::Result<Self> {
        let mailbox = Arc::<Mailbox>::default();
        let its_mailbox = Arc::clone(&mailbox);
        let builder = thread::Builder::new().name(format!("rowjet-{number}")).stack_size(HELPER_STACK_BYTES);
        let handle = builder.spawn(move || its_mailbox.serve(number))?;
        Ok(Self { mailbox, thread: handle.thread().clone() })
    }
}

impl Mailbox {
    /// Withdraws the work if the helper has not taken it, and otherwise waits until it stops. Gives the state then.
    fn withdraw_or_wait(&self) -> u8 {
        loop {
            match self.state.compare_exchange(OFFERED, IDLE, Acquire, Acquire) {
                Ok(_) => return IDLE,
                Err(WORKING) => {
                    // Only this thread may ask whether to cancel, and the helper then sees the answer. A panic must
                    // not unwind from here, since the helper still borrows the work.
                    let _ = catch_unwind(cancel::check);
                    pause();
                }
                Err(state) => return state,
            }
        }
    }

    /// Takes the work that is offered, if there is any.
    fn try_take(&self) -> bool {
        // Looking first keeps a helper that is only watching from writing to the cache line.
        if self.state.load(Relaxed) != OFFERED {
            return false;
        }
        self.state.compare_exchange(OFFERED, WORKING, Acquire, Relaxed).is_ok()
    }

    /// The whole life of the helper with this number.
    fn serve(&self, number: usize) {
        let mut idle_since = Instant::now();
        loop {
            let has_work = self.try_take();
            if has_work {
                // SAFETY: the state is `WORKING`, and until it changes `run_with_helpers` neither returns nor unwinds.
                // So the work that it borrowed is still alive.
                let work = unsafe { *self.work.load(Relaxed) };
                let outcome = catch_unwind(AssertUnwindSafe(|| work(number)));
                self.state.store(if outcome.is_ok() { IDLE } else { PANICKED }, Release);
                idle_since = Instant::now();
            } else if idle_since.elapsed() < WATCH_TIME {
                pause();
            } else {
                thread::park();
                idle_since = Instant::now();
            }
        }
    }
}

/// Waits briefly, giving way if there are more threads than processors.
fn pause() {
    for _ in 0..SPINS_PER_PAUSE {
        std::hint::spin_loop();
    }
    thread::yield_now();
}
