//! Closures, and functions as values.

fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

fn borrowed(f: &impl Fn(f64) -> f64, x: f64) -> f64 {
    twice(f, x)
}

fn newton<T: Copy, F>(step: F, guess: T) -> T
where
    F: Fn(T) -> T,
{
    step(step(guess))
}

fn scaled(by: f64) -> impl Fn(f64) -> f64 {
    move |x| by * x
}

fn composed(f: impl Fn(f64) -> f64, g: fn(f64) -> f64) -> impl Fn(f64) -> f64 {
    move |x| g(f(x))
}

fn cube(x: f64) -> f64 {
    x * x * x
}

fn repeated(count: usize, mut f: impl FnMut(usize) -> bool) {
    for i in 0..count {
        if !f(i) {
            return;
        }
    }
}

fn add_all(sums: &mut [f64], by: f64) {
    let mut add = |i: usize| sums[i] += by;
    repeated(2, |i| {
        add(i);
        true
    });
}

pub fn captures(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    let k = n as f64;
    let f = |y: f64| y * x + k + t.len() as f64;
    let k = 2.0;
    f(k) + twice(f, x) + borrowed(&f, 0.5)
}

pub fn moved(x: f64, _: &[f64], _: usize, _: usize) -> f64 {
    let mut a = x;
    let f = move || a * a;
    a += 1.0;
    f() * a
}

pub fn inferred(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let square = |y| y * y;
    let pair = |(a, b)| a - b;
    let at = |i| t[i];
    square(x) + pair((x, 0.25)) + at(m)
}

pub fn inferred_late(x: f64, _: &[f64], _: usize, _: usize) -> f64 {
    let narrow = x as f32;
    let single = newton(|y| y * narrow, 0.3);
    newton(|y| y * x, 0.3) + f64::from(single.signum())
}

pub fn returned(x: f64, _: &[f64], _: usize, _: usize) -> f64 {
    composed(scaled(x), cube)(0.7) + twice(f64::abs, -x) + twice(cube, x)
}

pub fn nested(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let outer = |a: f64| {
        let inner = |b: f64| {
            if b > 0.5 {
                return a * b;
            }
            a + x
        };
        inner(a) + inner(x)
    };
    outer(n as f64)
}

pub fn changing(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut total = 0.0;
    let mut calls = 0;
    let mut add = |y: f64| {
        if y > 0.0 {
            total += y * x;
        }
        calls += 1;
    };
    add(x);
    for &y in t {
        add(y);
    }
    if n > m {
        add(2.0);
    }
    total + calls as f64
}

pub fn changing_in_a_helper(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut total = x;
    let mut v = vec![x; n];
    repeated(n, |i| {
        v[i] *= total;
        total += t[i];
        i < m
    });
    total + v.iter().sum::<f64>()
}

pub fn changing_a_parameter(x: f64, _: &[f64], _: usize, _: usize) -> f64 {
    let mut a = [x, 1.0, 2.0];
    add_all(&mut a, x);
    add_all(&mut a[1..], x * x);
    a[0] * a[1] + a[2]
}

pub fn references(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let mut a = [x; 4];
    let chosen = &mut a[m % 4];
    if n > 1 {
        *chosen *= x;
    }
    let old = std::mem::replace(&mut a[0], 3.0);
    a[0] + a[1] + 2.0 * a[2] + a[3] * old
}

pub fn listed(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    let functions: [fn(f64) -> f64; 3] = [f64::sqrt, cube, |y| y + 1.0];
    let parts = [t, &t[n / 2..]];
    functions.iter().take(n).map(|f| f(x)).sum::<f64>() + parts.iter().map(|part| part.len() as f64).sum::<f64>()
}

pub fn chosen(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let link: fn(f64) -> f64 = match m {
        0 => cube,
        1 => |y| (y - 0.1).sqrt(),
        _ => f64::abs,
    };
    let y = if m == 1 { x } else { -x };
    t.iter().take(n).fold(link(y), |sum, entry| sum + entry * twice(link, y))
}
