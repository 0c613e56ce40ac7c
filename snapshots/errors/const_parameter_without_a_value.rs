#[row]
pub fn f<const N: usize>(x: [f64; N]) -> f64 {
    x[0]
}
