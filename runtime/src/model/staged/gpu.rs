//! The operations of a staged pass on the GPU: one launch of `stages.cu` for each.

use rowjet_abi::BLOCK_THREADS;
use rowjet_templates::{cuda as templates, fill};

use super::operations::{Apply, Cross, Gather, Operation, Predict, Spread};
use crate::array::{Bound, View};
use crate::base::{Error, KernelFormat, Placement, Settings};
use crate::cuda::compile::{EntryPoint, Key};
use crate::cuda::{Gpu, Grid};

/// The entry point loops over its grid, so a launch needs no more thread blocks than this.
const MOST_BLOCKS: usize = 1 << 20;

/// A static, because its address is the entry points' key.
static SYMBOL: &str = "rj_stage";

/// The entry point of one operation, with the name of the program that needs it, for messages.
struct Stage {
    program: &'static str,
    operation: &'static str,
}

impl EntryPoint for Stage {
    fn kernel(&self) -> &'static str {
        self.program
    }

    fn key(&self) -> Key {
        Key::variant(&SYMBOL, self.operation)
    }

    fn symbol(&self) -> String {
        SYMBOL.into()
    }

    fn source(&self) -> String {
        templates::constants() + &fill(templates::STAGES, &[("operation", self.operation)])
    }
}

/// The CUDA module of each operation. It needs no GPU.
pub fn stage_modules() -> [String; 5] {
    [Predict::NAME, Spread::NAME, Apply::NAME, Cross::NAME, Gather::NAME]
        .map(|operation| Stage { program: "", operation }.source())
}

/// Runs `work` with the context current and these arrays ready, and waits for all that it launched.
pub(super) fn within<R>(
    gpu: &Gpu,
    program: &'static str,
    arrays: &[View<'_>],
    settings: &Settings,
    work: impl FnOnce() -> Result<R, Error>,
) -> Result<(R, Placement), Error> {
    let context = gpu.context();
    gpu.expect_own(program, arrays.iter().map(Bound::whole))?;
    let _callers = context.enter()?;
    gpu.check_compiler(program, settings)?;
    gpu.wait_for_other_streams(arrays.iter().map(Bound::whole))?;
    let result = work();
    let waited = context.wait(gpu.stream.cu_stream());
    let result = result?;
    waited.map(|()| (result, context.placement(KernelFormat::Cuda)))
}

/// # Safety
///
/// The operation's addresses must be valid for all that it does, until the GPU's stream has come to its end.
pub(super) unsafe fn launch<O: Operation>(
    gpu: &Gpu,
    program: &'static str,
    settings: &Settings,
    mut operation: O,
) -> Result<(), Error> {
    let function = gpu.load(&Stage { program, operation: O::NAME }, settings)?;
    let grid = Grid::of(operation.results().div_ceil(BLOCK_THREADS as usize).min(MOST_BLOCKS));
    // SAFETY: an operation is the words of its parameter, and the caller vouches for the memory.
    unsafe {
        let words = std::slice::from_raw_parts_mut((&raw mut operation).cast(), size_of::<O>() / size_of::<u64>());
        gpu.launch(function, grid, gpu.stream.cu_stream(), words)
    }
}
