//! What generated CPU code adds to an output with, at positions that each row chooses.
//!
//! Each lane keeps a log in scratch memory. The logs are handed on only once the tile is known not to be short.

use std::marker::PhantomData;

use rowjet_abi::ElementType;

use super::{Signature, Tile, bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
use crate::array::numbers::bits;

/// One entry of a log.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scattered {
    /// A row-major position in the output.
    pub position: usize,
    /// The bits of the number that is added there, extended with zeros.
    pub bits: u64,
}

/// What sums the logs.
pub trait ScatterSink: std::fmt::Debug {
    /// Takes the logs of consecutive rows for one output. `first` counts among the [`CpuRows`](super::CpuRows).
    fn add(&self, output: usize, first: usize, logs: &[&[Scattered]]);
}

/// The logs of `N` consecutive rows for one output.
#[derive(Debug)]
pub struct Scatters<'a, T, const N: usize> {
    /// Each lane's log, one after another.
    entries: &'a mut [Scattered],
    capacity: usize,
    lens: [usize; N],
    number: PhantomData<T>,
}

impl<'a, const N: usize> Tile<'a, N> {
    /// Empty logs, in the extent that the kernel has for them.
    ///
    /// # Safety
    ///
    /// As for [`slot`](Self::slot). The extent's entries must have the size of a log's, and `T` must be a number.
    #[inline(always)]
    pub unsafe fn scatters<T: Copy>(&self, signature: &Signature, extent: usize) -> Scatters<'a, T, N> {
        // SAFETY: the extent has one entry of a log for each lane, and any bits are one.
        let entries = unsafe { self.slot(signature, extent, 0, N) };
        Scatters { entries, capacity: self.rows.capacities[extent], lens: [0; N], number: PhantomData }
    }

    /// Hands on the logs of an output.
    #[inline(always)]
    pub fn commit<T>(&self, output: usize, scatters: &Scatters<'_, T, N>) {
        let mut logs = [&[][..]; N];
        for (lane, log) in logs.iter_mut().enumerate() {
            *log = &scatters.entries[lane * scatters.capacity..][..scatters.lens[lane]];
        }
        self.rows.sink.expect("a call of a kernel that scatters has a sink").add(output, self.first, &logs);
    }
}

impl<T: Copy, const N: usize> Scatters<'_, T, N> {
    /// Adds a number to one lane's output. A log is full only in a short tile, whose results are void.
    #[inline(always)]
    pub fn add(&mut self, lane: usize, position: usize, number: T) {
        let len = self.lens[lane];
        if len < self.capacity {
            // SAFETY: the lane exists and its log has room, and `Tile::scatters` was promised that `T` is a number.
            unsafe {
                *self.entries.get_unchecked_mut(lane * self.capacity + len) =
                    Scattered { position, bits: bits(&number) };
            }
            self.lens[lane] = len + 1;
        }
    }
}

/// The sum of two floats, each given as in [`Scattered::bits`]. Halves are rounded as a reduction rounds them.
#[inline(always)]
pub(crate) fn add_bits(ty: ElementType, a: u64, b: u64) -> u64 {
    match ty {
        ElementType::F32 => (f32::from_bits(a as u32) + f32::from_bits(b as u32)).to_bits().into(),
        ElementType::F16 => f32_to_f16(f16_to_f32(a as u16) + f16_to_f32(b as u16)).into(),
        ElementType::Bf16 => f32_to_bf16(bf16_to_f32(a as u16) + bf16_to_f32(b as u16)).into(),
        _ => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
    }
}
