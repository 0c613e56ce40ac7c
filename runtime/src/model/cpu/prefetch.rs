//! Prefetching the next step's rows into the cache while this step's are summed.
//!
//! A processor does not do that by itself, because a step reads all of its rows at once and then nothing for a while.

use super::panels::STEP_ROWS;
use crate::array::host::prefetch;
use crate::model::pass::Pass;

const CACHE_LINE_BYTES: usize = 64;

/// The cache lines that the first step reads. Those of any other step are found from them.
pub(super) struct CacheLines(Vec<CacheLine>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CacheLine {
    address: *const u8,
    /// The bytes from one row of its array to the next.
    down: isize,
}

impl CacheLines {
    pub fn new(pass: &Pass<'_>) -> Self {
        let mut lines = Vec::new();
        let has_several_steps = pass.model.rows() > STEP_ROWS;
        for array in pass.arrays().filter(|array| has_several_steps && array.stride_from_last(0) != 0) {
            let down = array.stride_from_last(0);
            let across = array.dim_strides().next_back().unwrap_or(0);
            let start = lines.len();
            for column in (0..array.columns()).step_by(elements_per_line(across)) {
                let first = array.column(column).cast_const();
                let rows = (0..STEP_ROWS as isize).step_by(elements_per_line(down));
                lines.extend(rows.map(|row| CacheLine { address: first.wrapping_offset(row * down), down }));
            }
            lines[start..].sort_unstable();
        }
        Self(lines)
    }

    /// Cuts the lines of the step at `first_row` into so many parts. Each call of the function prefetches the next
    /// part.
    #[inline(always)]
    pub fn in_parts(&self, parts: usize, first_row: usize) -> impl FnMut() {
        let mut parts = self.0.chunks(self.0.len().div_ceil(parts).max(1));
        move || {
            let part = parts.next().unwrap_or_default();
            for &CacheLine { address, down } in part {
                prefetch(address.wrapping_offset(down.wrapping_mul(first_row as isize)));
            }
        }
    }
}

/// How many elements at this stride share a cache line, and at least one.
fn elements_per_line(stride: isize) -> usize {
    (CACHE_LINE_BYTES / stride.unsigned_abs().max(1)).max(1)
}
