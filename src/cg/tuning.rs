//! The choices of a solve that change its speed and no result: its location, padding and convergence checks.

use crate::runtime::Location;
use crate::{Device, Error};

/// The most iterations that are queued on a GPU between two convergence checks.
pub const LONGEST_INTERVAL: usize = 64;

/// How many times an iteration reads or writes a whole block.
const BLOCK_ACCESSES: usize = 10;

/// Under `Auto`, the bytes that each CPU thread must move in an iteration for a solve to repay starting a GPU.
const GPU_WORTHY_BYTES: usize = 4 << 20;

/// The most threads that memory can keep busy.
const MEMORY_BOUND_THREADS: usize = 8;

/// The CPU vectorises a matrix's product across this many columns at a time.
const LANES: usize = 8;

/// A block with fewer columns is faster without padding.
const LEAST_PADDED_COLUMNS: usize = 3;

/// A convergence check makes the host wait for the GPU, which then stands idle for as long as it would take to move
/// 200 MB. Moving this many bytes between checks keeps that under 1% of the time.
const BYTES_BETWEEN_CHECKS: usize = 32 << 30;

/// The bytes that an iteration moves. Besides whole blocks, it gathers one row of a block for each entry of a matrix.
pub fn iteration_bytes(rows: usize, columns: usize, entries: usize) -> usize {
    (BLOCK_ACCESSES * rows + entries).saturating_mul(size_of::<f64>() * columns)
}

/// Where the device's policy keeps a solve by a matrix.
pub fn location(device: &Device, iteration_bytes: usize) -> Result<Location, Error> {
    device.choose_location(iteration_bytes >= GPU_WORTHY_BYTES * device.threads().min(MEMORY_BOUND_THREADS))
}

/// The columns to store for a solve by a matrix.
pub fn padded_width(location: Location, columns: usize) -> usize {
    match location {
        Location::Host if columns >= LEAST_PADDED_COLUMNS => columns.next_multiple_of(LANES),
        _ => columns,
    }
}

/// Whether a product is faster from a matrix's bundles than from its rows. A GPU's threads take neighbouring rows as it is.
pub fn takes_bundles(location: Location, width: usize) -> bool {
    location == Location::Host && width == 1
}

/// The iterations between two convergence checks. Any that run after the last column has stopped are wasted, so the
/// default is well short of the longest.
pub fn check_interval(location: Location, iteration_bytes: usize) -> usize {
    match location {
        Location::Host => 1,
        Location::Device => (BYTES_BETWEEN_CHECKS / iteration_bytes.max(1)).clamp(2, LONGEST_INTERVAL / 2),
    }
}
