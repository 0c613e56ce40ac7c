#[row(wrt(x))]
pub fn one_side(x: f64) -> f64 {
    let series = |x: f64| (1..40).map(|n| x.powi(n) / f64::from(n)).sum::<f64>();
    example!("series(x)");
}

#[row]
pub fn positive(scale: f64) -> f64 {
    example!("the scale is");
    scale
}
