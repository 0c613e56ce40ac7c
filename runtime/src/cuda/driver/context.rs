//! A CUDA context: what its GPU offers, and whether it has faulted.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as MOST_SHARED_MEMORY;
use cudarc::driver::sys::{CUresult, CUstream};
use cudarc::driver::{CudaContext, DriverError, result};

use super::{CallersContext, InContext, library};
use crate::base::{Error, KernelFormat, NoGpu, Placement, Version};

/// The shared memory that a thread block has on every GPU, without asking for more.
pub(crate) const DEFAULT_SHARED_MEMORY: usize = 48 << 10;

const OUT_OF_MEMORY: u32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;

/// The errors after which the driver fails every call in a context. Older bindings have no names for some of them.
const FAULTS: [u32; 16] = [
    214, // ECC_UNCORRECTABLE
    220, // NVLINK_UNCORRECTABLE
    226, // CONTAINED
    700, // ILLEGAL_ADDRESS
    702, // LAUNCH_TIMEOUT
    709, // CONTEXT_IS_DESTROYED
    710, // ASSERT
    714, // HARDWARE_STACK_ERROR
    715, // ILLEGAL_INSTRUCTION
    716, // MISALIGNED_ADDRESS
    717, // INVALID_ADDRESS_SPACE
    718, // INVALID_PC
    719, // LAUNCH_FAILED
    721, // TENSOR_MEMORY_LEAK
    810, // MPS_CLIENT_TERMINATED
    911, // EXTERNAL_DEVICE
];

/// cudarc's context, with what the runtime needs to know of its GPU.
pub(crate) struct Context {
    pub ordinal: usize,
    name: &'static str,
    pub capability: Version,
    /// The newest CUDA that the driver supports.
    pub driver: Version,
    pub multiprocessors: u32,
    /// The most bytes of shared memory that a thread block can ask for.
    pub shared_memory: usize,
    /// The error that has made the context unusable, if any. cudarc would report it once and then forget it.
    fault: OnceLock<Error>,
    pub cuda: InContext<Arc<CudaContext>>,
}

/// The bytes of a GPU's memory.
pub(crate) struct MemorySizes {
    pub free: usize,
    pub total: usize,
}

impl Context {
    /// Retains a GPU's primary context, which takes a large part of a second the first time.
    pub fn open_primary(ordinal: usize) -> Result<InContext<Arc<CudaContext>>, Error> {
        let count = library::count()?;
        if ordinal >= count {
            return Err(NoGpu::NoSuchGpu { ordinal, count }.into());
        }
        let _callers = CallersContext::save().map_err(library::failed)?;
        let opened = CudaContext::new(ordinal).map(|cuda| InContext::new(Arc::clone(&cuda), &cuda));
        opened.map_err(|error| match library::code(error) {
            OUT_OF_MEMORY => Error::GpuOutOfMemory { ordinal, action: "opening it".into() },
            _ => library::failed(error).into(),
        })
    }

    pub fn new(cuda: &Arc<CudaContext>) -> Result<Self, Error> {
        let driver = library::version()?;
        let info = library::describe_gpu(cuda.ordinal(), cuda.cu_device()).map_err(library::failed)?;
        // SAFETY: the device is that of a live context.
        let shared_memory = unsafe { result::device::get_attribute(cuda.cu_device(), MOST_SHARED_MEMORY) };
        Ok(Self {
            ordinal: info.ordinal,
            name: intern(info.name),
            capability: info.capability,
            driver,
            multiprocessors: info.multiprocessors,
            shared_memory: (shared_memory.map_err(library::failed)? as usize).max(DEFAULT_SHARED_MEMORY),
            fault: OnceLock::new(),
            cuda: InContext::new(Arc::clone(cuda), cuda),
        })
    }

    /// The placement of a call that ran here.
    pub fn placement(&self, format: KernelFormat) -> Placement {
        Placement::Gpu { ordinal: self.ordinal, name: self.name, format }
    }

    /// The context must be current.
    pub fn memory(&self) -> Result<MemorySizes, Error> {
        let (free, total) = self.check(result::mem_get_info(), "asking for the free memory")?;
        Ok(MemorySizes { free, total })
    }

    /// Blocks until a stream is empty. The context must be current.
    pub fn wait(&self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: every stream in this crate is borrowed from a live owner.
        self.check(unsafe { result::stream::synchronize(stream) }, "waiting for the GPU")
    }

    /// Blocks until all of its streams are empty.
    pub fn wait_for_all_streams(&self) -> Result<(), Error> {
        let _callers = self.enter()?;
        self.check(result::ctx::synchronize(), "waiting for the GPU")
    }

    /// Makes the context current on this thread, which every driver call needs, until the result is dropped.
    pub fn enter(&self) -> Result<CallersContext, Error> {
        library::expect_not_forked()?;
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        self.check(CallersContext::replace(&self.cuda), "selecting the GPU")
    }

    /// Turns a driver's error into an [`Error`], and remembers it if the context cannot survive it.
    ///
    /// `action` is what was being done, such as "copying to the GPU".
    pub fn check<T>(&self, result: Result<T, DriverError>, action: impl Display) -> Result<T, Error> {
        let ordinal = self.ordinal;
        result.map_err(|error| match library::code(error) {
            OUT_OF_MEMORY => Error::GpuOutOfMemory { ordinal, action: action.to_string() },
            code if FAULTS.contains(&code) => {
                let message = format!("{} while {action}", library::describe(error));
                self.fault.get_or_init(|| Error::GpuFault { ordinal, message }).clone()
            }
            _ => Error::Driver { action: action.to_string(), message: library::describe(error) },
        })
    }
}

/// Locks a mutex even if it is poisoned. Nothing in the back end is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps one copy of each GPU's name for ever, which lets a `Placement` be `Copy`.
fn intern(name: String) -> &'static str {
    static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut names = lock(&NAMES);
    if let Some(known) = names.iter().find(|known| **known == name) {
        return known;
    }
    let name = name.leak();
    names.push(name);
    name
}
