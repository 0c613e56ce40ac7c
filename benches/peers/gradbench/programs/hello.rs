use rowjet_runtime::prelude::*;

#[row(wrt(x))]
pub fn square(x: f64) -> f64 {
    x * x
}
