fn a(x: f64) -> f64 {
    b(x)
}

fn b(x: f64) -> f64 {
    a(x)
}
