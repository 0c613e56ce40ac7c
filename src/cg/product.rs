//! An operator made ready at a site: the first pass of an iteration.

use super::matrix::{Csr, LongRows};
use super::operator::{HostFn, Kind, ResidentFn};
use super::programs::{apply_dot_with_pieces, cg_apply_dot, cg_dot, sum_entries, sum_pieces};
use super::site::{Buffer, Site};
use super::{Error, Matrix};
use crate::Device;
use crate::runtime::{Placement, Reduce};

pub enum Product<'a> {
    Matrix(Box<Sparse<'a>>),
    Host(HostFn<'a>),
    Resident(ResidentFn<'a>),
}

pub struct Sparse<'a> {
    diagonal: Buffer<'a, f64>,
    rows: Entries<'a>,
    long_rows: Option<Pieces<'a>>,
}

struct Entries<'a> {
    offsets: Buffer<'a, usize>,
    neighbours: Buffer<'a, u32>,
    values: Buffer<'a, f64>,
}

/// [`LongRows`], with room for the sums of each level.
struct Pieces<'a> {
    entries: Entries<'a>,
    sums: Buffer<'a, f64>,
    levels: Vec<(Buffer<'a, usize>, Buffer<'a, f64>)>,
    offsets: Buffer<'a, usize>,
}

impl<'a> Product<'a> {
    pub fn new(site: &Site, operator: Kind<'a>, width: usize) -> Result<Self, Error> {
        Ok(match operator {
            Kind::Matrix(matrix) => Self::Matrix(Box::new(Sparse::new(site, matrix, width)?)),
            Kind::Host(apply) => Self::Host(apply),
            Kind::Resident(apply) => Self::Resident(apply),
        })
    }

    /// Stores AP, and each column's pᵀAp.
    pub fn apply_dot(
        &mut self,
        device: &Device,
        p: &Buffer<'_, f64>,
        ap: &mut Buffer<'_, f64>,
        curvature: &mut Buffer<'_, f64>,
    ) -> Result<Placement, Error> {
        let outcome = match (self, p, &mut *ap) {
            (Self::Matrix(matrix), ..) => return matrix.apply_dot(device, p, ap, curvature),
            (Self::Host(apply), Buffer::Host(p), Buffer::Host(ap)) => {
                let blocks = p.view().into_dimensionality().ok().zip(ap.view_mut().into_dimensionality().ok());
                let (p, ap) = blocks.expect("a block has two axes");
                apply(p, ap)
            }
            (Self::Resident(apply), Buffer::Resident(p), Buffer::Resident(ap)) => apply(device, p, ap),
            _ => unreachable!("a function decides where the blocks are kept"),
        };
        outcome.map_err(Error::Operator)?;
        let out = &mut cg_dot::Order0 { value: curvature.write() };
        Ok(cg_dot::Inputs { a: p.read(), b: ap.read() }.order0_reduced_into(device, Reduce::SUM.per_column(), out)?)
    }
}

impl<'a> Sparse<'a> {
    fn new(site: &Site, matrix: &'a Matrix, width: usize) -> Result<Self, Error> {
        Ok(Self {
            diagonal: site.share(&matrix.diagonal)?,
            rows: Entries::new(site, &matrix.rows)?,
            long_rows: matrix.long_rows.as_ref().map(|rows| Pieces::new(site, rows, width)).transpose()?,
        })
    }

    fn apply_dot(
        &mut self,
        device: &Device,
        p: &Buffer<'_, f64>,
        ap: &mut Buffer<'_, f64>,
        curvature: &mut Buffer<'_, f64>,
    ) -> Result<Placement, Error> {
        let [start, end] = self.rows.offsets.starts_and_ends()?;
        let (start, end, neighbours, values) = (&*start, &*end, self.rows.neighbours.read(), self.rows.values.read());
        let (ap, diagonal, block, value) = (ap.write(), self.diagonal.read(), p.read(), curvature.write());
        let sum = Reduce::SUM.per_column();
        let Some(long_rows) = &mut self.long_rows else {
            let placement = cg_apply_dot::Inputs { ap, p: block, diagonal, start, end, neighbours, values, block }
                .order0_reduced_into(device, sum, &mut cg_apply_dot::Order0 { value })?;
            return Ok(placement);
        };

        long_rows.sum(device, p)?;
        let [first, last] = long_rows.offsets.starts_and_ends()?;
        let (first, last, pieces) = (&*first, &*last, long_rows.highest().read());
        let placement = apply_dot_with_pieces::Inputs {
            ap,
            p: block,
            diagonal,
            start,
            end,
            neighbours,
            values,
            block,
            first,
            last,
            pieces,
        }
        .order0_reduced_into(device, sum, &mut apply_dot_with_pieces::Order0 { value })?;
        Ok(placement)
    }
}

impl<'a> Entries<'a> {
    fn new(site: &Site, csr: &'a Csr) -> Result<Self, Error> {
        Ok(Self {
            offsets: site.share(&csr.offsets)?,
            neighbours: site.share(&csr.neighbours)?,
            values: site.share(&csr.values)?,
        })
    }
}

impl<'a> Pieces<'a> {
    fn new(site: &Site, rows: &'a LongRows, width: usize) -> Result<Self, Error> {
        let sums = |offsets: &[usize]| site.block(&[offsets.len() - 1, width]);
        let levels = rows.levels.iter().map(|offsets| Ok((site.share(offsets)?, sums(offsets)?)));
        Ok(Self {
            entries: Entries::new(site, &rows.entries)?,
            sums: sums(&rows.entries.offsets)?,
            levels: levels.collect::<Result<_, Error>>()?,
            offsets: site.share(&rows.offsets)?,
        })
    }

    fn sum(&mut self, device: &Device, p: &Buffer<'_, f64>) -> Result<(), Error> {
        let [start, end] = self.entries.offsets.starts_and_ends()?;
        let (neighbours, values) = (self.entries.neighbours.read(), self.entries.values.read());
        sum_entries::Inputs { start: &*start, end: &*end, neighbours, values, block: p.read() }
            .order0_into(device, &mut sum_entries::Order0 { value: self.sums.write() })?;
        let mut below = &self.sums;
        for (offsets, sums) in &mut self.levels {
            let [start, end] = offsets.starts_and_ends()?;
            sum_pieces::Inputs { start: &*start, end: &*end, pieces: below.read() }
                .order0_into(device, &mut sum_pieces::Order0 { value: sums.write() })?;
            below = sums;
        }
        Ok(())
    }

    fn highest(&self) -> &Buffer<'a, f64> {
        self.levels.last().map_or(&self.sums, |(_, sums)| sums)
    }
}
