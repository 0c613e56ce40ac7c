//! Running a pass chunk by chunk: what each chunk stages, and the parameters of its launches.
//!
//! A chunk stages the model's host arrays, and after them the pass's [`Constants`].

use std::ops::Range;

use super::PreparedPass;
use super::partition::{ArrayOnGpu, Partition, has_contiguous_rows};
use super::products::{self, Products};
use super::source::{LEAVES, bound_arrays};
use crate::array::walk::Walk;
use crate::array::{Bound, View, view};
use crate::base::{Error, Evaluated, KernelFormat, evaluated};
use crate::cuda::Grid;
use crate::cuda::compile::Function;
use crate::cuda::job::GridWork;
use crate::cuda::job::tiling::Tiling as GridTiling;
use crate::cuda::launch::{
    Attempt, Chunk, Launcher, Located, Part, Reduction, Selection, Staged, Stop, Transfer, lay_out, until_not_short,
};
use crate::cuda::memory::KEPT_BYTES;
use crate::job::Matrix;
use crate::model::pass::sums_of;
use crate::model::{LEAF_ROWS, Source};
use crate::reduce::Op;

/// Each of the chunks in flight may take a sixteenth of the free memory for its running sums.
const FREE_MEMORY_DIVISOR: usize = 16;

impl PreparedPass<'_> {
    /// Runs the pass and waits for it.
    pub(super) fn run(mut self) -> Result<Evaluated<Vec<f64>>, Error> {
        self.keep_within_free_memory()?;
        let first = self.capacities.clone();
        let sums = until_not_short(self.partition.pass.kernel, &first, &self.gpu.scratch.history, |attempt| {
            self.keep_within_scratch(attempt)?;
            self.run_once(attempt)
        })?;
        Ok(evaluated(sums, self.gpu.context().placement(KernelFormat::Cuda)))
    }

    /// Shortens the chunks if their running sums would take much of the memory that is free.
    fn keep_within_free_memory(&mut self) -> Result<(), Error> {
        if self.partition.intermediate_bytes(self.partition.rows_of(0).len()) > KEPT_BYTES {
            let bytes = KEPT_BYTES.max(self.gpu.context().memory()?.free / FREE_MEMORY_DIVISOR);
            self.partition.shorten(|partition, rows| partition.intermediate_bytes(rows) <= bytes);
        }
        Ok(())
    }

    /// Shortens the chunks until there is scratch memory for all the threads of one, or it is one leaf.
    fn keep_within_scratch(&mut self, attempt: Attempt<'_>) -> Result<(), Error> {
        let partition = &mut self.partition;
        let block_bytes = attempt.capacities.row_bytes().saturating_mul(partition.geometry.threads);
        let wanted = partition.thread_blocks(partition.rows_of(0).len()).saturating_mul(block_bytes);
        let bytes = self.gpu.scratch.allowance(self.gpu.context(), wanted)?;
        if bytes < wanted {
            partition.shorten(|partition, rows| partition.thread_blocks(rows) <= bytes / block_bytes);
        }
        Ok(())
    }

    fn run_once(&self, attempt: Attempt<'_>) -> Result<Vec<f64>, Stop> {
        let Partition { pass, tiling, .. } = self.partition;
        let members = tiling.tiles.iter().flat_map(|tile| [tile.left, tile.right, tile.weight, tile.height]);
        let tiles: Vec<u32> = match &self.sum_products {
            Some(products) => products.words.to_vec(),
            None => members.map(|member| member as u32).collect(),
        };
        let constants = Constants {
            coefficients: view::<f64, _>(&pass.coefficients),
            direction: view::<f64, _>(&pass.direction),
            tiles: view::<u32, _>(&tiles),
            starts: view::<u32, _>(&tiling.starts),
            positions: view::<u32, _>(&tiling.positions),
        };
        let transfer = Transfer {
            gpu: self.gpu,
            kernel: pass.kernel,
            uniforms: &pass.uniforms,
            threads: self.threads,
            counts: false,
            reduction: Some(Reduction { partial: pass.partial(self.cpu_path), strict: false }),
            attempt,
        };
        self.gpu.wait_for_other_streams(pass.arrays().chain(pass.tables()))?;
        let chunk = |index| PassChunk {
            partition: &self.partition,
            sum_rows: self.sum_rows,
            sum_products: self.sum_products.as_ref(),
            sum_leaves: self.sum_leaves,
            constants: &constants,
            rows: self.partition.rows_of(index),
        };
        let mut sums = Vec::new();
        transfer.run(pass.tables(), self.partition.chunk_count(), chunk, |_, total| {
            sums = sums_of(total, self.threads);
            Ok(())
        })?;
        Ok(sums)
    }
}

