//! Fetching the next run of rows into the cache while this one is summed. A processor does not do that by itself, since
//! all of a run is read at once and then nothing for a while.

use super::panels::RUN;
use crate::model::pass::Pass;

const LINE: usize = 64;

/// An address in each cache line of the first run, with the bytes from one row to the next there.
pub(super) struct Lines(Vec<(*const u8, isize)>);

impl Lines {
    pub fn new(pass: &Pass<'_>) -> Self {
        let (mut lines, step) = (Vec::new(), |stride: isize| (LINE / stride.unsigned_abs().max(1)).max(1));
        for array in pass.arrays().filter(|array| pass.model.rows() > RUN && array.stride_from_last(0) != 0) {
            let (down, across) = (array.stride_from_last(0), array.dim_strides().next_back().unwrap_or(0));
            let start = lines.len();
            for first in (0..array.columns()).step_by(step(across)).map(|column| array.column(column).cast_const()) {
                lines
                    .extend((0..RUN as isize).step_by(step(down)).map(|row| (first.wrapping_offset(row * down), down)));
            }
            lines[start..].sort_unstable();
        }
        Self(lines)
    }

    /// A function that fetches another of so many parts of the run at `first_row`, each time that it is called.
    #[inline(always)]
    pub fn in_parts(&self, parts: usize, first_row: usize) -> impl FnMut() {
        let mut parts = self.0.chunks(self.0.len().div_ceil(parts).max(1));
        move || {
            for &(address, down) in parts.next().unwrap_or_default() {
                fetch(address.wrapping_offset(down.wrapping_mul(first_row as isize)));
            }
        }
    }
}

#[inline(always)]
#[allow(unused_variables, reason = "Rust can ask for this only on x86")]
fn fetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing, and any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
