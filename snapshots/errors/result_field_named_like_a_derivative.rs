pub struct Moments {
    second: f64,
    third: f64,
}

#[row(wrt(x))]
pub fn f(x: f64) -> Moments {
    Moments { second: x * x, third: x * x * x }
}
