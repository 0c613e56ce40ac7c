//! Arrays that stay on the GPU between calls, and the array that can be on either side.

mod array;
mod either;
#[cfg(feature = "cuda")]
mod interop;
mod operands;
mod view;

pub use array::{DeviceArray, resident_output};
pub use either::Array;
pub use view::{DeviceView, DeviceViewMut};