/// The lists that are the same for every chunk: as views on the host, or as addresses on the GPU.
struct Constants<T> {
    coefficients: T,
    direction: T,
    /// Each `rj_tile`, or in a split pass each `rj_products::Block`.
    tiles: T,
    /// These two say which running sums belong to each entry of the result, as the tiling's fields of the same names
    /// do.
    starts: T,
    positions: T,
}

impl<T> Constants<T> {
    fn in_staging_order(&self) -> [&T; 5] {
        [&self.coefficients, &self.direction, &self.tiles, &self.starts, &self.positions]
    }

    fn from_staging_order(mut next: impl FnMut() -> T) -> Self {
        Self { coefficients: next(), direction: next(), tiles: next(), starts: next(), positions: next() }
    }
}

struct PassChunk<'a> {
    partition: &'a Partition<'a>,
    sum_rows: Function,
    sum_products: Option<&'a Products<'a>>,
    sum_leaves: Function,
    constants: &'a Constants<View<'a>>,
    rows: Range<usize>,
}

impl Chunk for PassChunk<'_> {
    fn first_row(&self) -> usize {
        self.rows.start
    }

    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let arrays = self.partition.staged_arrays(self.rows.len());
        let constant = |view| Staged { operand: Bound::whole(view), len: view.layout.len(), is_output: false };
        lay_out(arrays.chain(self.constants.in_staging_order().map(constant)))
    }

    fn selection(&self, position: usize, part: Part<'_>) -> Selection {
        let pass = self.partition.pass;
        let size = part.operand.view.size();
        let is_constant = position >= pass.model.arrays.len();
        if is_constant {
            return Selection { walk: Walk::new(size, [(part.len, size as isize)].into_iter()), shift: 0, first: 0 };
        }
        let array = pass.array(position);
        let down = array.stride_from_last(0);
        let along_row = has_contiguous_rows(array).then(|| (array.columns(), size as isize));
        let along_column = (down != 0).then_some((self.rows.len(), down));
        let walk = Walk::new(size, along_row.into_iter().chain(along_column));
        Selection { walk, shift: self.rows.start as isize * down, first: 0 }
    }

    fn launch(&self, launcher: &mut Launcher<'_>) -> Result<(), Error> {
        let mut parts = self.parts().skip(self.partition.pass.model.arrays.len());
        let next_address = || parts.next().map_or(0, |part| launcher.staging + part.offset as u64);
        let constants = Constants::from_staging_order(next_address);
        let bytes = self.partition.intermediate_bytes(self.rows.len());
        let running_sums = launcher.workspace.for_intermediate(launcher.gpu.context(), bytes, launcher.stream)?;
        if let Some(products) = self.sum_products {
            let derived = running_sums + self.partition.running_sum_bytes(self.rows.len()) as u64;
            self.launch_sum_rows(launcher, &constants, derived)?;
            self.launch_sum_products(launcher, products, &constants, derived, running_sums)?;
        } else {
            self.launch_sum_rows(launcher, &constants, running_sums)?;
        }
        self.launch_sum_leaves(launcher, &constants, running_sums)
    }
}

