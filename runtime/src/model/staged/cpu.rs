//! The operations of a staged pass on the CPU. Each is cut into tasks that write different numbers.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256d, __m512d};
use std::array::from_fn;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::slice;

use super::operations::{
    Address, Apply, Cross, Gather, Item, Mode, Operation, Predict, SPARE_NUMBERS, Spread, Stack, Strided,
};
use crate::base::{CpuPath, Error};
use crate::cpu::share::{share, useful_threads};
use crate::model::cpu::vectors::Vector;
use crate::model::pass::PREDICTOR_SUMS;

/// The numbers that a task should read, roughly.
const TASK_NUMBERS: usize = 1 << 14;

/// Nanoseconds for each of those.
const NUMBER_TIME: f64 = 0.5;

/// A [`Cross`] keeps a square of this many sums by this many in registers.
const TILE: usize = 8;

/// It takes so many units at a time, which stay in the cache from one tile to the next.
const STEP_UNITS: usize = 128;

/// A [`Gather`] asks for an item's row so many items before it needs it.
const PREFETCHED_ITEMS: usize = 12;

const CONTIGUOUS: isize = size_of::<f64>() as isize;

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

/// A piece is a unit.
impl OnCpu for Predict {
    unsafe fn size(&self) -> (usize, usize) {
        (self.units, self.units * (self.columns + PREDICTOR_SUMS))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, units: Range<usize>) {
        let Self { matrix, columns, to, mode, .. } = *self;
        // SAFETY: only the operation's own units and columns are accessed.
        unsafe {
            let (whole, rest) = slice::from_raw_parts(element::<f64>(self.vector, 0), columns).as_chunks();
            for unit in units {
                let mut sums = [0.0; PREDICTOR_SUMS];
                for (first, factors) in (0..).step_by(PREDICTOR_SUMS).zip::<&[[f64; PREDICTOR_SUMS]]>(whole) {
                    let numbers: [f64; PREDICTOR_SUMS] = match matrix.across {
                        CONTIGUOUS => *matrix.number(unit, first).cast(),
                        _ => from_fn(|k| *matrix.number(unit, first + k)),
                    };
                    sums = from_fn(|k| V::fma(numbers[k], factors[k], sums[k]));
                }
                for (k, (sum, &factor)) in sums.iter_mut().zip(rest).enumerate() {
                    *sum = V::fma(*matrix.number(unit, columns - rest.len() + k), factor, *sum);
                }
                mode.put(((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0, &mut *to.slot(unit));
            }
        }
    }
}

/// A piece is a unit.
impl OnCpu for Spread {
    unsafe fn size(&self) -> (usize, usize) {
        (self.units, 2 * self.results())
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, units: Range<usize>) {
        // SAFETY: only the weights of the operation's own units are read, and the caller vouches for the rest.
        unsafe {
            let weight = |unit| *element::<f64>(self.weights, unit);
            match (self.weights, self.mode) {
                (0, Mode::Replace) => self.combine(units, |_| 1.0, |_, x, _| x),
                (0, Mode::Add) => self.combine(units, |_| 1.0, |_, x, old| old + x),
                (_, Mode::Replace) => self.combine(units, weight, |weight, x, _| V::fma(weight, x, 0.0)),
                (_, Mode::Add) => self.combine(units, weight, |weight, x, old| V::fma(weight, x, old)),
            }
        }
    }
}

impl Spread {
    /// `new` gives a result from the unit's weight, the matrix's number, and the number that was there.
    ///
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    unsafe fn combine(&self, units: Range<usize>, weight: impl Fn(usize) -> f64, new: impl Fn(f64, f64, f64) -> f64) {
        const RUN: usize = 4;

        let Self { matrix, first, end, to, mode, .. } = *self;
        // SAFETY: only the operation's own units and columns are accessed.
        unsafe {
            if (first, end, to.width) == (0, 1, 1) {
                for unit in units {
                    let result = to.slot(unit);
                    *result = new(weight(unit), *matrix.number(unit, 0), *result);
                }
                return;
            }
            let must_clear = mode == Mode::Replace && end - first < to.width;
            for unit in units {
                let slot = slice::from_raw_parts_mut(to.slot(unit), to.width);
                let weight = weight(unit);
                if must_clear {
                    slot.fill(0.0);
                }
                let (runs, rest) = slot[first..end].as_chunks_mut::<RUN>();
                for (column, run) in (0..).step_by(RUN).zip(runs) {
                    let numbers: [f64; RUN] = match matrix.across {
                        CONTIGUOUS => *matrix.number(unit, column).cast(),
                        _ => from_fn(|k| *matrix.number(unit, column + k)),
                    };
                    *run = from_fn(|k| new(weight, numbers[k], run[k]));
                }
                for (column, result) in (end - first - rest.len()..).zip(rest) {
                    *result = new(weight, *matrix.number(unit, column), *result);
                }
            }
        }
    }
}

/// A piece is a group.
impl OnCpu for Apply {
    unsafe fn size(&self) -> (usize, usize) {
        (self.groups, self.results() * (2 + self.height / TILE))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, own_groups: Range<usize>) {
        const RUN: usize = SPARE_NUMBERS;

        let Self { matrices, from, to, groups, height, width } = *self;
        for group in own_groups {
            let slots = || (group..).step_by(groups).take(height);
            for (slot, column) in slots().flat_map(|slot| (0..width).step_by(RUN).map(move |column| (slot, column))) {
                // SAFETY: only the group's own slots are written, and no more than the spare numbers are read past one.
                unsafe {
                    let mut sums = [0.0; RUN];
                    for (&factor, other) in
                        slice::from_raw_parts(element::<f64>(matrices, slot * height), height).iter().zip(slots())
                    {
                        let numbers: [f64; RUN] = *element::<f64>(from, other * width + column).cast();
                        sums = from_fn(|k| V::fma(factor, numbers[k], sums[k]));
                    }
                    let results = element::<f64>(to, slot * width + column).cast_mut();
                    let results = slice::from_raw_parts_mut(results, RUN.min(width - column));
                    results.iter_mut().zip(sums).for_each(|(result, sum)| *result = sum + 0.0);
                }
            }
        }
    }
}

/// A piece is [`TILE`] columns of the matrix, over one segment.
impl OnCpu for Cross {
    unsafe fn size(&self) -> (usize, usize) {
        let strips = self.columns.div_ceil(TILE);
        // SAFETY: the bounds have an entry for the end of the last row.
        let units = unsafe { self.first_unit(self.segments()) };
        (self.segments() * strips, (units + self.segments()) * strips * (TILE + self.from.width))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, pieces: Range<usize>) {
        let width = self.from.width;
        let strips = self.columns.div_ceil(TILE);
        let mut tiles = vec![[[0.0; TILE]; TILE]; width.div_ceil(TILE)];
        for piece in pieces {
            let segment = piece / strips;
            let first_column = piece % strips * TILE;
            let height = TILE.min(self.columns - first_column);
            tiles.fill([[0.0; TILE]; TILE]);
            // SAFETY: only this piece's units, columns and sums are accessed.
            unsafe {
                let units = self.first_unit(segment)..self.first_unit(segment + 1);
                for first in units.clone().step_by(STEP_UNITS) {
                    let step = first..units.end.min(first + STEP_UNITS);
                    for (right, tile) in (0..).step_by(TILE).zip(&mut tiles) {
                        // Eight vectors of sums keep the processor busy, so narrower vectors take a tile in halves.
                        if V::LEN == TILE {
                            self.add_units::<V, TILE, 1>(step.clone(), first_column, right, tile);
                            continue;
                        }
                        for top in (0..height).step_by(TILE / 2) {
                            self.add_units::<V, { TILE / 2 }, 2>(
                                step.clone(),
                                first_column + top,
                                right,
                                &mut tile[top..],
                            );
                        }
                    }
                }
                let sums = element::<f64>(self.sums, segment * self.segment_stride + first_column * width).cast_mut();
                for (i, row) in slice::from_raw_parts_mut(sums, height * width).chunks_exact_mut(width).enumerate() {
                    row.iter_mut().enumerate().for_each(|(j, sum)| *sum += tiles[j / TILE][i][j % TILE]);
                }
            }
        }
    }
}

impl Cross {
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    unsafe fn first_unit(&self, segment: usize) -> usize {
        let row = self.rows.min(segment * self.segment_rows);
        // SAFETY: there is a bound for each row, and one more.
        if self.bounds == 0 { row } else { unsafe { *element(self.bounds, row) } }
    }

    /// Adds some units' products to the sums of `HEIGHT` columns from `left` by [`TILE`] columns from `right`.
    ///
    /// Sums past the edge of the matrix repeat its last column, and those past the edge of the stack read the next slot.
    ///
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices are what keeps the sums in registers")]
    unsafe fn add_units<V: Vector, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        units: Range<usize>,
        left: usize,
        right: usize,
        tile: &mut [[f64; TILE]],
    ) {
        const { assert!(TILE <= SPARE_NUMBERS) };
        let columns: [Strided; HEIGHT] = from_fn(|i| self.matrix.at(0, (left + i).min(self.columns - 1)));
        // SAFETY: the units and the columns are the matrix's own, and a stack has spare numbers after its last slot.
        unsafe {
            let mut sums = [[V::splat(0.0); VECTORS]; HEIGHT];
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    sums[i][j] = V::load(&tile[i][j * V::LEN..]);
                }
            }
            for unit in units {
                let numbers = slice::from_raw_parts(self.from.slot(unit).add(right), TILE);
                for i in 0..HEIGHT {
                    let factor = V::splat(*columns[i].number(unit, 0));
                    for j in 0..VECTORS {
                        sums[i][j] = factor.mul_add(V::load(&numbers[j * V::LEN..]), sums[i][j]);
                    }
                }
            }
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    sums[i][j].store(&mut tile[i][j * V::LEN..]);
                }
            }
        }
    }
}

