//! Hutchinson's estimate of the Laplacian, from sums that the device reduces.
//!
//! The sums are of each sample's deviation from a centre, and of its square. A row's centre is the mean of its first few
//! samples. If that is so far from the mean of all that the variance would lose a bit, the sums are taken again about the
//! mean.

use ndarray::ArrayD;

use super::directed::{Control, Directed};
use super::rows::RowChunk;
use super::{Directions, TaylorCall};
use crate::array::host::{assemble, host_output, shaped};
use crate::array::{Element, Layout, View, view, view_mut};
use crate::base::{Error, Evaluated, evaluated, with_standard_floats};
use crate::device::Device;
use crate::reduce::{Merge, Reduce};

/// The most samples that a centre is made from. Only a power of two are taken: their mean is exact if all are equal.
const FIRST_SAMPLES: usize = 64;

/// An estimate of the Laplacian, the trace of the Hessian.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Laplacian {
    /// The program's value, f(x).
    pub value: f64,
    /// The mean of the samples.
    pub estimate: f64,
    /// Their sample variance, or 0 if there is one.
    pub variance: f64,
    /// The standard error of the estimate.
    pub standard_error: f64,
    /// The number of directions.
    pub samples: usize,
}

impl TaylorCall<'_> {
    /// The estimate of a program that has no data for each row.
    pub fn laplacian<T: Element>(
        &self,
        device: &Device,
        directions: &Directions<'_, T>,
        diagonal: Option<View<'_>>,
    ) -> Result<Evaluated<Laplacian>, Error> {
        let all = self.laplacians(device, directions, diagonal)?;
        let only = all.first().copied().ok_or_else(|| self.kernels.laplacian.last().mismatch())?;
        Ok(all.map(|_| only))
    }

    /// The estimate of each row, with a diagonal as control variate if one is given.
    pub fn laplacians<T: Element>(
        &self,
        device: &Device,
        directions: &Directions<'_, T>,
        diagonal: Option<View<'_>>,
    ) -> Result<Evaluated<ArrayD<Laplacian>>, Error> {
        let source = &directions.source;
        let plan = if source.is_seeded() { self.kernels.laplacian_seeded } else { self.kernels.laplacian };
        let mut call = Directed::new(self, plan, source)?;
        if diagonal.as_ref().is_some_and(|diagonal| !diagonal.is_resident() && diagonal.shape().len() > 1) {
            call.host_row_bytes = call.host_row_bytes.saturating_add(call.variables.saturating_mul(size_of::<T>()));
        }
        let diagonal = diagonal.map(|diagonal| for_each_row(&call, diagonal)).transpose()?;

        let layout = Layout::row_major(&call.batch);
        let mut estimates = Vec::new();
        let bytes = layout.len().saturating_mul(size_of::<Laplacian>());
        estimates.try_reserve_exact(layout.len()).map_err(|_| Error::HostOutOfMemory { bytes })?;
        let mut first_placement = None;
        for rows in call.row_chunks() {
            let diagonal = diagonal.as_ref().map_or_else(|| view::<T, [T]>(&[]), |diagonal| rows.of(diagonal));
            let sums = with_standard_floats(|| Samples { device, call: &call, rows, diagonal }.centred_sums())?;
            first_placement.get_or_insert(sums.placement());
            with_standard_floats(|| estimates.extend(sums.iter().map(Sums::laplacian)));
        }
        Ok(evaluated(assemble(&layout, estimates)?, first_placement.expect("there is always a chunk")))
    }
}

/// A diagonal, broadcast to `[batch.., variables]`.
fn for_each_row<'a>(call: &Directed<'_>, diagonal: View<'a>) -> Result<View<'a>, Error> {
    let variables = call.variables;
    match diagonal.layout.clone().broadcast(&[&call.batch[..], &[variables]].concat()) {
        Ok(layout) if diagonal.shape().last() == Some(&variables) => Ok(View { layout, ..diagonal }),
        _ => {
            let shape = diagonal.shape().to_vec();
            Err(Error::DiagonalShape { kernel: call.kernel().name, shape, variables, batch: call.batch.to_vec() })
        }
    }
}

/// The samples of one chunk of rows.
struct Samples<'a, 'c> {
    device: &'a Device,
    call: &'a Directed<'c>,
    rows: RowChunk,
    diagonal: View<'a>,
}

