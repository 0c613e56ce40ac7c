//! Declarations that rustc compiles too. In each, `f` takes a variable, a table of `n` entries, `n` and `m`.

#![allow(unused_variables, clippy::needless_range_loop, clippy::ptr_arg, clippy::useless_vec, clippy::manual_memcpy)]
#![allow(clippy::unnecessary_to_owned, clippy::needless_late_init)]

use super::Case;

macro_rules! cases {
    ($($name:ident { $($item:tt)* })*) => {
        $(mod $name { $($item)* })*
        pub const CASES: &[Case] =
            &[$(Case { name: stringify!($name), source: stringify!($($item)*), compiled: $name::f }),*];
    };
}

cases! {
    changed_in_place {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut u = t.to_vec();
            for _ in 0..m {
                for i in 1..u.len() { u[i] = 0.5 * u[i] + x * u[i - 1]; }
            }
            if u.is_empty() { x } else { u[u.len() - 1] }
        }
    }
    cloned_before_a_sweep {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut u: Vec<f64> = t.to_vec();
            let first = u.clone();
            for _ in 0..m {
                let old = u.clone();
                for i in 1..n.wrapping_sub(1) { u[i] = old[i] + x * (old[i - 1] - 2.0 * old[i] + old[i + 1]); }
            }
            u[n / 2] + first[n / 2]
        }
    }
    swapped {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut u = t.to_vec();
            let mut v = vec![x; n];
            for step in 0..m {
                for i in 1..n { v[i] = x * u[i - 1] + 0.5 * u[i]; }
                if step % 3 == 0 { (u, v) = (v, u); } else { std::mem::swap(&mut u, &mut v); }
            }
            u[n / 2] - v[n / 3]
        }
    }
    swapped_with_another_length {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut u = vec![x; n];
            let mut v = vec![1.0; m];
            let mut s = 0.0;
            for _ in 0..n % 4 + 1 {
                for i in 0..u.len() { u[i] *= x; s += u[i]; }
                std::mem::swap(&mut u, &mut v);
            }
            s + u.len() as f64
        }
    }
    grown_by_a_helper {
        fn longer(v: &Vec<f64>, x: f64) -> Vec<f64> {
            let mut w = vec![x; v.len() + 1];
            for i in 0..v.len() { w[i + 1] += x * v[i]; }
            w
        }
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut v = vec![x, 2.0];
            for i in 0..n {
                if t[i] > -0.5 { v = longer(&v, x); }
            }
            v[v.len() - 1] + v[m]
        }
    }
    borrowed_by_helpers {
        fn scale(v: &mut [f64], by: f64) {
            for i in 0..v.len() {
                if i == 100 { return; }
                v[i] *= by;
            }
        }
        fn total(v: &[f64]) -> f64 {
            let mut s = 0.0;
            for i in (0..v.len()).rev() { s += v[i]; }
            s
        }
        fn doubled(mut v: Vec<f64>) -> Vec<f64> { scale(&mut v, 2.0); v }
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut v = t.to_vec();
            let mut short = [x; 3];
            for _ in 0..m % 5 { scale(&mut v, x); scale(&mut short, x); }
            total(&doubled(v.clone())) + total(&v) + total(&short.to_vec()) + total(&vec![x; m])
        }
    }
    chosen_at_run_time {
        fn made(x: f64, t: &[f64], m: usize) -> (Vec<f64>, f64) {
            if m == 0 { return (t.to_vec(), 1.0); }
            for k in 0..m {
                let mut w = vec![x; k + t.len()];
                w[0] = x * x;
                if k == 3 { return (w, x); }
            }
            (vec![x, 1.0, 2.0], 3.0)
        }
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let (v, y) = made(x, t, m);
            let w = if n > 100 { let mut w = vec![x; 1000 * m]; w[1] = y; w } else { v.clone() };
            let mut s = 0.0;
            for i in 0..v.len() { s += v[i] * w[i]; }
            let late;
            if m > 2 { late = vec![x; n]; } else { late = w; }
            s + late.len() as f64
        }
    }
    of_aggregates {
        #[derive(Clone)]
        struct Point { at: [f64; 2], seen: bool, visits: u32 }
        #[derive(Clone)]
        struct State { points: Vec<Point>, wide: Vec<[f64; 40]>, total: f64 }
        fn visit(state: &mut State, k: usize, x: f64) {
            state.points[k].at[k % 2] += x;
            state.points[k].seen = true;
            state.points[k].visits += 1;
            state.wide[k][(7 * k) % 40] = x * state.total;
            state.total += x;
            if k == 2 { state.wide = vec![state.wide[k]; state.wide.len() + 1]; }
        }
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let point = Point { at: [x, 1.0], seen: false, visits: 0 };
            let mut state = State { points: vec![point; n], wide: vec![[x; 40]; n], total: 1.0 };
            let before = state.clone();
            for k in 0..m { visit(&mut state, k % 5, x); }
            let mut s = before.points[0].at[0] + state.wide.len() as f64;
            for i in 0..n {
                if state.points[i].seen { s += state.points[i].at[1] * state.points[i].visits as f64 + state.wide[i][14]; }
            }
            s
        }
    }
    nested {
        fn shift(row: &mut [f64], by: f64) { for j in 0..row.len() { row[j] += by; } }
        fn corner(a: &[Vec<f64>]) -> f64 { a[a.len() - 1][a[0].len() - 1] }
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut a = vec![vec![x; m]; n];
            for i in 1..n {
                a[i] = a[i - 1].clone();
                shift(&mut a[i], t[i]);
                for j in 1..m { a[i][j] += 0.1 * x * a[i - 1][j - 1]; }
            }
            let b = a.clone();
            a[0][0] = 5.0;
            corner(&a) + corner(&b) + b[0][0]
        }
    }
    triangular_and_flat {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut l = vec![0.0; n * m];
            let mut s = 0.0;
            for i in 0..n.min(9) {
                for j in 0..=i { l[i * m + j] += x * t[j]; }
                for k in 0..i { s += l[i * m + k] * l[k * m + k]; }
            }
            s
        }
    }
    indexed_by_data {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut bins = vec![0.0; m];
            let mut order = vec![0_usize; n];
            for i in 0..n { order[n - 1 - i] = (t[i].abs() * 3.0) as usize; }
            for i in 1..n { bins[order[i - 1]] += x * t[i]; }
            let mut s = 0.0;
            for k in 0..m as u32 { s += bins[k as usize] * bins[k as usize]; }
            s
        }
    }
    short_enough_for_any_capacity {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut u = vec![x; 3];
            let mut v = vec![x; n % 7 + 1];
            for i in 0..m { u[i % 3] *= v[i % (n % 7 + 1)]; v[0] = u[1] + x; u[2] = 0.5 * x; u[1] *= 0.5; }
            u[1] + v[0]
        }
    }
    made_in_some_iterations {
        pub fn f(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
            let mut v = vec![x; 2];
            let mut s = 0.0;
            for i in 0..n {
                if m == 4 { v = vec![x * x; n]; v[i] = 1.0; }
                s += v[0];
            }
            s
        }
    }
}
