//! Cutting a pass into chunks of whole leaves, and finding each chunk's arrays on the GPU.

use std::ops::Range;

use super::geometry::{Geometry, Hardware};
use crate::array::Bound;
use crate::base::Error;
use crate::cuda::launch::{Located, Part, Staged, chunk_budget, lay_out, staged_bytes, subtree_rows};
use crate::cuda::memory::KEPT_INTERMEDIATE_BYTES;
use crate::kernel::GridCode;
use crate::model::LEAF_ROWS;
use crate::model::pass::Pass;
use crate::model::tiling::Tiling;

/// How a pass is cut into chunks, thread blocks and tiles.
pub(super) struct Partition<'a> {
    pub pass: &'a Pass<'a>,
    /// The generated CUDA through which the pass runs the program on a row.
    pub grid: &'static GridCode,
    pub geometry: Geometry,
    pub tiling: &'a Tiling,

    /// A power of two of leaves, so that each chunk is a subtree of the reduction.
    chunk_rows: usize,
}

/// Where the GPU finds one of a model's arrays, for one chunk.
#[derive(Clone, Copy)]
pub(super) struct ArrayOnGpu<'a> {
    /// At the chunk's first row.
    pub located: Located<'a>,
    /// The bytes from one row to the next.
    pub down: isize,
}

/// How neighbouring threads share the copying of a matrix: along a row by pairs, along a row, or down a column.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Copying {
    AcrossPairs,
    Across,
    Down,
}

impl Copying {
    /// The way in which neighbouring threads read a matrix's nearest numbers: two at a time, if they are aligned.
    fn of(matrix: ArrayOnGpu<'_>, width: usize) -> Self {
        const NUMBER_BYTES: usize = size_of::<f64>();
        const PAIR_BYTES: u64 = 2 * NUMBER_BYTES as u64;

        let across = matrix.located.dim_stride(0);
        let rows_are_aligned =
            matrix.located.address.is_multiple_of(PAIR_BYTES) && (matrix.down as u64).is_multiple_of(PAIR_BYTES);
        if across == NUMBER_BYTES as isize && width.is_multiple_of(2) && rows_are_aligned {
            Self::AcrossPairs
        } else if width > 1 && across.unsigned_abs() < matrix.down.unsigned_abs() {
            Self::Across
        } else {
            Self::Down
        }
    }

    pub fn in_cuda(self) -> &'static str {
        match self {
            Self::AcrossPairs => "RJ_ACROSS_PAIRS",
            Self::Across => "RJ_ACROSS",
            Self::Down => "RJ_DOWN",
        }
    }
}

impl<'a> Partition<'a> {
    /// `chunk_bytes` is the user's limit on the staging memory of a chunk, if there is one.
    pub fn new(pass: &'a Pass<'a>, hardware: Hardware, chunk_bytes: Option<usize>) -> Result<Self, Error> {
        let grid = pass.kernel.cuda.grid.as_ref().ok_or_else(|| pass.kernel.mismatch())?;
        let geometry = Geometry::new(pass, hardware)?;
        let tiling = pass.plan.tiling(geometry.edge);

        let mut partition = Self { pass, grid, geometry, tiling, chunk_rows: 0 };

        let rows = pass.model.rows();
        let staging_bytes = |rows| staged_bytes(lay_out(partition.staged_arrays(rows)));
        let budget = chunk_budget(staging_bytes(rows), chunk_bytes).max(staging_bytes(1));
        let most_rows = crate::cuda::most_launch_rows(pass.cost);
        let fits = |rows| {
            rows <= most_rows
                && staging_bytes(rows) <= budget
                && partition.intermediate_bytes(rows) <= KEPT_INTERMEDIATE_BYTES
        };
        partition.chunk_rows = subtree_rows(rows, LEAF_ROWS, fits);
        Ok(partition)
    }

    /// Shortens the chunks until so many rows fit, or each is one leaf.
    pub fn shorten(&mut self, fits: impl Fn(&Self, usize) -> bool) {
        self.chunk_rows = subtree_rows(self.rows_of(0).len(), LEAF_ROWS, |rows| fits(self, rows));
    }

