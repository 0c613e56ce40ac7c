//! Summing lists of items, leaf by leaf and then in the fixed tree.

use std::array::from_fn;
use std::ops::Range;
use std::slice;

use super::{OnCpu, TILE, element};
use crate::model::cpu::vectors::Vector;
use crate::model::staged::operations::{Gather, Item, SPARE_NUMBERS};

/// A [`Gather`] asks for an item's row so many items before it needs it.
const PREFETCHED_ITEMS: usize = 12;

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
