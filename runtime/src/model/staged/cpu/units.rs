//! The operations that take each unit by itself.

use std::array::from_fn;
use std::ops::Range;
use std::slice;

use super::{OnCpu, element};
use crate::model::cpu::vectors::Vector;
use crate::model::pass::PREDICTOR_SUMS;
use crate::model::staged::operations::{Mode, Operation, Predict, Spread};

const CONTIGUOUS: isize = size_of::<f64>() as isize;

/// A piece is a unit.
impl OnCpu for Predict {
    unsafe fn size(&self) -> (usize, usize) {
        (self.units, self.units * (self.columns + PREDICTOR_SUMS))
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, units: Range<usize>) {
        let Self { matrix, columns, to, mode, .. } = *self;
        // SAFETY: only the operation's own units and columns are accessed.
        unsafe {
            let (whole, rest) = slice::from_raw_parts(element::<f64>(self.vector, 0), columns).as_chunks();
            for unit in units {
                let mut sums = [0.0; PREDICTOR_SUMS];
                for (first, factors) in (0..).step_by(PREDICTOR_SUMS).zip::<&[[f64; PREDICTOR_SUMS]]>(whole) {
                    let numbers: [f64; PREDICTOR_SUMS] = match matrix.across {
                        CONTIGUOUS => *matrix.number(unit, first).cast(),
                        _ => from_fn(|k| *matrix.number(unit, first + k)),
                    };
                    sums = from_fn(|k| V::fma(numbers[k], factors[k], sums[k]));
                }
                for (k, (sum, &factor)) in sums.iter_mut().zip(rest).enumerate() {
                    *sum = V::fma(*matrix.number(unit, columns - rest.len() + k), factor, *sum);
                }
                mode.put(((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0, &mut *to.slot(unit));
            }
        }
    }
}

/// A piece is a unit.
impl OnCpu for Spread {
    unsafe fn size(&self) -> (usize, usize) {
        (self.units, 2 * self.results())
    }

    #[inline(always)]
    unsafe fn compute<V: Vector>(&self, units: Range<usize>) {
        // SAFETY: only the weights of the operation's own units are read, and the caller vouches for the rest.
        unsafe {
            let weight = |unit| *element::<f64>(self.weights, unit);
            match (self.weights, self.mode) {
                (0, Mode::Replace) => self.combine(units, |_| 1.0, |_, x, _| x),
                (0, Mode::Add) => self.combine(units, |_| 1.0, |_, x, old| old + x),
                (_, Mode::Replace) => self.combine(units, weight, |weight, x, _| V::fma(weight, x, 0.0)),
                (_, Mode::Add) => self.combine(units, weight, |weight, x, old| V::fma(weight, x, old)),
            }
        }
    }
}

impl Spread {
    /// `new` gives a result from the unit's weight, the matrix's number, and the number that was there.
    ///
    /// # Safety
    ///
    /// As for [`OnCpu`].
    #[inline(always)]
    unsafe fn combine(&self, units: Range<usize>, weight: impl Fn(usize) -> f64, new: impl Fn(f64, f64, f64) -> f64) {
        const RUN: usize = 4;

        let Self { matrix, first, end, to, mode, .. } = *self;
        // SAFETY: only the operation's own units and columns are accessed.
        unsafe {
            if (first, end, to.width) == (0, 1, 1) {
                for unit in units {
                    let result = to.slot(unit);
                    *result = new(weight(unit), *matrix.number(unit, 0), *result);
                }
                return;
            }
            let must_clear = mode == Mode::Replace && end - first < to.width;
            for unit in units {
                let slot = slice::from_raw_parts_mut(to.slot(unit), to.width);
                let weight = weight(unit);
                if must_clear {
                    slot.fill(0.0);
                }
                let (runs, rest) = slot[first..end].as_chunks_mut::<RUN>();
                for (column, run) in (0..).step_by(RUN).zip(runs) {
                    let numbers: [f64; RUN] = match matrix.across {
                        CONTIGUOUS => *matrix.number(unit, column).cast(),
                        _ => from_fn(|k| *matrix.number(unit, column + k)),
                    };
                    *run = from_fn(|k| new(weight, numbers[k], run[k]));
                }
                for (column, result) in (end - first - rest.len()..).zip(rest) {
                    *result = new(weight, *matrix.number(unit, column), *result);
                }
            }
        }
    }
}
