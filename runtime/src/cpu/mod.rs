//! Running a job on the CPU: cutting its batch into tasks, which threads take tile by tile.

mod reduce;
pub(crate) mod share;
mod tables;
mod worker;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use share::{share, useful_threads};
pub(crate) use tables::Tables;
use worker::Worker;

use crate::array::Bound;
use crate::base::{CpuPath, Error, Evaluated, Placement, evaluated};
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

/// Runs a job whose operands are all in host memory. The processor must have `path`.
///
/// The result is the number of true rows if the job counts them.
pub(crate) fn run(job: &Job<'_>, path: CpuPath, threads: usize) -> Result<Evaluated<u64>, Error> {
    if job.is_empty() {
        return Ok(evaluated(0, Placement::Cpu { path, threads: 1 }));
    }
    let input_columns = |position| job.input(position).columns();
    Tables::with(job.kernel, job.tables(), input_columns, |tables| match job.reduce() {
        Some(reduce) => reduce::run(job, tables, reduce, path, threads).map(|placement| evaluated(0, placement)),
        None => map(job, tables, path, threads),
    })
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(crate) fn row_time(job: &Job<'_>, path: CpuPath) -> f64 {
    let bytes: usize = job.operands().chain(job.results()).map(Bound::row_bytes).sum();
    job.cost.max(1) as f64 * path.nanoseconds_per_operation() + bytes as f64 * BYTE_TIME
}

/// Stores or counts every row.
fn map(job: &Job<'_>, tables: &Tables, path: CpuPath, threads: usize) -> Result<Evaluated<u64>, Error> {
    let cut = Cut::new(job, path, threads);
    let true_rows = AtomicU64::new(0);
    share(job.kernel, cut.threads, cut.tasks, |tasks, refusals| {
        let mut worker = Worker::new(job, path, tables)?;
        for rows in tasks.map(|task| cut.rows_of(task)).filter(|rows| !refusals.has_one_below(rows.start)) {
            if let Err(refusal) = worker.run(rows) {
                refusals.report(refusal);
            }
        }
        if job.is_counting() {
            true_rows.fetch_add(worker.true_rows, Relaxed);
        }
        Ok(())
    })?;
    Ok(evaluated(true_rows.into_inner(), Placement::Cpu { path, threads: cut.threads }))
}

/// How a batch is cut into tasks of `task_rows` each, the last perhaps shorter.
struct Cut {
    rows: usize,
    task_rows: usize,
    tasks: usize,
    threads: usize,
}

impl Cut {
    fn new(job: &Job<'_>, path: CpuPath, threads: usize) -> Self {
        let rows = job.batch.rows;
        let row_time = row_time(job, path);
        let time = rows as f64 * row_time;
        let threads = useful_threads(time, threads);
        let task_time = (time / (TASKS_PER_THREAD * threads) as f64).clamp(SHORTEST_TASK, LONGEST_TASK);
        let wanted = if threads == 1 { rows } else { (task_time / row_time) as usize };
        // Whole cache lines keep threads apart, unless rows are so costly that balance matters more.
        let unit = if wanted >= LINE_ROWS / 2 { LINE_ROWS } else { job.cpu_code().lanes };
        let task_rows = wanted.max(1).next_multiple_of(unit);
        let tasks = rows.div_ceil(task_rows);
        Self { rows, task_rows, tasks, threads: threads.min(tasks) }
    }

    fn rows_of(&self, task: usize) -> Range<usize> {
        task * self.task_rows..((task + 1) * self.task_rows).min(self.rows)
    }
}
