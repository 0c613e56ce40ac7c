//! What all devices on one CUDA context share: loaded kernels, staging memory, and the memory of a fault.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as MOST_SHARED_MEMORY;
use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, DriverError, result};

use super::driver;
use super::function::Functions;
use super::staging::Staging;
use super::template::Templates;
use crate::{Error, NoGpu, Version};

pub(super) struct Context {
    pub ordinal: usize,
    pub name: &'static str,
    pub capability: Version,
    pub multiprocessors: u32,
    /// The most bytes of shared memory that a block can ask for.
    pub shared_memory: usize,
    pub functions: Functions,
    pub templates: Templates,
    /// Staging that no call is using. There are as many as there have been calls at once.
    pub idle: Mutex<Vec<Staging>>,
    /// cudarc reports an error once and forgets it, but a fault lasts.
    fault: OnceLock<Error>,
    /// Last, so that it outlives the resources above.
    pub cuda: Arc<CudaContext>,
}

static CONTEXTS: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());

impl Context {
    pub fn primary(ordinal: usize) -> Result<Arc<Self>, Error> {
        if let Some(context) = Self::find_primary(ordinal) {
            return context.enter().map(|()| context);
        }
        let count = driver::count()?;
        if ordinal >= count {
            return Err(NoGpu::NoSuchGpu { ordinal, count }.into());
        }
        Self::of(&CudaContext::new(ordinal).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::GpuOutOfMemory { ordinal, action: "opening it".into() },
            _ => driver::failed(error).into(),
        })?)
    }

    pub fn find_primary(ordinal: usize) -> Option<Arc<Self>> {
        let contexts = lock(&CONTEXTS);
        contexts.iter().filter_map(Weak::upgrade).find(|known| known.ordinal == ordinal && known.cuda.is_primary())
    }

    pub fn of(cuda: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        let mut contexts = lock(&CONTEXTS);
        contexts.retain(|known| known.strong_count() > 0);
        if let Some(known) = contexts.iter().filter_map(Weak::upgrade).find(|known| known.cuda == *cuda) {
            return Ok(known);
        }
        driver::version()?;
        let info = driver::describe_gpu(cuda.ordinal(), cuda.cu_device()).map_err(driver::failed)?;
        // SAFETY: the device is that of a live context.
        let shared_memory = unsafe { result::device::get_attribute(cuda.cu_device(), MOST_SHARED_MEMORY) };
        let shared_memory = shared_memory.map_err(driver::failed)?.max(48 << 10);
        let context = Arc::new(Self {
            ordinal: info.ordinal,
            name: intern(info.name),
            capability: info.capability,
            multiprocessors: info.multiprocessors,
            shared_memory: shared_memory as usize,
            functions: Functions::default(),
            templates: Templates::default(),
            idle: Mutex::default(),
            fault: OnceLock::new(),
            cuda: Arc::clone(cuda),
        });
        contexts.push(Arc::downgrade(&context));
        if cuda.is_primary() {
            // It stays for the life of the process, so that a new device finds the GPU open and its kernels loaded.
            std::mem::forget(Arc::clone(&context));
        }
        Ok(context)
    }

    /// Makes the context current on this thread, which every driver call needs, unless it has faulted.
    pub fn enter(&self) -> Result<(), Error> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        // SAFETY: `self.cuda` keeps the context alive.
        self.check(unsafe { result::ctx::set_current(self.cuda.cu_ctx()) }, "selecting the GPU")
    }

    /// Gives a driver error its type, and remembers it if the context cannot survive it.
    pub fn check<T>(&self, result: Result<T, DriverError>, action: impl Display) -> Result<T, Error> {
        use CUresult::*;
        let ordinal = self.ordinal;
        result.map_err(|error| match error.0 {
            CUDA_ERROR_OUT_OF_MEMORY => Error::GpuOutOfMemory { ordinal, action: action.to_string() },
            CUDA_ERROR_ASSERT
            | CUDA_ERROR_CONTAINED
            | CUDA_ERROR_CONTEXT_IS_DESTROYED
            | CUDA_ERROR_ECC_UNCORRECTABLE
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_LAUNCH_FAILED
            | CUDA_ERROR_LAUNCH_TIMEOUT
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_NVLINK_UNCORRECTABLE => {
                let message = format!("{} while {action}", driver::describe(error));
                self.fault.get_or_init(|| Error::GpuFault { ordinal, message }).clone()
            }
            _ => Error::Driver { action: action.to_string(), message: driver::describe(error) },
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // The fields free their resources in the current context.
        let _ = self.enter();
    }
}

/// No invariant here spans a panic, so a poisoned lock is still good.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps one copy of each GPU's name for ever, which lets a `Placement` be `Copy`.
fn intern(name: String) -> &'static str {
    static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut names = lock(&NAMES);
    names.iter().copied().find(|known| *known == name).unwrap_or_else(|| {
        let name = name.leak();
        names.push(name);
        name
    })
}
