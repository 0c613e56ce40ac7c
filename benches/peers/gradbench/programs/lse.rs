//! The logarithm of a sum of exponentials. A row is one term, and the programs are chained through two reductions.

use rowjet_runtime::prelude::*;

/// Its greatest value is the shift. The result does not depend on the shift, which is therefore held fixed.
#[row]
pub fn exponent(x: f64) -> f64 {
    x
}

#[row(wrt(x), uniform(shift), order = 0, contract(jacobian))]
pub fn shifted_exp(x: f64, shift: f64) -> f64 {
    (x - shift).exp()
}

#[row(wrt(sum))]
pub fn shifted_ln(sum: f64, shift: f64) -> f64 {
    shift + sum.ln()
}
