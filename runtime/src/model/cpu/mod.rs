//! A pass on the CPU. Each task is a subtree of leaves, and a leaf is taken a few rows at a time, within the cache.

mod panels;
mod prefetch;
mod vectors;
mod worker;

use super::pass::{Pass, sums_of};
use super::sums::PANEL;
use super::{LEAF_ROWS, Source};
use crate::base::{CpuPath, Error, Evaluated, Placement, evaluated};
use crate::cpu::Tables;
use crate::cpu::share::{Refusals, Subtrees, share, useful_threads, with_tree};
use crate::reduce::{Partial, Tree};
use worker::Worker;

/// Each task leaves a partial result, so a thread has many tasks only if that many results fit in these bytes.
const PARTIAL_BYTES: usize = 1 << 20;
const FEWEST_TASKS: usize = 8;
const MOST_TASKS: usize = 32;

/// Runs a pass whose data is all in host memory. The processor must have `path`.
pub(super) fn run(pass: &Pass<'_>, path: CpuPath, threads: usize) -> Result<Evaluated<Vec<f64>>, Error> {
    let rows = pass.model.rows();
    let partial = pass.partial(path);
    let threads = useful_threads(rows as f64 * row_time(pass, path), threads);
    let tasks_per_thread = (PARTIAL_BYTES / size_of::<u64>() / partial.words()).clamp(FEWEST_TASKS, MOST_TASKS);
    let most_tasks = if threads == 1 { 1 } else { threads * tasks_per_thread };
    let task_rows = rows.div_ceil(most_tasks).next_power_of_two().max(LEAF_ROWS);
    let task_count = rows.div_ceil(task_rows);

    let fill = |tables: &Tables, subtrees: &Subtrees| {
        share(pass.kernel, threads, task_count, |tasks, refusals| {
            let mut worker = Worker::new(pass, path, tables);
            with_tree(|tree| {
                for task in tasks {
                    let own_rows = task * task_rows..rows.min((task + 1) * task_rows);
                    if let Some(sums) = sum_leaves(&mut worker, own_rows, tree, partial, refusals)? {
                        // SAFETY: this subtree is this task's alone, and has room for one partial result.
                        unsafe { subtrees.address(task).copy_from_nonoverlapping(sums.as_ptr(), sums.len()) };
                    }
                }
                Ok(())
            })
        })
    };
    let input_columns = |position: usize| match pass.model.inputs[position] {
        Source::Array(array) => pass.array(array).columns(),
        Source::Variables(variables) => variables.len(),
    };
    let sums = Tables::with(pass.kernel, pass.tables(), input_columns, |tables| {
        Subtrees::join(partial, task_count, |subtrees| fill(tables, subtrees), |total| Ok(sums_of(total)))
    })?;
    Ok(evaluated(sums, Placement::Cpu { path, threads: threads.min(task_count).max(1) }))
}

/// The partial result of one subtree; `None` if one of its rows is refused, or one before them.
fn sum_leaves<'t>(
    worker: &mut Worker<'_>,
    rows: std::ops::Range<usize>,
    tree: &'t mut Tree,
    partial: Partial<'_>,
    refusals: &Refusals,
) -> Result<Option<&'t [u64]>, Error> {
    tree.clear();
    for first in rows.clone().step_by(LEAF_ROWS) {
        if refusals.has_one_below(first) {
            return Ok(None);
        }
        if let Err(refusal) = worker.leaf(first..rows.end.min(first + LEAF_ROWS), tree.next(partial)?) {
            refusals.report(refusal);
            return Ok(None);
        }
        tree.push(partial, 0);
    }
    tree.finish(partial).map(Some)
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(super) fn row_time(pass: &Pass<'_>, path: CpuPath) -> f64 {
    const VECTOR: usize = 4;
    let tiles = pass.plan.tiling(PANEL).tiles.iter();
    let products: usize =
        tiles.map(|tile| tile.height.next_multiple_of(VECTOR) * tile.width.next_multiple_of(VECTOR)).sum();
    // Staging a number takes about four operations. A tile's products run at the full rate, which a row's operations miss.
    let operations = pass.kernel.cost as usize + 4 * pass.plan.columns + products * 2 / 3;
    operations as f64 * path.nanoseconds_per_operation()
}
