//! Where calls may run, and the dispatch of each to one place.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use crate::auto::History;
use crate::batch::Bound;
use crate::builder::Settings;
use crate::gpu::{Gpu, Queue};
use crate::job::Job;
use crate::model::pass::Pass;
use crate::operand::view;
use crate::{CpuPath, DeviceArray, DeviceBuilder, Element, Error, Evaluated, Input, NoGpu, cpu, model};

/// The processor and, if the [`Policy`] allows, one GPU.
///
/// It is cheap to clone, and any number of threads may use one at once. Calls return when their results are ready,
/// except within [`deferred`](Self::deferred).
///
/// ```
/// use rowjet_runtime::{Device, Policy};
///
/// let device = Device::new(Policy::Auto)?;
/// println!("{} on {} threads", device.cpu_path(), device.threads());
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared>,
    /// Within [`deferred`](Self::deferred), its launches.
    queue: Option<Arc<Queue>>,
}

struct Shared {
    settings: Settings,
    /// Opened when first needed, since that takes a large part of a second.
    gpu: OnceLock<Gpu>,
    history: History,
}

impl Device {
    /// A device with this policy, whatever `ROWJET_DEVICE` says, and otherwise the defaults of [`DeviceBuilder`].
    pub fn new(policy: Policy) -> Result<Self, Error> {
        Self::builder().policy(policy).build()
    }

    /// A device with the policy in `ROWJET_DEVICE` (`off`, `auto` or `required`), or [`Policy::Auto`] if it is unset.
    pub fn from_env() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts a device with other options.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// Whether this device uses a GPU.
    pub fn policy(&self) -> Policy {
        self.settings().policy
    }

    /// The instruction set of calls that run on the CPU.
    pub fn cpu_path(&self) -> CpuPath {
        self.settings().cpu_path
    }

    /// The most threads that a call uses.
    pub fn threads(&self) -> usize {
        self.settings().threads
    }

    /// Copies an array to the GPU, where it is contiguous and row-major.
    ///
    /// This suits scalar arguments and tables. For an array in each row, see [`upload_columns`](Self::upload_columns).
    /// Bytes could be a `u8` or a `bool` array, so name the type: `device.upload::<u8>(&bytes)`.
    pub fn upload<T: Element>(&self, array: &(impl Input<T> + ?Sized)) -> Result<DeviceArray<T>, Error> {
        self.upload_columns(array, 0)
    }

    /// Copies an array to the GPU with each column contiguous, which is the layout that kernels read fastest.
    ///
    /// The last `row_axes` axes are one row's value: 1 for an n × k block. The shape does not change.
    pub fn upload_columns<T: Element>(
        &self,
        array: &(impl Input<T> + ?Sized),
        row_axes: usize,
    ) -> Result<DeviceArray<T>, Error> {
        DeviceArray::upload(self, &view::<T, _>(array), row_axes)
    }

    /// Checks that reductions, block programs and models can run on the GPU, which this opens: they need NVRTC.
    ///
    /// The error is [`Error::NoGpu`], [`Error::NoNvrtc`] or [`Error::NoPtx`] if they cannot, so code that keeps its
    /// data resident can choose its place before it uploads anything.
    pub fn check_gpu_compiler(&self) -> Result<(), Error> {
        self.gpu()?.check_compiler(self.settings())
    }

    /// Runs `work` with a device that does not wait for the GPU in each call, and then waits once.
    ///
    /// A call returns right after its launch if all its arrays and results are resident and belong to this device's
    /// stream. Its refusal, if any, is reported at the end: the first in order of the calls, ahead of any error from
    /// `work`. The calls after a refused one still run, on unspecified numbers. Anything else, such as a download or a
    /// call with a host result, waits as usual and sees all that came before it. On the CPU this only runs `work`.
    ///
    /// cudarc does not track these launches, so within `work` use their arrays in no other stream of cudarc's.
    ///
    /// ```
    /// use rowjet_runtime::{Device, Error, Policy};
    ///
    /// let threads = Device::new(Policy::Auto)?.deferred(|device| Ok::<_, Error>(device.threads()))?;
    /// assert!(threads >= 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn deferred<R, E: From<Error>>(&self, work: impl FnOnce(&Device) -> Result<R, E>) -> Result<R, E> {
        if self.policy() == Policy::Off {
            return work(self);
        }
        let queue = Arc::<Queue>::default();
        let device = Self { shared: Arc::clone(&self.shared), queue: Some(Arc::clone(&queue)) };
        // Nothing may be left running even after a panic, since the arrays are then free for any use.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&device)));
        let ended = queue.end(self.shared.gpu.get());
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        ended?;
        result
    }

    pub(crate) fn assemble(settings: Settings, gpu: Option<Gpu>) -> Self {
        let gpu = gpu.map_or_else(OnceLock::new, OnceLock::from);
        Self { shared: Arc::new(Shared { settings, gpu, history: History::default() }), queue: None }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// Whether [`gpu`](Self::gpu) would return at once.
    pub(crate) fn gpu_is_open(&self) -> bool {
        self.shared.gpu.get().is_some() || Gpu::is_open(self.settings().ordinal)
    }

    pub(crate) fn gpu(&self) -> Result<&Gpu, Error> {
        match self.shared.gpu.get() {
            Some(gpu) => Ok(gpu),
            None if self.policy() == Policy::Off => Err(NoGpu::PolicyOff.into()),
            None => Gpu::open(self.settings().ordinal).map(|gpu| self.shared.gpu.get_or_init(|| gpu)),
        }
    }

    /// Runs a job in one place. The result is the number of true rows if the job counts them.
    pub(crate) fn run(&self, job: &Job<'_>) -> Result<Evaluated<u64>, Error> {
        let settings = self.settings();
        if settings.policy == Policy::Required || job.arrays().any(Bound::is_resident) {
            let admitted = self.gpu()?.admit(job, settings)?;
            match &self.queue {
                Some(queue) => admitted.run_deferred(queue),
                None => admitted.run(),
            }
        } else if settings.policy == Policy::Auto {
            self.shared.history.run(self, job)
        } else {
            cpu::run(job, settings.cpu_path, settings.threads)
        }
    }

    /// Runs a model's pass in one place. The result is the record of all rows.
    pub(crate) fn run_pass(&self, pass: &Pass<'_>) -> Result<Evaluated<Vec<f64>>, Error> {
        let settings = self.settings();
        if settings.policy == Policy::Required || pass.arrays().chain(pass.tables()).any(Bound::is_resident) {
            self.gpu()?.admit_pass(pass, settings)?.run()
        } else if settings.policy == Policy::Auto {
            self.shared.history.run_pass(self, pass)
        } else {
            model::cpu::run(pass, settings.cpu_path, settings.threads)
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(self.settings()).finish()
    }
}

/// Whether calls use a GPU. The choice is made before any work, and a call that fails is never tried elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// Always the CPU. The CUDA driver is never loaded, and resident operands are an error.
    Off,
    /// The GPU for calls with a resident operand; for host data, whichever is expected to finish first.
    #[default]
    Auto,
    /// Always the GPU. Making the device fails if there is none.
    Required,
}

impl Policy {
    pub(crate) const NAMES: &str = "off, auto or required";

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        [Self::Off, Self::Auto, Self::Required].into_iter().find(|policy| name.eq_ignore_ascii_case(policy.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::Required => "required",
        }
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let invalid = || Error::InvalidSetting { name: "the policy", value: name.into(), expected: Self::NAMES };
        Self::from_name(name).ok_or_else(invalid)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
