//! The memory of a resident array: allocating it, and copying it from and to the host.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use cudarc::driver::{CudaSlice, DevicePtr, DevicePtrMut, DriverError, result};
use rowjet_abi::ElementType;

use super::Gpu;
use super::driver::{CallersContext, InContext, expect_not_forked};
use super::gpu::Shared;
use super::memory::{Slot, Slots, in_pieces, pipeline};
use crate::array::{Batch, Bound, Element, Residence, Stream};
use crate::base::Error;

/// The bytes in one copy between the host and the GPU. A longer array takes several, which overlap with packing.
const TRANSFER_BYTES: usize = 8 << 20;

/// A cudarc slice that can be dropped on any thread.
pub(crate) struct Buffer<T> {
    /// Declared first, so that it waits before the slice is freed.
    loans: Loans,
    slice: InContext<CudaSlice<T>>,
    /// The host threads that may share a download.
    threads: usize,
}

/// What the user's own streams may still be doing with a buffer that was lent to cudarc.
///
/// cudarc tracks only the streams of the `CudaContext` object that a slice came from, and each `CudaContext::new` makes
/// another for the same GPU. So the buffer's next use waits for the whole context.
struct Loans {
    shared: Arc<Shared>,
    may_be_read: AtomicBool,
    may_be_written: AtomicBool,
}

impl Loans {
    fn wait_for_writes(&self) {
        if self.may_be_written.load(Acquire) {
            // After an error nothing more runs in the context, and its next use reports that.
            let _ = self.shared.context.wait_for_all_streams();
            self.may_be_written.store(false, Release);
        }
    }

    fn wait_for_reads_and_writes(&mut self) {
        *self.may_be_written.get_mut() |= std::mem::take(self.may_be_read.get_mut());
        self.wait_for_writes();
    }
}

impl Drop for Loans {
    fn drop(&mut self) {
        self.wait_for_reads_and_writes();
    }
}

impl<T> Buffer<T> {
    pub fn new(slice: CudaSlice<T>, threads: usize) -> Result<Self, Error> {
        let shared = Shared::of(slice.context())?;
        let slice = InContext::new(slice, &shared.context.cuda);
        Ok(Self { loans: Loans { shared, may_be_read: false.into(), may_be_written: false.into() }, slice, threads })
    }

    pub fn borrow(&self) -> Borrowed<'_> {
        self.loans.wait_for_writes();
        Borrowed::shared(&*self.slice).of_buffer(self.threads)
    }

    pub fn borrow_mut(&mut self) -> Borrowed<'_> {
        self.loans.wait_for_reads_and_writes();
        Borrowed::exclusive(&mut *self.slice).of_buffer(self.threads)
    }

    /// The slice, for a caller who may use it in any stream.
    pub fn slice(&self) -> &CudaSlice<T> {
        self.finish_deferred_calls();
        self.loans.may_be_read.store(true, Release);
        &self.slice
    }

    pub fn slice_mut(&mut self) -> &mut CudaSlice<T> {
        self.finish_deferred_calls();
        *self.loans.may_be_written.get_mut() = true;
        &mut self.slice
    }

    pub fn into_slice(self) -> CudaSlice<T> {
        self.finish_deferred_calls();
        // cudarc frees a slice in whatever context is current, and leaks it on a thread that has none.
        let _ = self.loans.shared.context.enter().map(CallersContext::keep_if_none);
        self.slice.into_inner()
    }

    /// cudarc does not know of a deferred launch, so it would not make another stream wait for one.
    fn finish_deferred_calls(&self) {
        let Shared { busy_queues, context, .. } = &*self.loans.shared;
        if busy_queues.load(Acquire) > 0 {
            // After an error nothing more runs in the context, and its next use reports that.
            let _ = context.enter().and_then(|_callers| context.wait(self.slice.stream().cu_stream()));
        }
    }
}

