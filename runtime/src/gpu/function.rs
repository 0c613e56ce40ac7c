//! From a kernel's source to a function that can be launched, by way of the caches in the process and on disk.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::{Mutex, OnceLock};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction, CUjit_option, CUmodule, CUresult};

use super::cache;
use super::context::{Context, lock};
use super::driver;
use super::entry::{Entry, Key};
use super::nvrtc::{self, Compiler};
use crate::builder::Settings;
use crate::job::Job;
use crate::kernel::{Axis, BLOCK_THREADS, GpuCode, GpuEntry, Kernel};
use crate::{Error, KernelFormat, Version};

// What it takes to get a kernel ready, in nanoseconds.
pub(super) const FROM_DISK: f64 = 2e7;
pub(super) const COMPILER_START: f64 = 1.5e8;
pub(super) const SOURCE_BYTE: f64 = 5e3;

/// A loaded entry point, valid while its context is.
#[derive(Clone, Copy)]
pub(super) struct Function {
    pub handle: CUfunction,
    pub format: KernelFormat,
    /// Whether it is the entry for contiguous or plain operands, and not the one for any layout.
    pub is_fast: bool,
    pub rows_per_thread: u32,
    /// The blocks that the GPU can run at once.
    pub wave: u32,
    /// The shared memory that a block is launched with.
    pub shared_bytes: u32,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// A context's loaded entry points.
#[derive(Default)]
pub(super) struct Functions {
    /// The lock is not held while compiling, so other kernels keep running.
    loaded: Mutex<HashMap<Key, Function>>,
    pub specialised: Mutex<HashMap<(usize, String), Function>>,
    /// Locked while compiling, so that threads that want the same entry compile it once.
    pub modules: Mutex<Vec<Module>>,
    /// The version of an NVRTC that suits this GPU, or why there is none.
    compiler: OnceLock<Result<Version, String>>,
}

/// The entries for a job in one language.
pub(super) struct Source {
    kernel: &'static Kernel,
    common: &'static str,
    /// The fast one, and the one for any layout.
    pub entries: [Entry; 2],
    /// NVRTC's version for CUDA, and `None` for PTX.
    compiler: Option<Version>,
}

impl Source {
    pub fn choose(context: &Context, job: &Job<'_>, settings: &Settings) -> Result<Self, Error> {
        let kernel = job.kernel.name;
        let version = (settings.format != Some(KernelFormat::Ptx)).then(|| nvrtc_for(context, settings));
        if let Some(&Ok(version)) = version {
            return Self::new(job, &job.kernel.cuda, Some(version)).ok_or(Error::KernelMismatch { kernel });
        }
        let ptx = job.kernel.ptx.as_ref().filter(|_| settings.format != Some(KernelFormat::Cuda));
        match ptx.and_then(|ptx| Self::new(job, ptx, None)) {
            Some(source) => Ok(source),
            None => check_compiler(context, kernel, settings).and(Err(Error::KernelMismatch { kernel })),
        }
    }

    /// An entry of the runtime's own, needed on behalf of `kernel`.
    pub fn fixed(
        context: &Context,
        kernel: &'static Kernel,
        entry: &'static GpuEntry,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let version = compiler(context, kernel.name, settings)?;
        Ok(Self { kernel, common: "", entries: [Entry::Rows(entry); 2], compiler: Some(version) })
    }

    fn new(job: &Job<'_>, code: &'static GpuCode, compiler: Option<Version>) -> Option<Self> {
        let entries = Entry::pair(job, code)?;
        Some(Self { kernel: job.kernel, common: code.common, entries, compiler })
    }

    /// Gives one entry, compiling it if need be. The context must be current.
    pub fn load(&self, context: &Context, is_fast: bool, settings: &Settings) -> Result<Function, Error> {
        let entry = self.entries[usize::from(!is_fast)];
        let functions = &context.functions;
        if let Some(function) = functions.get(entry) {
            return Ok(function);
        }
        let mut modules = lock(&functions.modules);
        if let Some(function) = functions.get(entry) {
            return Ok(function);
        }

        let (kernel, text) = (self.kernel.name, entry.module(self.common));
        let (module, format) = match self.compiler {
            // The driver keeps its own cache of what it compiles from PTX.
            None => (Module::load(context, kernel, text.into_bytes())?, KernelFormat::Ptx),
            Some(version) => (Module::compile(context, kernel, &text, version, settings)?, KernelFormat::Cuda),
        };

        let symbol = CString::new(entry.symbol()).map_err(|_| Error::KernelMismatch { kernel })?;
        // SAFETY: the module is loaded in the current context.
        let found = unsafe { result::module::get_function(module.0, symbol) }.and_then(|handle| {
            let mut blocks = 0;
            // SAFETY: the handle has just come from that module.
            unsafe { sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, handle, BLOCK_THREADS as i32, 0) }
                .result()
                .map(|()| (handle, blocks.max(1) as u32 * context.multiprocessors))
        });
        let (handle, wave) = context.check(found, format_args!("loading {kernel}"))?;
        let shared_bytes = staging_bytes(context, self.kernel);
        if shared_bytes > 0 {
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the handle belongs to a loaded module.
            let allowed = unsafe { result::function::set_function_attribute(handle, attribute, shared_bytes as i32) };
            context.check(allowed, format_args!("loading {kernel}"))?;
        }
        let function =
            Function { handle, format, is_fast, rows_per_thread: entry.rows_per_thread(), wave, shared_bytes };
        modules.push(module);
        lock(&functions.loaded).insert(entry.key(), function);
        Ok(function)
    }
}

