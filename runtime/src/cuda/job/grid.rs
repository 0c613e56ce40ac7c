//! A batch as the entry points of `grid.cu` and `wide.cu` take it: a matrix, whose columns are reduced or whose elements are stored.
//!
//! A chunk is a range of the matrix's rows. All but the last have the same power of two, so each is a subtree of a
//! reduction. A host operand is packed row-major, without the rows or the columns if it does not vary along them.

use std::ops::Range;

use rowjet_abi::{MAX_RANK, Operand};

use super::tiling::Tiling;
use super::wide::WideTasks;
use super::{GridWork, Loaded, staged};
use crate::array::walk::Walk;
use crate::array::{Batch, Bound};
use crate::base::{Error, Settings};
use crate::cuda::compile::Function;
use crate::cuda::launch::{
    Chunk, Launcher, Located, Part, Reduction, Selection, chunk_budget, lay_out, staged_bytes, subtree_rows,
};
use crate::cuda::{Grid, most_launch_rows};
use crate::job::{Job, Matrix};

/// How a job's matrix is cut into chunks of rows.
pub(super) struct GridCut<'a> {
    job: &'a Job<'a>,
    work: GridWork,
    /// The rows that are computed, and all the columns.
    matrix: Matrix,
    /// The number of the first of those rows.
    first_row: usize,
    /// The axes that make up the columns.
    across: Batch,
    /// Whether some operand needs more than one stride down the rows and one across the columns.
    pub is_nested: bool,
    /// `None` unless the host finishes a reduction. One whose results are resident is a single chunk.
    pub reduction: Option<Reduction<'a>>,
    chunk_rows: usize,
}

pub(super) struct GridChunk<'a> {
    cut: &'a GridCut<'a>,
    rows: Range<usize>,
    entry: Loaded,
}

/// An operand's strides in bytes, down the rows and across the columns.
#[derive(Clone, Copy)]
struct Strides {
    down: isize,
    across: isize,
}

/// An input or an output as the entry point is told of it.
#[derive(Clone, Copy)]
struct GridOperand<'a> {
    /// From the matrix's row 0, which for a staged operand lies before its chunk.
    located: Located<'a>,
    strides: Strides,
    /// The array, if it is resident and follows the batch.
    resident: Option<Bound<'a>>,
}

impl<'a> GridCut<'a> {
    pub fn new(job: &'a Job<'a>, work: GridWork, settings: &Settings) -> Result<Self, Error> {
        let Range { start: first_row, end } = job.matrix_rows();
        let matrix = Matrix { rows: end - first_row, ..job.matrix() };
        let across = Batch::new(if job.has_columns() { &job.arguments.shape[1..] } else { &[] }, job.operands())?;
        let is_plain =
            if job.has_columns() { across.rank <= 1 } else { job.batch.rank <= 1 && job.arguments.width() == 1 };
        let reduction = job
            .reduce()
            .filter(|_| !job.results().any(Bound::is_resident))
            .map(|reduce| Reduction { partial: job.partial(reduce, settings.cpu_path), strict: reduce.strict });
        let is_nested = !is_plain && job.batch.rows > 0;
        let mut cut = Self { job, work, matrix, first_row, across, is_nested, reduction, chunk_rows: 0 };
        cut.validate_resident_results()?;

        let whole_bytes = cut.bytes(matrix.rows);
        // What varies only across the columns is sent again with every chunk, so it must leave room for more than a row.
        let budget = chunk_budget(whole_bytes, settings.chunk_bytes).max(cut.bytes(1).saturating_mul(2));
        let is_one_launch = job.results().any(Bound::is_resident);
        let most_elements = if is_one_launch { usize::MAX } else { most_launch_rows(job.cost) };
        let fits = |rows: usize| cut.bytes(rows) <= budget && rows * matrix.columns <= most_elements;
        cut.chunk_rows = subtree_rows(matrix.rows, 1, fits);
        Ok(cut)
    }

    /// A reduction of no rows still has one chunk, to write its results.
    pub fn chunk_count(&self) -> usize {
        self.matrix.rows.div_ceil(self.chunk_rows).max(1)
    }

    pub fn chunk(&'a self, index: usize, entry: Loaded) -> GridChunk<'a> {
        let start = |index: usize| self.first_row + self.matrix.rows.min(index * self.chunk_rows);
        GridChunk { cut: self, rows: start(index)..start(index + 1), entry }
    }

    /// The staging memory that a chunk of so many rows needs.
    fn bytes(&self, rows: usize) -> usize {
        staged_bytes(self.parts(rows)).saturating_add(self.reduction.map_or(0, |it| it.returned_bytes(rows)))
    }

    fn parts(&self, rows: usize) -> impl Iterator<Item = Part<'a>> {
        lay_out(staged(self.job, move |operand| {
            let Strides { down, across } = self.gpu_strides(operand);
            let packed_rows = if down == 0 { rows.min(1) } else { rows };
            packed_rows * if across == 0 { 1 } else { self.matrix.columns }
        }))
    }

