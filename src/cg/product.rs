//! An operator with its arrays at the solve's location: the first call of an iteration.

use super::long_rows::{Level, PIECE};
use super::operator::{HostFn, Kind, ResidentFn};
use super::programs::{cg_apply_dot, cg_dot, sum_piece};
use super::{Error, Matrix};
use crate::Device;
use crate::ndarray::aview2;
use crate::runtime::{Array, ArrayView, ArrayViewMut, Element, Input, Location, Placement, Reduce};

pub enum Product<'a> {
    Matrix(Sparse<'a>),
    Host(HostFn<'a>),
    Resident(ResidentFn<'a>),
}

/// A block that a product can be taken of. After its own rows it has one for each piece of the matrix's long rows.
pub struct Multiplicand {
    all: Array<f64>,
    rows: usize,
}

/// An array of a matrix: the matrix's own on the host, and a copy on the GPU.
type Shared<'a, T> = Box<dyn Input<T> + 'a>;

pub struct Sparse<'a> {
    diagonal: Shared<'a, f64>,
    offsets: Shared<'a, usize>,
    neighbours: Shared<'a, u32>,
    values: Shared<'a, f64>,
    levels: Vec<Pieces<'a>>,
}

/// The arrays of a [`Level`].
struct Pieces<'a> {
    count: usize,
    neighbours: Shared<'a, u32>,
    values: Shared<'a, f64>,
}

impl<'a> Product<'a> {
    pub fn new(device: &Device, location: Location, operator: Kind<'a>) -> Result<Self, Error> {
        Ok(match operator {
            Kind::Matrix(matrix) => Self::Matrix(Sparse::new(device, location, matrix)?),
            Kind::Host(apply) => Self::Host(apply),
            Kind::Resident(apply) => Self::Resident(apply),
        })
    }

    /// A block of zeros to take products of.
    pub fn multiplicand(&self, device: &Device, location: Location, shape: [usize; 2]) -> Result<Multiplicand, Error> {
        let [rows, width] = shape;
        let pieces = match self {
            Self::Matrix(matrix) => matrix.levels.iter().map(|level| level.count).sum(),
            Self::Host(_) | Self::Resident(_) => 0,
        };
        Ok(Multiplicand { all: Array::zeros(device, location, &[rows + pieces, width])?, rows })
    }

    /// Stores AP, and each column's pᵀAp.
    pub fn apply_dot(
        &mut self,
        device: &Device,
        p: &mut Multiplicand,
        ap: &mut Array<f64>,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        const TWO_AXES: &str = "a block has two axes";
        let outcome = match (self, &p.all, &mut *ap) {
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
        Ok(cg_dot::Inputs { a: &p.all, b: &*ap }.order0_reduced_into(device, Reduce::SUM.per_column(), out)?)
    }
}

impl Multiplicand {
    /// Its own rows.
    pub fn view_mut(&mut self) -> Result<ArrayViewMut<'_, f64>, crate::Error> {
        self.all.view_mut().slice_axis(0, ..self.rows)
    }
}

impl<'a> Sparse<'a> {
    fn new(device: &Device, location: Location, matrix: &'a Matrix) -> Result<Self, Error> {
        let pieces = |level: &'a Level| -> Result<Pieces<'a>, Error> {
            Ok(Pieces {
                count: level.values.len(),
                neighbours: share_pieces(device, location, &level.neighbours)?,
                values: share_pieces(device, location, &level.values)?,
            })
        };
        Ok(Self {
            diagonal: share(device, location, &matrix.diagonal)?,
            offsets: share(device, location, &matrix.rows.offsets)?,
            neighbours: share(device, location, &matrix.rows.neighbours)?,
            values: share(device, location, &matrix.rows.values)?,
            levels: matrix.levels.iter().map(pieces).collect::<Result<_, _>>()?,
        })
    }

    fn apply_dot(
        &self,
        device: &Device,
        p: &mut Multiplicand,
        ap: &mut Array<f64>,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        self.sum_pieces(device, p)?;
        let mut inputs = cg_apply_dot::Inputs {
            ap,
            p: p.all.view().slice_axis(0, ..p.rows)?,
            diagonal: &self.diagonal,
            start: ArrayView::of(&self.offsets).slice_axis(0, ..-1)?,
            end: ArrayView::of(&self.offsets).slice_axis(0, 1..)?,
            neighbours: &self.neighbours,
            values: &self.values,
            block: &p.all,
        };
        let out = &mut cg_apply_dot::Order0 { value: curvature };
        Ok(inputs.order0_reduced_into(device, Reduce::SUM.per_column(), out)?)
    }

    /// Fills in the rows after the block's own, level by level.
    fn sum_pieces(&self, device: &Device, p: &mut Multiplicand) -> Result<(), Error> {
        let mut filled = p.rows;
        for Pieces { count, neighbours, values } in &self.levels {
            let (below, above) = p.all.view_mut().split_at(0, filled)?;
            sum_piece::Inputs { neighbours, values, block: below.view() }
                .order0_into(device, &mut sum_piece::Order0 { value: above.slice_axis(0, ..*count)? })?;
            filled += count;
        }
        Ok(())
    }
}

fn share<'a, T: Element>(device: &Device, location: Location, array: &'a [T]) -> Result<Shared<'a, T>, Error> {
    Ok(match location {
        Location::Host => Box::new(array),
        Location::Device => Box::new(device.upload::<T>(array)?),
    })
}

/// On the GPU the pieces are column-major, so that neighbouring threads read neighbouring numbers.
fn share_pieces<'a, T: Element>(
    device: &Device,
    location: Location,
    pieces: &'a [[T; PIECE]],
) -> Result<Shared<'a, T>, Error> {
    Ok(match location {
        Location::Host => Box::new(aview2(pieces)),
        Location::Device => Box::new(device.upload_columns::<T>(&aview2(pieces), 1)?),
    })
}