/// A piece is [`SPARE_NUMBERS`] columns of one list.
impl OnCpu for Gather {
    unsafe fn size(&self) -> (usize, usize) {
        // SAFETY: there is a start for each list, and one more.
        let items = unsafe { *element::<usize>(self.starts, self.lists) - *element::<usize>(self.starts, 0) };
        (self.lists * self.to.width.div_ceil(SPARE_NUMBERS), (items + self.lists) * (TILE + self.to.width))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, pieces: Range<usize>) {
        // SAFETY: as the caller promises. No more than the spare numbers are read past a row.
        unsafe { if self.to.width == 1 { self.sum::<V, 1>(pieces) } else { self.sum::<V, SPARE_NUMBERS>(pieces) } }
    }
}

impl Gather {
    /// Sums `N` columns at a time.
    ///
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    unsafe fn sum<V: Vector, const N: usize>(&self, pieces: Range<usize>) {
        let width = self.to.width;
        let runs = width.div_ceil(N);
        // SAFETY: only the lists' own items, rows and results are accessed.
        unsafe {
            let starts = slice::from_raw_parts(element::<usize>(self.starts, 0), self.lists + 1);
            let items = slice::from_raw_parts(element::<Item>(self.items, 0), starts[self.lists]);
            let mut tree = Tree { pending: [[0.0; N]; _], levels: 0 };
            for piece in pieces {
                let (list, column) = if runs == 1 { (piece, 0) } else { (piece / runs, piece % runs * N) };
                let row = |item: &Item| element::<f64>(self.from, item.position as usize * width + column);
                let own = starts[list]..starts[list + 1];
                let mut leaf = items.get(own.start).map_or(0, |item| item.leaf);
                let mut sums = [0.0; N];
                for position in own {
                    let item = &items[position];
                    if let Some(later) = items.get(position + PREFETCHED_ITEMS) {
                        prefetch::<N>(row(later));
                    }
                    if item.leaf != leaf {
                        tree.push(sums, (item.leaf ^ leaf).ilog2());
                        leaf = item.leaf;
                        sums = [0.0; N];
                    }
                    let numbers: [f64; N] = *row(item).cast();
                    sums = from_fn(|k| V::fma(item.value, numbers[k], sums[k]));
                }
                let results = slice::from_raw_parts_mut(self.to.slot(list).add(column), N.min(width - column));
                for (result, sum) in results.iter_mut().zip(tree.close(sums, u32::MAX)) {
                    self.mode.put(sum, result);
                }
            }
        }
    }
}