/// Borrowed GPU memory, which is ready for use once the work now in its stream is done.
///
/// Borrowing from cudarc makes a slice's own stream wait for other streams' work on it. cudarc also returns a guard,
/// which on being dropped records an event for other streams to wait on. The guard is forgotten, which saves that driver
/// call: this crate's work has always finished by the time cudarc can use the slice again.
#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a> {
    pub address: u64,
    pub residence: Residence<'a>,
    /// The host threads that may share a download.
    threads: usize,
}

impl<'a> Borrowed<'a> {
    pub fn at(address: u64, residence: Residence<'a>) -> Self {
        Self { address, residence, threads: 1 }
    }

    pub fn shared<T>(slice: &'a impl DevicePtr<T>) -> Self {
        let address = address_in(slice.stream(), || {
            let (address, guard) = slice.device_ptr(slice.stream());
            std::mem::forget(guard);
            address
        });
        Self::at(address, Residence { stream: slice.stream(), is_cudarc_slice: true })
    }

    pub fn exclusive<T>(slice: &'a mut impl DevicePtrMut<T>) -> Self {
        let stream = Arc::clone(slice.stream());
        let address = address_in(&stream, || {
            let (address, guard) = slice.device_ptr_mut(&stream);
            std::mem::forget(guard);
            address
        });
        Self::at(address, Residence { stream: (*slice).stream(), is_cudarc_slice: true })
    }

    /// The same memory, marked as belonging to a [`Buffer`], which waits for deferred calls before it lends its slice.
    fn of_buffer(self, threads: usize) -> Self {
        Self { residence: Residence { is_cudarc_slice: false, ..self.residence }, threads, ..self }
    }

    /// Copies `len` elements to the host, starting at element `first`.
    ///
    /// # Safety
    ///
    /// They must be within the borrowed memory and be valid values of `T`, and `to` must be able to hold them.
    pub unsafe fn download<T>(&self, first: usize, len: usize, to: *mut T) -> Result<(), Error> {
        let shared = Shared::of(self.residence.stream.context())?;
        let context = &shared.context;
        let _callers = context.enter()?;
        let from = self.address + (first * size_of::<T>()) as u64;
        let to = to.expose_provenance();
        let bytes = len * size_of::<T>();
        let start = |index, slot: &mut Slot, stream| {
            let range = transfer_range(index, bytes);
            slot.host.reserve(context, range.len())?;
            // SAFETY: the caller vouches for the source, and the pinned memory has just been reserved.
            unsafe { slot.host.receive(context, 0..range.len(), from + range.start as u64, stream) }
        };
        let finish = |index, slot: &mut Slot| {
            let range = transfer_range(index, bytes);
            let pinned = &slot.host;
            in_pieces(self.threads, range.len(), |piece| {
                let piece = piece.of(range.len());
                let to = std::ptr::with_exposed_provenance_mut::<u8>(to + range.start + piece.start);
                // SAFETY: pieces are disjoint parts of the target, and the slot holds what belongs there.
                unsafe { to.copy_from_nonoverlapping(pinned.at(piece.start), piece.len()) };
            });
            Ok(())
        };
        let stream = self.residence.stream.cu_stream();
        let transfers = bytes.div_ceil(TRANSFER_BYTES);
        shared.staging.with(|staging| pipeline(context, &mut staging.slots, stream, transfers, start, finish))
    }
}

impl Gpu {
    pub fn zeros<T: Element>(&self, len: usize, threads: usize) -> Result<Buffer<T>, Error> {
        let _callers = self.context().enter()?;
        let buffer = self.allocate::<T>(len, threads)?;
        let stream = self.stream.cu_stream();
        // SAFETY: this is the buffer's own memory, in its own stream.
        let cleared = unsafe { result::memset_d8_async(buffer.borrow().address, 0, buffer.slice.num_bytes(), stream) };
        self.context().check(cleared, "clearing an array")?;
        self.context().wait(stream)?;
        Ok(buffer)
    }

