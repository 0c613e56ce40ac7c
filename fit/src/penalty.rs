//! Quadratic penalties, and their checks.

use std::ops::Range;
use std::sync::Arc;

use rowjet_runtime::ndarray::{ArrayRef1, ArrayRef2};

use crate::Error;
use crate::symmetric::{Entry, Sparse};

/// An entry may differ from its mirror image by this share of the largest entry, as products that were rounded do.
const ASYMMETRY: f64 = 1e-10;

/// A term ½·λ·βᵀSβ that is added to the loss, where S is positive semi-definite and β is a range of the coefficients.
///
/// ```
/// use rowjet_fit::{Penalty, Solver};
/// use rowjet_runtime::ndarray::array;
///
/// let difference = Penalty::dense(&array![[1.0, -1.0], [-1.0, 1.0]], 1)?; // ½(β₁ − β₂)²
/// let solver = Solver::new().penalty(difference.weight(10.0)).penalty(Penalty::ridge(3..100));
/// # Ok::<(), rowjet_fit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Penalty {
    /// S, unless it is the identity.
    matrix: Option<Arc<Sparse>>,
    coefficients: Range<usize>,
    weight: f64,
}

impl Penalty {
    /// Half the sum of the squares of these coefficients.
    pub fn ridge(coefficients: Range<usize>) -> Self {
        Self { matrix: None, coefficients, weight: 1.0 }
    }

    /// A diagonal S, on the coefficients from `first` on.
    pub fn diagonal(diagonal: &ArrayRef1<f64>, first: usize) -> Result<Self, Error> {
        let entries = diagonal.indexed_iter().map(|(row, &value)| Entry { row, column: row, value });
        Self::from_entries(diagonal.len(), entries, first)
    }

    /// A dense S, on the coefficients from `first` on.
    pub fn dense(matrix: &ArrayRef2<f64>, first: usize) -> Result<Self, Error> {
        if !matrix.is_square() {
            return refuse(format!("its matrix has shape {:?}, and must be square", matrix.shape()));
        }
        let entries = matrix.indexed_iter().map(|((row, column), &value)| Entry { row, column, value });
        Self::from_entries(matrix.nrows(), entries, first)
    }

    /// A sparse S in compressed rows, with both of its triangles, on the coefficients from `first` on.
    ///
    /// The columns of a row may come in any order, and entries that repeat a position are added.
    pub fn sparse(offsets: &[usize], columns: &[u32], values: &[f64], first: usize) -> Result<Self, Error> {
        if columns.len() != values.len() {
            return refuse(format!("it has {} columns for {} values", columns.len(), values.len()));
        }
        if offsets.first() != Some(&0) || offsets.last() != Some(&values.len()) || !offsets.is_sorted() {
            return refuse(format!("its offsets must rise from 0 to the number of values, {}", values.len()));
        }
        let size = offsets.len() - 1;
        if let Some(column) = columns.iter().find(|&&column| column as usize >= size) {
            return refuse(format!("it has an entry in column {column}, but only {size} rows, and must be square"));
        }
        let entry = |row, at: usize| Entry { row, column: columns[at] as usize, value: values[at] };
        let entries = (0..size).flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |at| entry(row, at)));
        Self::from_entries(size, entries, first)
    }

    /// Sets λ, which is 1 by default.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    fn from_entries(size: usize, entries: impl Iterator<Item = Entry>, first: usize) -> Result<Self, Error> {
        let mut upper = Vec::new();
        // The upper triangle less the mirror image of the lower.
        let mut differences = Vec::new();
        let mut largest = 0.0_f64;
        for entry @ Entry { row, column, value } in entries.filter(|entry| entry.value != 0.0) {
            if !value.is_finite() {
                return refuse(format!("its entry ({row}, {column}) is {value}"));
            }
            largest = largest.max(value.abs());
            if row <= column {
                upper.push(entry);
            }
            if row < column {
                differences.push(entry);
            } else if row > column {
                differences.push(Entry { row: column, column: row, value: -value });
            }
        }
        let differences = Sparse::sum(size, differences);
        if let Some(Entry { row, column, .. }) = differences.entries().find(|it| it.value.abs() > ASYMMETRY * largest) {
            return refuse(format!("its entries ({row}, {column}) and ({column}, {row}) differ; it must be symmetric"));
        }
        let matrix = Sparse::sum(size, upper);
        let is_negative = |entry: &Entry| entry.row == entry.column && entry.value < -ASYMMETRY * largest;
        if let Some(Entry { row, value, .. }) = matrix.entries().find(is_negative) {
            return refuse(format!("its entry ({row}, {row}) is {value}, and the diagonal must not be negative"));
        }
        Ok(Self { matrix: Some(Arc::new(matrix)), coefficients: first..first.saturating_add(size), weight: 1.0 })
    }
}

/// The sum of λ·S for some penalties, over all of a fit's coefficients.
pub(crate) fn total(penalties: &[Penalty], size: usize) -> Result<Sparse, Error> {
    let mut entries = Vec::new();
    for Penalty { matrix, coefficients, weight } in penalties {
        if coefficients.start > coefficients.end || coefficients.end > size {
            return refuse(format!("it is on the coefficients {coefficients:?}, and the objective has {size}"));
        }
        if !(*weight >= 0.0 && weight.is_finite()) {
            return refuse(format!("its weight is {weight}, and must be finite and not negative"));
        }
        let first = coefficients.start;
        let placed = |it: Entry| Entry { row: first + it.row, column: first + it.column, value: weight * it.value };
        match matrix {
            Some(matrix) => entries.extend(matrix.entries().map(placed)),
            None => entries.extend(coefficients.clone().map(|row| Entry { row, column: row, value: *weight })),
        }
    }
    Ok(Sparse::sum(size, entries))
}

fn refuse<T>(cause: String) -> Result<T, Error> {
    Err(Error::Penalty { cause })
}
