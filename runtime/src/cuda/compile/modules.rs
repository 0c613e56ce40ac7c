//! Loading entry points, each once for a context: from the cache on disk if it is there, and otherwise by compiling it.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute, CUjit_option, CUmodule, CUresult};
use rowjet_abi::{BLOCK_THREADS, WARP_THREADS};

use super::cache;
use super::nvrtc::{self, Compiler};
use super::parameters;
use super::search::Target;
use crate::base::{Error, KernelFormat, Settings};
use crate::cuda::driver::{Context, lock};

/// Estimated nanoseconds to load a cubin that is in the cache on disk.
const TIME_FROM_DISK: f64 = 2e7;

/// Estimated nanoseconds to compile a module: a fixed time to start NVRTC, and more for each byte of source.
const TIME_TO_START_COMPILER: f64 = 1.5e8;
const TIME_PER_SOURCE_BYTE: f64 = 5e3;

/// The most bytes that are kept of the driver's messages about PTX that it cannot load.
const LOG_BYTES: usize = 8192;

/// A `__global__` function in a module of its own. Its text is asked for only if it is not loaded yet.
pub(crate) trait EntryPoint {
    /// The name in messages.
    fn kernel(&self) -> &'static str;

    fn key(&self) -> Key;

    fn format(&self) -> KernelFormat {
        KernelFormat::Cuda
    }

    /// Its unmangled name.
    fn symbol(&self) -> String;

    /// The whole module.
    fn source(&self) -> String;

    /// The threads in each of its thread blocks, when the GPU is full.
    fn block_threads(&self) -> u32 {
        BLOCK_THREADS
    }

    /// The dynamic shared memory that it is to be launched with.
    fn shared_bytes(&self) -> u32 {
        0
    }
}

/// What tells an entry point from every other in the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The address of the static that it is made from.
    owner: usize,
    /// A hash of what tells it from the others that are made from that static.
    variant: u128,
    is_for_older_gpu: bool,
}

impl Key {
    /// For the one entry point that is made from `owner`.
    pub fn of<T: ?Sized>(owner: &'static T) -> Self {
        Self { owner: std::ptr::from_ref(owner).addr(), variant: 0, is_for_older_gpu: false }
    }

    /// For one of several that are made from `owner`.
    pub fn variant<T: ?Sized>(owner: &'static T, variant: impl Hash) -> Self {
        let mut digest = Digest(0);
        variant.hash(&mut digest);
        Self { variant: digest.0, ..Self::of(owner) }
    }
}

/// A hash of 128 bits, so wide that two variants never share one.
struct Digest(u128);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        let state = [self.0, xxhash_rust::xxh3::xxh3_128(bytes)].map(u128::to_le_bytes);
        self.0 = xxhash_rust::xxh3::xxh3_128(state.as_flattened());
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

/// A loaded entry point, valid while its context is.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub handle: CUfunction,
    /// The name in messages.
    pub kernel: &'static str,
    pub format: KernelFormat,
    /// The usual size of its thread blocks.
    pub block_threads: usize,
    /// One wave: how many such thread blocks the GPU can run at once.
    pub wave: usize,
    /// The dynamic shared memory to launch it with.
    pub shared_bytes: u32,
    /// The address of the constant memory from which it reads a large parameter, if it cannot be passed one.
    pub large_parameter: Option<u64>,
}

impl Function {
    /// The warps in one wave.
    pub fn wave_warps(self) -> usize {
        self.wave * self.block_threads / WARP_THREADS
    }
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// A context's loaded entry points.
#[derive(Default)]
pub(crate) struct Modules {
    /// Here a function's `shared_bytes` is the most that it has been allowed. This lock is not held while compiling, so
    /// other kernels keep running.
    functions: Mutex<HashMap<Key, Function>>,
    /// Each is locked while it is compiled, so that threads that want the same entry point compile it once.
    modules: Mutex<HashMap<Key, Arc<Mutex<Option<Module>>>>>,
    /// An NVRTC that suits this GPU, or why there is none.
    compiler: OnceLock<Result<Compiler, String>>,
}

impl Modules {
    /// Fails unless the settings allow CUDA source and there is an NVRTC for this GPU. `kernel` is what needs it.
    pub fn check_compiler(&self, context: &Context, kernel: &'static str, settings: &Settings) -> Result<(), Error> {
        self.compiler(context, kernel, settings).map(drop)
    }

