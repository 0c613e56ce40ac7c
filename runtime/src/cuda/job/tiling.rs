//! How the thread blocks of `grid.cu` cover a matrix.
//!
//! The columns are cut into *panels* of up to 32, one column for each thread of a warp. A *group* is the rows of a panel
//! that a warp loads at once. A *tile* is the rows that a whole thread block takes: some groups for each of its warps.

use rowjet_abi::WARP_THREADS;

use super::GridWork;
use crate::base::Error;
use crate::cuda::compile::Function;
use crate::cuda::gpu::MAX_BLOCKS;
use crate::cuda::launch::Launcher;
use crate::cuda::memory::TreeAddresses;
use crate::job::Matrix;

/// The most groups that a warp takes: `1 << DEPTH` in `grid.cu`.
const MAX_GROUPS: usize = 16;

/// Tiles grow only while there are still enough to fill the GPU this many times, which evens out rows of uneven cost.
const WAVES: usize = 8;

/// Tiles that only store grow when there are more than this, which keeps their number within what a grid can have.
const MOST_STORING_BLOCKS: usize = MAX_BLOCKS / 4;

pub(crate) struct Tiling {
    work: GridWork,
    columns: usize,
    /// A panel has `1 << shift` columns.
    shift: usize,
    /// The groups that each warp takes, a power of two.
    groups: usize,
    panels: usize,
    /// The tiles down each panel.
    tiles: usize,
}

impl Tiling {
    /// For an entry point whose threads take `steps` rows at a time.
    pub fn new(matrix: Matrix, work: GridWork, function: Function, steps: usize) -> Result<Self, Error> {
        let Matrix { rows, columns } = matrix;
        let shift = columns.min(WARP_THREADS).next_power_of_two().ilog2() as usize;
        let panels = columns.div_ceil(1 << shift);
        let least_tile_rows = (function.block_threads * steps) >> shift;
        // A thread block that only stores has no work at its end to spread over more rows.
        let wanted_blocks = if work == GridWork::Store { MOST_STORING_BLOCKS } else { WAVES * function.wave };
        let surplus = rows.div_ceil(least_tile_rows) * panels / wanted_blocks;
        let groups = 1 << surplus.clamp(1, MAX_GROUPS).ilog2();
        // A reduction of no rows still needs a tile, to write its results.
        let tiles = rows.div_ceil(least_tile_rows * groups).max(1);
        if panels * tiles > MAX_BLOCKS {
            return Err(Error::TooLarge { shape: vec![rows, columns] });
        }
        Ok(Self { work, columns, shift, groups, panels, tiles })
    }

    /// The thread blocks that take one tile of one panel each.
    pub fn blocks(&self) -> usize {
        self.panels * self.tiles
    }

    /// Adds the words of `rj_grid` that follow its job's arguments, short of the layout.
    ///
    /// `total_bytes` is at least the size of the CUDA struct that holds one row's results.
    pub fn push_words(&self, launcher: &mut Launcher<'_>, first_row: usize, total_bytes: usize) -> Result<(), Error> {
        let mut tree = TreeAddresses::default();
        if matches!(self.work, GridWork::Tree(_)) && self.tiles > 1 {
            // Each level of the tree has at most half the nodes of the one below, rounded up, and the root is not kept.
            let partial_bytes = ((2 * self.blocks()) << self.shift) * total_bytes;
            tree =
                launcher.workspace.for_tree(launcher.gpu.context(), partial_bytes, self.blocks(), launcher.stream)?;
        }
        let sizes = [first_row, self.columns, self.shift, self.groups, self.panels, self.tiles];
        launcher.words.extend(sizes.map(|size| size as u64));
        launcher.words.extend([tree.partials, tree.counters]);
        Ok(())
    }
}
