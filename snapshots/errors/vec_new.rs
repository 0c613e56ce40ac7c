#[row]
fn f(x: f64) -> f64 {
    let v: Vec<f64> = Vec::new();
    let w: Vec<f64> = vec![];
    x
}
