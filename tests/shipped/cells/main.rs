//! Flexible cells on every device, against the index evaluated directly and against mpmath.

#[macro_use]
extern crate rowjet_test_support;

mod direct;
mod partials;
mod partition;
mod refusals;
#[cfg(feature = "flexible")]
mod survival;

use rowjet_test_support::gpu;