    /// Copies a host array to a new buffer of `len` elements. Each column of `source` starts an equal share of the
    /// buffer, and zeros fill the rest of that share.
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
        let _callers = self.context().enter()?;
        let buffer = self.allocate::<T>(len, threads)?;
        let size = size_of::<T>();
        let pitch = len / source.columns();
        let walk = batch.walk(source);
        let fill = |elements: Range<usize>, packed: *mut u8| {
            for column in elements.start / pitch..elements.end.div_ceil(pitch) {
                // The part of this column's share that is wanted: first some rows, and then perhaps padding.
                let column_start = column * pitch;
                let wanted = elements.start.max(column_start)..elements.end.min(column_start + pitch);
                let row_of = |element: usize| batch.rows.min(element - column_start);
                let rows = row_of(wanted.start)..row_of(wanted.end);
                let padding = wanted.len() - rows.len();
                // SAFETY: the rows are the source's own, and `packed` holds all of `elements`.
                unsafe {
                    let packed = packed.add((wanted.start - elements.start) * size);
                    packed.add(rows.len() * size).write_bytes(0, padding * size);
                    walk.gather(source.column(column), rows, packed);
                }
            }
            if T::TYPE == ElementType::Bool {
                // SAFETY: these bytes have just been written. They may have come from `u8`, and must be 0 or 1.
                let bytes = unsafe { std::slice::from_raw_parts_mut(packed, elements.len()) };
                bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
        };
        let to = buffer.borrow().address;
        // SAFETY: the new buffer holds `len` elements, and staging from the pool is idle.
        self.shared.staging.with(|staging| unsafe { self.send(&mut staging.slots, to, len, size, threads, fill) })?;
        Ok(buffer)
    }

    /// Copies `len` elements of `size` bytes to the GPU through pinned memory, and waits.
    ///
    /// `fill` is given a range of the elements, and the address to pack them at.
    ///
    /// # Safety
    ///
    /// The GPU memory at `to` must hold them all, and the slots must be idle.
    pub(super) unsafe fn send(
        &self,
        slots: &mut Slots,
        to: u64,
        len: usize,
        size: usize,
        threads: usize,
        fill: impl Fn(Range<usize>, *mut u8) + Sync,
    ) -> Result<(), Error> {
        let context = self.context();
        let bytes = len * size;
        let start = |index, slot: &mut Slot, stream| {
            let range = transfer_range(index, bytes);
            slot.host.reserve(context, range.len())?;
            let first = range.start / size;
            let pinned = &slot.host;
            in_pieces(threads, range.len(), |piece| {
                let piece = piece.of(range.len() / size);
                fill(first + piece.start..first + piece.end, pinned.at(piece.start * size));
            });
            // SAFETY: the range is within the target, and the pipeline waits before the slot is used again.
            unsafe { pinned.send(context, range.len(), to + range.start as u64, stream) }
        };
        pipeline(context, slots, self.stream.cu_stream(), bytes.div_ceil(TRANSFER_BYTES), start, |_, _| Ok(()))
    }

    /// Uninitialised memory for at least one element, allocated as cudarc will free it. The context must be current.
    ///
    /// cudarc's own `alloc` knows `f16` only with a feature that brings in random number generators.
    fn allocate<T>(&self, len: usize, threads: usize) -> Result<Buffer<T>, Error> {
        let cuda = self.stream.context();
        let len = len.max(1);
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
        Buffer::new(self.context().check(allocate(), format_args!("allocating {bytes} bytes"))?, threads)
    }
}

/// Asks cudarc for a slice's address. If it tracks several streams, it calls the driver then, and changes the context.
///
/// In a forked child this gives 0, which is never used: no context can be entered there.
fn address_in(stream: &Stream, ask: impl FnOnce() -> u64) -> u64 {
    if expect_not_forked().is_err() {
        return 0;
    }
    let _callers = stream.context().is_in_multi_stream_mode().then(CallersContext::save);
    ask()
}

/// Which of `bytes` in all are moved by the copy with this index.
fn transfer_range(index: usize, bytes: usize) -> Range<usize> {
    index * TRANSFER_BYTES..bytes.min((index + 1) * TRANSFER_BYTES)
}
