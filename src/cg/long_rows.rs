//! Summing a matrix's long rows as trees, so that the other threads do not wait for one to walk such a row.
//!
//! A long row is cut into *pieces*. The sum of each piece becomes one more row of the block that is multiplied, and the
//! long row keeps only a 1 in the column of each. If those are still many, they are cut again. The trees depend on the
//! matrix alone.

use std::array::from_fn;

use super::matrix::{Csr, ranges};

/// A row with this many times the mean number of entries, and more than one piece's worth, is long.
const UNEVENNESS: usize = 4;

/// The terms in a piece, as `programs/cg/solver.rs` sums them.
pub const PIECE: usize = 32;

/// The most pieces that a row is left with.
const MOST_PIECES: usize = 8;

/// The pieces of one level of the trees. A row's last piece is filled up with zeros, in a column that does not exist.
#[derive(Clone, Debug, Default)]
pub struct Level {
    pub neighbours: Vec<[u32; PIECE]>,
    pub values: Vec<[f64; PIECE]>,
}

/// Replaces the long rows of a square matrix by their pieces, and returns the levels from the lowest.
pub fn cut(rows: &mut Csr) -> Vec<Level> {
    let size = rows.offsets.len() - 1;
    let mean_entries = rows.values.len().div_ceil(size.max(1));
    let longest_whole = PIECE.max(UNEVENNESS * mean_entries);
    let is_long = |neighbours: &[u32]| {
        let has_pieces = neighbours.first().is_some_and(|&column| column as usize >= size);
        neighbours.len() > if has_pieces { MOST_PIECES } else { longest_whole }
    };

    let mut levels = Vec::new();
    let mut columns = size;
    loop {
        let long = ranges(&rows.offsets).filter(|row| is_long(&rows.neighbours[row.clone()]));
        let pieces: usize = long.map(|row| row.len().div_ceil(PIECE)).sum();
        if pieces == 0 || u32::try_from(columns + pieces).is_err() {
            return levels;
        }
        levels.push(cut_once(rows, columns, is_long));
        columns += pieces;
    }
}

/// Makes one level, whose pieces are the columns from `first_column` on.
fn cut_once(rows: &mut Csr, first_column: usize, is_long: impl Fn(&[u32]) -> bool) -> Level {
    let whole = std::mem::replace(rows, Csr::new());
    let mut level = Level::default();
    for row in ranges(&whole.offsets) {
        let neighbours = &whole.neighbours[row.clone()];
        let values = &whole.values[row];
        if is_long(neighbours) {
            for (neighbours, values) in neighbours.chunks(PIECE).zip(values.chunks(PIECE)) {
                rows.push(first_column + level.values.len(), 1.0);
                level.neighbours.push(from_fn(|k| neighbours.get(k).copied().unwrap_or(u32::MAX)));
                level.values.push(from_fn(|k| values.get(k).copied().unwrap_or(0.0)));
            }
        } else {
            rows.neighbours.extend(neighbours);
            rows.values.extend(values);
        }
        rows.end_row();
    }
    level
}
