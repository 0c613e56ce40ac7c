//! Cubic B-splines on equally spaced knots, and the penalty on their coefficients' second differences.

use rowjet_runtime::ndarray::{Array2, ArrayRef1, arr1, s};

/// How many of the functions are not zero between two knots.
const ORDER: usize = 4;

/// So many functions, which sum to 1 between the bounds.
#[derive(Clone, Copy, Debug)]
pub struct Basis {
    /// At least 4.
    pub size: usize,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Basis {
    /// The straight lines have no penalty.
    pub const UNPENALISED: usize = 2;

    /// The functions at each point, in a row.
    pub fn design(&self, points: &ArrayRef1<f64>) -> Array2<f64> {
        let intervals = self.size + 1 - ORDER;
        let mut design = Array2::zeros((points.len(), self.size));
        for (row, point) in points.indexed_iter() {
            let position = (point - self.low) / (self.high - self.low) * intervals as f64;
            let interval = (position as usize).min(intervals - 1);
            let right = position - interval as f64;
            let left = 1.0 - right;
            let outer = |t: f64| t * t * t / 6.0;
            let inner = |t: f64| 2.0 / 3.0 - t * t * (1.0 - 0.5 * t);
            let values = [outer(left), inner(right), inner(left), outer(right)];
            design.slice_mut(s![row, interval..interval + ORDER]).assign(&arr1(&values));
        }
        design
    }

    /// S such that βᵀSβ is the sum of the squares of β's second differences.
    pub fn roughness(&self) -> Array2<f64> {
        let stencil = [1.0, -2.0, 1.0];
        let square = Array2::from_shape_fn([stencil.len(); 2], |(i, j)| stencil[i] * stencil[j]);
        let mut matrix = Array2::zeros([self.size; 2]);
        for first in 0..self.size - Self::UNPENALISED {
            let window = first..first + stencil.len();
            matrix.slice_mut(s![window.clone(), window]).scaled_add(1.0, &square);
        }
        matrix
    }
}
