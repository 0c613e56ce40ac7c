//! The language as people write it. Nothing here calls a method whose last bit `std` leaves open.
#![allow(missing_docs)]

use core::f64::consts::{self, LN_2 as LOG_TWO};
use std::f64;

use rowjet_runtime::prelude::*;

const WIDTH: usize = HALF * 2;
const HALF: usize = WEIGHTS.len() - 1;
const WEIGHTS: [f64; 3] = [0.25, -0.5, 1.0 / 3.0];
const FLAG: i32 = 1 << 1 | 1;
const _: () = assert!(WIDTH == 4);
const _: () = assert!(HALF == 2);

type Pair = (f64, f64);

/// A struct with the usual attributes.
#[derive(Clone, Copy, Debug)]
struct Point {
    /// Documented.
    x: f64,
    y: f64,
}

struct Metres(f64);

#[row]
pub fn literals(x: f64, n: i32) -> f64 {
    let single = 0.1;
    let product = single * x as f32;
    let wide = 3_000_000_000;
    let sum = wide + n as i64;
    let least = -2147483648;
    let methods = 2f64.sqrt() + -4.0_f64.sqrt() + (-4.0f64).abs() + 1e-3 + 1. + 0xff_u8 as f64 + 0b11 as f64;
    product as f64 + sum as f64 + n.max(least) as f64 + methods + (-7 / 2 + -7 % 2) as f64 + -0.1 as f32 as f64
}

#[row]
pub fn shadowing(x: f64, n: i32) -> f64 {
    let x = x + 1.0;
    let r#type = {
        let x = x * 2.0;
        x + n as f64
    };
    let n = n > 0;
    let sigmoid = sigmoid(x);
    if n { x + r#type } else { sigmoid }
}

#[row]
pub fn imports(x: f64, n: i32) -> f64 {
    use std::f64::consts::{PI, TAU as HALF};
    let inner = {
        use std::f64::consts::*;
        E
    };
    x.min(f64::MAX) * PI + HALF + inner + consts::SQRT_2 + LOG_TWO + f64::consts::LN_10 + ::std::f64::EPSILON
        - i32::MAX.min(n) as f64
        + rowjet_runtime::prelude::softplus::<f32>(0.1) as f64
}

#[row]
pub fn constants(x: f64, n: i32) -> f64 {
    let values = [x; LENGTH];
    const LENGTH: usize = EXTRA + WIDTH;
    const EXTRA: usize = 1;
    values[LENGTH - 1] * values.len() as f64 + WEIGHTS[(n + 3) as usize % WEIGHTS.len()]
}

#[row]
pub fn patterns(x: f64, n: i32) -> f64 {
    const LOW: i32 = -3;
    let first = match n {
        LOW => 0.5,
        FLAG => x,
        -2 | -1 => -x,
        k @ 0..2 => k as f64,
        k if k as f64 > x => 9.0,
        i32::MIN..=4 => 4.0,
        5.. => 5.0,
    };
    first
        + match x > 0.0 {
            true => 1.0,
            false => 2.0,
        }
}

fn larger<'a>(a: &'a f64, b: &'a f64) -> &'a f64 {
    if a > b { a } else { b }
}

fn total(table: &[f64], (a, b): &Pair, &scale: &f64) -> f64 {
    let mut sum = *a - b;
    for i in 0..table.len() {
        sum += table[i];
    }
    sum * scale
}

#[row]
pub fn references(x: f64, n: i32) -> f64 {
    let (y, array) = (n as f64, [x, 2.0]);
    let first = &x;
    let second = first;
    let [a, _] = &array;
    *second * *a + *larger(&x, &y) + total(&array, &(x, y), &2.0) + total(&array[..], &(y, x), first) + *&y
}

fn swap(a: &mut f64, b: &mut f64) {
    (*a, *b) = (*b, *a);
}

fn turn(point: &mut Point, all: &mut [f64; 2]) {
    swap(&mut point.x, &mut point.y);
    swap(&mut all[0], &mut point.x);
    all[1] *= 2.0;
}

fn turn_twice(point: &mut Point, all: &mut [f64; 2]) {
    turn(point, all);
    turn(&mut *point, all);
}

