//! The memory of a resident array: allocating it, and copying it from and to the host.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, DevicePtr, DevicePtrMut, DriverError, result};

use super::context::Context;
use super::staging::{Slot, Slots, Staging, in_pieces, pipeline, wait};
use super::{Gpu, Stream};
use crate::batch::{Batch, Bound};
use crate::host_array::zeroed;
use crate::{Element, Error};

/// Bytes that cross the bus at a time.
const TRANSFER_BYTES: usize = 8 << 20;

/// A cudarc slice that can be dropped on any thread.
pub(crate) struct Buffer<T> {
    /// First, so that it is dropped first.
    _context: EnterOnDrop,
    pub(super) slice: CudaSlice<T>,
    /// How many may help with a download.
    threads: usize,
}

/// cudarc frees a slice in whatever context is current, and leaks it on a thread that has none.
struct EnterOnDrop(Arc<Context>);

impl Drop for EnterOnDrop {
    fn drop(&mut self) {
        let _ = self.0.enter();
    }
}

impl<T> Buffer<T> {
    pub(super) fn new(slice: CudaSlice<T>, threads: usize) -> Result<Self, Error> {
        Ok(Self { _context: EnterOnDrop(Context::of(slice.context())?), slice, threads })
    }

    pub fn borrow(&self) -> Borrowed<'_> {
        Borrowed { threads: self.threads, ..Borrowed::shared(&self.slice) }
    }

    pub fn borrow_mut(&mut self) -> Borrowed<'_> {
        Borrowed { threads: self.threads, ..Borrowed::exclusive(&mut self.slice) }
    }
}

/// GPU memory that is ready for use once the work now in `stream` is done.
///
/// cudarc makes a slice's own stream wait for what other streams are doing to it, and then would have our use recorded
/// for them to wait on. Nothing of ours is still running when a call returns, so that record is left out.
#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a> {
    pub address: u64,
    pub stream: &'a Stream,
    threads: usize,
}

impl<'a> Borrowed<'a> {
    pub fn at(address: u64, stream: &'a Stream) -> Self {
        Self { address, stream, threads: 1 }
    }

    pub(super) fn shared<T>(slice: &'a impl DevicePtr<T>) -> Self {
        let (address, record) = slice.device_ptr(slice.stream());
        std::mem::forget(record);
        Self { address, stream: slice.stream(), threads: 1 }
    }

    pub(super) fn exclusive<T>(slice: &'a mut impl DevicePtrMut<T>) -> Self {
        let stream = Arc::clone(slice.stream());
        let (address, record) = slice.device_ptr_mut(&stream);
        std::mem::forget(record);
        Self { address, stream: (*slice).stream(), threads: 1 }
    }

    /// Copies `len` elements to the host, starting at element `first`.
    ///
    /// # Safety
    ///
    /// They must be within the borrowed memory, and be valid values of `T`.
    pub unsafe fn download<T: Element>(&self, first: usize, len: usize) -> Result<Vec<T>, Error> {
        let mut elements = zeroed::<T>(len)?;
        // SAFETY: as the caller promises, and the vector has room.
        unsafe { self.download_to(first, len, elements.as_mut_ptr()) }.map(|()| elements)
    }

    /// # Safety
    ///
    /// As for [`download`](Self::download), and `to` must have room for them.
    pub unsafe fn download_to<T>(&self, first: usize, len: usize, to: *mut T) -> Result<(), Error> {
        let context = &*Context::of(self.stream.context())?;
        context.enter()?;
        let (from, bytes) = (self.address + (first * size_of::<T>()) as u64, len * size_of::<T>());
        let to = to.expose_provenance();
        let start = |index, slot: &mut Slot, stream| {
            let range = transfer(index, bytes);
            slot.host.reserve(context, range.len())?;
            // SAFETY: the source is within what the caller vouches for, and the slot has room.
            unsafe { slot.host.receive(context, 0..range.len(), from + range.start as u64, stream) }
        };
        let finish = |index, slot: &mut Slot| {
            let (range, pinned) = (transfer(index, bytes), &slot.host);
            in_pieces(context, self.threads, range.len(), |piece| {
                let piece = piece.of(range.len());
                let to = std::ptr::with_exposed_provenance_mut::<u8>(to + range.start + piece.start);
                // SAFETY: pieces are disjoint parts of the target, and the slot holds what belongs there.
                unsafe { to.copy_from_nonoverlapping(pinned.at(piece.start), piece.len()) };
            })
        };
        let (stream, count) = (self.stream.cu_stream(), bytes.div_ceil(TRANSFER_BYTES));
        Staging::with(context, |staging| pipeline(context, &mut staging.slots, stream, count, start, finish))
    }
}

