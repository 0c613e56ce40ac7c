//! The rows of a call as a few merged axes, and each operand's strides along them.

use rowjet_abi::{CHECK_BITS, MAX_RANK};

use super::walk::{Walk, continues};
use super::{Bound, element_count};
use crate::base::Error;

/// A batch shape without its axes of extent 1, and with neighbours merged where every operand steps alike.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub rows: usize,
    /// 0 if there is one row or none.
    pub rank: usize,
    /// Fastest axis first, then ones.
    pub extents: [usize; MAX_RANK],
    /// For each merged axis, the fastest of the shape's own axes that went into it, counting the shape's last as 0.
    sources: [usize; MAX_RANK],
}

impl Batch {
    /// Every operand must broadcast to `shape`.
    pub fn new<'a>(shape: &[usize], operands: impl Iterator<Item = Bound<'a>> + Clone) -> Result<Self, Error> {
        let rows = element_count(shape)?;
        // A refusal packs the row's number and the failed check into one word.
        if rows >> (u64::BITS - CHECK_BITS) != 0 {
            return Err(Error::TooLarge { shape: shape.to_vec() });
        }
        let mut batch = Self { rows, rank: 0, extents: [1; MAX_RANK], sources: [0; MAX_RANK] };
        if rows == 0 {
            return Ok(batch);
        }
        for (source, &extent) in shape.iter().rev().enumerate().filter(|&(_, &extent)| extent > 1) {
            let steps_alike = |&last: &usize| {
                operands.clone().filter(|operand| operand.columns() > 0).all(|operand| {
                    continues(batch.extents[last], batch.stride(operand, last), operand.stride_from_last(source))
                })
            };
            match batch.rank.checked_sub(1).filter(steps_alike) {
                Some(last) => batch.extents[last] *= extent,
                None if batch.rank == MAX_RANK => {
                    return Err(Error::TooManyAxes { shape: shape.to_vec(), limit: MAX_RANK });
                }
                None => {
                    batch.extents[batch.rank] = extent;
                    batch.sources[batch.rank] = source;
                    batch.rank += 1;
                }
            }
        }
        Ok(batch)
    }

    /// An operand's stride in bytes along a merged axis.
    pub fn stride(&self, operand: Bound<'_>, axis: usize) -> isize {
        if axis < self.rank { operand.stride_from_last(self.sources[axis]) } else { 0 }
    }

    /// The walk over all rows of any of the operand's columns.
    pub fn walk(&self, operand: Bound<'_>) -> Walk {
        Walk::new(operand.view.size(), (0..self.rank).map(|axis| (self.extents[axis], self.stride(operand, axis))))
    }
}
