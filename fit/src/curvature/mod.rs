//! A factored Hessian, which gives the step, the rank and the covariance.
//!
//! Its inverse is in two parts. The *strong* directions come from an eigendecomposition or a sparse Cholesky factor. The
//! few [weak](weak) ones, in which that would have too few digits, are listed one by one.

mod cholesky;
mod eigen;
mod selected;
mod weak;

use std::fmt;

use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1, Axis};

use crate::Error;
use crate::algebra::symmetrised;
use crate::symmetric::{Entry, Sparse, Storage, Symmetric};
use cholesky::Cholesky;
pub(crate) use cholesky::{Analysis, MOST_ENTRIES};
use eigen::Eigen;
use selected::SelectedInverse;
pub(crate) use weak::{Direction, FAINT, Multiply, Product, Strength};

/// Curvatures below this share of the largest are rounding error, in the Hessian itself.
pub(crate) const RESOLUTION: f64 = 32.0 * f64::EPSILON;
/// A point with a curvature below this is no minimum.
const CLEARLY_NEGATIVE: f64 = -1e-7;
/// Components of a step below this share of the largest are rounding error.
const STEP_RESOLUTION: f64 = 1e-12;
/// The most weak directions of a sparse Hessian that are listed. Each is a dense vector.
const MOST_DIRECTIONS: usize = 32;
/// In naming coefficients, a weak direction that is not in question counts as having this curvature.
const NOT_IN_QUESTION: f64 = 1e-9;

/// A Newton step from some point.
pub(crate) struct NewtonStep {
    /// What to add to the coefficients.
    pub step: Array1<f64>,
    /// Its length in standard errors, √(gᵀH⁻¹g). This is also known as the Newton decrement.
    pub distance: f64,
}

/// The gradient and the factored Hessian at a point, in units that make its diagonal ±1.
///
/// Those units make every decision independent of how the columns are scaled.
pub(crate) struct Curvature {
    /// What each coefficient is multiplied by, to put it in those units.
    pub scales: Array1<f64>,
    gradient: Array1<f64>,
    strong: Strong,
    pub weak: Vec<Direction>,
    /// The least curvature that the Hessian itself can tell from zero.
    floor: f64,
}

enum Strong {
    Dense {
        hessian: Array2<f64>,
        eigen: Eigen,
    },
    Sparse {
        factor: Cholesky,
        pivots: Vec<Option<f64>>,
        /// The coefficients whose rows of the Hessian are zero, as for a level that no row has.
        unused: Vec<usize>,
        /// Those with weak pivots for which no direction is listed.
        unlisted: Vec<usize>,
    },
}

impl Curvature {
    /// A sparse Hessian needs its `analysis`, and then its weak directions must be [measured](Self::measure).
    ///
    /// `None` if the factorisation fails, which happens only with numbers that are near overflow or underflow.
    pub fn new(gradient: &Array1<f64>, hessian: &Symmetric, analysis: Option<&Analysis>) -> Option<Self> {
        let size = gradient.len();
        let scales = Array1::from_shape_fn(size, |i| {
            let candidates = [hessian.get(i, i).abs(), gradient[i] * gradient[i]];
            candidates.into_iter().find(|square| square.is_normal()).map_or(1.0, f64::sqrt)
        });
        let gradient = Some(gradient / &scales).filter(|gradient| gradient.iter().all(|x| x.is_finite()))?;
        match &hessian.0 {
            Storage::Dense(hessian) => {
                let hessian = Array2::from_shape_fn((size, size), |(i, j)| hessian[[i, j]] / scales[i] / scales[j]);
                let (eigen, weak) = Eigen::new(&hessian)?;
                Some(Self { scales, gradient, floor: eigen.floor, strong: Strong::Dense { hessian, eigen }, weak })
            }
            Storage::Sparse(hessian) => {
                let (strong, weak) = factor_sparse(hessian, &scales, analysis?)?;
                Some(Self { scales, gradient, strong, weak, floor: RESOLUTION })
            }
        }
    }

    /// Measures the weak directions with products, which are in the coefficients' own units.
    pub fn measure(&mut self, multiply: &mut Multiply<'_>) -> Result<(), Error> {
        let mut scaled = |direction: &ArrayRef1<f64>, expected| {
            let product = multiply(&(&direction.view() / &self.scales), expected)?;
            Ok(product.map(|product| Product { vector: product.vector / &self.scales, ..product }))
        };
        for index in 0..self.weak.len() {
            let (stronger, rest) = self.weak.split_at_mut(index);
            rest[0].measure(|vector| solve(&self.strong, stronger, vector), &mut scaled, self.floor)?;
        }
        Ok(())
    }

