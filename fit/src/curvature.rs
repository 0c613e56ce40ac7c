//! The dense algebra: one eigendecomposition gives the step, the rank and the covariance.

use rowjet_runtime::ndarray::{Array1, Array2, Axis};

use crate::objective::Point;

/// Eigenvalues below this share of the largest are rounding error.
const RESOLUTION: f64 = 32.0 * f64::EPSILON;
/// Components of a step below this share of the largest are rounding error.
const STEP_RESOLUTION: f64 = 1e-12;

/// A Newton step from some point.
pub(crate) struct NewtonStep {
    /// What to add to the coefficients.
    pub step: Array1<f64>,
    /// Its length in standard errors, √(gᵀH⁻¹g). This is also known as the Newton decrement.
    pub distance: f64,
}

/// The gradient and the Hessian at a point, and the Hessian's eigenvectors, in units that make its diagonal ±1.
///
/// Those units make every decision independent of how the columns are scaled.
pub(crate) struct Curvature {
    /// What each coefficient is multiplied by, to put it in those units.
    pub scales: Array1<f64>,
    /// The gradient and the Hessian in those units.
    gradient: Array1<f64>,
    hessian: faer::Mat<f64>,
    /// The eigenvalues, rising.
    values: Array1<f64>,
    /// One eigenvector in each column.
    vectors: Array2<f64>,
    /// The component of the gradient along each eigenvector.
    slopes: Array1<f64>,
    /// The least eigenvalue that can be told from zero.
    floor: f64,
}

impl Curvature {
    /// `None` if the decomposition fails, which happens only with numbers that are near overflow or underflow.
    pub fn at(point: &Point) -> Option<Self> {
        let Point { gradient, hessian, .. } = point;
        let size = gradient.len();
        let scales = Array1::from_shape_fn(size, |i| {
            let candidates = [hessian[[i, i]].abs(), gradient[i] * gradient[i]];
            candidates.into_iter().find(|square| square.is_normal()).map_or(1.0, f64::sqrt)
        });
        let hessian = faer::Mat::from_fn(size, size, |i, j| hessian[[i, j]] / scales[i] / scales[j]);
        let eigen = hessian.self_adjoint_eigen(faer::Side::Lower).ok()?;
        let values = Array1::from_shape_fn(size, |k| eigen.S()[k]);
        let vectors = Array2::from_shape_fn((size, size), |position| eigen.U()[position]);
        let gradient = gradient / &scales;
        let slopes = gradient.dot(&vectors);
        let floor = RESOLUTION * values.fold(1.0, |largest: f64, value| largest.max(value.abs()));
        let finite = values.iter().chain(&slopes).all(|x| x.is_finite());
        finite.then_some(Self { scales, gradient, hessian, values, vectors, slopes, floor })
    }

    /// Newton's step with each eigenvalue made positive, so that it goes downhill.
    ///
    /// It leaves out the directions in which the slope and the curvature both vanish.
    pub fn step(&self) -> NewtonStep {
        let along = Array1::from_shape_fn(self.values.len(), |k| {
            let slope = self.slopes[k];
            let value = self.values[k].abs();
            if value.max(slope * slope) < self.floor { 0.0 } else { -slope / value.max(self.floor) }
        });
        // Components that are only rounding error are dropped. For a coefficient that hardly affects the loss, such an
        // error would be vast once it is scaled back.
        let noise = STEP_RESOLUTION * along.fold(0.0, |most: f64, x| most.max(x.abs()));
        let mut step = self.vectors.dot(&along).mapv(|x| if x.abs() < noise { 0.0 } else { x });
        // A dropped component is then solved from its own row of the Newton equations. Otherwise a coefficient that is
        // diverging under separation would stay where it is, and seem to have converged.
        if self.is_positive() {
            for i in 0..step.len() {
                if step[i] == 0.0 {
                    let coupled: f64 = step.iter().enumerate().map(|(j, other)| self.hessian[(i, j)] * other).sum();
                    step[i] = -(self.gradient[i] + coupled) / self.hessian[(i, i)];
                }
            }
        }
        NewtonStep { step: step / &self.scales, distance: along.dot(&self.slopes).abs().sqrt() }
    }

    /// A step that leaves a saddle point: along the eigenvector of the least eigenvalue, if that is clearly negative.
    pub fn negative_curvature_step(&self) -> Option<Array1<f64>> {
        let least = *self.values.first().filter(|&&least| least < -self.floor.sqrt())?;
        Some(&self.vectors.column(0) / &self.scales * (-self.slopes[0].signum() / least.abs().sqrt()))
    }

    /// Whether every eigenvalue is above rounding error.
    pub fn is_positive(&self) -> bool {
        self.values[0] > self.floor
    }

    /// How many eigenvalues are within `margin` times the rounding error of zero.
    pub fn nullity(&self, margin: f64) -> usize {
        self.values.iter().filter(|value| value.abs() <= margin * self.floor).count()
    }

    /// The coefficients that owe most of their variance to the eigenvalues that [`nullity`](Self::nullity) counts, or
    /// if there is none, to the one nearest zero.
    ///
    /// A fixed threshold on the eigenvectors would miss a column with a small part, or name a nearly collinear one.
    pub fn undetermined(&self, margin: f64) -> Vec<usize> {
        let nearest = self.values.fold(f64::INFINITY, |least, value| least.min(value.abs()));
        let signs = self.values.mapv(|value| if value.abs() <= nearest.max(margin * self.floor) { 1.0 } else { -1.0 });
        let balances = self.factor().pow2().dot(&signs);
        (0..balances.len()).filter(|&i| balances[i] > 0.0).collect()
    }

    /// The square roots of the diagonal of [`covariance`](Self::covariance).
    pub fn standard_errors(&self) -> Array1<f64> {
        self.factor().map_axis(Axis(1), |row| row.dot(&row).sqrt()) / &self.scales
    }

    /// The inverse of a positive definite Hessian.
    pub fn covariance(&self) -> Array2<f64> {
        let factor = self.factor() / self.scales.view().insert_axis(Axis(1));
        Array2::from_shape_fn(factor.dim(), |(i, j)| factor.row(i).dot(&factor.row(j)))
    }

    /// F such that FFᵀ is the inverse of the scaled Hessian.
    fn factor(&self) -> Array2<f64> {
        &self.vectors / &self.values.mapv(|value| value.abs().max(self.floor).sqrt())
    }
}