    fn compiler(&self, context: &Context, kernel: &'static str, settings: &Settings) -> Result<Compiler, Error> {
        if settings.format == Some(KernelFormat::Ptx) {
            return Err(Error::NoPtx { kernel });
        }
        self.find_compiler(context, settings).clone().map_err(|cause| Error::NoNvrtc { kernel, cause })
    }

    /// Whether [`check_compiler`](Self::check_compiler) would succeed. Unlike that, it allocates nothing if not.
    pub fn has_compiler(&self, context: &Context, settings: &Settings) -> bool {
        settings.format != Some(KernelFormat::Ptx) && self.find_compiler(context, settings).is_ok()
    }

    /// Gives an entry point, compiling it if need be. The context must be current.
    pub fn load(&self, context: &Context, entry: &impl EntryPoint, settings: &Settings) -> Result<Function, Error> {
        let compiler = match entry.format() {
            KernelFormat::Cuda => Some(self.compiler(context, entry.kernel(), settings)?),
            KernelFormat::Ptx => None,
        };
        let key = Key { is_for_older_gpu: settings.is_older_gpu, ..entry.key() };
        let loaded = || lock(&self.functions).get(&key).copied();
        let shared_bytes = entry.shared_bytes();
        let for_this_call = |function| Function { kernel: entry.kernel(), shared_bytes, ..function };
        if let Some(function) = loaded().filter(|function| function.shared_bytes >= shared_bytes) {
            return Ok(for_this_call(function));
        }

        let own_module = Arc::clone(lock(&self.modules).entry(key).or_default());
        let mut own_module = lock(&own_module);
        let mut function = match loaded() {
            Some(function) => function,
            None => {
                let module = Module::new(context, entry, compiler, settings)?;
                let function = module.function(context, entry, needs_small_parameters(context, compiler, settings))?;
                *own_module = Some(module);
                function
            }
        };
        let allowed = allow_shared_memory(context, &mut function, shared_bytes);
        lock(&self.functions).insert(key, function);
        allowed.map(|()| for_this_call(function))
    }

    pub fn is_loaded(&self, entry: &impl EntryPoint) -> bool {
        lock(&self.functions).contains_key(&entry.key())
    }

    /// Estimated nanoseconds that [`load`](Self::load) would take. It does not load NVRTC, which would cost more than
    /// most calls.
    pub fn loading_time(&self, context: &Context, entry: &impl EntryPoint, settings: &Settings) -> f64 {
        if self.is_loaded(entry) {
            return 0.0;
        }
        let compiler = Compiler::recall(target(context), settings);
        let source = source(context, entry, compiler, settings);
        match compiler.is_some_and(|compiler| cache_entry(&source, compiler, settings).exists()) {
            true => TIME_FROM_DISK,
            false => TIME_TO_START_COMPILER + TIME_PER_SOURCE_BYTE * source.len() as f64,
        }
    }

