//! Reductions on the CPU. The kernel fills buffers that stay in the cache, and the tree is built from there.

use std::ops::{ControlFlow, Range};

use rowjet_abi::Operand;

use super::share::{Failures, Subtrees, share, with_tree};
use super::worker::{self, Worker};
use super::{SHORTEST_TASK, Setup, TASKS_PER_THREAD, Tables, row_time};
use crate::array::{Buffer, walk};
use crate::base::{Error, Placement};
use crate::job::{Job, Matrix};
use crate::reduce::{Partial, Reduce, ScatteredSum, Section, Tree};

/// A step with fewer columns and fewer rows than these has each column folded on its own.
const MANY_COLUMNS: usize = 8;
const MANY_ROWS: usize = 64;

/// About how many partial results a thread holds at once: those of its tree and of its tasks.
const PARTIALS_PER_THREAD: usize = 16;

/// The bytes that the partial results of all tasks should fit in, unless that leaves a thread fewer tasks than this.
const PARTIAL_BYTES: usize = 32 << 20;
const FEWEST_TASKS_PER_THREAD: usize = 2;

/// A call can be cancelled only between two steps, so a step of costly rows is cut to about this many nanoseconds.
const LONGEST_STEP: f64 = 2e6;

/// Nanoseconds for each number of a task's partial result, to finish it and join it to the others.
const JOIN_TIME: f64 = 1.0;

/// Reduces a job that has at least one result, with all operands in host memory.
pub(super) fn run(job: &Job<'_>, setup: &Setup, tables: &Tables, reduce: Reduce) -> Result<Placement, Error> {
    let cut = Cut::new(job, setup, reduce);
    let whole = job.partial(reduce, setup.path);
    // An output that is scattered to is summed apart, so a task's tree has no columns for it.
    let without_scattered: Vec<Operand<'_>> = match whole.outputs.iter().any(Operand::is_scattered) {
        true => {
            whole.outputs.iter().map(|&it| if it.is_scattered() { Operand { dims: &[0], ..it } } else { it }).collect()
        }
        false => Vec::new(),
    };
    let in_tree = if without_scattered.is_empty() { whole.outputs } else { &without_scattered };
    let fill = |subtrees: &Subtrees| {
        share(cut.threads, cut.subtrees * cut.panels, |mut tasks, failures| {
            let mut worker = Worker::new(job, setup, tables)?;
            let reduction = Reduction { cut: &cut, whole, in_tree, subtrees, failures };
            with_tree(|tree| tasks.try_for_each(|task| reduction.run(&cut.task(task), &mut worker, tree)))
        })
    };
    Subtrees::join(whole, cut.subtrees, fill, |total| job.store_results(whole, total))?;
    Ok(Placement::Cpu { path: setup.path, threads: cut.threads })
}

/// The bytes that a thread takes for its partial results, for one column of the matrix.
pub(super) fn thread_bytes(job: &Job<'_>) -> usize {
    reduced_numbers(job).saturating_mul(PARTIALS_PER_THREAD * size_of::<u64>())
}

/// The numbers that one row has in the outputs that are reduced.
fn reduced_numbers(job: &Job<'_>) -> usize {
    job.unstored().iter().map(Operand::count).fold(0, usize::saturating_add)
}

/// How a matrix is cut into tasks: its rows into subtrees, and its columns into panels.
struct Cut {
    /// The rows that are reduced, and all the columns.
    matrix: Matrix,
    /// The number of the first of those rows.
    first_row: usize,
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

/// What the tasks of a reduction share.
struct Reduction<'a> {
    cut: &'a Cut,
    /// The layout of a subtree's partial result.
    whole: Partial<'a>,
    /// The outputs as a task's tree has them.
    in_tree: &'a [Operand<'a>],
    subtrees: &'a Subtrees,
    failures: &'a Failures,
}

impl Cut {
    fn new(job: &Job<'_>, setup: &Setup, reduce: Reduce) -> Self {
        let rows = job.matrix_rows();
        let matrix = Matrix { rows: rows.len(), ..job.matrix() };
        let buffered = worker::buffered_rows(job, setup.lanes());
        let panel_columns = matrix.columns.min(buffered);
        let panels = matrix.columns.div_ceil(buffered);

        // Each task leaves a partial result, so their number is bounded, and not their length. One thread joins them all.
        let threads = setup.threads;
        let numbers = reduced_numbers(job).max(1);
        let tasks_per_thread = PARTIAL_BYTES / size_of::<u64>() / numbers / threads;
        let tasks = tasks_per_thread.clamp(FEWEST_TASKS_PER_THREAD, TASKS_PER_THREAD) * threads;
        let shortest_task = SHORTEST_TASK.max(JOIN_TIME * numbers as f64 * threads as f64);
        let element_time = row_time(job, setup.path);
        let task_time = (job.computed_rows() as f64 * element_time / tasks as f64).max(shortest_task);
        let is_one_subtree = threads == 1 || reduce.strict;
        let wanted = if is_one_subtree { matrix.rows } else { (task_time / element_time) as usize / panel_columns };
        let most = if job.unstored().iter().any(Operand::is_scattered) { ScatteredSum::MOST_ROWS } else { matrix.rows };
        let subtree_rows = wanted.min(most).max(setup.lanes().div_ceil(matrix.columns)).next_power_of_two();
        let subtrees = matrix.rows.div_ceil(subtree_rows);
        let longest_step = ((LONGEST_STEP / element_time) as usize).max(setup.lanes());
        Self {
            matrix,
            first_row: rows.start,
            strict: reduce.strict,
            subtree_rows,
            subtrees,
            panel_columns,
            panels,
            step_rows: 1 << (buffered.min(longest_step) / panel_columns).max(1).ilog2(),
            threads: threads.min(subtrees * panels).max(1),
        }
    }

