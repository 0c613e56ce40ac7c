//! The cells of some rows, and how to read them.

use std::ops::Range;

use super::programs::cell_partition;
use crate::ndarray::{ArrayD, ArrayView1};
use crate::{Device, DeviceArray, Error};

// Where the parts of a cell start among its numbers, as `cell_record` in `programs/cells/index.rs` lays them out.
const ETA: usize = 2;
const H_SPAN: usize = 6;
const W_SPAN: usize = 12;
/// The numbers of both spans.
pub(super) const SPANS: Range<usize> = H_SPAN..18;

/// Every row's cells, from left to right. For [`partition_into`](super::Index::partition_into), each field can be any
/// [`Output`](crate::runtime::Output).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partition<Cells = ArrayD<f64>, Offsets = ArrayD<usize>, Statuses = ArrayD<u8>> {
    /// Shape `[cells, 18]`: the numbers of a [`Cell`], in the order of its fields.
    pub cells: Cells,
    /// Shape `[n + 1]`: row `i` has the cells `offsets[i]..offsets[i + 1]`.
    pub offsets: Offsets,
    /// Each row's [`Status`], as its number.
    pub status: Statuses,
}

/// A stretch of z on which η is one cubic.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// Where it starts, which for a row's first is −∞.
    pub left: f64,
    /// Where it ends, which for a row's last is +∞.
    pub right: f64,
    /// The coefficients of η in powers of z, the constant first.
    pub eta: [f64; 4],
    /// h there, as a function of z.
    pub h: Span,
    /// w there, as a function of a + b·z.
    pub w: Span,
}

/// One cubic of a spline. Beyond an outer knot it is a constant, with that knot for both ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// Its first knot; 0 for an absent spline.
    pub left: f64,
    /// Its second; 1 for an absent spline.
    pub right: f64,
    /// The coefficients in powers of `x - left`, the constant first.
    pub cubic: [f64; 4],
}

/// What became of one row. No row affects another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Status {
    /// Its cells tile the line, and their coefficients are finite.
    Ok = 0,
    /// `a` or `b` is infinite or NaN, and the row has no cells.
    NonFiniteRow = 1,
    /// Its cells tile the line, but a coefficient of η is infinite or NaN: one of a spline was, or it overflowed.
    NonFiniteCell = 2,
}

impl Status {
    /// The status with this number, if there is one.
    pub fn from_number(number: u8) -> Option<Self> {
        [Self::Ok, Self::NonFiniteRow, Self::NonFiniteCell].get(usize::from(number)).copied()
    }
}

impl Partition {
    /// Zeros on the host for a batch of shape `[rows]`, and for this many cells.
    pub fn zeros(batch: &[usize], cells: usize) -> Result<Self, Error> {
        cell_partition::Order0::zeros(batch, cells).map(Self::from_program)
    }

    /// The cells of one row. Like indexing, it panics if there is no such row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Cell> + '_ {
        let cell = |numbers: ArrayView1<'_, f64>| {
            let cubic = |at: usize| std::array::from_fn(|power| numbers[at + power]);
            let span = |at: usize| Span { left: numbers[at], right: numbers[at + 1], cubic: cubic(at + 2) };
            Cell { left: numbers[0], right: numbers[1], eta: cubic(ETA), h: span(H_SPAN), w: span(W_SPAN) }
        };
        (self.offsets[row]..self.offsets[row + 1]).map(move |at| cell(self.cells.slice(crate::ndarray::s![at, ..])))
    }
}

impl Partition<DeviceArray<f64>, DeviceArray<usize>, DeviceArray<u8>> {
    /// Zeros on the GPU for a batch of shape `[rows]`, and for this many cells.
    pub fn resident(device: &Device, batch: &[usize], cells: usize) -> Result<Self, Error> {
        cell_partition::Order0::resident(device, batch, cells).map(Self::from_program)
    }

    /// Copies every field to the host.
    pub fn to_host(&self) -> Result<Partition, Error> {
        Ok(Partition { cells: self.cells.to_host()?, offsets: self.offsets.to_host()?, status: self.status.to_host()? })
    }
}

impl<Cells, Offsets, Statuses> Partition<Cells, Offsets, Statuses> {
    pub(super) fn from_program(out: cell_partition::Order0<Statuses, Offsets, Cells>) -> Self {
        Self { cells: out.cells, offsets: out.offsets, status: out.value }
    }
}
