//! Defines a name that `feet.rs` defines too.

pub fn unit() -> f64 {
    1.0
}
