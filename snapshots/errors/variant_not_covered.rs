enum Family {
    Normal(f64),
    Poisson,
}

#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    match (Family::Normal(x), t.first()) {
        (Family::Normal(sd), _) => sd,
        (_, None) => x,
    }
}
