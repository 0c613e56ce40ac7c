pub struct Point {
    pub x: f64,
    pub jacobian: f64,
}

#[row(wrt(x))]
pub fn f(x: f64, out: &mut Vec<Point>) {
    out.push(Point { x, jacobian: 1.0 });
}

#[row(wrt(x))]
pub fn g(x: f64, dense: &mut Vec<f64>) -> f64 {
    dense.push(x);
    x
}
