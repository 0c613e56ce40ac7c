//! How a pass is spread over a GPU's thread blocks and threads, in the terms of `pass.cu`. None of it shows in the bits.
//!
//! The limits here were tuned on an H100.

use rowjet_abi::WARP_THREADS;

use crate::base::Error;
use crate::model::pass::Pass;

/// What a GPU offers a pass.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// The most bytes of shared memory that a thread block can have.
    pub shared_memory: usize,
    /// Whether it has FP64 tensor cores that are known to add in the order of the rows.
    pub tensor_cores: bool,
}

const NUMBER_BYTES: usize = size_of::<f64>();

/// The edge of a tile on the tensor cores, and the rows that they take at a time.
const WARP_EDGE: usize = 16;
const WARP_ROWS: usize = 4;

/// A warp's tile may read half its edge past the last staged row.
const STAGE_SLACK_BYTES: usize = NUMBER_BYTES * WARP_EDGE / 2;

/// Larger tiles load less for each product, and compute more products that nobody wants. A thread's tile has an edge of
/// 2 or of 4 up to these products in a row, and otherwise of 8.
const MOST_PRODUCTS_AT_EDGE_2: usize = 80;
const MOST_PRODUCTS_AT_EDGE_4: usize = 2500;

/// The tiles whose sums fit in the registers of one thread block, if warps own them and if threads do.
const MOST_WARP_TILES_IN_BLOCK: usize = 77;
const MOST_THREAD_TILES_IN_BLOCK: usize = 384;

/// A warp takes this many tiles while that needs no more than `MOST_LIGHT_WARPS`. Past that, `HEAVY_WARPS` share them.
const LIGHT_WARP_TILES: usize = 3;
const MOST_LIGHT_WARPS: usize = 16;
const HEAVY_WARPS: usize = 12;

/// The threads of a leaf whose tiles belong to threads are a multiple of the first, and at least the second.
const LEAF_THREAD_UNIT: usize = 8;
const FEWEST_LEAF_THREADS: usize = 16;

/// A thread block takes several leaves side by side until it has about this many threads.
const WANTED_THREADS: usize = 128;

/// The bytes and the most rows of a stage, in a thread block that shares its multiprocessor. One that has it to itself
/// takes twice as many.
const STAGE_BYTES: usize = 36 << 10;
const MOST_STEP_ROWS: usize = 32;

/// A thread block has its multiprocessor to itself if it has more threads than this, or if a stage would have fewer rows.
const MOST_SHARING_THREADS: usize = 256;
const FEWEST_SHARING_ROWS: usize = 16;

/// A linear predictor is this many chains, so no more threads can form it.
const MOST_ROW_THREADS: usize = 4;

/// A row that costs more than this needs more than 128 registers beside its tiles.
const HEAVY_COST: u64 = 150;

/// The threads that a multiprocessor must have registers for: 128 each, or about 168 if they are heavy.
const RESIDENT_THREADS: usize = 512;
const RESIDENT_HEAVY_THREADS: usize = 384;

#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    /// The side of a tile.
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
    /// The threads that form one row's variables together.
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
        // Rows are an odd number of pairs apart, so that threads that each read their own use different banks.
        let pitch = plan.columns + 2;
        let row_bytes = NUMBER_BYTES * pitch;
        let usable_bytes = hardware.shared_memory - STAGE_SLACK_BYTES;
        let most_rows = usable_bytes / row_bytes;
        if most_rows == 0 {
            return Err(Error::ModelTooWide {
                kernel: pass.model.program.name,
                what: "numbers in a row on this GPU",
                count: plan.columns,
                limit: usable_bytes / NUMBER_BYTES - 2,
            });
        }
        let rows_in = |bytes: usize| power_of_two_within((bytes / row_bytes).clamp(1, most_rows));

        let edge = edge(pass, hardware.tensor_cores && most_rows >= WARP_ROWS);
        let on_tensor_cores = edge == WARP_EDGE;
        let tiles = plan.tiling(edge).tiles.len();
        let blocks_per_leaf =
            tiles.div_ceil(if on_tensor_cores { MOST_WARP_TILES_IN_BLOCK } else { MOST_THREAD_TILES_IN_BLOCK });
        let block_tiles = tiles.div_ceil(blocks_per_leaf);
        let warp_tiles = if on_tensor_cores { warp_tiles(block_tiles) } else { 0 };
        let leaf_threads = match on_tensor_cores {
            true => WARP_THREADS * block_tiles.div_ceil(warp_tiles),
            false => block_tiles.next_multiple_of(LEAF_THREAD_UNIT).max(FEWEST_LEAF_THREADS),
        };

        let is_alone = leaf_threads > MOST_SHARING_THREADS || rows_in(STAGE_BYTES) < FEWEST_SHARING_ROWS;
        let share = if is_alone { 2 } else { 1 };
        let mut step_rows =
            rows_in(share * STAGE_BYTES).min(share * MOST_STEP_ROWS).min(power_of_two_within(leaf_threads));
        let mut leaves_per_block = 1;
        let mut threads = leaf_threads;
        if on_tensor_cores {
            step_rows = step_rows.max(WARP_ROWS);
        } else {
            leaves_per_block = (WANTED_THREADS / leaf_threads).min(rows_in(STAGE_BYTES) / step_rows).max(1);
            // With the smallest tiles, copying is most of the work, and every thread helps with that.
            let fewest_threads = if edge == 2 { WANTED_THREADS } else { WARP_THREADS };
            threads = (leaves_per_block * leaf_threads).next_multiple_of(WARP_THREADS).max(fewest_threads);
        }

        let staged_rows = leaves_per_block * step_rows;
        let stage_bytes = staged_rows * row_bytes + STAGE_SLACK_BYTES;
        let is_heavy = edge == 8 || pass.kernel.cost > HEAVY_COST;
        let resident_threads = if is_heavy { RESIDENT_HEAVY_THREADS } else { RESIDENT_THREADS };
        Ok(Self {
            edge,
            tiles,
            warp_tiles,
            blocks_per_leaf,
            leaves_per_block,
            leaf_threads,
            step_rows,
            threads,
            row_threads: power_of_two_within((threads / staged_rows).min(MOST_ROW_THREADS)),
            pitch,
            stages: if 2 * stage_bytes <= hardware.shared_memory { 2 } else { 1 },
            stage_bytes,
            least_blocks: (resident_threads / threads).max(1),
        })
    }

    pub fn shared_bytes(self) -> usize {
        self.stages * self.stage_bytes
    }
}

fn edge(pass: &Pass<'_>, can_use_tensor_cores: bool) -> usize {
    let products: usize = pass.plan.blocks.iter().map(|block| block.left.len() * block.right.len()).sum();
    if products <= MOST_PRODUCTS_AT_EDGE_2 || !pass.plan.is_weighted() {
        2
    } else if can_use_tensor_cores {
        WARP_EDGE
    } else if products <= MOST_PRODUCTS_AT_EDGE_4 {
        4
    } else {
        8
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
