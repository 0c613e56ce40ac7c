#[row(wrt(x))]
pub fn f(x: f64, out: &mut Vec<u32>) -> bool {
    out.push(x as u32);
    x > 0.0
}
