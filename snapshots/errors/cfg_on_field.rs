pub struct P {
    a: f64,
    #[cfg(unix)]
    b: f64,
}

#[row]
pub fn f(p: P) -> f64 {
    p.a
}