/// The fixed tree over some leaves, which come in ascending order.
struct Tree<const N: usize> {
    /// For each bit of `levels`, the sum of the left half of a subtree whose right half has begun.
    pending: [[f64; N]; u32::BITS as usize],
    levels: u32,
}

impl<const N: usize> Tree<N> {
    /// Takes a leaf's running sums. `level` is the highest bit in which its number differs from the next leaf's.
    #[inline(always)]
    fn push(&mut self, sums: [f64; N], level: u32) {
        self.pending[level as usize] = self.close(sums, (1 << level) - 1);
        self.levels |= 1 << level;
    }

    /// Completes the subtrees at some levels with their last leaf.
    #[inline(always)]
    fn close(&mut self, sums: [f64; N], levels: u32) -> [f64; N] {
        let mut sums: [f64; N] = from_fn(|k| sums[k] + 0.0);
        let mut closed = self.levels & levels;
        self.levels &= !levels;
        while closed != 0 {
            let left = &self.pending[closed.trailing_zeros() as usize];
            sums = from_fn(|k| left[k] + sums[k]);
            closed &= closed - 1;
        }
        sums
    }
}

/// Asks for the cache lines of `N` numbers.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch<const N: usize>(first: *const f64) {
    #[cfg(target_arch = "x86_64")]
    for position in [0, N / 2, N - 1].into_iter().take(N) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it accesses nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.wrapping_add(position).cast()) };
    }
}
