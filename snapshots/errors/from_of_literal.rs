#[row]
pub fn f(x: f32) -> f32 {
    x * f32::from(1)
}
