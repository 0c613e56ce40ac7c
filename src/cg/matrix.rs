//! A checked sparse matrix, laid out for the kernels.

use std::ops::Range;
use std::sync::OnceLock;

use super::Error;
use super::bundles::Bundles;
use super::long_rows::Trees;
use crate::runtime::{ArrayView, Element, with_standard_floats};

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
    /// The other entries of each row, or the top of a long one's tree.
    pub(super) rows: Csr,
    pub(super) trees: Trees,
    /// The diagonal and the rows once more, made for the first solve that has a use for them.
    bundles: OnceLock<Option<Bundles>>,
}

/// Entries in compressed sparse row form.
#[derive(Clone, Debug)]
pub(super) struct Csr {
    pub offsets: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub values: Vec<f64>,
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
        with_standard_floats(|| Self::checked_and_scaled(diagonal, offsets, columns, values))
    }

    fn checked_and_scaled<O, C>(diagonal: &[f64], offsets: &[O], columns: &[C], values: &[f64]) -> Result<Self, Error>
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

        let mut diagonal = in_huge_pages(diagonal)?;
        let mut rows = Csr::new();
        for (row, entries) in ranges(&offsets).enumerate() {
            for entry in entries {
                match columns[entry].try_into() {
                    Ok(column) if column == row => diagonal[row] += values[entry],
                    Ok(column) if column < size => rows.push(column, values[entry]),
                    _ => return Err(Error::ColumnOutOfRange { entry, row, size }),
                }
            }
            rows.end_row();
        }

        let exponent = middle_exponent(&diagonal);
        let factor = power_of_two(-exponent);
        diagonal.iter_mut().chain(&mut rows.values).for_each(|value| *value *= factor);
        let trees = Trees::cut_from(&mut rows);
        rows.offsets = in_huge_pages(&rows.offsets)?;
        rows.neighbours = in_huge_pages(&rows.neighbours)?;
        rows.values = in_huge_pages(&rows.values)?;
        Ok(Self { exponent, diagonal, rows, trees, bundles: OnceLock::new() })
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

    /// `None` if bundles do not suit it.
    pub(super) fn bundles(&self) -> Result<Option<&Bundles>, crate::Error> {
        if let Some(bundles) = self.bundles.get() {
            return Ok(bundles.as_ref());
        }
        let bundles = Bundles::new(&self.diagonal, &self.rows)?;
        Ok(self.bundles.get_or_init(|| bundles).as_ref())
    }

    /// The numbers that a product reads.
    pub(super) fn entries(&self) -> usize {
        self.size() + self.rows.values.len() + self.trees.values.as_flattened().len()
    }
}

impl Csr {
    pub fn new() -> Self {
        Self { offsets: vec![0], neighbours: Vec::new(), values: Vec::new() }
    }

    /// Adds an entry to the row that has not ended yet. The column must fit in a `u32`.
    pub fn push(&mut self, column: usize, value: f64) {
        self.neighbours.push(column as u32);
        self.values.push(value);
    }

    pub fn end_row(&mut self) {
        self.offsets.push(self.values.len());
    }
}

/// A copy in memory that the runtime allocates, which asks for huge pages if it is large.
pub(super) fn in_huge_pages<T: Element>(elements: &[T]) -> Result<Vec<T>, crate::Error> {
    Ok(ArrayView::<T>::of(elements).to_host()?.into_raw_vec_and_offset().0)
}

pub(super) fn ranges(offsets: &[usize]) -> impl Iterator<Item = Range<usize>> {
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
