//! The running sums of a pass, cut into square *tiles* that fit in registers, as in a matrix product.
//!
//! A tile may compute sums that nothing asks for, and those are never read. So the edge does not change the bits.

use std::collections::HashMap;
use std::ops::Range;

use super::sums::{Rectangle, SumPlan, Target};

/// The largest edge, which the widest models have on a GPU.
pub(crate) const PRODUCT_EDGE: usize = 32;

pub(crate) struct Tiling {
    /// Those of one rectangle that have the same right columns are neighbours.
    pub tiles: Vec<Tile>,
    /// Entry `e` of a partial result adds up the running sums at `positions[starts[e]..starts[e + 1]]`.
    pub starts: Vec<u32>,
    /// Running sums are numbered tile by tile, within a tile by left column, and then by right column.
    ///
    /// At [`PRODUCT_EDGE`] the right column comes first, as among the entries, since there are so many to read.
    pub positions: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    /// Its first left and right columns in a staged row, which are multiples of the edge.
    pub left: usize,
    pub right: usize,
    /// The column of its weight.
    pub weight: usize,
    /// One past the last of its left columns that is wanted, counted within the tile.
    pub height: usize,
    /// The same for its right columns.
    pub width: usize,
    /// Whether only the sums whose left is at most their right are wanted.
    pub is_diagonal: bool,
}

impl Tiling {
    pub fn new(plan: &SumPlan, edge: usize) -> Self {
        let starts = starts(plan);
        let mut positions = vec![0; starts[plan.entries] as usize];
        // For each entry, where in `positions` its next running sum goes.
        let mut next = starts.clone();
        let mut tiles = TileSet { edge, tiles: Vec::new(), known: HashMap::new() };
        for rectangle in &plan.rectangles {
            let cover = tiles.cover(rectangle);
            plan.for_each_addition(rectangle, |entry, i, j| {
                let left = rectangle.left.start + i;
                let right = rectangle.right.start + j;
                let tile = cover.tiles[cover.index(left / edge, right / edge)];
                let [outer, inner] = if edge == PRODUCT_EDGE { [right, left] } else { [left, right] };
                positions[next[entry] as usize] = ((tile * edge + outer % edge) * edge + inner % edge) as u32;
                next[entry] += 1;
            });
        }
        Self { tiles: tiles.tiles, starts, positions }
    }
}

/// For each entry, how many running sums the entries before it have; and then how many there are in all.
fn starts(plan: &SumPlan) -> Vec<u32> {
    let mut starts = vec![0; plan.entries + 1];
    for rectangle in &plan.rectangles {
        plan.for_each_addition(rectangle, |entry, _, _| starts[entry + 1] += 1);
    }
    for entry in 0..plan.entries {
        starts[entry + 1] += starts[entry];
    }
    starts
}

/// The tiles so far. Rectangles that reach into the same tile share it.
struct TileSet {
    edge: usize,
    tiles: Vec<Tile>,
    /// Each tile's number, by its left, right and weight columns.
    known: HashMap<[usize; 3], usize>,
}

/// The tiles of one rectangle.
struct Cover {
    /// Its left and right columns, in units of the edge.
    down: Range<usize>,
    across: Range<usize>,
    /// The number of each tile, at its [`index`](Self::index).
    tiles: Vec<usize>,
}

impl Cover {
    fn index(&self, i: usize, j: usize) -> usize {
        (j - self.across.start) * self.down.len() + (i - self.down.start)
    }
}

impl TileSet {
    /// Adds the tiles that a rectangle needs, or widens those that are there.
    fn cover(&mut self, rectangle: &Rectangle) -> Cover {
        let edge = self.edge;
        let weight = rectangle.weight;
        let in_tiles = |columns: &Range<usize>| columns.start / edge..columns.end.div_ceil(edge);
        let down = in_tiles(&rectangle.left);
        let across = in_tiles(&rectangle.right);
        let is_triangle = matches!(rectangle.target, Target::Diagonal { .. }) && rectangle.left == rectangle.right;
        let mut cover = Cover { tiles: vec![0; down.len() * across.len()], down, across };
        for j in cover.across.clone() {
            for i in cover.down.clone() {
                if is_triangle && i > j {
                    continue;
                }
                let left = i * edge;
                let right = j * edge;
                let number = *self.known.entry([left, right, weight]).or_insert(self.tiles.len());
                if number == self.tiles.len() {
                    let is_diagonal = is_triangle && i == j;
                    self.tiles.push(Tile { left, right, weight, height: 0, width: 0, is_diagonal });
                }
                let tile = &mut self.tiles[number];
                tile.height = tile.height.max(edge.min(rectangle.left.end - left));
                tile.width = tile.width.max(edge.min(rectangle.right.end - right));

                let index = cover.index(i, j);
                cover.tiles[index] = number;
            }
        }
        cover
    }
}
