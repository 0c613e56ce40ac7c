//! A batch as the generated entry points take it: a run of rows, with up to [`MAX_RANK`] axes.
//!
//! A chunk is a box of consecutive rows: all of the faster axes, part of one axis, and one position on the slower
//! ones. So a resident operand is reached by its own strides. A host operand is packed without the axes that it is
//! broadcast along, so a host scalar beside resident arrays costs a few bytes and cuts nothing.

use rowjet_abi::{MAX_RANK, WARP_THREADS};

use super::{Loaded, staged};
use crate::array::Bound;
use crate::array::walk::Walk;
use crate::base::Error;
use crate::cuda::launch::{Chunk, Launcher, Located, Part, Selection, chunk_budget, lay_out, staged_bytes};
use crate::cuda::most_launch_rows;
use crate::job::Job;

/// A thread block that counts ends in an atomic addition, so there are only enough to fill the GPU this many times.
const COUNTING_WAVES: usize = 4;

/// A thread of a light kernel takes this many groups of rows in a layout of several axes, which repays the time to read it.
/// It takes fewer if the thread blocks would not fill the GPU `STRIDED_WAVES` times.
const STRIDED_GROUPS: usize = 4;
const STRIDED_WAVES: usize = 16;

/// A cut falls on a multiple of this where it can, which keeps resident columns aligned from chunk to chunk.
const ROUND_EXTENT: usize = 256;

/// The widest access that a thread makes, in bytes.
const WIDEST_ACCESS: usize = 16;

/// One number for each axis of the batch, fastest first.
type PerAxis<T> = [T; MAX_RANK];

/// How a job's batch is cut into chunks.
pub(super) struct MapCut<'a> {
    /// The first chunk. Only the last along the cut axis, which is its slowest, may be shorter.
    first: Region<'a>,
    pub chunk_count: usize,
}

/// A box within a batch.
#[derive(Clone, Copy)]
struct Region<'a> {
    job: &'a Job<'a>,
    rank: usize,
    extents: PerAxis<usize>,
    /// The position of its first row along each axis.
    start: PerAxis<usize>,
}

pub(super) struct MapChunk<'a> {
    region: Region<'a>,
    entry: Loaded,
}

impl<'a> MapCut<'a> {
    /// Takes the largest chunks that fit in the budget.
    pub fn new(job: &'a Job<'a>, chunk_bytes: Option<usize>) -> Self {
        let extents = &job.batch.extents;
        let bytes = |axis: usize, extent: usize| staged_bytes(Region::first(job, axis, extent).parts());
        let slowest = job.batch.rank.max(1) - 1;
        let whole_bytes = bytes(slowest, extents[slowest]);
        let budget = chunk_budget(whole_bytes, chunk_bytes);
        let most_rows = most_launch_rows(job.cost);
        let is_small_enough = |axis: usize, extent: usize| {
            bytes(axis, extent) <= budget && extent * extents[..axis].iter().product::<usize>() <= most_rows
        };
        if whole_bytes <= budget && job.batch.rows <= most_rows {
            return Self::at(job, slowest, extents[slowest]);
        }
        // Cut the slowest axis of which one position fits, and find by bisection how many positions do.
        let axis = (0..=slowest).rev().find(|&axis| is_small_enough(axis, 1)).unwrap_or(0);
        let mut fits = 1;
        let mut too_many = extents[axis] + 1;
        while too_many - fits > 1 {
            let middle = fits.midpoint(too_many);
            if is_small_enough(axis, middle) { fits = middle } else { too_many = middle }
        }
        let can_round = fits >= ROUND_EXTENT && fits < extents[axis];
        Self::at(job, axis, if can_round { fits - fits % ROUND_EXTENT } else { fits })
    }

    fn at(job: &'a Job<'a>, axis: usize, extent: usize) -> Self {
        let extents = &job.batch.extents;
        let chunk_count = extents[axis].div_ceil(extent) * extents[axis + 1..].iter().product::<usize>();
        Self { first: Region::first(job, axis, extent), chunk_count }
    }

    pub fn chunk(&self, index: usize, entry: Loaded) -> MapChunk<'a> {
        let mut region = self.first;
        let whole = &region.job.batch.extents;
        let axis = region.rank - 1;
        let step = region.extents[axis];
        let chunks_along_axis = whole[axis].div_ceil(step);
        region.start[axis] = index % chunks_along_axis * step;
        region.extents[axis] = step.min(whole[axis] - region.start[axis]);
        let mut outer = index / chunks_along_axis;
        for (start, extent) in region.start.iter_mut().zip(whole).skip(axis + 1) {
            *start = outer % extent;
            outer /= extent;
        }
        MapChunk { region, entry }
    }

    /// Whether every chunk meets the conditions of the contiguous entry point.
    pub fn is_contiguous(&self, rows_per_thread: usize) -> bool {
        let Region { job, rank, extents, .. } = &self.first;
        let batch = &job.batch;
        job.operands().filter(|operand| operand.columns() > 0).all(|operand| {
            let mut axes = self.first.axes(operand);
            if !operand.is_resident() {
                return axes.all(|(extent, stride)| extent == 1 || stride != 0);
            }
            let alignment = (rows_per_thread * operand.view.size()).min(WIDEST_ACCESS) as isize;
            let cut_axes = (rank - 1..batch.rank).filter(|&axis| extents[axis] < batch.extents[axis]);
            let chunk_steps = cut_axes.map(|axis| extents[axis] as isize * batch.stride(operand, axis));
            let mut starts = chunk_steps.chain(operand.dim_strides()).chain([operand.view.origin().addr() as isize]);
            Walk::new(operand.view.size(), axes).is_contiguous() && starts.all(|start| start % alignment == 0)
        })
    }
}

