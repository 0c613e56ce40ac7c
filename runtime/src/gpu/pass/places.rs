//! Where the GPU finds each of a model's arrays for a band of rows: where it is, or packed in staging memory.

use std::ops::Range;

use crate::batch::Bound;
use crate::gpu::staging::{Piece, PinnedMemory};
use crate::model::pass::Pass;
use crate::walk;

pub(super) struct Places<'a> {
    pub arrays: Vec<Place<'a>>,
    /// The staging memory that a whole band needs.
    pub bytes: usize,
}

pub(super) struct Place<'a> {
    array: Bound<'a>,
    /// Bytes into staging memory, if it is in host memory.
    offset: Option<usize>,
    /// The strides in bytes by which the GPU reaches it: down the rows, and along each of its `dims`.
    pub down: isize,
    pub across: Vec<isize>,
}

impl<'a> Places<'a> {
    /// A host array keeps its rows whole if they are contiguous, and is otherwise packed column by column.
    pub fn new(pass: &'a Pass<'a>, band_rows: usize) -> Self {
        let mut bytes = 0;
        let mut place = |array: Bound<'a>| {
            let (down, size) = (array.stride_from_last(0), array.view.size);
            if array.is_resident() {
                return Place { array, offset: None, down, across: array.dim_strides().collect() };
            }
            let (rows, offset) = (if down == 0 { 1 } else { band_rows }, bytes);
            let (step, pitch) = if has_whole_rows(array) { (array.row_bytes(), size) } else { (size, rows * size) };
            let inner = |axis: usize| array.dims[axis + 1..].iter().product::<usize>();
            let across = (0..array.dims.len()).map(|axis| (inner(axis) * pitch) as isize).collect();
            bytes += (rows * array.row_bytes()).next_multiple_of(256);
            Place { array, offset: Some(offset), down: if down == 0 { 0 } else { step as isize }, across }
        };
        Self { arrays: pass.arrays().map(&mut place).collect(), bytes }
    }

    /// Packs one thread's piece of a band.
    ///
    /// # Safety
    ///
    /// The band must be rows of the model, no more than these places were made for, and `pinned` must have their bytes.
    pub unsafe fn pack(&self, band: &Range<usize>, piece: Piece, pinned: &PinnedMemory) {
        for place @ &Place { array, offset, down, .. } in &self.arrays {
            let (own, size, stride) =
                (piece.of(if down == 0 { 1 } else { band.len() }), array.view.size, array.stride_from_last(0));
            let Some(offset) = offset.filter(|_| !own.is_empty() && array.columns() > 0) else { continue };
            let (shift, to) =
                ((band.start + own.start) as isize * stride, pinned.at(offset + own.start * down as usize));
            let from = |column: usize| array.column(column).wrapping_offset(shift);
            // SAFETY: the piece's rows are the array's own, and no other piece has their packed places.
            unsafe {
                if !has_whole_rows(array) {
                    let pitch = place.across.last().copied().unwrap_or(0) as usize;
                    for column in 0..array.columns() {
                        walk::copy(size, from(column), stride, to.add(column * pitch), size as isize, own.len());
                    }
                } else if stride == down {
                    to.copy_from_nonoverlapping(from(0), own.len() * array.row_bytes());
                } else {
                    for row in 0..own.len() as isize {
                        to.offset(row * down).copy_from_nonoverlapping(from(0).offset(row * stride), array.row_bytes());
                    }
                }
            }
        }
    }
}

impl Place<'_> {
    /// Its address at the first row of a band, whose staging memory is at `staging`.
    pub fn address(&self, first_row: usize, staging: u64) -> u64 {
        let resident = || self.array.view.origin().addr().wrapping_add_signed(first_row as isize * self.down) as u64;
        self.offset.map_or_else(resident, |offset| staging + offset as u64)
    }

    /// For a matrix, the `rj_copying` of `pass.cu` that suits it in every band.
    pub fn copying(&self) -> &'static str {
        let pairs_are_aligned = (self.address(0, 0) | self.down as u64).is_multiple_of(16);
        match (self.array.columns(), self.across[0]) {
            (width, 8) if width.is_multiple_of(2) && pairs_are_aligned => "RJ_ACROSS_PAIRS",
            (2.., across) if across.unsigned_abs() < self.down.unsigned_abs() => "RJ_ACROSS",
            _ => "RJ_DOWN",
        }
    }
}

fn has_whole_rows(array: Bound<'_>) -> bool {
    array.dims.len() == 1 && array.dim_strides().eq([array.view.size as isize])
}
