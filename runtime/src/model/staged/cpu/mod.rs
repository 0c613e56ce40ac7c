//! The operations of a staged pass on the CPU. Each is cut into tasks that write different numbers.

mod gather;
mod products;
mod units;

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256d, __m512d};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::operations::{Address, Mode, Operation, Stack, Strided};
use crate::base::{CpuPath, Error};
use crate::cpu::share::{share, useful_threads};
use crate::model::cpu::vectors::Vector;

/// The numbers that a task should read, roughly.
const TASK_NUMBERS: usize = 1 << 14;

/// Nanoseconds for each of those.
const NUMBER_TIME: f64 = 0.5;

/// A product of matrices keeps a square of this many sums by this many in registers.
const TILE: usize = 8;

/// An operation as *pieces* of about equal work, which threads share.
///
/// # Safety
///
/// For each method, the operation's addresses must be valid for all that its documentation says that it does.
pub(super) trait OnCpu: Operation {
    /// How many pieces there are, and about how many numbers they read in all.
    unsafe fn size(&self) -> (usize, usize);

    /// The processor must also have the instructions of `V`.
    unsafe fn compute<V: Vector>(&self, pieces: Range<usize>);
}

/// Runs an operation on up to `most_threads` threads, and gives how many it used.
///
/// # Safety
///
/// As for [`OnCpu`]; and the processor must have `path`.
pub(super) unsafe fn run(operation: &impl OnCpu, path: CpuPath, most_threads: usize) -> Result<usize, Error> {
    // SAFETY: as the caller promises.
    let (pieces, numbers) = unsafe { operation.size() };
    let task_pieces = pieces.div_ceil(numbers / TASK_NUMBERS + 1).max(1);
    let tasks = pieces.div_ceil(task_pieces);
    let threads = useful_threads(numbers as f64 * NUMBER_TIME, most_threads).min(tasks).max(1);
    share(threads, tasks, |tasks, failures| {
        for first in tasks.map(|task| task * task_pieces).take_while(|_| !failures.has_one_below(0)) {
            let own = first..pieces.min(first + task_pieces);
            // SAFETY: as the caller promises, and no other thread has these pieces.
            unsafe {
                match path {
                    #[cfg(target_arch = "x86_64")]
                    CpuPath::Avx2 => avx2(operation, own),
                    #[cfg(target_arch = "x86_64")]
                    CpuPath::Avx512 => avx512(operation, own),
                    _ => operation.compute::<[f64; 4]>(own),
                }
            }
        }
        Ok(())
    })?;
    Ok(threads)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
unsafe fn avx2(operation: &impl OnCpu, pieces: Range<usize>) {
    // SAFETY: this function is compiled for the vector's instructions, and its caller vouches for the rest.
    unsafe { operation.compute::<__m256d>(pieces) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")]
unsafe fn avx512(operation: &impl OnCpu, pieces: Range<usize>) {
    // SAFETY: this function is compiled for the vector's instructions, and its caller vouches for the rest.
    unsafe { operation.compute::<__m512d>(pieces) }
}

#[inline(always)]
fn element<T>(address: Address, position: usize) -> *const T {
    with_exposed_provenance::<T>(address).wrapping_add(position)
}

impl Strided {
    #[inline(always)]
    fn number(self, unit: usize, column: usize) -> *const f64 {
        with_exposed_provenance(self.at(unit, column).address)
    }
}

impl Stack {
    /// # Safety
    ///
    /// The unit must have a slot.
    #[inline(always)]
    unsafe fn slot(self, unit: usize) -> *mut f64 {
        // SAFETY: as the caller promises.
        let slot = if self.slots == 0 { unit } else { unsafe { *element::<u32>(self.slots, unit) as usize } };
        with_exposed_provenance_mut::<f64>(self.address).wrapping_add(slot * self.width)
    }
}

impl Mode {
    #[inline(always)]
    fn put(self, number: f64, into: &mut f64) {
        *into = if self == Mode::Add { *into + number } else { number };
    }
}