impl Samples<'_, '_> {
    /// Each row's sums over all directions, about a centre that is near its mean.
    fn centred_sums(&self) -> Result<Evaluated<Vec<Sums>>, Error> {
        let count = self.call.directions;
        let first_count = 1 << count.min(FIRST_SAMPLES).ilog2();
        let first = self.sum(first_count, &vec![0.0; self.rows.len()])?;
        let finite_or_zero = |mean: f64| if mean.is_finite() { mean } else { 0.0 };
        let centres: Vec<f64> = first.iter().map(|sums| finite_or_zero(sums.mean_deviation())).collect();
        let all = self.sum(count, &centres)?;
        if !all.iter().any(Sums::is_off_centre) {
            return Ok(all);
        }
        // A row that keeps its centre gets the same sums again, so no row's bits depend on its neighbours.
        let better = |sums: &Sums| if sums.is_off_centre() { sums.mean() } else { sums.centre };
        self.sum(count, &all.iter().map(better).collect::<Vec<_>>())
    }

    /// Each row's sums over the first `count` directions.
    fn sum(&self, count: usize, centres: &[f64]) -> Result<Evaluated<Vec<Sums>>, Error> {
        let shape = &self.rows.shape;
        let shaped_centres = shaped(centres, shape)?;
        let control = Control { diagonal: self.diagonal.reborrow(), centre: view::<f64, _>(&shaped_centres) };
        let mut deviations = Merge::<f64>::new(Reduce::SUM)?;
        let mut squares = Merge::<f64>::new(Reduce::SUM)?;
        let mut first = None;
        for directions in self.call.direction_chunks(count) {
            let mut out = Outputs::zeros(shape)?;
            let views = &mut [
                view_mut::<f64, _>(&mut out.deviation),
                view_mut::<f64, _>(&mut out.square),
                view_mut::<u64, _>(&mut out.value_bits),
                view_mut::<u64, _>(&mut out.trace_bits),
            ];
            let placement = self.call.sum(self.device, &self.rows, directions.clone(), &control, views)?;
            deviations.push(directions.len(), &out.deviation)?;
            squares.push(directions.len(), &out.square)?;
            first.get_or_insert(evaluated(out, placement));
        }
        let deviations = deviations.finish()?;
        let squares = squares.finish()?;
        let of_rows = |first: Outputs| {
            let of_row = |row: usize| Sums {
                count,
                centre: centres[row],
                deviations: flat(&deviations)[row],
                squares: flat(&squares)[row],
                value: f64::from_bits(flat(&first.value_bits)[row]),
                trace: f64::from_bits(flat(&first.trace_bits)[row]),
            };
            (0..centres.len()).map(of_row).collect()
        };
        Ok(first.expect("there is always a chunk").map(of_rows))
    }
}

fn flat<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("the array is row-major")
}

/// The outputs of a kernel of samples, summed over one chunk of directions.
struct Outputs {
    deviation: ArrayD<f64>,
    square: ArrayD<f64>,
    /// Only direction 0 adds to these two, so the first chunk has the bits of the value and of the control's trace.
    value_bits: ArrayD<u64>,
    trace_bits: ArrayD<u64>,
}

impl Outputs {
    fn zeros(shape: &[usize]) -> Result<Self, Error> {
        Ok(Self {
            deviation: host_output(shape, &[])?,
            square: host_output(shape, &[])?,
            value_bits: host_output(shape, &[])?,
            trace_bits: host_output(shape, &[])?,
        })
    }
}

/// One row's sums over some directions.
struct Sums {
    /// How many directions.
    count: usize,
    centre: f64,
    /// The sum of each sample less the centre.
    deviations: f64,
    /// The sum of the squares of those.
    squares: f64,
    /// f(x).
    value: f64,
    /// The sum of the control's diagonal.
    trace: f64,
}

impl Sums {
    fn mean_deviation(&self) -> f64 {
        self.deviations / self.count as f64
    }

    fn mean(&self) -> f64 {
        self.centre + self.mean_deviation()
    }

    /// The part of `squares` that comes from the distance between the centre and the mean.
    fn squares_from_centre(&self) -> f64 {
        self.deviations * self.mean_deviation()
    }

    /// Whether subtracting that part would cancel at least one bit of the variance.
    fn is_off_centre(&self) -> bool {
        self.deviations.is_finite() && self.squares > 0.0 && self.squares_from_centre() >= 0.5 * self.squares
    }

    fn laplacian(&self) -> Laplacian {
        let count = self.count as f64;
        // Finite samples whose squares overflow have an infinite variance, and not ∞ − ∞.
        let overflowed = self.squares.is_infinite() && self.deviations.is_finite();
        let about_mean = if overflowed { self.squares } else { (self.squares - self.squares_from_centre()).abs() };
        let variance = if self.count == 1 { 0.0 } else { about_mean / (count - 1.0) };
        Laplacian {
            value: self.value,
            estimate: self.trace + self.mean(),
            variance,
            standard_error: (variance / count).sqrt(),
            samples: self.count,
        }
    }
}
