#[derivative(x = 2.0 * x * x)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[row(wrt(x))]
pub fn faulty(x: f64, is_cubed: bool) -> f64 {
    if is_cubed { cube(x) } else { x }
}
