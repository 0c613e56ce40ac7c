//! A job on the GPU. It is first prepared, which settles its chunks and loads its entry point, and only then run.

mod entry;
mod grid;
mod map;
pub(crate) mod tiling;
mod wide;

use entry::Entries;
pub use entry::grid_modules;
pub(crate) use entry::{GridEntry, GridWork};
use grid::GridCut;
use map::MapCut;

use super::compile::Function;
use super::launch::{Attempt, Chunk, Reduction, Staged, Transfer, until_not_short};
use super::{Gpu, Queue};
use crate::array::Bound;
use crate::base::{Error, Evaluated, Settings, evaluated};
use crate::job::Job;
use crate::kernel::Capacities;

/// A job that nothing but the GPU itself can now stop.
pub(crate) struct PreparedJob<'a> {
    gpu: &'a Gpu,
    job: &'a Job<'a>,
    threads: usize,
    cut: Cut<'a>,
    entry: Loaded,
    /// Those of the first attempt.
    capacities: Capacities,
}

/// How a batch is cut into chunks, for each family of entry points.
enum Cut<'a> {
    Map(MapCut<'a>),
    Grid(GridCut<'a>),
}

/// The entry point that runs a job.
#[derive(Clone, Copy)]
struct Loaded {
    function: Function,
    /// Whether it is the one for any layout, and not the fast one.
    is_general: bool,
    rows_per_thread: usize,
    /// The rows that a warp computes at once, which each have scratch memory.
    rows_per_warp: usize,
    /// Whether it is compiled for a batch with one axis.
    is_line: bool,
    /// Whether it is one of `wide.cu`.
    is_wide: bool,
}

impl<'a> PreparedJob<'a> {
    pub fn new(gpu: &'a Gpu, job: &'a Job<'a>, settings: &Settings) -> Result<Self, Error> {
        gpu.expect_own(job.kernel.name, job.arrays())?;
        validate_widths(job)?;
        let capacities = Capacities::first(job.kernel, &job.expected_needs, settings.scratch_limit)?;
        let entries = Entries::choose(gpu, job, settings)?;
        let by_warps = entries.for_long_rows(gpu, job, settings);
        let (cut, is_general) = match GridWork::of(job) {
            Some(work) => {
                let cut = GridCut::new(job, work, settings)?;
                let is_general = cut.is_nested;
                (Cut::Grid(cut), is_general)
            }
            None => {
                let cut = MapCut::new(job, settings.chunk_bytes);
                let is_general = by_warps.is_some() || !cut.is_contiguous(entries.fast.rows_per_thread());
                (Cut::Map(cut), is_general)
            }
        };
        let chosen = by_warps.unwrap_or(if is_general { entries.general } else { entries.fast });
        let function = gpu.load(&chosen, settings)?;
        let entry = Loaded {
            function,
            is_general,
            rows_per_thread: chosen.rows_per_thread(),
            rows_per_warp: chosen.rows_per_warp(),
            is_line: chosen.is_line(),
            is_wide: chosen.is_wide(),
        };
        Ok(Self { gpu, job, threads: settings.threads, cut, entry, capacities })
    }

    /// Estimated nanoseconds that preparing a job would take.
    pub fn loading_time(gpu: &Gpu, job: &Job<'_>, settings: &Settings) -> f64 {
        Entries::loading_time(gpu, job, settings)
    }

    /// Runs the job. It waits, unless there is a `queue` to leave the job to and the host has no part in it.
    ///
    /// The result is the number of true rows if the job counts them.
    pub fn run(self, queue: Option<&Queue>) -> Result<Evaluated<u64>, Error> {
        let true_rows = match &self.cut {
            _ if self.job.is_empty() => 0,
            Cut::Map(cut) => self.run_chunks(queue, None, cut.chunk_count, |index| cut.chunk(index, self.entry))?,
            Cut::Grid(cut) => {
                self.run_chunks(queue, cut.reduction, cut.chunk_count(), |index| cut.chunk(index, self.entry))?
            }
        };
        Ok(evaluated(true_rows, self.gpu.context().placement(self.entry.function.format)))
    }

    fn run_chunks<C: Chunk>(
        &self,
        queue: Option<&Queue>,
        reduction: Option<Reduction<'_>>,
        chunk_count: usize,
        chunk: impl Fn(usize) -> C,
    ) -> Result<u64, Error> {
        let Self { gpu, job, threads, .. } = *self;
        let counts = job.is_counting();
        let Job { kernel, uniforms, .. } = *job;
        let stream = gpu.stream.cu_stream();
        let residences = || job.arrays().map(|array| array.view.residence);
        let host_has_a_part = counts || chunk_count > 1 || reduction.is_some() || !kernel.signature.extents.is_empty();
        let is_all_in_stream = || residences().all(|it| it.is_some_and(|it| it.stream.cu_stream() == stream));
        until_not_short(kernel, &self.capacities, &gpu.scratch.history, |attempt: Attempt<'_>| {
            let transfer = Transfer { gpu, kernel, uniforms, threads, counts, reduction, attempt };
            if let Some(queue) = queue.filter(|_| !host_has_a_part && is_all_in_stream())
                && transfer.defer(queue, job.tables(), &chunk(0))?
            {
                if residences().flatten().any(|residence| residence.is_cudarc_slice) {
                    gpu.context().wait(stream)?;
                }
                return Ok(0);
            }
            gpu.wait_for_other_streams(job.arrays())?;
            transfer.run(job.tables(), chunk_count, &chunk, |partial, total| job.store_results(partial, total))
        })
    }
}

/// Positions among a row's outputs have 32 bits on the GPU.
fn validate_widths(job: &Job<'_>) -> Result<(), Error> {
    let numbers = job.outputs().iter().map(|output| output.count()).fold(0, usize::saturating_add);
    if u32::try_from(numbers).is_ok() { Ok(()) } else { Err(Error::TooLarge { shape: vec![numbers] }) }
}

/// A job's inputs and then its stored outputs. `len` gives the elements that a chunk packs of each column.
fn staged<'a>(job: &Job<'a>, len: impl Fn(Bound<'a>) -> usize) -> impl Iterator<Item = Staged<'a>> {
    let inputs = job.kernel.signature.inputs.len();
    job.operands().enumerate().map(move |(position, operand)| Staged {
        operand,
        len: len(operand),
        is_output: position >= inputs,
    })
}
