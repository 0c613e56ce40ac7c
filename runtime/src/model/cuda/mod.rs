//! A model's pass on the GPU, in two launches for each chunk of rows.
//!
//! `pass.cu` sums each leaf's products tile by tile. `grid.cu` then adds up the leaves in the fixed tree, as it would any
//! other rows; `leaves.cu` tells it which of a leaf's products belong to each sum.

mod chunk;
mod geometry;
mod source;

use chunk::Cut;
pub use geometry::Hardware;
use source::{LeavesEntry, PassEntry};

use super::pass::Pass;
use super::sums::Purpose;
use super::{LEAF_ROWS, Model};
use crate::array::Bound;
use crate::base::{CpuPath, Error, Evaluated, Settings, Version};
use crate::cuda::compile::{EntryPoint, Function};
use crate::cuda::{Gpu, Queue};
use crate::device::{GpuTask, Workload};

/// The one compute capability whose FP64 tensor cores are known to add in the order of the rows.
const ORDERED_TENSOR_CORES: Version = Version { major: 9, minor: 0 };

/// A pass that nothing but the GPU itself can now stop.
pub(crate) struct PreparedPass<'a> {
    gpu: &'a Gpu,
    cut: Cut<'a>,
    threads: usize,
    cpu_path: CpuPath,
    /// Sums the products of each leaf.
    products: Function,
    /// Adds up the leaves.
    leaves: Function,
}

impl GpuTask for Pass<'_> {
    /// A leaf is summed from its first row to its last, however idle the rest of the GPU is.
    const LATENCY: f64 = 2e5;

    type Prepared<'p>
        = PreparedPass<'p>
    where
        Self: 'p;

    fn one_core_time(&self, settings: &Settings) -> f64 {
        self.model.rows() as f64 * super::cpu::row_time(self, settings.cpu_path)
    }

    fn workload(&self) -> Workload {
        let bytes = |array: Bound<'_>| array.view.bytes() as f64;
        Workload {
            identity: Workload::identity_of(
                self.kernel,
                (self.plan.purpose, self.plan.columns, self.plan.coefficients),
            ),
            rows: self.model.rows(),
            row_cost: self.kernel.cost,
            most_threads: self.model.rows().div_ceil(LEAF_ROWS),
            upload_bytes: self.arrays().filter(|array| array.stride_from_last(0) != 0).map(bytes).sum(),
            table_bytes: self.tables().map(bytes).sum(),
            download_bytes: (self.plan.entries * size_of::<f64>()) as f64,
        }
    }

    /// For ever, if the pass does not fit this GPU.
    fn loading_time(&self, gpu: &Gpu, settings: &Settings) -> f64 {
        let Ok(cut) = Cut::new(self, hardware(gpu, settings), settings.chunk_bytes) else { return f64::INFINITY };
        gpu.loading_time(&PassEntry::new(&cut), settings) + gpu.loading_time(&LeavesEntry(self.kernel.name), settings)
    }

    fn prepare<'p>(&'p self, gpu: &'p Gpu, settings: &Settings) -> Result<PreparedPass<'p>, Error> {
        gpu.enter_for(self.kernel.name, self.arrays().chain(self.tables()))?;
        let mut cut = Cut::new(self, hardware(gpu, settings), settings.chunk_bytes)?;
        let scratch_bytes = self.kernel.signature.scratch_bytes;
        cut.keep_within(gpu.scratch.most_blocks(gpu.context(), scratch_bytes, cut.geometry.threads)?);
        Ok(PreparedPass {
            gpu,
            threads: settings.threads,
            cpu_path: settings.cpu_path,
            products: gpu.load(&PassEntry::new(&cut), settings)?,
            leaves: gpu.load(&LeavesEntry(self.kernel.name), settings)?,
            cut,
        })
    }

    /// The host needs the result, so a pass always waits.
    fn run_on_gpu(prepared: PreparedPass<'_>, _: Option<&Queue>) -> Result<Evaluated<Vec<f64>>, Error> {
        prepared.run()
    }
}

fn hardware(gpu: &Gpu, settings: &Settings) -> Hardware {
    let context = gpu.context();
    let tensor_cores = settings.tensor_cores && context.capability == ORDERED_TENSOR_CORES;
    Hardware { shared_memory: context.shared_memory, tensor_cores }
}

/// The CUDA modules of each of a model's passes, for any GPU.
pub fn pass_modules(model: &Model<'_>, hardware: Hardware) -> Result<Vec<Vec<String>>, Error> {
    let modules = |purpose| {
        let zeros = vec![0.0; model.coefficients];
        let direction = if purpose == Purpose::HessianVector { zeros.clone() } else { Vec::new() };
        let pass = Pass::new(model, model.plan(purpose), zeros, direction)?;
        let cut = Cut::new(&pass, hardware, None)?;
        Ok(vec![PassEntry::new(&cut).source(), LeavesEntry(pass.kernel.name).source()])
    };
    [Purpose::Order0, Purpose::Order1, Purpose::Order2, Purpose::HessianVector].into_iter().map(modules).collect()
}
