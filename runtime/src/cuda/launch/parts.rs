//! Where a chunk's host operands lie in staging memory, and how large a chunk should be.
//!
//! The inputs come first and the outputs after them, so that one copy takes all the inputs to the GPU and one brings all
//! the outputs back. Each operand is packed column by column.

use crate::array::Bound;
use crate::array::walk::Walk;

/// By default a batch is cut into this many chunks, so that the stages overlap, within these bytes for a chunk.
const CHUNKS: usize = 8;
const LEAST_CHUNK_BYTES: usize = 4 << 20;
const MOST_CHUNK_BYTES: usize = 16 << 20;

/// Each part starts at a multiple of this, which the widest coalesced access wants. So does each long column.
const PART_ALIGNMENT: usize = 256;

/// Columns of fewer bytes than this are aligned only for one thread's widest access.
const LONG_COLUMN_BYTES: usize = 4096;
const SHORT_COLUMN_ALIGNMENT: usize = 16;

/// An operand that a chunk needs.
#[derive(Clone, Copy)]
pub(crate) struct Staged<'a> {
    pub operand: Bound<'a>,
    /// The elements of each column that the chunk packs, if the operand is in host memory.
    pub len: usize,
    pub is_output: bool,
}

/// Where an operand lies in staging memory. A resident one takes no bytes there.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub operand: Bound<'a>,
    /// Elements in a packed column.
    pub len: usize,
    pub is_output: bool,
    /// The offset of the first packed column, in bytes.
    pub offset: usize,
    /// The bytes from each packed column to the next.
    pub pitch: usize,
    /// The offset of the next part.
    pub end: usize,
}

/// Which elements of each column of a host operand a chunk packs: [`Part::len`] of them along a walk.
pub(crate) struct Selection {
    pub walk: Walk,
    /// The bytes from the column's row 0 to where the walk starts.
    pub shift: isize,
    /// The first element along the walk.
    pub first: usize,
}

/// Lays operands out one after another. All the inputs must come before the outputs.
pub(crate) fn lay_out<'a>(operands: impl Iterator<Item = Staged<'a>>) -> impl Iterator<Item = Part<'a>> {
    operands.scan(0, |end: &mut usize, Staged { operand, len, is_output }| {
        let len = if operand.is_resident() { 0 } else { len };
        let bytes = len * operand.view.size();
        let alignment = if bytes < LONG_COLUMN_BYTES { SHORT_COLUMN_ALIGNMENT } else { PART_ALIGNMENT };
        let pitch = bytes.next_multiple_of(alignment);
        let offset = *end;
        *end += (pitch * operand.columns()).next_multiple_of(PART_ALIGNMENT);
        Some(Part { operand, len, is_output, offset, pitch, end: *end })
    })
}

/// The staging memory that some parts take.
pub(crate) fn staged_bytes<'a>(parts: impl Iterator<Item = Part<'a>>) -> usize {
    parts.last().map_or(0, |part| part.end)
}

/// The staging memory for one chunk of a batch that would need `bytes` in all. `setting` is the user's own choice.
pub(crate) fn chunk_budget(bytes: usize, setting: Option<usize>) -> usize {
    setting.unwrap_or((bytes / CHUNKS).clamp(LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES))
}

/// The rows in each chunk of a reduction: the largest power of two that `fits`, so that each chunk is a subtree.
///
/// It is no less than `least`, which must be a power of two. `fits` is asked about no more than `rows`.
pub(crate) fn subtree_rows(rows: usize, least: usize, fits: impl Fn(usize) -> bool) -> usize {
    let mut chunk_rows = rows.next_power_of_two().max(least);
    while chunk_rows > least && !fits(chunk_rows.min(rows)) {
        chunk_rows /= 2;
    }
    chunk_rows
}
