//! Cutting a batch into chunks whose host operands fit in staging memory.
//!
//! A chunk is a box of consecutive rows: all of the faster axes, part of one axis, and one position on the slower
//! ones. So a resident operand is reached by its own strides. A host operand is packed column by column without the
//! axes that it is broadcast along, so a host scalar beside resident arrays costs a few bytes and cuts nothing.

use crate::batch::Bound;
use crate::job::Job;
use crate::kernel::MAX_RANK;
use crate::walk::Walk;

/// By default a batch is cut in this many, for the stages to overlap, within these bytes for a chunk.
const PARTS: usize = 8;
const CHUNK_BYTES: (usize, usize) = (4 << 20, 16 << 20);

type Extents = [usize; MAX_RANK];

pub(super) struct Chunks {
    /// The axis that is cut.
    axis: usize,
    /// The extents of a whole chunk. The last along the axis may be shorter.
    extents: Extents,
    pub count: usize,
    /// The staging memory that a whole chunk needs.
    pub bytes: usize,
}

pub(super) struct Chunk {
    pub first_row: usize,
    pub rank: usize,
    pub extents: Extents,
    /// The position of the first row along each axis.
    start: Extents,
}

/// Where an operand's part of a chunk is, and where it is staged if it is in host memory.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub operand: Bound<'a>,
    /// Bytes from the operand's row 0 to the chunk's first row.
    pub shift: isize,
    /// Elements in a packed column.
    pub len: usize,
    /// Bytes into staging memory of the first packed column, and from each to the next.
    pub offset: usize,
    pub pitch: usize,
    /// Bytes into staging memory of the next part.
    pub end: usize,
}

impl Chunks {
    pub fn new(job: &Job<'_>, chunk_bytes: Option<usize>) -> Self {
        let batch = &job.batch;
        let cut = |axis: usize, take: usize| {
            let mut extents = batch.extents;
            extents[axis] = take;
            extents[axis + 1..].fill(1);
            let chunk = Chunk { first_row: 0, rank: axis + 1, extents, start: [0; MAX_RANK] };
            let count = batch.extents[axis].div_ceil(take) * batch.extents[axis + 1..].iter().product::<usize>();
            Self { axis, extents, count, bytes: chunk.parts(job).last().map_or(0, |part| part.end) }
        };
        let slowest = batch.rank.max(1) - 1;
        let whole = cut(slowest, batch.extents[slowest]);
        let budget = budget(whole.bytes, chunk_bytes);
        if whole.bytes <= budget {
            return whole;
        }
        let axis = (0..=slowest).rev().find(|&axis| cut(axis, 1).bytes <= budget).unwrap_or(0);
        let (mut fits, mut too_many) = (1, batch.extents[axis] + 1);
        while too_many - fits > 1 {
            let take = fits.midpoint(too_many);
            if cut(axis, take).bytes <= budget { fits = take } else { too_many = take }
        }
        // A round number keeps resident columns aligned from chunk to chunk.
        cut(axis, if fits >= 256 && fits < batch.extents[axis] { fits / 256 * 256 } else { fits })
    }

    pub fn get(&self, job: &Job<'_>, index: usize) -> Chunk {
        let (whole, axis, take) = (&job.batch.extents, self.axis, self.extents[self.axis]);
        let along_axis = whole[axis].div_ceil(take);
        let (mut start, mut extents, mut outer) = ([0; MAX_RANK], self.extents, index / along_axis);
        start[axis] = index % along_axis * take;
        extents[axis] = take.min(whole[axis] - start[axis]);
        let first_row = (outer * whole[axis] + start[axis]) * whole[..axis].iter().product::<usize>();
        for slower in axis + 1..job.batch.rank {
            (outer, start[slower]) = (outer / whole[slower], outer % whole[slower]);
        }
        Chunk { first_row, rank: axis + 1, extents, start }
    }

    /// Whether every chunk meets the conditions of the contiguous entry.
    pub fn are_contiguous(&self, job: &Job<'_>, rows_per_thread: usize) -> bool {
        let batch = &job.batch;
        job.operands().filter(|operand| operand.columns() > 0).all(|operand| {
            let mut axes = (0..=self.axis).map(|axis| (self.extents[axis], batch.stride(operand, axis)));
            if !operand.is_resident() {
                return axes.all(|(extent, stride)| extent == 1 || stride != 0);
            }
            let alignment = (rows_per_thread * operand.view.size).min(16) as isize;
            let cut_axes = (self.axis..batch.rank).filter(|&axis| self.extents[axis] < batch.extents[axis]);
            let chunk_steps = cut_axes.map(|axis| self.extents[axis] as isize * batch.stride(operand, axis));
            let mut starts = chunk_steps.chain(operand.dim_strides()).chain([operand.view.origin().addr() as isize]);
            Walk::new(operand.view.size, axes).is_contiguous() && starts.all(|start| start % alignment == 0)
        })
    }
}

impl Chunk {
    pub fn rows(&self) -> usize {
        self.extents.iter().product()
    }

    /// A part for each input and then each output. That of a resident operand takes no staging memory.
    pub fn parts<'a>(&self, job: &Job<'a>) -> impl Iterator<Item = Part<'a>> {
        job.operands().scan(0, move |end: &mut usize, operand| {
            let stride = |axis| job.batch.stride(operand, axis);
            let shift = (0..job.batch.rank).map(|axis| self.start[axis] as isize * stride(axis)).sum();
            let len: usize = (0..self.rank).filter(|&axis| stride(axis) != 0).map(|axis| self.extents[axis]).product();
            let bytes = len * operand.view.size;
            let (offset, pitch) = (*end, bytes.next_multiple_of(if bytes < 4096 { 16 } else { 256 }));
            if !operand.is_resident() {
                *end += (pitch * operand.columns()).next_multiple_of(256);
            }
            Some(Part { operand, shift, len, offset, pitch, end: *end })
        })
    }

    /// The walk over the elements of a host column that are packed, from its first row in the chunk.
    pub fn packed_walk(&self, job: &Job<'_>, operand: Bound<'_>) -> Walk {
        let axes = (0..self.rank).map(|axis| (self.extents[axis], job.batch.stride(operand, axis)));
        Walk::new(operand.view.size, axes.filter(|&(_, stride)| stride != 0))
    }

    /// The strides by which the GPU reaches an operand: its own if it is resident, and otherwise the packed ones.
    pub fn strides(&self, job: &Job<'_>, operand: Bound<'_>) -> [isize; MAX_RANK] {
        let (mut strides, mut step) = ([0; MAX_RANK], operand.view.size as isize);
        for (axis, stride) in strides.iter_mut().enumerate().take(self.rank) {
            *stride = job.batch.stride(operand, axis);
            if *stride != 0 && !operand.is_resident() {
                *stride = step;
                step *= self.extents[axis] as isize;
            }
        }
        strides
    }
}

/// The staging memory for one chunk of a batch that would need `bytes` in all.
pub(super) fn budget(bytes: usize, chunk_bytes: Option<usize>) -> usize {
    chunk_bytes.unwrap_or((bytes / PARTS).clamp(CHUNK_BYTES.0, CHUNK_BYTES.1))
}
