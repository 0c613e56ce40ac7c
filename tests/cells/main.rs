//! Flexible cells on every device, against the index evaluated directly and against mpmath.

#[macro_use]
#[path = "../support/devices.rs"]
mod devices;

mod direct;
mod partials;
mod partition;
mod refusals;

use rowjet::{Device, Policy};

fn gpu() -> Device {
    Device::new(Policy::Required).unwrap()
}