    /// Newton's step with each curvature made positive, so that it goes downhill.
    ///
    /// It leaves out the directions in which the slope and the curvature both vanish.
    pub fn step(&self) -> NewtonStep {
        let mut step = -self.strong.solve(&self.gradient, f64::abs);
        let mut square = -step.dot(&self.gradient);
        for direction in &self.weak {
            let slope = direction.vector.dot(&self.gradient);
            let floor = if direction.is_resolved() { 0.0 } else { self.floor };
            if direction.curvature.abs().max(slope * slope) >= floor {
                let length = slope / direction.curvature.abs().max(floor);
                step.scaled_add(-length, &direction.vector);
                square += length * slope;
            }
        }
        match &self.strong {
            Strong::Dense { hessian, .. } => self.clean(hessian, &mut step),
            Strong::Sparse { unused, unlisted, .. } => {
                for &i in unused.iter().chain(unlisted) {
                    step[i] -= self.gradient[i];
                    square += self.gradient[i] * self.gradient[i];
                }
            }
        }
        NewtonStep { step: step / &self.scales, distance: square.abs().sqrt() }
    }

    /// Replaces the components of a step that are only the rounding error of the eigenvectors. For a coefficient that hardly
    /// affects the loss, such an error would be vast once it is scaled back.
    fn clean(&self, hessian: &Array2<f64>, step: &mut Array1<f64>) {
        let noise = STEP_RESOLUTION * step.fold(0.0, |most: f64, x| most.max(x.abs()));
        step.mapv_inplace(|x| if x.abs() < noise { 0.0 } else { x });
        // Each is solved from its own row of the Newton equations. Otherwise a coefficient that is diverging under
        // separation would stay where it is, and seem to have converged.
        if self.is_positive() {
            for i in 0..step.len() {
                if step[i] == 0.0 {
                    step[i] = -(self.gradient[i] + hessian.row(i).dot(step)) / hessian[[i, i]];
                }
            }
        }
    }

    /// A step that leaves a saddle point, along a direction whose curvature is clearly negative.
    pub fn negative_curvature_step(&self) -> Option<Array1<f64>> {
        let weak = || {
            let direction = self.weak.iter().find(|direction| direction.relative_curvature() < CLEARLY_NEGATIVE)?;
            Some((direction.curvature, direction.vector.clone()))
        };
        let (curvature, vector) = self.strong.negative().or_else(weak)?;
        let length = -vector.dot(&self.gradient).signum() / curvature.abs().sqrt();
        Some(vector / &self.scales * length)
    }

    /// Whether every direction has a curvature that is known well enough to fit.
    pub fn is_resolved(&self) -> bool {
        self.weak.iter().all(Direction::is_resolved) && self.strong.left_out().next().is_none()
    }

    /// Whether those are all positive too.
    pub fn is_positive(&self) -> bool {
        self.is_resolved() && self.weak.iter().all(|it| it.curvature > 0.0) && self.strong.negative().is_none()
    }

    /// Whether the Hessian is far from singular. It may be indefinite.
    pub fn is_well_conditioned(&self) -> bool {
        let are_negative = self.weak.iter().all(|direction| direction.relative_curvature() < CLEARLY_NEGATIVE);
        are_negative && self.strong.left_out().next().is_none()
    }

    /// How many directions are known to have no curvature.
    pub fn nullity(&self) -> usize {
        let unused = if let Strong::Sparse { unused, .. } = &self.strong { unused.len() } else { 0 };
        unused + self.weak.iter().filter(|direction| direction.strength == Strength::Null).count()
    }

    /// Whether standard errors cost much less than a step does.
    pub fn is_dense(&self) -> bool {
        matches!(self.strong, Strong::Dense { .. })
    }

    /// The coefficients that are left out, or that owe most of their variance to the weak directions in question.
    ///
    /// A fixed threshold on the directions would miss a column with a small part, or name a nearly collinear one.
    pub fn undetermined(&self, in_question: impl Fn(usize, &Direction) -> bool) -> Vec<usize> {
        let mut balances = -self.strong.inverse_diagonal();
        for (index, direction) in self.weak.iter().enumerate() {
            let curvature = match in_question(index, direction) {
                true => direction.relative_curvature().abs().max(self.floor),
                false => -NOT_IN_QUESTION,
            };
            let squares = direction.vector.pow2();
            balances.scaled_add(1.0 / (curvature * squares.sum()), &squares);
        }
        for i in self.strong.left_out() {
            balances[i] = 1.0;
        }
        (0..balances.len()).filter(|&i| balances[i] > 0.0).collect()
    }

    /// The logarithm of the determinant of a positive definite Hessian.
    pub fn log_determinant(&self) -> f64 {
        let strong: f64 = match &self.strong {
            Strong::Dense { eigen, .. } => eigen.magnitudes().map(f64::ln).sum(),
            Strong::Sparse { pivots, .. } => pivots.iter().flatten().copied().map(f64::ln).sum(),
        };
        let weak: f64 = self.weak.iter().map(|direction| direction.curvature.abs().ln()).sum();
        strong + weak + 2.0 * self.scales.iter().copied().map(f64::ln).sum::<f64>()
    }

