//! The device that a staged pass runs on, behind one interface: memory, operations and a program's kernels.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use rowjet_abi::ElementType;

use super::cpu::{self, OnCpu};
use super::operations::{Address, Item, SPARE_NUMBERS};
use crate::array::host::zeroed;
use crate::array::memory::{Use, WorkMemory};
use crate::array::{Batch, Bound, Layout, View, ViewMut, view};
use crate::base::{Error, Evaluated, Placement, evaluated};
use crate::cuda::{Buffer, Gpu};
use crate::device::Device;
use crate::job::{Arguments, GREATEST_COST, Job, Work};
use crate::kernel::{Kernel, Words};
use crate::model::{Data, Model};

const NUMBER_BYTES: usize = size_of::<f64>();

/// The CPU, or a GPU whose context is current.
pub(super) struct Machine<'a> {
    /// It runs a job where the job's operands are, and waits for it.
    device: Device,
    gpu: Option<&'a Gpu>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    program: &'static str,
    /// The least that a row of a kernel is taken to cost.
    least_cost: u64,
    /// The most threads that anything has used so far.
    threads: Cell<usize>,
}

/// Memory of a [`Machine`]. On a GPU it is freed in the order of the stream, so it may be dropped after a launch.
pub(super) struct Memory<'a> {
    address: Address,
    owner: Owner<'a>,
}

enum Owner<'a> {
    Borrowed(PhantomData<&'a [u8]>),
    Host(#[expect(dead_code, reason = "it keeps the memory")] WorkMemory),
    Resident(Arc<Buffer<u8>>),
}

/// An array of a model, where a [`Machine`] can read it.
pub(super) enum Placed<'a> {
    Given(View<'a>),
    Uploaded(Memory<'a>, ElementType, Layout),
}

/// A list that a model makes once. It is uploaded when a GPU first needs it, and stays there.
pub(crate) struct Constant<T> {
    host: Vec<T>,
    resident: Mutex<Option<(Device, Arc<Buffer<u8>>)>>,
}

/// A type whose bytes can be sent to a GPU.
///
/// # Safety
///
/// It must have no padding.
pub(crate) unsafe trait Plain: Copy {}

// SAFETY: a number has no padding.
unsafe impl Plain for u32 {}
// SAFETY: a number has no padding.
unsafe impl Plain for u64 {}
// SAFETY: a number has no padding.
unsafe impl Plain for usize {}
// SAFETY: a number has no padding.
unsafe impl Plain for f64 {}
// SAFETY: its fields fill 16 bytes.
unsafe impl Plain for Item {}

impl Machine<'_> {
    /// Runs `work` on the GPU if the policy requires that or any of the model's data is resident, and otherwise on the CPU.
    pub fn with<R>(
        model: &Model<'_>,
        device: &Device,
        work: impl FnOnce(&Machine<'_>) -> Result<R, Error>,
    ) -> Result<Evaluated<R>, Error> {
        let data = model.arrays.iter().map(|array| &array.data).chain(&model.tables);
        let views: Vec<View<'_>> = data.map(Data::view).collect();
        let uses_gpu = device.must_use_gpu(model.has_resident_indices || views.iter().any(View::is_resident));
        device.enter(|| {
            let machine = Machine {
                device: device.without_streaming().waiting(),
                gpu: uses_gpu.then(|| device.gpu()).transpose()?,
                program: model.program.name,
                least_cost: model.least_cost,
                threads: Cell::new(1),
            };
            let (result, placement) = match machine.gpu {
                #[cfg(feature = "cuda")]
                Some(gpu) => super::gpu::within(gpu, machine.program, &views, device.settings(), || work(&machine))?,
                _ => (work(&machine)?, Placement::Cpu { path: device.cpu_path(), threads: machine.threads.get() }),
            };
            Ok(evaluated(result, placement))
        })
    }

    /// Room for so many numbers and [`SPARE_NUMBERS`] more, which may hold anything.
    pub fn numbers(&self, count: usize) -> Result<Memory<'static>, Error> {
        let bytes = count.saturating_add(SPARE_NUMBERS).saturating_mul(NUMBER_BYTES);
        if let Some(gpu) = self.gpu {
            return Ok(Memory::resident(Arc::new(gpu.zeros(bytes, self.device.threads())?)));
        }
        let mut memory = WorkMemory::new(Use::Passes, bytes)?;
        Ok(Memory { address: memory.address().expose_provenance(), owner: Owner::Host(memory) })
    }

    /// The same, with the numbers zero.
    pub fn zeros(&self, count: usize) -> Result<Memory<'static>, Error> {
        let memory = self.numbers(count)?;
        if self.gpu.is_none() {
            // SAFETY: the memory is new, and has room for so many.
            unsafe { std::ptr::with_exposed_provenance_mut::<f64>(memory.address).write_bytes(0, count) };
        }
        Ok(memory)
    }

    /// A list on the host, or a copy of it on the GPU.
    pub fn send<'l, T: Plain>(&self, list: &'l [T]) -> Result<Memory<'l>, Error> {
        match self.gpu {
            // SAFETY: the list has no padding, so all its bytes are initialised.
            Some(gpu) => Ok(Memory::resident(unsafe { self.upload(gpu, list.as_ptr().cast(), size_of_val(list)) }?)),
            None => Ok(Memory { address: list.as_ptr().expose_provenance(), owner: Owner::Borrowed(PhantomData) }),
        }
    }

    /// Uploads an array if it is on the host and this is a GPU.
    pub fn place<'v>(&self, view: View<'v>) -> Result<Placed<'v>, Error> {
        let Some(gpu) = self.gpu.filter(|_| !view.is_resident()) else { return Ok(Placed::Given(view)) };
        let mut copies = Vec::new();
        let address = Bound::whole(&view).row_major_table(&mut copies)?;
        // SAFETY: the view's elements lie side by side at that address.
        let buffer = unsafe { self.upload(gpu, address, view.bytes()) }?;
        Ok(Placed::Uploaded(Memory::resident(buffer), view.ty, Layout::row_major(view.shape())))
    }

    /// # Safety
    ///
    /// So many bytes must be readable at `address`, on the host.
    unsafe fn upload(&self, gpu: &Gpu, address: *const u8, len: usize) -> Result<Arc<Buffer<u8>>, Error> {
        // SAFETY: as the caller promises.
        let view = view::<u8, _>(unsafe { std::slice::from_raw_parts(address, len) });
        let source = Bound::whole(&view);
        Ok(Arc::new(gpu.upload(source, &Batch::new(&[len], [source].into_iter())?, len, self.device.threads())?))
    }

    /// Copies the first numbers of some memory to the host.
    ///
    /// # Safety
    ///
    /// It must have so many.
    pub unsafe fn receive(&self, memory: &Memory<'_>, count: usize) -> Result<Vec<f64>, Error> {
        let mut numbers = zeroed::<f64>(count)?;
        let to = numbers.as_mut_ptr();
        // SAFETY: as the caller promises, and the vector has room.
        unsafe {
            match &memory.owner {
                Owner::Resident(buffer) => buffer.borrow().download(0, count, to)?,
                _ => to.copy_from_nonoverlapping(std::ptr::with_exposed_provenance(memory.address), count),
            }
        }
        Ok(numbers)
    }

    /// # Safety
    ///
    /// The operation's addresses must be this machine's, and valid for all that its documentation says that it does. Any
    /// matrix that it reads rows of by their slots or positions must have come from [`numbers`](Self::numbers), unless it has
    /// one column and the operation is a [`Gather`](super::operations::Gather). No two units may share a slot.
    pub unsafe fn run(&self, operation: impl OnCpu) -> Result<(), Error> {
        let settings = self.device.settings();
        // SAFETY: as the caller promises, and a device holds only a path that the processor has.
        unsafe {
            match self.gpu {
                _ if operation.results() == 0 => {}
                #[cfg(feature = "cuda")]
                Some(gpu) => super::gpu::launch(gpu, self.program, settings, operation)?,
                _ => self.note_threads(cpu::run(&operation, settings.cpu_path, settings.threads)?),
            }
        }
        Ok(())
    }

    /// Stores every row of one of the program's kernels.
    pub fn call(&self, kernel: &'static Kernel, operands: &Operands<'_>) -> Result<(), Error> {
        let arguments = Arguments::validate(kernel, &operands.inputs, &operands.tables)?;
        let mut words = Words::new();
        kernel.prepare_words(operands.uniforms, &mut words)?;
        let mut job = Job::new(&arguments, &words, Work::Store, &operands.outputs)?;
        job.cost = job.cost.max(self.least_cost).min(GREATEST_COST);
        if let Placement::Cpu { threads, .. } = self.device.run(&job)?.placement() {
            self.note_threads(threads);
        }
        Ok(())
    }

    fn note_threads(&self, threads: usize) {
        self.threads.set(self.threads.get().max(threads));
    }
}

