//! Launching a user's own kernels, from a CUDA file that programs were spliced into.

mod argument;
#[cfg(feature = "cuda")]
mod launch;

pub use argument::KernelArgument;
#[cfg(feature = "cuda")]
pub use launch::template_module;

use rowjet_abi::BLOCK_THREADS;

use crate::base::{Error, Placement};
use crate::device::Device;

/// A CUDA file of your own with programs spliced in. `Build::cuda_template("sums.cu")` generates one as `SUMS_CU`.
///
/// ```no_run
/// use rowjet_runtime::{Device, KernelArgument, Launch, Policy};
/// # static SUMS_CU: rowjet_runtime::CudaTemplate = rowjet_runtime::CudaTemplate::__new("", &[]);
///
/// let device = Device::new(Policy::Required)?;
/// let x = device.upload(&[1.0, 2.0])?;
/// let mut y = device.upload(&[0.0, 0.0])?;
/// let arguments = [KernelArgument::value(2_u64), KernelArgument::input(&x), KernelArgument::output(&mut y)];
/// // SAFETY: the kernel touches the first `n` numbers of `x` and `y`.
/// unsafe { SUMS_CU.launch(&device, "scale", Launch::rows(2), arguments) }?;
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct CudaTemplate {
    source: &'static str,
    /// The messages of all its programs, in the order that a status numbers them from 1.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) checks: &'static [&'static str],
}

impl CudaTemplate {
    /// For generated code.
    #[doc(hidden)]
    pub const fn __new(source: &'static str, checks: &'static [&'static str]) -> Self {
        Self { source, checks }
    }

    /// The file with its markers replaced.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// Runs the `extern "C" __global__` function named `kernel` in the device's stream, and waits for it.
    ///
    /// NVRTC compiles it on first use, and the result is cached as for any kernel. Parameters that do not match the
    /// arguments in number, type or constness are an [`Error::Compile`], and a row that is reported to a
    /// [`status`](KernelArgument::status) is an [`Error::Refused`].
    ///
    /// # Safety
    ///
    /// With this grid and these arguments, the kernel must read only the elements of its arrays, write only those of its
    /// outputs, write only 0 or 1 to a `bool`, and have no undefined behaviour of its own.
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub unsafe fn launch<'a>(
        &'static self,
        device: &Device,
        kernel: &'static str,
        launch: Launch,
        arguments: impl IntoIterator<Item = KernelArgument<'a>>,
    ) -> Result<Placement, Error> {
        let gpu = device.gpu()?;
        #[cfg(feature = "cuda")]
        {
            let arguments: launch::PerArgument<_> = arguments.into_iter().collect();
            // SAFETY: as the caller promises.
            unsafe { launch::launch(gpu, device.settings(), self, kernel, launch, &arguments) }
        }
        #[cfg(not(feature = "cuda"))]
        gpu.unreachable()
    }
}

/// The grid that a [`CudaTemplate`]'s kernel is launched with. One of no thread blocks runs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch {
    pub(crate) blocks: [usize; 3],
    pub(crate) threads: [usize; 3],
    pub(crate) shared_bytes: usize,
}

impl Launch {
    /// Thread blocks of 256 threads, enough for each row to have one.
    pub fn rows(rows: usize) -> Self {
        Self::new(rows.div_ceil(BLOCK_THREADS as usize), BLOCK_THREADS as usize)
    }

    /// A one-dimensional grid of thread blocks, each of so many threads.
    pub fn new(blocks: usize, threads: usize) -> Self {
        Self::grid([blocks, 1, 1], [threads, 1, 1])
    }

    /// The extents of the grid and of a thread block, as x, y and z.
    pub fn grid(blocks: [usize; 3], threads: [usize; 3]) -> Self {
        Self { blocks, threads, shared_bytes: 0 }
    }

    /// The dynamic shared memory of each thread block.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }
}
