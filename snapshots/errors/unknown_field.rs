pub struct P {
    mean: f64,
    scale: f64,
}

#[row]
pub fn f(p: P) -> f64 {
    p.sigma
}
