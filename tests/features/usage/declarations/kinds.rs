//! One right program for each kind of kernel and argument.

#[row(wrt(eta, log_scale), uniform(log_scale), order = 3, contract(hessian, third, fourth))]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: bool) -> f64 {
    assert!(log_time < 1e301, "the time is too long");
    let z = (log_time - eta) * (-log_scale).exp();
    if event { z.exp() - (z - log_scale - log_time) } else { z.exp() }
}

/// Each contraction has only another below it, and one chosen partial has nothing.
#[row(wrt(a, b), contract(hessian, third, fourth), partials((a, b), (a, a, b), (b, b, b)))]
pub fn sparse_orders(a: f64, b: f64) -> f64 {
    a * a * a / b + a * a * b * b
}

#[row(types(f32, f64), wrt(w), uniform(w), order = 2)]
pub fn logistic<T: Real>(w: [T; 2], x: [T; 2]) -> (T, bool, [T; 2]) {
    let score = w[0] * x[0] + w[1] * x[1];
    (softplus(-score), score > T::of(0.0), [score * score, w[1]])
}

#[row(per_row(start, end), per_column(x, power), wrt(power))]
pub fn product(start: usize, end: usize, columns: &[u32], values: &[f64], x: &[f64], power: f64) -> f64 {
    let mut sum = 0.0;
    for k in start..end {
        sum += values[k] * x[columns[k] as usize] * power * power;
    }
    sum
}

#[row(wrt(rate))]
pub fn decay(level: &mut f64, steps: &mut u32, rate: f64) -> f64 {
    *level /= 1.0 + rate;
    *steps += 1;
    *level * rate
}

#[row]
pub fn halve(x: f16, n: i32) -> (f16, i32) {
    (f16::from_f32(x.to_f32() * 0.5), n / 2)
}

pub struct Bounded {
    pub value: [[f64; 2]; 2],
    pub refused: bool,
}

/// Its names are ones that C++ or the header has a use for.
#[row(types(f32, f64), uniform(class))]
pub fn bounded<T: Real>(NULL: [[T; 2]; 2], class: [bool; 2], rj_out: i32) -> Bounded {
    assert!(rj_out < 2, "the position is too great");
    let [[a, b], [c, d]] = NULL;
    Bounded { value: [[a.to_f64(), c.to_f64()], [(b + c).to_f64(), d.to_f64()]], refused: class[rj_out as usize] }
}

#[row(wrt(x), uniform(x))]
pub fn only_uniform(x: f64) -> f64 {
    x * x
}

#[row(wrt(x), per_row(x))]
pub fn only_rows(x: [f64; 2]) -> f64 {
    x[0] * x[1]
}

#[row(wrt(x), per_column(x))]
pub fn only_columns(x: f64) -> f64 {
    x * x
}

#[row(wrt(x, y), slices(coefficients), contract(hessian), dense((y), (x, y), (x, x), (y)))]
pub fn polynomial(x: f64, coefficients: &[f64], y: f64) -> [f64; 2] {
    let mut sum = 0.0;
    for i in 0..coefficients.len() {
        sum = sum * x + coefficients[i] * y;
    }
    [sum, x * y]
}

#[row(slices(values), uniform(least))]
pub fn above(values: &[f32], least: f32, found: &mut Vec<(u8, [f32; 2])>) -> bool {
    for i in 0..values.len() {
        if values[i] > least {
            found.push((i as u8, [values[i], values[i] / 3.0]));
        }
    }
    found.len() == 0
}
