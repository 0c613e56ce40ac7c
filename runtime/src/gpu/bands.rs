//! A batch as the grid entries see it: a matrix, cut into bands of rows whose host operands fit in staging memory.
//!
//! Every band but the last has the same power of two rows, so each is a subtree of a reduction.

use std::ops::Range;

use super::chunks::budget;
use super::entry::GridWork;
use crate::batch::{Batch, Bound};
use crate::job::Job;
use crate::kernel::{BLOCK_THREADS, MAX_RANK};
use crate::reduce::{Op, Record};
use crate::walk::Walk;
use crate::{CpuPath, Error};

pub(super) struct Bands {
    pub work: GridWork,
    pub rows: usize,
    pub columns: usize,
    /// The axes that make up the columns.
    across: Batch,
    /// Whether some operand needs more than one stride down the rows and one across the columns.
    pub nested: bool,
    /// Whether a reduction's results are on the GPU, in which case there is one band.
    pub resident_results: bool,
    pub band_rows: usize,
    pub count: usize,
    /// The staging memory that a whole band needs.
    pub bytes: usize,
}

/// Where an operand's part of a band is, and where it is staged if it is in host memory.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub operand: Bound<'a>,
    /// The strides in bytes by which the GPU reaches it, down the rows and across the columns.
    pub strides: [isize; 2],
    /// Elements in a packed column.
    pub len: usize,
    /// Bytes into staging memory of the first packed column, and from each to the next.
    pub offset: usize,
    pub pitch: usize,
    /// Bytes into staging memory of the next part.
    pub end: usize,
}

impl Bands {
    /// A kernel that is bounded by `most_blocks` has one column, and a thread for each row.
    pub fn new(
        job: &Job<'_>,
        work: GridWork,
        chunk_bytes: Option<usize>,
        most_blocks: Option<usize>,
    ) -> Result<Self, Error> {
        let (rows, columns) = job.matrix();
        let across = Batch::new(if job.has_columns() { &job.shape[1..] } else { &[] }, job.operands())?;
        let is_plain = if job.has_columns() { across.rank <= 1 } else { job.batch.rank <= 1 && job.width() == 1 };
        let mut bands = Self {
            work,
            rows,
            columns,
            across,
            nested: !is_plain && job.batch.rows > 0,
            resident_results: job.results().any(Bound::is_resident),
            band_rows: rows.next_power_of_two(),
            count: 1,
            bytes: 0,
        };
        bands.check_results(job)?;
        bands.bytes = bands.bytes_for(job, rows);
        let budget = budget(bands.bytes, chunk_bytes);
        if bands.bytes > budget && bands.bytes > bands.bytes_for(job, 1) {
            while bands.band_rows > 1 && bands.bytes > budget {
                bands.band_rows /= 2;
                bands.bytes = bands.bytes_for(job, bands.band_rows);
            }
        }
        if let Some(blocks) = most_blocks {
            bands.band_rows = bands.band_rows.min((BLOCK_THREADS as usize) << blocks.ilog2());
        }
        bands.count = rows.div_ceil(bands.band_rows).max(1);
        Ok(bands)
    }

    pub fn get(&self, index: usize) -> Range<usize> {
        index * self.band_rows..self.rows.min((index + 1) * self.band_rows)
    }

