//! Every statement, and every way to refuse a row.

use std::f64::consts::PI;

use rowjet_runtime::prelude::*;

const WEIGHTS: [f64; 3] = [0.25, -0.5, 1.0 / 8.0];
const LAST: usize = WEIGHTS.len() - 1;

#[derive(Clone, Copy)]
struct Corner {
    left: f64,
    top: f64,
}

fn double(x: &mut f64) {
    *x *= 2.0;
}

fn read(x: &f64) -> f64 {
    *x
}

#[row]
pub fn bindings(x: f64, n: i32) -> f64 {
    let x = x + 1.0;
    let late;
    if n > 0 {
        late = x;
    } else {
        late = -x;
    }
    let mut corner = Corner { left: x, top: 2.0 };
    corner.top -= late;
    double(&mut corner.left);
    let Corner { left: mut a, top: mut b } = corner;
    (a, b) = (b, a);
    let mut all = [a; 3];
    all[1] = b;
    all[LAST] /= 4.0;
    let [first, .., last] = all;
    let (whole, _) = split(x);
    first + 3.0 * all[1] + 5.0 * last + read(&whole)
}

fn split(x: f64) -> (f64, f64) {
    (x.floor(), x - x.floor())
}

#[row]
pub fn operators(x: f64, n: i32) -> f64 {
    let mut bits = (n & 6 | 1) ^ !n;
    bits <<= 2;
    bits >>= 1;
    bits %= 7;
    bits += n / 2 - n % 3 + (n << 1) + (n >> 1);
    let flag = (x < 0.0 || x >= 2.0) && !(n == 1) && n != 2 && x <= 9.0;
    let casts = x as u8 as f64 + n as u8 as f64 + x as f32 as f64 + flag as i32 as f64;
    casts + f64::from(bits) + f64::from(0.5_f32) + i64::from(n) as f64
}

#[row]
pub fn choices(x: f64, n: i32) -> f64 {
    const LOW: i32 = -3;
    let by_number = match n {
        LOW => 0.5,
        -2 | -1 => -x,
        k @ 0..2 => k as f64,
        k if k as f64 > x => return 9.0,
        2..=4 => 4.0,
        _ => 5.0,
    };
    let by_sign = match x > 0.0 {
        true => 10.0,
        false => 20.0,
    };
    if n == 0 {
        by_number
    } else if n == 1 {
        by_sign
    } else {
        by_number + by_sign
    }
}

#[row]
pub fn loops(x: f64, n: i32) -> f64 {
    let mut sum = 0.0;
    for i in (-1..=n).rev() {
        for j in 0..3 {
            sum = 0.5 * sum + x * WEIGHTS[j] + i as f64;
        }
    }
    for i in 1..=40 {
        sum += i as f64;
    }
    for i in (0..2).rev() {
        sum = 2.0 * sum + i as f64;
    }
    let own = [x, 2.0, 3.0];
    sum + WEIGHTS[n.abs() as usize % 3] * own[n.abs() as usize % own.len()]
}

#[row]
pub fn constants(x: f64, n: i32) -> f64 {
    use std::f32::consts::E;
    let floats = x.min(f64::MAX) * PI + f64::EPSILON + E as f64 + f32::EPSILON as f64;
    floats + (i32::MIN.max(n) as f64 + u8::MAX as f64 + u64::BITS as f64)
}

#[row]
pub fn integer_methods(x: f64, n: i32) -> f64 {
    let plain = n.abs() + n.signum() + n.min(1) + n.max(2) + n.clamp(-1, 1);
    let wrapped = n.wrapping_add(i32::MAX).wrapping_mul(3).wrapping_sub(i32::MIN).wrapping_neg();
    x + plain as f64 + wrapped as f64
}

fn half<T: Real>(x: T) -> T {
    x / T::of(2.0) + T::PI * T::EPSILON
}

fn widened<T: Real>(x: T) -> f64 {
    x.to_f64() + x.to_f32() as f64
}

fn shifted<const BY: i32>(n: i32) -> i32 {
    n + BY
}

#[row]
pub fn generics(x: f64, n: i32) -> f64 {
    widened(half(x)) + widened(half::<f32>(1.0)) + shifted::<2>(n) as f64
}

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

#[derivative(a = 0.5 / root(a))]
fn root(a: f64) -> f64 {
    newton_sqrt(a)
}

#[row(wrt(x), order = 2)]
pub fn fourth_root(x: f64) -> f64 {
    root(root(x))
}

#[derivative(x = [[x[1], x[0], 0.0], [0.0, 0.0, held]], held = [0.0, 0.0])]
fn shaped_rule(x: [f64; 3], held: f64) -> [f64; 2] {
    [x[0] * x[1], held * x[2]]
}

/// Its rule holds `held` fixed although the value depends on it, which `check` must notice.
#[row(wrt(x, held))]
pub fn ruled(x: [f64; 3], held: f64) -> f64 {
    let both = shaped_rule(x, held);
    both[0] + both[1]
}

#[row]
pub fn refusals(at: usize, divisor: i32, high: f64, table: &[i32]) -> f64 {
    (table[at] / divisor) as f64 + 0.5_f64.clamp(0.0, high)
}

#[row(wrt(x))]
pub fn edges(x: f64) -> [f64; 4] {
    [if x > 0.0 { x.ln() } else { 0.0 }, (x - 1.0).max(0.0).sqrt(), x.max(0.0), x.abs()]
}

#[row]
pub fn unfused(a: f64, b: f64, c: f64) -> [f64; 3] {
    [a * b + c, a.mul_add(b, c), a - a]
}

#[cfg(test)]
impl Corner {}
