//! Arrays that stay on the GPU between calls, and the array that can be on either side.

mod array;
mod either;
mod either_view;
#[cfg(feature = "cuda")]
mod interop;
mod operands;
mod packed;
mod slicing;
mod view;

pub use array::{DeviceArray, resident_output};
pub use either::Array;
pub use either_view::{ArrayView, ArrayViewMut};
pub(crate) use packed::packed_on_host;
pub use view::{DeviceView, DeviceViewMut};
