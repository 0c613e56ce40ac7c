//! The matrix product of a *split* pass: which tiles each thread block sums, and the entry point that does it.
//!
//! A pass is split if it runs on tensor cores and one thread block cannot hold a leaf's tiles. Its first launch only
//! evaluates the rows. Then `products.cu` gives each warp a tile, and each thread block stages the *sides* of its own
//! tiles: their left and right columns.

use std::collections::BTreeMap;

use rowjet_abi::WARP_THREADS;
use rowjet_templates::{cuda as templates, fill};

use super::partition::{Copying, Partition};
use crate::base::{Error, Settings};
use crate::cuda::Gpu;
use crate::cuda::compile::{EntryPoint, Function, Key};
use crate::model::LEAF_ROWS;
use crate::model::pass::Pass;
use crate::model::sums::PANEL;
use crate::model::tiling::{PRODUCT_EDGE, Tile};

/// A thread block has a square of this many tiles each way, or others that have no more sides.
const BLOCK_EDGE: usize = 4;
const WARPS: usize = BLOCK_EDGE * BLOCK_EDGE;
const SIDES: usize = 2 * BLOCK_EDGE;

pub(super) const THREADS: usize = WARPS * WARP_THREADS;

/// While one stage is summed, the others are on their way.
const STAGES: usize = 3;
const STEP_ROWS: usize = 32;

/// Staged rows are an odd number of pairs apart, which avoids bank conflicts.
const PITCH: usize = SIDES * PRODUCT_EDGE + 2;

/// The shared memory that a thread block needs.
pub(super) const SHARED_BYTES: usize = STAGES * STEP_ROWS * (PITCH + WARPS) * size_of::<f64>();

/// The members of `rj_products::Panel` and of `rj_products::Tile`.
const PANEL_WORDS: usize = 3;
const TILE_WORDS: usize = 5;
/// Those of `rj_products::Block`.
const BLOCK_WORDS: usize = SIDES * PRODUCT_EDGE / PANEL * PANEL_WORDS + WARPS * TILE_WORDS;

/// The matrix product of one pass, ready to launch.
pub(super) struct Products<'a> {
    pub function: Function,
    /// An `rj_products::Block` for each of the thread blocks that share one leaf.
    pub words: &'a [u32],
}

impl<'a> Products<'a> {
    pub fn new(partition: &Partition<'a>, gpu: &Gpu, settings: &Settings) -> Result<Self, Error> {
        let Partition { pass, tiling, .. } = *partition;
        let words = pass.plan.product_blocks.get_or_init(|| {
            let blocks = share_out(&tiling.tiles);
            blocks.iter().flat_map(|block| block.words(pass, &tiling.tiles)).map(|word| word as u32).collect()
        });
        Ok(Self { function: gpu.load(&ProductsEntry::new(partition), settings)?, words })
    }

    pub fn blocks_per_leaf(&self) -> usize {
        self.words.len() / BLOCK_WORDS
    }
}

#[derive(Default)]
struct Block {
    /// The numbers of its tiles.
    tiles: Vec<usize>,
    /// The first column of each of their sides.
    sides: Vec<usize>,
}

/// Makes a thread block of each square of neighbouring tiles. The squares that are not full, as on the diagonal, share.
fn share_out(tiles: &[Tile]) -> Vec<Block> {
    const SPAN: usize = BLOCK_EDGE * PRODUCT_EDGE;

    let mut squares = BTreeMap::<_, Block>::new();
    for (number, tile) in tiles.iter().enumerate() {
        let square = squares.entry([tile.weight, tile.right / SPAN, tile.left / SPAN]).or_default();
        *square = square.with(&Block { tiles: vec![number], sides: vec![tile.left, tile.right] });
    }
    let (mut blocks, mut partial): (Vec<_>, Vec<_>) =
        squares.into_values().partition(|square| square.tiles.len() == WARPS);
    partial.sort_by_key(|square| std::cmp::Reverse(square.tiles.len()));

    let first_partial = blocks.len();
    for square in partial {
        let choices = (first_partial..blocks.len()).map(|block| (block, blocks[block].with(&square)));
        let fitting = choices.filter(|(_, joined)| joined.tiles.len() <= WARPS && joined.sides.len() <= SIDES);
        match fitting.min_by_key(|(_, joined)| joined.sides.len()) {
            Some((block, joined)) => blocks[block] = joined,
            None => blocks.push(square),
        }
    }
    blocks
}

