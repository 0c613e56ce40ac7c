//! A helper that `device.rs` sees without a `use`.

pub fn cube(x: f64) -> f64 {
    x * x * x
}