    /// A part for each input and then each stored output, in a band of `rows`. A resident one takes no staging memory.
    ///
    /// A host operand is packed row-major, without the rows or the columns if it does not vary along them.
    pub fn parts<'a>(&self, job: &Job<'a>, rows: usize) -> impl Iterator<Item = Part<'a>> {
        job.operands().scan(0, move |end: &mut usize, operand| {
            let (own, offset, size) = (self.strides(job, operand), *end, operand.view.size);
            if operand.is_resident() {
                return Some(Part { operand, strides: own, len: 0, offset, pitch: 0, end: offset });
            }
            let [down, across] = match self.nested {
                true => [!job.batch.walk(operand).is_constant(); 2],
                false => own.map(|stride| stride != 0),
            };
            let row_len = if across { self.columns } else { 1 };
            let len = row_len * if down { rows } else { rows.min(1) };
            let strides = [usize::from(down) * row_len * size, usize::from(across) * size].map(|step| step as isize);
            let pitch = (len * size).next_multiple_of(if len * size < 4096 { 16 } else { 256 });
            *end += (pitch * operand.columns()).next_multiple_of(256);
            Some(Part { operand, strides, len, offset, pitch, end: *end })
        })
    }

    /// For a host part that is not empty: the walk over what is packed, the bytes from the operand's row 0 to where the
    /// walk starts, and the band's first element along it.
    pub fn packing(&self, job: &Job<'_>, part: Part<'_>, band: &Range<usize>) -> (Walk, isize, usize) {
        if self.nested {
            let first = if part.strides[0] == 0 { 0 } else { band.start * self.columns };
            return (job.batch.walk(part.operand), 0, first);
        }
        let [down, across] = self.strides(job, part.operand);
        let axes = [(self.columns, across), (band.len(), down)].into_iter().filter(|&(_, stride)| stride != 0);
        (Walk::new(part.operand.view.size, axes), band.start as isize * down, 0)
    }

    /// What follows the parts in staging memory, to be reduced on the host: the band's result or, in a strict sum,
    /// all its values.
    pub fn returned(&self, job: &Job<'_>, rows: usize) -> Option<Record<'static>> {
        let record = Record { outputs: job.unstored(), op: Op::Sum, path: CpuPath::Portable, width: self.columns };
        match self.work {
            _ if job.reduce().is_none() || self.resident_results => None,
            GridWork::Store => Some(Record { width: rows * self.columns, ..record }),
            _ => Some(record),
        }
    }

    /// The strides along the batch's own axes of what the GPU reaches with these two, packed row-major.
    pub fn packed_strides(&self, job: &Job<'_>, [down, across]: [isize; 2]) -> [isize; MAX_RANK] {
        let mut step = if down == 0 { 0 } else { across };
        job.batch.extents.map(|extent| {
            let next = step * extent as isize;
            std::mem::replace(&mut step, next)
        })
    }

    /// A resident result's stride from one column to the next, if it has just one.
    pub fn result_stride(result: Bound<'_>) -> Option<isize> {
        let batch = Batch::new(result.batch_shape(), [result].into_iter()).ok()?;
        (batch.rank <= 1).then(|| batch.stride(result, 0))
    }

    /// An operand's own strides down the rows and across the columns, unless the layout is nested.
    fn strides(&self, job: &Job<'_>, operand: Bound<'_>) -> [isize; 2] {
        match job.has_columns() {
            true => [operand.stride_from_last(job.shape.len() - 1), self.across.stride(operand, 0)],
            false => [job.batch.stride(operand, 0), 0],
        }
    }

    fn bytes_for(&self, job: &Job<'_>, rows: usize) -> usize {
        let parts = self.parts(job, rows).last().map_or(0, |part| part.end);
        parts.saturating_add(self.returned(job, rows).map_or(0, Record::words).saturating_mul(8))
    }

    /// Results stay on the GPU only when one launch can finish them.
    fn check_results(&self, job: &Job<'_>) -> Result<(), Error> {
        let streamed = || self.parts(job, 1).any(|part| !part.operand.is_resident() && part.strides[0] != 0);
        for result in job.results().filter(|result| result.is_resident()) {
            let cause = if self.work == GridWork::Store {
                "a strict sum is added up on the host"
            } else if streamed() {
                "an operand that varies by row is in host memory"
            } else if !job.results().all(Bound::is_resident) {
                "another result is in host memory"
            } else if Self::result_stride(result).is_none() {
                "its columns are not evenly spaced"
            } else {
                continue;
            };
            return Err(Error::ResidentResult { kernel: job.kernel.name, output: result.name, cause });
        }
        Ok(())
    }
}
