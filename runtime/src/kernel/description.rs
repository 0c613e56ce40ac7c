//! A kernel as data: its signature, and its code for each device.

use smallvec::SmallVec;

use super::{CpuRows, Refusal};
use crate::base::{CpuPath, Error, with_standard_floats};

/// An operand of generated code, whose names last for the whole process.
pub type Operand = rowjet_abi::Operand<'static>;

/// A signature of generated code.
pub type Signature = rowjet_abi::Signature<'static>;

/// A kernel's uniform words. As many as the language allows fit on the stack, so that a call allocates nothing.
pub(crate) type Words = SmallVec<[u64; 2048]>;

/// One generated kernel: a program at one order, for one choice of element types.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The name in messages, such as `weibull::order2`.
    pub name: &'static str,
    /// What it takes and gives.
    pub signature: Signature,
    /// What a refused row is told: check `c` has the message `checks[c - 1]`.
    pub checks: &'static [&'static str],
    /// Estimated machine operations for one row, a division or square root counting as several.
    pub cost: u64,
    /// A better guess for a given call, if the kernel has extents or loops of unknown length.
    pub survey: Option<Survey>,
    /// Computes the uniform words from the numbers of the uniform arguments, which come one to a word.
    pub prepare: fn(&[u64], &mut [u64]),
    /// The CPU code.
    pub cpu: CpuCode,
    /// The same for one row at a time. It serves a few rows, rows that need much memory, and the blocks below.
    pub cpu_one_lane: Option<CpuCode>,
    /// Whether the lanes of `cpu` share the work on one row of a block, so that a tile must lie within that row.
    ///
    /// `cpu_one_lane` then serves blocks whose width is not a multiple of the lanes. Both take an input that varies only
    /// by row as it is, with one element for each row of the block.
    pub tiles_keep_to_a_row: bool,
    /// The CUDA C++ source.
    pub cuda: GpuCode,
    /// The same kernel as PTX, or `None` if it needs NVRTC.
    pub ptx: Option<GpuCode>,
}

impl Kernel {
    /// Replaces `words` by the uniform words for these numbers.
    pub(crate) fn prepare_words(&self, numbers: &[u64], words: &mut Words) -> Result<(), Error> {
        if numbers.len() != self.signature.uniform_numbers {
            return Err(self.mismatch());
        }
        words.clear();
        words.resize(self.signature.uniform_words, 0);
        with_standard_floats(|| (self.prepare)(numbers, words));
        Ok(())
    }

    /// The error for arguments that no generated code would pass.
    pub(crate) fn mismatch(&self) -> Error {
        Error::KernelMismatch { kernel: self.name }
    }

    /// What tells it from every other kernel in the process.
    #[cfg(feature = "cuda")]
    pub(crate) fn identity(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// A function that guesses a row's cost and needs, in a time that does not grow with its loops.
#[derive(Clone, Copy, Debug)]
pub struct Survey {
    /// What it reads.
    pub facts: &'static [rowjet_abi::Fact],
    /// From a word for each fact, it writes the cost and then the need of each extent.
    pub guess: fn(&[u64], &mut [u64]),
}

/// One loop over rows, compiled for each instruction set.
#[derive(Clone, Copy, Debug)]
pub struct CpuCode {
    /// Rows in a tile, a power of two up to 64. [`CpuRows::count`] must be a multiple of it.
    pub lanes: usize,
    /// Runs anywhere; on AArch64 this is the NEON path.
    pub portable: CpuFn,
    /// Needs AVX2, FMA and F16C.
    pub avx2: CpuFn,
    /// Needs AVX-512 F, DQ, VL and BW as well.
    pub avx512: CpuFn,
}

impl CpuCode {
    pub(crate) fn for_path(&self, path: CpuPath) -> CpuFn {
        match path {
            CpuPath::Portable => self.portable,
            CpuPath::Avx2 => self.avx2,
            CpuPath::Avx512 => self.avx512,
        }
    }
}

/// Computes some rows, or stops at the first that is refused and leaves the outputs unspecified.
///
/// It also stops at a tile that is [short](super::SHORT), having updated none of its arguments in place.
///
/// # Safety
///
/// The processor must have the instruction set, and the rows must match the kernel as [`CpuRows`] describes.
pub type CpuFn = unsafe fn(&CpuRows<'_>) -> Result<(), Refusal>;

/// GPU source as pieces, which kernels share with each other and with the templates.
#[derive(Clone, Copy)]
pub struct SourceText(pub &'static [&'static str]);

impl SourceText {
    /// The pieces, one after another.
    pub fn text(self) -> String {
        self.0.concat()
    }
}

impl std::fmt::Debug for SourceText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text().fmt(f)
    }
}

/// GPU source in one language. A module is `common` followed by one entry point's source.
#[derive(Clone, Copy, Debug)]
pub struct GpuCode {
    /// The row function and all that it calls.
    pub common: SourceText,
    /// Entry points that write the outputs. There are none for a block.
    pub map: Option<GpuEntries>,
    /// Entry points that count the true rows, for a kernel whose one output is a `bool`.
    pub count: Option<GpuEntries>,
    /// An entry point that writes the outputs with a whole warp for each row, if that can share out the row's loops. It has
    /// the parameter of the strided one. PTX has none.
    pub by_warps: Option<GpuEntry>,
    /// What the entry points for reductions, blocks and models are made from. PTX has none.
    pub grid: Option<GridCode>,
    /// The shared memory in which a thread gathers its records, on a GPU that can send them on by TMA.
    pub staged_record_bytes: u32,
}

/// The struct through which `grid.cu` and `pass.cu` call the row function.
#[derive(Clone, Copy, Debug)]
pub struct GridCode {
    /// Its name.
    pub job: &'static str,
    /// Rows that a thread takes at a time, a power of two up to 8.
    pub steps: u32,
    /// Its source, which follows [`GpuCode::common`].
    pub source: SourceText,
}

/// The same work for each memory layout.
#[derive(Clone, Copy, Debug)]
pub struct GpuEntries {
    /// For batches in which every column is contiguous and starts at a multiple of
    /// `min(16, rows_per_thread * size)` bytes.
    pub contiguous: GpuEntry,
    /// For any batch. Its parameter ends with the words of `rj_strided` in `launch.cu`.
    pub strided: GpuEntry,
}

/// One `__global__` function. It loops over the grid, so any number of thread blocks is correct.
#[derive(Clone, Copy, Debug)]
pub struct GpuEntry {
    /// Its unmangled name.
    pub symbol: &'static str,
    /// Its source.
    pub source: SourceText,
    /// Consecutive rows that a thread takes at a time, a power of two.
    pub rows_per_thread: u32,
}
