//! The dense arithmetic of a pass: linear predictors and sums of products, over the rows of one step.
//!
//! Those rows are *staged*, or copied side by side, in panels of [`PANEL`] columns. Everything here is inlined into
//! the code for each instruction set.

use std::array::from_fn;

use super::vectors::Vector;
use crate::model::pass::PREDICTOR_SUMS;
use crate::model::sums::PANEL;
use crate::model::tiling::Tile;

/// The rows that are staged at a time: a multiple of every kernel's lanes.
pub(super) const STEP_ROWS: usize = 64;

/// How many times [`accumulate`] calls its `prefetch` for each tile.
pub(super) const PREFETCHES_PER_TILE: usize = 2;

const HALF: usize = PANEL / 2;

/// A number for each staged row.
pub(super) type Column = [f64; STEP_ROWS];

/// Neighbouring columns of the staged rows. Each row of it is a cache line.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Panel(pub [[f64; PANEL]; STEP_ROWS]);

/// The running sums of one tile, by left column and then by right column.
#[derive(Clone, Default)]
#[repr(align(64))]
pub(super) struct TileSums(pub [[f64; PANEL]; PANEL]);

impl Panel {
    pub const ZERO: Self = Self([[0.0; PANEL]; STEP_ROWS]);

    /// Copies `rows` by `width` numbers to the panel's top left, and leaves the rest. `width` is at most [`PANEL`].
    ///
    /// # Safety
    ///
    /// Those numbers must be readable at `from`, with rows `down` bytes apart and columns `across` bytes apart.
    #[inline(always)]
    pub unsafe fn fill(&mut self, from: *const f64, down: isize, across: isize, rows: usize, width: usize) {
        const CONTIGUOUS: isize = size_of::<f64>() as isize;

        // SAFETY: it is called only with `i < rows` and `j < width`, which the caller vouches for.
        let at = |i: usize, j: usize| unsafe { from.byte_offset(i as isize * down + j as isize * across) };
        let rows = self.0[..rows].iter_mut().enumerate();
        // SAFETY: each arm reads only the first `width` numbers of those rows.
        unsafe {
            match (width, across) {
                (PANEL, CONTIGUOUS) => rows.for_each(|(i, row)| *row = at(i, 0).cast::<[f64; PANEL]>().read()),
                (PANEL, _) => rows.for_each(|(i, row)| *row = from_fn(|j| at(i, j).read())),
                _ => rows.for_each(|(i, row)| (0..width.min(PANEL)).for_each(|j| row[j] = at(i, j).read())),
            }
        }
    }
}

/// Multiplies each staged row of a matrix by `vector`. The matrix's last panel must be padded with zeros.
///
/// `V` has [`PREDICTOR_SUMS`] lanes, one for each of a row's running sums.
///
/// # Safety
///
/// The processor must have the instructions of `V`.
#[inline(always)]
pub(super) unsafe fn predict<V: Vector>(panels: &[Panel], vector: &[f64], into: &mut Column) {
    let mut sums = [[0.0; PREDICTOR_SUMS]; STEP_ROWS];
    for (panel, part) in panels.iter().zip(vector.chunks(PANEL)) {
        let mut factors = [0.0; PANEL];
        factors[..part.len()].copy_from_slice(part);
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            let low_factors = V::load(&factors);
            let high_factors = V::load(&factors[HALF..]);
            for (sums, row) in sums.iter_mut().zip(&panel.0) {
                let with_low = V::load(row).mul_add(low_factors, V::load(sums));
                let with_both = V::load(&row[HALF..]).mul_add(high_factors, with_low);
                with_both.store(sums);
            }
        }
    }
    for (into, sums) in into.iter_mut().zip(&sums) {
        // Adding +0 turns -0 into +0, so that the padding cannot change the sign of a zero.
        *into = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0;
    }
}

