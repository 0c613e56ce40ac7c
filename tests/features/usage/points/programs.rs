//! Derivatives that are wrong only at one point or near it, and right programs that look much the same there.

fn newton_sqrt(a: f64) -> f64 {
    let mut x = a.max(1.0);
    for _ in 0..100 {
        let next = 0.5 * (x + a / x);
        if next >= x {
            return next;
        }
        x = next;
    }
    x
}

/// Near 1 the value converges in fewer steps than the fourth derivative needs.
#[row(wrt(a), order = 4, allow(iteration))]
pub fn iterated_root(a: f64) -> f64 {
    newton_sqrt(a)
}

#[row(wrt(x), order = 2, allow(iteration))]
pub fn lambert(x: f64, tolerance: f64) -> f64 {
    let mut w = 0.0_f64;
    while (w * w.exp() - x).abs() > tolerance {
        w -= (w - x * (-w).exp()) / (1.0 + w);
    }
    w
}

#[row(wrt(x), order = 2)]
pub fn solved(x: f64) -> [f64; 2] {
    [find_root(|w| w * w.exp() - x, 0.0), integrate(|t| (x * t).exp(), 0.0, 1.0)]
}

/// Each is smooth, but has a wrong derivative at 0, and within `width` of it if it uses that.
fn flawed<T: Real>(x: T, width: T, shape: u8) -> T {
    let zero = T::of(0.0);
    let logarithm = T::of(3.0).ln();
    match shape {
        0 if x.abs() <= width => logarithm,
        0 => (x * logarithm).exp_m1() / x,
        1 if x.abs() <= width => T::of(1.0) + T::of(0.5) * x,
        1 => x.exp_m1() / x,
        2 => x.max(zero) + (-x.abs()).exp().ln_1p(),
        3 => x.abs() * x.abs(),
        4 => x.sqrt().powi(2),
        5 => (x * x).sqrt().powi(2),
        6 => T::of(2.0) + x.sqrt().powi(3),
        _ => x.exp(),
    }
}

#[row(types(f32, f64), wrt(x), order = 2)]
pub fn flawed_row<T: Real>(x: T, width: T, shape: u8) -> T {
    flawed(x, width, shape)
}

#[row(wrt(x), order = 2)]
pub fn flawed_loss(x: f64, shape: u8) -> f64 {
    flawed(x, 0.0, shape)
}

#[row(wrt(w), order = 2)]
pub fn flawed_table(w: &[f64], shape: u8) -> f64 {
    w[0] * w[0] + flawed(w[1], 0.0, shape)
}

#[derivative(eta = if event { 1.0 } else { (-eta.exp()).sqrt() })]
fn if_event(eta: f64, event: bool) -> f64 {
    if event { eta } else { 0.0 }
}

/// Its slope is NaN in every censored row, whatever `eta` is.
#[row(wrt(eta), order = 2)]
pub fn censored(eta: f64, time: f64, event: bool) -> f64 {
    time * eta.exp() - if_event(eta, event)
}

/// Each has a real kink, jump, infinite slope or narrow feature at 0, or within `width` of it.
#[row(types(f32, f64), wrt(x), order = 2)]
pub fn narrow<T: Real>(x: T, width: T, level: T) -> [T; 11] {
    let zero = T::of(0.0);
    let scaled = x / width;
    let huber = if x.abs() < width { T::of(0.5) * x * scaled } else { x.abs() - T::of(0.5) * width };
    [
        level + x.abs().exp(),
        level + (x * x).sqrt(),
        level * x + x.sqrt(),
        level + x.sqrt(),
        level + huber,
        level + x + x * (-scaled * scaled).exp(),
        level + x + width * scaled.tanh(),
        x + x.clamp(-width, width),
        (x * x).max(width * width),
        if x.abs() < T::of(1e-3) { zero } else { x },
        if x < zero { x } else { x + T::of(1.0) },
    ]
}

/// At `x` = 0 its product is NaN in any direction, since one second derivative is rightly infinite.
#[row(wrt(x, y), contract(hessian))]
pub fn singular(x: f64, y: f64) -> f64 {
    x.powf(1.5) * y
}

/// With a fault, the derivative of that order is wrong.
#[derivative(x = if fault == 4 { 25.0 } else { 24.0 })]
fn third_of_quartic(x: f64, fault: u8) -> f64 {
    if fault == 3 { 25.0 * x } else { 24.0 * x }
}

#[derivative(x = third_of_quartic(x, fault))]
fn second_of_quartic(x: f64, fault: u8) -> f64 {
    12.0 * x * x
}

#[derivative(x = second_of_quartic(x, fault))]
fn slope_of_quartic(x: f64, fault: u8) -> f64 {
    4.0 * x * x * x
}

#[derivative(x = slope_of_quartic(x, fault))]
fn quartic(x: f64, fault: u8) -> f64 {
    x * x * x * x
}

#[row(wrt(w, scale), order = 2, contract(third, fourth))]
pub fn contracted_table(w: &[f64], scale: f64, fault: u8) -> f64 {
    quartic(w[1], fault) + (scale * w[0]).sin() * w[1]
}

#[row(wrt(w), order = 3, contract(fourth))]
pub fn only_fourth(w: &[f64], fault: u8) -> f64 {
    quartic(w[1], fault) * w[0]
}

/// Its slope in `eta` is infinite where that is `y`, and its value is NaN below.
#[row(wrt(eta, shift), order = 2, ragged(terms))]
pub fn rooted(eta: f64, shift: f64, y: f64, terms: &[f64]) -> f64 {
    (eta - y).sqrt() + shift * shift + terms[0]
}