impl PassChunk<'_> {
    /// Launches `pass.cu`, which writes at the address `result`.
    fn launch_sum_rows(
        &self,
        launcher: &mut Launcher<'_>,
        constants: &Constants<u64>,
        result: u64,
    ) -> Result<(), Error> {
        self.describe_arrays(launcher);
        launcher.words.extend([constants.coefficients, constants.direction, constants.tiles, result]);
        let blocks = self.partition.thread_blocks(self.rows.len());
        let grid = Grid { blocks, block_threads: self.partition.geometry.threads };
        // SAFETY: the words are those of `rj_pass`, and reach only the model's arrays and this chunk's own memory.
        unsafe { launcher.launch(self.sum_rows, grid, grid.threads()) }
    }

    /// Writes the words of `rj_pass` up to its `coefficients`.
    fn describe_arrays(&self, launcher: &mut Launcher<'_>) {
        // `rj_pass` gives its lists of strides and of arrays an unused last item, because C++ has no empty arrays.
        const UNUSED_STRIDE: u64 = 0;
        const UNUSED_ARRAY: [u64; 3] = [0; 3];

        let pass = self.partition.pass;
        let signature = &pass.kernel.signature;
        let arrays = self.partition.locate_arrays(&self.rows, launcher.staging);
        let inputs = pass.model.inputs.iter().map(|source| match *source {
            Source::Array(array) => Some(arrays[array]),
            Source::Variables(_) => None,
        });

        // Variables and outputs are only ever in registers, so their addresses are null.
        let operands = signature.inputs.iter().chain(signature.outputs);
        let in_memory = inputs.clone().chain(std::iter::repeat(None));
        let located = operands.zip(in_memory).map(|(operand, array)| match array {
            Some(array) => array.located,
            None => Located::packed(0, operand.dims, 0),
        });
        launcher.start_parameter(self.rows.len(), located);

        launcher.words.extend(inputs.map(|array| array.map_or(0, |array| array.down as u64)));
        launcher.words.push(UNUSED_STRIDE);
        launcher.words.extend(bound_arrays(pass).flat_map(|array| self.bound_array(&arrays, array)));
        launcher.words.extend(UNUSED_ARRAY);
    }

    /// Launches `products.cu`, which reads the rows' derived numbers at one address and writes at the other.
    fn launch_sum_products(
        &self,
        launcher: &mut Launcher<'_>,
        products: &Products<'_>,
        constants: &Constants<u64>,
        derived: u64,
        running_sums: u64,
    ) -> Result<(), Error> {
        let arrays = self.partition.locate_arrays(&self.rows, launcher.staging);
        let matrices = self.partition.pass.model.matrices.iter();
        let sizes = [self.rows.len(), products.blocks_per_leaf(), self.partition.geometry.tiles];
        launcher.words.clear();
        launcher.words.extend(sizes.map(|size| size as u64));
        launcher.words.extend(matrices.flat_map(|matrix| self.bound_array(&arrays, matrix.array)));
        launcher.words.extend([derived, self.partition.derived_row_bytes() as u64, size_of::<f64>() as u64]);
        launcher.words.extend([constants.tiles, running_sums]);

        let blocks = self.rows.len().div_ceil(LEAF_ROWS) * products.blocks_per_leaf();
        let grid = Grid { blocks, block_threads: products::THREADS };
        // SAFETY: the words are those of `rj_products`, and reach only the matrices and this chunk's own memory.
        unsafe { launcher.gpu.launch(products.function, grid, launcher.stream, launcher.words) }
    }

    /// The words of an `rj_bound_array`.
    fn bound_array(&self, arrays: &[ArrayOnGpu<'_>], array: usize) -> [u64; 3] {
        let ArrayOnGpu { located, down } = arrays[array];
        let across = if self.partition.pass.array(array).dims.is_empty() { 0 } else { located.dim_stride(0) };
        [located.address, down as u64, across as u64]
    }

    /// Launches `grid.cu` with the job of `leaves.cu`, which reduces the running sums to the chunk's partial result.
    fn launch_sum_leaves(
        &self,
        launcher: &mut Launcher<'_>,
        constants: &Constants<u64>,
        running_sums: u64,
    ) -> Result<(), Error> {
        // The job refuses nothing, so it needs no status word.
        const NO_STATUS: u64 = 0;
        const FIRST_LEAF: usize = 0;

        let leaves = self.rows.len().div_ceil(LEAF_ROWS);
        let matrix = Matrix { rows: leaves, columns: self.partition.pass.plan.entries };
        let tiling = GridTiling::new(matrix, GridWork::Tree(Op::Sum), self.sum_leaves, LEAVES.steps as usize)?;
        launcher.words.clear();
        launcher.words.extend([leaves as u64, NO_STATUS]);
        launcher.words.extend([running_sums, constants.starts, constants.positions, launcher.returned]);
        tiling.push_words(launcher, FIRST_LEAF, size_of::<f64>())?;

        // The layout: the bytes from one leaf to the next and from one entry to the next, in each of the two operands.
        let running_sum_strides = [self.partition.running_sum_bytes(LEAF_ROWS) as u64, 0];
        let result_strides = [0, size_of::<f64>() as u64];
        launcher.words.extend(running_sum_strides);
        launcher.words.extend(result_strides);
        // SAFETY: the words are those of `rj_grid`, and reach only this chunk's running sums, constants, tree and
        // partial result.
        unsafe { launcher.gpu.launch(self.sum_leaves, Grid::of(tiling.blocks()), launcher.stream, launcher.words) }
    }
}
