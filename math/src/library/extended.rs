//! Sums and products together with their rounding errors.

/// Adding this to a number below 2^51 rounds it to an integer, and leaves that integer in the low bits of the sum.
pub(crate) const ROUNDER: f64 = 1.5 / f64::EPSILON;

/// a + b, rounded, and what the rounding lost.
pub(crate) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The same in half the operations, where `a` is zero or has no smaller exponent than `b`.
pub(crate) fn ordered_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// a·b, rounded, and what the rounding lost.
pub(crate) fn two_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// The power of two whose biased exponent is in the low bits of `rounded`, a sum with `ROUNDER`.
pub(crate) fn power_of_two(rounded: f64) -> f64 {
    f64::from_bits(rounded.to_bits() << 52)
}

/// 0, for a slope that only tends to it. The generator takes a literal `0.0` in a branch for a part that is constant, and would
/// let it remove an infinite slope of the argument.
pub(crate) fn limiting_zero() -> f64 {
    let zero: f64 = 0.0;
    intrinsic!(opaque, zero)
}
