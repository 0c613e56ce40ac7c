//! Directions in which the Hessian has too little curvature for its own digits.
//!
//! XᵀWX squares the condition number of X, so a cubic in the year looks singular in it. A Hessian-vector product forms Xd in
//! each row first, and so gives the curvature along d to twice as many digits. Gram-Schmidt with such products is as
//! accurate as a QR factorisation of X, and takes a few passes for each weak direction.

use rowjet_runtime::ndarray::{Array1, ArrayRef1};

use crate::Error;

/// How many times the usual rounding error a curvature must be to count as not zero. When many rows are equal, their sum
/// rounds the same way at each addition, which can lift a zero this far.
const MARGIN: f64 = 8.0;
/// A measured curvature up to this comes from columns that are collinear to 13 digits.
const NULL: f64 = 1e-26;
/// Up to this, the rounding error of the gradient would move the fit by over 1e-5 standard errors.
pub(crate) const FAINT: f64 = 1e-22;
/// A measurement is final once the stronger directions had no more than this share in it.
const PURITY: f64 = 1e-4;
/// The most products for one direction. Each gains at least six digits.
const MOST_PRODUCTS: usize = 6;

/// One weak direction, in the units of a unit diagonal. It is conjugate to the strong directions and to the other weak ones.
pub(crate) struct Direction {
    pub vector: Array1<f64>,
    /// dᵀHd.
    pub curvature: f64,
    pub strength: Strength,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Strength {
    /// Its curvature cannot be told from zero.
    Null,
    /// It has curvature, but too little to fit.
    Faint,
    Resolved,
}

/// The Hessian times a direction.
pub(crate) struct Product {
    pub vector: Array1<f64>,
    /// The rounding error in the curvature that it gives, beyond that of the rows.
    pub noise: f64,
}

/// Multiplies the Hessian by a direction, given about what curvature that has. `None` if the product is not finite.
pub(crate) type Multiply<'a> = dyn FnMut(&ArrayRef1<f64>, f64) -> Result<Option<Product>, Error> + 'a;

impl Direction {
    /// A direction as the Hessian itself shows it, whose rounding error is `floor`.
    pub fn new(vector: Array1<f64>, curvature: f64, floor: f64) -> Self {
        let strength = if curvature.abs() <= MARGIN * floor { Strength::Null } else { Strength::Resolved };
        Self { vector, curvature, strength }
    }

    pub fn is_resolved(&self) -> bool {
        self.strength == Strength::Resolved
    }

    /// The curvature for a unit of length.
    pub fn relative_curvature(&self) -> f64 {
        self.curvature / self.vector.dot(&self.vector)
    }

    /// Makes it conjugate to the stronger directions, in which `solve` applies the inverse, and measures its curvature.
    pub(super) fn measure(
        &mut self,
        solve: impl Fn(&ArrayRef1<f64>) -> Array1<f64>,
        multiply: &mut Multiply<'_>,
        floor: f64,
    ) -> Result<(), Error> {
        let mut expected = self.curvature.abs().max(floor);
        for _ in 0..MOST_PRODUCTS {
            let Some(product) = multiply(&self.vector, expected)? else { break };
            let stronger_part = solve(&product.vector);
            let whole = self.vector.dot(&product.vector);
            let removed = stronger_part.dot(&product.vector);
            self.vector -= &stronger_part;
            self.curvature = whole - removed;

            let square = self.vector.dot(&self.vector);
            let null = NULL * square + product.noise;
            self.strength = match self.curvature.abs() {
                size if size <= null => Strength::Null,
                size if size <= FAINT * square => Strength::Faint,
                _ => Strength::Resolved,
            };
            if whole.abs().max(removed.abs()) <= null || removed.abs() <= PURITY * self.curvature.abs() {
                break;
            }
            expected = self.curvature.abs().max(FAINT);
        }
        Ok(())
    }
}
