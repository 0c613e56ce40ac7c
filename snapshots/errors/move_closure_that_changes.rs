#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let mut sum = x;
    t.iter().for_each(move |y| sum += y);
    sum
}