/// The shared memory in which a block stages its records, on a GPU with the copy engine that `ragged.cu` sends them by.
fn staging_bytes(context: &Context, kernel: &Kernel) -> u32 {
    let bytes = kernel.tables.iter().map(|table| if let Axis::Records(bytes) = table.axis { bytes } else { 0 });
    if context.capability.major >= 9 { bytes.sum::<u32>() * BLOCK_THREADS } else { 0 }
}

impl Functions {
    fn get(&self, entry: Entry) -> Option<Function> {
        lock(&self.loaded).get(&entry.key()).copied()
    }
}

/// Estimated nanoseconds to get a job's kernel loaded. It does not load NVRTC, which would cost more than most calls.
pub(super) fn loading_time(context: &Context, job: &Job<'_>, settings: &Settings) -> f64 {
    let mut sources = job.kernel.ptx.iter().chain([&job.kernel.cuda]).filter_map(|code| Source::new(job, code, None));
    if sources.any(|source| source.entries.into_iter().any(|entry| context.functions.get(entry).is_some())) {
        return 0.0;
    }
    let on_disk = || {
        let version = Compiler::recall(settings.cache_dir.as_deref())?.version;
        let source = Source::new(job, &job.kernel.cuda, Some(version))?;
        let modules = source.entries.map(|entry| entry.module(source.common));
        modules.into_iter().find(|module| cache_entry(context, module, version, settings).exists())
    };
    if on_disk().is_some() { FROM_DISK } else { COMPILER_START + SOURCE_BYTE * job.kernel.cuda.common.len() as f64 }
}

/// Whether the settings allow NVRTC and there is one for this GPU; if not, the error for `kernel`.
pub(super) fn check_compiler(context: &Context, kernel: &'static str, settings: &Settings) -> Result<(), Error> {
    compiler(context, kernel, settings).map(drop)
}

/// The version of the NVRTC that [`check_compiler`] asks for.
pub(super) fn compiler(context: &Context, kernel: &'static str, settings: &Settings) -> Result<Version, Error> {
    if settings.format == Some(KernelFormat::Ptx) {
        return Err(Error::NoPtx { kernel });
    }
    nvrtc_for(context, settings).clone().map_err(|cause| Error::NoNvrtc { kernel, cause })
}

fn nvrtc_for<'a>(context: &'a Context, settings: &Settings) -> &'a Result<Version, String> {
    context.functions.compiler.get_or_init(|| {
        let compiler = Compiler::find(settings.cache_dir.as_deref())?;
        compiler.suits(context.capability, driver::version().map_err(|cause| cause.to_string())?)?;
        Ok(compiler.version)
    })
}

pub(super) fn cache_entry(context: &Context, module: &str, compiler: Version, settings: &Settings) -> cache::Entry {
    let key = [module, &architecture(context), &compiler.to_string(), nvrtc::OPTIONS];
    cache::Entry::new(settings.cache_dir.as_deref(), "cubin", &key.map(str::as_bytes))
}

fn architecture(context: &Context) -> String {
    format!("sm_{}{}", context.capability.major, context.capability.minor)
}

pub(super) struct Module(pub CUmodule);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}

impl Module {
    /// Loads CUDA source into the current context, from the disk cache or else by way of this version of NVRTC.
    pub fn compile(
        context: &Context,
        kernel: &'static str,
        text: &str,
        version: Version,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let cached = cache_entry(context, text, version, settings);
        if let Some(module) = cached.read().and_then(|cubin| Self::load(context, kernel, cubin).ok()) {
            return Ok(module);
        }
        let (cubin, _) = nvrtc::compile(kernel, text, &architecture(context), false)?;
        cached.write(&cubin);
        Self::load(context, kernel, cubin)
    }

    /// Loads a cubin or PTX into the current context.
    fn load(context: &Context, kernel: &'static str, mut image: Vec<u8>) -> Result<Self, Error> {
        image.push(0);
        let (mut module, mut log) = (std::ptr::null_mut(), vec![0_u8; 8192]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: the image is a whole cubin or terminated text, and each option has its value.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        if matches!(status, CUresult::CUDA_ERROR_INVALID_PTX | CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            return Err(Error::Compile { kernel, log: format!("{log}\n{status:?}") });
        }
        context.check(status.result(), format_args!("loading {kernel}")).map(|()| Self(module))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: a module that anything was launched from is dropped only with its context, when no call is running.
        let _ = unsafe { result::module::unload(self.0) };
    }
}