#[row]
pub fn updates(x: f64, n: i32) -> f64 {
    let (mut point, mut all) = (Point { x, y: n as f64 }, [1.0, x]);
    let before = point;
    turn_twice(&mut point, &mut all);
    point.x + 3.0 * point.y + 5.0 * all[0] + 7.0 * all[1] + before.x
}

#[row]
pub fn late_values(x: f64, n: i32) -> f64 {
    let y;
    let (a, b): (f64, f32);
    if n < 0 {
        y = x;
    } else if n == 0 {
        return 1.0;
    } else {
        y = 2.0;
    }
    match n {
        1 => (a, b) = (y, 0.1),
        _ => {
            a = -y;
            b = 0.2;
        }
    }
    a + b as f64
}

#[row]
pub fn destructuring(x: f64, n: i32) -> f64 {
    let ([first, .., last], Metres(length)) = ([x, 1.0, 2.0, n as f64], Metres(3.0));
    let Point { x: mut a, y: mut b } = Point { y: last, ..Point { x: first, y: 0.0 } };
    [a, b] = [b, a];
    (a, _) = (a * 2.0, 0);
    let nested = ((a, b), length);
    nested.0.0 - nested.0.1 * nested.1
}

#[row]
pub fn early_returns(x: f64, n: i32) -> f64 {
    let pair: (Pair, f64) = if n == 0 { (return 1.0, 2.0) } else { ((x, 3.0), 4.0) };
    let y = match n {
        1 => return x,
        _ => pair.0.1,
    };
    let _ = n != 2 || return 5.0;
    y + if n == 3 { return -x } else { pair.0.0 }
}

fn dot<T: Real, const N: usize>(a: [T; N], b: [T; N]) -> T {
    let mut sum = T::of(0.0);
    for i in 0..N {
        sum += a[i] * b[i];
    }
    sum
}

fn norm<T, const N: usize>(a: [T; N]) -> T
where
    T: Real,
{
    dot::<T, N>(a, a).sqrt()
}

fn shifted<const BY: i32>(n: i32) -> i32 {
    n + BY
}

#[row]
pub fn generics(x: f64, n: i32) -> f64 {
    norm([x, 1.0]) + norm::<f32, { HALF + 1 }>([0.1; 3]) as f64 + shifted::<-2>(n) as f64
}

#[row]
pub fn conversions(x: f64, n: i32) -> f64 {
    let casts = x as u8 as f64 + n as u8 as f64 + (x * 1e10) as i32 as f64 + (n > 0) as i32 as f64;
    casts + f64::from(n) + f64::from(1) + f64::from(x > 0.0) + f64::from(f16::from_f32(x as f32)) + f64::max(x, 1.0)
}

#[row]
pub fn loops(x: f64, n: i32) -> f64 {
    let mut sum = 0.0;
    for i in (-1..=n).rev() {
        for j in 0..3 {
            sum = sum * x + (i * j.min(1)) as f64;
        }
    }
    sum
}

/** A block doc comment. */
#[row]
#[inline]
#[rustfmt::skip]
pub(crate) fn attributes(x: f64, n: i32) -> f64 {
    #[allow(unused_mut)]
    let mut y = /* nested /* comment */ */ x;
    assert!(n < 100, "braces {{}} and a trailing comma",);
    y * n as f64
}

#[derivative(x = dot::<f64, 1>([2.0], [x]), y = 1.0,)]
fn parabola(x: f64, y: f64) -> f64 {
    x * x + y
}

#[row(wrt(x))]
pub fn ruled(x: f64, n: i32) -> f64 {
    parabola(x, n as f64)
}

#[row(types(f32, f64), wrt(x))]
pub fn real<T: Real>(x: T) -> T {
    let mut y = T::of(0.1).mul_add(x, T::PI).clamp(-T::of(3.0), T::MAX);
    y *= sigmoid(x) + log_add_exp(x, T::EPSILON);
    if y.is_finite() && y > x { -y.abs().sqrt() } else { T::of(y.to_f64().floor()) / T::LN_2 }
}

#[cfg(test)]
impl Point {}
