use rowjet_runtime::prelude::*;

const N: usize = 10_000;

/// The sum of squares after some steps of nonlinear diffusion.
#[row(taylor(x), uniform(steps))]
pub fn diffusion(x: &[f64; N], steps: u32) -> f64 {
    let mut u = *x;
    for _ in 0..steps {
        let mut left = u[0];
        for i in 1..N - 1 {
            let here = u[i];
            u[i] = here + 0.2 * (left - 2.0 * here + u[i + 1]) * (1.0 + here * here);
            left = here;
        }
    }
    let mut sum = 0.0;
    for i in 0..N {
        sum += u[i] * u[i];
    }
    sum
}

/// The squared differences of the squares, which an array holds.
#[row(taylor(x))]
pub fn stored(x: &[f64; N]) -> f64 {
    let mut y = [0.0; N];
    for i in 0..N {
        y[i] = x[i] * x[i];
    }
    let mut sum = 0.0;
    for i in 1..N {
        sum += (y[i] - y[i - 1]) * (y[i] - y[i - 1]);
    }
    sum
}

/// The same, with each square computed where it is used.
#[row(taylor(x))]
pub fn recomputed(x: &[f64; N]) -> f64 {
    let mut sum = 0.0;
    for i in 1..N {
        let difference = x[i] * x[i] - x[i - 1] * x[i - 1];
        sum += difference * difference;
    }
    sum
}
