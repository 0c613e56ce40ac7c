//! Where a solve keeps its arrays. This is all that differs between the CPU and the GPU.

use super::programs::cg_dot;
use crate::ndarray::{ArrayD, ArrayView1, ArrayView2, Axis, CowArray, IxDyn, Slice, arr0, s};
use crate::runtime::{Element, Input, Output};
use crate::{Device, DeviceArray, Error, Policy};

/// Under `Auto`, the bytes that each CPU thread must move in an iteration for a solve to repay starting a GPU.
const GPU_WORTHY_BYTES: usize = 4 << 20;

/// The most threads that memory can keep busy.
const MEMORY_BOUND_THREADS: usize = 8;

/// A device, and whether the arrays are in its GPU's memory.
pub struct Site {
    pub device: Device,
    pub resident: bool,
}

impl Site {
    /// The place that the device's policy picks for iterations that each move this many bytes.
    pub fn choose(device: &Device, bytes: usize) -> Result<Self, Error> {
        let large = bytes >= GPU_WORTHY_BYTES * device.threads().min(MEMORY_BOUND_THREADS);
        match device.policy() {
            Policy::Required => Self::gpu(device),
            Policy::Auto if large && can_reduce_on_gpu(device)? => Self::gpu(device),
            _ => Self::host(device),
        }
    }

    pub fn gpu(device: &Device) -> Result<Self, Error> {
        device.check_gpu_compiler()?;
        Ok(Self { device: device.clone(), resident: true })
    }

    pub fn host(device: &Device) -> Result<Self, Error> {
        // `Auto` would weigh every call afresh, and a solve chooses once.
        let cpu =
            || Device::builder().policy(Policy::Off).threads(device.threads()).cpu_path(device.cpu_path()).build();
        Ok(Self { device: if device.policy() == Policy::Auto { cpu()? } else { device.clone() }, resident: false })
    }

    /// The columns to store for a block of `columns`. The CPU vectorises the product across eight at a time.
    pub fn padded(&self, columns: usize) -> usize {
        if self.resident || columns < 3 { columns } else { columns.next_multiple_of(8) }
    }

    /// Zeros for the scalars of each column.
    pub fn zeros<'a, T: Element>(&self, shape: &[usize]) -> Result<Buffer<'a, T>, Error> {
        Ok(match self.resident {
            true => Buffer::Resident(DeviceArray::zeros(&self.device, shape)?),
            false => Buffer::Host(ArrayD::default(shape).into()),
        })
    }

    /// Zeros for an array that may be too large to fit.
    pub fn block<'a>(&self, shape: &[usize]) -> Result<Buffer<'a, f64>, Error> {
        if self.resident { self.zeros(shape) } else { Ok(Buffer::Host(host_block(shape)?.into())) }
    }

    /// A row-major copy of a block, with zeros in the columns from its own up to `width`.
    pub fn copy(&self, block: ArrayView2<'_, f64>, width: usize) -> Result<Buffer<'static, f64>, Error> {
        if self.resident {
            return Ok(Buffer::Resident(self.device.upload(&block)?));
        }
        let mut copy = host_block(&[block.nrows(), width])?;
        copy.slice_mut(s![.., ..block.ncols()]).assign(&block);
        Ok(Buffer::Host(copy.into()))
    }

    /// One number for every element of an operand. A number on the host would make each call wait for the GPU.
    pub fn scalar(&self, number: f64) -> Result<Buffer<'static, f64>, Error> {
        Ok(match self.resident {
            true => Buffer::Resident(self.device.upload(&number)?),
            false => Buffer::Host(arr0(number).into_dyn().into()),
        })
    }

    /// An array that is only read, and so needs no copy on the host.
    pub fn share<'a, T: Element>(&self, array: &'a [T]) -> Result<Buffer<'a, T>, Error> {
        Ok(match self.resident {
            true => Buffer::Resident(self.device.upload::<T>(array)?),
            false => Buffer::Host(ArrayView1::from(array).into_dyn().into()),
        })
    }
}

/// The runtime's own allocation, which asks for huge pages and fails with an error.
fn host_block(shape: &[usize]) -> Result<ArrayD<f64>, Error> {
    Ok(cg_dot::Order0::zeros(shape)?.value)
}

/// Whether there is a GPU, and a compiler for kernels that reduce.
fn can_reduce_on_gpu(device: &Device) -> Result<bool, Error> {
    match device.check_gpu_compiler() {
        Ok(()) => Ok(true),
        Err(Error::NoGpu { .. } | Error::NoNvrtc { .. } | Error::NoPtx { .. }) => Ok(false),
        Err(error) => Err(error),
    }
}

/// A row-major array at a [`Site`].
pub enum Buffer<'a, T> {
    Host(CowArray<'a, T, IxDyn>),
    Resident(DeviceArray<T>),
}

impl<T: Element> Buffer<'_, T> {
    pub fn read(&self) -> &dyn Input<T> {
        match self {
            Self::Host(array) => array,
            Self::Resident(array) => array,
        }
    }

    pub fn write(&mut self) -> &mut dyn Output<T> {
        match self {
            Self::Host(array) => array,
            Self::Resident(array) => array,
        }
    }

    /// Of an array of offsets, all but the last and all but the first.
    pub fn starts_and_ends(&self) -> Result<[Box<dyn Input<T> + '_>; 2], Error> {
        let part = |slice: Slice| -> Result<Box<dyn Input<T> + '_>, Error> {
            Ok(match self {
                Self::Host(array) => Box::new(array.slice_axis(Axis(0), slice)),
                Self::Resident(array) => Box::new(array.view().slice_axis(0, slice)?),
            })
        };
        Ok([part(Slice::from(..-1))?, part(Slice::from(1..))?])
    }

    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        Ok(match self {
            Self::Host(array) => array.iter().copied().collect(),
            Self::Resident(array) => array.to_host()?.into_iter().collect(),
        })
    }

    pub fn into_host(self) -> Result<ArrayD<T>, Error> {
        match self {
            Self::Host(array) => Ok(array.into_owned()),
            Self::Resident(array) => array.to_host(),
        }
    }
}
