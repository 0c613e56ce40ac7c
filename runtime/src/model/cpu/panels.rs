//! The dense arithmetic of a pass, on staged rows. It is inlined into code for each instruction set.

use std::array::from_fn;

use super::vectors::Vector;
use crate::model::sums::PANEL;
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
                _ => rows.for_each(|(i, row)| (0..width.min(PANEL)).for_each(|j| row[j] = at(i, j).read())),
            }
        }
    }
}

/// Each row of a matrix, whose last panel is padded with zeros, times `vector`.
///
/// # Safety
///
/// The processor must have the instructions of `V`, which has four numbers.
#[inline(always)]
pub(super) unsafe fn predict<V: Vector>(panels: &[Panel], vector: &[f64], into: &mut Column) {
    let mut sums = [[0.0; 4]; RUN];
    for (panel, part) in panels.iter().zip(vector.chunks(PANEL)) {
        let mut factors = [0.0; PANEL];
        factors[..part.len()].copy_from_slice(part);
        // SAFETY: as the caller promises.
        unsafe {
            let (low, high) = (V::load(&factors), V::load(&factors[4..]));
            for (sums, row) in sums.iter_mut().zip(&panel.0) {
                V::load(&row[4..]).mul_add(high, V::load(row).mul_add(low, V::load(sums))).store(sums);
            }
        }
    }
    for (into, sums) in into.iter_mut().zip(&sums) {
        *into = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0;
    }
}

/// Adds the first `rows` staged rows to every tile's chains.
///
/// `one` is the column that is all ones, and `scaled` is scratch. `between` is called twice for each tile.
///
/// # Safety
///
/// The processor must have the instructions of `V`.
#[inline(always)]
pub(super) unsafe fn accumulate<V: Vector>(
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
                // SAFETY: as the caller promises.
                unsafe { scale::<V>(right, &panels[tile.weight / PANEL], tile.weight % PANEL, scaled) };
            }
            right = scaled;
        }
        // Eight vectors of sums keep the processor busy, so a tile of more is taken in halves.
        let (left, right, is_narrow) = (&left.0[..rows], &right.0[..rows], V::LEN == PANEL || tile.width <= V::LEN);
        // SAFETY: as the caller promises.
        unsafe {
            match (tile.height, is_narrow) {
                (..=4, true) => chain::<V, 4, 1>(chains, left, right, [0, 0]),
                (_, true) => chain::<V, PANEL, 1>(chains, left, right, [0, 0]),
                (..=2, false) => chain::<V, 2, 2>(chains, left, right, [0, 0]),
                (_, false) => chain::<V, 4, 2>(chains, left, right, [0, 0]),
            }
            between();
            match (tile.height, is_narrow) {
                (5.., false) if tile.is_diagonal => chain::<V, 4, 1>(chains, left, right, [4, 4]),
                (5.., false) => chain::<V, 4, 2>(chains, left, right, [4, 0]),
                _ => {}
            }
        }
    }
}

/// Multiplies each row of a panel by its number in one column of `weights`. It is unsafe as [`accumulate`] is.
#[inline(always)]
unsafe fn scale<V: Vector>(panel: &Panel, weights: &Panel, column: usize, scaled: &mut Panel) {
    for ((scaled, row), weights) in scaled.0.iter_mut().zip(&panel.0).zip(&weights.0) {
        for j in 0..PANEL / V::LEN {
            // SAFETY: as the caller promises.
            unsafe { V::splat(weights[column]).mul(V::load(&row[j * V::LEN..])).store(&mut scaled[j * V::LEN..]) };
        }
    }
}

/// Continues a rectangle of a tile's chains, which stay in registers meanwhile. It is unsafe as [`accumulate`] is.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices are what keeps the sums in registers")]
unsafe fn chain<V: Vector, const HEIGHT: usize, const VECTORS: usize>(
    chains: &mut Chains,
    left: &[[f64; PANEL]],
    right: &[[f64; PANEL]],
    [top, side]: [usize; 2],
) {
    // SAFETY: as the caller promises.
    unsafe {
        let mut sums = [[V::splat(0.0); VECTORS]; HEIGHT];
        for i in 0..HEIGHT {
            for j in 0..VECTORS {
                sums[i][j] = V::load(&chains.0[top + i][side + j * V::LEN..]);
            }
        }
        for (left, right) in left.iter().zip(right) {
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    sums[i][j] = V::splat(left[top + i]).mul_add(V::load(&right[side + j * V::LEN..]), sums[i][j]);
                }
            }
        }
        for i in 0..HEIGHT {
            for j in 0..VECTORS {
                sums[i][j].store(&mut chains.0[top + i][side + j * V::LEN..]);
            }
        }
    }
}
