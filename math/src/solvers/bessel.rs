//! The modified Bessel functions. Far from the origin of (ν, x), both come from Debye's expansion in the reciprocal of
//! the radius √(ν² + x²). Near it, I is a series of positive terms and K an integral. None of these treats a whole ν apart.

use super::*;
use rowjet_macros::derivative;

const DEBYE_RADIUS: f64 = 24.0;
/// Its square is finite.
const GREATEST_BESSEL_ARGUMENT: f64 = 1e150;
/// A series goes on until its terms are this small beside its sum, by when those of each derivative are negligible too.
const SERIES_TOLERANCE: f64 = 1e-19;
/// The fourth derivative by x needs this many terms, even at x = 0.
const LEAST_SERIES_TERMS: f64 = 4.0;

/// ln I_ν(x).
pub fn log_bessel_i<T: Real>(nu: T, x: T) -> T {
    let nu = nu.to_f64();
    let x = x.to_f64();
    assert!(is_bessel_order(nu) || nu.is_nan(), "`log_bessel_i`: nu must be from 0 to 1e15");
    assert!(is_bessel_argument(x) || x.is_nan(), "`log_bessel_i`: x must be 0, infinite, or from 1e-280 to 1e150");
    T::of(if !is_bessel_order(nu) || !is_bessel_argument(x) {
        (nu + x) * f64::NAN
    } else if x == f64::INFINITY {
        infinite_at_end(f64::INFINITY, x)
    } else if x == 0.0 && nu > 0.0 {
        infinite_at_end(f64::NEG_INFINITY, x)
    } else if bessel_radius(nu, x) < DEBYE_RADIUS {
        ln_bessel_series(nu, x)
    } else {
        ln_debye(nu, x, 1.0) - LN_SQRT_2PI
    })
}

/// ln K_ν(x).
pub fn log_bessel_k<T: Real>(nu: T, x: T) -> T {
    let nu = nu.to_f64();
    let x = x.to_f64();
    assert!(is_bessel_order(nu) || nu.is_nan(), "`log_bessel_k`: nu must be from 0 to 1e15");
    assert!(is_bessel_argument(x) || x.is_nan(), "`log_bessel_k`: x must be 0, infinite, or from 1e-280 to 1e150");
    T::of(if !is_bessel_order(nu) || !is_bessel_argument(x) {
        (nu + x) * f64::NAN
    } else if x == f64::INFINITY {
        infinite_at_end(f64::NEG_INFINITY, x)
    } else if x == 0.0 {
        infinite_at_end(f64::INFINITY, x)
    } else if bessel_radius(nu, x) < DEBYE_RADIUS {
        ln_bessel_integral(nu, x)
    } else {
        ln_debye(nu, x, -1.0) + (LN_SQRT_2PI - std::f64::consts::LN_2)
    })
}

fn is_bessel_order(nu: f64) -> bool {
    nu >= 0.0 && nu <= GREATEST_SHAPE
}

fn is_bessel_argument(x: f64) -> bool {
    x == 0.0 || x == f64::INFINITY || (x >= LEAST_ARGUMENT && x <= GREATEST_BESSEL_ARGUMENT)
}

fn bessel_radius(nu: f64, x: f64) -> f64 {
    nu.mul_add(nu, x * x).sqrt()
}

/// ln I, from (x/2)^ν·Σ (x²/4)ᵏ/(k!·Γ(ν + k + 1)).
fn ln_bessel_series(nu: f64, x: f64) -> f64 {
    let quarter_square = 0.25 * x * x;
    let mut term = 1.0;
    let mut sum = 0.0;
    let mut k = 0.0;
    while k < LEAST_SERIES_TERMS || term > SERIES_TOLERANCE * sum {
        k += 1.0;
        term *= quarter_square / (k * (nu + k));
        sum += term;
    }
    xlogy(nu, 0.5 * x) - ln_gamma(1.0 + nu) + ln_1p(sum)
}

/// ln K, from ∫ cosh(νt)·exp(−x·cosh t) dt over t > 0. The trapezoidal rule converges geometrically on it.
fn ln_bessel_integral(nu: f64, x: f64) -> f64 {
    let radius = held(|| bessel_radius(nu, x));
    let peak = held(|| saddle_point(nu, x));
    let peak_cosh = held(|| radius / x);
    // The rule's error is the integrand's Fourier transform at this frequency.
    let frequency = radius.sqrt().mul_add(5.5, 26.0);
    let growth = exp(std::f64::consts::TAU / frequency);
    let step = ln(growth);
    let shrinkage = 1.0 / growth;
    let mirror_decay = exp(-2.0 * step * nu);

    // These are eᵗ/2, e⁻ᵗ/2 and e^(−2νt).
    let mut rising = 0.5;
    let mut falling = 0.5;
    let mut mirror = 1.0;
    let mut k: f64 = 0.0;
    let mut sum = 0.0;
    loop {
        let past_peak = k.mul_add(step, -peak);
        let height = exp(nu * past_peak - x * (rising + falling - peak_cosh));
        sum = height.mul_add(if k == 0.0 { 1.0 } else { 1.0 + mirror }, sum);
        if !(past_peak < 0.0 || height > FADED) {
            return nu * peak - x * peak_cosh + ln(0.5 * step * sum);
        }
        rising *= growth;
        falling *= shrinkage;
        mirror *= mirror_decay;
        k += 1.0;
    }
}

/// ln I if `sign` is 1 and ln K if it is −1, but for a constant.
fn ln_debye(nu: f64, x: f64, sign: f64) -> f64 {
    let radius = bessel_radius(nu, x);
    let inverse = sign / radius;
    let p_squared = (nu * inverse) * (nu * inverse);
    let mut sum = 0.0;
    let mut first: usize = 0;
    for done in 0..opaque(DEBYE_TERMS) {
        let count = DEBYE_TERMS + 1 - done;
        let mut polynomial: f64 = 0.0;
        for index in first..first + count {
            polynomial = polynomial.mul_add(p_squared, DEBYE_COEFFICIENTS[index]);
        }
        sum = (sum + polynomial) * inverse;
        first += count;
    }
    sign * debye_exponent(nu, x) - 0.5 * ln(radius) + ln_1p(sum)
}

/// The radius less ν·asinh(ν/x). It and the next two have rules, since their own derivatives would cancel.
#[derivative(nu = -saddle_point(nu, x), x = saddle_cosh(nu, x))]
fn debye_exponent(nu: f64, x: f64) -> f64 {
    nu.mul_add(-saddle_point(nu, x), bessel_radius(nu, x))
}

/// asinh(ν/x), where νt − x·cosh t is greatest.
#[derivative(nu = 1.0 / bessel_radius(nu, x), x = -(nu / bessel_radius(nu, x)) / x)]
fn saddle_point(nu: f64, x: f64) -> f64 {
    ln_1p(nu / x * (1.0 + nu / (bessel_radius(nu, x) + x)))
}

/// The hyperbolic cosine of [`saddle_point`].
#[derivative(nu = nu / bessel_radius(nu, x) / x, x = -(nu / bessel_radius(nu, x) / x) * (nu / x))]
fn saddle_cosh(nu: f64, x: f64) -> f64 {
    bessel_radius(nu, x) / x
}
