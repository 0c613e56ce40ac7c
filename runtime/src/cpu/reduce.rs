//! Reductions on the CPU. The kernel fills buffers that stay in the cache, and the tree is built from there.

use std::ops::Range;

use super::share::{Refusals, Subtrees, share, useful_threads, with_tree};
use super::worker::{self, Worker};
use super::{SHORTEST_TASK, TASKS_PER_THREAD, Tables, row_time};
use crate::base::{CpuPath, Error, Placement};
use crate::job::{Job, Matrix};
use crate::kernel::Refusal;
use crate::reduce::{Partial, Reduce, Tree};

/// Reduces a job that has at least one result, with all operands in host memory. The processor must have `path`.
pub(super) fn run(
    job: &Job<'_>,
    tables: &Tables,
    reduce: Reduce,
    path: CpuPath,
    threads: usize,
) -> Result<Placement, Error> {
    let cut = Cut::new(job, reduce, path, threads);
    let partial = job.partial(reduce, path);
    let fill = |subtrees: &Subtrees| {
        share(job.kernel, cut.threads, cut.subtrees * cut.panels, |mut tasks, refusals| {
            let mut worker = Worker::new(job, path, tables)?;
            with_tree(|tree| {
                tasks.try_for_each(|task| cut.run(&cut.task(task), &mut worker, tree, partial, subtrees, refusals))
            })
        })
    };
    Subtrees::join(partial, cut.subtrees, fill, |total| job.store_results(partial, total))?;
    Ok(Placement::Cpu { path, threads: cut.threads })
}

/// How a matrix is cut into tasks: its rows into subtrees, and its columns into panels.
struct Cut {
    matrix: Matrix,
    strict: bool,
    /// A power of two.
    subtree_rows: usize,
    subtrees: usize,
    /// There are several panels only if one row of the matrix does not fit in a worker's buffers.
    panel_columns: usize,
    panels: usize,
    /// Rows that are computed at a time: a power of two, and 1 if there are several panels.
    step_rows: usize,
    threads: usize,
}

/// One subtree of rows, within one panel of columns.
struct Task {
    subtree: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Cut {
    fn new(job: &Job<'_>, reduce: Reduce, path: CpuPath, threads: usize) -> Self {
        let matrix = job.matrix();
        let buffered = worker::buffered_rows(job);
        let panel_columns = matrix.columns.min(buffered);
        let panels = matrix.columns.div_ceil(buffered);

        let element_time = row_time(job, path);
        let time = job.batch.rows as f64 * element_time;
        let threads = useful_threads(time, threads);
        // Each task leaves a partial result, so their number is bounded, and not their length.
        let task_time = (time / (TASKS_PER_THREAD * threads) as f64).max(SHORTEST_TASK);
        let is_one_subtree = threads == 1 || reduce.strict;
        let wanted = if is_one_subtree { matrix.rows } else { (task_time / element_time) as usize / panel_columns };
        let subtree_rows = wanted.max(job.cpu_code().lanes.div_ceil(matrix.columns)).next_power_of_two();
        let subtrees = matrix.rows.div_ceil(subtree_rows);
        Self {
            matrix,
            strict: reduce.strict,
            subtree_rows,
            subtrees,
            panel_columns,
            panels,
            step_rows: 1 << (buffered / panel_columns).ilog2(),
            threads: threads.min(subtrees * panels).max(1),
        }
    }

    fn task(&self, number: usize) -> Task {
        let part = |index: usize, step: usize, len: usize| index * step..len.min((index + 1) * step);
        let subtree = number / self.panels;
        Task {
            subtree,
            rows: part(subtree, self.subtree_rows, self.matrix.rows),
            columns: part(number % self.panels, self.panel_columns, self.matrix.columns),
        }
    }

    /// Reduces a task, into its columns of its subtree's partial result, whose layout is `whole`.
    fn run(
        &self,
        task: &Task,
        worker: &mut Worker<'_>,
        tree: &mut Tree,
        whole: Partial<'_>,
        subtrees: &Subtrees,
        refusals: &Refusals,
    ) -> Result<(), Error> {
        if refusals.has_one_below(task.rows.start * self.matrix.columns + task.columns.start) {
            return Ok(());
        }
        let panel = Partial { width: task.columns.len(), ..whole };
        tree.clear();
        if let Some(refusal) = self.push_rows(task, worker, tree, panel)? {
            refusals.report(refusal);
            return Ok(());
        }
        let from = tree.finish(panel)?.as_ptr().cast::<u8>();
        let to = subtrees.address(task.subtree).cast::<u8>();
        for (source, target) in panel.columns().zip(whole.columns()) {
            let size = source.fold.size;
            let target_offset = target.offset + task.columns.start * size;
            // SAFETY: these columns of this subtree's partial result are this task's alone.
            unsafe { to.add(target_offset).copy_from_nonoverlapping(from.add(source.offset), panel.width * size) };
        }
        Ok(())
    }

    /// Takes a task's rows into an empty tree, or stops at the first that is refused.
    fn push_rows(
        &self,
        task: &Task,
        worker: &mut Worker<'_>,
        tree: &mut Tree,
        panel: Partial<'_>,
    ) -> Result<Option<Refusal>, Error> {
        if self.strict {
            panel.clear(tree.next(panel)?);
        }
        for row in task.rows.clone().step_by(self.step_rows) {
            let first = row * self.matrix.columns + task.columns.start;
            let count = self.step_rows.min(task.rows.end - row);
            if let Err(refusal) = worker.run(first..first + count * panel.width) {
                return Ok(Some(refusal));
            }
            let next = tree.next(panel)?.as_mut_ptr().cast::<u8>();
            for (column, values) in panel.columns().zip(worker.results()) {
                let fold = column.fold;
                let into = next.wrapping_add(column.offset);
                // SAFETY: the kernel has just filled that much of the column, and `next` is a whole partial result.
                unsafe {
                    if self.strict {
                        fold.accumulate(into, values, count, panel.width);
                    } else {
                        let total = fold.collapse(values, worker.spare(), count, panel.width);
                        into.copy_from_nonoverlapping(total, panel.width * fold.size);
                    }
                }
            }
            if !self.strict {
                tree.push(panel, 0);
            }
        }
        if self.strict {
            tree.push(panel, 0);
        }
        Ok(None)
    }
}
