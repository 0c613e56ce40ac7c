#[row(wrt(x), order = 2)]
pub fn squares(x: [f64; 2]) -> [f64; 2] {
    x.map(|x| x * x)
}

#[row(wrt(eta), order = 2)]
pub fn choice(eta: [f64; 3], counts: [f64; 3]) -> f64 {
    let log_total = log_add_exp(log_add_exp(eta[0], eta[1]), eta[2]);
    eta.iter().zip(counts).map(|(eta, count)| count * (log_total - eta)).sum()
}
