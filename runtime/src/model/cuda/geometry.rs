//! How a pass is spread over a GPU's thread blocks and threads. No choice made here changes the bits.
//!
//! A thread block takes its leaves in *steps* of a few rows, which it copies to a *stage* in shared memory. It adds
//! their products to running sums, which it holds in registers as square *tiles*. Either each thread has one tile, or
//! each warp has a few and uses the tensor cores.
//!
//! The limits here were tuned on an H100.

use rowjet_abi::WARP_THREADS;

use super::products;
use crate::base::Error;
use crate::model::LEAF_ROWS;
use crate::model::pass::{PREDICTOR_SUMS, Pass};
use crate::model::tiling::PRODUCT_EDGE;

/// What a GPU offers a pass.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// The most bytes of shared memory that a thread block can have.
    pub shared_memory: usize,
    /// Whether it has FP64 tensor cores that are known to add in the order of the rows.
    pub tensor_cores: bool,
}

const NUMBER_BYTES: usize = size_of::<f64>();

/// The edges that a thread's tile can have. A larger tile loads less for each product, but computes more products that
/// nobody wants.
const SMALL_EDGE: usize = 2;
const MEDIUM_EDGE: usize = 4;
const LARGE_EDGE: usize = 8;

/// The most products in a row for which the small tile is the fastest, and for which the medium one is.
const MOST_PRODUCTS_AT_SMALL_EDGE: usize = 80;
const MOST_PRODUCTS_AT_MEDIUM_EDGE: usize = 2500;

/// The edge of a warp's tile, which the shape of the tensor cores' instruction sets.
const WARP_EDGE: usize = 16;

/// The rows that the tensor cores take at a time.
const MMA_ROWS: usize = 4;

/// A staged row is a multiple of 8 numbers and then this padding. Rows are thus an odd number of pairs apart, so
/// threads that each load a pair from their own row use different banks of shared memory.
const ROW_PADDING: usize = 2;

/// A warp's tile may read half its edge past the last staged row.
const STAGE_SLACK_BYTES: usize = NUMBER_BYTES * WARP_EDGE / 2;

/// The tiles whose sums fit in the registers of one thread block, if warps own them and if threads do.
const MOST_WARP_TILES_IN_BLOCK: usize = 77;
const MOST_THREAD_TILES_IN_BLOCK: usize = 384;

/// Each warp takes `LIGHT_WARP_TILES` tiles if that needs no more than `MOST_LIGHT_WARPS` warps. More tiles than that
/// are shared between `HEAVY_WARPS` warps, which can each have more registers.
const LIGHT_WARP_TILES: usize = 3;
const MOST_LIGHT_WARPS: usize = 16;
const HEAVY_WARPS: usize = 12;

/// If threads own the tiles, a leaf has a multiple of this many: shared memory serves loads of pairs to 8 threads at
/// once.
const LEAF_THREAD_UNIT: usize = 8;

/// A step has no more rows than its leaf has threads, so fewer threads than this would make the steps too short.
const FEWEST_LEAF_THREADS: usize = 16;

/// A thread block takes several leaves side by side until it has about this many threads.
const WANTED_THREADS: usize = 128;

/// The most bytes in a stage, and the most rows of a leaf in a step, if thread blocks share a multiprocessor.
const STAGE_BYTES: usize = 36 << 10;
const MOST_STEP_ROWS: usize = 32;

/// A thread block that has a multiprocessor to itself takes this many times those bytes and rows.
const ALONE_FACTOR: usize = 2;

/// A thread block has a multiprocessor to itself if a leaf needs more threads than the first of these, or if a stage
/// would otherwise have fewer rows than the second.
const MOST_SHARING_THREADS: usize = 256;
const FEWEST_SHARING_ROWS: usize = 16;

/// A row whose kernel costs more than this is *heavy*: together with its tiles, it needs more than 128 registers.
const HEAVY_COST: u64 = 150;

