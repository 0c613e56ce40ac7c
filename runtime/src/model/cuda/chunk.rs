//! Cutting a pass into chunks of whole leaves, and what each chunk stages and launches.
//!
//! A chunk stages the model's host arrays, and after them the pass's constants.

use std::ops::Range;

use super::PreparedPass;
use super::geometry::{Geometry, Hardware};
use super::source::{self, LEAVES};
use crate::array::walk::Walk;
use crate::array::{Bound, View, view};
use crate::base::{Error, Evaluated, KernelFormat, evaluated};
use crate::cuda::Grid;
use crate::cuda::compile::Function;
use crate::cuda::job::GridWork;
use crate::cuda::job::tiling::Tiling as GridTiling;
use crate::cuda::launch::{
    Chunk, Launcher, Located, Part, Reduction, Selection, Staged, Transfer, chunk_budget, lay_out, staged_bytes,
    subtree_rows,
};
use crate::cuda::memory::KEPT_BYTES;
use crate::job::Matrix;
use crate::kernel::GridCode;
use crate::model::pass::{Pass, sums_of};
use crate::model::tiling::Tiling;
use crate::model::{LEAF_ROWS, Source};
use crate::reduce::Op;

/// How a pass is cut into chunks, thread blocks and tiles.
pub(super) struct Cut<'a> {
    pub pass: &'a Pass<'a>,
    pub grid: &'static GridCode,
    pub geometry: Geometry,
    tiling: &'a Tiling,
    /// A power of two of leaves, so that a chunk is a subtree.
    chunk_rows: usize,
}

/// Where the GPU finds one of a model's arrays, for one chunk.
#[derive(Clone, Copy)]
pub(super) struct ArrayOnGpu<'a> {
    /// At the chunk's first row.
    pub located: Located<'a>,
    /// The stride in bytes down the rows.
    pub down: isize,
}

impl<'a> Cut<'a> {
    pub fn new(pass: &'a Pass<'a>, hardware: Hardware, chunk_bytes: Option<usize>) -> Result<Self, Error> {
        let grid = pass.kernel.cuda.grid.as_ref().ok_or_else(|| pass.kernel.mismatch())?;
        let geometry = Geometry::new(pass, hardware)?;
        let mut cut = Self { pass, grid, geometry, tiling: pass.plan.tiling(geometry.edge), chunk_rows: 0 };
        let rows = pass.model.rows();
        let bytes = |rows| staged_bytes(lay_out(cut.staged_arrays(rows)));
        let budget = chunk_budget(bytes(rows), chunk_bytes).max(bytes(1));
        cut.chunk_rows =
            subtree_rows(rows, LEAF_ROWS, |rows| bytes(rows) <= budget && cut.product_bytes(rows) <= KEPT_BYTES);
        Ok(cut)
    }

    /// Shortens the chunks until each takes no more than so many thread blocks, or is one leaf.
    pub fn keep_within(&mut self, most_blocks: usize) {
        self.chunk_rows = subtree_rows(self.chunk_rows, LEAF_ROWS, |rows| self.blocks(rows) <= most_blocks);
    }

