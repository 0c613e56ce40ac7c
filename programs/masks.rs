//! Comparisons, and operations on the masks that they give.

use rowjet_runtime::prelude::*;

/// Whether `a == b`. It is false if either is NaN, and −0 equals +0.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn eq<T: PartialEq>(a: T, b: T) -> bool {
    a == b
}

/// Whether `a != b`. It is true if either is NaN, and −0 equals +0.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn ne<T: PartialEq>(a: T, b: T) -> bool {
    a != b
}

/// Whether `a < b`. It is false if either is NaN.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn lt<T: PartialOrd>(a: T, b: T) -> bool {
    a < b
}

/// Whether `a <= b`. It is false if either is NaN.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn le<T: PartialOrd>(a: T, b: T) -> bool {
    a <= b
}

/// Whether `a > b`. It is false if either is NaN.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn gt<T: PartialOrd>(a: T, b: T) -> bool {
    a > b
}

/// Whether `a >= b`. It is false if either is NaN.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn ge<T: PartialOrd>(a: T, b: T) -> bool {
    a >= b
}

/// Whether both masks are true.
#[row]
pub fn and(a: bool, b: bool) -> bool {
    a & b
}

/// Whether either mask is true.
#[row]
pub fn or(a: bool, b: bool) -> bool {
    a | b
}

/// Whether exactly one of two masks is true.
#[row]
pub fn xor(a: bool, b: bool) -> bool {
    a ^ b
}

/// Whether a mask is false.
#[row]
pub fn not(mask: bool) -> bool {
    !mask
}

/// A stored mask as it is, for its `any`, `all` and `count`.
///
/// Storing it writes 0 or 1 for every element, so a broadcast view is expanded to its full shape.
#[row]
pub fn mask(mask: bool) -> bool {
    mask
}

/// `a` where the mask is true, and `b` elsewhere, bit for bit.
#[row(types(f32, f64, f16, bf16, i32, i64))]
pub fn select<T>(mask: bool, a: T, b: T) -> T {
    if mask { a } else { b }
}
