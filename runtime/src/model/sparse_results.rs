//! What a model's passes return when the coefficients may be many.

use std::sync::Arc;

use ndarray::{Array1, Array2};

/// Which entries a sparse Hessian has: its upper triangle, by columns (CSC).
///
/// Every diagonal entry is there. So is every entry between a coefficient of a linear or free term and any other that
/// some row uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pattern {
    /// Where each column's entries start, and then where the last column's end.
    pub offsets: Vec<usize>,
    /// The row of each entry. They ascend within a column.
    pub rows: Vec<usize>,
}

/// A symmetric matrix with a row and a column for each coefficient.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparseHessian {
    /// All passes of a model share this.
    pub pattern: Arc<Pattern>,
    /// One for each entry of the pattern.
    pub values: Vec<f64>,
}

/// What [`Model::order2_sparse`](crate::Model::order2_sparse) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparseOrder2 {
    /// The sum of the program's result over all rows.
    pub value: f64,
    /// Its derivative by each coefficient.
    pub gradient: Array1<f64>,
    /// Its second derivatives.
    pub hessian: SparseHessian,
}

impl Pattern {
    /// The rows and the columns of the matrix.
    pub fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The row and the column of each entry, in order.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        let columns = self.offsets.windows(2).enumerate();
        columns.flat_map(|(column, own)| self.rows[own[0]..own[1]].iter().map(move |&row| (row, column)))
    }
}

impl SparseHessian {
    /// An entry of either triangle. It is zero if the pattern lacks it.
    ///
    /// # Panics
    ///
    /// If an index is out of range, as indexing an array does.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let Pattern { offsets, rows } = &*self.pattern;
        let own = offsets[i.max(j)]..offsets[i.max(j) + 1];
        rows[own.clone()].binary_search(&i.min(j)).map_or(0.0, |position| self.values[own.start + position])
    }

    /// The second derivative by each coefficient alone.
    pub fn diagonal(&self) -> Array1<f64> {
        self.pattern.offsets[1..].iter().map(|&end| self.values[end - 1]).collect()
    }

    /// The whole matrix, with its zeros.
    pub fn to_dense(&self) -> Array2<f64> {
        let mut matrix = Array2::zeros([self.pattern.size(); 2]);
        for ((row, column), &value) in self.pattern.entries().zip(&self.values) {
            matrix[[row, column]] = value;
            matrix[[column, row]] = value;
        }
        matrix
    }

    /// The entries of a whole matrix that a pattern has.
    pub(super) fn from_dense(pattern: Arc<Pattern>, matrix: &Array2<f64>) -> Self {
        Self { values: pattern.entries().map(|(row, column)| matrix[[column, row]]).collect(), pattern }
    }
}
