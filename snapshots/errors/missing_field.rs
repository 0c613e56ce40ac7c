pub struct P {
    mean: f64,
    scale: f64,
}

#[row]
pub fn f(x: f64) -> P {
    P { mean: x }
}
