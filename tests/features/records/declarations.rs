//! Programs that push records, read slices or store dense partials. rustc compiles them too, as the reference.

use rowjet_runtime::prelude::*;

fn push_unless_seven<T>(key: u32, record: T, out: &mut Vec<T>) {
    if key != 7 {
        out.push(record);
    }
}

/// Pushes before, inside and after a nest of loops, which it may leave early.
#[row(uniform(most))]
pub fn divisors(n: u32, most: usize, found: &mut Vec<u32>) -> bool {
    assert!(n != 1000, "1000 is refused");
    if n == 0 {
        return false;
    }
    found.push(n);
    for d in 2..n {
        if n / d * d == n {
            for power in 1..=d % 3 {
                push_unless_seven(d, d * power, found);
                if found.len() >= most {
                    return false;
                }
            }
        }
    }
    for last in 0..2 {
        found.push(last);
    }
    true
}

pub struct Sample {
    pub step: u8,
    pub rising: bool,
    pub half: f16,
}

/// Records of several fields and sizes, and no result.
#[row(types(f32, f64), slices(moves))]
pub fn walk<T: Real>(start: T, moves: &[T], path: &mut Vec<([T; 3], Sample)>) {
    let mut x = start;
    for step in 0..moves.len() {
        let next = x + moves[step];
        if next > T::of(0.0) {
            let sample = Sample { step: step as u8, rising: next > x, half: f16::from_f32(next.to_f32()) };
            path.push(([x, next, x * next], sample));
        }
        x = next;
    }
}

/// A record too long to stage, and a loop that is unrolled only at the second attempt.
#[row]
pub fn wide(x: [f64; 20], lines: &mut Vec<[[f64; 25]; 2]>) {
    for i in 0..20 {
        if i == 1 || i == 18 {
            lines.push([[i as f64; 25], [0.5; 25]]);
        }
        if x[i] > 0.33 {
            return;
        }
    }
}

/// A record that fills whole sectors, for as many rows as it takes to need every level of the scan.
#[row]
pub fn repeat(x: f64, times: u8, copies: &mut Vec<[f64; 2]>) {
    for copy in 0..times {
        copies.push([x, copy as f64]);
    }
}

#[row(wrt(x), slices(coefficients, weights))]
pub fn weighted(coefficients: &[f64], x: f64, weights: &[f32], shared: &[f64]) -> f64 {
    let mut sum = shared[0];
    for i in 0..coefficients.len() {
        sum = sum * x + coefficients[i] * f64::from(weights[i]);
    }
    sum
}

#[row(wrt(x, y), order = 0, dense((y), (x, x), (x, y)))]
pub fn pair(x: [f64; 2], y: f64) -> [f64; 2] {
    [x[0] * x[0] * x[1], x[1] * y]
}

/// The terms of the series of exp(x·y), each made from the last by a loop that may leave early, and their sum.
#[row(wrt(x, y), order = 4, contract(hessian, third, fourth), partials((x, y)), dense((), (y), (x, x)))]
pub fn series(x: f64, y: f64, count: u32, terms: &mut Vec<f64>) -> f64 {
    let mut term = 1.0;
    let mut sum = 0.0;
    for k in 0..count {
        push_unless_seven(k, term, terms);
        sum += term;
        if terms.len() == 9 {
            return sum;
        }
        term = term * x * y / f64::from(k + 1);
    }
    sum
}

pub struct Crossing {
    pub at: f64,
    pub kind: u8,
    pub slopes: [f32; 2],
}

/// Each push has other derivatives that are always zero. There is no result, and two numbers are updated.
#[row(wrt(a, b), order = 2, contract(hessian), dense((b), (a, b)), uniform(b))]
pub fn crossings(a: f64, b: f64, levels: &[f64], seen: &mut u32, total: &mut f64, found: &mut Vec<Crossing>) {
    if a > 0.0 {
        found.push(Crossing { at: a.sqrt(), kind: 0, slopes: [1.0, 2.0] });
    }
    for i in 0..levels.len() {
        if levels[i] > *total && *seen < 5 {
            let at = (levels[i] - a) / b;
            found.push(Crossing { at, kind: 1, slopes: [(a * b) as f32, 0.0] });
            *seen += 1;
            *total += 0.25;
        }
    }
}

/// Records with no floats have no derivatives, and a contraction then has no records.
#[row(wrt(x), order = 2, contract(hessian))]
pub fn cube_with_steps(x: f64, steps: &mut Vec<u8>) -> f64 {
    for step in 0..x as u8 {
        steps.push(step);
    }
    x * x * x * steps.len() as f64
}

/// Its second derivatives have no entries.
#[row(wrt(x), order = 2, contract(hessian), types(f32, f64))]
pub fn doubled<T: Real>(x: T, out: &mut Vec<T>) {
    out.push(x + x);
}
