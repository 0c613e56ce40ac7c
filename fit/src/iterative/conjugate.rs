//! Solving with the Hessian by conjugate gradients.

use rowjet_runtime::ndarray::Array1;

use super::Secant;
use super::diagonal::Diagonal;
use crate::Error;
use crate::curvature::RESOLUTION;
use crate::passes::{Passes, Point};

/// When to stop.
struct Goal {
    /// The share to which the square of the residual must fall.
    residual: f64,
    most_products: usize,
}

const FOR_A_STEP: Goal = Goal { residual: 1e-3, most_products: 250 };
const FOR_A_FLAT_PART: Goal = Goal { residual: 1e-6, most_products: 250 };
/// The error of a variance goes as the square of the residual, times the condition number.
const FOR_A_VARIANCE: Goal = Goal { residual: 1e-12, most_products: 5000 };
/// In exact arithmetic a solve takes one product for each coefficient, and with rounding it is allowed this many.
const PRODUCTS_FOR_A_COEFFICIENT: usize = 10;
/// How many standard errors the differences of a gradient go, by the estimate of the diagonal.
const CENTRAL: &[f64] = &[1e-3, -1e-3];
const FORWARD: &[f64] = &[1e-4];

/// An approximate Newton step, which always goes downhill.
///
/// The diagonal is the preconditioner, and each product improves it for the next step.
pub(super) fn newton_step(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    diagonal: &mut Diagonal,
) -> Result<Array1<f64>, Error> {
    let preconditioner = diagonal.estimate.clone();
    let solved = solve(-&point.gradient, &preconditioner, &FOR_A_STEP, |direction| {
        let secant = passes.product(point, direction)?.and_then(|it| Secant::new(direction.clone(), it.vector));
        // Collinear columns give directions whose slope and curvature are both rounding error.
        let least = RESOLUTION * (direction * &preconditioner).dot(direction);
        Ok(secant.filter(|secant| secant.curvature > least).inspect(|secant| diagonal.update(secant)))
    })?;
    Ok(solved.solution)
}

/// An entry on the diagonal of the Hessian's inverse. `None` if the solve does not converge.
pub(crate) fn variance(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    diagonal: &Array1<f64>,
    coefficient: usize,
) -> Result<Option<f64>, Error> {
    let axis = Array1::from_shape_fn(diagonal.len(), |i| f64::from(i == coefficient));
    let solved = solve(axis, diagonal, &FOR_A_VARIANCE, |direction| {
        let product = product(passes, point, diagonal, direction, CENTRAL)?;
        Ok(product.and_then(|product| Secant::new(direction.clone(), product)))
    })?;
    Ok(solved.has_converged.then(|| solved.solution[coefficient]))
}

/// A vector less most of its part in the directions whose curvature is over the share `flat` of the diagonal's.
pub(super) fn flat_part(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    diagonal: &Array1<f64>,
    flat: f64,
    vector: Array1<f64>,
) -> Result<Array1<f64>, Error> {
    let Some(pull) = product(passes, point, diagonal, &vector, FORWARD)? else { return Ok(vector) };
    let solved = solve(pull, diagonal, &FOR_A_FLAT_PART, |direction| {
        let product = product(passes, point, diagonal, direction, FORWARD)?;
        Ok(product.and_then(|product| Secant::new(direction.clone(), product + flat * diagonal * direction)))
    })?;
    Ok(vector - solved.solution)
}

/// The Hessian times a direction. An objective without products gives it by the mean of some differences of its gradient.
fn product(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    diagonal: &Array1<f64>,
    direction: &Array1<f64>,
    differences: &[f64],
) -> Result<Option<Array1<f64>>, Error> {
    if passes.has_products() {
        return Ok(passes.product(point, direction)?.map(|product| product.vector));
    }
    let standard_errors = (direction * diagonal).dot(direction).sqrt();
    let mut sum = Array1::zeros(direction.len());
    for difference in differences {
        let length = difference / standard_errors;
        let Some(change) = passes.gradient_change(point, &(length * direction))? else { return Ok(None) };
        sum += &(change / length);
    }
    Ok(Some(sum / differences.len() as f64))
}

struct Solved {
    solution: Array1<f64>,
    has_converged: bool,
}

/// `multiply` gives a direction with its product, or `None` if its curvature is not positive, which ends the solve.
fn solve(
    mut residual: Array1<f64>,
    preconditioner: &Array1<f64>,
    goal: &Goal,
    mut multiply: impl FnMut(&Array1<f64>) -> Result<Option<Secant>, Error>,
) -> Result<Solved, Error> {
    let mut direction = &residual / preconditioner;
    let mut square = residual.dot(&direction);
    let small_enough = goal.residual * square;
    let mut solution = Array1::zeros(residual.len());
    for count in 0..goal.most_products.min(PRODUCTS_FOR_A_COEFFICIENT * residual.len()) {
        if square <= small_enough {
            break;
        }
        let Some(secant) = multiply(&direction)? else {
            return Ok(Solved { solution: if count == 0 { direction } else { solution }, has_converged: false });
        };
        let length = square / secant.curvature;
        solution.scaled_add(length, &direction);
        residual.scaled_add(-length, &secant.change);
        let preconditioned = &residual / preconditioner;
        let next_square = residual.dot(&preconditioned);
        direction = preconditioned + direction * (next_square / square);
        square = next_square;
    }
    Ok(Solved { solution, has_converged: square <= small_enough })
}