    pub fn chunk_count(&self) -> usize {
        self.pass.model.rows().div_ceil(self.chunk_rows)
    }

    pub fn rows_of(&self, chunk: usize) -> Range<usize> {
        let start = chunk * self.chunk_rows;
        start..self.pass.model.rows().min(start + self.chunk_rows)
    }

    /// Each of the model's arrays for a chunk of these rows, whose staging memory is at `staging`.
    pub fn locate_arrays(&self, rows: &Range<usize>, staging: u64) -> Vec<ArrayOnGpu<'a>> {
        let locate = |(array, part): (Bound<'a>, Part<'a>)| {
            let own_down = array.stride_from_last(0);
            if array.is_resident() {
                let located = Located::resident(array, rows.start as isize * own_down);
                return ArrayOnGpu { located, down: own_down };
            }
            let size = array.view.size();
            let is_row_major = has_contiguous_rows(array);
            let across = if is_row_major { size } else { part.pitch };
            let down = if is_row_major { array.row_bytes() } else { size };
            ArrayOnGpu {
                located: Located::packed(staging + part.offset as u64, array.dims, across),
                // An array that is the same for all rows is staged as one row.
                down: if own_down == 0 { 0 } else { down as isize },
            }
        };
        self.pass.arrays().zip(lay_out(self.staged_arrays(rows.len()))).map(locate).collect()
    }

    /// The way to copy each design matrix.
    pub fn copying(&self) -> Vec<Copying> {
        // The first chunk stands for all. Staging memory is aligned, so 0 stands for its address.
        let arrays = self.locate_arrays(&self.rows_of(0), 0);
        self.pass.model.matrices.iter().map(|matrix| Copying::of(arrays[matrix.array], matrix.width)).collect()
    }

    /// What a chunk of so many rows stages of each of the model's arrays.
    ///
    /// Staging packs an array column by column. One whose rows are contiguous is passed off as one long column, so that
    /// it stays row-major and is not transposed on the host.
    pub fn staged_arrays(&self, rows: usize) -> impl Iterator<Item = Staged<'a>> + use<'a> {
        self.pass.arrays().map(move |array| {
            let rows = if array.stride_from_last(0) == 0 { 1 } else { rows };
            match has_contiguous_rows(array) {
                true => Staged { operand: Bound { dims: &[], ..array }, len: rows * array.columns(), is_output: false },
                false => Staged { operand: array, len: rows, is_output: false },
            }
        })
    }

    /// The thread blocks of the first launch, for a chunk of so many rows.
    pub fn thread_blocks(&self, rows: usize) -> usize {
        let leaves = rows.div_ceil(self.geometry.leaf_rows);
        leaves.div_ceil(self.geometry.leaves_per_block) * self.geometry.blocks_per_leaf
    }

    /// The bytes that a chunk's launches leave for each other: the running sums, and then any derived numbers.
    pub fn intermediate_bytes(&self, rows: usize) -> usize {
        self.running_sum_bytes(rows) + if self.geometry.is_split { rows * self.derived_row_bytes() } else { 0 }
    }

    /// The bytes of one row's derived numbers, in a split pass.
    pub fn derived_row_bytes(&self) -> usize {
        (self.pass.plan.columns - self.pass.plan.first_derived) * size_of::<f64>()
    }

    /// The bytes of every tile's running sums, for each leaf of so many rows.
    pub fn running_sum_bytes(&self, rows: usize) -> usize {
        let leaves = rows.div_ceil(LEAF_ROWS);
        leaves * self.geometry.tiles * self.geometry.edge.pow(2) * size_of::<f64>()
    }
}

/// Whether each row is a vector whose numbers are side by side in memory.
pub(super) fn has_contiguous_rows(array: Bound<'_>) -> bool {
    array.dims.len() == 1 && array.dim_strides().eq([array.view.size() as isize])
}
