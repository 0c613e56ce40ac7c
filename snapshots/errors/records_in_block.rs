#[row(per_row(x))]
pub fn f(x: f64, out: &mut Vec<f64>) {
    out.push(x);
}
