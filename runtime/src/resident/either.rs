//! An array on the host or the device.

use ndarray::{ArrayD, CowArray, Dimension, IxDyn};

use super::{ArrayView, ArrayViewMut, DeviceArray};
use crate::array::host::host_output;
use crate::array::{Element, Input};
use crate::base::{Error, Location};
use crate::device::Device;

/// An array on the host or the device, for code that serves both. It is an [`Input`] and an [`Output`](crate::Output).
///
/// ```
/// use rowjet_runtime::{Array, Device, Policy};
///
/// let device = Device::new(Policy::Auto)?;
/// let location = device.choose_location(false)?;
/// let matrix = Array::copy_of(&device, location, &[[1.0, 2.0], [3.0, 4.0]])?;
/// let second_column = matrix.view().index_axis(1, 1)?;
/// assert_eq!(second_column.to_host()?.as_slice(), Some(&[2.0, 4.0][..]));
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "arrays are few, and a box would change the interface")]
pub enum Array<T> {
    /// In the process's own memory.
    Host(ArrayD<T>),
    /// In the memory of a GPU.
    Device(DeviceArray<T>),
}

impl<T: Element> Array<T> {
    /// Row-major zeros. A lack of memory is an error on the host too, where a large array asks for huge pages.
    pub fn zeros(device: &Device, location: Location, shape: &[usize]) -> Result<Self, Error> {
        match location {
            Location::Host => host_output(shape, &[]).map(Self::Host),
            Location::Device => DeviceArray::zeros(device, shape).map(Self::Device),
        }
    }

    /// A row-major copy of any input, wherever that is. A copy from a GPU to a GPU passes through the host.
    pub fn copy_of(device: &Device, location: Location, source: &(impl Input<T> + ?Sized)) -> Result<Self, Error> {
        let source = ArrayView::of(source);
        match (source.location(), location) {
            (_, Location::Host) => source.to_host().map(Self::Host),
            (Location::Host, Location::Device) => device.upload(&source).map(Self::Device),
            (Location::Device, Location::Device) => device.upload(&source.to_host()?).map(Self::Device),
        }
    }

    /// Where its elements are.
    pub fn location(&self) -> Location {
        match self {
            Self::Host(_) => Location::Host,
            Self::Device(_) => Location::Device,
        }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Host(array) => array.shape(),
            Self::Device(array) => array.shape(),
        }
    }

    /// A view of the whole array, which can be sliced, permuted and broadcast without a copy.
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView::of(self)
    }

    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut::of(self)
    }

    /// Its elements for reading on the host. They are copied only if they are on the device.
    pub fn read(&self) -> Result<CowArray<'_, T, IxDyn>, Error> {
        match self {
            Self::Host(array) => Ok(array.view().into()),
            Self::Device(array) => array.to_host().map(CowArray::from),
        }
    }

    /// Like [`read`](Self::read), giving up the array.
    pub fn into_host(self) -> Result<ArrayD<T>, Error> {
        match self {
            Self::Host(array) => Ok(array),
            Self::Device(array) => array.to_host(),
        }
    }
}

impl<T, D: Dimension> From<ndarray::Array<T, D>> for Array<T> {
    fn from(array: ndarray::Array<T, D>) -> Self {
        Self::Host(array.into_dyn())
    }
}

impl<T> From<DeviceArray<T>> for Array<T> {
    fn from(array: DeviceArray<T>) -> Self {
        Self::Device(array)
    }
}
