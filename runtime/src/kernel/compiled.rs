//! The loop over tiles around a kernel's CPU code, compiled once for each instruction set.

use super::vector::{self, OneFusedLane, OneLane, Simd, Twice, VECTOR_LANES};
use super::{CpuCode, CpuRows, Kernel, Refusal, Step, Tile};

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

    /// Whether its row is so short that, in tiles of one lane, finding the operands would take much of the time.
    const IS_SHORT: bool = false;

    /// Computes what depends only on the uniform arguments, whose numbers come one to a word.
    fn prepare(numbers: &[u64]) -> Self::Words;

    /// Computes `N` rows, and gives each one's failed check or 0. A short tile gives [`SHORT`](super::SHORT) for all.
    ///
    /// It must be `#[inline(always)]`. Vector code must be given an instruction set of `N` lanes. Other code makes no use
    /// of it.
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
            avx2: avx2::<K, OneFusedLane, NARROW>,
            avx512: avx512::<K, OneFusedLane, N>,
        }
    }

    /// The same for a kernel that also has vector code, which AVX2 is to run.
    pub const fn with_avx2_vectors<K: Compiled, const NARROW: usize>() -> CpuCode {
        #[cfg(not(target_arch = "x86_64"))]
        return Self::of::<K, VECTOR_LANES, NARROW>();
        #[cfg(target_arch = "x86_64")]
        CpuCode {
            lanes: VECTOR_LANES,
            portable: portable::<K, OneLane, NARROW>,
            avx2: avx2::<K, vector::Avx2, VECTOR_LANES>,
            avx512: avx512::<K, OneFusedLane, VECTOR_LANES>,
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

    /// The same with twice the lanes.
    #[cfg(target_arch = "x86_64")]
    pub const fn double_vectors<K: Compiled>() -> CpuCode {
        CpuCode {
            lanes: 2 * VECTOR_LANES,
            portable: portable::<K, OneLane, 1>,
            avx2: avx2::<K, Twice<vector::Avx2>, { 2 * VECTOR_LANES }>,
            avx512: avx512::<K, Twice<vector::Avx512>, { 2 * VECTOR_LANES }>,
        }
    }

    /// The loop for vector code.
    #[cfg(not(target_arch = "x86_64"))]
    pub const fn vectors<K: Compiled>() -> CpuCode {
        let only = portable::<K, vector::Baseline, { vector::Baseline::LANES }>;
        CpuCode { lanes: VECTOR_LANES, portable: only, avx2: only, avx512: only }
    }

    /// The same with twice the lanes.
    #[cfg(not(target_arch = "x86_64"))]
    pub const fn double_vectors<K: Compiled>() -> CpuCode {
        let only = portable::<K, Twice<vector::Baseline>, { 2 * vector::Baseline::LANES }>;
        CpuCode { lanes: VECTOR_LANES, portable: only, avx2: only, avx512: only }
    }

    /// The loops for one row at a time. They gain too little from AVX-512 to be compiled for it.
    pub const fn one_lane<K: Compiled>() -> CpuCode {
        #[cfg(target_arch = "x86_64")]
        let fused = avx2::<K, OneFusedLane, 1>;
        #[cfg(not(target_arch = "x86_64"))]
        let fused = portable::<K, OneLane, 1>;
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
    vector::align_stack();
    // A short row has a second copy of its loop, in which no operand needs a multiplication to be found.
    if const { N == 1 && K::IS_SHORT } && rows.are_contiguous() {
        for row in rows.start..rows.count {
            let tile = Tile { rows, first: row, block_row: row, block_column: 0, is_contiguous: true };
            if let check @ 1.. = K::tile::<S, N>(simd, &tile)[0] {
                return Err(Refusal { row, check });
            }
        }
        return Ok(());
    }

    let mut block_row = 0;
    let mut block_column = rows.first_column + rows.start;
    if block_column >= rows.width {
        block_row = block_column / rows.width;
        block_column %= rows.width;
    }
    for tile in rows.start / N..rows.count / N {
        let checks =
            K::tile::<S, N>(simd, &Tile { rows, first: tile * N, block_row, block_column, is_contiguous: false });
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
