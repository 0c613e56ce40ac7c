use rowjet_runtime::prelude::*;

/// A Poisson regression with one effect for each level of a factor, so each row adds to one entry of the gradient.
#[row(wrt(effects), order = 1)]
pub fn factor(effects: &[f64], level: u32, count: f64) -> f64 {
    let eta = effects[level as usize];
    eta.exp() - count * eta
}
