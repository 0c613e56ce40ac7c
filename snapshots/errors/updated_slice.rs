#[row(slices(x))]
pub fn f(x: &mut [f64]) {
    x[0] = 1.0;
}
