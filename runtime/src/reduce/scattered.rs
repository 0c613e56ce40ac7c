//! Summing an output to which each row adds at positions of its own, to the bits of the tree over dense rows.
//!
//! A row that leaves an entry alone has a zero there, and adding a zero changes no sum. So each entry needs only the part
//! of the tree above the rows that do add to it. That part is built from left to right, as a [`Tree`](super::Tree) is,
//! at a constant cost for each number.
//!
//! Where rows add to most entries, it is faster to sum a block of them densely, and to add each entry once for the block.

use rowjet_abi::ElementType;

use super::Op;
use super::fold::Fold;
use crate::base::{CpuPath, Error};
use crate::kernel::{Scattered, add_bits};

/// An addition to a sparse entry takes as long as summing this many entries of a dense row.
const DENSE_ADVANTAGE: usize = 16;

/// The entries in a dense block, within the bounds on its rows. Such a block stays in the first-level cache.
const BLOCK_ENTRIES: usize = 4096;
const FEWEST_BLOCK_ROWS: usize = 16;
const MOST_BLOCK_ROWS: usize = 256;

/// An output with more entries than this is never summed densely, which bounds a block's memory.
const MOST_DENSE_ENTRIES: usize = 1 << 16;

/// The end of a list of subtrees.
const NONE: u32 = u32::MAX;

/// The sum of one output over consecutive rows, which are numbered from 0 and make up a subtree.
#[derive(Debug, Default)]
pub(crate) struct ScatteredSum {
    sparse: Sparse,
    /// A row of entries for each row of a dense block, and as much again to fold them in. It is empty until it is needed.
    block: Vec<u64>,
    /// The first row of the block that the last rows were in, if it is summed densely.
    dense_start: Option<usize>,
}

/// The tree of each entry.
#[derive(Debug, Default)]
struct Sparse {
    entries: Vec<Entry>,
    subtrees: Vec<Subtree>,
    /// The list of the subtrees that are not in use.
    free: u32,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// What the last row to reach it has added.
    sum: u64,
    row: u32,
    /// The list of the complete subtrees to the left of that row, the nearest and smallest first.
    left: u32,
}

#[derive(Clone, Copy, Debug)]
struct Subtree {
    sum: u64,
    /// It covers `2^level` rows.
    level: u32,
    next: u32,
}

impl ScatteredSum {
    /// The most rows in one sum.
    pub const MOST_ROWS: usize = 1 << u32::BITS;

    /// Starts again with no rows, for an output of so many entries.
    pub fn clear(&mut self, entries: usize) -> Result<(), Error> {
        self.block.clear();
        self.dense_start = None;
        self.sparse.subtrees.clear();
        self.sparse.free = NONE;
        self.sparse.entries.clear();
        reserve(&mut self.sparse.entries, entries)?;
        self.sparse.entries.resize(entries, Entry { sum: 0, row: 0, left: NONE });
        Ok(())
    }

    /// The bytes that it holds on to.
    pub fn bytes(&self) -> usize {
        let Sparse { entries, subtrees, .. } = &self.sparse;
        entries.capacity() * size_of::<Entry>()
            + subtrees.capacity() * size_of::<Subtree>()
            + self.block.capacity() * size_of::<u64>()
    }

    /// Adds the logs of the next rows, of which the first is `first_row`. The processor must have `path`.
    pub fn add(
        &mut self,
        ty: ElementType,
        path: CpuPath,
        first_row: usize,
        logs: &[&[Scattered]],
    ) -> Result<(), Error> {
        let entries = self.sparse.entries.len();
        let block_rows = self.block_rows();
        for (row, log) in (first_row..).zip(logs) {
            if row & (block_rows - 1) == 0 {
                self.close_block(ty, path)?;
                // These few rows stand for the whole block. A wrong guess costs only time.
                let additions: usize = logs.iter().map(|log| log.len()).sum();
                if (1..=MOST_DENSE_ENTRIES).contains(&entries) && additions * DENSE_ADVANTAGE >= entries * logs.len() {
                    self.block.resize(2 * block_rows * entries, 0);
                    self.dense_start = Some(row);
                }
            }
            if let Some(start) = self.dense_start {
                let dense_row = &mut self.block[(row - start) * entries..][..entries];
                for &Scattered { position, bits } in *log {
                    dense_row[position] = add_bits(ty, dense_row[position], bits);
                }
            } else {
                self.sparse.make_room(log.len())?;
                log.iter().for_each(|number| self.sparse.add(ty, row as u32, number.position, number.bits));
            }
        }
        Ok(())
    }

    /// The bits of each entry's sum over all the rows. The processor must have `path`.
    pub fn finish(&mut self, ty: ElementType, path: CpuPath) -> Result<impl Iterator<Item = u64>, Error> {
        self.close_block(ty, path)?;
        let Sparse { entries, subtrees, .. } = &self.sparse;
        Ok(entries.iter().map(move |entry| {
            let left = std::iter::successors(subtrees.get(entry.left as usize), |it| subtrees.get(it.next as usize));
            let total = left.fold(entry.sum, |sum, subtree| add_bits(ty, subtree.sum, sum));
            // Every sum starts from +0.
            add_bits(ty, 0, total)
        }))
    }

