//! The `Auto` policy for host data: estimate the time on both devices, and correct the estimates by timing the calls.
//!
//! Opening the GPU and compiling a kernel are start-up costs, paid once. So a task stays on the CPU, and adds up the time
//! that the GPU would have saved, until that sum exceeds them. A lone call then never pays more than it gains, and a loop
//! does not stay on the slower device for ever.
//!
//! Times are in nanoseconds, so rates are in bytes or operations a nanosecond. The first estimates suit a data-centre GPU.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::{Device, GpuTask, Workload};
use crate::base::process::PerProcess;
use crate::base::{Error, Evaluated};
use crate::cuda::launch::chunks_returned;
use crate::cuda::{CallersContext, Gpu};

/// The time to open a GPU.
const OPENING_TIME: f64 = 2.5e8;

/// The rate at which a whole GPU does a kernel's operations.
const GPU_OPERATION_RATE: f64 = 5_000.0;

/// The rows that it needs to reach that rate. Fewer take as long, since each thread works through its own row.
const GPU_FILLING_ROWS: f64 = 16_384.0;

/// The rates of copies to the GPU and from it.
const UPLOAD_RATE: f64 = 32.0;
const DOWNLOAD_RATE: f64 = 24.0;

/// The rates at which one core, and all of them together, move bytes to or from main memory.
const CORE_MEMORY_RATE: f64 = 8.0;
const HOST_MEMORY_RATE: f64 = 80.0;

/// Packing reads and writes every byte that the CPU path would only read or write, which takes this much longer.
const PACKING_FACTOR: f64 = 1.5;

/// The stages of a GPU call overlap, except in its first and last chunks. This share of the faster ones is not hidden.
const UNHIDDEN_SHARE: f64 = 0.25;

/// A device's first timing includes page faults and other costs that do not recur, so it takes this many to trust it.
const TRUSTED_SAMPLES: u32 = 2;

/// While only one device's timings are trusted, the other's estimate is multiplied by this, so that it is tried if close.
const OPTIMISM: f64 = 0.6;

/// While neither's are trusted, the estimate for the GPU is multiplied by this, since its first calls run slow.
const CAUTION: f64 = 1.15;

/// The most that one slow call can raise a correction.
const SLOWDOWN_STEP: f64 = 1.03;

/// What a device has learnt about each kind of task.
#[derive(Default)]
pub(crate) struct History(PerProcess<Mutex<HashMap<Key, Experience>>>);

/// A kind of task.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// The kernel, and whatever else sets the time of a row.
    identity: u64,
    /// The logarithm of the rows to base 4, so that batches of about one size share their timings.
    size_class: u32,
}

/// What has been learnt about one kind of task.
#[derive(Clone, Copy, Default)]
struct Experience {
    cpu: Correction,
    gpu: Correction,
    /// What the GPU would have saved in the calls that went to the CPU to avoid its start-up.
    missed_saving: f64,
    /// The time to get the kernel ready on an open GPU, once that has been asked.
    loading: Option<f64>,
    /// There is no GPU, or it cannot run this kernel.
    cpu_only: bool,
}

/// How far one device's estimates have been from the truth.
#[derive(Clone, Copy, Default)]
struct Correction {
    /// Measured time over estimated time.
    ratio: f64,
    /// How many calls have been timed.
    samples: u32,
}

/// The time on the CPU, and on a GPU that is ready.
#[derive(Clone, Copy)]
struct Estimate {
    cpu: f64,
    gpu: f64,
}

impl History {
    /// Runs a task whose arrays are all in host memory, and learns from its time.
    pub fn run<T: GpuTask>(&self, device: &Device, task: &T) -> Result<Evaluated<T::Output>, Error> {
        let settings = device.settings();
        let one_core = task.one_core_time(settings);
        if one_core < T::LATENCY {
            return task.run_on_cpu(settings);
        }
        let workload = task.workload();
        let estimate = Estimate::new(&workload, one_core, T::LATENCY, settings.threads);
        let key = Key { identity: workload.identity, size_class: workload.rows.ilog2() / 2 };
        let history = || self.0.get().lock().unwrap_or_else(PoisonError::into_inner);
        // Threads that race here lose a sample at worst, and none waits for another's call.
        let mut experience = history().get(&key).copied().unwrap_or_default();
        let saving = experience.saving(estimate);
        let prepared = experience.prepare(device, task, saving).unwrap_or_else(|error| {
            experience.turn_away(&error);
            None
        });

        let mut start = Instant::now();
        let returned_before = chunks_returned();
        let result = match prepared.map(|(prepared, _callers)| T::run_on_gpu(prepared, None)) {
            // The GPU had no room for the task, or would not launch it, and none of the caller's arrays has been changed.
            Some(Err(error)) if is_about_the_gpu(&error) && chunks_returned() == returned_before => {
                experience.turn_away(&error);
                start = Instant::now();
                task.run_on_cpu(settings)?
            }
            Some(outcome) => outcome?,
            None => task.run_on_cpu(settings)?,
        };
        let elapsed = start.elapsed().as_nanos() as f64;
        match result.placement().is_gpu() {
            true => experience.gpu.observe(elapsed / estimate.gpu),
            false => experience.cpu.observe(elapsed / estimate.cpu),
        }
        history().insert(key, experience);
        Ok(result)
    }
}

