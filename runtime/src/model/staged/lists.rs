//! Sparse matrices as lists of items: by rows for a predictor, and by columns for the sums of a pass.

use std::ops::Range;

use super::machine::{Constant, Machine};
use super::operations::{Address, Gather, Item, Mode, Stack};
use crate::base::Error;

/// A list of more items than this is summed in pieces, so that it does not hold up one thread.
const PIECE_ITEMS: usize = 256;

/// Some lists of items, one after another.
pub(crate) struct Lists {
    /// Each list's first item, and the end of the last.
    starts: Constant<usize>,
    items: Constant<Item>,
}

/// A list for each entry of a result, in the order in which its products are summed.
pub(super) struct Entries {
    count: usize,
    /// Each entry's list, or its pieces if it is long. A piece is a subtree of the reduction.
    pieces: Lists,
    /// `None` if no list is long.
    long: Option<LongLists>,
}

/// How the pieces of long lists are put together. Their sums are kept in slots after those of the entries.
struct LongLists {
    /// The slot of each piece, whether or not it is a whole list.
    slots: Constant<u32>,
    /// For each long list, an item for each of its pieces.
    joins: Lists,
    /// The entry that each of those lists is for.
    entries: Constant<u32>,
}

impl Lists {
    /// The starts must rise to the number of items.
    pub fn new(starts: Vec<usize>, items: Vec<Item>) -> Self {
        assert!(starts.is_sorted() && starts.last() == Some(&items.len()));
        Self { starts: starts.into(), items: items.into() }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The items of some lists.
    pub fn items(&self, lists: Range<usize>) -> &[Item] {
        &self.items[self.starts[lists.start]..self.starts[lists.end]]
    }

    /// Runs a [`Gather`] on some of the lists.
    ///
    /// # Safety
    ///
    /// As for [`Machine::run`]: `from` must have a row at each item's position, and `to` a slot for each list.
    pub(super) unsafe fn gather(
        &self,
        machine: &Machine<'_>,
        lists: Range<usize>,
        from: Address,
        to: Stack,
        mode: Mode,
    ) -> Result<(), Error> {
        assert!(lists.end <= self.len());
        let starts = self.starts.on(machine)?;
        let items = self.items.on(machine)?;
        let gather = Gather { starts: starts.at(lists.start), items: items.at(0), lists: lists.len(), from, to, mode };
        // SAFETY: the lists exist, and the caller vouches for the rest.
        unsafe { machine.run(gather) }
    }
}

impl Entries {
    /// `starts` and `items` are as for [`Lists`]. Within each list the leaves must not decrease.
    pub fn new(starts: Vec<usize>, items: Vec<Item>) -> Self {
        let count = starts.len() - 1;
        if starts.windows(2).all(|list| list[1] - list[0] <= PIECE_ITEMS) {
            return Self { count, pieces: Lists::new(starts, items), long: None };
        }
        let mut piece_starts = Vec::new();
        let mut slots = Vec::new();
        let mut join_starts = vec![0];
        let mut joins = Vec::new();
        let mut entries = Vec::new();
        for (entry, list) in (0..).zip(starts.windows(2)) {
            let earlier = piece_starts.len();
            split(&items, list[0]..list[1], &mut piece_starts);
            let own = &piece_starts[earlier..];
            if own.len() == 1 {
                slots.push(entry);
                continue;
            }
            for &start in own {
                let slot = (count + joins.len()) as u32;
                slots.push(slot);
                // Any leaf of a subtree stands for it, among leaves that lie outside it.
                joins.push(Item { value: 1.0, position: slot, leaf: items[start].leaf });
            }
            join_starts.push(joins.len());
            entries.push(entry);
        }
        piece_starts.push(items.len());
        let long = LongLists { slots: slots.into(), joins: Lists::new(join_starts, joins), entries: entries.into() };
        Self { count, pieces: Lists::new(piece_starts, items), long: Some(long) }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Each entry's sum of its values times the rows of a matrix. The result is row-major, and as wide as that.
    ///
    /// # Safety
    ///
    /// As for [`Machine::run`]: `from` must have a row at each item's position.
    pub unsafe fn sum(&self, machine: &Machine<'_>, from: Address, width: usize) -> Result<Vec<f64>, Error> {
        let partial_sums = self.long.as_ref().map_or(0, |long| long.joins.items.len());
        let sums = machine.numbers((self.count + partial_sums) * width)?;
        let to = Stack::in_order(sums.at(0), width);
        let pieces = 0..self.pieces.len();
        // SAFETY: each piece and each long list has a slot of its own in `sums`, and the joins read only those of pieces.
        unsafe {
            match &self.long {
                None => self.pieces.gather(machine, pieces, from, to, Mode::Replace)?,
                Some(LongLists { slots, joins, entries }) => {
                    let slots = slots.on(machine)?;
                    let entries = entries.on(machine)?;
                    self.pieces.gather(machine, pieces, from, Stack { slots: slots.at(0), ..to }, Mode::Replace)?;
                    let to = Stack { slots: entries.at(0), ..to };
                    joins.gather(machine, 0..joins.len(), sums.at(0), to, Mode::Replace)?;
                }
            }
            machine.receive(&sums, self.count * width)
        }
    }
}

/// Cuts a list at the top of its tree until each piece is short or is one leaf, and appends the pieces' starts.
fn split(items: &[Item], list: Range<usize>, starts: &mut Vec<usize>) {
    let own = &items[list.clone()];
    if own.len() <= PIECE_ITEMS || own[0].leaf == own[own.len() - 1].leaf {
        return starts.push(list.start);
    }
    let level = (own[0].leaf ^ own[own.len() - 1].leaf).ilog2();
    let middle = list.start + own.partition_point(|item| item.leaf >> level == own[0].leaf >> level);
    split(items, list.start..middle, starts);
    split(items, middle..list.end, starts);
}

/// A stable counting sort. It gives where each key's values start and the last end, and the values.
///
/// `visit` is called twice, and must give the same keys and values each time.
pub(super) fn sort_by_key<T: Copy + Default>(
    keys: usize,
    visit: impl Fn(&mut dyn FnMut(usize, T)),
) -> (Vec<usize>, Vec<T>) {
    let mut starts = vec![0; keys + 1];
    visit(&mut |key, _| starts[key + 1] += 1);
    for key in 0..keys {
        starts[key + 1] += starts[key];
    }
    let mut values = vec![T::default(); starts[keys]];
    let mut next = starts.clone();
    visit(&mut |key, value| {
        values[next[key]] = value;
        next[key] += 1;
    });
    (starts, values)
}
