//! The `Auto` policy for host data: estimate both places, and correct the estimates by timing the calls.
//!
//! Opening the GPU and compiling a kernel are paid once. They are paid when what the GPU would have saved, in this
//! call and the kernel's earlier ones together, exceeds them: so a lone call never pays more than it gains, and a loop
//! does not stay on the slower side for ever.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::batch::Bound;
use crate::builder::Settings;
use crate::gpu::{Admitted, Gpu};
use crate::job::{Job, Work};
use crate::model::pass::Pass;
use crate::model::plan::Purpose;
use crate::{Device, Error, Evaluated, cpu, model};

// Times are in nanoseconds, so rates are in bytes or operations a nanosecond.
const OPENING_TIME: f64 = 2.5e8;
const GPU_LATENCY: f64 = 3e4;
/// A leaf is summed from first row to last, however idle the rest of the GPU is.
const PASS_LATENCY: f64 = 2e5;
const GPU_OPERATION_RATE: f64 = 5_000.0;
const UPLOAD_RATE: f64 = 32.0;
const DOWNLOAD_RATE: f64 = 24.0;
const CORE_MEMORY_RATE: f64 = 8.0;
const HOST_MEMORY_RATE: f64 = 80.0;

/// A place's first timing includes page faults and other costs that do not recur, so it takes this many to judge it.
const TRUSTED_SAMPLES: u32 = 2;

/// Once one place has been judged, the other's estimate is multiplied by this, so that a close rival gets a trial.
const OPTIMISM: f64 = 0.6;

/// Until either place has been judged, the estimate for the GPU is multiplied by this, since its first calls run slow.
const CAUTION: f64 = 1.15;

/// What a device has learnt, by kernel, what becomes of its outputs, and size of batch to within a factor of four.
#[derive(Default)]
pub(crate) struct History(Mutex<HashMap<Key, Record>>);

type Key = (usize, Task, u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Job(Work),
    /// With the length of its staged rows, and its coefficients.
    Pass(Purpose, usize, usize),
}

#[derive(Clone, Copy, Default)]
struct Record {
    cpu: Correction,
    gpu: Correction,
    /// What the GPU would have saved in the calls that went to the CPU to avoid its start-up.
    forgone: f64,
    /// The time to get the kernel ready on an open GPU, once that has been asked.
    loading: Option<f64>,
    /// There is no GPU, or nothing there to compile this kernel with.
    cpu_only: bool,
}

/// Measured time over estimated time.
#[derive(Clone, Copy, Default)]
struct Correction {
    ratio: f64,
    samples: u32,
}

impl History {
    pub fn run(&self, device: &Device, job: &Job<'_>) -> Result<Evaluated<u64>, Error> {
        let settings = device.settings();
        let on_cpu = || cpu::run(job, settings.cpu_path, settings.threads);
        let one_core = job.batch.rows as f64 * cpu::row_time(job, settings.cpu_path);
        if !cfg!(feature = "cuda") || one_core < GPU_LATENCY {
            return on_cpu();
        }

        let key = (std::ptr::from_ref(job.kernel).addr(), Task::Job(job.work), job.batch.rows.ilog2() / 2);
        let (loading, admit) = (|gpu: &Gpu| gpu.loading_time(job, settings), || device.gpu()?.admit(job, settings));
        let times = estimate(job, settings, one_core);
        self.choose(device, key, times, loading, admit, |admitted| admitted.map_or_else(on_cpu, Admitted::run))
    }

    pub fn run_pass(&self, device: &Device, pass: &Pass<'_>) -> Result<Evaluated<Vec<f64>>, Error> {
        let (settings, plan, rows) = (device.settings(), pass.plan, pass.model.rows());
        let on_cpu = || model::cpu::run(pass, settings.cpu_path, settings.threads);
        let one_core = rows as f64 * model::cpu::row_time(pass, settings.cpu_path);
        if !cfg!(feature = "cuda") || one_core < PASS_LATENCY {
            return on_cpu();
        }

        let task = Task::Pass(plan.purpose, plan.columns, plan.coefficients);
        let key = (std::ptr::from_ref(pass.kernel).addr(), task, rows.ilog2() / 2);
        let loading = |gpu: &Gpu| gpu.pass_loading_time(pass, settings);
        let admit = || device.gpu()?.admit_pass(pass, settings);
        let times = estimate_pass(pass, settings, one_core);
        self.choose(device, key, times, loading, admit, |admitted| admitted.map_or_else(on_cpu, |pass| pass.run()))
    }

    /// Calls `run` with what `admit` got ready on the GPU, or with nothing for the CPU, and learns from its time.
    fn choose<A, T>(
        &self,
        device: &Device,
        key: Key,
        (cpu_time, gpu_time): (f64, f64),
        loading: impl FnOnce(&Gpu) -> f64,
        admit: impl FnOnce() -> Result<A, Error>,
        run: impl FnOnce(Option<A>) -> Result<Evaluated<T>, Error>,
    ) -> Result<Evaluated<T>, Error> {
        let records = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Threads that race here lose a sample at worst, and none waits for another's call.
        let mut record = records().get(&key).copied().unwrap_or_default();
        let admitted = record.admit(device, record.saving(cpu_time, gpu_time), loading, admit)?;

        let start = Instant::now();
        let result = run(admitted)?;
        let elapsed = start.elapsed().as_secs_f64() * 1e9;
        match result.placement().is_gpu() {
            true => record.gpu.observe(elapsed / gpu_time),
            false => record.cpu.observe(elapsed / cpu_time),
        }
        records().insert(key, record);
        Ok(result)
    }
}

