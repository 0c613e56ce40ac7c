use rowjet_runtime::prelude::*;

#[row(wrt(x), order = 2)]
pub fn iterate(x: f64, steps: u32) -> f64 {
    let mut s = x;
    for _ in 0..steps {
        s = 0.5 * s + x;
    }
    s
}

#[row(uniform(steps))]
pub fn iterate_all(x: f64, steps: u32) -> f64 {
    iterate(x, steps)
}

#[row]
pub fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    let mut sum = 0.0;
    for k in 0..coefficients.len() {
        sum = sum * x + coefficients[k];
    }
    sum
}

#[row(slices(coefficients))]
pub fn own_polynomial(x: f64, coefficients: &[f64]) -> f64 {
    polynomial(x, coefficients)
}

#[row(ragged(coefficients))]
pub fn ragged_polynomial(x: f64, coefficients: &[f64]) -> f64 {
    polynomial(x, coefficients)
}

/// Its inner loop grows with the outer one, and its checks depend on data.
#[row]
pub fn pairs(x: f64, table: &[f64]) -> f64 {
    assert!(x > 0.0, "x is not positive");
    let mut sum = 0.0;
    for i in 0..table.len() {
        assert!(table[i] < x, "an entry is too large");
        for j in 0..i {
            sum += table[i] * table[j];
        }
    }
    sum
}

/// Its longest `Vec` is made in the last iteration, on one side of a branch.
#[row]
pub fn windows(x: f64, table: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 0..table.len() {
        if table[i] < x {
            let mut window = vec![x; 3 * i + 5];
            window[i] = table[i];
            sum += window[i] + window[2 * i];
        }
    }
    sum
}

fn series(x: f64) -> f64 {
    let mut sum = x;
    for _ in 0..16 {
        sum = (0.1 * sum).exp().ln_1p() + x;
    }
    sum
}

#[row(wrt(x), order = 2)]
pub fn sided(x: f64) -> f64 {
    if x > 0.0 { series(x) } else { x * x }
}

#[row(wrt(x), order = 2)]
pub fn one_sided(x: f64) -> f64 {
    series(x)
}
