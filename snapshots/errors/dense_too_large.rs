#[row(wrt(x), order = 0, dense((x, x, x, x)))]
pub fn f(x: [f64; 40]) -> f64 {
    x[0]
}
