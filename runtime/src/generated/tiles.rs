//! The loop around a kernel's rows, compiled once for each instruction set.
//!
//! Generated code computes a tile of rows in a plain loop, from columns into arrays of its own. The compiler can see
//! that those arrays alias nothing, so it vectorises the loop however many columns there are.

use std::marker::PhantomData;

use crate::Error;
use crate::call::refused;
use crate::host_array::zeroed;
use crate::kernel::{CpuBlock, CpuCode, Kernel, Refusal};

/// The CPU code of one kernel.
pub trait Compiled {
    /// The uniform words.
    type Words: AsRef<[u64]>;

    /// The kernel's description.
    fn kernel() -> &'static Kernel;

    /// Computes what depends only on the uniform arguments, whose numbers come one to a word.
    fn prepare(arguments: &[u64]) -> Self::Words;

    /// Computes `N` rows, and gives each one's failed check or 0. It must be `#[inline(always)]`.
    fn tile<const N: usize>(tile: &Tile<'_, N>) -> [u32; N];
}

/// `N` consecutive rows of a block.
#[derive(Debug)]
pub struct Tile<'a, const N: usize> {
    pub(super) block: &'a CpuBlock<'a>,
    pub(super) first: usize,
    /// In a block program, where the first element is: its row counted from the first here, and its column.
    row: usize,
    column: usize,
}

impl<'a, const N: usize> Tile<'a, N> {
    /// The uniform words.
    #[inline(always)]
    pub fn uniforms<const WORDS: usize>(&self) -> &'a [u64; WORDS] {
        self.block.uniforms.first_chunk().expect("a call has its kernel's words")
    }

    /// A table whose entries are `WIDTH` numbers.
    #[inline(always)]
    pub fn table<T: Copy + Default, const WIDTH: usize>(&self, table: usize) -> &'a [[T; WIDTH]] {
        let (address, len) = self.block.tables[table];
        // SAFETY: a block's tables are aligned, and hold that many entries of the kernel's type.
        unsafe { std::slice::from_raw_parts(address.cast(), len) }
    }

    /// The tile's own columns of a `per_column` table.
    #[inline(always)]
    pub fn gathered<T: Copy + Default>(&self, table: usize) -> Columns<'a, T, N> {
        let (address, len) = self.block.tables[table];
        assert!(self.column + N <= self.block.width, "a tile lies within one row of its block");
        let first = address.cast::<T>().wrapping_add(self.column);
        Columns { first, len, width: self.block.width, zeros: [T::default(); N], table: PhantomData }
    }

    /// An input column.
    #[inline(always)]
    pub fn column<T: Copy + Default>(&self, column: usize) -> &'a [T; N] {
        // SAFETY: the tile lies within the block, whose columns are contiguous, aligned and of the kernel's types.
        unsafe { &*self.block.inputs[column].cast::<T>().add(self.first).cast() }
    }

    /// The one element of a per-row input that the whole tile shares.
    #[inline(always)]
    pub fn row_value<T: Copy + Default>(&self, column: usize) -> &'a [T; 1] {
        // SAFETY: a kernel whose tiles keep to a row is given an element for each row of the block.
        unsafe { &*self.block.inputs[column].cast::<T>().add(self.row).cast() }
    }

    /// Consecutive columns of a per-row input.
    #[inline(always)]
    pub fn row_values<T: Copy + Default, const COUNT: usize>(&self, first: usize) -> [&'a [T; 1]; COUNT] {
        std::array::from_fn(|position| self.row_value(first + position))
    }

    /// Consecutive input columns.
    #[inline(always)]
    pub fn columns<T: Copy + Default, const COUNT: usize>(&self, first: usize) -> [&'a [T; N]; COUNT] {
        std::array::from_fn(|position| self.column(first + position))
    }

    /// One room of the tile's memory, which comes after `offset` bytes of each row's.
    #[inline(always)]
    pub fn room<T: Copy, const LEN: usize>(&self, offset: usize) -> &'a mut [T; LEN] {
        // SAFETY: a tile takes each of its rooms once. They lie apart within its memory, where any bits are a number.
        unsafe { &mut *self.block.memory.add(offset * N).cast() }
    }

    /// Writes consecutive output columns.
    #[inline(always)]
    pub fn store<T: Copy + Default>(&self, first: usize, columns: &[[T; N]]) {
        for (&address, column) in self.block.outputs[first..first + columns.len()].iter().zip(columns) {
            // SAFETY: as for `column`, and the block has the only access to its outputs.
            unsafe { address.cast::<T>().add(self.first).cast::<[T; N]>().write(*column) };
        }
    }
}

