//! Summing a matrix's long rows as trees, so that the other threads do not wait for one to walk such a row.
//!
//! A long row is cut into *pieces*. The sum of each piece becomes one more row of the block that is multiplied, and the
//! long row keeps only a 1 in the column of each. If those are still many, *runs* of them are summed into further rows. The
//! trees depend on the matrix alone.

use std::array::from_fn;
use std::iter::repeat_n;

use super::bundles::BUNDLE;
use super::matrix::{Csr, ranges};

/// A row with this many times the mean number of entries, and more than one piece's worth, is long.
const UNEVENNESS: usize = 4;

/// The terms in a piece and in a run, as `programs/cg/solver.rs` sums them.
pub const PIECE: usize = 32;
const RUN: usize = 16;

/// The most sums that a long row is left with, which is no more than the entries of a row that is not long.
const MOST_SUMS: usize = PIECE;

/// The trees of all the long rows. Their sums are the rows of the block that follow its whole bundles.
#[derive(Clone, Debug, Default)]
pub struct Trees {
    /// The pieces. A row's last is filled up with zeros, in a column that does not exist.
    pub neighbours: Vec<[u32; PIECE]>,
    pub values: Vec<[f64; PIECE]>,
    /// The levels above the pieces, from the lowest.
    pub levels: Vec<Runs>,
}

/// One level of the trees. Each run is the rows `(start..end).step_by(stride)` of the block.
///
/// The runs of one long row take its sums in turn, so that neighbouring threads read neighbouring numbers.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
    pub strides: Vec<u32>,
}

impl Trees {
    /// Replaces the long rows of a square matrix by the tops of their trees.
    pub fn cut_from(rows: &mut Csr) -> Self {
        let size = rows.offsets.len() - 1;
        let mean_entries = rows.values.len().div_ceil(size.max(1));
        let longest_whole = PIECE.max(UNEVENNESS * mean_entries);
        let mut trees = Self::default();
        let mut columns = size.next_multiple_of(BUNDLE);

        let is_long = |neighbours: &[u32]| neighbours.len() > longest_whole;
        let pieces_in = |entries: usize| entries.div_ceil(PIECE);
        replace(rows, &mut columns, is_long, pieces_in, |neighbours, values| {
            for (neighbours, values) in neighbours.chunks(PIECE).zip(values.chunks(PIECE)) {
                trees.neighbours.push(from_fn(|k| neighbours.get(k).copied().unwrap_or(u32::MAX)));
                trees.values.push(from_fn(|k| values.get(k).copied().unwrap_or(0.0)));
            }
        });

        let has_many_sums = |neighbours: &[u32]| neighbours.len() > MOST_SUMS && neighbours[0] as usize >= size;
        let runs_in = |sums: usize| sums.div_ceil(RUN);
        loop {
            let mut runs = Runs::default();
            replace(rows, &mut columns, has_many_sums, runs_in, |sums, _| {
                let count = runs_in(sums.len());
                runs.starts.extend(&sums[..count]);
                runs.ends.extend(repeat_n(sums[0] + sums.len() as u32, count));
                runs.strides.extend(repeat_n(count as u32, count));
            });
            if runs.starts.is_empty() {
                return trees;
            }
            trees.levels.push(runs);
        }
    }

    /// The rows that they add to the block.
    pub fn sums(&self) -> usize {
        self.values.len() + self.levels.iter().map(|runs| runs.starts.len()).sum::<usize>()
    }
}

/// Gives each chosen row to `take`, and leaves a 1 in a new column for each of the sums that take the place of its entries.
///
/// It does nothing if the columns would outgrow a `u32`.
fn replace(
    rows: &mut Csr,
    columns: &mut usize,
    is_chosen: impl Fn(&[u32]) -> bool,
    sums_for: impl Fn(usize) -> usize,
    mut take: impl FnMut(&[u32], &[f64]),
) {
    let chosen = ranges(&rows.offsets).filter(|row| is_chosen(&rows.neighbours[row.clone()]));
    let sums: usize = chosen.map(|row| sums_for(row.len())).sum();
    if sums == 0 || u32::try_from(*columns + sums).is_err() {
        return;
    }
    let whole = std::mem::replace(rows, Csr::new());
    for row in ranges(&whole.offsets) {
        let neighbours = &whole.neighbours[row.clone()];
        let values = &whole.values[row];
        if is_chosen(neighbours) {
            take(neighbours, values);
            for _ in 0..sums_for(neighbours.len()) {
                rows.push(*columns, 1.0);
                *columns += 1;
            }
        } else {
            rows.neighbours.extend(neighbours);
            rows.values.extend(values);
        }
        rows.end_row();
    }
}
