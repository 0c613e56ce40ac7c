//! Defines a name that `metres.rs` defines too.

pub fn unit() -> f64 {
    0.3048
}
