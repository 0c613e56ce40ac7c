//! Loops, `match`, `return` and checks.

use rowjet_runtime::prelude::*;

#[row(wrt(x), order = 3)]
pub fn geometric(x: f64, terms: u32) -> f64 {
    assert!(terms <= 100, "too many terms");
    let mut sum = 0.0;
    for _ in 0..terms {
        sum = sum * x + 1.0;
    }
    sum
}

#[row(wrt(rate, start), order = 2)]
pub fn compound(rate: f64, start: f64) -> f64 {
    let mut amount = start;
    for _ in 0..1000 {
        amount *= 1.0 + rate / 1000.0;
    }
    amount
}

#[row(wrt(a), order = 2)]
pub fn heron(a: f64) -> (f64, i32) {
    assert!(a > 0.0 && a < 1e6);
    let mut root = 1.0 + a;
    for step in 1..=60 {
        let next = 0.5 * (root + a / root);
        if (next - root).abs() <= 1e-15 * root {
            return (next, step);
        }
        root = next;
    }
    (root, -1)
}

#[row(wrt(a, b), order = 1)]
pub fn fibonacci(mut a: f64, mut b: f64, steps: u8) -> f64 {
    for _ in 0..steps {
        (a, b) = (b, a + b);
    }
    a
}

#[row(wrt(x), order = 1)]
pub fn rotate(x: [f64; 3], steps: i32) -> [f64; 3] {
    let [mut a, mut b, mut c] = x;
    for _ in -2..steps.min(9) {
        (a, b, c) = (b, c, a);
    }
    [a, b, c]
}

#[row(wrt(x), order = 2)]
pub fn first_pair_above(x: f64, entries: &[f64]) -> f64 {
    for i in (0..entries.len()).rev() {
        assert!(entries[i] != 0.0, "a zero entry");
        for j in 0..i {
            assert!(entries[j] != entries[i], "a repeated entry");
            if entries[i] * entries[j] > x {
                return x * x * entries[j];
            }
        }
    }
    -x
}

#[row(wrt(x), order = 2)]
pub fn link(x: f64, kind: i64) -> f64 {
    match kind {
        0 => x,
        1 | 3 => x * x,
        -9..=-1 if x > 0.0 => 1.0 / x,
        4 => return 7.0,
        other => x * other as f64,
    }
}

#[row(wrt(x), uniform(base, steps), order = 1)]
pub fn hoisted_loop(x: f64, base: f64, steps: u32) -> f64 {
    assert!(steps < 50, "too many steps");
    let mut power = 1.0;
    for _ in 0..steps {
        power *= base;
    }
    power * x
}

/// A row that does not reach the loop must not run it.
#[row]
pub fn loop_not_reached(count: u64) -> u64 {
    if count > 20 {
        return 0;
    }
    let mut factorial = 1;
    for k in 1..=count {
        factorial *= k;
    }
    factorial
}

fn pop(stack: &mut [usize; 3]) -> usize {
    stack[1] = stack[0] % 2;
    1
}

/// The array is read after its index has changed it.
#[row]
pub fn index_that_assigns(x: [f64; 2], top: usize) -> f64 {
    let mut stack = [top, 0, 0];
    x[stack[pop(&mut stack)]]
}