/// The threads that a multiprocessor must have registers for. That leaves each 128, or about 168 if they are heavy.
const RESIDENT_THREADS: usize = 512;
const RESIDENT_HEAVY_THREADS: usize = 384;

/// The sizes that a pass is compiled with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    /// Whether the first launch only evaluates the rows, and leaves their products to [`products`].
    pub is_split: bool,
    /// The rows of a leaf of the first launch. In a split pass that is one step.
    pub leaf_rows: usize,
    /// A tile has this many running sums on each side.
    pub edge: usize,
    /// The tiles of one leaf.
    pub tiles: usize,
    /// The tiles of each warp on the tensor cores, or 0 if each thread has one of its own.
    pub warp_tiles: usize,
    /// The thread blocks that share one leaf's tiles.
    pub blocks_per_leaf: usize,
    /// The leaves that one thread block takes side by side.
    pub leaves_per_block: usize,
    /// The threads of a thread block that hold the tiles of one leaf.
    pub leaf_threads: usize,
    /// The rows of each leaf that are staged in one step.
    pub step_rows: usize,
    /// All the threads of a thread block.
    pub threads: usize,
    /// The threads that form one row's linear predictors together. Each has one or more of a predictor's running sums.
    pub row_threads: usize,
    /// The numbers from one staged row to the next.
    pub pitch: usize,
    /// With two stages, the next step's rows arrive during this one.
    pub stages: usize,
    pub stage_bytes: usize,
    /// The thread blocks that a multiprocessor must have registers for.
    pub least_blocks: usize,
}

impl Geometry {
    pub fn new(pass: &Pass<'_>, hardware: Hardware) -> Result<Self, Error> {
        let plan = pass.plan;
        let pitch = plan.columns + ROW_PADDING;
        let row_bytes = NUMBER_BYTES * pitch;
        let usable_bytes = hardware.shared_memory - STAGE_SLACK_BYTES;
        let most_rows = usable_bytes / row_bytes;
        if most_rows == 0 {
            return Err(Error::ModelTooWide {
                kernel: pass.model.program.name,
                what: "numbers in a row on this GPU",
                count: plan.columns,
                limit: usable_bytes / NUMBER_BYTES - ROW_PADDING,
            });
        }
        let rows_in = |bytes: usize| power_of_two_within((bytes / row_bytes).clamp(1, most_rows));

        // Share out the tiles of a leaf.
        let edge = edge(pass, hardware.tensor_cores && most_rows >= MMA_ROWS);
        let on_tensor_cores = edge == WARP_EDGE;
        let tiles = plan.tiling(edge).tiles.len();
        let most_block_tiles = if on_tensor_cores { MOST_WARP_TILES_IN_BLOCK } else { MOST_THREAD_TILES_IN_BLOCK };
        let blocks_per_leaf = tiles.div_ceil(most_block_tiles);
        if on_tensor_cores && blocks_per_leaf > 1 && hardware.shared_memory >= products::SHARED_BYTES {
            return Ok(Self::split(pass, pitch, rows_in(ALONE_FACTOR * STAGE_BYTES).min(MOST_STEP_ROWS)));
        }
        let block_tiles = tiles.div_ceil(blocks_per_leaf);
        let warp_tiles = if on_tensor_cores { warp_tiles(block_tiles) } else { 0 };
        let leaf_threads = match on_tensor_cores {
            true => WARP_THREADS * block_tiles.div_ceil(warp_tiles),
            false => block_tiles.next_multiple_of(LEAF_THREAD_UNIT).max(FEWEST_LEAF_THREADS),
        };

        // Choose the rows of a step, and the leaves of a thread block.
        let is_alone = leaf_threads > MOST_SHARING_THREADS || rows_in(STAGE_BYTES) < FEWEST_SHARING_ROWS;
        let factor = if is_alone { ALONE_FACTOR } else { 1 };
        let mut step_rows =
            rows_in(factor * STAGE_BYTES).min(factor * MOST_STEP_ROWS).min(power_of_two_within(leaf_threads));
        let mut leaves_per_block = 1;
        let mut threads = leaf_threads;
        if on_tensor_cores {
            step_rows = step_rows.max(MMA_ROWS);
        } else {
            leaves_per_block = (WANTED_THREADS / leaf_threads).min(rows_in(STAGE_BYTES) / step_rows).max(1);
            // With the smallest tiles, copying is most of the work, and every thread helps with that.
            let fewest_threads = if edge == SMALL_EDGE { WANTED_THREADS } else { WARP_THREADS };
            threads = (leaves_per_block * leaf_threads).next_multiple_of(WARP_THREADS).max(fewest_threads);
        }

        let staged_rows = leaves_per_block * step_rows;
        let stage_bytes = staged_rows * row_bytes + STAGE_SLACK_BYTES;
        let is_heavy = edge == LARGE_EDGE || pass.kernel.cost > HEAVY_COST;
        let resident_threads = if is_heavy { RESIDENT_HEAVY_THREADS } else { RESIDENT_THREADS };
        Ok(Self {
            is_split: false,
            leaf_rows: LEAF_ROWS,
            edge,
            tiles,
            warp_tiles,
            blocks_per_leaf,
            leaves_per_block,
            leaf_threads,
            step_rows,
            threads,
            row_threads: power_of_two_within((threads / staged_rows).min(PREDICTOR_SUMS)),
            pitch,
            stages: if 2 * stage_bytes <= hardware.shared_memory { 2 } else { 1 },
            stage_bytes,
            least_blocks: (resident_threads / threads).max(1),
        })
    }

