//! Summing an output to which each row adds at positions of its own, to the bits of the tree over dense rows.
//!
//! A row that leaves an entry alone has a zero there, and adding a zero changes no sum. So each entry needs only the part
//! of the tree above the rows that do add to it. That part is built from left to right, as a [`Tree`](super::Tree) is,
//! at a constant cost for each number.
//!
//! Where rows add to most entries, it is faster to sum a block of them densely, and to add each entry once for the block.

use std::ops::Add;

use rowjet_abi::ElementType;

use super::Op;
use super::eights::{DRAINED_COLUMNS, EIGHT, drain_rows};
use super::fold::Fold;
use crate::array::Element;
use crate::array::memory::{Use, WorkMemory};
use crate::base::{CpuPath, Error};
use crate::kernel::{Scattered, add_bits};

/// An addition to a sparse entry takes as long as summing this many entries of a dense row.
const DENSE_ADVANTAGE: usize = 64;

/// The rows in a block, which is summed densely or not as a whole. It is taken in *groups* of eight rows.
const BLOCK_ROWS: usize = 256;
const BLOCK_GROUPS: usize = BLOCK_ROWS / EIGHT;

/// An output with more entries than this is never summed densely, which bounds a block's memory.
const MOST_DENSE_ENTRIES: usize = 1 << 15;

/// The end of a list of subtrees.
const NONE: u32 = u32::MAX;

/// The sum of one output over consecutive rows, which are numbered from 0 and make up a subtree.
#[derive(Debug, Default)]
pub(crate) struct ScatteredSum {
    sparse: Sparse,
    dense: Dense,
}

/// The block that the last rows were in, if it is summed densely. Each of its rows has a word for each entry.
#[derive(Debug, Default)]
struct Dense {
    /// Its first row; `None` if there is no such block.
    start: Option<usize>,
    /// The groups that have been summed.
    groups: usize,
    /// The words in a row: the entries, and then some padding.
    width: usize,
    /// The rows of the group that is being filled, which are zero until then; a row for the sum of each group; and as
    /// much again to fold those in. It is empty until it is needed.
    words: Vec<Line>,
}

/// Words that start at a cache line, so that no vector straddles two.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
struct Line([u64; DRAINED_COLUMNS]);

/// The tree of each entry.
#[derive(Debug, Default)]
struct Sparse {
    entries: Entries,
    subtrees: Vec<Subtree>,
    /// The list of the subtrees that are not in use.
    free: u32,
}

