//! A matrix laid out for a product with one column, in which the lanes of a vector take neighbouring rows.
//!
//! This is the sliced ELLPACK format. A *bundle* is eight consecutive rows, each filled up to the length of the longest. Their
//! first entries lie side by side, then their second, and so on. A row keeps the order of its entries, and so its bits.

use std::array::from_fn;
use std::ops::Range;

use super::matrix::{Csr, in_huge_pages};

/// The rows in a bundle.
pub const BUNDLE: usize = 8;

/// A matrix is bundled only if that stores at most this many times its numbers.
const GREATEST_GROWTH: usize = 2;

/// What fills a row up: a column that does not exist, and a value whose product with 0 changes no sum.
const NO_COLUMN: u32 = u32::MAX;
const NO_VALUE: f64 = -0.0;

#[derive(Clone, Debug)]
pub struct Bundles {
    /// Filled up to whole bundles with zeros.
    pub diagonal: Vec<f64>,
    /// Where each bundle starts, in units of one entry for each of its rows.
    pub offsets: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub values: Vec<f64>,
}

impl Bundles {
    /// `None` if neighbouring rows differ too much in length.
    pub fn new(diagonal: &[f64], rows: &Csr) -> Result<Option<Self>, crate::Error> {
        let size = diagonal.len();
        let entries_of = |row: usize| if row < size { rows.offsets[row]..rows.offsets[row + 1] } else { 0..0 };
        let bundles = || (0..size).step_by(BUNDLE).map(|first| from_fn(|lane| entries_of(first + lane)));
        let longest = |bundle: &[Range<usize>; BUNDLE]| bundle.iter().map(Range::len).max().unwrap_or(0);

        let entries = BUNDLE * bundles().map(|bundle| longest(&bundle)).sum::<usize>();
        if size + entries > GREATEST_GROWTH * (size + rows.values.len()) {
            return Ok(None);
        }

        let mut offsets = vec![0];
        let mut neighbours = Vec::with_capacity(entries);
        let mut values = Vec::with_capacity(entries);
        for bundle in bundles() {
            for position in 0..longest(&bundle) {
                let entries = bundle.clone().map(|mut row| row.nth(position));
                neighbours.extend(entries.map(|entry| entry.map_or(NO_COLUMN, |entry| rows.neighbours[entry])));
                values.extend(entries.map(|entry| entry.map_or(NO_VALUE, |entry| rows.values[entry])));
            }
            offsets.push(values.len() / BUNDLE);
        }
        let mut diagonal = diagonal.to_vec();
        diagonal.resize(size.next_multiple_of(BUNDLE), 0.0);
        Ok(Some(Self {
            diagonal: in_huge_pages(&diagonal)?,
            offsets,
            neighbours: in_huge_pages(&neighbours)?,
            values: in_huge_pages(&values)?,
        }))
    }
}
