//! An operator with its arrays at the solve's location: the first call of an iteration.

use super::matrix::{Csr, LongRows};
use super::operator::{HostFn, Kind, ResidentFn};
use super::programs::{apply_dot_with_pieces, cg_apply_dot, cg_dot, sum_entries, sum_pieces};
use super::{Error, Matrix};
use crate::Device;
use crate::runtime::{Array, ArrayView, Element, Input, Location, Placement, Reduce};

pub enum Product<'a> {
    Matrix(Box<Sparse<'a>>),
    Host(HostFn<'a>),
    Resident(ResidentFn<'a>),
}

/// An array of a matrix: the matrix's own on the host, and a copy on the GPU.
type Shared<'a, T> = Box<dyn Input<T> + 'a>;

pub struct Sparse<'a> {
    diagonal: Shared<'a, f64>,
    rows: Entries<'a>,
    long_rows: Option<Pieces<'a>>,
}

struct Entries<'a> {
    offsets: Offsets<'a>,
    neighbours: Shared<'a, u32>,
    values: Shared<'a, f64>,
}

/// Where each run of terms starts, and where the last one ends.
struct Offsets<'a>(Shared<'a, usize>);

/// [`LongRows`], with an array for the sums of each level.
struct Pieces<'a> {
    entries: Entries<'a>,
    sums: Array<f64>,
    levels: Vec<Level<'a>>,
    offsets: Offsets<'a>,
}

/// The pieces above the lowest, each of which sums some of the level below.
struct Level<'a> {
    offsets: Offsets<'a>,
    sums: Array<f64>,
}

impl<'a> Product<'a> {
    /// For blocks of `width` columns.
    pub fn new(device: &Device, location: Location, operator: Kind<'a>, width: usize) -> Result<Self, Error> {
        Ok(match operator {
            Kind::Matrix(matrix) => Self::Matrix(Box::new(Sparse::new(device, location, matrix, width)?)),
            Kind::Host(apply) => Self::Host(apply),
            Kind::Resident(apply) => Self::Resident(apply),
        })
    }

    /// Stores AP, and each column's pᵀAp.
    pub fn apply_dot(
        &mut self,
        device: &Device,
        p: &Array<f64>,
        ap: &mut Array<f64>,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        const TWO_AXES: &str = "a block has two axes";
        let outcome = match (self, p, &mut *ap) {
            (Self::Matrix(matrix), ..) => return matrix.apply_dot(device, p, ap, curvature),
            (Self::Host(apply), Array::Host(p), Array::Host(ap)) => {
                let p = p.view().into_dimensionality().expect(TWO_AXES);
                let ap = ap.view_mut().into_dimensionality().expect(TWO_AXES);
                apply(p, ap)
            }
            (Self::Resident(apply), Array::Device(p), Array::Device(ap)) => apply(device, p, ap),
            _ => unreachable!("a function decides where the blocks are kept"),
        };
        outcome.map_err(Error::Operator)?;
        let out = &mut cg_dot::Order0 { value: curvature };
        Ok(cg_dot::Inputs { a: p, b: &*ap }.order0_reduced_into(device, Reduce::SUM.per_column(), out)?)
    }
}

impl<'a> Sparse<'a> {
    fn new(device: &Device, location: Location, matrix: &'a Matrix, width: usize) -> Result<Self, Error> {
        let pieces = |rows| Pieces::new(device, location, rows, width);
        Ok(Self {
            diagonal: share(device, location, &matrix.diagonal)?,
            rows: Entries::new(device, location, &matrix.rows)?,
            long_rows: matrix.long_rows.as_ref().map(pieces).transpose()?,
        })
    }

    fn apply_dot(
        &mut self,
        device: &Device,
        p: &Array<f64>,
        ap: &mut Array<f64>,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        let diagonal = &self.diagonal;
        let start = self.rows.offsets.starts()?;
        let end = self.rows.offsets.ends()?;
        let Entries { neighbours, values, .. } = &self.rows;
        let sum = Reduce::SUM.per_column();
        let Some(long_rows) = &mut self.long_rows else {
            let placement = cg_apply_dot::Inputs { ap, p, diagonal, start, end, neighbours, values, block: p }
                .order0_reduced_into(device, sum, &mut cg_apply_dot::Order0 { value: curvature })?;
            return Ok(placement);
        };

        long_rows.sum(device, p)?;
        let placement = apply_dot_with_pieces::Inputs {
            ap,
            p,
            diagonal,
            start,
            end,
            neighbours,
            values,
            block: p,
            first: long_rows.offsets.starts()?,
            last: long_rows.offsets.ends()?,
            pieces: long_rows.highest_sums(),
        }
        .order0_reduced_into(device, sum, &mut apply_dot_with_pieces::Order0 { value: curvature })?;
        Ok(placement)
    }
}

impl<'a> Entries<'a> {
    fn new(device: &Device, location: Location, csr: &'a Csr) -> Result<Self, Error> {
        Ok(Self {
            offsets: Offsets(share(device, location, &csr.offsets)?),
            neighbours: share(device, location, &csr.neighbours)?,
            values: share(device, location, &csr.values)?,
        })
    }
}

impl Offsets<'_> {
    fn starts(&self) -> Result<ArrayView<'_, usize>, crate::Error> {
        ArrayView::of(&self.0).slice_axis(0, ..-1)
    }

    fn ends(&self) -> Result<ArrayView<'_, usize>, crate::Error> {
        ArrayView::of(&self.0).slice_axis(0, 1..)
    }
}

impl<'a> Pieces<'a> {
    fn new(device: &Device, location: Location, rows: &'a LongRows, width: usize) -> Result<Self, Error> {
        let sums = |offsets: &[usize]| Array::zeros(device, location, &[offsets.len() - 1, width]);
        let mut levels = Vec::new();
        for offsets in &rows.levels {
            levels.push(Level { offsets: Offsets(share(device, location, offsets)?), sums: sums(offsets)? });
        }
        Ok(Self {
            entries: Entries::new(device, location, &rows.entries)?,
            sums: sums(&rows.entries.offsets)?,
            levels,
            offsets: Offsets(share(device, location, &rows.offsets)?),
        })
    }

    /// Fills in the sums of every level, from the lowest.
    fn sum(&mut self, device: &Device, p: &Array<f64>) -> Result<(), Error> {
        let Entries { offsets, neighbours, values } = &self.entries;
        sum_entries::Inputs { start: offsets.starts()?, end: offsets.ends()?, neighbours, values, block: p }
            .order0_into(device, &mut sum_entries::Order0 { value: &mut self.sums })?;
        let mut below = &self.sums;
        for Level { offsets, sums } in &mut self.levels {
            sum_pieces::Inputs { start: offsets.starts()?, end: offsets.ends()?, pieces: below }
                .order0_into(device, &mut sum_pieces::Order0 { value: &mut *sums })?;
            below = sums;
        }
        Ok(())
    }

    fn highest_sums(&self) -> &Array<f64> {
        self.levels.last().map_or(&self.sums, |level| &level.sums)
    }
}

fn share<'a, T: Element>(device: &Device, location: Location, array: &'a [T]) -> Result<Shared<'a, T>, Error> {
    Ok(match location {
        Location::Host => Box::new(array),
        Location::Device => Box::new(device.upload::<T>(array)?),
    })
}
