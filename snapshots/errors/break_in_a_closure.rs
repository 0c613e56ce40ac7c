#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    loop {
        t.iter().for_each(|_| break);
        return x;
    }
}
