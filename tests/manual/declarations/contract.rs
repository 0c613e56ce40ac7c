#[row(wrt(scale, k, mu, s))]
pub fn at_the_edges(scale: f64, k: f64, mu: f64, s: f64, entry: f64, lo: f64, hi: f64) -> f64 {
    example!("let hazard");
    hazard - mass.ln()
}

#[row(wrt(a), allow(iteration))]
pub fn newton(a: f64) -> f64 {
    example!("while (x * x - a)");
    x
}