impl Gpu {
    pub fn zeros<T: Element>(&self, len: usize, threads: usize) -> Result<Buffer<T>, Error> {
        let (buffer, stream) = (self.allocate::<T>(len, threads)?, self.stream.cu_stream());
        // SAFETY: this is the buffer's own memory, in its own stream.
        let cleared = unsafe { result::memset_d8_async(buffer.borrow().address, 0, buffer.slice.num_bytes(), stream) };
        self.context.check(cleared, "clearing an array")?;
        wait(&self.context, stream)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements with the columns of `source` at equal distances, and zeros between them.
    pub fn upload<T: Element>(
        &self,
        source: Bound<'_>,
        batch: &Batch,
        len: usize,
        threads: usize,
    ) -> Result<Buffer<T>, Error> {
        if len == 0 {
            return self.zeros(0, threads);
        }
        let (context, buffer, size) = (&*self.context, self.allocate::<T>(len, threads)?, size_of::<T>());
        let (to, pitch, walk) = (buffer.borrow().address, len / source.columns(), batch.walk(source));
        let fill = |elements: Range<usize>, packed: *mut u8| {
            for column in elements.start / pitch..elements.end.div_ceil(pitch) {
                let within = elements.start.max(column * pitch)..elements.end.min((column + 1) * pitch);
                let row = |element: usize| batch.rows.min(element - column * pitch);
                let rows = row(within.start)..row(within.end);
                // SAFETY: the rows are the source's own, and `packed` has room for `elements`.
                unsafe {
                    let packed = packed.add((within.start - elements.start) * size);
                    packed.add(rows.len() * size).write_bytes(0, (within.len() - rows.len()) * size);
                    walk.gather(source.column(column), rows, packed);
                }
            }
            if TypeId::of::<T>() == TypeId::of::<bool>() {
                // SAFETY: these bytes have just been written. They may have come from `u8`, and must be 0 or 1.
                let bytes = unsafe { std::slice::from_raw_parts_mut(packed, elements.len()) };
                bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
        };
        // SAFETY: the new buffer has room for them.
        Staging::with(context, |staging| unsafe { self.send(&mut staging.slots, to, (len, size), threads, fill) })?;
        Ok(buffer)
    }

    /// Copies `len` elements of `size` bytes through pinned memory, where `fill` packs any run of them, and waits.
    ///
    /// # Safety
    ///
    /// There must be room for them at `to`, and the slots must be idle.
    pub(super) unsafe fn send(
        &self,
        slots: &mut Slots,
        to: u64,
        (len, size): (usize, usize),
        threads: usize,
        fill: impl Fn(Range<usize>, *mut u8) + Sync,
    ) -> Result<(), Error> {
        let (context, bytes) = (&*self.context, len * size);
        let start = |index, slot: &mut Slot, stream| {
            let range = transfer(index, bytes);
            slot.host.reserve(context, range.len())?;
            let (first, pinned) = (range.start / size, &slot.host);
            in_pieces(context, threads, range.len(), |piece| {
                let piece = piece.of(range.len() / size);
                fill(first + piece.start..first + piece.end, pinned.at(piece.start * size));
            })?;
            // SAFETY: the range is within the target, and the pipeline waits before the slot is used again.
            unsafe { pinned.send(context, range.len(), to + range.start as u64, stream) }
        };
        pipeline(context, slots, self.stream.cu_stream(), bytes.div_ceil(TRANSFER_BYTES), start, |_, _| Ok(()))
    }

    /// Uninitialised memory for at least one element, allocated as cudarc will free it.
    ///
    /// cudarc's own `alloc` knows `f16` only with a feature that brings in random number generators.
    fn allocate<T>(&self, len: usize, threads: usize) -> Result<Buffer<T>, Error> {
        self.context.enter()?;
        let (cuda, len) = (self.stream.context(), len.max(1));
        let bytes = len * size_of::<T>();
        let allocate = || -> Result<_, DriverError> {
            // `upgrade_device_ptr` panics if it cannot make two events, so they are tried first.
            let events = (cuda.new_event(None)?, cuda.new_event(None)?);
            // SAFETY: the slice takes sole ownership of a new allocation, which its callers fill before it is read.
            unsafe {
                let address = match cuda.has_async_alloc() {
                    true => result::malloc_async(self.stream.cu_stream(), bytes)?,
                    false => result::malloc_sync(bytes)?,
                };
                drop(events);
                Ok(self.stream.upgrade_device_ptr(address, len))
            }
        };
        Buffer::new(self.context.check(allocate(), format_args!("allocating {bytes} bytes"))?, threads)
    }
}

/// The bytes of one transfer out of `bytes` in all.
fn transfer(index: usize, bytes: usize) -> Range<usize> {
    index * TRANSFER_BYTES..bytes.min((index + 1) * TRANSFER_BYTES)
}
