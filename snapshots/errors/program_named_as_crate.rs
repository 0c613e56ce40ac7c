#[row]
pub fn rowjet_runtime(x: f64) -> f64 {
    x
}

#[row]
pub fn rowjet(x: f64) -> f64 {
    x
}
