//! cudarc's streams and slices, in and out without a copy.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};

use super::{DeviceArray, DeviceView, DeviceViewMut};
use crate::array::input::Seal;
use crate::array::{Element, Input, Layout, Output, View, ViewMut};
use crate::base::{Error, Policy, threads};
use crate::cuda::{Borrowed, Buffer};
use crate::device::Device;

impl Device {
    /// A device with [`Policy::Required`] whose calls run on this stream's GPU, after the work already in it.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self, Error> {
        Self::builder().policy(Policy::Required).stream(stream).build()
    }

    /// The stream that this device's calls follow and its arrays belong to. This opens the GPU if need be.
    pub fn stream(&self) -> Result<&Arc<CudaStream>, Error> {
        Ok(&self.gpu()?.stream)
    }
}

impl<T: Element> DeviceArray<T> {
    /// Lays a row-major shape over the start of a slice, which may be longer than the shape needs.
    pub fn from_cuda_slice(slice: CudaSlice<T>, shape: &[usize]) -> Result<Self, Error> {
        let layout = Layout::over(slice.len(), shape)?;
        let mut buffer = Buffer::new(slice, threads::default_count())?;
        // Its last owner may have left work on it in any stream, as after a loan.
        buffer.slice_mut();
        Ok(Self { buffer, layout })
    }

    /// The memory of the array. It starts at the first element, follows [`strides`](Self::strides), and may be longer
    /// than [`len`](Self::len). It waits for any [deferred](Device::deferred) calls.
    pub fn as_cuda_slice(&self) -> &CudaSlice<T> {
        self.buffer.slice()
    }

    /// Like [`as_cuda_slice`](Self::as_cuda_slice), for writing.
    pub fn as_cuda_view_mut(&mut self) -> CudaViewMut<'_, T> {
        self.buffer.slice_mut().as_view_mut()
    }

    /// Like [`as_cuda_slice`](Self::as_cuda_slice), giving up the array.
    pub fn into_cuda_slice(self) -> CudaSlice<T> {
        self.buffer.into_slice()
    }
}

/// Only cudarc's own types are accepted, because anyone can implement its traits with any address.
macro_rules! shared_views {
    ($($slice:ty),*) => {$(
        impl<'a, T: Element> From<&'a $slice> for DeviceView<'a, T> {
            fn from(slice: &'a $slice) -> Self {
                whole(slice)
            }
        }

        impl<T: Element> Input<T> for $slice {
            fn __erase(&self, _: Seal) -> View<'_> {
                whole(self).erase()
            }
        }
    )*};
}

macro_rules! mutable_views {
    ($($slice:ty),*) => {$(
        impl<'a, T: Element> From<&'a mut $slice> for DeviceViewMut<'a, T> {
            fn from(slice: &'a mut $slice) -> Self {
                whole_mut(slice)
            }
        }

        impl<T: Element> Output<T> for $slice {
            fn __erase_mut(&mut self, _: Seal) -> ViewMut<'_> {
                whole_mut(self).erase()
            }
        }
    )*};
}

macro_rules! bytes_as_bools {
    (inputs: $($input:ty),*; outputs: $($output:ty),*) => {
        $(impl Input<bool> for $input {
            fn __erase(&self, _: Seal) -> View<'_> {
                whole(self).erase()
            }
        })*
        $(impl Output<bool> for $output {
            fn __erase_mut(&mut self, _: Seal) -> ViewMut<'_> {
                whole_mut(self).erase()
            }
        })*
    };
}

shared_views!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
mutable_views!(CudaSlice<T>, CudaViewMut<'_, T>);
bytes_as_bools! {
    inputs: CudaSlice<u8>, CudaView<'_, u8>, CudaViewMut<'_, u8>;
    outputs: CudaSlice<u8>, CudaViewMut<'_, u8>
}

fn whole<T: Element>(slice: &impl DevicePtr<T>) -> DeviceView<'_, T> {
    // SAFETY: the layout is exactly the slice.
    unsafe { DeviceView::new(Borrowed::shared(slice), Layout::row_major(&[slice.len()])) }
}

fn whole_mut<T: Element>(slice: &mut impl DevicePtrMut<T>) -> DeviceViewMut<'_, T> {
    let layout = Layout::row_major(&[slice.len()]);
    // SAFETY: the layout is exactly the slice, and the borrow is exclusive.
    unsafe { DeviceViewMut::new(Borrowed::exclusive(slice), layout) }
}
