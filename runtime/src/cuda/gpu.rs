//! An open GPU, and what all devices on one CUDA context share.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaContext, result};
use rowjet_abi::{BLOCK_THREADS, WARP_THREADS};

use super::compile::{EntryPoint, Function, Modules, SMALL_PARAMETER_BYTES};
use super::driver::{Context, InContext, lock};
use super::memory::{ScratchMemory, StagingPool};
use crate::array::{Bound, Stream};
use crate::base::process::PerProcess;
use crate::base::{Error, Settings, cancel};

/// The most thread blocks in a grid.
pub(crate) const MAX_BLOCKS: usize = i32::MAX as usize;

/// The operations in one launch of a call that can be cancelled: about 20 ms on a data-centre GPU.
const CANCELLABLE_LAUNCH_COST: u64 = 100_000_000_000;

/// Such a launch still has enough rows to fill the GPU.
const FILLING_ROWS: usize = 1 << 18;

/// The most rows, of this cost each, that one launch should take. A call can be cancelled only between two launches.
pub(crate) fn most_launch_rows(row_cost: u64) -> usize {
    match cancel::current() {
        Some(_) => ((CANCELLABLE_LAUNCH_COST / row_cost.max(1)) as usize).max(FILLING_ROWS),
        None => usize::MAX,
    }
}

/// An open GPU, and the stream that a device's calls are ordered in.
pub(crate) struct Gpu {
    pub scratch: InContext<ScratchMemory>,
    pub shared: Arc<Shared>,
    pub stream: InContext<Arc<Stream>>,
}

/// One context, with its loaded entry points and its idle staging memory.
pub(crate) struct Shared {
    pub modules: InContext<Modules>,
    pub staging: InContext<StagingPool>,
    /// How many queues of deferred calls may have a launch in flight.
    pub busy_queues: AtomicUsize,
    /// Held from when a parameter is copied to constant memory until its launch has finished.
    large_parameters: Mutex<()>,
    pub context: Context,
}

/// Every context that is in use, so that devices on the same one find each other's loaded entry points.
static CONTEXTS: PerProcess<Mutex<Vec<Weak<Shared>>>> = PerProcess::new();

impl Shared {
    /// The shared state of a context, which is made on first use.
    pub fn of(cuda: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        let mut contexts = lock(CONTEXTS.get());
        contexts.retain(|known| known.strong_count() > 0);
        if let Some(known) = contexts.iter().filter_map(Weak::upgrade).find(|known| *known.context.cuda == *cuda) {
            return Ok(known);
        }
        let shared = Arc::new(Self {
            context: Context::new(cuda)?,
            modules: InContext::new(Modules::default(), cuda),
            staging: InContext::new(StagingPool::default(), cuda),
            busy_queues: AtomicUsize::new(0),
            large_parameters: Mutex::new(()),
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
        lock(CONTEXTS.get()).iter().filter_map(Weak::upgrade).find(is_wanted)
    }
}

impl Gpu {
    /// Opens a GPU on its default stream. A stream made by cudarc would turn on event tracking for the whole context.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let shared = match Shared::find_primary(ordinal) {
            Some(shared) => shared,
            None => Shared::of(&*Context::open_primary(ordinal)?)?,
        };
        let _callers = shared.context.enter()?;
        let stream = shared.context.cuda.default_stream();
        Ok(Self::new(shared, stream))
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self::new(Shared::of(stream.context())?, stream))
    }

    fn new(shared: Arc<Shared>, stream: Arc<Stream>) -> Self {
        let cuda = &shared.context.cuda;
        Self { scratch: InContext::new(ScratchMemory::default(), cuda), stream: InContext::new(stream, cuda), shared }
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
        self.shared.modules.check_compiler(self.context(), kernel, settings)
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
            let load_ahead = || drop(self.context().enter().and_then(|_callers| self.load(second, settings)));
            let _ = std::thread::Builder::new().spawn_scoped(scope, load_ahead);
            load_in_turn()
        })
    }

    /// Estimated nanoseconds that loading an entry point would take.
    pub fn loading_time(&self, entry: &impl EntryPoint, settings: &Settings) -> f64 {
        self.shared.modules.loading_time(self.context(), entry, settings)
    }

    /// Fails if one of these arrays belongs to another context.
    pub fn expect_own<'a>(&self, kernel: &'static str, arrays: impl Iterator<Item = Bound<'a>>) -> Result<(), Error> {
        let context = self.context();
        for array in arrays {
            let owner = array.view.residence.map(|residence| residence.stream.context());
            if let Some(foreign) = owner.filter(|&owner| *owner != *context.cuda) {
                let operand = array.name;
                return Err(Error::ForeignArray {
                    kernel,
                    operand,
                    found: foreign.ordinal(),
                    expected: context.ordinal,
                });
            }
        }
        Ok(())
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
        let context = self.context();
        let in_constant_memory = function.large_parameter.filter(|_| size_of_val(words) > SMALL_PARAMETER_BYTES);
        let _turn = in_constant_memory.map(|_| lock(&self.shared.large_parameters));
        if let Some(address) = in_constant_memory {
            // SAFETY: the array holds a whole parameter, and the driver has read pageable memory when it returns.
            let copied = unsafe { result::memcpy_htod_async(address, words, stream) };
            context.check(copied, format_args!("copying the parameter of {}", function.kernel))?;
        }
        let blocks = (grid.blocks as u32, 1, 1);
        let threads = (grid.block_threads as u32, 1, 1);
        let mut parameters = [words.as_mut_ptr().cast::<c_void>()];
        // SAFETY: as the caller promises.
        let launched = unsafe {
            result::launch_kernel(function.handle, blocks, threads, function.shared_bytes, stream, &mut parameters)
        };
        context.check(launched, format_args!("launching {}", function.kernel))?;
        if in_constant_memory.is_some() { context.wait(stream) } else { Ok(()) }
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
