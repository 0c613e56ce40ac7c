#[row]
pub fn f(x: f64, offsets: &mut Vec<f64>) {
    offsets.push(x);
}
