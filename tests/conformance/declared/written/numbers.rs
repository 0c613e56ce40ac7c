//! Integers, casts, single precision and halves.

use rowjet_runtime::prelude::*;

#[row]
pub fn wrapping(a: i32, b: i64, c: u8, d: u32, e: u64) -> (i32, i64, u8, u32, u64) {
    (-a * a + i32::MAX, (b - i64::MAX).abs() >> c, (c + 200) * c << d, !d - 7 ^ d >> a, e * 0x9e37_79b9_7f4a_7c15 << b)
}

#[row]
pub fn division(a: i32, b: i32, c: u64, d: u8) -> (i32, i32, u64, u8) {
    (a / b, a % b, c % (d as u64 | 1), if d > 0 { 200 / d } else { 0 })
}

#[row]
pub fn to_integers(x: f64, y: f32) -> ([i32; 2], [i64; 2], [u8; 2], [u32; 2], [u64; 2]) {
    ([x as i32, y as i32], [x as i64, y as i64], [x as u8, y as u8], [x as u32, y as u32], [x as u64, y as u64])
}

#[row]
pub fn from_integers(a: i32, b: i64, c: u64, flag: bool) -> ([f64; 3], [f32; 3], [u64; 3], u8, i32) {
    (
        [a as f64, b as f64, c as f64],
        [a as f32, b as f32, c as f32],
        [a as u64, b as u64, flag as u64],
        a as u8,
        c as i32,
    )
}

/// Where a literal or a choice of literals meets an operator, nothing but the literal can say its type.
#[row(uniform(fixed))]
pub fn literals(flag: bool, fixed: bool, x: f32, n: u32) -> (f32, i64, u64, bool, f64, u8) {
    let single = (if flag { 0.1_f32 } else { 16777217.0 }) * 3.0;
    let wide = (if fixed { 1_i64 << 40 } else { i64::MIN }) / 3;
    let top = (if flag { u64::MAX } else { 5 }) > 1 << 33;
    (1.0 / single + (2.0 - x).abs(), wide, 1 << n, top, (0.1 - x) as f64, !(if flag { 1 } else { 2 }) / 3)
}

#[row(wrt(x, y), order = 2)]
pub fn mixed_precision(x: f32, y: f64) -> f64 {
    (x * x) as f64 * y
}

#[row(wrt(a, b), uniform(shift), order = 2)]
pub fn halves(a: f16, b: bf16, shift: f16) -> (f16, bf16, f32) {
    let product = a.to_f32() * b.to_f32() + shift.to_f32();
    (f16::from_f32(product), bf16::from_f32(product), product)
}

#[row(types(f32, f64), wrt(x), uniform(slope), order = 2)]
pub fn logistic<T: Real>(x: T, slope: T) -> T {
    T::of(2.0) * sigmoid(slope * x)
}

#[row(types(f16, bf16, u8, i64))]
pub fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}