    /// The square roots of the diagonal of its inverse.
    pub fn standard_errors(&self) -> Array1<f64> {
        let mut variances = self.strong.inverse_diagonal();
        for direction in &self.weak {
            variances.scaled_add(1.0 / direction.curvature, &direction.vector.pow2());
        }
        variances.sqrt() / &self.scales
    }

    /// Its inverse, if it is dense.
    pub fn covariance(&self) -> Option<Array2<f64>> {
        let Strong::Dense { eigen, .. } = &self.strong else { return None };
        let mut inverse = eigen.inverse();
        for ((i, j), entry) in inverse.indexed_iter_mut() {
            *entry += self.weak_part(i, j);
        }
        Some(symmetrised(&(inverse / &self.scales / self.scales.view().insert_axis(Axis(1)))))
    }

    /// Its inverse times a vector.
    pub fn covariance_times(&self, vector: &ArrayRef1<f64>) -> Array1<f64> {
        solve(&self.strong, &self.weak, &(&vector.view() / &self.scales)) / &self.scales
    }

    /// If it is sparse, the trace of its inverse times a matrix that has no entry outside its pattern.
    pub fn trace_with(&self, matrix: &Sparse) -> Option<f64> {
        let Strong::Sparse { factor, .. } = &self.strong else { return None };
        let inverse = SelectedInverse::new(factor);
        Some(matrix.total(|Entry { row, column, value }| {
            value * (inverse.get(row, column) + self.weak_part(row, column)) / self.scales[row] / self.scales[column]
        }))
    }

    /// What the weak directions add to an entry of the inverse.
    fn weak_part(&self, row: usize, column: usize) -> f64 {
        self.weak.iter().map(|it| it.vector[row] * it.vector[column] / it.curvature).sum()
    }
}

impl fmt::Debug for Curvature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Curvature").finish_non_exhaustive()
    }
}

impl Strong {
    fn solve(&self, vector: &ArrayRef1<f64>, adjust: fn(f64) -> f64) -> Array1<f64> {
        match self {
            Self::Dense { eigen, .. } => eigen.solve(vector, adjust),
            Self::Sparse { factor, .. } => factor.solve(vector),
        }
    }

    fn negative(&self) -> Option<(f64, Array1<f64>)> {
        match self {
            Self::Dense { eigen, .. } => eigen.negative(),
            Self::Sparse { .. } => None,
        }
    }

    fn inverse_diagonal(&self) -> Array1<f64> {
        match self {
            Self::Dense { eigen, .. } => eigen.inverse_diagonal(),
            Self::Sparse { factor, pivots, .. } => {
                let inverse = SelectedInverse::new(factor);
                Array1::from_shape_fn(pivots.len(), |i| inverse.get(i, i))
            }
        }
    }

    /// The coefficients that are in no direction, strong or weak.
    fn left_out(&self) -> impl Iterator<Item = usize> {
        let lists: [&[usize]; 2] = match self {
            Self::Dense { .. } => [&[], &[]],
            Self::Sparse { unused, unlisted, .. } => [unused, unlisted],
        };
        lists.into_iter().flatten().copied()
    }
}

/// The inverse in the strong directions and the resolved weak ones, times a vector.
fn solve(strong: &Strong, weak: &[Direction], vector: &ArrayRef1<f64>) -> Array1<f64> {
    let mut solution = strong.solve(vector, std::convert::identity);
    for direction in weak.iter().filter(|direction| direction.is_resolved()) {
        solution.scaled_add(direction.vector.dot(vector) / direction.curvature, &direction.vector);
    }
    solution
}

/// The factor of the scaled Hessian, and a first guess at a direction for each weak pivot: its own coefficient.
fn factor_sparse(hessian: &Sparse, scales: &Array1<f64>, analysis: &Analysis) -> Option<(Strong, Vec<Direction>)> {
    let reciprocals = scales.mapv(f64::recip);
    let mut values = Vec::with_capacity(hessian.values.len());
    hessian.entries().for_each(|it| values.push(it.value * reciprocals[it.row] * reciprocals[it.column]));
    let factor = Cholesky::new(analysis, &Sparse { pattern: hessian.pattern.clone(), values })?;
    let pivots = factor.pivots();
    let weak_pivots: Vec<usize> = (0..pivots.len()).filter(|&i| pivots[i].is_none()).collect();

    let mut is_used = vec![false; pivots.len()];
    if !weak_pivots.is_empty() {
        for entry in hessian.entries().filter(|entry| entry.value != 0.0) {
            is_used[entry.row] = true;
            is_used[entry.column] = true;
        }
    }
    let (mut listed, unused): (Vec<usize>, Vec<usize>) = weak_pivots.into_iter().partition(|&i| is_used[i]);
    let unlisted = listed.split_off(listed.len().min(MOST_DIRECTIONS));
    let axis = |i| Array1::from_shape_fn(pivots.len(), |j| f64::from(i == j));
    let weak = listed.into_iter().map(|i| Direction::new(axis(i), 0.0, RESOLUTION)).collect();
    Some((Strong::Sparse { factor, pivots, unused, unlisted }, weak))
}