/// `N` neighbouring columns of a row-major table.
#[derive(Debug)]
pub struct Columns<'a, T, const N: usize> {
    first: *const T,
    len: usize,
    width: usize,
    zeros: [T; N],
    table: PhantomData<&'a [T]>,
}

impl<T: Copy, const N: usize> Columns<'_, T, N> {
    /// The entries in each column.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One entry of each column, or zeros if there is no such entry.
    #[inline(always)]
    pub fn entry(&self, entry: usize) -> &[T; N] {
        let address = self.first.wrapping_add(entry.wrapping_mul(self.width)).cast();
        // SAFETY: the table has `len` rows of `width`, and these columns lie within a row.
        unsafe { &*select(entry < self.len, address, &raw const self.zeros) }
    }
}

/// A choice between two values that are both computed. An `if` would let the compiler specialise each side's work,
/// after which a function and its derivatives no longer share it.
#[inline(always)]
pub fn select<T>(condition: bool, a: T, b: T) -> T {
    std::hint::select_unpredictable(condition, a, b)
}

/// Whether every lane's loop has run its iterations.
#[inline(always)]
pub fn have_ended<const N: usize>(ends: &[usize; N], iteration: usize) -> bool {
    ends.iter().fold(true, |all, &end| all & (end <= iteration))
}

/// A number of a table, or zero if there is no such entry.
#[inline(always)]
pub fn load<T: Copy + Default, const WIDTH: usize>(table: &[[T; WIDTH]], entry: usize, column: usize) -> T {
    // `get` would add a test of the address for null, which the compiler leaves inside loops.
    if entry < table.len() { table[entry][column.min(WIDTH - 1)] } else { T::default() }
}

/// A number of a constant table. The position is in range already; saying so spares the loop a branch.
#[inline(always)]
pub fn look_up<T: Copy + Default, const LEN: usize, const WIDTH: usize>(
    table: &[[T; WIDTH]; LEN],
    entry: usize,
    column: usize,
) -> T {
    table[entry.min(LEN - 1)][column.min(WIDTH - 1)]
}

impl CpuCode {
    /// The loops for a kernel, in tiles of `N` rows; or of `NARROW`, which divides `N`, where vectors are narrower.
    pub const fn of<K: Compiled, const N: usize, const NARROW: usize>() -> CpuCode {
        #[cfg(not(target_arch = "x86_64"))]
        use {portable as avx2, portable as avx512};
        CpuCode { lanes: N, portable: portable::<K, NARROW>, avx2: avx2::<K, NARROW>, avx512: avx512::<K, N> }
    }
}

fn portable<K: Compiled, const N: usize>(block: &CpuBlock<'_>) -> Result<(), Refusal> {
    tiles::<K, N>(block)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn avx2<K: Compiled, const N: usize>(block: &CpuBlock<'_>) -> Result<(), Refusal> {
    tiles::<K, N>(block)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512dq,avx512vl,avx512bw")]
unsafe fn avx512<K: Compiled, const N: usize>(block: &CpuBlock<'_>) -> Result<(), Refusal> {
    tiles::<K, N>(block)
}

#[inline(always)]
fn tiles<K: Compiled, const N: usize>(block: &CpuBlock<'_>) -> Result<(), Refusal> {
    let (mut row, mut column) = (0, block.first_column);
    for tile in 0..block.rows / N {
        let checks = K::tile::<N>(&Tile { block, first: tile * N, row, column });
        (row, column) = if column + N == block.width { (row + 1, 0) } else { (row, column + N) };
        if checks.iter().fold(0, |any, check| any | check) != 0 {
            let lane = checks.iter().take_while(|&&check| check == 0).count();
            return Err(Refusal { row: tile * N + lane, check: checks[lane] });
        }
    }
    Ok(())
}

/// Computes one row on the calling thread, from and to the numbers at the given addresses.
#[inline]
pub fn one_row<K: Compiled>(
    arguments: &[u64],
    tables: &[(*const u8, usize)],
    inputs: &[*const u8],
    outputs: &[*mut u8],
) -> Result<(), Error> {
    let words = K::prepare(arguments);
    let mut memory: Vec<u64> = if K::kernel().memory == 0 { Vec::new() } else { zeroed(K::kernel().memory / 8)? };
    let (uniforms, memory) = (words.as_ref(), memory.as_mut_ptr().cast());
    let block = CpuBlock { rows: 1, uniforms, tables, inputs, outputs, memory, width: 1, first_column: 0 };
    let report = |refusal: Refusal| refused(K::kernel(), 0, refusal.check);
    #[cfg(target_arch = "x86_64")]
    if crate::CpuPath::available().contains(&crate::CpuPath::Avx2) {
        // SAFETY: the processor has these instructions.
        return unsafe { avx2::<K, 1>(&block) }.map_err(report);
    }
    portable::<K, 1>(&block).map_err(report)
}
