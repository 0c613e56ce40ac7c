#[row]
pub fn f(x: f64) -> f64 {
    let a = exp(x);
    let b = 2 * x;
    let c = x.erf();
    a + b + c + d
}
