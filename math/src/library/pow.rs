//! Powers and the cube root.

use super::*;
use rowjet_macros::derivative;

/// x to the power p, with C99's special cases. The exponents 0, ½, 1, 2, 3 and −1 cost a few operations when constant.
#[derivative(x = if powf_is_flat(x, p, 0) { 0.0 } else { powf_partial(x, p, 1, 0) }, p = powf_partial(x, p, 0, 1))]
#[inline(always)]
pub fn powf(x: f64, p: f64) -> f64 {
    lowered_power(1.0, x, p, 0)
}

/// x to the power n. A constant n below 32 in magnitude costs a few multiplications.
#[derivative(x = if n == 0 { 0.0 } else { monomial(n as f64, x, n as i64 - 1) })]
#[inline(always)]
pub fn powi(x: f64, n: i32) -> f64 {
    // Plain products are within 2 ulp as far as the fourth power.
    match n {
        0 => 1.0,
        1 => x,
        2 => x * x,
        3 => x * x * x,
        4 => (x * x) * (x * x),
        -1 => 1.0 / x,
        -2 => (1.0 / x) * (1.0 / x),
        _ => {
            if n > -32 && n < 32 {
                compensated_power(x, n)
            } else {
                general_power(1.0, x, n as f64, 0.0)
            }
        }
    }
}

/// The cube root.
#[derivative(x = cbrt_slope(x, 0) * (1.0 / 3.0))]
pub fn cbrt(x: f64) -> f64 {
    let (k, m) = ln_reduce(x.abs());
    let rounded = k.mul_add(1.0 / 3.0, ROUNDER + 1023.0);
    let left = (rounded - (ROUNDER + 1023.0)).mul_add(-3.0, k);
    let (twos, their_inverse_root) = if left > 0.0 {
        (2.0, 1.0 / CBRT_2)
    } else if left < 0.0 {
        (0.5, CBRT_2)
    } else {
        (1.0, 1.0)
    };
    // Newton's method needs no division for 1/∛a. The second step is on ∛a itself, with an exact residual.
    let a = m * twos;
    let guess = inverse_cbrt_guess(m) * their_inverse_root;
    let inverse = (guess * (1.0 / 3.0)).mul_add((guess * guess).mul_add(-a * guess, 1.0), guess);
    let inverse_square = inverse * inverse;
    let root = a * inverse_square;
    let (square, square_low) = two_product(root, root);
    let residual = square_low.mul_add(root, square.mul_add(root, -a));
    let root = residual.mul_add(inverse_square * (-1.0 / 3.0), root);
    if x == 0.0 || !x.is_finite() { x } else { times_sign(root * power_of_two(rounded), x) }
}

/// x^(−2/3 − n).
#[derivative(x = (-2.0 / 3.0 - n as f64) * cbrt_slope(x, n + 1))]
fn cbrt_slope(x: f64, n: i32) -> f64 {
    let root = cbrt(x);
    over_power(1.0 / (root * root), x, n)
}

/// factor·xⁿ, a derivative of `powi`. The factor goes in first, since xⁿ alone may underflow. n may pass `i32::MIN`.
#[derivative(factor = 0.0, x = if n == 0 { 0.0 } else { monomial(factor * n as f64, x, n - 1) })]
pub(crate) fn monomial(factor: f64, x: f64, n: i64) -> f64 {
    let (mut base, rest) = if n < 0 { (1.0 / x, -n - 1) } else { (x, n - 1) };
    let mut product = factor * base;
    for bit in 0..5 {
        if (rest >> bit) & 1 == 1 {
            product *= base;
        }
        base *= base;
    }
    if n == 0 {
        factor
    } else if rest < 32 {
        product
    } else {
        general_power(factor, x, n as f64, 0.0)
    }
}

/// xⁿ for 0 < |n| < 32, by squaring, with the rounding errors carried along.
fn compensated_power(x: f64, n: i32) -> f64 {
    let inverse = 1.0 / x;
    let (base, count) = if n < 0 { (inverse, n.wrapping_neg()) } else { (x, n) };
    let base_low = inverse * inverse.mul_add(-x, 1.0);
    let mut high = base;
    let mut low = if n < 0 { base_low } else { 0.0 };
    for bit in (0..4).rev() {
        if count >> bit > 1 {
            let (square, error) = two_product(high, high);
            low = (high + high).mul_add(low, error);
            high = square;
            if (count >> bit) & 1 == 1 {
                let (product, error) = two_product(high, base);
                low = low.mul_add(base, if n < 0 { high.mul_add(base_low, error) } else { error });
                high = product;
            }
        }
    }
    if high == 0.0 || !high.is_finite() { high } else { high + low }
}

