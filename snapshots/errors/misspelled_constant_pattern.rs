const LOGIT: i32 = 0;

#[row]
pub fn f(x: f64, n: i32) -> f64 {
    match n {
        LOGTI => sigmoid(x),
        _ => x,
    }
}
