//! The linear algebra of Newton's method.

use super::*;

/// A matrix whose condition number is within this factor of 1/ε is singular.
const CONDITION_MARGIN: f64 = 16.0;

pub(crate) fn widened<T: Real, const N: usize>(x: [T; N]) -> [f64; N] {
    let mut wide = [0.0; N];
    for i in 0..N {
        wide[i] = x[i].to_f64();
    }
    wide
}

pub(crate) fn widened_rows<T: Real, const N: usize>(matrix: [[T; N]; N]) -> [[f64; N]; N] {
    let mut wide = [[0.0; N]; N];
    for i in 0..N {
        wide[i] = widened(matrix[i]);
    }
    wide
}

pub(crate) fn narrowed<T: Real, const N: usize>(x: [f64; N]) -> [T; N] {
    let mut narrow = [T::of(0.0); N];
    for i in 0..N {
        narrow[i] = T::of(x[i]);
    }
    narrow
}

pub(crate) fn are_finite<const N: usize>(x: [f64; N]) -> bool {
    let mut all = true;
    for i in 0..N {
        all &= x[i].is_finite();
    }
    all
}

/// x − factor·y.
pub(crate) fn minus_multiple<const N: usize>(x: [f64; N], factor: f64, y: [f64; N]) -> [f64; N] {
    let mut difference = x;
    for i in 0..N {
        difference[i] -= factor * y[i];
    }
    difference
}

pub(crate) fn matrix_times<const N: usize>(matrix: [[f64; N]; N], x: [f64; N]) -> [f64; N] {
    let mut product = [0.0; N];
    for i in 0..N {
        product[i] = matrix[i][0] * x[0];
        for j in 1..N {
            product[i] += matrix[i][j] * x[j];
        }
    }
    product
}

/// The sum of |x| / scale.
pub(crate) fn scaled_length<const N: usize>(x: [f64; N], scale: [f64; N]) -> f64 {
    let mut length = 0.0;
    for i in 0..N {
        length += x[i].abs() / scale[i];
    }
    length
}

/// The inverse by Gauss-Jordan elimination, and whether the matrix is finite and not singular to a precision of `epsilon`.
pub(crate) fn inverted<const N: usize>(matrix: [[f64; N]; N], epsilon: f64) -> ([[f64; N]; N], bool) {
    let mut left = matrix;
    let mut right = [[0.0; N]; N];
    for i in 0..N {
        right[i][i] = 1.0;
    }
    for column in 0..N {
        for row in column + 1..N {
            if left[row][column].abs() > left[column][column].abs() {
                left.swap(row, column);
                right.swap(row, column);
            }
        }
        let reciprocal = 1.0 / left[column][column];
        for j in 0..N {
            left[column][j] *= reciprocal;
            right[column][j] *= reciprocal;
        }
        for row in 0..N {
            if row != column {
                let factor = left[row][column];
                left[row] = minus_multiple(left[row], factor, left[column]);
                right[row] = minus_multiple(right[row], factor, right[column]);
            }
        }
    }

    // The trace of |A⁻¹|·|A| measures the condition whatever the units of the equations and the unknowns are.
    let mut condition = 0.0;
    for i in 0..N {
        for j in 0..N {
            condition += (right[i][j] * matrix[j][i]).abs();
        }
    }
    (right, condition * epsilon * CONDITION_MARGIN < 1.0)
}