    /// Each of the model's arrays for a chunk of these rows, whose staging memory is at `staging`.
    pub fn locate_arrays(&self, rows: &Range<usize>, staging: u64) -> Vec<ArrayOnGpu<'a>> {
        let locate = |(array, part): (Bound<'a>, Part<'a>)| {
            let own_down = array.stride_from_last(0);
            if array.is_resident() {
                return ArrayOnGpu {
                    located: Located::resident(array, rows.start as isize * own_down),
                    down: own_down,
                };
            }
            let size = array.view.size();
            let (row_bytes, pitch) = if has_whole_rows(array) { (array.row_bytes(), size) } else { (size, part.pitch) };
            let located = Located::packed(staging + part.offset as u64, array.dims, pitch);
            ArrayOnGpu { located, down: if own_down == 0 { 0 } else { row_bytes as isize } }
        };
        self.pass.arrays().zip(lay_out(self.staged_arrays(rows.len()))).map(locate).collect()
    }

    pub fn rows_of(&self, chunk: usize) -> Range<usize> {
        chunk * self.chunk_rows..self.pass.model.rows().min((chunk + 1) * self.chunk_rows)
    }

    /// A host array whose rows are contiguous keeps them whole, as one long column. Any other is packed column by column.
    fn staged_arrays(&self, rows: usize) -> impl Iterator<Item = Staged<'a>> + use<'a> {
        self.pass.arrays().map(move |array| {
            let rows = if array.stride_from_last(0) == 0 { 1 } else { rows };
            match has_whole_rows(array) {
                true => Staged { operand: Bound { dims: &[], ..array }, len: rows * array.columns(), is_output: false },
                false => Staged { operand: array, len: rows, is_output: false },
            }
        })
    }

    /// The thread blocks of `pass.cu` for a chunk of so many rows.
    fn blocks(&self, rows: usize) -> usize {
        rows.div_ceil(LEAF_ROWS).div_ceil(self.geometry.leaves_per_block) * self.geometry.blocks_per_leaf
    }

    /// The bytes that `pass.cu` leaves for so many rows: for each leaf, every product of every tile.
    fn product_bytes(&self, rows: usize) -> usize {
        rows.div_ceil(LEAF_ROWS) * self.geometry.tiles * self.geometry.edge.pow(2) * size_of::<f64>()
    }
}

fn has_whole_rows(array: Bound<'_>) -> bool {
    array.dims.len() == 1 && array.dim_strides().eq([array.view.size() as isize])
}

impl PreparedPass<'_> {
    /// Runs the pass and waits for it.
    pub(super) fn run(self) -> Result<Evaluated<Vec<f64>>, Error> {
        let Cut { pass, tiling, chunk_rows, .. } = self.cut;
        // The members of each `rj_tile`.
        let tiles = tiling.tiles.iter().flat_map(|tile| [tile.left, tile.right, tile.weight, tile.height]);
        let tiles: Vec<u32> = tiles.map(|column| column as u32).collect();
        let constants = [
            view::<f64, _>(&pass.coefficients),
            view::<f64, _>(&pass.direction),
            view::<u32, _>(&tiles),
            view::<u32, _>(&tiling.starts),
            view::<u32, _>(&tiling.chains),
        ];
        let transfer = Transfer {
            gpu: self.gpu,
            kernel: pass.kernel,
            uniforms: &pass.uniforms,
            threads: self.threads,
            counts: false,
            reduction: Some(Reduction { partial: pass.partial(self.cpu_path), strict: false }),
        };
        self.gpu.wait_for_other_streams(pass.arrays().chain(pass.tables()))?;
        let chunk = |index| PassChunk {
            cut: &self.cut,
            products: self.products,
            leaves: self.leaves,
            constants: &constants,
            rows: self.cut.rows_of(index),
        };
        let mut sums = Vec::new();
        transfer.run(pass.tables(), pass.model.rows().div_ceil(chunk_rows), chunk, |_, total| {
            sums = sums_of(total);
            Ok(())
        })?;
        Ok(evaluated(sums, self.gpu.context().placement(KernelFormat::Cuda)))
    }
}

