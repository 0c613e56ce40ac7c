//! Sharing numbered tasks between threads.
//!
//! A call from a rayon worker splits within that worker's pool, so it composes with the caller's own parallelism.
//! Entering a rayon pool from outside, though, puts the caller to sleep, wakes the workers one after another and
//! allocates now and then, which together outweigh a batch that fits in the cache. So a call from any other thread
//! works alongside a standing crew, and turns to rayon's global pool only while another call has the crew.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

/// Runs `work` on up to `threads` threads, which between them draw each task in `0..tasks` once.
///
/// Each thread starts on its own run of tasks, the same from call to call so that its rows stay in its cache, and
/// then helps the others.
pub(crate) fn share(threads: usize, tasks: usize, work: impl Fn(Tasks<'_>) + Sync) {
    let threads = threads.min(tasks).max(1);
    let count = threads.min(MAX_RUNS);
    let run = |i: usize| Run { next: AtomicUsize::new(tasks * i / count), end: tasks * (i + 1) / count };
    if threads == 1 {
        return work(Tasks { runs: &[run(0)], current: 0, unfinished: 1 });
    }
    let runs: SmallVec<[Run; MAX_RUNS]> = (0..count).map(run).collect();
    let work = |worker: usize| work(Tasks { runs: &runs, current: worker % count, unfinished: count });
    if rayon::current_thread_index().is_some() {
        return split(0, threads, &work);
    }
    match CREW.try_lock() {
        Ok(mut crew) => lead(&mut crew, threads, &work),
        Err(TryLockError::Poisoned(crew)) => lead(&mut crew.into_inner(), threads, &work),
        Err(TryLockError::WouldBlock) => split(0, threads, &work),
    }
}

/// `RAYON_NUM_THREADS` as rayon reads it, or else one thread for each processor.
pub(crate) fn default_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
        asked.filter(|&count| count > 0).unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
    })
}

const MAX_RUNS: usize = 64;

/// Consecutive tasks, on a cache line of their own.
#[repr(align(128))]
struct Run {
    next: AtomicUsize,
    end: usize,
}

/// One thread's supply of tasks.
pub(crate) struct Tasks<'a> {
    runs: &'a [Run],
    current: usize,
    unfinished: usize,
}

impl Iterator for Tasks<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        while self.unfinished > 0 {
            let run = &self.runs[self.current];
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

type Work<'a> = &'a (dyn Fn(usize) + Sync);

fn split(first: usize, count: usize, work: Work<'_>) {
    if count == 1 {
        return work(first);
    }
    rayon::join(|| split(first, count / 2, work), || split(first + count / 2, count - count / 2, work));
}

static CREW: Mutex<Vec<(Arc<Seat>, Thread)>> = Mutex::new(Vec::new());

/// How long a member of the crew watches for more work before it sleeps: a few times what waking it costs.
const LINGER: Duration = Duration::from_micros(200);

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const WORKING: u8 = 2;
const PANICKED: u8 = 3;

/// Where a member of the crew is handed work. `work` is valid while the state is `OFFERED` or `WORKING`.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    state: AtomicU8,
    work: AtomicPtr<Work<'static>>,
}

fn lead(crew: &mut Vec<(Arc<Seat>, Thread)>, threads: usize, work: Work<'_>) {
    for worker in crew.len() + 1..threads {
        let seat = Arc::<Seat>::default();
        let theirs = Arc::clone(&seat);
        // The caller finishes whatever is left, so a thread that cannot be started costs only time.
        match thread::Builder::new()
            .name(format!("rowjet-{worker}"))
            .stack_size(8 << 20)
            .spawn(move || serve(&theirs, worker))
        {
            Ok(handle) => crew.push((seat, handle.thread().clone())),
            Err(_) => break,
        }
    }
    let crew = &crew[..crew.len().min(threads - 1)];
    for (seat, thread) in crew {
        seat.work.store((&raw const work).cast_mut().cast(), Relaxed);
        seat.state.store(OFFERED, Release);
        thread.unpark();
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| work(0)));
    let mut panicked = false;
    for (seat, _) in crew {
        loop {
            match seat.state.compare_exchange(OFFERED, IDLE, Acquire, Acquire) {
                Err(WORKING) => pause(),
                state => break panicked |= state == Err(PANICKED),
            }
        }
    }
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    assert!(!panicked, "a kernel panicked on a worker thread");
}

fn serve(seat: &Seat, worker: usize) {
    let mut idle_since = Instant::now();
    loop {
        if seat.state.load(Relaxed) == OFFERED
            && seat.state.compare_exchange(OFFERED, WORKING, Acquire, Relaxed).is_ok()
        {
            // SAFETY: `lead` neither returns nor unwinds while a seat is `WORKING`, so its borrow is still alive.
            let work = unsafe { *seat.work.load(Relaxed) };
            let outcome = catch_unwind(AssertUnwindSafe(|| work(worker)));
            seat.state.store(if outcome.is_ok() { IDLE } else { PANICKED }, Release);
            idle_since = Instant::now();
        } else if idle_since.elapsed() < LINGER {
            pause();
        } else {
            thread::park();
            idle_since = Instant::now();
        }
    }
}

/// Waits about a microsecond, giving way if there are more threads than processors.
fn pause() {
    (0..16).for_each(|_| std::hint::spin_loop());
    thread::yield_now();
}
