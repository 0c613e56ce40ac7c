//! A pass on the CPU. Each task is a subtree of leaves, and a leaf is taken a few rows at a time, within the cache.

mod ahead;
mod panels;
mod vectors;
mod worker;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::LEAF_ROWS;
use super::pass::Pass;
use super::plan::PANEL;
use crate::batch::CHECK_BITS;
use crate::cpu::{THREAD_WORK, status_word};
use crate::job::check_status;
use crate::placement::evaluated;
use crate::reduce::Tree;
use crate::{CpuPath, Error, Evaluated, Placement, threads};
use worker::Worker;

/// The fewest and the most tasks for each thread. Each leaves a record, so there are many only if records are small.
const TASKS: (usize, usize) = (8, 32);
const RECORD_BYTES: usize = 1 << 20;

/// Runs a pass whose data is all in host memory. The processor must have `path`.
pub(crate) fn run(pass: &Pass<'_>, path: CpuPath, threads: usize) -> Result<Evaluated<Vec<f64>>, Error> {
    let (rows, record) = (pass.model.rows(), pass.record(path));
    let threads = ((rows as f64 * row_time(pass, path) / THREAD_WORK) as usize).clamp(1, threads);
    let most = if threads == 1 { 1 } else { threads * (RECORD_BYTES / 8 / record.words()).clamp(TASKS.0, TASKS.1) };
    let band_rows = rows.div_ceil(most).next_power_of_two().max(LEAF_ROWS);
    let bands: Vec<OnceLock<Vec<u64>>> = (0..rows.div_ceil(band_rows)).map(|_| OnceLock::new()).collect();

    let (status, failure) = (AtomicU64::new(u64::MAX), OnceLock::new());
    let work = |supply: threads::Tasks<'_>| -> Result<(), Error> {
        let (mut worker, mut tree) = (Worker::new(pass, path)?, Tree::default());
        'bands: for band in supply {
            tree.clear();
            for first in (band * band_rows..rows.min((band + 1) * band_rows)).step_by(LEAF_ROWS) {
                // Rows below a refused one must still be run, since one of them may be refused too.
                if first as u64 > status.load(Relaxed) >> CHECK_BITS {
                    continue 'bands;
                }
                if let Err(refusal) = worker.leaf(first..rows.min(first + LEAF_ROWS), tree.next(record)?) {
                    status.fetch_min(status_word(refusal), Relaxed);
                    continue 'bands;
                }
                tree.push(record, 0);
            }
            let _ = bands[band].set(tree.finish(record)?.to_vec());
        }
        Ok(())
    };
    threads::share(threads, bands.len(), |supply| work(supply).unwrap_or_else(|error| drop(failure.set(error))));
    failure.into_inner().map_or(Ok(()), Err)?;
    check_status(pass.kernel, status.into_inner(), 0)?;

    let (placement, mut tree) = (Placement::Cpu { path, threads: threads.min(bands.len()).max(1) }, Tree::default());
    for band in bands.into_iter().filter_map(OnceLock::into_inner) {
        tree.next(record)?.copy_from_slice(&band);
        tree.push(record, 0);
    }
    Ok(evaluated(tree.finish(record)?.iter().copied().map(f64::from_bits).collect(), placement))
}

/// Estimated nanoseconds for one row on one core, with the data in its cache.
pub(crate) fn row_time(pass: &Pass<'_>, path: CpuPath) -> f64 {
    let tiles = pass
        .plan
        .tiling(PANEL)
        .tiles
        .iter()
        .map(|tile| tile.height.next_multiple_of(4) * tile.width.next_multiple_of(4));
    // A tile's operations all run at the full rate, which is about twice that of a row's.
    let operations = pass.kernel.cost as usize + 4 * pass.plan.columns + tiles.sum::<usize>() * 2 / 3;
    operations as f64 * path.nanoseconds_per_operation()
}
