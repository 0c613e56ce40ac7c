#[row]
pub fn f(x: f16) -> f16 {
    x.exp()
}
