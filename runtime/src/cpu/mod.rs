//! Running a job on the CPU: cutting its batch into tasks, which threads take tile by tile.

mod reduce;
mod scattered;
mod setup;
pub(crate) mod share;
mod tables;
mod worker;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use setup::{Demand, Setup};
use share::{share, useful_threads};
pub(crate) use tables::Tables;
use worker::Worker;

use crate::base::{CpuPath, Error, Evaluated, Placement, Settings, evaluated};
use crate::job::Job;

/// The tasks that each thread should get. Threads finish within one task of each other.
const TASKS_PER_THREAD: usize = 32;

/// The bounds of a task's time, in nanoseconds.
const SHORTEST_TASK: f64 = 2_000.0;
const LONGEST_TASK: f64 = 250_000.0;

/// Rows that fill whole cache lines in a column of any element type.
const LINE_ROWS: usize = 64;

/// Nanoseconds for one core to move a byte that is in its cache.
const BYTE_TIME: f64 = 0.02;

/// Runs a job whose operands are all in host memory.
///
/// The result is the number of true rows if the job counts them.
pub(crate) fn run(job: &Job<'_>, settings: &Settings) -> Result<Evaluated<u64>, Error> {
    let path = settings.cpu_path;
    if job.is_empty() {
        return Ok(evaluated(0, Placement::Cpu { path, threads: 1 }));
    }
    let demand = Demand {
        kernel: job.kernel,
        rows: job.computed_rows(),
        width: job.arguments.width(),
        threads: useful_threads(job.computed_rows() as f64 * row_time(job, path), settings.threads),
        expected_needs: &job.expected_needs,
        row_bytes: worker::row_bytes(job),
        thread_bytes: reduce::thread_bytes(job),
    };
    let setup = Setup::new(&demand, settings)?;
    Tables::with(job.tables(), |tables| match job.reduce() {
        Some(reduce) => reduce::run(job, &setup, tables, reduce).map(|placement| evaluated(0, placement)),
        None => map(job, &setup, tables),
    })
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(crate) fn row_time(job: &Job<'_>, path: CpuPath) -> f64 {
    job.cost.max(1) as f64 * path.nanoseconds_per_operation() + worker::row_bytes(job) as f64 * BYTE_TIME
}

/// Stores or counts every row.
fn map(job: &Job<'_>, setup: &Setup, tables: &Tables) -> Result<Evaluated<u64>, Error> {
    let cut = Cut::new(job, setup);
    let true_rows = AtomicU64::new(0);
    share(cut.threads, cut.tasks, |tasks, failures| {
        let mut worker = Worker::new(job, setup, tables)?;
        for rows in tasks.map(|task| cut.rows_of(task)).filter(|rows| !failures.has_one_below(rows.start)) {
            if let Err(failure) = worker.run(rows) {
                failures.report(failure);
            }
        }
        if job.is_counting() {
            true_rows.fetch_add(worker.true_rows, Relaxed);
        }
        Ok(())
    })?;
    Ok(evaluated(true_rows.into_inner(), Placement::Cpu { path: setup.path, threads: cut.threads }))
}

/// How a batch is cut into tasks of `task_rows` each, the last perhaps shorter.
struct Cut {
    rows: usize,
    task_rows: usize,
    tasks: usize,
    threads: usize,
}

impl Cut {
    fn new(job: &Job<'_>, setup: &Setup) -> Self {
        let rows = job.batch.rows;
        let row_time = row_time(job, setup.path);
        let time = rows as f64 * row_time;
        let threads = setup.threads;
        // One thread has tasks too, since a call can be cancelled only between two.
        let balanced_time = if threads == 1 { LONGEST_TASK } else { time / (TASKS_PER_THREAD * threads) as f64 };
        let wanted = (balanced_time.clamp(SHORTEST_TASK, LONGEST_TASK) / row_time) as usize;
        // Whole cache lines keep threads apart, unless rows are so costly that balance matters more.
        let unit = if wanted >= LINE_ROWS / 2 { LINE_ROWS } else { setup.lanes() };
        let task_rows = wanted.max(1).next_multiple_of(unit);
        let tasks = rows.div_ceil(task_rows);
        Self { rows, task_rows, tasks, threads: threads.min(tasks) }
    }

    fn rows_of(&self, task: usize) -> Range<usize> {
        task * self.task_rows..((task + 1) * self.task_rows).min(self.rows)
    }
}
