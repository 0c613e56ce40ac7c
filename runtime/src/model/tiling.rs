//! A plan's chains, cut into square tiles that fit in registers.
//!
//! A tile computes all its chains, and those that no block asks for are never read. So the edge does not show in the bits.

use std::collections::HashMap;

use super::sums::{Block, SumPlan, Target};

pub(crate) struct Tiling {
    /// Those of one block with the same right side are neighbours.
    pub tiles: Vec<Tile>,
    /// Entry `e` of a record adds up the chains `chains[starts[e]..starts[e + 1]]`. They are numbered tile by tile,
    /// and within a tile by left and then by right.
    pub starts: Vec<u32>,
    pub chains: Vec<u32>,
}

/// Its first left and right columns, which are multiples of the edge, and its weight's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    pub left: usize,
    pub right: usize,
    pub weight: usize,
    /// One past the last of its left columns that is wanted, and of its right columns.
    pub height: usize,
    pub width: usize,
    /// Whether only the chains whose left is at most their right are wanted.
    pub is_diagonal: bool,
}

impl Tiling {
    pub fn new(plan: &SumPlan, edge: usize) -> Self {
        let mut starts = vec![0_u32; plan.entries + 1];
        plan.blocks.iter().for_each(|block| plan.for_each_chain(block, |entry, _, _| starts[entry + 1] += 1));
        (0..plan.entries).for_each(|entry| starts[entry + 1] += starts[entry]);

        let (mut tiles, mut known) = (Vec::<Tile>::new(), HashMap::new());
        let (mut chains, mut free) = (vec![0; starts[plan.entries] as usize], starts.clone());
        for block @ &Block { ref left, ref right, weight, target } in &plan.blocks {
            let [down, across] = [left, right].map(|columns| columns.start / edge..columns.end.div_ceil(edge));
            let (is_triangle, mut own) =
                (matches!(target, Target::Diagonal(_)) && left == right, vec![0; down.len() * across.len()]);
            for (i, j) in across.clone().flat_map(|j| down.clone().map(move |i| (i, j))) {
                if is_triangle && i > j {
                    continue;
                }
                let tile = *known.entry((i, j, weight)).or_insert_with(|| {
                    tiles.push(Tile {
                        left: i * edge,
                        right: j * edge,
                        weight,
                        height: 0,
                        width: 0,
                        is_diagonal: is_triangle && i == j,
                    });
                    tiles.len() - 1
                });
                tiles[tile].height = tiles[tile].height.max(edge.min(left.end - i * edge));
                tiles[tile].width = tiles[tile].width.max(edge.min(right.end - j * edge));
                own[(j - across.start) * down.len() + i - down.start] = tile;
            }
            plan.for_each_chain(block, |entry, i, j| {
                let (i, j) = (left.start + i, right.start + j);
                let tile = own[(j / edge - across.start) * down.len() + i / edge - down.start];
                chains[free[entry] as usize] = ((tile * edge + i % edge) * edge + j % edge) as u32;
                free[entry] += 1;
            });
        }
        Self { tiles, starts, chains }
    }
}
