//! Hutchinson's estimate of the Laplacian, from sums that the device reduces.
//!
//! The sums are of each sample's deviation from a centre, and of its square. The centre is the mean of the first few
//! samples. If that is so far from the mean of all that the variance would lose a bit, the sums are taken again about the
//! mean.

use super::Directions;
use super::call::{Sweep, TaylorCall};
use crate::array::{Element, View, view, view_mut};
use crate::base::{Error, Evaluated, evaluated};
use crate::device::Device;
use crate::job::Work;
use crate::reduce::{Merge, Reduce};

/// The most samples that the centre is made from. Only a power of two are taken: their mean is exact if all are equal.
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

/// What a kernel of samples gives, summed.
struct Sums {
    deviations: f64,
    squares: f64,
    value: f64,
    trace: f64,
}

impl TaylorCall<'_> {
    /// The estimate, with a diagonal as control variate if one is given.
    pub fn laplacian<T: Element>(
        &self,
        device: &Device,
        directions: &Directions<'_, T>,
        diagonal: Option<View<'_>>,
    ) -> Result<Evaluated<Laplacian>, Error> {
        let sweep = self.sweep(2, Some(&directions.source))?;
        if let Some(wrong) = diagonal.as_ref().filter(|diagonal| diagonal.shape() != [sweep.variables]) {
            let (kernel, shape) = (sweep.kernel().name, wrong.shape().into());
            return Err(Error::DiagonalShape { kernel, shape, variables: sweep.variables });
        }
        estimate(device, &sweep, &diagonal.unwrap_or_else(|| view::<T, [T]>(&[])))
    }
}

fn estimate(device: &Device, sweep: &Sweep<'_>, diagonal: &View<'_>) -> Result<Evaluated<Laplacian>, Error> {
    let (samples, first) = (sweep.count, 1 << sweep.count.min(FIRST_SAMPLES).ilog2());
    let n = samples as f64;
    let pilot = sum(device, sweep, first, diagonal, 0.0)?;
    let mut centre = Some(pilot.deviations / first as f64).filter(|mean| mean.is_finite()).unwrap_or(0.0);
    let mut sums = sum(device, sweep, samples, diagonal, centre)?;
    let explained = |sums: &Sums| sums.deviations * (sums.deviations / n);
    if sums.deviations.is_finite() && explained(&sums) >= 0.5 * sums.squares && sums.squares > 0.0 {
        centre += sums.deviations / n;
        sums = sum(device, sweep, samples, diagonal, centre)?;
    }
    Ok(sums.map(|sums| {
        // Finite samples whose squares overflow have an infinite variance, and not ∞ − ∞.
        let overflowed = sums.squares.is_infinite() && sums.deviations.is_finite();
        let spread = if overflowed { sums.squares } else { (sums.squares - explained(&sums)).abs() };
        let variance = if samples == 1 { 0.0 } else { spread / (n - 1.0) };
        let estimate = sums.trace + (centre + sums.deviations / n);
        Laplacian { value: sums.value, estimate, variance, standard_error: (variance / n).sqrt(), samples }
    }))
}

fn sum(
    device: &Device,
    sweep: &Sweep<'_>,
    count: usize,
    diagonal: &View<'_>,
    centre: f64,
) -> Result<Evaluated<Sums>, Error> {
    let (mut merge, mut first) = (Merge::<f64>::new(Reduce::SUM)?, None);
    for rows in sweep.chunks(count) {
        let (mut moments, mut bits) = ([0.0; 2], [0; 2]);
        let ([deviations, squares], [value, trace]) = (moments.each_mut(), bits.each_mut());
        let outputs =
            &mut [view_mut::<f64, _>(deviations), view_mut(squares), view_mut::<u64, _>(value), view_mut(trace)];
        let placement =
            sweep.run(device, rows.clone(), Some((diagonal, centre)), Work::Reduce(Reduce::SUM), outputs)?;
        merge.push(rows.len(), &moments)?;
        first.get_or_insert((placement, bits.map(f64::from_bits)));
    }
    let (moments, (placement, [value, trace])) = (merge.finish()?, first.expect("there is always a chunk"));
    Ok(evaluated(Sums { deviations: moments[0], squares: moments[1], value, trace }, placement))
}
