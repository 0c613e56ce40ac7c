//! A checked sparse matrix, laid out for the kernels.

use std::ops::Range;

use super::Error;

/// A row with this many times the mean number of entries, and more than one piece's worth, is *long*. It is cut into
/// pieces, so that the other threads do not wait for one to walk it.
const UNEVENNESS: usize = 4;

/// The most terms in a piece.
const PIECE: usize = 32;

// The layout of an `f64`.
const FRACTION_BITS: u32 = 52;
const EXPONENT_BIAS: i32 = 1023;

/// A square sparse matrix whose structure has been checked. It can be used for any number of solves.
///
/// Both triangles must be stored. Symmetry and definiteness are not checked.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// Every number stored here is the caller's divided by 2 to this power.
    pub(super) exponent: i32,
    pub(super) diagonal: Vec<f64>,
    /// The entries of each row, or none for a long one.
    pub(super) rows: Csr,
    pub(super) long_rows: Option<LongRows>,
}

/// Entries in compressed sparse row form.
#[derive(Clone, Debug)]
pub(super) struct Csr {
    pub offsets: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub values: Vec<f64>,
}

struct Entry {
    column: u32,
    value: f64,
}

/// Rows of terms, cut into pieces.
struct Cut {
    /// The offsets of the pieces among the terms.
    pieces: Vec<usize>,
    /// The offsets of the rows among the pieces.
    rows: Vec<usize>,
}

/// The long rows, as trees of sums whose shape depends on the matrix alone.
#[derive(Clone, Debug)]
pub(super) struct LongRows {
    /// The lowest level of pieces, one to a row.
    pub entries: Csr,
    /// For each higher level, the offsets of its pieces among those of the level below.
    pub levels: Vec<Vec<usize>>,
    /// The offsets of the matrix's rows among the pieces of the highest level.
    pub offsets: Vec<usize>,
}

impl Matrix {
    /// The sum of a diagonal and CSR entries: row `i` has `values[k]` in `columns[k]`, for `k` in
    /// `offsets[i]..offsets[i + 1]`.
    ///
    /// Indices may be of any integer type. A row's entries may be in any order, and may repeat or lie on the diagonal.
    pub fn from_parts<O, C>(diagonal: &[f64], offsets: &[O], columns: &[C], values: &[f64]) -> Result<Self, Error>
    where
        O: Copy + TryInto<usize>,
        C: Copy + TryInto<usize>,
    {
        let size = diagonal.len();
        if u32::try_from(size).is_err() {
            return Err(Error::TooManyRows { rows: size });
        }
        for (name, len, expected) in [("`offsets`", offsets.len(), size + 1), ("`values`", values.len(), columns.len())]
        {
            if len != expected {
                return Err(Error::Shape { name, shape: vec![len], expected: vec![expected] });
            }
        }
        let offsets = validated_offsets(offsets, columns.len())?;

        let mean_entries = columns.len().div_ceil(size.max(1));
        let longest_whole = PIECE.max(UNEVENNESS * mean_entries);
        let mut diagonal = diagonal.to_vec();
        let mut short = Csr::new();
        let mut long = Csr::new();
        let mut off_diagonal = Vec::new();
        for (row, entries) in ranges(&offsets).enumerate() {
            off_diagonal.clear();
            for entry in entries {
                match columns[entry].try_into() {
                    Ok(column) if column == row => diagonal[row] += values[entry],
                    Ok(column) if column < size => {
                        off_diagonal.push(Entry { column: column as u32, value: values[entry] })
                    }
                    _ => return Err(Error::ColumnOutOfRange { entry, row, size }),
                }
            }
            let is_long = off_diagonal.len() > longest_whole;
            short.push_row(if is_long { &[] } else { &off_diagonal });
            long.push_row(if is_long { &off_diagonal } else { &[] });
        }

        let exponent = middle_exponent(&diagonal);
        let factor = power_of_two(-exponent);
        diagonal.iter_mut().chain(&mut short.values).chain(&mut long.values).for_each(|value| *value *= factor);
        Ok(Self { exponent, diagonal, rows: short, long_rows: (!long.values.is_empty()).then(|| LongRows::new(long)) })
    }

    /// Copies a matrix of the `sprs` crate. Being symmetric, it may be in CSR or CSC form.
    #[cfg(feature = "sprs")]
    pub fn from_sprs<C, O>(matrix: sprs::CsMatViewI<'_, f64, C, O>) -> Result<Self, Error>
    where
        C: sprs::SpIndex + TryInto<usize>,
        O: sprs::SpIndex + TryInto<usize>,
    {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        Self::from_parts(&vec![0.0; rows], &matrix.proper_indptr(), matrix.indices(), matrix.data())
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.diagonal.len()
    }

    /// The numbers that a product reads.
    pub(super) fn entries(&self) -> usize {
        self.size() + self.rows.values.len() + self.long_rows.as_ref().map_or(0, |long| long.entries.values.len())
    }
}

impl Csr {
    fn new() -> Self {
        Self { offsets: vec![0], neighbours: Vec::new(), values: Vec::new() }
    }

    fn push_row(&mut self, entries: &[Entry]) {
        self.neighbours.extend(entries.iter().map(|entry| entry.column));
        self.values.extend(entries.iter().map(|entry| entry.value));
        self.offsets.push(self.values.len());
    }
}

impl LongRows {
    fn new(rows: Csr) -> Self {
        let Cut { pieces, rows: mut offsets } = cut(&rows.offsets);
        let mut levels = Vec::new();
        while ranges(&offsets).any(|row| row.len() > PIECE) {
            let level = cut(&offsets);
            levels.push(level.pieces);
            offsets = level.rows;
        }
        Self { entries: Csr { offsets: pieces, ..rows }, levels, offsets }
    }
}

/// Cuts the rows that have these offsets among their terms.
fn cut(offsets: &[usize]) -> Cut {
    let mut pieces = vec![0];
    let mut rows = vec![0];
    for row in ranges(offsets) {
        pieces.extend(row.clone().step_by(PIECE).map(|start| row.end.min(start + PIECE)));
        rows.push(pieces.len() - 1);
    }
    Cut { pieces, rows }
}

fn ranges(offsets: &[usize]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|pair| pair[0]..pair[1])
}

fn validated_offsets<O: Copy + TryInto<usize>>(offsets: &[O], entries: usize) -> Result<Vec<usize>, Error> {
    let mut checked = Vec::with_capacity(offsets.len());
    for (position, &offset) in offsets.iter().enumerate() {
        let least = if position + 1 == offsets.len() { entries } else { checked.last().copied().unwrap_or(0) };
        let most = if position == 0 { 0 } else { entries };
        let offset = offset.try_into().ok().filter(|offset| (least..=most).contains(offset));
        checked.push(offset.ok_or(Error::Offset { position, entries })?);
    }
    Ok(checked)
}

/// The exponent halfway between those of the smallest and largest elements, so that neither leaves the range.
fn middle_exponent(diagonal: &[f64]) -> i32 {
    let usable = diagonal.iter().filter(|value| value.is_finite() && **value != 0.0);
    let exponents = usable.map(|value| (value.abs().to_bits() >> FRACTION_BITS) as i32 - EXPONENT_BIAS);
    let extremes = exponents.clone().min().zip(exponents.max());
    extremes.map_or(0, |(least, most)| (least + most).div_euclid(2).clamp(1 - EXPONENT_BIAS, EXPONENT_BIAS - 1))
}

/// 2 to a power from −1022 to 1023, exactly.
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + EXPONENT_BIAS) as u64) << FRACTION_BITS)
}
