//! Arrays that stay on the GPU between calls.

use std::fmt;

use ndarray::ArrayD;

use super::{DeviceView, DeviceViewMut};
use crate::array::host::assemble;
use crate::array::{Batch, Bound, Element, Layout, View};
use crate::array::{Input, view};
use crate::base::Error;
use crate::cuda::Buffer;
use crate::device::Device;

/// Each column starts at a multiple of this many bytes, as an allocation does.
const COLUMN_ALIGNMENT: usize = 256;

/// An array in GPU memory. A call with one among its operands runs on that GPU, and does not copy it.
///
/// Make one with [`Device::upload`] or [`DeviceArray::zeros`], or from a cudarc slice. Without the `cuda` feature the
/// type exists but no value of it can be made.
///
/// ```no_run
/// use rowjet_runtime::{Device, Policy};
///
/// let device = Device::new(Policy::Required)?;
/// let matrix = device.upload(&[[1.0, 2.0], [3.0, 4.0]])?;
/// let second_column = matrix.view().index_axis(1, 1)?;
/// assert_eq!(second_column.to_host()?.as_slice(), Some(&[2.0, 4.0][..]));
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
pub struct DeviceArray<T> {
    pub(crate) buffer: Buffer<T>,
    /// Within the buffer, free of overlap, and starting at its first element with no negative stride.
    pub(crate) layout: Layout,
}

impl<T: Element> DeviceArray<T> {
    /// Row-major zeros on the device's GPU.
    pub fn zeros(device: &Device, shape: &[usize]) -> Result<Self, Error> {
        resident_output(device, shape, &[])
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The elements from one position to the next along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A view of the whole array, which can be sliced, permuted and broadcast without a copy.
    pub fn view(&self) -> DeviceView<'_, T> {
        // SAFETY: the layout lies within the buffer.
        unsafe { DeviceView::new(self.buffer.borrow(), self.layout.clone()) }
    }

    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        // SAFETY: the layout lies within the buffer and is free of overlap, and the borrow is exclusive.
        unsafe { DeviceViewMut::new(self.buffer.borrow_mut(), self.layout.clone()) }
    }

    /// Copies the array to the host, in the layout that it has on the GPU.
    pub fn to_host(&self) -> Result<ArrayD<T>, Error> {
        assemble(&self.layout, self.view().span_on_host()?)
    }

    pub(super) fn upload(device: &Device, view: &View<'_>, row_axes: usize) -> Result<Self, Error> {
        let gpu = device.gpu()?;
        let invalid = |request: String| Error::InvalidView { request, shape: view.shape().to_vec() };
        if view.is_resident() {
            return Err(invalid("upload the already resident elements of".into()));
        }
        let Some(batch_axes) = view.shape().len().checked_sub(row_axes) else {
            return Err(invalid(format!("take the last {row_axes} axes of")));
        };
        let (shape, dims) = view.shape().split_at(batch_axes);
        let (layout, len) = columns::<T>(shape, dims)?;
        let source = Bound { dims, ..Bound::whole(view) };
        let batch = Batch::new(shape, [source].into_iter())?;
        Ok(Self { buffer: gpu.upload(source, &batch, len, device.threads())?, layout })
    }
}

impl Device {
    /// Copies an array to the GPU, where it is contiguous and row-major.
    ///
    /// This suits scalar arguments and tables. For an array in each row, see [`upload_columns`](Self::upload_columns).
    /// Bytes could be a `u8` or a `bool` array, so name the type: `device.upload::<u8>(&bytes)`.
    pub fn upload<T: Element>(&self, array: &(impl Input<T> + ?Sized)) -> Result<DeviceArray<T>, Error> {
        self.upload_columns(array, 0)
    }

    /// Copies an array to the GPU with each column contiguous, which is the layout that kernels read fastest.
    ///
    /// The last `row_axes` axes are one row's value: 1 for an n × k block. The shape does not change.
    pub fn upload_columns<T: Element>(
        &self,
        array: &(impl Input<T> + ?Sized),
        row_axes: usize,
    ) -> Result<DeviceArray<T>, Error> {
        DeviceArray::upload(self, &view::<T, _>(array), row_axes)
    }
}

impl<T> fmt::Debug for DeviceArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceArray").field("shape", &self.layout.shape).field("strides", &self.layout.strides).finish()
    }
}

/// Zeros on the GPU of shape `batch` followed by `dims`, with each column contiguous and aligned.
pub fn resident_output<T: Element>(device: &Device, batch: &[usize], dims: &[usize]) -> Result<DeviceArray<T>, Error> {
    let (layout, len) = columns::<T>(batch, dims)?;
    Ok(DeviceArray { buffer: device.gpu()?.zeros(len, device.threads())?, layout })
}

fn columns<T>(batch: &[usize], dims: &[usize]) -> Result<(Layout, usize), Error> {
    Layout::columns(batch, dims, size_of::<T>(), |bytes| bytes.next_multiple_of(COLUMN_ALIGNMENT))
}
