//! Ways of using a long array, for any length `N` from 34.

pub const HELPERS: &str = "
    type V = [f64; N];
    struct State { u: V, time: f64, v: V }
    struct Particle { at: [f64; 2], alive: bool, hits: u32, mass: f32 }
    const RAMP: V = { let mut ramp = [0.5; N]; for i in 0..3 { ramp[i] = i as f64; } ramp };
    fn fill(y: &mut V, x: &V) { for i in 0..N { y[i] = x[i] * x[i]; } }
    fn scale(y: &mut [f64], by: f64) { for i in 0..y.len() { y[i] *= by; } }
    fn get(y: &[f64], i: usize) -> f64 { y[i] }
    fn set(y: &mut V, i: usize, value: f64) { y[i] = value; }
    fn fill_until(y: &mut V, x: &V) { for i in 0..N { if x[i] > 0.9 { return; } y[i] = x[i]; } }
    fn until(x: &V, end: f64) -> V { let mut y = [0.1; N]; for i in 0..N { if x[i] > end { return y; } y[i] = x[i]; } *x }
    fn level(x: &V) -> V { for i in 0..N { if x[i] > 0.9 { return [x[i]; N]; } } RAMP }
    fn smooth(mut y: V) -> V { for i in 1..N { y[i] = 0.5 * (y[i] + y[i - 1] * y[i]); } y }
    fn advance(s: &State) -> State { State { u: smooth(s.v), time: s.time + s.u[3], v: s.u } }
    fn first_high(g: &[V; 3]) -> V { for r in 0..20 { if g[r % 3][r] > 0.9 { return g[r % 3]; } } g[0] }
    fn row(g: &[V; 3], r: usize) -> V { g[r % 3] }
    fn twice(x: &V) -> V { let mut y = *x; scale(&mut y, 2.0); y }
    #[derivative(p = [3.0, p[1]])] fn odd(p: [f64; 2]) -> f64 { p[0] + p[1] }
    #[derivative(y = twice(y), c = 5.0 * c)] fn norm(y: &V, c: f64, k: usize) -> f64 { y[k] + c }
    #[derivative(a = spread(a * a))] fn spread(a: f64) -> V { let mut y = RAMP; scale(&mut y, a); y }
    #[derivative(a = get(&twice(&[a; N]), 3))] fn slow(a: f64) -> f64 { a }";

