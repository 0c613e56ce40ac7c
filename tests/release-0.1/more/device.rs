//! A program for each rule of the CUDA header.

#[row(wrt(x, y), uniform(y), order = 4, contract(hessian, third, fourth), partials((x, y)), dense((x), (y, y)))]
pub fn cubic(x: f64, y: f64) -> f64 {
    assert!(x >= 0.0, "x is negative");
    cube(x + y) * (x + y)
}

#[row(wrt(x))]
pub fn several(x: [f64; 2], q: (f32, bool)) -> ([f64; 2], bool) {
    ([x[0] * x[1], x[0] + x[1] + q.0 as f64], q.1)
}

#[row]
pub fn scalars(a: u8, b: i32, c: u32, d: i64, e: u64, f: usize, g: f16, h: bf16) -> (f16, usize) {
    (g, f)
}

#[row(types(f32, f64, bool))]
pub fn same<T>(x: T) -> T {
    x
}

#[row]
pub fn bump(x: &mut f64, table: &[f64]) {
    *x += table[0];
}

#[row(slices(own))]
pub fn first(own: &[f64]) -> f64 {
    own[0]
}

#[row(per_row(at), per_column(x))]
pub fn gather(at: usize, x: &[f64]) -> f64 {
    x[at]
}

#[row(taylor(x))]
pub fn square(x: &[f64]) -> f64 {
    x[0] * x[0]
}

pub struct Awkward {
    pub refused: f64,
    pub class: f64,
    pub N: f64,
    pub rj_own: f64,
    pub η: f64,
}

#[row]
pub fn names(x: f64) -> Awkward {
    Awkward { refused: x, class: x, N: x, rj_own: x, η: x }
}
