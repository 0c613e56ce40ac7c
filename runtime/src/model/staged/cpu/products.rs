//! The operations that multiply two dense matrices.

use std::array::from_fn;
use std::ops::Range;
use std::slice;

use super::{OnCpu, TILE, element};
use crate::model::cpu::vectors::Vector;
use crate::model::staged::operations::{Apply, Cross, Operation, SPARE_NUMBERS, Strided};

/// A [`Cross`] takes so many units at a time, which stay in the cache from one tile to the next.
const STEP_UNITS: usize = 128;

/// A piece is a group.
impl OnCpu for Apply {
    unsafe fn size(&self) -> (usize, usize) {
        (self.groups, self.results() * (2 + self.height / TILE))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, own_groups: Range<usize>) {
        const RUN: usize = SPARE_NUMBERS;

        let Self { matrices, from, to, groups, height, width } = *self;
        for group in own_groups {
            let slots = || (group..).step_by(groups).take(height);
            for (slot, column) in slots().flat_map(|slot| (0..width).step_by(RUN).map(move |column| (slot, column))) {
                // SAFETY: only the group's own slots are written, and no more than the spare numbers are read past one.
                unsafe {
                    let mut sums = [0.0; RUN];
                    for (&factor, other) in
                        slice::from_raw_parts(element::<f64>(matrices, slot * height), height).iter().zip(slots())
                    {
                        let numbers: [f64; RUN] = *element::<f64>(from, other * width + column).cast();
                        sums = from_fn(|k| V::fma(factor, numbers[k], sums[k]));
                    }
                    let results = element::<f64>(to, slot * width + column).cast_mut();
                    let results = slice::from_raw_parts_mut(results, RUN.min(width - column));
                    results.iter_mut().zip(sums).for_each(|(result, sum)| *result = sum + 0.0);
                }
            }
        }
    }
}

/// A piece is [`TILE`] columns of the matrix, over one segment.
impl OnCpu for Cross {
    unsafe fn size(&self) -> (usize, usize) {
        let strips = self.columns.div_ceil(TILE);
        // SAFETY: the bounds have an entry for the end of the last row.
        let units = unsafe { self.first_unit(self.segments()) };
        (self.segments() * strips, (units + self.segments()) * strips * (TILE + self.from.width))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, pieces: Range<usize>) {
        let width = self.from.width;
        let strips = self.columns.div_ceil(TILE);
        let mut tiles = vec![[[0.0; TILE]; TILE]; width.div_ceil(TILE)];
        for piece in pieces {
            let segment = piece / strips;
            let first_column = piece % strips * TILE;
            let height = TILE.min(self.columns - first_column);
            tiles.fill([[0.0; TILE]; TILE]);
            // SAFETY: only this piece's units, columns and sums are accessed.
            unsafe {
                let units = self.first_unit(segment)..self.first_unit(segment + 1);
                for first in units.clone().step_by(STEP_UNITS) {
                    let step = first..units.end.min(first + STEP_UNITS);
                    for (right, tile) in (0..).step_by(TILE).zip(&mut tiles) {
                        // Eight vectors of sums keep the processor busy, so narrower vectors take a tile in halves.
                        if V::LEN == TILE {
                            self.add_units::<V, TILE, 1>(step.clone(), first_column, right, tile);
                            continue;
                        }
                        for top in (0..height).step_by(TILE / 2) {
                            self.add_units::<V, { TILE / 2 }, 2>(
                                step.clone(),
                                first_column + top,
                                right,
                                &mut tile[top..],
                            );
                        }
                    }
                }
                let sums = element::<f64>(self.sums, segment * self.segment_stride + first_column * width).cast_mut();
                for (i, row) in slice::from_raw_parts_mut(sums, height * width).chunks_exact_mut(width).enumerate() {
                    row.iter_mut().enumerate().for_each(|(j, sum)| *sum += tiles[j / TILE][i][j % TILE]);
                }
            }
        }
    }
}

impl Cross {
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    unsafe fn first_unit(&self, segment: usize) -> usize {
        let row = self.rows.min(segment * self.segment_rows);
        // SAFETY: there is a bound for each row, and one more.
        if self.bounds == 0 { row } else { unsafe { *element(self.bounds, row) } }
    }

    /// Adds some units' products to the sums of `HEIGHT` columns from `left` by [`TILE`] columns from `right`.
    ///
    /// Sums past the edge of the matrix repeat its last column, and those past the edge of the stack read the next slot.
    ///
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices are what keeps the sums in registers")]
    unsafe fn add_units<V: Vector, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        units: Range<usize>,
        left: usize,
        right: usize,
        tile: &mut [[f64; TILE]],
    ) {
        const { assert!(TILE <= SPARE_NUMBERS) };
        let columns: [Strided; HEIGHT] = from_fn(|i| self.matrix.at(0, (left + i).min(self.columns - 1)));
        // SAFETY: the units and the columns are the matrix's own, and a stack has spare numbers after its last slot.
        unsafe {
            let mut sums = [[V::splat(0.0); VECTORS]; HEIGHT];
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    sums[i][j] = V::load(&tile[i][j * V::LEN..]);
                }
            }
            for unit in units {
                let numbers = slice::from_raw_parts(self.from.slot(unit).add(right), TILE);
                for i in 0..HEIGHT {
                    let factor = V::splat(*columns[i].number(unit, 0));
                    for j in 0..VECTORS {
                        sums[i][j] = factor.mul_add(V::load(&numbers[j * V::LEN..]), sums[i][j]);
                    }
                }
            }
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    sums[i][j].store(&mut tile[i][j * V::LEN..]);
                }
            }
        }
    }
}