    fn task(&self, number: usize) -> Task {
        let part = |index: usize, step: usize, len: usize| index * step..len.min((index + 1) * step);
        let subtree = number / self.panels;
        let rows = part(subtree, self.subtree_rows, self.matrix.rows);
        Task {
            subtree,
            rows: self.first_row + rows.start..self.first_row + rows.end,
            columns: part(number % self.panels, self.panel_columns, self.matrix.columns),
        }
    }
}

impl Reduction<'_> {
    /// Reduces a task, into its columns of its subtree's partial result.
    fn run(&self, task: &Task, worker: &mut Worker<'_>, tree: &mut Tree) -> Result<(), Error> {
        if self.failures.has_one_below(task.rows.start * self.cut.matrix.columns + task.columns.start) {
            return Ok(());
        }
        let panel = Partial { outputs: self.in_tree, width: task.columns.len(), ..self.whole };
        tree.clear();
        if let Some(scattered) = &mut worker.scattered {
            scattered.start(task.rows.start)?;
        }
        if self.push_rows(task, worker, tree, panel)?.is_break() {
            return Ok(());
        }
        let from = tree.finish(panel)?.as_ptr().cast::<u8>();
        let to = self.subtrees.address(task.subtree).cast::<u8>();
        for (source, target) in panel.parts().zip(self.whole.parts()) {
            let size = source.fold.size;
            // Whole columns follow each other alike on both sides, and are copied as one.
            let is_whole = self.cut.panels == 1;
            let runs = if is_whole { 1 } else { source.columns };
            let run_bytes = if is_whole { source.columns * source.pitch } else { panel.width * size };
            for column in 0..runs {
                // SAFETY: these columns of this subtree's partial result are this task's alone.
                unsafe {
                    let to = to.add(target.offset + column * target.pitch + task.columns.start * size);
                    to.copy_from_nonoverlapping(from.add(source.offset + column * source.pitch), run_bytes);
                }
            }
        }
        // SAFETY: a job that scatters has one column and so one panel, and the subtree is then this task's alone.
        worker.scattered.as_mut().map_or(Ok(()), |scattered| unsafe { scattered.finish(self.whole, to) })
    }

    /// Takes a task's rows into an empty tree, or stops if one fails or the rest can be skipped.
    fn push_rows(
        &self,
        task: &Task,
        worker: &mut Worker<'_>,
        tree: &mut Tree,
        panel: Partial<'_>,
    ) -> Result<ControlFlow<()>, Error> {
        let Cut { matrix, strict, step_rows, .. } = *self.cut;
        if strict {
            panel.clear(tree.next(panel)?);
        }
        for row in task.rows.clone().step_by(step_rows) {
            let first = row * matrix.columns + task.columns.start;
            let rows = step_rows.min(task.rows.end - row);
            if self.failures.has_one_below(first) {
                return Ok(ControlFlow::Break(()));
            }
            if let Err(failure) = worker.run(first..first + rows * panel.width) {
                self.failures.report(failure);
                return Ok(ControlFlow::Break(()));
            }
            let next = tree.next(panel)?.as_mut_ptr().cast::<u8>();
            for (part, values) in panel.parts().zip(worker.results()) {
                let step = Step { values, rows, width: panel.width, spare: worker.spare() };
                // SAFETY: the kernel has just filled that much of each column, and `next` is a whole partial result.
                unsafe { if strict { step.accumulate(part, next) } else { step.collapse(part, next) } }
            }
            if !strict {
                tree.push(panel, 0);
            }
        }
        if strict {
            tree.push(panel, 0);
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Some rows of one output in a worker's buffer. Each of its columns is a row-major matrix of `rows` by `width`.
struct Step {
    values: Buffer,
    rows: usize,
    width: usize,
    spare: *mut u8,
}

impl Step {
    /// Adds the rows in order to the output's part of a partial result.
    ///
    /// # Safety
    ///
    /// The buffer must be the worker's for that output, and `partial` must be a writable partial result of this width.
    unsafe fn accumulate(&self, part: Section, partial: *mut u8) {
        for column in 0..part.columns {
            let into = part.within(partial).column(column);
            // SAFETY: as the caller promises.
            unsafe { part.fold.accumulate(into, self.values.column(column), self.rows, self.width) };
        }
    }

    /// Replaces that part by the result of the rows, which are overwritten.
    ///
    /// # Safety
    ///
    /// As for [`accumulate`](Self::accumulate).
    unsafe fn collapse(&self, part: Section, partial: *mut u8) {
        let Section { fold, columns, pitch, .. } = part;
        let into = part.within(partial);
        // SAFETY: as the caller promises. A worker's buffers hold a whole step, which is a power of two of rows.
        unsafe {
            if self.width == 1 && (columns >= MANY_COLUMNS || (columns > 0 && self.rows >= MANY_ROWS)) {
                let totals = fold.collapse_columns(self.values, self.spare, self.rows, columns);
                walk::copy(fold.size, totals, fold.size as isize, into.address, pitch as isize, columns);
                return;
            }
            for column in 0..columns {
                let total = fold.collapse(self.values.column(column), self.spare, self.rows, self.width);
                into.column(column).copy_from_nonoverlapping(total, self.width * fold.size);
            }
        }
    }
}
