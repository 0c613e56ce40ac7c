//! What the conformance tests share: random rows, and a way to run any kernel on any target.
//!
//! The interpreter is the common measure. Every target must give its bits, and it must in turn agree with what does
//! not come from the generator: rustc for values, and closed forms or `scripts/reference` for derivatives.

mod array;
mod batch;
mod compare;
mod device;
mod forcing;
mod gpu_only;
mod host;
mod operands;
mod suite;
mod sums;
mod written;

pub use batch::{Batch, Numbers, Row, without_offsets};
pub use compare::{Coverage, describe, interpret, same};
pub use device::{Compiled, TestDevice, cpu_devices, gpu_devices};
pub use suite::Suite;
pub use written::{Fields, call};
