fn add(a: &mut f64, b: &mut f64) {
    *a += *b;
}

#[row]
pub fn f(x: f64) -> f64 {
    let (y, mut z) = (x, x);
    add(&mut y, &mut z);
    y
}
