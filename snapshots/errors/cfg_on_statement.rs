#[row]
pub fn f(x: f64) -> f64 {
    let mut y = x;
    #[cfg(feature = "double")]
    {
        y *= 2.0;
    }
    y
}
