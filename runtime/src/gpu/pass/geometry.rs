//! How a pass is spread over a GPU's blocks and threads, in the terms of `pass.cu`. None of it shows in the bits.

use crate::Error;
use crate::model::pass::Pass;

/// What a GPU offers a pass.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// The most bytes of shared memory that a block can have.
    pub shared_memory: usize,
    /// Whether it has matrix cores that are known to add in the order of the rows.
    pub matrix_cores: bool,
}

/// The edge of a tile on the matrix cores, and the rows that they take at a time.
const WARP_EDGE: usize = 16;
const WARP_ROWS: usize = 4;

/// The bytes of a stage in a block that shares its multiprocessor. One that has it to itself takes twice as many.
const STAGE_BYTES: usize = 36 << 10;

/// A row that costs more than this needs more than 128 registers beside its tiles.
const HEAVY: u64 = 150;

#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    pub edge: usize,
    pub tiles: usize,
    /// The tiles of each warp on the matrix cores, or 0 if each thread has one of its own.
    pub warp_tiles: usize,
    /// The blocks that share a leaf's tiles.
    pub sheets: usize,
    /// The leaves in a block, the threads that have the tiles of each, and the rows of each in a step.
    pub teams: usize,
    pub team_threads: usize,
    pub rows: usize,
    pub threads: usize,
    /// The threads that form a row's variables together.
    pub split: usize,
    /// With two stages, the next step's rows arrive during this one.
    pub stages: usize,
    pub stage_bytes: usize,
    /// The blocks that a multiprocessor must have registers for.
    pub blocks: usize,
}

impl Geometry {
    pub fn new(pass: &Pass<'_>, hardware: Hardware) -> Result<Self, Error> {
        // Rows are an odd number of pairs apart, so that threads that each read their own use different banks. A warp's
        // tile may reach half its edge past the last.
        let (plan, room, slack) = (pass.plan, hardware.shared_memory, 8 * WARP_EDGE / 2);
        let row_bytes = 8 * (plan.columns + 2);
        let most_rows = (room - slack) / row_bytes;
        if most_rows == 0 {
            let (kernel, what) = (pass.model.program.name, "numbers in a row on this GPU");
            return Err(Error::ModelTooWide { kernel, what, count: plan.columns, limit: (room - slack) / 8 - 2 });
        }
        let rows_in = |bytes: usize| 1 << (bytes / row_bytes).clamp(1, most_rows).ilog2();

        // Larger tiles load less for each product, and compute more products that nobody wants.
        let edge = match plan.blocks.iter().map(|block| block.left.len() * block.right.len()).sum::<usize>() {
            chains if chains <= 80 || !plan.is_weighted() => 2,
            _ if hardware.matrix_cores && most_rows >= WARP_ROWS => WARP_EDGE,
            ..=2500 => 4,
            _ => 8,
        };
        // Registers bound the tiles in a block.
        let tiles = plan.tiling(edge).tiles.len();
        let sheets = tiles.div_ceil(if edge == WARP_EDGE { 77 } else { 384 });
        let own = tiles.div_ceil(sheets);
        let warp_tiles = match own {
            _ if edge != WARP_EDGE => 0,
            ..=48 => own.min(3),
            _ => own.div_ceil(12),
        };
        let team_threads = if warp_tiles > 0 { 32 * own.div_ceil(warp_tiles) } else { own.next_multiple_of(8).max(16) };

        let is_alone = team_threads > 256 || rows_in(STAGE_BYTES) < 16;
        let rows: usize = if is_alone { rows_in(2 * STAGE_BYTES).min(64) } else { rows_in(STAGE_BYTES).min(32) };
        let (teams, rows, threads) = if warp_tiles > 0 {
            (1, rows.clamp(WARP_ROWS, 1 << team_threads.ilog2()), team_threads)
        } else {
            let rows = rows.min(1 << team_threads.ilog2());
            let teams = (128 / team_threads).min(rows_in(STAGE_BYTES) / rows).max(1);
            (teams, rows, (teams * team_threads).next_multiple_of(32).max(if edge == 2 { 128 } else { 32 }))
        };
        let (split, stage_bytes) = (1 << (threads / (teams * rows)).min(4).ilog2(), teams * rows * row_bytes + slack);
        let stages = if 2 * stage_bytes <= room { 2 } else { 1 };
        let is_heavy = edge == 8 || pass.kernel.cost > HEAVY;
        let blocks = (if is_heavy { 384 } else { 512 } / threads).max(1);
        Ok(Self {
            edge,
            tiles,
            warp_tiles,
            sheets,
            teams,
            team_threads,
            rows,
            threads,
            split,
            stages,
            stage_bytes,
            blocks,
        })
    }

    pub fn shared_bytes(self) -> usize {
        self.stages * self.stage_bytes
    }
}
