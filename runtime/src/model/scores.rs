//! Each row's own gradient, and the sums of those that robust standard errors need.

use ndarray::{Array1, Array2};

use super::MAX_WIDTH;
use crate::base::{Error, with_standard_floats};

/// The name in messages.
const NAME: &str = "scores";

/// What [`Model::scores`](crate::Model::scores) computes: a sparse matrix (CSR) with each row's or group's gradient.
///
/// These are gradients of the program's result. If that is a negative log-likelihood, they are minus its scores.
///
/// ```
/// use rowjet_runtime::ndarray::Array2;
/// use rowjet_runtime::{Device, Error, Model};
///
/// /// The covariance of the coefficients `at`, clustered by firm, given the inverse of the Hessian there.
/// fn clustered(model: &Model<'_>, at: &[f64], inverse: &Array2<f64>, firms: &[u32]) -> Result<Array2<f64>, Error> {
///     let meat = model.scores(&Device::from_env()?, at)?.clustered(firms)?.outer_products()?;
///     Ok(inverse.dot(&meat).dot(inverse))
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// Where each row's entries start, and then where the last row's end.
    pub offsets: Vec<usize>,
    /// The coefficient of each entry. They ascend within a row.
    pub columns: Vec<u32>,
    /// The derivative by that coefficient.
    pub values: Vec<f64>,
    /// The columns of the matrix.
    pub coefficients: usize,
}

impl Scores {
    /// The rows of the matrix.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The whole matrix, with its zeros.
    pub fn to_dense(&self) -> Array2<f64> {
        let mut matrix = Array2::zeros([self.rows(), self.coefficients]);
        for row in 0..self.rows() {
            self.row(row).for_each(|(column, value)| matrix[[row, column]] = value);
        }
        matrix
    }

    /// Sums the rows of each cluster, from first to last. `clusters` has the number of each row's.
    ///
    /// The numbers need not be consecutive. The result has a row for each that occurs, in ascending order.
    pub fn clustered(&self, clusters: &[u32]) -> Result<Scores, Error> {
        expect_len("clusters", clusters.len(), self.rows(), "row")?;
        let mut order: Vec<usize> = (0..self.rows()).collect();
        order.sort_by_key(|&row| clusters[row]);
        let mut sums = Scores::with_capacity(self.coefficients, 0);
        let mut totals: Vec<Option<f64>> = vec![None; self.coefficients];
        let mut columns = Vec::new();
        with_standard_floats(|| {
            for rows in order.chunk_by(|&a, &b| clusters[a] == clusters[b]) {
                for (column, value) in rows.iter().flat_map(|&row| self.row(row)) {
                    columns.extend(totals[column].is_none().then_some(column));
                    *totals[column].get_or_insert(0.0) += value;
                }
                columns.sort_unstable();
                sums.push_row(columns.drain(..).filter_map(|column| Some((column, totals[column].take()?))));
            }
        });
        Ok(sums)
    }

    /// The sum of each row's outer product with itself, which is the middle of a sandwich estimate.
    ///
    /// With more than [`MAX_WIDTH`] coefficients it is an error: use [`dot`](Self::dot).
    pub fn outer_products(&self) -> Result<Array2<f64>, Error> {
        let count = self.coefficients;
        if count > MAX_WIDTH {
            return Err(Error::ModelTooWide { kernel: NAME, what: "coefficients", count, limit: MAX_WIDTH });
        }
        let mut sums = vec![0.0; count * count];
        with_standard_floats(|| {
            for row in 0..self.rows() {
                for (earlier, (i, left)) in self.row(row).enumerate() {
                    let sums = &mut sums[i * count..][..count];
                    self.row(row).take(earlier + 1).for_each(|(j, right)| sums[j] += left * right);
                }
            }
        });
        Ok(Array2::from_shape_fn([count; 2], |(i, j)| sums[i.max(j) * count + i.min(j)]))
    }

    /// Each row times a vector of the coefficients.
    ///
    /// If that is a column of the Hessian's inverse, the sum of their squares is the sandwich variance of its coefficient.
    pub fn dot(&self, vector: &[f64]) -> Result<Array1<f64>, Error> {
        expect_len("vector", vector.len(), self.coefficients, "coefficient")?;
        let product = |row| self.row(row).fold(0.0, |sum, (column, value)| sum + value * vector[column]);
        Ok(with_standard_floats(|| (0..self.rows()).map(product).collect()))
    }

    /// No rows yet, with room for so many entries.
    pub(super) fn with_capacity(coefficients: usize, entries: usize) -> Self {
        Self {
            offsets: vec![0],
            columns: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
            coefficients,
        }
    }

    pub(super) fn push_row(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        for (column, value) in entries {
            self.columns.push(column as u32);
            self.values.push(value);
        }
        self.offsets.push(self.values.len());
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let own = self.offsets[row]..self.offsets[row + 1];
        self.columns[own.clone()].iter().map(|&column| column as usize).zip(self.values[own].iter().copied())
    }
}

fn expect_len(argument: &'static str, len: usize, expected: usize, each: &str) -> Result<(), Error> {
    if len != expected {
        let cause = format!("it has {len} numbers, but must have one for each {each}, of which there are {expected}");
        return Err(Error::InvalidArgument { kernel: NAME, argument, cause });
    }
    Ok(())
}