impl<'a> Region<'a> {
    /// The first box that has this extent along one axis.
    fn first(job: &'a Job<'a>, axis: usize, extent: usize) -> Self {
        let mut extents = job.batch.extents;
        extents[axis] = extent;
        extents[axis + 1..].fill(1);
        Self { job, rank: axis + 1, extents, start: [0; MAX_RANK] }
    }

    /// Each axis's extent, with an operand's own stride along it.
    fn axes(&self, operand: Bound<'_>) -> impl Iterator<Item = (usize, isize)> {
        (0..self.rank).map(move |axis| (self.extents[axis], self.job.batch.stride(operand, axis)))
    }

    /// The axes along which an operand is not broadcast.
    fn packed_axes(&self, operand: Bound<'_>) -> impl Iterator<Item = (usize, isize)> {
        self.axes(operand).filter(|&(_, stride)| stride != 0)
    }

    fn parts(&self) -> impl Iterator<Item = Part<'a>> {
        lay_out(staged(self.job, |operand| self.packed_axes(operand).map(|(extent, _)| extent).product()))
    }

    /// The bytes from an operand's row 0 to the first row here.
    fn shift(&self, operand: Bound<'_>) -> isize {
        (0..self.job.batch.rank).map(|axis| self.start[axis] as isize * self.job.batch.stride(operand, axis)).sum()
    }

    /// The strides by which the GPU reaches an operand: its own if it is resident, and otherwise the packed ones.
    fn gpu_strides(&self, operand: Bound<'_>) -> PerAxis<isize> {
        let mut strides = [0; MAX_RANK];
        let mut packed = operand.view.size() as isize;
        for (stride, (extent, own)) in strides.iter_mut().zip(self.axes(operand)) {
            *stride = own;
            if own != 0 && !operand.is_resident() {
                *stride = packed;
                packed *= extent as isize;
            }
        }
        strides
    }
}

impl Chunk for MapChunk<'_> {
    fn first_row(&self) -> usize {
        let axes = self.region.start.iter().zip(&self.region.job.batch.extents);
        axes.rev().fold(0, |row, (start, extent)| row * extent + start)
    }

    fn rows(&self) -> usize {
        self.region.extents.iter().product()
    }

    #[expect(clippy::map_identity, reason = "the closure shortens the lifetime of each item")]
    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.region.parts().map(|part| -> Part<'_> { part })
    }

    fn selection(&self, _: usize, Part { operand, .. }: Part<'_>) -> Selection {
        let walk = Walk::new(operand.view.size(), self.region.packed_axes(operand));
        Selection { walk, shift: self.region.shift(operand), first: 0 }
    }

    fn rows_per_warp(&self) -> usize {
        self.entry.rows_per_warp
    }

    fn launch(&self, launcher: &mut Launcher<'_>) -> Result<(), Error> {
        let Self { region, entry } = self;
        let staging = launcher.staging;
        let rows = self.rows();
        let operands = region.parts().map(|part| Located::part(part, staging, region.shift(part.operand)));
        launcher.start_parameter(rows, operands);
        if entry.is_general {
            // The words of `rj_strided`.
            let strides = region.job.operands().flat_map(|operand| region.gpu_strides(operand));
            launcher.words.push(region.rank as u64);
            launcher.words.extend(region.extents.map(|extent| extent as u64));
            launcher.words.extend(strides.map(|stride| stride as u64));
        }

        let row_threads = rows * (WARP_THREADS / entry.rows_per_warp);
        let mut grid = launcher.grid(entry.function, row_threads.div_ceil(entry.rows_per_thread))?;
        if entry.is_general && !entry.is_line && entry.rows_per_thread > 1 {
            grid.blocks = (grid.blocks / STRIDED_GROUPS).max(grid.blocks.min(STRIDED_WAVES * entry.function.wave));
        }
        if region.job.is_counting() && !region.job.kernel.signature.has_scratch() {
            grid.blocks = grid.blocks.min(COUNTING_WAVES * entry.function.wave);
        }
        // SAFETY: the parameter is whole, and describes only the job's operands and this chunk's staging memory.
        unsafe { launcher.launch(entry.function, grid, row_threads.min(grid.threads())) }
    }
}
