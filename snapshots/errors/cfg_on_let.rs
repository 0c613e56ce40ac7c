#[row]
pub fn f(x: f64) -> f64 {
    #[cfg(debug_assertions)]
    let x = 0.0;
    x
}
