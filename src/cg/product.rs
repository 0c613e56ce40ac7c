//! An operator with its arrays at the solve's location: the first call of an iteration.

use super::bundles::BUNDLE;
use super::long_rows::{PIECE, Runs, Trees};
use super::operator::{HostFn, Kind, ResidentFn};
use super::programs::{apply_bundles, cg_apply_dot, cg_dot, sum_piece, sum_run};
use super::{Error, Matrix, tuning};
use crate::Device;
use crate::ndarray::aview2;
use crate::runtime::{Array, ArrayView, ArrayViewMut, Element, Input, Location, Placement, Reduce};

pub enum Product<'a> {
    Matrix(Sparse<'a>),
    Host(HostFn<'a>),
    Resident(ResidentFn<'a>),
}

/// P or AP. For a matrix, zeros follow its own rows up to whole bundles, and P then has a row for each sum in the trees of long rows.
pub struct Block {
    all: Array<f64>,
    rows: usize,
}

/// An array of a matrix: the matrix's own on the host, and a copy on the GPU.
type Shared<'a, T> = Box<dyn Input<T> + 'a>;

pub struct Sparse<'a> {
    /// Whether the next four arrays are those of the matrix's bundles, and not of its rows.
    is_bundled: bool,
    diagonal: Shared<'a, f64>,
    offsets: Shared<'a, usize>,
    neighbours: Shared<'a, u32>,
    values: Shared<'a, f64>,
    trees: SharedTrees<'a>,
}

/// The arrays of a matrix's [`Trees`].
struct SharedTrees<'a> {
    own: &'a Trees,
    neighbours: Shared<'a, u32>,
    values: Shared<'a, f64>,
    levels: Vec<SharedRuns<'a>>,
}

/// The arrays of some [`Runs`].
struct SharedRuns<'a> {
    starts: Shared<'a, u32>,
    ends: Shared<'a, u32>,
    strides: Shared<'a, u32>,
}

impl<'a> Product<'a> {
    pub fn new(device: &Device, location: Location, width: usize, operator: Kind<'a>) -> Result<Self, Error> {
        Ok(match operator {
            Kind::Matrix(matrix) => Self::Matrix(Sparse::new(device, location, width, matrix)?),
            Kind::Host(apply) => Self::Host(apply),
            Kind::Resident(apply) => Self::Resident(apply),
        })
    }

    /// A block of zeros to take products of.
    pub fn multiplicand(&self, device: &Device, location: Location, shape: [usize; 2]) -> Result<Block, Error> {
        let sums = match self {
            Self::Matrix(matrix) => matrix.trees.own.sums(),
            Self::Host(_) | Self::Resident(_) => 0,
        };
        self.block(device, location, shape, sums)
    }

    /// A block to store products in.
    pub fn result(&self, device: &Device, location: Location, shape: [usize; 2]) -> Result<Block, Error> {
        self.block(device, location, shape, 0)
    }

    fn block(&self, device: &Device, location: Location, shape: [usize; 2], sums: usize) -> Result<Block, Error> {
        let [rows, width] = shape;
        let padded = if matches!(self, Self::Matrix(_)) { rows.next_multiple_of(BUNDLE) } else { rows };
        Ok(Block { all: Array::zeros(device, location, &[padded + sums, width])?, rows })
    }

    /// Stores AP, and each column's pᵀAp.
    pub fn apply_dot(
        &mut self,
        device: &Device,
        p: &mut Block,
        ap: &mut Block,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        const TWO_AXES: &str = "a block has two axes";
        let outcome = match (self, &p.all, &mut ap.all) {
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
        Ok(cg_dot::Inputs { a: &p.all, b: &ap.all }.order0_reduced_into(device, Reduce::SUM.per_column(), out)?)
    }
}

impl Block {
    /// Its own rows.
    pub fn view(&self) -> Result<ArrayView<'_, f64>, crate::Error> {
        self.all.view().slice_axis(0, ..self.rows)
    }

    /// Its own rows.
    pub fn view_mut(&mut self) -> Result<ArrayViewMut<'_, f64>, crate::Error> {
        self.all.view_mut().slice_axis(0, ..self.rows)
    }
}

