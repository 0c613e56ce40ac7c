//! An open GPU, and what all devices on one CUDA context share.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaContext, result};
use rowjet_abi::{BLOCK_THREADS, WARP_THREADS};

use super::compile::{EntryPoint, Function, Modules};
use super::driver::{Context, lock};
use super::memory::{ScratchMemory, StagingPool};
use crate::array::{Bound, Stream};
use crate::base::{Error, Settings};

/// The most thread blocks in a grid.
pub(crate) const MAX_BLOCKS: usize = i32::MAX as usize;

/// An open GPU, and the stream that a device's calls are ordered in.
pub(crate) struct Gpu {
    /// Declared first, so that it is freed while the context lives.
    pub scratch: ScratchMemory,
    pub shared: Arc<Shared>,
    pub stream: Arc<Stream>,
}

/// One context, with its loaded entry points and its idle staging memory.
pub(crate) struct Shared {
    pub modules: Modules,
    pub staging: StagingPool,
    /// How many queues of deferred calls may have a launch in flight.
    pub busy_queues: AtomicUsize,
    /// Declared last, so that it outlives the resources above.
    pub context: Context,
}

/// Every context that is in use, so that devices on the same one find each other's loaded entry points.
static CONTEXTS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

impl Shared {
    /// The shared state of a context, which is made on first use.
    pub fn of(cuda: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        let mut contexts = lock(&CONTEXTS);
        contexts.retain(|known| known.strong_count() > 0);
        if let Some(known) = contexts.iter().filter_map(Weak::upgrade).find(|known| known.context.cuda == *cuda) {
            return Ok(known);
        }
        let shared = Arc::new(Self {
            modules: Modules::default(),
            staging: StagingPool::default(),
            busy_queues: AtomicUsize::new(0),
            context: Context::new(cuda)?,
        });
        contexts.push(Arc::downgrade(&shared));
        if cuda.is_primary() {
            // It stays for the life of the process, so that a new device finds the GPU open and its kernels loaded.
            std::mem::forget(Arc::clone(&shared));
        }
        Ok(shared)
    }

    fn find_primary(ordinal: usize) -> Option<Arc<Self>> {
        let is_wanted = |known: &Arc<Self>| known.context.ordinal == ordinal && known.context.cuda.is_primary();
        lock(&CONTEXTS).iter().filter_map(Weak::upgrade).find(is_wanted)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // The fields free their resources in the current context.
        let _ = self.context.enter();
    }
}