/// What a kernel is called with. Any offsets are each row's start and end.
pub(super) struct Operands<'a> {
    pub inputs: Vec<View<'a>>,
    pub tables: Vec<View<'a>>,
    pub uniforms: &'a [u64],
    pub outputs: Vec<ViewMut<'a>>,
}

impl Memory<'_> {
    fn resident(buffer: Arc<Buffer<u8>>) -> Self {
        Self { address: buffer.borrow().address as usize, owner: Owner::Resident(buffer) }
    }

    /// The address of the element at a position, if elements take 8 bytes.
    pub fn at(&self, position: usize) -> Address {
        self.address + position * NUMBER_BYTES
    }

    /// # Safety
    ///
    /// The layout must reach only elements of this type within the memory.
    pub unsafe fn view(&self, ty: ElementType, layout: Layout) -> View<'_> {
        let residence = if let Owner::Resident(buffer) = &self.owner { Some(buffer.borrow().residence) } else { None };
        View { buffer: std::ptr::with_exposed_provenance_mut(self.address), ty, layout, residence }
    }
}

impl Placed<'_> {
    pub fn view(&self) -> View<'_> {
        match self {
            Placed::Given(view) => view.reborrow(),
            // SAFETY: these are the type and the layout of what was uploaded.
            Placed::Uploaded(memory, ty, layout) => unsafe { memory.view(*ty, layout.clone()) },
        }
    }
}

impl<T: Plain> Constant<T> {
    /// The list, where a machine can read it.
    pub(super) fn on(&self, machine: &Machine<'_>) -> Result<Memory<'_>, Error> {
        let Some(gpu) = machine.gpu else { return machine.send(&self.host) };
        let mut resident = self.resident.lock().unwrap_or_else(PoisonError::into_inner);
        let is_this_gpu = |device: &Device| device.gpu().is_ok_and(|other| std::ptr::eq(other, gpu));
        if let Some((_, buffer)) = resident.as_ref().filter(|(device, _)| is_this_gpu(device)) {
            return Ok(Memory::resident(Arc::clone(buffer)));
        }
        let memory = machine.send(&self.host)?;
        if let Owner::Resident(buffer) = &memory.owner {
            *resident = Some((machine.device.clone(), Arc::clone(buffer)));
        }
        Ok(memory)
    }
}

impl<T> From<Vec<T>> for Constant<T> {
    fn from(host: Vec<T>) -> Self {
        Self { host, resident: Mutex::new(None) }
    }
}

impl<T> Deref for Constant<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.host
    }
}
