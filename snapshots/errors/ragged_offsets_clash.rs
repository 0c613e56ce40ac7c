#[row(ragged(x))]
pub fn f(x: &[f64], x_offsets: usize) -> f64 {
    x[x_offsets]
}
