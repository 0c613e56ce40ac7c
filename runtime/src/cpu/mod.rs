//! The CPU path: cutting a batch into tasks, and gathering what the threads report.

mod path;
mod reduce;
mod worker;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use path::CpuPath;
use worker::Worker;

use crate::batch::{Bound, CHECK_BITS};
use crate::job::Job;
use crate::kernel::Refusal;
use crate::placement::evaluated;
use crate::{Error, Evaluated, Placement, threads};

/// The least work, in nanoseconds, that repays bringing in another thread.
pub(crate) const THREAD_WORK: f64 = 20_000.0;

/// The shortest and longest task in nanoseconds. Threads finish within one task of each other.
const TASK_WORK: (f64, f64) = (2_000.0, 250_000.0);

/// Nanoseconds for one core to move a byte that is in its cache.
const BYTE_TIME: f64 = 0.02;

/// Runs a job whose operands are all in host memory. The processor must have `path`.
pub(crate) fn run(job: &Job<'_>, path: CpuPath, threads: usize) -> Result<Evaluated<u64>, Error> {
    if job.is_empty() {
        return Ok(evaluated(0, Placement::Cpu { path, threads: 1 }));
    }
    if let Some(reduce) = job.reduce() {
        return reduce::run(job, reduce, path, threads).map(|placement| evaluated(0, placement));
    }
    let tasks = Tasks::new(job, path, threads);
    worker::with_tables(job, |tables| {
        let (status, count, failure) = (AtomicU64::new(u64::MAX), AtomicU64::new(0), OnceLock::new());
        threads::share(tasks.threads, tasks.count, |supply| {
            let mut worker = match Worker::new(job, path, tables) {
                Ok(worker) => worker,
                Err(error) => return drop(failure.set(error)),
            };
            // Rows below a refused one must still be run, since one of them may be refused too.
            let matters = |rows: &Range<usize>| rows.start as u64 <= status.load(Relaxed) >> CHECK_BITS;
            for rows in supply.map(|task| tasks.rows(task)).filter(matters) {
                if let Err(refusal) = worker.run(rows) {
                    status.fetch_min(status_word(refusal), Relaxed);
                }
            }
            if job.is_counting() {
                count.fetch_add(worker.true_rows, Relaxed);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)?;
        job.check_status(status.into_inner(), 0)?;
        Ok(evaluated(count.into_inner(), Placement::Cpu { path, threads: tasks.threads }))
    })
}

pub(crate) fn status_word(refusal: Refusal) -> u64 {
    (refusal.row as u64) << CHECK_BITS | u64::from(refusal.check)
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(crate) fn row_time(job: &Job<'_>, path: CpuPath) -> f64 {
    let bytes: usize = job.operands().chain(job.results()).map(Bound::row_bytes).sum();
    job.cost.max(1) as f64 * path.nanoseconds_per_operation() + bytes as f64 * BYTE_TIME
}

/// How a batch is cut: into `count` tasks of `grain` rows, the last perhaps shorter.
struct Tasks {
    rows: usize,
    grain: usize,
    count: usize,
    threads: usize,
}

impl Tasks {
    fn new(job: &Job<'_>, path: CpuPath, threads: usize) -> Self {
        let (rows, lanes, row_time) = (job.batch.rows, job.cpu_code().lanes, row_time(job, path));
        let time = rows as f64 * row_time;
        let threads = ((time / THREAD_WORK) as usize).clamp(1, threads);
        let wanted = match threads {
            1 => rows,
            _ => ((time / (32 * threads) as f64).clamp(TASK_WORK.0, TASK_WORK.1) / row_time) as usize,
        };
        // Whole cache lines of any element keep threads apart, unless rows are so costly that balance matters more.
        let grain = wanted.max(1).next_multiple_of(if wanted >= 32 { 64 } else { lanes });
        let count = rows.div_ceil(grain);
        Self { rows, grain, count, threads: threads.min(count) }
    }

    fn rows(&self, task: usize) -> Range<usize> {
        task * self.grain..((task + 1) * self.grain).min(self.rows)
    }
}
