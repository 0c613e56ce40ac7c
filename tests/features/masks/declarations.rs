/// Whether `x` is within `radius` of `centre`.
#[row]
pub fn within(x: f32, centre: f32, radius: f32) -> bool {
    assert!(!x.is_nan(), "x is NaN");
    assert!(radius >= 0.0, "radius is negative");
    (x - centre).abs() <= radius
}
