//! The angle and length of a vector.
//!
//! Their derivatives are homogeneous, so each is computed on the vector scaled to about unit length and then scaled
//! back. That way nothing overflows or underflows before the result does.

use super::*;
use rowjet_macros::derivative;

/// The arctangent.
#[derivative(x = atan_d1(x))]
pub fn atan(x: f64) -> f64 {
    times_sign(upper_angle(x.abs(), 1.0, false), x)
}

/// The first derivative of [`atan`].
#[derivative(x = inverse_power_im(1.0, x, 2))]
pub fn atan_d1(x: f64) -> f64 {
    // Scaled so that x² overflows only once the result is zero.
    let scale = f64::EPSILON * f64::EPSILON;
    scale / (x * scale).mul_add(x, scale)
}

/// The angle of the point (x, y), in [−π, π].
#[derivative(y = inverse_power_re(x, y, 1), x = inverse_power_im(x, y, 1))]
pub fn atan2(y: f64, x: f64) -> f64 {
    times_sign(upper_angle(y.abs(), x.abs(), x.to_bits() >> 63 == 1), y)
}

/// √(x² + y²). Like `abs`, it has slope 0 at the origin.
#[derivative(
    x = if x == 0.0 && y == 0.0 { 0.0 } else { hypot_partial(x, y, 1, 0) },
    y = if x == 0.0 && y == 0.0 { 0.0 } else { hypot_partial(x, y, 0, 1) }
)]
pub fn hypot(x: f64, y: f64) -> f64 {
    let (u, v, root) = unit_scaled(x, y);
    let scale = root * root;
    let inverse_scale = f64::from_bits((2046_u64 << 52).wrapping_sub(scale.to_bits()));
    if scale == 0.0 { f64::INFINITY } else { u.mul_add(u, v * v).sqrt() * inverse_scale }
}

/// The angle of (x, y), or with `left` of (−x, y), for x, y ≥ 0: a multiple of π/4 and the arctangent of at most ½.
fn upper_angle(y: f64, x: f64, left: bool) -> f64 {
    let steep = y > x;
    let (small, large) = if steep { (x, y) } else { (y, x) };
    let diagonal = small + small > large || (small == large && large > 0.0);
    let shrink: f64 = if large > 1.0 { 0.5 } else { 1.0 };
    let top = if diagonal { (small - large) * shrink } else { small };
    let bottom = if diagonal { small.mul_add(shrink, large * shrink) } else { large };
    let q = if small == large { 0.0 } else { top / bottom };

    let eighths: f64 = if diagonal { 1.0 } else { 0.0 };
    let eighths = if steep { 2.0 - eighths } else { eighths };
    let eighths = if left { 4.0 - eighths } else { eighths };
    let q = if steep != left { -q } else { q };
    // The double nearest π ends in three zero bits, so this product is exact.
    let (sum, lost) = ordered_sum(eighths * (0.5 * HALF_PI_HI), q);
    let z = q * q;
    sum + (q * z).mul_add(atan_tail(z), eighths.mul_add(0.5 * HALF_PI_LO, lost))
}

/// The real part of (x + iy)⁻ⁿ. The angle is the imaginary part of ln(x + iy), so these are all its derivatives.
#[derivative(x = -(n as f64) * inverse_power_re(x, y, n + 1), y = n as f64 * inverse_power_im(x, y, n + 1))]
fn inverse_power_re(x: f64, y: f64, n: i32) -> f64 {
    let (u, v, root) = unit_scaled(x, y);
    let real = match n {
        1 => u,
        2 => (u - v) * (u + v),
        3 => u * (u * u - 3.0 * (v * v)),
        4 => ((u - v) * (u + v)).mul_add((u - v) * (u + v), -4.0 * (u * u) * (v * v)),
        _ => conjugate_power(u, v, n).0,
    };
    times_powers(times_powers(real, 1.0 / u.mul_add(u, v * v), n), root * root, n)
}

/// The imaginary part of (x + iy)⁻ⁿ.
#[derivative(x = -(n as f64) * inverse_power_im(x, y, n + 1), y = -(n as f64) * inverse_power_re(x, y, n + 1))]
fn inverse_power_im(x: f64, y: f64, n: i32) -> f64 {
    let (u, v, root) = unit_scaled(x, y);
    let imaginary = match n {
        1 => -v,
        2 => -2.0 * u * v,
        3 => v * (v * v - 3.0 * (u * u)),
        4 => -4.0 * u * v * ((u - v) * (u + v)),
        _ => conjugate_power(u, v, n).1,
    };
    times_powers(times_powers(imaginary, 1.0 / u.mul_add(u, v * v), n), root * root, n)
}