/// Adds the products of the first `rows` staged rows to every tile's running sums.
///
/// `one` is the column that is all ones, and `scaled` is scratch memory. `prefetch` is called at even intervals.
///
/// # Safety
///
/// The processor must have the instructions of `V`.
#[inline(always)]
pub(super) unsafe fn accumulate<V: Vector>(
    tiles: &[Tile],
    tile_sums: &mut [TileSums],
    panels: &[Panel],
    rows: usize,
    one: usize,
    scaled: &mut Panel,
    mut prefetch: impl FnMut(),
) {
    // The right column and the weight whose product is in `scaled`. Neighbouring tiles often have the same.
    let mut in_scaled = None;
    for (tile, sums) in tiles.iter().zip(tile_sums) {
        let left = &panels[tile.left / PANEL];
        let mut right = &panels[tile.right / PANEL];
        prefetch();
        if tile.weight != one {
            let wanted = Some((tile.right, tile.weight));
            if in_scaled != wanted {
                in_scaled = wanted;
                // SAFETY: the caller vouches for the instructions.
                unsafe { scale::<V>(right, &panels[tile.weight / PANEL], tile.weight % PANEL, scaled) };
            }
            right = scaled;
        }
        let left = &left.0[..rows];
        let right = &right.0[..rows];
        let is_one_vector_wide = V::LEN == PANEL || tile.width <= V::LEN;
        // Eight vectors of sums keep the processor busy, so a tile of more is taken as a top and a bottom half.
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            match (tile.height, is_one_vector_wide) {
                (..=HALF, true) => add_rows::<V, HALF, 1>(sums, left, right, 0, 0),
                (_, true) => add_rows::<V, PANEL, 1>(sums, left, right, 0, 0),
                (..=2, false) => add_rows::<V, 2, 2>(sums, left, right, 0, 0),
                (_, false) => add_rows::<V, HALF, 2>(sums, left, right, 0, 0),
            }
            prefetch();
            if tile.height > HALF && !is_one_vector_wide {
                match tile.is_diagonal {
                    // The bottom left quarter is below the diagonal.
                    true => add_rows::<V, HALF, 1>(sums, left, right, HALF, HALF),
                    false => add_rows::<V, HALF, 2>(sums, left, right, HALF, 0),
                }
            }
        }
    }
}

/// Multiplies each row of a panel by its number in one column of `weights`.
///
/// # Safety
///
/// The processor must have the instructions of `V`.
#[inline(always)]
unsafe fn scale<V: Vector>(panel: &Panel, weights: &Panel, column: usize, scaled: &mut Panel) {
    for ((scaled, row), weights) in scaled.0.iter_mut().zip(&panel.0).zip(&weights.0) {
        for j in 0..PANEL / V::LEN {
            // SAFETY: the caller vouches for the instructions.
            let product = unsafe { V::splat(weights[column]).mul(V::load(&row[j * V::LEN..])) };
            product.store(&mut scaled[j * V::LEN..]);
        }
    }
}

/// Adds the rows' products to part of a tile's running sums, which stay in registers meanwhile.
///
/// The part has `HEIGHT` left columns from `first_left`, and `VECTORS` vectors of right columns from `first_right`.
///
/// # Safety
///
/// The processor must have the instructions of `V`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices are what keeps the sums in registers")]
unsafe fn add_rows<V: Vector, const HEIGHT: usize, const VECTORS: usize>(
    tile: &mut TileSums,
    left: &[[f64; PANEL]],
    right: &[[f64; PANEL]],
    first_left: usize,
    first_right: usize,
) {
    // SAFETY: the caller vouches for the instructions.
    unsafe {
        let mut sums = [[V::splat(0.0); VECTORS]; HEIGHT];
        for i in 0..HEIGHT {
            for j in 0..VECTORS {
                sums[i][j] = V::load(&tile.0[first_left + i][first_right + j * V::LEN..]);
            }
        }
        for (left, right) in left.iter().zip(right) {
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    let factor = V::splat(left[first_left + i]);
                    sums[i][j] = factor.mul_add(V::load(&right[first_right + j * V::LEN..]), sums[i][j]);
                }
            }
        }
        for i in 0..HEIGHT {
            for j in 0..VECTORS {
                sums[i][j].store(&mut tile.0[first_left + i][first_right + j * V::LEN..]);
            }
        }
    }
}
