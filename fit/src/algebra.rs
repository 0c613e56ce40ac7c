//! How faer is called, so that no bit depends on threads or on the features that other crates ask of it.
//!
//! Its feature `std` chooses other kernels, so this crate always turns that on. Its feature `rayon` only changes a default,
//! which is never used.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rowjet_runtime::ndarray::{Array2, ArrayRef2};

pub(crate) const SEQUENTIAL: Par = Par::Seq;

/// The product of two matrices. That of ndarray has features of its own.
pub(crate) fn product(left: &ArrayRef2<f64>, right: &ArrayRef2<f64>) -> Array2<f64> {
    let copy = |matrix: &ArrayRef2<f64>| Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[[i, j]]);
    let mut product = Mat::<f64>::zeros(left.nrows(), right.ncols());
    matmul(&mut product, Accum::Replace, copy(left), copy(right), 1.0, SEQUENTIAL);
    Array2::from_shape_fn(product.shape(), |position| product[position])
}

/// Copies the upper triangle over the lower, which rounding may have made different.
pub(crate) fn symmetrised(matrix: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.dim(), |(i, j)| matrix[[i.min(j), i.max(j)]])
}
