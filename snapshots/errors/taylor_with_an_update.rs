#[row(taylor(x))]
fn f(x: &[f64], calls: &mut u32) -> f64 {
    *calls += 1;
    x[0]
}
