//! Why a matrix or a solve was refused.

use super::OperatorError;

/// Why a matrix could not be made, or a solve could not run. What happens to one column is a [`Stop`](super::Stop).
#[derive(Debug, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Error {
    /// The matrix is not square.
    #[error("the matrix has {rows} rows and {columns} columns, but must be square")]
    #[non_exhaustive]
    NotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        columns: usize,
    },

    /// The matrix has more rows than a `u32` can count.
    #[error("the matrix has {rows} rows, and the most is {}", u32::MAX)]
    #[non_exhaustive]
    TooManyRows {
        /// Its rows.
        rows: usize,
    },

    /// An array does not have the shape that the others imply.
    #[error("{name} has shape {shape:?}, but must have shape {expected:?}")]
    #[non_exhaustive]
    Shape {
        /// The array.
        name: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The shape that it needs.
        expected: Vec<usize>,
    },

    /// The right-hand side is neither a vector nor a block.
    #[error("the right-hand side has {axes} axes, but must have 1 or 2")]
    #[non_exhaustive]
    Axes {
        /// How many axes it has.
        axes: usize,
    },

    /// The CSR offsets do not rise from 0 to the number of entries.
    #[error("offset {position} is wrong: offsets must go from 0 to the {entries} entries and never fall")]
    #[non_exhaustive]
    Offset {
        /// The position of the first that is wrong.
        position: usize,
        /// The number of entries.
        entries: usize,
    },

    /// A CSR entry lies outside the matrix.
    #[error("entry {entry}, in row {row}, has a column outside 0..{size}")]
    #[non_exhaustive]
    ColumnOutOfRange {
        /// Its position among the entries.
        entry: usize,
        /// Its row.
        row: usize,
        /// The number of rows and columns.
        size: usize,
    },

    /// The tolerance is negative, infinite or NaN.
    #[error("the tolerance is {tolerance}, but must be finite and not negative")]
    #[non_exhaustive]
    Tolerance {
        /// The tolerance.
        tolerance: f64,
    },

    /// Jacobi preconditioning was asked for, and an element of the diagonal is not positive and finite.
    #[error("Jacobi preconditioning needs a positive, finite diagonal, but row {row} (counting from 0) has {value}")]
    #[non_exhaustive]
    Diagonal {
        /// The first such row.
        row: usize,
        /// Its element.
        value: f64,
    },

    /// Jacobi preconditioning was asked for, and the caller's operator has no diagonal.
    #[error("Jacobi preconditioning needs the operator's diagonal; give it with `Operator::with_diagonal`")]
    NoDiagonal,

    /// The caller's operator returned an error.
    #[error("the operator failed: {0}")]
    Operator(#[cfg_attr(feature = "serde", serde(skip))] OperatorError),

    /// The device failed, or is out of memory.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}