    /// Each thread block takes one step, and those that share a multiprocessor hide each other's waits.
    fn split(pass: &Pass<'_>, pitch: usize, step_rows: usize) -> Self {
        Self {
            is_split: true,
            leaf_rows: step_rows,
            edge: PRODUCT_EDGE,
            tiles: pass.plan.tiling(PRODUCT_EDGE).tiles.len(),
            warp_tiles: 1,
            blocks_per_leaf: 1,
            leaves_per_block: 1,
            leaf_threads: WANTED_THREADS,
            step_rows,
            threads: WANTED_THREADS,
            row_threads: PREDICTOR_SUMS,
            pitch,
            stages: 1,
            stage_bytes: step_rows * pitch * NUMBER_BYTES,
            least_blocks: RESIDENT_HEAVY_THREADS / WANTED_THREADS,
        }
    }

    pub fn shared_bytes(self) -> usize {
        self.stages * self.stage_bytes
    }
}

/// The edge of the tiles. Without weights there is no XᵀWX, so the sums form thin strips that only small tiles fit.
fn edge(pass: &Pass<'_>, can_use_tensor_cores: bool) -> usize {
    let products: usize = pass.plan.rectangles.iter().map(|sums| sums.left.len() * sums.right.len()).sum();
    if products <= MOST_PRODUCTS_AT_SMALL_EDGE || !pass.plan.is_weighted() {
        SMALL_EDGE
    } else if can_use_tensor_cores {
        WARP_EDGE
    } else if products <= MOST_PRODUCTS_AT_MEDIUM_EDGE {
        MEDIUM_EDGE
    } else {
        LARGE_EDGE
    }
}

/// The tiles of each warp, in a thread block that has so many.
fn warp_tiles(block_tiles: usize) -> usize {
    match block_tiles <= LIGHT_WARP_TILES * MOST_LIGHT_WARPS {
        true => block_tiles.min(LIGHT_WARP_TILES),
        false => block_tiles.div_ceil(HEAVY_WARPS),
    }
}

/// The largest power of two that is no more than `count`.
fn power_of_two_within(count: usize) -> usize {
    1 << count.ilog2()
}
