//! The strong directions of a dense Hessian, from its eigendecomposition.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Col, Mat};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1, Axis};

use super::weak::Direction;
use super::{CLEARLY_NEGATIVE, RESOLUTION};
use crate::algebra::{SEQUENTIAL, product};

/// An eigenvalue below this share of the largest has fewer than six digits, and its direction is weak.
const WEAK: f64 = 1e-9;

/// The eigenvalues that are not weak, and their eigenvectors.
pub(super) struct Eigen {
    /// Rising.
    values: Array1<f64>,
    /// One in each row.
    vectors: Array2<f64>,
    /// The least eigenvalue that can be told from zero.
    pub floor: f64,
}

impl Eigen {
    /// The strong directions, and the weak ones from the strongest down. `None` if the decomposition fails.
    pub fn new(hessian: &Array2<f64>) -> Option<(Self, Vec<Direction>)> {
        let size = hessian.nrows();
        let matrix = Mat::from_fn(size, size, |i, j| hessian[[i, j]]);
        let mut values = Col::<f64>::zeros(size);
        let mut vectors = Mat::<f64>::zeros(size, size);
        let scratch = self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, SEQUENTIAL, Default::default());
        self_adjoint_evd(
            matrix.as_ref(),
            values.as_diagonal_mut(),
            Some(vectors.as_mut()),
            SEQUENTIAL,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        )
        .ok()?;
        if !(values.is_all_finite() && vectors.is_all_finite()) {
            return None;
        }

        let largest = values.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
        let is_weak = |&k: &usize| (CLEARLY_NEGATIVE..=WEAK * largest).contains(&values[k]);
        let (weak, strong): (Vec<usize>, Vec<usize>) = (0..size).partition(is_weak);
        let eigen = Self {
            values: strong.iter().map(|&k| values[k]).collect(),
            vectors: Array2::from_shape_fn((strong.len(), size), |(k, i)| vectors[(i, strong[k])]),
            floor: RESOLUTION * largest,
        };
        let direction = |&k: &usize| Direction::new(vectors.col(k).iter().copied().collect(), values[k], eigen.floor);
        let weak = weak.iter().rev().map(direction).collect();
        Some((eigen, weak))
    }

    /// The inverse times a vector. Each eigenvalue is first given to `adjust`.
    pub fn solve(&self, vector: &ArrayRef1<f64>, adjust: fn(f64) -> f64) -> Array1<f64> {
        let mut solution = Array1::zeros(vector.len());
        for (direction, &value) in self.vectors.rows().into_iter().zip(&self.values) {
            solution.scaled_add(direction.dot(vector) / adjust(value), &direction);
        }
        solution
    }

    /// The least eigenvalue and its eigenvector, if it is negative.
    pub fn negative(&self) -> Option<(f64, Array1<f64>)> {
        self.values.first().filter(|&&least| least < 0.0).map(|&least| (least, self.vectors.row(0).to_owned()))
    }

    pub fn magnitudes(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| value.abs())
    }

    pub fn inverse_diagonal(&self) -> Array1<f64> {
        self.root().pow2().sum_axis(Axis(0))
    }

    pub fn inverse(&self) -> Array2<f64> {
        let root = self.root();
        product(&root.t(), &root)
    }

    /// F such that FᵀF is the inverse.
    fn root(&self) -> Array2<f64> {
        &self.vectors / &self.values.mapv(|value| value.abs().sqrt()).insert_axis(Axis(1))
    }
}
