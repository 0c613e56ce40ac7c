//! Arrays in host memory: allocating results, and looking at them in other shapes.

use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, ShapeBuilder};

use super::{Element, Layout};
use crate::base::Error;

/// The bytes in a cache line.
pub(crate) const CACHE_LINE: usize = 64;

/// A result's columns are not padded if they have fewer bytes than this, since the padding would be much of the memory.
const LEAST_PADDED_BYTES: usize = 1024;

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
    let pitch = |bytes| if bytes < LEAST_PADDED_BYTES { bytes } else { cache_friendly_pitch(bytes) };
    let (layout, len) = Layout::columns(batch, dims, size_of::<T>(), pitch)?;
    assemble(&layout, zeroed(len)?)
}

/// The bytes from one column to the next: those of a column, rounded up to an odd number of cache lines.
///
/// The same row of neighbouring columns then falls in different sets of the cache, so they do not evict each other.
pub(crate) fn cache_friendly_pitch(bytes: usize) -> usize {
    (bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE
}

/// Asks for the cache line at an address to be brought near.
#[inline(always)]
#[allow(unused_variables, reason = "Rust can ask for this only on x86")]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing, and any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}

/// Makes an ndarray with this layout. The first of `elements` must be the lowest that the layout reaches.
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
    // SAFETY: the global allocator gave memory for exactly `len` elements, and zero bytes are a valid `Element`.
    Ok(unsafe { Vec::from_raw_parts(start.cast(), len, len) })
}

/// Asks for huge pages within a large allocation: faulting it in 4 KiB at a time can take longer than computing it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    // With two pages' worth, at least one whole page is inside it however it is aligned.
    if bytes >= 2 * HUGE_PAGE {
        let skip = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let whole_pages = (bytes - skip) / HUGE_PAGE;
        // SAFETY: the range lies within the allocation, and the advice changes no contents. It may safely be ignored.
        unsafe { libc::madvise(start.add(skip).cast(), whole_pages * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}

/// Column `k` of an array of shape `[batch.., columns]`, or zeros of the batch's shape for `None`.
///
/// # Panics
///
/// If the array has no such column.
pub fn column<'a, T: Element>(array: ArrayViewD<'a, T>, k: Option<usize>) -> ArrayViewD<'a, T> {
    let last = array.ndim().saturating_sub(1);
    match k {
        Some(k) => array.index_axis_move(Axis(last), k),
        None => ArrayViewD::from_shape(IxDyn(&array.shape()[..last]).strides(IxDyn::zeros(last)), T::ZERO)
            .expect("zero strides reach one element"),
    }
}

/// Expands an array of shape `[batch.., columns]` to row-major `[batch.., dims..]`.
///
/// `find` gives the column that holds an index within `dims`, or `None` for a structural zero.
pub fn dense<T: Element>(
    array: ArrayViewD<'_, T>,
    dims: &[usize],
    find: impl Fn(&[usize]) -> Option<usize>,
) -> ArrayD<T> {
    let last = array.ndim().saturating_sub(1);
    let shape = [&array.shape()[..last], dims].concat();
    let columns: Vec<_> = ndarray::indices(dims).into_iter().map(|index| find(index.slice())).collect();
    let mut elements = Vec::with_capacity(shape.iter().product());
    for row in array.rows() {
        elements.extend(columns.iter().map(|column| column.map_or(T::default(), |k| row[k])));
    }
    ArrayD::from_shape_vec(shape, elements).expect("one element for each row and index")
}