impl Gpu {
    /// Opens a GPU on its default stream. A stream made by cudarc would turn on event tracking for the whole context.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let shared = match Shared::find_primary(ordinal) {
            Some(shared) => shared,
            None => Shared::of(&Context::open_primary(ordinal)?)?,
        };
        shared.context.enter()?;
        Ok(Self { scratch: ScratchMemory::default(), stream: shared.context.cuda.default_stream(), shared })
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self { scratch: ScratchMemory::default(), shared: Shared::of(stream.context())?, stream })
    }

    /// Whether any device in this process has opened the GPU.
    pub fn is_open(ordinal: usize) -> bool {
        Shared::find_primary(ordinal).is_some()
    }

    pub fn context(&self) -> &Context {
        &self.shared.context
    }

    /// Fails unless CUDA source can be compiled for this GPU, as these settings stand. `kernel` is what needs that.
    pub fn check_compiler(&self, kernel: &'static str, settings: &Settings) -> Result<(), Error> {
        self.shared.modules.compiler(self.context(), kernel, settings).map(drop)
    }

    /// Gives an entry point, compiling it if need be. The context must be current.
    pub fn load(&self, entry: &impl EntryPoint, settings: &Settings) -> Result<Function, Error> {
        self.shared.modules.load(self.context(), entry, settings)
    }

    /// Gives two entry points. If they must be compiled, that is done on two threads at once.
    pub fn load_together(
        &self,
        first: &impl EntryPoint,
        second: &(impl EntryPoint + Sync),
        settings: &Settings,
    ) -> Result<[Function; 2], Error> {
        let load_in_turn = || Ok([self.load(first, settings)?, self.load(second, settings)?]);
        if self.shared.modules.is_loaded(second) {
            return load_in_turn();
        }
        std::thread::scope(|scope| {
            // If this thread fails or cannot start, the caller loads the entry point itself, and gets any error.
            let load_ahead = || drop(self.context().enter().and_then(|()| self.load(second, settings)));
            let _ = std::thread::Builder::new().spawn_scoped(scope, load_ahead);
            load_in_turn()
        })
    }

    /// Estimated nanoseconds that loading an entry point would take.
    pub fn loading_time(&self, entry: &impl EntryPoint, settings: &Settings) -> f64 {
        self.shared.modules.loading_time(self.context(), entry, settings)
    }

    /// Makes the context current for work on these arrays, unless one of them belongs to another context.
    pub fn enter_for<'a>(&self, kernel: &'static str, arrays: impl Iterator<Item = Bound<'a>>) -> Result<(), Error> {
        let context = self.context();
        for array in arrays {
            let owner = array.view.residence.map(|residence| residence.stream.context());
            if let Some(foreign) = owner.filter(|&owner| *owner != context.cuda) {
                let operand = array.name;
                return Err(Error::ForeignArray {
                    kernel,
                    operand,
                    found: foreign.ordinal(),
                    expected: context.ordinal,
                });
            }
        }
        context.enter()
    }

    /// Waits for the work pending on those arrays that belong to other streams.
    pub fn wait_for_other_streams<'a>(&self, arrays: impl Iterator<Item = Bound<'a>>) -> Result<(), Error> {
        let streams = arrays.filter_map(|array| Some(array.view.residence?.stream.cu_stream()));
        streams.filter(|&stream| stream != self.stream.cu_stream()).try_for_each(|stream| self.context().wait(stream))
    }

    /// Launches a one-dimensional grid of thread blocks, with one parameter that is passed by value.
    ///
    /// # Safety
    ///
    /// The words must be the entry point's whole parameter. All memory that they lead it to must be valid, and be left
    /// to it, until the stream has been waited for.
    pub unsafe fn launch(
        &self,
        function: Function,
        grid: Grid,
        stream: CUstream,
        words: &mut [u64],
    ) -> Result<(), Error> {
        let blocks = (grid.blocks as u32, 1, 1);
        let threads = (grid.block_threads as u32, 1, 1);
        let mut parameters = [words.as_mut_ptr().cast::<c_void>()];
        // SAFETY: as the caller promises.
        let launched = unsafe {
            result::launch_kernel(function.handle, blocks, threads, function.shared_bytes, stream, &mut parameters)
        };
        self.context().check(launched, format_args!("launching {}", function.kernel))
    }
}

impl Drop for Gpu {
    /// The scratch memory is freed next, which needs the context on this thread.
    fn drop(&mut self) {
        if self.scratch.is_allocated() {
            let _ = self.context().enter();
        }
    }
}

/// The size of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    /// At least 1, and at most [`MAX_BLOCKS`].
    pub blocks: usize,
    pub block_threads: usize,
}

impl Grid {
    /// Thread blocks of the usual size.
    pub fn of(blocks: usize) -> Self {
        Self { blocks, block_threads: BLOCK_THREADS as usize }
    }

    /// At least so many warps, and at least one. If they are few, their thread blocks are small, to reach every
    /// multiprocessor.
    pub fn spread(warps: usize, function: Function, context: &Context) -> Self {
        let most_block_warps = function.block_threads / WARP_THREADS;
        let block_warps = 1 << (warps / context.multiprocessors as usize).clamp(1, most_block_warps).ilog2();
        Self { blocks: warps.div_ceil(block_warps).max(1), block_threads: block_warps * WARP_THREADS }
    }

    pub fn threads(self) -> usize {
        self.blocks * self.block_threads
    }
}
