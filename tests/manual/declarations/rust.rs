#[row(wrt(beta))]
pub fn iterators(beta: [f64; 2], x: [f64; 2], observed: &[f64]) -> f64 {
    let mut loss = 0.0;
    example!("observed.iter()");
    loss
}

#[row(wrt(y))]
pub fn slices(y: [f64; 4], state: &mut [f64; 3]) -> f64 {
    example!("y.windows(2)");
    rises + doubled[2]
}

example!("impl Mul<f64>");

#[row(wrt(step))]
pub fn operators(gut: f64, blood: f64, step: f64) -> f64 {
    (State { gut, blood } * step).blood
}
