//! A model's pass on the CPU.
//!
//! The rows are cut into tasks, which threads take in turn. A task is a power of two of leaves, and so a subtree of the
//! reduction. A leaf is taken in *steps* of a few rows, whose numbers stay in the cache.

mod panels;
mod prefetch;
pub(super) mod vectors;
mod worker;

use std::ops::Range;

use self::worker::Worker;
use super::LEAF_ROWS;
use super::pass::{Pass, sums_of};
use super::sums::PANEL;
use crate::base::{CpuPath, Error, Evaluated, Placement, Settings, evaluated};
use crate::cpu::share::{Failures, Subtrees, share, useful_threads, with_tree};
use crate::cpu::{Demand, Setup, Tables};
use crate::reduce::{Partial, Tree};

/// More tasks even out the threads' work, but each leaves a partial result. A thread has as many tasks as there are
/// results in `PARTIAL_BYTES`, within these bounds.
const FEWEST_TASKS: usize = 8;
const MOST_TASKS: usize = 32;
const PARTIAL_BYTES: usize = 1 << 20;

/// Runs a pass whose data is all in host memory.
pub(super) fn run(pass: &Pass<'_>, settings: &Settings) -> Result<Evaluated<Vec<f64>>, Error> {
    let path = settings.cpu_path;
    let rows = pass.model.rows();
    let partial = pass.partial(path);
    let most_threads = settings.threads.min(rows.div_ceil(LEAF_ROWS)).max(1);
    let demand = Demand {
        kernel: pass.kernel,
        rows,
        width: 1,
        threads: useful_threads(rows as f64 * row_time(pass, path), most_threads),
        expected_needs: &pass.expected_needs,
        // The limit on a model's width bounds its buffers and its sums.
        row_bytes: 0,
        thread_bytes: 0,
    };
    let setup = Setup::new(&demand, settings)?;
    let threads = setup.threads;
    let tasks_per_thread = (PARTIAL_BYTES / size_of::<u64>() / partial.words()).clamp(FEWEST_TASKS, MOST_TASKS);
    let most_tasks = if threads == 1 { 1 } else { threads * tasks_per_thread };
    let task_rows = rows.div_ceil(most_tasks).next_power_of_two().max(LEAF_ROWS);
    let task_count = rows.div_ceil(task_rows);

    let run_tasks = |tables: &Tables, subtrees: &Subtrees| {
        share(threads, task_count, |tasks, failures| {
            let mut worker = Worker::new(pass, &setup, tables)?;
            with_tree(|tree| {
                for task in tasks {
                    let own_rows = task * task_rows..rows.min((task + 1) * task_rows);
                    if let Some(sums) = sum_leaves(&mut worker, own_rows, tree, partial, failures)? {
                        // SAFETY: only this task writes at this address, which holds one partial result.
                        unsafe { subtrees.address(task).copy_from_nonoverlapping(sums.as_ptr(), sums.len()) };
                    }
                }
                Ok(())
            })
        })
    };
    let sums = Tables::with(pass.tables(), |tables| {
        Subtrees::join(partial, task_count, |subtrees| run_tasks(tables, subtrees), |total| Ok(sums_of(total, threads)))
    })?;
    Ok(evaluated(sums, Placement::Cpu { path, threads: threads.min(task_count).max(1) }))
}

/// The partial result of one task's rows. It is `None` if one of them fails, or an earlier row has.
fn sum_leaves<'t>(
    worker: &mut Worker<'_>,
    rows: Range<usize>,
    tree: &'t mut Tree,
    partial: Partial<'_>,
    failures: &Failures,
) -> Result<Option<&'t [u64]>, Error> {
    tree.clear();
    for first in rows.clone().step_by(LEAF_ROWS) {
        if failures.has_one_below(first) {
            return Ok(None);
        }
        let leaf = first..rows.end.min(first + LEAF_ROWS);
        let outcome = worker.sum_leaf(leaf, tree.next(partial)?);
        if let Err(failure) = outcome {
            failures.report(failure);
            return Ok(None);
        }
        tree.push(partial, 0);
    }
    tree.finish(partial).map(Some)
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(super) fn row_time(pass: &Pass<'_>, path: CpuPath) -> f64 {
    // A tile's sides are computed in multiples of this.
    const VECTOR: usize = 4;
    const OPERATIONS_PER_STAGED_NUMBER: usize = 4;

    let tiles = pass.plan.tiling(PANEL).tiles.iter();
    let products: usize =
        tiles.map(|tile| tile.height.next_multiple_of(VECTOR) * tile.width.next_multiple_of(VECTOR)).sum();
    // Products run at the processor's full rate, so three take as long as two of a row's ordinary operations.
    let summing = products * 2 / 3;
    let staging = OPERATIONS_PER_STAGED_NUMBER * pass.plan.columns;
    let operations = pass.cost as f64 + (staging + summing) as f64;
    operations * path.nanoseconds_per_operation()
}
