#[row]
pub fn f(x: f32, out: &mut Vec<f64>) {
    out.push(x);
}