/// A list of entries, in memory that a later call can use again however long the list is.
#[derive(Debug)]
struct Entries {
    memory: WorkMemory,
    len: usize,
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
        // A task that failed may have left a group unfinished.
        if self.dense.start.take().is_some() || entries != self.sparse.entries.len {
            self.dense.words.clear();
        }
        self.sparse.subtrees.clear();
        self.sparse.free = NONE;
        self.sparse.entries.clear(entries)
    }

    /// The bytes that it holds on to.
    pub fn bytes(&self) -> usize {
        let Sparse { entries, subtrees, .. } = &self.sparse;
        entries.memory.bytes()
            + subtrees.capacity() * size_of::<Subtree>()
            + self.dense.words.capacity() * size_of::<Line>()
    }

    /// Adds the logs of the next rows, of which the first is `first_row`. The processor must have `path`.
    pub fn add(
        &mut self,
        ty: ElementType,
        path: CpuPath,
        first_row: usize,
        logs: &[&[Scattered]],
    ) -> Result<(), Error> {
        let entries = self.sparse.entries.len;
        for (row, log) in (first_row..).zip(logs) {
            if row % BLOCK_ROWS == 0 {
                self.close_block(ty, path)?;
                // These few rows stand for the whole block. A wrong guess costs only time.
                let additions: usize = logs.iter().map(|log| log.len()).sum();
                let is_dense = additions * DENSE_ADVANTAGE >= entries * logs.len();
                let has_vectors = matches!(ty, ElementType::F64 | ElementType::F32);
                if is_dense && has_vectors && (1..=MOST_DENSE_ENTRIES).contains(&entries) {
                    self.dense.open(row, entries);
                }
            }
            if self.dense.start.is_some() {
                self.dense.add_row(ty, path, row % EIGHT, log);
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
        let subtrees = &self.sparse.subtrees;
        Ok(self.sparse.entries.as_mut_slice().iter().map(move |entry| {
            let left = std::iter::successors(subtrees.get(entry.left as usize), |it| subtrees.get(it.next as usize));
            let total = left.fold(entry.sum, |sum, subtree| add_bits(ty, subtree.sum, sum));
            // Every sum starts from +0.
            add_bits(ty, 0, total)
        }))
    }

    /// Sums the dense block, if there is one, and adds it as its first row's.
    fn close_block(&mut self, ty: ElementType, path: CpuPath) -> Result<(), Error> {
        let Some(start) = self.dense.start else { return Ok(()) };
        let entries = self.sparse.entries.len;
        self.sparse.make_room(entries)?;
        for (position, &bits) in self.dense.close(ty, path)[..entries].iter().enumerate() {
            self.sparse.add(ty, start as u32, position, bits);
        }
        Ok(())
    }
}

/// An `f32` shares its word with zeros, which are summed along with it as one more number.
impl Dense {
    fn open(&mut self, start: usize, entries: usize) {
        let lines = entries.div_ceil(DRAINED_COLUMNS);
        self.words.resize((EIGHT + 2 * BLOCK_GROUPS) * lines, Line::default());
        self.start = Some(start);
        self.groups = 0;
        self.width = lines * DRAINED_COLUMNS;
    }

    /// Adds the row in this position of its group.
    #[inline(always)]
    fn add_row(&mut self, ty: ElementType, path: CpuPath, position_in_group: usize, log: &[Scattered]) {
        let width = self.width;
        let row = &mut self.numbers::<u64>()[position_in_group * width..][..width];
        // Each loop is compiled for its own type.
        if ty == ElementType::F64 {
            add_log(ElementType::F64, row, log)
        } else {
            add_log(ElementType::F32, row, log)
        }
        if position_in_group == EIGHT - 1 {
            self.close_group(ty, path);
        }
    }

    fn close_group(&mut self, ty: ElementType, path: CpuPath) {
        if ty == ElementType::F64 {
            self.drain::<f64>(path)
        } else {
            self.drain::<f32>(path)
        }
        self.groups += 1;
    }

    fn drain<T: Element + Add<Output = T>>(&mut self, path: CpuPath) {
        let width = self.width * size_of::<u64>() / size_of::<T>();
        let group = self.groups;
        let (rows, sums) = self.numbers::<T>().split_at_mut(EIGHT * width);
        // SAFETY: the public methods were promised the path.
        unsafe { drain_rows(path, rows, &mut sums[group * width..][..width]) };
    }

    /// The sum of all its rows, after which there is no block.
    fn close(&mut self, ty: ElementType, path: CpuPath) -> &[u64] {
        // The last group may be unfinished. If it has no rows at all, it adds zeros.
        if self.groups < BLOCK_GROUPS {
            self.close_group(ty, path);
        }
        self.start = None;
        let Self { groups, width, .. } = *self;
        let (sums, spare) = self.numbers::<u64>()[EIGHT * width..].split_at_mut(BLOCK_GROUPS * width);
        let fold = Fold::new(ty, Op::Sum, path);
        // SAFETY: there are so many sums of that width, and as much spare memory. The result is one row of either.
        unsafe {
            let numbers = width * size_of::<u64>() / ty.size();
            let total = fold.collapse(sums.as_mut_ptr().cast(), spare.as_mut_ptr().cast(), groups, numbers);
            std::slice::from_raw_parts(total.cast(), width)
        }
    }

    /// All its words, as floats or as bits.
    #[inline(always)]
    fn numbers<T: Element>(&mut self) -> &mut [T] {
        let len = size_of_val(&self.words[..]) / size_of::<T>();
        // SAFETY: the lines are aligned and have no padding, and any bits are a float.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), len) }
    }
}

#[inline(always)]
fn add_log(ty: ElementType, row: &mut [u64], log: &[Scattered]) {
    for &Scattered { position, bits } in log {
        row[position] = add_bits(ty, row[position], bits);
    }
}

impl Sparse {
    /// Lets so many additions go ahead without allocating.
    fn make_room(&mut self, additions: usize) -> Result<(), Error> {
        // Each entry takes at most one more subtree for a row.
        let more = additions.min(self.entries.len);
        let out_of_memory = || Error::HostOutOfMemory { bytes: more * size_of::<Subtree>() };
        if self.subtrees.len() + more >= NONE as usize {
            return Err(out_of_memory());
        }
        self.subtrees.try_reserve(more).map_err(|_| out_of_memory())
    }

    /// Adds a number from a row that is not before the entry's last.
    #[inline(always)]
    fn add(&mut self, ty: ElementType, row: u32, position: usize, bits: u64) {
        let entry = &mut self.entries.as_mut_slice()[position];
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

impl Entries {
    /// Makes them so many, which no row has reached.
    fn clear(&mut self, len: usize) -> Result<(), Error> {
        if len != self.len {
            *self = Self::default();
            *self = Self { memory: WorkMemory::new(Use::ScatteredSums, len.saturating_mul(size_of::<Entry>()))?, len };
        }
        self.as_mut_slice().fill(Entry { sum: 0, row: 0, left: NONE });
        Ok(())
    }

    #[inline(always)]
    fn as_mut_slice(&mut self) -> &mut [Entry] {
        // SAFETY: the memory is aligned, initialised and long enough, and any bits are an entry.
        unsafe { std::slice::from_raw_parts_mut(self.memory.address().cast(), self.len) }
    }
}

impl Default for Entries {
    fn default() -> Self {
        Self { memory: WorkMemory::none(Use::ScatteredSums), len: 0 }
    }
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
        const ENTRIES: usize = 403;
        const ROWS: usize = 2003;
        let mut state = 1_u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % below
        };
        let mut dense = vec![[0.0_f32; ROWS]; ENTRIES];
        let mut logs = vec![Vec::new(); ROWS];
        for (row, log) in logs.iter_mut().enumerate() {
            let most_additions = if row / 400 % 2 == 0 { 4 } else { 300 };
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