impl<'a> Sparse<'a> {
    fn new(device: &Device, location: Location, width: usize, matrix: &'a Matrix) -> Result<Self, Error> {
        let bundles = if tuning::takes_bundles(location, width) { matrix.bundles()? } else { None };
        let rows = &matrix.rows;
        Ok(Self {
            is_bundled: bundles.is_some(),
            diagonal: share(device, location, bundles.map_or(&matrix.diagonal, |bundles| &bundles.diagonal))?,
            offsets: share(device, location, bundles.map_or(&rows.offsets, |bundles| &bundles.offsets))?,
            neighbours: share(device, location, bundles.map_or(&rows.neighbours, |bundles| &bundles.neighbours))?,
            values: share(device, location, bundles.map_or(&rows.values, |bundles| &bundles.values))?,
            trees: SharedTrees::new(device, location, &matrix.trees)?,
        })
    }

    fn apply_dot(
        &self,
        device: &Device,
        p: &mut Block,
        ap: &mut Block,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        self.trees.sum(device, p)?;
        if self.is_bundled {
            return self.apply_bundles(device, p, ap, curvature);
        }
        let mut inputs = cg_apply_dot::Inputs {
            ap: ap.view_mut()?,
            p: p.view()?,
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

    fn apply_bundles(
        &self,
        device: &Device,
        p: &Block,
        ap: &mut Block,
        curvature: &mut Array<f64>,
    ) -> Result<Placement, Error> {
        let shape = [p.rows.div_ceil(BUNDLE), BUNDLE];
        let entries = [ArrayView::of(&self.values).shape()[0] / BUNDLE, BUNDLE];
        let mut inputs = apply_bundles::Inputs {
            ap: ap.all.view_mut().shaped(&shape)?,
            p: p.all.view().shaped(&shape)?,
            diagonal: ArrayView::of(&self.diagonal).shaped(&shape)?,
            start: ArrayView::of(&self.offsets).slice_axis(0, ..-1)?,
            end: ArrayView::of(&self.offsets).slice_axis(0, 1..)?,
            neighbours: ArrayView::of(&self.neighbours).shaped(&entries)?,
            values: ArrayView::of(&self.values).shaped(&entries)?,
            column: p.all.view().index_axis(1, 0)?,
        };
        // The elements are numbered as the rows of the column are, so their sum is the same tree.
        let out = &mut apply_bundles::Order0 { value: curvature.view_mut().index_axis(0, 0)? };
        Ok(inputs.order0_reduced_into(device, Reduce::SUM, out)?)
    }
}

impl<'a> SharedTrees<'a> {
    fn new(device: &Device, location: Location, trees: &'a Trees) -> Result<Self, Error> {
        let shared_runs = |Runs { starts, ends, strides }: &'a Runs| -> Result<SharedRuns<'a>, Error> {
            Ok(SharedRuns {
                starts: share(device, location, starts)?,
                ends: share(device, location, ends)?,
                strides: share(device, location, strides)?,
            })
        };
        Ok(Self {
            own: trees,
            neighbours: share_pieces(device, location, &trees.neighbours)?,
            values: share_pieces(device, location, &trees.values)?,
            levels: trees.levels.iter().map(shared_runs).collect::<Result<_, _>>()?,
        })
    }

    /// Fills in the rows after the block's own, level by level.
    fn sum(&self, device: &Device, p: &mut Block) -> Result<(), Error> {
        let pieces = self.own.values.len();
        if pieces == 0 {
            return Ok(());
        }
        let mut filled = p.rows.next_multiple_of(BUNDLE);
        let (below, above) = p.all.view_mut().split_at(0, filled)?;
        sum_piece::Inputs { neighbours: &self.neighbours, values: &self.values, block: below.view() }
            .order0_into(device, &mut sum_piece::Order0 { value: above.slice_axis(0, ..pieces)? })?;
        filled += pieces;

        for (SharedRuns { starts, ends, strides }, own) in self.levels.iter().zip(&self.own.levels) {
            let runs = own.starts.len();
            let (below, above) = p.all.view_mut().split_at(0, filled)?;
            sum_run::Inputs { start: starts, end: ends, stride: strides, block: below.view() }
                .order0_into(device, &mut sum_run::Order0 { value: above.slice_axis(0, ..runs)? })?;
            filled += runs;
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