fn is_about_the_gpu(error: &Error) -> bool {
    is_lack_of_memory(error) || matches!(error, Error::Driver { .. })
}

/// The host's counts too, since the GPU needs some that is pinned.
fn is_lack_of_memory(error: &Error) -> bool {
    matches!(error, Error::GpuOutOfMemory { .. } | Error::HostOutOfMemory { .. })
}

impl Estimate {
    fn new(workload: &Workload, one_core: f64, gpu_latency: f64, threads: usize) -> Self {
        let threads = threads.min(workload.most_threads) as f64;
        let bytes = workload.upload_bytes + workload.download_bytes;
        let memory_rate = (threads * CORE_MEMORY_RATE).min(HOST_MEMORY_RATE);
        let memory_time = bytes / memory_rate;

        let packing = PACKING_FACTOR * memory_time;
        let upload = workload.upload_bytes / UPLOAD_RATE;
        let kernel = (workload.rows as f64).max(GPU_FILLING_ROWS) * workload.row_cost as f64 / GPU_OPERATION_RATE;
        let download = workload.download_bytes / DOWNLOAD_RATE;
        let stages = [packing, upload, kernel, download];
        let slowest = stages.into_iter().fold(0.0, f64::max);
        let other_stages = stages.iter().sum::<f64>() - slowest;
        let pipeline = slowest + UNHIDDEN_SHARE * other_stages;
        Self {
            cpu: (one_core / threads).max(memory_time),
            gpu: gpu_latency + workload.table_bytes / CORE_MEMORY_RATE + pipeline,
        }
    }
}

impl Experience {
    /// The time that the GPU is expected to save, which may be negative.
    fn saving(&self, estimate: Estimate) -> f64 {
        let cpu_time = estimate.cpu * self.cpu.factor(self.gpu).unwrap_or(1.0);
        let gpu_time = estimate.gpu * self.gpu.factor(self.cpu).unwrap_or(CAUTION);
        cpu_time - gpu_time
    }

    /// Notes that the GPU could not take the task. One that was full is asked again, when that has been earned anew.
    fn turn_away(&mut self, error: &Error) {
        self.cpu_only = !is_lack_of_memory(error);
        self.missed_saving = -OPENING_TIME;
    }

    /// Gets the task ready on the GPU, if this call's `saving` and those missed so far repay the start-up.
    fn prepare<'p, T: GpuTask>(
        &mut self,
        device: &'p Device,
        task: &'p T,
        saving: f64,
    ) -> Result<Option<(T::Prepared<'p>, CallersContext)>, Error> {
        if self.cpu_only || saving <= 0.0 {
            return Ok(None);
        }
        self.missed_saving += saving;
        let settings = device.settings();
        let is_open = device.shared.gpu.get().is_some() || Gpu::is_open(settings.ordinal);
        if !is_open && self.missed_saving < OPENING_TIME {
            return Ok(None);
        }
        let gpu = device.gpu()?;
        let loading = *self.loading.get_or_insert_with(|| task.loading_time(gpu, settings));
        if self.missed_saving < loading {
            return Ok(None);
        }
        let callers = gpu.context().enter()?;
        Ok(Some((task.prepare(gpu, settings)?, callers)))
    }
}

impl Correction {
    fn is_trusted(self) -> bool {
        self.samples >= TRUSTED_SAMPLES
    }

    /// What to multiply this device's estimate by, or `None` while neither it nor the other is trusted.
    fn factor(self, other: Self) -> Option<f64> {
        if self.is_trusted() { Some(self.ratio) } else { other.is_trusted().then_some(OPTIMISM) }
    }

    /// Interference only ever adds time, so a faster sample is believed at once and a slower one by degrees.
    fn observe(&mut self, ratio: f64) {
        self.ratio = if self.samples == 0 { ratio } else { ratio.min(self.ratio * SLOWDOWN_STEP) };
        self.samples = self.samples.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::{Estimate, Experience};

    /// The devices that ten calls go to, when the estimates are equal and the truth is `cpu` and `gpu`.
    fn choices(cpu: f64, gpu: f64) -> String {
        let mut experience = Experience::default();
        let call = |_| {
            let on_gpu = experience.saving(Estimate { cpu: 1.0, gpu: 1.0 }) > 0.0;
            if on_gpu {
                experience.gpu.observe(gpu);
                'g'
            } else {
                experience.cpu.observe(cpu);
                'c'
            }
        };
        (0..10).map(call).collect()
    }

    #[test]
    fn timings_overrule_estimates() {
        assert_eq!(choices(1.0, 0.7), "ccgggggggg");
        assert_eq!(choices(1.0, 1.3), "ccggcccccc");
        assert_eq!(choices(0.3, 1.0), "cccccccccc");
    }
}