/// The time on the CPU, and on a GPU that is ready.
fn estimate(job: &Job<'_>, settings: &Settings, one_core: f64) -> (f64, f64) {
    let batch = &job.batch;
    let bytes = |operand: Bound<'_>| {
        let varying = (0..batch.rank).filter(|&axis| batch.stride(operand, axis) != 0);
        varying.map(|axis| batch.extents[axis] as f64).product::<f64>() * operand.row_bytes() as f64
    };
    let tables: f64 = job.tables().map(|table| table.view.layout.len() as f64 * table.view.size as f64).sum();
    let (up, stored) = (job.inputs().map(bytes).sum::<f64>(), job.outputs().map(bytes).sum::<f64>());
    // A tree sends back one row of results. A strict sum sends back every value, and one thread adds them anywhere.
    let strict = job.reduce().is_some_and(|reduce| reduce.strict);
    let reduced = job.results().map(Bound::row_bytes).sum::<usize>() as f64;
    let down = stored + reduced * if strict { batch.rows } else { job.matrix().1 } as f64;
    let threads = if strict { 1.0 } else { settings.threads as f64 };
    let memory = (up + down) / (threads * CORE_MEMORY_RATE).min(HOST_MEMORY_RATE);

    // Packing reads and writes every byte that the CPU path would only read or write.
    let arithmetic = batch.rows as f64 * job.cost as f64 / GPU_OPERATION_RATE;
    let stages = [1.5 * memory, up / UPLOAD_RATE, arithmetic, down / DOWNLOAD_RATE];
    let (slowest, all) = (stages.into_iter().fold(0.0, f64::max), stages.iter().sum::<f64>());
    // The stages overlap, except in the first and last chunks.
    let pipeline = slowest + (all - slowest) / 4.0;
    ((one_core / threads).max(memory), GPU_LATENCY + tables / CORE_MEMORY_RATE + pipeline)
}

/// The same for a pass, which the bus bounds on a GPU at any width.
fn estimate_pass(pass: &Pass<'_>, settings: &Settings, one_core: f64) -> (f64, f64) {
    let (rows, threads) = (pass.model.rows(), settings.threads as f64);
    let bytes = |array: Bound<'_>| array.view.layout.len() as f64 * array.view.size as f64;
    let up: f64 = pass.arrays().filter(|array| array.stride_from_last(0) != 0).map(bytes).sum();
    let memory = up / (threads * CORE_MEMORY_RATE).min(HOST_MEMORY_RATE);
    let tables = pass.tables().map(bytes).sum::<f64>() / CORE_MEMORY_RATE;
    let arithmetic = rows as f64 * pass.kernel.cost as f64 / GPU_OPERATION_RATE;
    let on_cpu = (one_core / threads.min(rows.div_ceil(model::LEAF_ROWS) as f64)).max(memory);
    (on_cpu, PASS_LATENCY + tables + (1.5 * memory).max(up / UPLOAD_RATE).max(arithmetic))
}

impl Record {
    fn saving(&self, cpu_time: f64, gpu_time: f64) -> f64 {
        cpu_time * self.cpu.factor(self.gpu).unwrap_or(1.0) - gpu_time * self.gpu.factor(self.cpu).unwrap_or(CAUTION)
    }

    /// Gets the job ready on the GPU, if that is worth it and possible.
    fn admit<A>(
        &mut self,
        device: &Device,
        saving: f64,
        loading: impl FnOnce(&Gpu) -> f64,
        admit: impl FnOnce() -> Result<A, Error>,
    ) -> Result<Option<A>, Error> {
        if self.cpu_only || saving <= 0.0 {
            return Ok(None);
        }
        self.forgone += saving;
        let attempt = || {
            if !device.gpu_is_open() && self.forgone < OPENING_TIME {
                return Ok(None);
            }
            let gpu = device.gpu()?;
            if self.forgone < *self.loading.get_or_insert_with(|| loading(gpu)) {
                return Ok(None);
            }
            admit().map(Some)
        };
        match attempt() {
            Err(Error::NoGpu { .. } | Error::NoNvrtc { .. } | Error::NoPtx { .. }) => {
                self.cpu_only = true;
                Ok(None)
            }
            outcome => outcome,
        }
    }
}

impl Correction {
    /// What to multiply the estimate by, once either place has been judged.
    fn factor(self, rival: Self) -> Option<f64> {
        match (self.samples >= TRUSTED_SAMPLES, rival.samples >= TRUSTED_SAMPLES) {
            (true, _) => Some(self.ratio),
            (false, true) => Some(OPTIMISM),
            (false, false) => None,
        }
    }

    /// Interference only ever adds time, so a faster sample is believed at once and a slower one by degrees.
    fn observe(&mut self, ratio: f64) {
        self.ratio = if self.samples == 0 { ratio } else { ratio.min(self.ratio * 1.03) };
        self.samples = self.samples.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::Record;

    /// The places that ten calls go to, when the estimates are equal and the truth is `cpu` and `gpu`.
    fn choices(cpu: f64, gpu: f64) -> String {
        let mut record = Record::default();
        let call = |_| {
            let on_gpu = record.saving(1.0, 1.0) > 0.0;
            if on_gpu {
                record.gpu.observe(gpu)
            } else {
                record.cpu.observe(cpu)
            }
            if on_gpu { 'g' } else { 'c' }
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
