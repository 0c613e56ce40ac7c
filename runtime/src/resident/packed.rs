//! Copying a view of any type to the host, wherever it is.

use crate::array::{Layout, Packed, View};
use crate::base::Error;
use crate::cuda::Borrowed;

/// A row-major copy. Of a resident view, everything between its first and last element crosses the bus.
pub(crate) fn packed_on_host(view: &View<'_>) -> Result<Packed, Error> {
    let Some(residence) = view.residence else { return Packed::copy_of(view) };
    let (first, len) = view.layout.span();
    let mut span = Packed::zeros(view.ty, &[len])?;
    let memory = Borrowed::at(view.buffer.wrapping_offset(first * view.size() as isize).addr() as u64, residence);
    // SAFETY: the span lies within the view's buffer, and the array has as many bytes.
    unsafe { memory.download(0, len * view.size(), span.bytes_mut().as_mut_ptr()) }?;
    let layout = Layout { offset: view.layout.offset - first, ..view.layout.clone() };
    Packed::copy_of(&View { layout, ..span.view() })
}
