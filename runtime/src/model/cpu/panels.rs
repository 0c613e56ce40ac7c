//! The dense arithmetic of a pass, on staged rows. It is inlined into code for each instruction set, and vectorised there.

use std::array::from_fn;

use crate::model::plan::PANEL;
use crate::model::tiling::Tile;

/// Rows that are staged at a time: a multiple of every kernel's lanes.
pub(super) const RUN: usize = 64;

/// A number for each staged row.
pub(super) type Column = [f64; RUN];

/// Neighbouring columns of the staged rows. Each row of it is a cache line.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Panel(pub [[f64; PANEL]; RUN]);

/// The chains of one tile.
#[derive(Clone, Default)]
#[repr(align(64))]
pub(super) struct Chains(pub [[f64; PANEL]; PANEL]);

impl Panel {
    pub const ZERO: Self = Self([[0.0; PANEL]; RUN]);

    /// Copies the start of the first `rows`, leaving the rest. Strides are in bytes.
    ///
    /// # Safety
    ///
    /// `rows` by `width` numbers must be readable at these strides.
    #[inline(always)]
    pub unsafe fn fill(&mut self, from: *const f64, [down, across]: [isize; 2], rows: usize, width: usize) {
        // SAFETY: every caller below stays within the rows and the width.
        let at = |i: usize, j: usize| unsafe { from.byte_offset(i as isize * down + j as isize * across) };
        let rows = self.0[..rows].iter_mut().enumerate();
        // SAFETY: as above.
        unsafe {
            match (width, across) {
                (PANEL, 8) => rows.for_each(|(i, row)| *row = at(i, 0).cast::<[f64; PANEL]>().read()),
                (PANEL, _) => rows.for_each(|(i, row)| *row = from_fn(|j| at(i, j).read())),
                _ => rows.for_each(|(i, row)| *row = from_fn(|j| if j < width { at(i, j).read() } else { 0.0 })),
            }
        }
    }
}

/// Each row of a matrix, whose last panel is padded with zeros, times `vector`.
#[inline(always)]
pub(super) fn predict(panels: &[Panel], vector: &[f64], into: &mut Column) {
    let mut sums = [[0.0; 4]; RUN];
    for (panel, part) in panels.iter().zip(vector.chunks(PANEL)) {
        let mut factors = [0.0; PANEL];
        factors[..part.len()].copy_from_slice(part);
        for (sums, row) in sums.iter_mut().zip(&panel.0) {
            *sums = from_fn(|k| row[k + 4].mul_add(factors[k + 4], row[k].mul_add(factors[k], sums[k])));
            // Keeps the compiler from vectorising across the rows, which would transpose them.
            std::hint::black_box(());
        }
    }
    for (into, sums) in into.iter_mut().zip(&sums) {
        *into = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0;
    }
}

/// Adds the first `rows` staged rows to every tile's chains, `HEIGHT` of their left columns at a time.
///
/// `one` is the column that is all ones, and `scaled` is scratch. `between` is called twice for each tile.
#[inline(always)]
pub(super) fn accumulate<const HEIGHT: usize>(
    (tiles, chains): (&[Tile], &mut [Chains]),
    panels: &[Panel],
    rows: usize,
    one: usize,
    scaled: &mut Panel,
    mut between: impl FnMut(),
) {
    let mut in_scaled = None;
    for (tile, chains) in tiles.iter().zip(chains) {
        let (left, mut right) = (&panels[tile.left / PANEL], &panels[tile.right / PANEL]);
        between();
        if tile.weight != one {
            if in_scaled.replace((tile.right, tile.weight)) != Some((tile.right, tile.weight)) {
                for ((scaled, row), weights) in scaled.0.iter_mut().zip(&right.0).zip(&panels[tile.weight / PANEL].0) {
                    *scaled = from_fn(|j| weights[tile.weight % PANEL] * row[j]);
                    std::hint::black_box(());
                }
            }
            right = scaled;
        }
        let (left, right) = (&left.0[..rows], &right.0[..rows]);
        match tile.height {
            ..=2 => chain::<0, 2, PANEL>(chains, left, right),
            5.. if HEIGHT == PANEL => chain::<0, PANEL, PANEL>(chains, left, right),
            _ => chain::<0, 4, PANEL>(chains, left, right),
        }
        between();
        match tile.height {
            5.. if HEIGHT < PANEL && tile.is_diagonal => chain::<4, 4, 4>(chains, left, right),
            5.. if HEIGHT < PANEL => chain::<4, 4, PANEL>(chains, left, right),
            _ => {}
        }
    }
}

/// Continues the chains of `COUNT` left columns with the last `WIDTH` right ones. They stay in registers meanwhile.
#[inline(always)]
fn chain<const FIRST: usize, const COUNT: usize, const WIDTH: usize>(
    chains: &mut Chains,
    left: &[[f64; PANEL]],
    right: &[[f64; PANEL]],
) {
    let mut sums: [[f64; WIDTH]; COUNT] = from_fn(|i| from_fn(|j| chains.0[FIRST + i][PANEL - WIDTH + j]));
    for (left, right) in left.iter().zip(right) {
        for i in 0..COUNT {
            for j in 0..WIDTH {
                sums[i][j] = left[FIRST + i].mul_add(right[PANEL - WIDTH + j], sums[i][j]);
            }
        }
    }
    (0..COUNT).for_each(|i| chains.0[FIRST + i][PANEL - WIDTH..].copy_from_slice(&sums[i]));
}
