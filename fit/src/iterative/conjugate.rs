//! Solving with the Hessian by conjugate gradients.

use rowjet_runtime::ndarray::Array1;

use super::Secant;
use super::diagonal::Diagonal;
use crate::Error;
use crate::passes::{Passes, Point};

/// When to stop.
struct Goal {
    /// The share to which the square of the residual must fall.
    residual: f64,
    most_products: usize,
}

const FOR_A_STEP: Goal = Goal { residual: 1e-3, most_products: 250 };
/// The error of a variance goes as the square of the residual, times the condition number.
const FOR_A_VARIANCE: Goal = Goal { residual: 1e-12, most_products: 5000 };
/// In exact arithmetic a solve takes one product for each coefficient, and with rounding it is allowed this many.
const PRODUCTS_FOR_A_COEFFICIENT: usize = 10;
/// How many standard errors a difference of gradients goes to each side, by the estimate of the diagonal.
const DIFFERENCE: f64 = 1e-3;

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
        Ok(secant.inspect(|secant| diagonal.update(secant)))
    })?;
    Ok(solved.solution)
}

/// An entry on the diagonal of the Hessian's inverse. `None` if the solve does not converge.
///
/// An objective without products gives them by central differences of its gradient.
pub(crate) fn variance(
    passes: &mut Passes<'_, '_>,
    point: &Point,
    diagonal: &Array1<f64>,
    coefficient: usize,
) -> Result<Option<f64>, Error> {
    let axis = Array1::from_shape_fn(diagonal.len(), |i| f64::from(i == coefficient));
    let solved = solve(axis, diagonal, &FOR_A_VARIANCE, |direction| {
        let product = if passes.has_products() {
            passes.product(point, direction)?.map(|product| product.vector)
        } else {
            let length = DIFFERENCE / (direction * diagonal).dot(direction).sqrt();
            let ahead = passes.gradient_change(point, &(length * direction))?;
            let behind = passes.gradient_change(point, &(-length * direction))?;
            ahead.zip(behind).map(|(ahead, behind)| (ahead - behind) / (2.0 * length))
        };
        Ok(product.and_then(|product| Secant::new(direction.clone(), product)))
    })?;
    Ok(solved.has_converged.then(|| solved.solution[coefficient]))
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
