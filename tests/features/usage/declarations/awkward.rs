//! Right programs that differences find hard, and wrong ones that they must catch.

#[row(types(f32, f64), wrt(x, y), order = 2)]
pub fn awkward<T: Real>(x: T, y: T) -> [T; 19] {
    let (zero, one) = (T::of(0.0), T::of(1.0));
    [
        x.abs() * y,
        x.max(y) + x.clamp(-one, one),
        if x > zero { x * x } else { one + y },
        (-x.abs()).exp().ln_1p(),
        x.sqrt() + y,
        x.ln() * y,
        x / y,
        (x + y).sin(),
        (x * T::of(1e6)).sin() * T::of(1e-6) + x,
        (one + (-x).exp()).ln() * T::of(1e6),
        one - x.cos() + x * x,
        (x + y) - y,
        softplus(x) - x,
        (one + x * x).sqrt() - one,
        x + (x * T::of(1e20)).tanh() * T::of(1e-20),
        (x * y).exp(),
        x.hypot(y),
        log_add_exp(x, y),
        ln_gamma(x) + log_ndtr(y),
    ]
}

#[row(types(f32, f64), wrt(x, y))]
pub fn stairs<T: Real>(x: T, y: T) -> [T; 3] {
    [x * x.floor(), y - y.ceil(), (y * T::of(100.0)).round()]
}

#[row(wrt(x), order = 2)]
pub fn narrowed(x: f64) -> f64 {
    assert!(x >= 0.0, "x must not be negative");
    x + f64::from((x as f32).tanh())
}

/// The value is `x³`. Each fault is a way in which a rule goes wrong.
#[derivative(x = slope(x, fault))]
fn cube<T: Real>(x: T, fault: u8) -> T {
    if fault == 5 && x < T::of(0.0) { T::of(0.0) } else { x * x * x }
}

#[derivative(x = if fault == 7 { T::of(5.0) * x } else { T::of(6.0) * x })]
fn slope<T: Real>(x: T, fault: u8) -> T {
    let right = T::of(3.0) * x * x;
    match fault {
        1 => T::of(2.0) * x * x,
        2 => -right,
        3 => T::of(0.0),
        4 => right * T::of(1.02),
        6 => (-right).sqrt(),
        8 => right * T::of(1.0001),
        _ => right,
    }
}

#[row(types(f32, f64), wrt(x, shift), uniform(shift), order = 2)]
pub fn faulty<T: Real>(x: T, shift: T, fault: u8, shift_fault: u8) -> T {
    cube(x, fault) + cube(shift, shift_fault)
}

/// Only the contraction reaches the second rule.
#[row(wrt(x), contract(hessian))]
pub fn faulty_product(x: [f64; 2], fault: u8) -> f64 {
    cube(x[1], fault) * x[0]
}

#[row(wrt(x), partials((x, x)))]
pub fn faulty_partial(x: f64, fault: u8) -> f64 {
    cube(x, fault)
}

#[row(wrt(x), slices(weights), dense((x, x)))]
pub fn faulty_dense(weights: &[f64], x: f64, fault: u8) -> [f64; 2] {
    [x, weights[1] * cube(x, fault)]
}

#[derivative(x = 2.0 / x)]
fn logarithm(x: f64) -> f64 {
    x.ln()
}

#[row(wrt(x))]
pub fn faulty_logarithm(x: f64) -> f64 {
    logarithm(x)
}

#[row(types(f32, f64), taylor(x), uniform(last_fault))]
pub fn faulty_vector<T: Real>(weights: &[T], x: &[T], last_fault: u8) -> T {
    let mut sum = T::of(0.0);
    for i in 1..x.len() {
        sum += weights[0] * x[i - 1] * x[i] + cube(x[i], if i + 1 == x.len() { last_fault } else { 0 });
    }
    sum
}

#[row(taylor(x), slices(x), ragged(weights))]
pub fn faulty_points(weights: &[f64], x: &[f64], fault: u8) -> f64 {
    weights[weights.len() - 1] * x[0] * x[0] * x[1] + cube(x[1], fault)
}

#[row(wrt(eta, scale), uniform(scale), order = 2, ragged(targets))]
pub fn faulty_loss(eta: f64, scale: f64, targets: &[f64], fault: u8) -> f64 {
    let mut sum = cube(eta, fault);
    for i in 0..targets.len() {
        sum += scale.exp() * (eta - targets[i]) * (eta - targets[i]);
    }
    sum
}

/// The right code that the tests of `check` break on purpose.
#[row(wrt(x), order = 2)]
pub fn square(x: f64) -> f64 {
    x * x
}

/// A record for each whole number below `x`. Only the second can be faulty.
#[row(wrt(x, y), uniform(y), order = 2, contract(hessian), dense((x, y), (x)))]
pub fn faulty_records(x: f64, y: f64, fault: u8, found: &mut Vec<(u32, [f64; 2])>) -> f64 {
    for i in 0..4 {
        if (i as f64) < x {
            found.push((i, [x * y + i as f64, y * cube(x, if i == 1 { fault } else { 0 })]));
        }
    }
    x * y * y
}

#[row(wrt(x))]
pub fn touching(x: f64, found: &mut Vec<f64>) {
    if x == 0.0 {
        found.push(5.0 * x);
    }
    found.push(2.0 * x);
}

/// Losses whose sums over many rows are full of kinks, jumps or overflow.
#[row(wrt(eta), order = 2)]
pub fn awkward_loss(eta: f64, y: f64, shape: u8) -> f64 {
    let residual = eta - y;
    match shape {
        0 => residual.abs(),
        1 if residual.abs() < 0.3 => 0.5 * residual * residual,
        1 => 0.3 * (residual.abs() - 0.15),
        2 => residual * (10.0 * eta).floor(),
        3 => eta.exp() - y * eta,
        _ => residual * residual,
    }
}
