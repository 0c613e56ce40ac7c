//! An estimate of the Hessian's diagonal, which makes up for the units of the columns.

use rowjet_runtime::ndarray::{Array1, Zip};

use super::Secant;
use crate::passes::Point;

/// The share of the loss that the first step is expected to remove.
const FIRST_FALL: f64 = 0.1;
/// An entry is taken to be at most this many times its lower bound, for each coefficient. In a random direction the bound falls
/// short by the number of coefficients.
const MOST_OVER_BOUND: f64 = 100.0;

#[derive(Clone)]
pub(super) struct Diagonal {
    pub estimate: Array1<f64>,
    /// A convex quadratic has yᵢ² ≤ Hᵢᵢ·sᵀy for each step s and change of gradient y, in any units.
    lower_bound: Array1<f64>,
}

impl Diagonal {
    pub fn guess(point: &Point) -> Self {
        let curvature = point.gradient.dot(&point.gradient) / (FIRST_FALL * (1.0 + point.value.abs()));
        let size = point.gradient.len();
        let estimate = Array1::from_elem(size, if curvature.is_normal() { curvature } else { 1.0 });
        Self { estimate, lower_bound: Array1::zeros(size) }
    }

    /// Scales the estimate to the secant, and takes the diagonal of its BFGS update, as Gilbert and Lemaréchal do.
    pub fn update(&mut self, Secant { step, change, curvature }: &Secant) {
        let scale = (change / &self.estimate).dot(change) / curvature;
        let predicted = scale * (step * &self.estimate).dot(step);
        let most_over_bound = MOST_OVER_BOUND * step.len() as f64;
        Zip::from(&mut self.estimate).and(&mut self.lower_bound).and(step).and(change).for_each(
            |entry, bound, s, y| {
                let shown = y * y / curvature;
                *bound = bound.max(shown);
                let scaled = scale * *entry;
                let mut updated = scaled * (1.0 - scaled * s * s / predicted).max(0.0) + shown;
                if *bound > 0.0 {
                    updated = updated.min(most_over_bound * *bound);
                }
                if updated.is_normal() {
                    *entry = updated;
                }
            },
        );
    }

    /// About the largest that each entry has been.
    pub fn largest(&self) -> Array1<f64> {
        Zip::from(&self.estimate).and(&self.lower_bound).map_collect(|estimate, bound| estimate.max(*bound))
    }

    /// The most standard errors that any one coefficient may be from its own minimum.
    pub fn distance_along_axes(&self, gradient: &Array1<f64>) -> f64 {
        // A coefficient with no slope gives NaN, which `max` ignores.
        Zip::from(gradient)
            .and(&self.lower_bound)
            .fold(0.0, |most: f64, slope, bound| most.max(slope.abs() / bound.sqrt()))
    }
}