/// Statements that make `y` and `s` from `x`. Both `y` and `z` start as constants.
pub const CASES: &[&str] = &[
    // Any index, in any order.
    "for i in (3..N - 20).rev() { y[i] = x[i - 3] * x[i + 20]; }",
    "for i in 0..=k { y[i] = x[i] * x[i]; } y[0] = x[7]; y[N - 1] += y[2];",
    "for i in 0..N { s += x[i] * x[i]; y[i] = s; }",
    "for i in 1..N { y[i] = 0.5 * y[i - 1] + x[i] * x[i]; }",
    "for i in 0..N / 2 { y[2 * i] = x[i] * x[i]; y[2 * i + 1] = y[i] * x[i]; }",
    "for i in 1..N { y[i - 1] += x[i] * x[i]; y[i] += x[i]; y[5] *= x[i]; }",
    "for i in 0..N { y[(x[i] * 9.0 + 10.0) as usize] += x[i] * x[i]; }",
    "for i in 1..N { for j in 0..i - 1 { y[i] += x[i] * x[j]; } }",
    "for i in -4..30 { if i >= 0 { y[i as usize] = x[i as usize] * x[3] * (i as f64); } }",
    "y = *x; for i in 0..N + 9 { if i >= 20 { y[i - 20] *= x[i - 20]; } }",
    "y = *x; for i in 0..N / 2 { (y[i], y[N - 1 - i]) = (y[N - 1 - i] * y[i], y[i]); }",
    "y = *x; for i in 1..N { for j in 0..N - i { if y[j] > y[j + 1] { (y[j], y[j + 1]) = (y[j + 1], y[j]); } } }",
    "y = *x; for _ in 0..20 { for i in 0..N { y[i] = 0.5 * y[i] * x[i] + 0.3 * y[0]; } }",
    // Branches and early returns.
    "for i in 0..N { if x[i] > 0.0 { y[i] = x[i] * x[i]; } else { y[N - 1 - i] = y[i] + x[i]; } }",
    "if k > 2 { fill(&mut y, x); } if k > 99 { fill(&mut z, x); y = z; }",
    "let w; if k > 99 { w = smooth(*x); } else { w = twice(x); } y = smooth(w);",
    "fill(&mut z, x); y = if k > 2 { z } else { *x }; let r = if k > 99 { &z } else { &RAMP }; s = r[k - 29];",
    "let w = if k > 2 { *x } else { [x[0]; N] }; for i in 0..N { y[i] = w[i] * w[i]; }",
    "fill_until(&mut y, x);",
    "y = smooth(until(x, 0.9)); z = until(x, 2.0); s = z[k] * z[k];",
    "y = level(x);",
    "for i in 0..N { y[i] = x[i]; if y[i] > 0.9 { return y[i - 1] * y[i] * y[i + 1]; } }",
    // Copies, and references that are none.
    "fill(&mut y, x); let old = y; for i in 1..N { y[i] = old[i - 1] * old[i]; }",
    "for i in 0..N { let old = y; y[i] = x[i] * x[i]; s += old[i] * x[i] + old[i / 2]; }",
    "for i in 0..N { z[i] = x[i] * x[i]; y = z; }",
    "let old = y; for _ in 0..20 { for i in 0..N { s += old[i] * x[i]; } y[k] *= x[k]; }",
    "y = *x; for _ in 0..21 { for i in 1..N { z[i] = 0.5 * y[i - 1] * y[i] + 0.2; } (y, z) = (z, y); }",
    "y = *x; for _ in 0..20 { y = smooth(y); }",
    "y = smooth(smooth(smooth(smooth(smooth(smooth(*x))))));",
    "for i in 1..N { let before = get(&y, i - 1); set(&mut y, i, before * x[i] + x[0]); }",
    "fill(&mut y, x); let mut r: &[f64] = &y; if k > 2 { r = x; } s = r[k] * r[3];",
    // Arrays inside other types, and other types inside them.
    "let mut t = State { u: *x, time: 0.0, v: RAMP }; for _ in 0..19 { t = advance(&t); } (y, s) = (t.v, t.time);",
    "let mut t = (*x, 2.0, y); for i in 1..N { t.2[i] = t.0[i] * t.2[i - 1]; t.1 *= t.0[i]; } (_, s, y) = t;",
    "let mut g = [*x, y, RAMP]; g = [g[2], g[0], g[1]]; scale(&mut g[k % 3], x[2]); g[2] = g[k % 2]; y = g[2];",
    "let mut g = [*x; 3]; scale(&mut g[1], x[9]); let [_, row, _] = g; y = first_high(&g); g[1][4] = 0.0; s = row[4];",
    "let mut g = [*x; 3]; for r in 1..20 { let last = row(&g, r - 1); for i in 1..N { g[r % 3][i] = last[i - 1] * x[i]; } } y = g[1];",
    "let mut g = [*x; 3]; let old = g; for r in 0..20 { let was = old[r % 3]; g[r % 3][r] = 0.0; s += was[r] * was[1]; } y = g[1];",
    "let mut none = [[0.0; N]; 0]; none = []; fill(&mut y, x); s = none.len() as f64;",
    "let mut g = [y, z]; for i in 1..N { g[i % 2][i] = g[(i + 1) % 2][i - 1] * x[i]; } y = g[k % 2];",
    "fill(&mut z, x); let rows = [*x, z, RAMP]; for i in 0..N { y[i] = rows[i % 3][i] * rows[k % 3][i]; }",
    "let mut g = [[0.5; 5]; N]; for i in 1..N { for j in 0..5 { g[i][j] = g[i - 1][4 - j] * x[i]; } y[i] = g[i][k % 5]; }",
    "let mut p = [Particle { at: [0.0; 2], alive: false, hits: 1, mass: 2.0 }; N];
     for i in 0..N { p[i].at = [x[i], x[i] * x[i]]; p[i].alive = x[i] > 0.5; p[i / 2].hits += 1; p[i].mass *= i as f32; }
     for i in 0..N { let q = p[i]; if q.alive { y[i] = odd(q.at) * (q.hits as f64) + q.mass as f64; } }",
    "let mut order = [0_usize; N]; for i in 0..N { order[i] = i * 7 % N; } for i in 0..N { y[order[i]] = x[i] * x[i]; }",
    // Rules, none of which is its function's true derivative.
    "fill(&mut z, x); s = norm(&z, x[1], k) * norm(x, 2.0, 3);",
    "y = spread(x[1] * x[2]);",
    "for i in 0..N { y[i] = slow(x[i]) + slow(x[i]); }",
];

/// The body of a function of `x: &V` and `k: usize`, with these statements in the middle.
pub fn body(statements: &str) -> String {
    let start = "let (mut y, mut z, mut s) = ([0.25; N], [0.75; N], 0.0);";
    format!("{start} {statements} for i in 0..N {{ s += y[i] * y[i] * (i as f64); }} s")
}