    /// An operand's own strides, which mean nothing if the layout is nested.
    fn own_strides(&self, operand: Bound<'_>) -> Strides {
        match self.job.has_columns() {
            true => Strides {
                down: operand.stride_from_last(self.job.arguments.shape.len() - 1),
                across: self.across.stride(operand, 0),
            },
            false => Strides { down: self.job.batch.stride(operand, 0), across: 0 },
        }
    }

    /// The strides by which the GPU reaches an operand: its own if it is resident, and otherwise the packed ones.
    fn gpu_strides(&self, operand: Bound<'_>) -> Strides {
        let own = self.own_strides(operand);
        if operand.is_resident() {
            return own;
        }
        // In a nested layout an operand is packed in full, unless it is one value.
        let varies = |own: isize| if self.is_nested { !self.job.batch.walk(operand).is_constant() } else { own != 0 };
        let size = operand.view.size() as isize;
        let across = if varies(own.across) { size } else { 0 };
        let row_bytes = if across == 0 { size } else { size * self.matrix.columns as isize };
        Strides { down: if varies(own.down) { row_bytes } else { 0 }, across }
    }

    /// The strides along each axis of the batch, for the nested layout.
    fn nested_strides(&self, operand: GridOperand<'_>) -> [isize; MAX_RANK] {
        let batch = &self.job.batch;
        if let Some(array) = operand.resident {
            return std::array::from_fn(|axis| batch.stride(array, axis));
        }
        let mut step = if operand.strides.down == 0 { 0 } else { operand.strides.across };
        batch.extents.map(|extent| {
            let stride = step;
            step *= extent as isize;
            stride
        })
    }

    /// Results stay on the GPU only when one launch can finish them.
    fn validate_resident_results(&self) -> Result<(), Error> {
        let job = self.job;
        let is_streamed = |operand: Bound<'_>| !operand.is_resident() && self.gpu_strides(operand).down != 0;
        for result in job.results().filter(|result| result.is_resident()) {
            let cause = if self.work == GridWork::Store {
                "a strict sum is added up on the host"
            } else if job.operands().any(is_streamed) {
                "an operand that varies by row is in host memory"
            } else if !job.results().all(Bound::is_resident) {
                "another result is in host memory"
            } else if result_stride(result).is_none() {
                "its columns are not evenly spaced"
            } else {
                continue;
            };
            return Err(Error::ResidentResult { kernel: job.kernel.name, output: result.name, cause });
        }
        Ok(())
    }
}

/// A resident result's stride from one column of the matrix to the next, if it has just one.
fn result_stride(result: Bound<'_>) -> Option<isize> {
    let batch = Batch::new(result.batch_shape(), [result].into_iter()).ok()?;
    (batch.rank <= 1).then(|| batch.stride(result, 0))
}

