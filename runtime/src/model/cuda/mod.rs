//! A model's pass on the GPU, in two launches for each chunk of rows.
//!
//! A *leaf* is [`LEAF_ROWS`] consecutive rows. The first launch (`pass.cu`) evaluates the rows, and sums their products
//! within each leaf. The second (`grid.cu`, with the job in `leaves.cu`) adds up the leaves in the fixed tree, as it
//! would the rows of any other reduction. The host then merges the chunks.
//!
//! In a wide pass, a [matrix product](products) between those two takes over the sums of the first.

mod chunk;
mod geometry;
mod partition;
mod products;
mod source;

pub use geometry::Hardware;

use self::partition::Partition;
use self::products::{Products, ProductsEntry};
use self::source::{LeavesEntry, PassEntry};
use super::pass::Pass;
use super::sums::Purpose;
use super::{LEAF_ROWS, Model};
use crate::array::Bound;
use crate::base::{CpuPath, Error, Evaluated, Settings, Version};
use crate::cuda::compile::{EntryPoint, Function};
use crate::cuda::{DEFAULT_SHARED_MEMORY, Gpu, Queue};
use crate::device::{GpuTask, Workload};
use crate::kernel::Capacities;

/// The one compute capability whose FP64 tensor cores are known to add in the order of the rows.
const ORDERED_TENSOR_CORES: Version = Version { major: 9, minor: 0 };

/// A pass that fits the GPU, with its entry points loaded.
pub(crate) struct PreparedPass<'a> {
    gpu: &'a Gpu,
    partition: Partition<'a>,
    /// Those of the first attempt.
    capacities: Capacities,
    /// The host's threads, which pack host data.
    threads: usize,
    /// The instructions with which the host merges the chunks.
    cpu_path: CpuPath,
    /// Sums the products within each leaf.
    sum_rows: Function,
    /// Does that in its place, if the pass is split.
    sum_products: Option<Products<'a>>,
    /// Adds up the leaves.
    sum_leaves: Function,
}

impl GpuTask for Pass<'_> {
    /// In nanoseconds. It is long because a leaf's rows are summed one after another, however idle the GPU is.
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
        let variant = (self.plan.purpose, self.plan.columns, self.plan.coefficients);
        Workload {
            identity: Workload::identity_of(self.kernel, variant),
            rows: self.model.rows(),
            row_cost: self.cost,
            most_threads: self.model.rows().div_ceil(LEAF_ROWS),
            upload_bytes: self.arrays().filter(|array| array.stride_from_last(0) != 0).map(bytes).sum(),
            table_bytes: self.tables().map(bytes).sum(),
            download_bytes: (self.plan.entries * size_of::<f64>()) as f64,
        }
    }

    /// Infinite if the pass does not fit this GPU.
    fn loading_time(&self, gpu: &Gpu, settings: &Settings) -> f64 {
        let Ok(partition) = Partition::new(self, hardware(gpu, settings), settings.chunk_bytes) else {
            return f64::INFINITY;
        };
        let sum_rows = gpu.loading_time(&PassEntry::new(&partition), settings);
        let sum_leaves = gpu.loading_time(&LeavesEntry::new(self), settings);
        sum_rows.max(sum_leaves)
    }

    fn prepare<'p>(&'p self, gpu: &'p Gpu, settings: &Settings) -> Result<PreparedPass<'p>, Error> {
        gpu.expect_own(self.kernel.name, self.arrays().chain(self.tables()))?;
        let partition = Partition::new(self, hardware(gpu, settings), settings.chunk_bytes)?;
        let capacities = Capacities::first(self.kernel, &self.expected_needs, settings.scratch_limit)?;
        let [sum_rows, sum_leaves] =
            gpu.load_together(&PassEntry::new(&partition), &LeavesEntry::new(self), settings)?;
        let sum_products = partition.geometry.is_split.then(|| Products::new(&partition, gpu, settings)).transpose()?;
        Ok(PreparedPass {
            gpu,
            threads: settings.threads,
            cpu_path: settings.cpu_path,
            sum_rows,
            sum_products,
            sum_leaves,
            partition,
            capacities,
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
    let shared_memory = if settings.is_older_gpu { DEFAULT_SHARED_MEMORY } else { context.shared_memory };
    Hardware { shared_memory, tensor_cores }
}

/// For each of a model's four passes, the CUDA modules of its launches. It needs no GPU.
pub fn pass_modules(model: &Model<'_>, hardware: Hardware) -> Result<Vec<Vec<String>>, Error> {
    let modules = |purpose| {
        let zeros = vec![0.0; model.coefficients];
        let direction = if purpose == Purpose::HessianVector { zeros.clone() } else { Vec::new() };
        let pass = Pass::new(model, model.plan(purpose), zeros, direction)?;
        let partition = Partition::new(&pass, hardware, None)?;
        let mut modules = vec![PassEntry::new(&partition).source(), LeavesEntry::new(&pass).source()];
        modules.extend(partition.geometry.is_split.then(|| ProductsEntry::new(&partition).source()));
        Ok(modules)
    };
    [Purpose::Order0, Purpose::Order1, Purpose::Order2, Purpose::HessianVector].into_iter().map(modules).collect()
}
