#[row]
pub fn f(x: &[f64], out: &mut Vec<&[f64]>) {
    out.push(x);
}