    /// A power of two.
    fn block_rows(&self) -> usize {
        let rows = BLOCK_ENTRIES >> self.sparse.entries.len().next_power_of_two().ilog2();
        rows.clamp(FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS)
    }

    /// Sums the dense block, if there is one, and adds it as its first row's. That leaves the block zero again.
    fn close_block(&mut self, ty: ElementType, path: CpuPath) -> Result<(), Error> {
        let Some(start) = self.dense_start.take() else { return Ok(()) };
        let entries = self.sparse.entries.len();
        let block_rows = self.block_rows();
        self.sparse.make_room(entries)?;
        // A narrow float shares its word with zeros, which are summed along with it.
        let width = entries * size_of::<u64>() / ty.size();
        let block = self.block.as_mut_ptr();
        // SAFETY: the block has that many rows of that width, and then as much spare memory. The result is one row.
        let sums = unsafe {
            let spare = block.add(block_rows * entries);
            let sums = Fold::new(ty, Op::Sum, path).collapse(block.cast(), spare.cast(), block_rows, width);
            std::slice::from_raw_parts(sums.cast::<u64>(), entries)
        };
        for (position, &bits) in sums.iter().enumerate() {
            self.sparse.add(ty, start as u32, position, bits);
        }
        self.block[..block_rows * entries].fill(0);
        Ok(())
    }
}

impl Sparse {
    /// Lets so many additions go ahead without allocating.
    fn make_room(&mut self, additions: usize) -> Result<(), Error> {
        // Each entry takes at most one more subtree for a row.
        let more = additions.min(self.entries.len());
        if self.subtrees.len() + more >= NONE as usize {
            return Err(Error::HostOutOfMemory { bytes: more * size_of::<Subtree>() });
        }
        reserve(&mut self.subtrees, more)
    }

    /// Adds a number from a row that is not before the entry's last.
    #[inline(always)]
    fn add(&mut self, ty: ElementType, row: u32, position: usize, bits: u64) {
        let entry = &mut self.entries[position];
        let is_untouched = entry.sum == 0 && entry.left == NONE;
        if entry.row == row || is_untouched {
            entry.sum = add_bits(ty, entry.sum, bits);
            entry.row = row;
            return;
        }
        // The two rows meet one level above this, so the subtree of this level that holds the earlier is complete.
        let level = (entry.row ^ row).ilog2();
        let mut complete = Subtree { sum: entry.sum, level, next: entry.left };
        while let Some(smaller) = self.subtrees.get_mut(complete.next as usize).filter(|it| it.level < level) {
            let merged = complete.next;
            complete.sum = add_bits(ty, smaller.sum, complete.sum);
            complete.next = smaller.next;
            smaller.next = self.free;
            self.free = merged;
        }
        let left = match self.subtrees.get_mut(self.free as usize) {
            Some(unused) => std::mem::replace(&mut self.free, std::mem::replace(unused, complete).next),
            None => {
                self.subtrees.push(complete);
                self.subtrees.len() as u32 - 1
            }
        };
        *entry = Entry { sum: bits, row, left };
    }
}

fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), Error> {
    list.try_reserve(more).map_err(|_| Error::HostOutOfMemory { bytes: more.saturating_mul(size_of::<T>()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(leaves: &[f32]) -> f32 {
        if let [only] = leaves {
            return *only;
        }
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        tree(left) + tree(right)
    }

    #[test]
    fn sparse_and_dense_stretches_give_the_bits_of_the_tree_over_dense_rows() {
        const ENTRIES: usize = 200;
        const ROWS: usize = 1003;
        let mut state = 1_u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % below
        };
        let mut dense = vec![[0.0_f32; ROWS]; ENTRIES];
        let mut logs = vec![Vec::new(); ROWS];
        for (row, log) in logs.iter_mut().enumerate() {
            let most_additions = if row / 100 % 2 == 0 { 4 } else { 300 };
            for _ in 0..random(most_additions) {
                let position = random(ENTRIES);
                let number = (random(2001) as f32 - 1000.0) / 7.0;
                dense[position][row] += number;
                log.push(Scattered { position, bits: number.to_bits().into() });
            }
        }
        let expected: Vec<u64> = dense.iter().map(|leaves| (0.0 + tree(leaves)).to_bits().into()).collect();

        let logs: Vec<&[Scattered]> = logs.iter().map(Vec::as_slice).collect();
        let mut sum = ScatteredSum::default();
        for lanes in [1, 8, 64] {
            sum.clear(ENTRIES).unwrap();
            for (tile, logs) in logs.chunks(lanes).enumerate() {
                sum.add(ElementType::F32, CpuPath::best(), tile * lanes, logs).unwrap();
            }
            assert!(sum.finish(ElementType::F32, CpuPath::best()).unwrap().eq(expected.iter().copied()), "{lanes}");
        }
    }
}
