//! Arrays in host memory: allocating results, and looking at them in other shapes.

use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, ShapeBuilder};

use super::{Element, Layout};
use crate::base::Error;

/// Views the start of a buffer as a row-major array. The buffer may be longer than the shape needs.
///
/// ```
/// let mask = [1_u8, 0, 1, 1, 0, 0, 9, 9];
/// assert_eq!(rowjet_runtime::shaped(&mask, &[2, 3])?[[1, 0]], 1);
/// assert!(rowjet_runtime::shaped(&mask, &[3, 3]).is_err());
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
pub fn shaped<'a, T>(buffer: &'a [T], shape: &[usize]) -> Result<ArrayViewD<'a, T>, Error> {
    let len = Layout::over(buffer.len(), shape)?.len();
    ArrayViewD::from_shape(shape, &buffer[..len]).map_err(|_| Error::TooLarge { shape: shape.to_vec() })
}

/// Like [`shaped`], for an output.
pub fn shaped_mut<'a, T>(buffer: &'a mut [T], shape: &[usize]) -> Result<ArrayViewMutD<'a, T>, Error> {
    let len = Layout::over(buffer.len(), shape)?.len();
    ArrayViewMutD::from_shape(shape, &mut buffer[..len]).map_err(|_| Error::TooLarge { shape: shape.to_vec() })
}

/// Zeros of shape `batch` followed by `dims`, with each column contiguous.
pub fn host_output<T: Element>(batch: &[usize], dims: &[usize]) -> Result<ArrayD<T>, Error> {
    let pitch = |bytes| if bytes < 1024 { bytes } else { cache_friendly_pitch(bytes) };
    let (layout, len) = Layout::columns(batch, dims, size_of::<T>(), pitch)?;
    assemble(&layout, zeroed(len)?)
}

/// Rounds up to an odd number of cache lines, so that the same row of neighbouring columns falls in different sets.
pub(crate) fn cache_friendly_pitch(bytes: usize) -> usize {
    (bytes.div_ceil(64) | 1) * 64
}

/// Lays `layout` over `elements`, whose first is the lowest that the layout reaches.
pub(crate) fn assemble<T>(layout: &Layout, elements: Vec<T>) -> Result<ArrayD<T>, Error> {
    let array = match layout.len() {
        0 => ArrayD::from_shape_vec(&layout.shape[..], Vec::new()),
        _ => ArrayD::from_shape_vec(layout.for_ndarray(), elements),
    };
    array.map_err(|_| Error::TooLarge { shape: layout.shape.to_vec() })
}

/// A vector of zeros whose pages are not touched, or an error where `vec!` would abort.
pub(crate) fn zeroed<T: Element>(len: usize) -> Result<Vec<T>, Error> {
    let memory = std::alloc::Layout::array::<T>(len).map_err(|_| Error::TooLarge { shape: vec![len] })?;
    if len == 0 {
        return Ok(Vec::new());
    }
    // SAFETY: the size is not zero.
    let start = unsafe { std::alloc::alloc_zeroed(memory) };
    if start.is_null() {
        return Err(Error::HostOutOfMemory { bytes: memory.size() });
    }
    #[cfg(target_os = "linux")]
    prefer_huge_pages(start, memory.size());
    // SAFETY: the global allocator gave room for exactly `len` elements, and zero bytes are a valid `Element`.
    Ok(unsafe { Vec::from_raw_parts(start.cast(), len, len) })
}

/// Faulting in a large result 4 KiB at a time can take longer than computing it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skip = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        // SAFETY: the range lies within the allocation, and the advice changes no contents. Refusal is harmless.
        unsafe { libc::madvise(start.add(skip).cast(), (bytes - skip) / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}

/// Column `k` of a block of shape `[batch.., columns]`, or zeros of the batch's shape for `None`.
///
/// # Panics
///
/// If the block has no such column.
pub fn column<'a, T: Element>(block: ArrayViewD<'a, T>, k: Option<usize>) -> ArrayViewD<'a, T> {
    let last = block.ndim().saturating_sub(1);
    match k {
        Some(k) => block.index_axis_move(Axis(last), k),
        None => ArrayViewD::from_shape(IxDyn(&block.shape()[..last]).strides(IxDyn::zeros(last)), T::ZERO)
            .expect("zero strides reach one element"),
    }
}

/// Expands a block of shape `[batch.., columns]` to row-major `[batch.., dims..]`.
///
/// `find` gives the column that holds an index within `dims`, or `None` for a structural zero.
pub fn dense<T: Element>(
    block: ArrayViewD<'_, T>,
    dims: &[usize],
    find: impl Fn(&[usize]) -> Option<usize>,
) -> ArrayD<T> {
    let last = block.ndim().saturating_sub(1);
    let shape = [&block.shape()[..last], dims].concat();
    let columns: Vec<_> = ndarray::indices(dims).into_iter().map(|index| find(index.slice())).collect();
    let mut elements = Vec::with_capacity(shape.iter().product());
    for row in block.rows() {
        elements.extend(columns.iter().map(|column| column.map_or(T::default(), |k| row[k])));
    }
    ArrayD::from_shape_vec(shape, elements).expect("one element for each row and index")
}