/// factor·x^(p − k). The factor goes in first, since the power alone may be out of range.
fn lowered_power(factor: f64, x: f64, p: f64, k: i32) -> f64 {
    let k = k as f64;
    if p == k {
        factor
    } else if p == k + 1.0 {
        factor * x
    } else if p == k + 2.0 {
        factor * x * x
    } else if p == k + 3.0 {
        factor * x * x * x
    } else if p == k - 1.0 {
        factor / x
    } else if p == k + 0.5 {
        factor * if x == f64::NEG_INFINITY { f64::INFINITY } else { x.sqrt().abs() }
    } else {
        general_power(factor, x, p, k)
    }
}

/// factor·x^(p − k) for a small whole k ≥ 0 other than p, without rounding p − k.
fn general_power(factor: f64, x: f64, p: f64, k: f64) -> f64 {
    let a = x.abs();
    let (ln_high, ln_low) = ln_extended(a);
    // Beyond this bound every power over- or underflows, or has base ±1 and must not meet 0·∞.
    let (exponent, exponent_low) = two_sum(clamp(p, -1e30, 1e30), -k);
    let (high, low) = two_product(exponent, ln_edges(a, ln_high));
    let magnitude = times_exp(factor, high, exponent.mul_add(ln_low, exponent_low.mul_add(ln_high, low)));

    let whole = nearest_even(p.abs()) == p.abs();
    let odd = is_odd(p.abs()) != is_odd(k);
    if x == 1.0 {
        factor
    } else if whole {
        if odd { times_sign(magnitude, x) } else { magnitude }
    } else if x < 0.0 && x > f64::NEG_INFINITY {
        f64::NAN
    } else {
        magnitude
    }
}

/// For a whole number a ≥ 0.
fn is_odd(a: f64) -> bool {
    nearest_even(0.5 * a) != 0.5 * a
}

/// A partial of x^p needs one more Taylor coefficient than the lesser of its orders in x and in p.
const FALLING_TERMS: usize = 5;

/// The derivative of x^p taken `in_x` times in x and `in_p` times in p: x^(p − in_x) times a polynomial in ln x.
#[derivative(
    x = if in_p == 0 && powf_is_flat(x, p, in_x) { 0.0 } else { powf_partial(x, p, in_x + 1, in_p) },
    p = powf_partial(x, p, in_x, in_p + 1)
)]
fn powf_partial(x: f64, p: f64, in_x: i32, in_p: i32) -> f64 {
    // The Taylor coefficients in p of p·(p − 1)···(p − in_x + 1).
    let mut falling = [0.0; FALLING_TERMS];
    falling[0] = 1.0;
    for step in 0..in_x {
        let factor = p - step as f64;
        for power in (1..FALLING_TERMS).rev() {
            falling[power] =
                if power as i32 > step { falling[power - 1] } else { falling[power] * factor + falling[power - 1] };
        }
        falling[0] = if step == 0 { p } else { falling[0] * factor };
    }
    // Horner's rule on Leibniz's formula. A zero coefficient must stay zero beside an infinite logarithm.
    let mut polynomial = falling[0];
    let mut ways = 1.0;
    for step in 1..in_p + 1 {
        polynomial = if polynomial == 0.0 { 0.0 } else { polynomial * ln(x) };
        ways *= (in_p + 1 - step) as f64;
        if step <= in_x {
            polynomial += if (step as usize) < FALLING_TERMS { ways * falling[step as usize] } else { f64::NAN };
        }
    }
    // A power that is zero or infinite in the limit decides the product, whatever the size of the polynomial.
    let vanishes = if x.abs() < 1.0 { p > in_x as f64 } else { x.abs() > 1.0 && p < in_x as f64 };
    // A zero that a branch gives would also remove an infinite slope of an argument, so the branch is taken only where it is needed.
    let has_infinite_logarithm = in_p > 0 && (x == 0.0 || x.abs() == f64::INFINITY);
    let in_the_limit = has_infinite_logarithm || (in_x > 0 && p.abs() > 1e30);
    if polynomial == 0.0 || (vanishes && in_the_limit) { 0.0 } else { lowered_power(polynomial, x, p, in_x) }
}

/// Whether x^p is a polynomial of degree at most `degree`, at a base where a zero slope may meet an infinite factor.
/// Elsewhere the slope is an ordinary zero, because it has a derivative in p.
fn powf_is_flat(x: f64, p: f64, degree: i32) -> bool {
    let mut polynomial = false;
    for n in 0..degree + 1 {
        polynomial = polynomial || p == n as f64;
    }
    polynomial && (x == 0.0 || !x.is_finite())
}
