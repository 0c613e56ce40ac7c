//! Loading CUDA that is written at run time, by way of the same caches as a kernel's own.

use std::ffi::CString;

use cudarc::driver::{result, sys};

use super::context::{Context, lock};
use super::function::{COMPILER_START, FROM_DISK, Function, Module, SOURCE_BYTE, cache_entry, compiler};
use super::nvrtc::Compiler;
use crate::builder::Settings;
use crate::{Error, KernelFormat};

/// An entry point whose CUDA is written for one shape of call.
pub(super) struct Specialised {
    pub kernel: &'static str,
    /// These two tell it from every other in the process.
    pub owner: usize,
    pub text: String,
    /// Makes the whole module from `text`.
    pub module: Box<dyn Fn(&str) -> String>,
    pub symbol: &'static str,
    /// The shared memory that its launches ask for.
    pub shared_bytes: usize,
}

impl Specialised {
    /// Gives the entry, compiling it if need be. The context must be current.
    pub fn load(self, context: &Context, settings: &Settings) -> Result<Function, Error> {
        let (kernel, key, functions) = (self.kernel, (self.owner, self.text), &context.functions);
        let compiler = compiler(context, kernel, settings)?;
        let loaded = || lock(&functions.specialised).get(&key).copied();
        if let Some(function) = loaded() {
            return Ok(function);
        }
        let mut modules = lock(&functions.modules);
        if let Some(function) = loaded() {
            return Ok(function);
        }
        let module = Module::compile(context, kernel, &(self.module)(&key.1), compiler, settings)?;
        let symbol = CString::new(self.symbol).map_err(|_| Error::KernelMismatch { kernel })?;
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is loaded in the current context, and the handle comes from it.
        let found = unsafe {
            result::module::get_function(module.0, symbol).and_then(|handle| {
                result::function::set_function_attribute(handle, limit, self.shared_bytes as i32).map(|()| handle)
            })
        };
        let (handle, wave) = (context.check(found, format_args!("loading {kernel}"))?, context.multiprocessors);
        let shared_bytes = self.shared_bytes as u32;
        let function =
            Function { handle, format: KernelFormat::Cuda, is_fast: true, rows_per_thread: 1, wave, shared_bytes };
        modules.push(module);
        lock(&functions.specialised).insert(key, function);
        Ok(function)
    }

    /// Estimated nanoseconds that [`load`](Self::load) would take, found without loading NVRTC.
    pub fn loading_time(&self, context: &Context, settings: &Settings) -> f64 {
        if lock(&context.functions.specialised).contains_key(&(self.owner, self.text.clone())) {
            return 0.0;
        }
        let module = (self.module)(&self.text);
        let is_on_disk = |compiler: Compiler| cache_entry(context, &module, compiler.version, settings).exists();
        match Compiler::recall(settings.cache_dir.as_deref()).is_some_and(is_on_disk) {
            true => FROM_DISK,
            false => COMPILER_START + SOURCE_BYTE * module.len() as f64,
        }
    }
}