/// The real and imaginary parts of (u − iv)ⁿ, for a constant n.
fn conjugate_power(u: f64, v: f64, n: i32) -> (f64, f64) {
    let mut real = 1.0;
    let mut imaginary = 0.0;
    for _ in 0..n {
        let next_real = real * u + imaginary * v;
        imaginary = imaginary * u - real * v;
        real = next_real;
    }
    (real, imaginary)
}

/// The derivative of `hypot` taken `in_x` times in x and `in_y` times in y, up to order 4.
#[derivative(
    x = if in_x + in_y < 4 { hypot_partial(x, y, in_x + 1, in_y) } else { hypot_fifth_partial(x, y, in_x, in_y) },
    y = if in_x + in_y < 4 { hypot_partial(x, y, in_x, in_y + 1) } else { hypot_fifth_partial(y, x, in_y, in_x) }
)]
fn hypot_partial(x: f64, y: f64, in_x: i32, in_y: i32) -> f64 {
    let (u, v, root) = unit_scaled(x, y);
    let inverse = 1.0 / u.mul_add(u, v * v).sqrt();
    // By symmetry, let c be the direction cosine of the variable that is differentiated more often.
    let (c, s, other) = if in_x >= in_y { (u * inverse, v * inverse, in_y) } else { (v * inverse, u * inverse, in_x) };
    let cc = c * c;
    let ss = s * s;
    let order = in_x + in_y;
    // Two factors, which each take half of the scale: s² alone can underflow where the derivative does not.
    let (left, right) = match 10 * order + other {
        10 => (c, 1.0),
        20 => (s, s),
        21 => (-c, s),
        30 => (-3.0 * c * s, s),
        31 => (2.0 * cc - ss, s),
        40 => (3.0 * (4.0 * cc - ss) * s, s),
        41 => (3.0 * (3.0 * ss - 2.0 * cc) * c, s),
        _ => (2.0 * (cc * cc + ss * ss) - 11.0 * cc * ss, 1.0),
    };
    let left = times_powers(left, inverse, order - 1);
    let product = times_powers(left, root, order - 1) * times_powers(right, root, order - 1);
    if order > 3 && (left == 0.0 || right == 0.0) { 0.0 } else { product }
}

/// The slope by x of a partial of order 4, which only an inner derivative can ask for.
///
/// With r = hypot(x, y), this is Leibniz's formula applied to (x² + y²)·∂r/∂x = x·r.
fn hypot_fifth_partial(x: f64, y: f64, in_x: i32, in_y: i32) -> f64 {
    let mut sum = (1 - 2 * in_x) as f64 * x * hypot_partial(x, y, in_x, in_y);
    if in_x > 0 {
        sum += (in_x * (2 - in_x)) as f64 * hypot_partial(x, y, in_x - 1, in_y);
    }
    if in_y > 0 {
        sum -= (2 * in_y) as f64 * y * hypot_partial(x, y, in_x + 1, in_y - 1);
    }
    if in_y > 1 {
        sum -= (in_y * (in_y - 1)) as f64 * hypot_partial(x, y, in_x + 1, in_y - 2);
    }
    let length = hypot(x, y);
    sum / length / length
}

/// (x·k, y·k, √k) for the power of four k that brings the longer of the two near 1. An infinite one becomes ±1, and k
/// is then 0.
fn unit_scaled(x: f64, y: f64) -> (f64, f64, f64) {
    let longer = max(x.abs(), y.abs());
    let half_exponent = (clamp(longer, 1e-307, 1e307).to_bits() >> 53) << 52;
    let root = if longer == f64::INFINITY {
        limiting_zero()
    } else {
        f64::from_bits((1534_u64 << 52).wrapping_sub(half_exponent))
    };
    let u = if x.abs() == f64::INFINITY { times_sign(1.0, x) } else { x * (root * root) };
    let v = if y.abs() == f64::INFINITY { times_sign(1.0, y) } else { y * (root * root) };
    (u, v, root)
}
