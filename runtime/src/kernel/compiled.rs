//! The loop over tiles around a kernel's CPU code, compiled once for each instruction set.

use super::vector::{self, OneLane, Simd, VECTOR_LANES};
use super::{CpuCode, CpuRows, CpuTable, Kernel, Refusal, Step, Tile};
use crate::array::host::zeroed;
use crate::base::Error;

/// The CPU code of one kernel, as a type, so that it can be inlined into each loop.
///
/// # Safety
///
/// [`STEPS`](Self::STEPS) must meet the conditions of [`Plan::new`](super::Plan::new). [`tile`](Self::tile) must access
/// only what the signature of [`kernel`](Self::kernel) describes, and pass its tile to no code of another signature.
pub unsafe trait Compiled {
    /// The plan of a call that ends with this kernel.
    const STEPS: &'static [Step];

    /// The uniform words.
    type Words: AsRef<[u64]>;

    /// The kernel's description.
    fn kernel() -> &'static Kernel;

    /// Computes what depends only on the uniform arguments, whose numbers come one to a word.
    fn prepare(numbers: &[u64]) -> Self::Words;

    /// Computes `N` rows, and gives each one's failed check or 0. It must be `#[inline(always)]`.
    ///
    /// Vector code must be given an instruction set of `N` lanes. Other code makes no use of it.
    fn tile<S: Simd, const N: usize>(simd: S, tile: &Tile<'_, N>) -> [u32; N];
}

/// [`Kernel::prepare`] for some generated code.
pub fn prepare<K: Compiled>(numbers: &[u64], words: &mut [u64]) {
    words.copy_from_slice(K::prepare(numbers).as_ref());
}

impl CpuCode {
    /// The loops for a kernel, in tiles of `N` rows; or of `NARROW`, which divides `N`, where vectors are narrower.
    pub const fn of<K: Compiled, const N: usize, const NARROW: usize>() -> CpuCode {
        #[cfg(not(target_arch = "x86_64"))]
        use {portable as avx2, portable as avx512};
        CpuCode {
            lanes: N,
            portable: portable::<K, OneLane, NARROW>,
            avx2: avx2::<K, OneLane, NARROW>,
            avx512: avx512::<K, OneLane, N>,
        }
    }

    /// The loops for vector code. The portable one has one lane, since it calls a function for each fused multiply-add.
    #[cfg(target_arch = "x86_64")]
    pub const fn vectors<K: Compiled>() -> CpuCode {
        CpuCode {
            lanes: VECTOR_LANES,
            portable: portable::<K, OneLane, 1>,
            avx2: avx2::<K, vector::Avx2, VECTOR_LANES>,
            avx512: avx512::<K, vector::Avx512, VECTOR_LANES>,
        }
    }

    /// The loop for vector code.
    #[cfg(not(target_arch = "x86_64"))]
    pub const fn vectors<K: Compiled>() -> CpuCode {
        let only = portable::<K, vector::Baseline, { vector::Baseline::LANES }>;
        CpuCode { lanes: VECTOR_LANES, portable: only, avx2: only, avx512: only }
    }

    /// The loops for one row at a time. They gain too little from AVX-512 to be compiled for it.
    pub const fn one_lane<K: Compiled>() -> CpuCode {
        #[cfg(not(target_arch = "x86_64"))]
        use portable as avx2;
        let fused = avx2::<K, OneLane, 1>;
        CpuCode { lanes: 1, portable: portable::<K, OneLane, 1>, avx2: fused, avx512: fused }
    }
}

// The three functions below are `CpuFn`s, and have its conditions.
unsafe fn portable<K: Compiled, S: Simd, const N: usize>(rows: &CpuRows<'_>) -> Result<(), Refusal> {
    // SAFETY: the caller vouches for the rows.
    unsafe { tiles::<K, S, N>(rows) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn avx2<K: Compiled, S: Simd, const N: usize>(rows: &CpuRows<'_>) -> Result<(), Refusal> {
    // SAFETY: the caller vouches for the rows.
    unsafe { tiles::<K, S, N>(rows) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512dq,avx512vl,avx512bw")]
unsafe fn avx512<K: Compiled, S: Simd, const N: usize>(rows: &CpuRows<'_>) -> Result<(), Refusal> {
    // SAFETY: the caller vouches for the rows.
    unsafe { tiles::<K, S, N>(rows) }
}

/// Computes the rows tile by tile, up to the first that is refused.
///
/// # Safety
///
/// The processor must have `S`, and the rows must match the kernel, as [`CpuRows`] describes.
#[inline(always)]
unsafe fn tiles<K: Compiled, S: Simd, const N: usize>(rows: &CpuRows<'_>) -> Result<(), Refusal> {
    // SAFETY: the caller vouches for the processor.
    let simd = unsafe { S::new() };
    let mut block_row = 0;
    let mut block_column = rows.first_column;
    for tile in 0..rows.count / N {
        let checks = K::tile::<S, N>(simd, &Tile { rows, first: tile * N, block_row, block_column });
        let ends_its_row = block_column + N == rows.width;
        block_row += usize::from(ends_its_row);
        block_column = if ends_its_row { 0 } else { block_column + N };
        if checks.iter().fold(0, |any, check| any | check) != 0 {
            let lane = checks.iter().take_while(|&&check| check == 0).count();
            return Err(Refusal { row: tile * N + lane, check: checks[lane] });
        }
    }
    Ok(())
}

/// The addresses of one row's numbers, listed as in [`CpuRows`].
#[derive(Debug)]
pub struct OneRow<'a> {
    /// The numbers of the uniform arguments.
    pub uniforms: &'a [u64],
    /// Every table. One that varies over the columns of a block is this row's own column.
    pub tables: &'a [CpuTable],
    /// Each number of every input.
    pub inputs: &'a [*const u8],
    /// The length of each slice.
    pub slice_lengths: &'a [usize],
    /// Each number of every output.
    pub outputs: &'a [*mut u8],
}

/// Computes one row on the calling thread.
///
/// # Safety
///
/// The row must match the kernel's signature, as [`CpuRows`] describes.
#[inline]
pub unsafe fn one_row<K: Compiled>(row: &OneRow<'_>) -> Result<(), Error> {
    let words = K::prepare(row.uniforms);
    let scratch_words = K::kernel().signature.scratch_bytes / size_of::<u64>();
    let mut scratch: Vec<u64> = if scratch_words == 0 { Vec::new() } else { zeroed(scratch_words)? };
    let rows = CpuRows {
        count: 1,
        uniforms: words.as_ref(),
        tables: row.tables,
        inputs: row.inputs,
        slice_lengths: row.slice_lengths,
        outputs: row.outputs,
        scratch: scratch.as_mut_ptr().cast(),
        width: 1,
        first_column: 0,
    };
    let report = |refusal| K::kernel().refused(refusal);
    #[cfg(target_arch = "x86_64")]
    if crate::base::CpuPath::available().contains(&crate::base::CpuPath::Avx2) {
        // SAFETY: the processor has these instructions, and the caller vouches for the row.
        return unsafe { avx2::<K, OneLane, 1>(&rows) }.map_err(report);
    }
    // SAFETY: the caller vouches for the row.
    unsafe { portable::<K, OneLane, 1>(&rows) }.map_err(report)
}

/// The address of each number of one row's slice.
pub fn addresses<T>(slice: &[T]) -> Vec<*const u8> {
    slice.iter().map(|number| std::ptr::from_ref(number).cast()).collect()
}