impl Block {
    fn with(&self, other: &Self) -> Self {
        let mut sides = [&*self.sides, &other.sides].concat();
        sides.sort_unstable();
        sides.dedup();
        Self { tiles: [&*self.tiles, &other.tiles].concat(), sides }
    }

    fn words(&self, pass: &Pass<'_>, tiles: &[Tile]) -> Vec<usize> {
        let columns = self.sides.iter().flat_map(|&side| (side..side + PRODUCT_EDGE).step_by(PANEL));
        let mut words: Vec<usize> = columns.flat_map(|column| panel(pass, column)).collect();
        words.resize(SIDES * PRODUCT_EDGE / PANEL * PANEL_WORDS, 0);

        // Warps are dealt to a multiprocessor's schedulers in turn, so this order evens out their work.
        let mut numbers = self.tiles.clone();
        numbers.sort_by_key(|&number| wanted_squares(tiles[number]).count_zeros());
        let staged = |side: usize| PRODUCT_EDGE * self.sides.partition_point(|&other| other < side);
        for number in numbers {
            let tile = tiles[number];
            let weight = tile.weight - pass.plan.first_derived;
            words.extend([number, staged(tile.left), staged(tile.right), weight, wanted_squares(tile)]);
        }
        words.resize(BLOCK_WORDS, 0);
        words
    }
}

/// The `rj_products::Panel` that starts at a column of the pass's rows.
fn panel(pass: &Pass<'_>, column: usize) -> [usize; PANEL_WORDS] {
    let matrices = pass.model.matrices.iter().map(|matrix| matrix.column..matrix.column + matrix.width);
    let derived = pass.plan.first_derived..pass.plan.columns;
    match matrices.chain([derived]).enumerate().find(|(_, columns)| columns.contains(&column)) {
        Some((matrix, columns)) => [matrix, column - columns.start, PANEL.min(columns.end - column)],
        None => [0; PANEL_WORDS],
    }
}

/// A bit for each quarter of a tile that has a wanted sum, in row-major order.
fn wanted_squares(tile: Tile) -> usize {
    let has_bottom = tile.height > PRODUCT_EDGE / 2;
    let has_right = tile.width > PRODUCT_EDGE / 2;
    let wanted = [true, has_right, has_bottom && !(tile.is_diagonal && has_right), has_bottom && has_right];
    wanted.into_iter().enumerate().map(|(bit, is_wanted)| usize::from(is_wanted) << bit).sum()
}

/// The entry point, which is the same for all models with as many design matrices in the same layout.
pub(super) struct ProductsEntry {
    /// The kernel that an error names.
    kernel: &'static str,
    matrices: usize,
    /// The `rj_copying` that suits the widest matrix, and that all of them allow.
    way: Copying,
}

impl ProductsEntry {
    pub fn new(partition: &Partition<'_>) -> Self {
        let matrices = &partition.pass.model.matrices;
        let ways = partition.copying();
        let widest = (0..matrices.len()).max_by_key(|&matrix| matrices[matrix].width);
        let way = match widest.map_or(Copying::Across, |widest| ways[widest]) {
            Copying::AcrossPairs if ways.iter().any(|&way| way != Copying::AcrossPairs) => Copying::Across,
            way => way,
        };
        // The derived numbers are one more matrix.
        Self { kernel: partition.pass.kernel.name, matrices: matrices.len() + 1, way }
    }
}

impl EntryPoint for ProductsEntry {
    fn kernel(&self) -> &'static str {
        self.kernel
    }

    fn key(&self) -> Key {
        static TEMPLATE: &str = templates::PRODUCTS;
        Key::variant(&TEMPLATE, (self.matrices, self.way))
    }

    fn symbol(&self) -> String {
        "rj_model_products".into()
    }

    fn source(&self) -> String {
        let texts = [
            ("matrices", &*self.matrices.to_string()),
            ("way", self.way.in_cuda()),
            ("leaf_rows", &LEAF_ROWS.to_string()),
            ("warps", &WARPS.to_string()),
            ("sides", &SIDES.to_string()),
            ("panel", &PANEL.to_string()),
            ("stages", &STAGES.to_string()),
            ("step_rows", &STEP_ROWS.to_string()),
            ("pitch", &PITCH.to_string()),
        ];
        [&templates::prelude(), templates::COPIES, templates::TILES, &fill(templates::PRODUCTS, &texts)].join("\n")
    }

    fn shared_bytes(&self) -> u32 {
        SHARED_BYTES as u32
    }
}
