fn twice(x: f64) -> f64 {
    [x].map(twice)[0]
}

#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    twice(x)
}
