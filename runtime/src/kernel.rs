//! The contract between generated code and the runtime: what a kernel is, and how it is called.
//!
//! # Operands
//!
//! A call covers a *batch* of rows, whose shape is the NumPy broadcast of its inputs' batch shapes. Rows are
//! numbered in row-major order of that shape. An operand's full shape is its batch shape followed by
//! [`Operand::dims`]; each position in `dims` is one *column*, and columns are numbered operand by operand,
//! row-major within an operand.
//!
//! # GPU parameters
//!
//! Every entry point takes one parameter by value: an array of 64-bit words. Strides are signed and in bytes.
//!
//! | Words | Hold |
//! |---|---|
//! | 1 | The number of rows, never 0 and below 2^48 |
//! | 1 | The address of the status: two 64-bit words |
//! | any | The uniform words, as given to the call |
//! | 2 for each table | Its address, and its length in entries. A table is contiguous and row-major |
//! | 1 for each slice | Its length. Among the inputs it has one dimension |
//! | 1 | If rows have [`Kernel::memory`], its address: that much for each thread with a row, in whole warps |
//! | 1 + `dims.len()` for each input, then each output | Its address at row 0, and its stride along each of `dims` |
//! | 1 | Strided entries only: the rank of the batch, 1 to [`MAX_RANK`] |
//! | [`MAX_RANK`] | Strided entries only: the batch's extents, fastest axis first |
//! | [`MAX_RANK`] for each input, then each output | Strided entries only: its strides along those axes |
//!
//! Counting entries have no outputs among their words. Status word 0 starts as `u64::MAX`, and a refused row lowers
//! it atomically to `row << 16 | check`; a kernel without checks never touches it. A counting entry adds its count
//! to status word 1.
//!
//! Blocks are one-dimensional with [`BLOCK_THREADS`] threads. Entries loop over the grid, so any grid size is
//! correct.
//!
//! Grid entries, which reduce and which run block programs, have the same words as far as the operands' addresses, with
//! every output among them. The rest, and the size of their grid, follow `rj_grid` in `templates/cuda/grid.cu`.

/// The most axes that a batch can have once neighbouring axes that step alike are merged.
pub const MAX_RANK: usize = 12;

/// Threads in each block of a GPU launch.
pub const BLOCK_THREADS: u32 = 256;

/// One generated kernel: a program at one order, for one choice of element types.
#[derive(Debug)]
pub struct Kernel {
    /// The name in messages, such as `weibull::order2`.
    pub name: &'static str,
    /// Arguments that vary by row.
    pub inputs: &'static [Operand],
    /// Tables shared by all rows. A table's shape is its length followed by `dims`.
    pub tables: &'static [Operand],
    /// Results. An output's batch shape is the call's, exactly.
    pub outputs: &'static [Operand],
    /// How many of the outputs, the last ones, are `&mut` arguments. Each is also an input, with the same memory.
    pub updates: usize,
    /// What a refused row is told: check `c` has the message `checks[c - 1]`.
    pub checks: &'static [&'static str],
    /// Estimated machine operations for one row, a division or square root counting as several.
    pub cost: u64,
    /// The bytes in which a row keeps its long arrays, a multiple of 64. They hold anything at all when it starts.
    pub memory: usize,
    /// The CPU code.
    pub cpu: CpuCode,
    /// For a block program, whose batch is rows by columns, CPU code for any width. Its `cpu` code needs every tile to
    /// lie within one row of the block. If this code has one lane, both take per-row inputs as they are, with one
    /// element for each row of the block; otherwise those are expanded like any other.
    pub block: Option<CpuCode>,
    /// The CUDA C++ source.
    pub cuda: GpuCode,
    /// The same kernel as PTX, or `None` if it needs NVRTC.
    pub ptx: Option<GpuCode>,
}

impl Kernel {
    /// Whether its one output is a byte whose true rows can be counted.
    pub(crate) fn is_countable(&self) -> bool {
        self.updates == 0 && matches!(self.outputs, [Operand { size: 1, dims: [], .. }])
    }
}

/// The name and type of an argument or result.
#[derive(Debug)]
pub struct Operand {
    /// The name in messages.
    pub name: &'static str,
    /// Bytes in one element: 1, 2, 4 or 8. A `bool` is one byte; kernels read any non-zero byte as true and write 0 or 1.
    pub size: usize,
    /// The array dimensions of one row's value: empty for a scalar. A dimension may be 0.
    pub dims: &'static [usize],
    /// The type of its elements.
    pub ty: ElementType,
    /// What it varies with in a block program.
    pub axis: Axis,
}