    fn find_compiler(&self, context: &Context, settings: &Settings) -> &Result<Compiler, String> {
        self.compiler.get_or_init(|| Compiler::find(target(context), settings))
    }
}

fn target(context: &Context) -> Target {
    Target { capability: context.capability, driver: context.driver }
}

/// Raises a function's limit on dynamic shared memory. By default it has 48 KiB, less its static shared memory.
fn allow_shared_memory(context: &Context, function: &mut Function, bytes: u32) -> Result<(), Error> {
    if bytes > function.shared_bytes {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the handle belongs to a loaded module.
        let allowed = unsafe { result::function::set_function_attribute(function.handle, attribute, bytes as i32) };
        context.check(allowed, format_args!("allowing {} {bytes} bytes of shared memory", function.kernel))?;
        function.shared_bytes = bytes;
    }
    Ok(())
}

fn needs_small_parameters(context: &Context, compiler: Option<Compiler>, settings: &Settings) -> bool {
    settings.is_older_gpu || parameters::must_be_small(context, compiler.map(|compiler| compiler.version))
}

/// An entry point's module, as this compiler and GPU need it.
fn source(context: &Context, entry: &impl EntryPoint, compiler: Option<Compiler>, settings: &Settings) -> String {
    let mut source = entry.source();
    if needs_small_parameters(context, compiler, settings) {
        source = parameters::made_small(&source, entry.format());
    }
    if settings.is_older_gpu && compiler.is_some() {
        source.insert_str(0, "#define RJ_OLDER_GPU\n");
    }
    source
}

fn cache_entry(source: &str, compiler: Compiler, settings: &Settings) -> cache::Entry {
    let key = [source, &format!("sm_{}", compiler.architecture), &compiler.version.to_string(), nvrtc::OPTIONS];
    cache::Entry::new(settings, "cubin", &key.map(str::as_bytes))
}

struct Module(CUmodule);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}

impl Module {
    /// Loads an entry point's module into the current context. `compiler` is `None` for PTX.
    fn new(
        context: &Context,
        entry: &impl EntryPoint,
        compiler: Option<Compiler>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let kernel = entry.kernel();
        let source = source(context, entry, compiler, settings);
        // The driver keeps its own cache of what it compiles from PTX.
        let Some(compiler) = compiler else { return Self::load(context, kernel, source.into_bytes()) };
        let cached = cache_entry(&source, compiler, settings);
        if let Some(module) = cached.read().and_then(|cubin| Self::load(context, kernel, cubin).ok()) {
            return Ok(module);
        }
        let cubin = compiler.compile(kernel, &source)?;
        cached.write(&cubin);
        Self::load(context, kernel, cubin)
    }

    fn function(
        &self,
        context: &Context,
        entry: &impl EntryPoint,
        has_small_parameters: bool,
    ) -> Result<Function, Error> {
        let kernel = entry.kernel();
        let symbol = CString::new(entry.symbol()).unwrap_or_default();
        // SAFETY: the module is loaded in the current context.
        let found = unsafe { result::module::get_function(self.0, symbol) };
        if found.is_err_and(|error| error.0 == CUresult::CUDA_ERROR_NOT_FOUND) {
            return Err(Error::Compile { kernel, log: "it must be declared `extern \"C\" __global__`".into() });
        }
        let handle = context.check(found, format_args!("loading {kernel}"))?;
        let block_threads = entry.block_threads() as usize;
        let mut blocks = 0;
        // If this fails, or no thread block of the usual size fits, one is assumed.
        // SAFETY: the handle has just come from that module.
        let _ =
            unsafe { sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, handle, block_threads as i32, 0) };
        let wave = blocks.max(1) as usize * context.multiprocessors as usize;
        let large_parameter = has_small_parameters.then(|| self.address_of(parameters::ARRAY)).flatten();
        Ok(Function { handle, kernel, format: entry.format(), block_threads, wave, shared_bytes: 0, large_parameter })
    }

    /// The address of one of its variables, if it has one of that name.
    fn address_of(&self, name: &CStr) -> Option<u64> {
        let mut address = 0;
        // SAFETY: the module is loaded in the current context, and the size need not be asked for.
        let status = unsafe { sys::cuModuleGetGlobal_v2(&mut address, std::ptr::null_mut(), self.0, name.as_ptr()) };
        status.result().is_ok().then_some(address)
    }

    /// Loads a cubin or PTX into the current context.
    fn load(context: &Context, kernel: &'static str, mut image: Vec<u8>) -> Result<Self, Error> {
        // PTX must end in a null byte, and a cubin does not mind one.
        image.push(0);
        let mut module = std::ptr::null_mut();
        let mut log = vec![0_u8; LOG_BYTES];
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), std::ptr::without_provenance_mut(log.len())];
        let option_count = options.len() as u32;
        let image = image.as_ptr().cast();
        // SAFETY: the image is a whole cubin or terminated text, and each option has its value.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut module, image, option_count, options.as_mut_ptr(), values.as_mut_ptr())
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