struct PassChunk<'a> {
    cut: &'a Cut<'a>,
    products: Function,
    leaves: Function,
    /// The coefficients, the direction, the tiles, and the two lists that give each sum's products.
    constants: &'a [View<'a>; 5],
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
        let constant = |view| Staged { operand: Bound::whole(view), len: view.layout.len(), is_output: false };
        lay_out(
            self.cut
                .staged_arrays(self.rows.len())
                .map(|it| -> Staged<'_> { it })
                .chain(self.constants.iter().map(constant)),
        )
    }

    fn selection(&self, position: usize, part: Part<'_>) -> Selection {
        let size = part.operand.view.size();
        if position >= self.cut.pass.model.arrays.len() {
            return Selection { walk: Walk::new(size, [(part.len, size as isize)].into_iter()), shift: 0, first: 0 };
        }
        let array = self.cut.pass.array(position);
        let down = array.stride_from_last(0);
        let along_row = has_whole_rows(array).then(|| (array.columns(), size as isize));
        let along_column = (down != 0).then_some((self.rows.len(), down));
        let walk = Walk::new(size, along_row.into_iter().chain(along_column));
        Selection { walk, shift: self.rows.start as isize * down, first: 0 }
    }

    fn launch(&self, launcher: &mut Launcher<'_>) -> Result<(), Error> {
        let mut constants = self.parts().skip(self.cut.pass.model.arrays.len());
        let mut next_constant = || constants.next().map_or(0, |part| launcher.staging + part.offset as u64);
        let [coefficients, direction, tiles, starts, chains] = std::array::from_fn(|_| next_constant());
        let product_bytes = self.cut.product_bytes(self.rows.len());
        let products = launcher.workspace.for_intermediate(launcher.gpu.context(), product_bytes, launcher.stream)?;

        self.describe_arrays(launcher);
        launcher.words.extend([coefficients, direction, tiles, products]);
        let grid = Grid { blocks: self.cut.blocks(self.rows.len()), block_threads: self.cut.geometry.threads };
        // SAFETY: the words are those of `rj_pass`, and reach only the model's arrays and this chunk's own memory.
        unsafe { launcher.launch(self.products, grid, grid.threads()) }?;

        // The words of `rj_grid` for the job in `leaves.cu`, whose rows are leaves and whose columns are sums.
        let matrix = Matrix { rows: self.rows.len().div_ceil(LEAF_ROWS), columns: self.cut.pass.plan.entries };
        let tiling = GridTiling::new(matrix, GridWork::Tree(Op::Sum), self.leaves, LEAVES.steps as usize)?;
        let no_status = 0;
        launcher.words.clear();
        launcher.words.extend([matrix.rows as u64, no_status, products, starts, chains, launcher.returned]);
        tiling.push_words(launcher, 0, size_of::<f64>())?;
        let product_strides = [self.cut.product_bytes(LEAF_ROWS), 0];
        let sum_strides = [0, size_of::<f64>()];
        launcher.words.extend(product_strides.into_iter().chain(sum_strides).map(|stride| stride as u64));
        // SAFETY: those words reach only the products, the constants, and the room for this chunk's partial result.
        unsafe { launcher.gpu.launch(self.leaves, Grid::of(tiling.blocks()), launcher.stream, launcher.words) }
    }
}

impl PassChunk<'_> {
    /// Writes the words of `rj_pass` as far as its sources. What is only ever in registers has no address.
    fn describe_arrays(&self, launcher: &mut Launcher<'_>) {
        let pass = self.cut.pass;
        let arrays = self.cut.locate_arrays(&self.rows, launcher.staging);
        let inputs = pass.model.inputs.iter().map(|source| match *source {
            Source::Array(array) => Some(arrays[array]),
            Source::Variables(_) => None,
        });
        let operands = pass.kernel.signature.inputs.iter().chain(pass.kernel.signature.outputs);
        let located = operands
            .zip(inputs.clone().chain(std::iter::repeat(None)))
            .map(|(operand, array)| array.map_or(Located::packed(0, operand.dims, 0), |array| array.located));
        launcher.start_parameter(self.rows.len(), located);

        // C++ has no empty arrays, so each of these has one more item than is used.
        launcher.words.extend(inputs.map(|array| array.map_or(0, |array| array.down as u64)).chain([0]));
        for array in source::sources(pass) {
            let ArrayOnGpu { located, down } = arrays[array];
            let across = if pass.array(array).dims.is_empty() { 0 } else { located.dim_stride(0) };
            launcher.words.extend([located.address, down as u64, across as u64]);
        }
        launcher.words.extend([0; 3]);
    }
}