impl<'a> GridChunk<'a> {
    /// Every input and every output, in the kernel's order.
    fn operands(&self, staging: u64, returned: u64) -> impl Iterator<Item = GridOperand<'a>> {
        let of_part = move |part: Part<'a>| {
            let strides = self.cut.gpu_strides(part.operand);
            let located = Located::part(part, staging, self.rows.start as isize * strides.down);
            self.operand(located, strides, Some(part.operand).filter(|operand| operand.is_resident()))
        };
        let parts = || self.cut.parts(self.rows.len());
        let inputs = parts().take_while(|part| !part.is_output).map(of_part);
        inputs.chain(self.unstored(returned)).chain(parts().skip_while(|part| !part.is_output).map(of_part))
    }

    /// Where the outputs that are reduced go. The address of one that is counted is never used.
    fn unstored(&self, mut returned: u64) -> impl Iterator<Item = GridOperand<'a>> {
        let GridCut { job, reduction, matrix, .. } = self.cut;
        let mut resident = job.results().filter(|result| result.is_resident());
        job.unstored().iter().map(move |output| {
            if let Some(result) = resident.next() {
                let strides = Strides { down: 0, across: result_stride(result).unwrap_or(0) };
                return self.operand(Located::resident(result, 0), strides, None);
            }
            let size = output.ty.size();
            let pitch = reduction.map_or(0, |reduction| reduction.returned(self.rows.len()).pitch(size));
            let located = Located::packed(returned, output.dims, pitch);
            returned += (pitch * output.count()) as u64;
            let row_bytes = if reduction.is_some_and(|reduction| reduction.strict) { matrix.columns * size } else { 0 };
            self.operand(located, Strides { down: row_bytes as isize, across: size as isize }, None)
        })
    }

    /// Adds the words of `rj_plain`, and then the rest of `rj_nested`.
    fn push_layout(&self, launcher: &mut Launcher<'_>) {
        let GridCut { job, is_nested, .. } = *self.cut;
        let Launcher { staging, returned, .. } = *launcher;
        let operands = || self.operands(staging, returned);
        let strides = operands().flat_map(|operand| [operand.strides.down, operand.strides.across]);
        launcher.words.extend(strides.map(|stride| stride as u64));
        if is_nested {
            let sizes = [job.arguments.width(), job.batch.rank].into_iter().chain(job.batch.extents);
            launcher.words.extend(sizes.map(|size| size as u64));
            let strides = operands().flat_map(|operand| self.cut.nested_strides(operand));
            launcher.words.extend(strides.map(|stride| stride as u64));
        }
    }

    /// The tiles of `grid.cu`, and the thread blocks that there is scratch memory for.
    fn tile(&self, matrix: Matrix, launcher: &Launcher<'_>) -> Result<(Tiling, Grid), Error> {
        let Loaded { function, rows_per_thread, .. } = self.entry;
        let work = self.cut.work;
        let tiling = Tiling::new(matrix, work, function, rows_per_thread)?;
        let grid = launcher.grid(function, tiling.blocks() * function.block_threads)?;
        if grid.block_threads == function.block_threads || matches!(work, GridWork::Tree(_)) {
            // Warps that combine their results need a whole thread block.
            return Ok((tiling, Grid::of((grid.threads() / function.block_threads).max(1))));
        }
        let smaller = Function { block_threads: grid.block_threads, ..function };
        let tiling = Tiling::new(matrix, work, smaller, rows_per_thread)?;
        let blocks = grid.blocks.min(tiling.blocks());
        Ok((tiling, Grid { blocks, ..grid }))
    }

    /// Describes an operand, given where it is at the chunk's first row.
    fn operand(&self, located: Located<'a>, strides: Strides, resident: Option<Bound<'a>>) -> GridOperand<'a> {
        GridOperand { located: located.before(self.rows.start as isize * strides.down), strides, resident }
    }
}

impl Chunk for GridChunk<'_> {
    /// The entry point is told where the chunk starts, and numbers its rows as the whole batch does.
    fn first_row(&self) -> usize {
        0
    }

    fn rows(&self) -> usize {
        self.rows.len()
    }

    #[expect(clippy::map_identity, reason = "the closure shortens the lifetime of each item")]
    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.cut.parts(self.rows.len()).map(|part| -> Part<'_> { part })
    }

    fn selection(&self, _: usize, Part { operand, .. }: Part<'_>) -> Selection {
        let cut = self.cut;
        if cut.is_nested {
            let walk = cut.job.batch.walk(operand);
            let first = if walk.is_constant() { 0 } else { self.rows.start * cut.matrix.columns };
            return Selection { walk, shift: 0, first };
        }
        let Strides { down, across } = cut.own_strides(operand);
        let axes =
            [(cut.matrix.columns, across), (self.rows.len(), down)].into_iter().filter(|&(_, stride)| stride != 0);
        Selection { walk: Walk::new(operand.view.size(), axes), shift: self.rows.start as isize * down, first: 0 }
    }

    fn launch(&self, launcher: &mut Launcher<'_>) -> Result<(), Error> {
        let Launcher { staging, returned, .. } = *launcher;
        launcher.start_parameter(self.rows.end, self.operands(staging, returned).map(|operand| operand.located));
        let matrix = Matrix { rows: self.rows.len(), ..self.cut.matrix };
        if self.entry.is_wide {
            self.push_layout(launcher);
            let tasks = WideTasks::new(self.cut.job, matrix, self.entry.function, launcher)?;
            // SAFETY: the parameter so far describes only the job's arrays and this chunk's own memory.
            return unsafe { tasks.launch(launcher, self.rows.start) };
        }

        let (tiling, grid) = self.tile(matrix, launcher)?;
        // An upper bound on the size of the CUDA struct that holds one row's results. Each of its members has at least
        // one number, and none is aligned to more than a word.
        let word = size_of::<u64>();
        let member_bytes = |output: &Operand<'_>| (output.ty.size() * output.count()).max(1).next_multiple_of(word);
        let total_bytes = self.cut.job.unstored().iter().map(member_bytes).sum::<usize>().max(word);
        tiling.push_words(launcher, self.rows.start, total_bytes)?;
        self.push_layout(launcher);

        // With one column and one step, a warp's threads have consecutive rows, and a warp without any does nothing.
        let row_threads = if matrix.columns == 1 { matrix.rows.min(grid.threads()) } else { grid.threads() };
        // SAFETY: the parameter is whole, and describes only the job's arrays and this chunk's own memory.
        unsafe { launcher.launch(self.entry.function, grid, row_threads) }
    }
}
