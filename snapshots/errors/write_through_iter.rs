#[row]
pub fn f(x: f64, t: &[f64]) -> f64 {
    let mut a = [x; 3];
    for y in a.iter() {
        *y += 1.0;
    }
    a[0]
}
