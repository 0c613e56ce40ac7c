//! How a policy decides between the CPU and the GPU, for every kind of task.

use super::Device;
use crate::base::{Error, Evaluated, Location, Policy, Settings, cancel, with_standard_floats};
#[cfg(feature = "cuda")]
use crate::cuda::{Gpu, Queue};

/// Work that either device can do, with the same bits: a job, or a model's pass.
pub(crate) trait Task {
    type Output;

    /// Whether any of its arrays is on a GPU.
    fn is_resident(&self) -> bool;

    /// None of its arrays may be resident.
    fn run_on_cpu(&self, settings: &Settings) -> Result<Evaluated<Self::Output>, Error>;
}

/// The rest of a [`Task`], which only a build with the GPU path needs.
#[cfg(feature = "cuda")]
pub(crate) trait GpuTask: Task {
    /// The nanoseconds that it takes on a GPU however few its rows are.
    const LATENCY: f64;

    /// The task once nothing but the GPU itself can stop it.
    type Prepared<'p>
    where
        Self: 'p;

    /// Estimated nanoseconds on one core, with the data in its cache.
    fn one_core_time(&self, settings: &Settings) -> f64;

    fn workload(&self) -> Workload;

    /// Estimated nanoseconds that [`prepare`](Self::prepare) would take.
    fn loading_time(&self, gpu: &Gpu, settings: &Settings) -> f64;

    /// Settles how it is cut, and loads its entry points. It starts no work.
    ///
    /// The context is current, for this and for [`run_on_gpu`](Self::run_on_gpu).
    fn prepare<'p>(&'p self, gpu: &'p Gpu, settings: &Settings) -> Result<Self::Prepared<'p>, Error>;

    /// It may return right after its launch if there is a `queue` to wait for that.
    fn run_on_gpu(prepared: Self::Prepared<'_>, queue: Option<&Queue>) -> Result<Evaluated<Self::Output>, Error>;
}

#[cfg(not(feature = "cuda"))]
use Task as GpuTask;

/// What `Auto` weighs of a task whose arrays are all in host memory.
#[cfg(feature = "cuda")]
pub(crate) struct Workload {
    /// Equal for tasks whose times differ only by their rows.
    pub identity: u64,
    pub rows: usize,
    /// Estimated machine operations for one row.
    pub row_cost: u64,
    /// The most threads that it can keep busy.
    pub most_threads: usize,
    /// The bytes that would go to the GPU chunk by chunk.
    pub upload_bytes: f64,
    /// The bytes that would go there first, whole.
    pub table_bytes: f64,
    pub download_bytes: f64,
}

/// What a policy says before anything is estimated.
enum Choice {
    Cpu,
    Gpu,
    /// Whichever is expected to finish first.
    Faster,
}

impl Device {
    /// Where to keep the arrays of a long run of calls, such as an iterative method makes.
    ///
    /// It is the host under [`Policy::Off`], and the device under [`Policy::Required`]. Under [`Policy::Auto`] it is the
    /// device if the caller expects that to be faster, and [`check_gpu_compiler`](Self::check_gpu_compiler) would succeed.
    ///
    /// ```
    /// use rowjet_runtime::{Array, Device, Location, Policy};
    ///
    /// let device = Device::new(Policy::Auto)?.without_streaming();
    /// let len = 1000;
    /// let location = device.choose_location(len > 1_000_000)?;
    /// let x = Array::<f64>::zeros(&device, location, &[len])?;
    /// assert_eq!(x.location(), Location::Host);
    /// # Ok::<(), rowjet_runtime::Error>(())
    /// ```
    pub fn choose_location(&self, gpu_is_faster: bool) -> Result<Location, Error> {
        match self.choice(false) {
            Choice::Gpu => self.check_gpu_compiler().map(|()| Location::Device),
            Choice::Faster if gpu_is_faster && self.check_gpu_compiler().is_ok() => Ok(Location::Device),
            Choice::Faster | Choice::Cpu => Ok(Location::Host),
        }
    }

    /// The same device, on which [`Policy::Auto`] never sends host data to the GPU: each call runs where its operands are.
    ///
    /// Use it for a run of calls whose location has been chosen once. The other policies are unchanged.
    #[must_use]
    pub fn without_streaming(&self) -> Self {
        Self { may_stream: false, ..self.clone() }
    }

    /// Whether a call whose arrays are, or are not, resident is certain to run on the GPU.
    pub(crate) fn must_use_gpu(&self, is_resident: bool) -> bool {
        matches!(self.choice(is_resident), Choice::Gpu)
    }

    /// Runs a task on one device, and never tries it again on the other once it has any result.
    pub(crate) fn run<T: GpuTask>(&self, task: &T) -> Result<Evaluated<T::Output>, Error> {
        self.enter(|| self.dispatch(task))
    }

    /// Runs `work` as a task is run: so that it can be cancelled, and with standard floats.
    pub(crate) fn enter<R>(&self, work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        cancel::with_current(self.cancel.as_ref(), || {
            cancel::check()?;
            with_standard_floats(work)
        })
    }

    fn dispatch<T: GpuTask>(&self, task: &T) -> Result<Evaluated<T::Output>, Error> {
        let settings = self.settings();
        match self.choice(task.is_resident()) {
            #[cfg(feature = "cuda")]
            Choice::Gpu => {
                let gpu = self.gpu()?;
                let _callers = gpu.context().enter()?;
                T::run_on_gpu(task.prepare(gpu, settings)?, self.queue.as_deref())
            }
            #[cfg(not(feature = "cuda"))]
            Choice::Gpu => self.gpu()?.unreachable(),
            #[cfg(feature = "cuda")]
            Choice::Faster if self.may_stream => self.shared.history.run(self, task),
            Choice::Faster | Choice::Cpu => task.run_on_cpu(settings),
        }
    }

    /// With the policy `Off`, resident arrays still choose the GPU, whose opening then gives the error.
    fn choice(&self, is_resident: bool) -> Choice {
        match self.policy() {
            _ if is_resident => Choice::Gpu,
            Policy::Required => Choice::Gpu,
            Policy::Auto => Choice::Faster,
            Policy::Off => Choice::Cpu,
        }
    }
}

#[cfg(feature = "cuda")]
impl Workload {
    /// An [`identity`](Self::identity), from a kernel and whatever else sets the time of a row.
    pub fn identity_of(kernel: &'static crate::kernel::Kernel, variant: impl std::hash::Hash) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        BuildHasherDefault::<DefaultHasher>::default().hash_one((kernel.identity(), variant))
    }
}
