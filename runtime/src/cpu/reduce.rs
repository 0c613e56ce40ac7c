//! Reductions on the CPU. The kernel fills scratch that stays in the cache, and the tree is climbed from there.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::worker::{self, Worker};
use super::{TASK_WORK, THREAD_WORK, row_time, status_word};
use crate::batch::CHECK_BITS;
use crate::host_array::zeroed;
use crate::job::Job;
use crate::kernel::Refusal;
use crate::reduce::{Record, Tree};
use crate::{CpuPath, Error, Placement, Reduce, threads};

/// Memory beyond this, taken for one unusual call, is not kept for the next.
const KEPT_BYTES: usize = 64 << 20;

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static TREE: Cell<Tree> = Cell::default();
    static PARTIALS: Cell<Vec<u64>> = Cell::default();
}

/// Reduces a job that has at least one result, with all operands in host memory. The processor must have `path`.
pub(super) fn run(job: &Job<'_>, reduce: Reduce, path: CpuPath, threads: usize) -> Result<Placement, Error> {
    let (plan, record) = (Plan::new(job, reduce, path, threads), job.record(reduce, path));
    let (mut partials, words) = (PARTIALS.try_with(Cell::take).unwrap_or_default(), record.words());
    if partials.len() < plan.bands.saturating_mul(words) {
        partials = zeroed(plan.bands.saturating_mul(words))?;
    }
    if plan.bands > 0 {
        reduce_bands(job, &plan, record, &mut partials)?;
    }
    with_tree(|tree| {
        for band in 0..plan.bands {
            tree.next(record)?.copy_from_slice(&partials[band * words..][..words]);
            tree.push(record, 0);
        }
        job.store_results(record, tree.finish(record)?)
    })?;
    if partials.len() * 8 <= KEPT_BYTES {
        let _ = PARTIALS.try_with(|cell| cell.set(partials));
    }
    Ok(Placement::Cpu { path, threads: plan.threads })
}

/// Fills `partials` with one record for each band.
fn reduce_bands(job: &Job<'_>, plan: &Plan, record: Record<'_>, partials: &mut [u64]) -> Result<(), Error> {
    let partials = partials.as_mut_ptr().expose_provenance();
    let (status, failure) = (AtomicU64::new(u64::MAX), OnceLock::new());
    worker::with_tables(job, |tables| {
        let work = |supply: threads::Tasks<'_>, tree: &mut Tree| {
            let mut worker = Worker::new(job, record.path, tables)?;
            for task in supply {
                let (band, rows, columns) = plan.task(task);
                // Rows below a refused one must still be run, since one of them may be refused too.
                if (rows.start * plan.columns + columns.start) as u64 > status.load(Relaxed) >> CHECK_BITS {
                    continue;
                }
                let panel = Record { width: columns.len(), ..record };
                tree.clear();
                if let Some(refusal) = plan.climb(&mut worker, tree, panel, rows, columns.start)? {
                    status.fetch_min(status_word(refusal), Relaxed);
                    continue;
                }
                let from = tree.finish(panel)?.as_ptr().cast::<u8>();
                let to = std::ptr::with_exposed_provenance_mut::<u8>(partials + band * record.words() * 8);
                for ((fold, source), (_, target)) in panel.columns().zip(record.columns()) {
                    let (target, bytes) = (target + columns.start * fold.size, columns.len() * fold.size);
                    // SAFETY: these columns of this band's record are this task's alone.
                    unsafe { to.add(target).copy_from_nonoverlapping(from.add(source), bytes) };
                }
            }
            Ok(())
        };
        threads::share(plan.threads, plan.bands * plan.panels, |supply| {
            if let Err(error) = with_tree(|tree| work(supply, tree)) {
                let _ = failure.set(error);
            }
        });
        Ok(())
    })?;
    failure.into_inner().map_or(Ok(()), Err)?;
    job.check_status(status.into_inner(), 0)
}

fn with_tree(work: impl FnOnce(&mut Tree) -> Result<(), Error>) -> Result<(), Error> {
    let mut tree = TREE.try_with(Cell::take).unwrap_or_default();
    tree.clear();
    let outcome = work(&mut tree);
    if tree.bytes() <= KEPT_BYTES {
        let _ = TREE.try_with(|cell| cell.set(tree));
    }
    outcome
}

/// How a matrix of rows by columns is cut. A task is one band of rows within one panel of columns.
struct Plan {
    rows: usize,
    columns: usize,
    strict: bool,
    /// Rows in a band: a power of two, so that a band is a subtree.
    band_rows: usize,
    bands: usize,
    /// There are several panels only if a row does not fit in scratch.
    panel_columns: usize,
    panels: usize,
    /// Rows that are computed at a time: a power of two, and 1 if there are several panels.
    block_rows: usize,
    threads: usize,
}

impl Plan {
    fn new(job: &Job<'_>, reduce: Reduce, path: CpuPath, threads: usize) -> Self {
        let ((rows, columns), room) = (job.matrix(), worker::block_rows(job));
        let (panel_columns, panels) = (columns.min(room), columns.div_ceil(room));
        let element_time = row_time(job, path);
        let time = job.batch.rows as f64 * element_time;
        let threads = ((time / THREAD_WORK) as usize).clamp(1, threads);
        let wanted = match threads == 1 || reduce.strict {
            true => rows,
            // Each band leaves a record, so their number is bounded, and not their length.
            false => ((time / (32 * threads) as f64).max(TASK_WORK.0) / element_time) as usize / panel_columns,
        };
        let band_rows = wanted.max(job.cpu_code().lanes.div_ceil(columns)).next_power_of_two();
        let (bands, block_rows) = (rows.div_ceil(band_rows), 1 << (room / panel_columns).ilog2());
        let threads = threads.min(bands * panels).max(1);
        Self { rows, columns, strict: reduce.strict, band_rows, bands, panel_columns, panels, block_rows, threads }
    }

    /// A task's band, rows and columns.
    fn task(&self, task: usize) -> (usize, Range<usize>, Range<usize>) {
        let (band, panel) = (task / self.panels, task % self.panels);
        let part = |index: usize, step: usize, len: usize| index * step..len.min((index + 1) * step);
        (band, part(band, self.band_rows, self.rows), part(panel, self.panel_columns, self.columns))
    }

    /// Takes a task's rows into an empty tree, or stops at the first that is refused.
    fn climb(
        &self,
        worker: &mut Worker<'_>,
        tree: &mut Tree,
        panel: Record<'_>,
        rows: Range<usize>,
        first_column: usize,
    ) -> Result<Option<Refusal>, Error> {
        if self.strict {
            panel.clear(tree.next(panel)?);
        }
        for row in rows.clone().step_by(self.block_rows) {
            let (first, count) = (row * self.columns + first_column, self.block_rows.min(rows.end - row));
            if let Err(refusal) = worker.run(first..first + count * panel.width) {
                return Ok(Some(refusal));
            }
            let (next, spare) = (tree.next(panel)?.as_mut_ptr().cast::<u8>(), worker.spare());
            for ((fold, offset), values) in panel.columns().zip(worker.results()) {
                // SAFETY: the kernel has just filled that much of the column, and `next` is a whole record.
                unsafe {
                    if self.strict {
                        fold.accumulate(next.add(offset), values, count, panel.width);
                    } else {
                        let total = fold.collapse(values, spare, count, panel.width);
                        next.add(offset).copy_from_nonoverlapping(total, panel.width * fold.size);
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
