//! Arrays as the runtime sees them: an element type, a strided layout, and an address on the host or on a GPU.

mod batch;
mod bound;
mod columns;
mod element;
pub(crate) mod host;
pub(crate) mod input;
mod layout;
pub(crate) mod memory;
pub(crate) mod numbers;
mod packed;
pub(crate) mod sparsity;
mod view;
pub(crate) mod walk;

pub(crate) use batch::Batch;
pub(crate) use bound::Bound;
pub(crate) use columns::Buffer;
pub use element::Element;
pub(crate) use element::Sealed;
pub use input::{Input, Output, view, view_mut};
pub use layout::Shape;
pub(crate) use layout::{Layout, before_dims, element_count, same_shape};
pub(crate) use packed::Packed;
pub use sparsity::Sparsity;
pub(crate) use view::{Residence, Stream};
pub use view::{View, ViewMut};
