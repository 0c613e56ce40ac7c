//! A job as a task for either device.

use super::Task;
use crate::array::Bound;
use crate::base::{Error, Evaluated, Settings};
use crate::cpu;
use crate::job::Job;

impl Task for Job<'_> {
    /// The number of true rows, if the job counts them.
    type Output = u64;

    fn is_resident(&self) -> bool {
        self.arrays().any(Bound::is_resident)
    }

    fn run_on_cpu(&self, settings: &Settings) -> Result<Evaluated<u64>, Error> {
        cpu::run(self, settings)
    }
}

#[cfg(feature = "cuda")]
mod on_gpu {
    use super::{Bound, Error, Evaluated, Job, Settings, cpu};
    use crate::cuda::job::PreparedJob;
    use crate::cuda::{Gpu, Queue};
    use crate::device::{GpuTask, Workload};

    impl GpuTask for Job<'_> {
        const LATENCY: f64 = 3e4;

        type Prepared<'p>
            = PreparedJob<'p>
        where
            Self: 'p;

        fn one_core_time(&self, settings: &Settings) -> f64 {
            self.computed_rows() as f64 * cpu::row_time(self, settings.cpu_path)
        }

        fn workload(&self) -> Workload {
            let batch = &self.batch;
            let computed_share = self.computed_rows() as f64 / batch.rows as f64;
            let bytes = |operand: Bound<'_>| {
                let varying = (0..batch.rank).filter(|&axis| batch.stride(operand, axis) != 0);
                let rows = varying.map(|axis| batch.extents[axis] as f64).product::<f64>() * computed_share;
                rows * operand.row_bytes() as f64
            };
            // A tree sends back one row of results. A strict sum sends back every value, and one thread adds them up.
            let is_strict = self.reduce().is_some_and(|reduce| reduce.strict);
            let returned_rows = if is_strict { batch.rows } else { self.matrix().columns };
            let returned_bytes = self.results().map(Bound::row_bytes).sum::<usize>() as f64 * returned_rows as f64;
            Workload {
                identity: Workload::identity_of(self.kernel, self.work),
                rows: self.computed_rows(),
                row_cost: self.cost,
                most_threads: if is_strict { 1 } else { usize::MAX },
                upload_bytes: self.inputs().map(bytes).sum(),
                table_bytes: self.tables().map(|table| table.view.bytes() as f64).sum(),
                download_bytes: self.stored().map(bytes).sum::<f64>() + returned_bytes,
            }
        }

        fn loading_time(&self, gpu: &Gpu, settings: &Settings) -> f64 {
            PreparedJob::loading_time(gpu, self, settings)
        }

        fn prepare<'p>(&'p self, gpu: &'p Gpu, settings: &Settings) -> Result<PreparedJob<'p>, Error> {
            PreparedJob::new(gpu, self, settings)
        }

        fn run_on_gpu(prepared: PreparedJob<'_>, queue: Option<&Queue>) -> Result<Evaluated<u64>, Error> {
            prepared.run(queue)
        }
    }
}