/// An [`Element`](crate::Element) type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum ElementType {
    F64,
    F32,
    F16,
    Bf16,
    I32,
    I64,
    U8,
    U32,
    U64,
    Usize,
    Bool,
}

/// Which axes of a block of m rows by t columns an operand has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Both; also every operand of any other program.
    Both,
    /// An input of batch shape `[m]`.
    Row,
    /// An input of batch shape `[t]`; or a row-major table of shape `[len, t]`, in which an element sees its own column.
    Column,
    /// In any other program, an input with one more axis of any length: each row's slice. These inputs come last.
    Slice,
    /// A table that the kernel writes: one field of a ragged program's records. These tables come last, and the last two
    /// inputs before any slices say which entries are a row's own. A GPU thread stages it in this much shared memory.
    Records(u32),
}

/// One loop over rows, compiled for each instruction set.
#[derive(Debug)]
pub struct CpuCode {
    /// Rows in a tile, a power of two up to 64. [`CpuBlock::rows`] must be a multiple of it.
    pub lanes: usize,
    /// Runs anywhere; on AArch64 this is the NEON path.
    pub portable: CpuFn,
    /// Needs AVX2, FMA and F16C.
    pub avx2: CpuFn,
    /// Needs AVX-512 F, DQ, VL and BW as well.
    pub avx512: CpuFn,
}

/// Computes a block, or stops at its first refused row and leaves the outputs unspecified.
///
/// # Safety
///
/// The processor must have the instruction set, and the block must match the kernel as [`CpuBlock`] describes.
pub type CpuFn = unsafe fn(&CpuBlock<'_>) -> Result<(), Refusal>;

/// Consecutive rows in host memory, each column contiguous and aligned for its element.
#[derive(Debug)]
pub struct CpuBlock<'a> {
    /// Elements in every column.
    pub rows: usize,
    /// The uniform words.
    pub uniforms: &'a [u64],
    /// Each table's address, never null and aligned even when empty, and its length in entries. Then each slice's length.
    pub tables: &'a [(*const u8, usize)],
    /// Every input column.
    pub inputs: &'a [*const u8],
    /// Every output column. None overlaps a table or another column, except that an update may be its own input.
    pub outputs: &'a [*mut u8],
    /// [`Kernel::memory`] for each row of one tile, aligned for any number. Nothing else uses it.
    pub memory: *mut u8,
    /// In a block program, the columns of the block.
    pub width: usize,
    /// In a block program, the column of the first of these rows.
    pub first_column: usize,
}

/// A row that failed a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The row's position in its block.
    pub row: usize,
    /// Which check failed, counting from 1.
    pub check: u32,
}

/// GPU source in one language. A module is `common` followed by one entry's `source`.
#[derive(Debug)]
pub struct GpuCode {
    /// The row function and all that it calls.
    pub common: &'static str,
    /// Entries that write the outputs. A block program has none.
    pub map: Option<GpuEntries>,
    /// Entries that count the true rows, for a kernel whose one output is a `bool`.
    pub count: Option<GpuEntries>,
    /// What reductions and block programs are made from. PTX has none.
    pub grid: Option<GridCode>,
}

/// The job that the runtime instantiates the grid templates with, between `common` and an entry of its own writing.
#[derive(Debug)]
pub struct GridCode {
    /// The name of its struct.
    pub job: &'static str,
    /// Elements that a thread takes at a time, a power of two up to 8.
    pub steps: u32,
    /// Its source.
    pub source: &'static str,
}

/// One job for each memory layout.
#[derive(Debug)]
pub struct GpuEntries {
    /// For batches in which every column is contiguous and starts at a multiple of
    /// `min(16, rows_per_thread * size)` bytes.
    pub contiguous: GpuEntry,
    /// For any batch.
    pub strided: GpuEntry,
}

/// One `__global__` function.
#[derive(Debug)]
pub struct GpuEntry {
    /// Its unmangled name.
    pub symbol: &'static str,
    /// Its source.
    pub source: &'static str,
    /// Consecutive rows that a thread takes at a time, a power of two.
    pub rows_per_thread: u32,
}
