//! Cutting a batch of any shape into chunks of consecutive rows, each of which is a view of every operand.

use std::ops::Range;

use crate::array::{Layout, Shape, View, ViewMut};

/// Consecutive rows of a batch: all of its faster axes, part of one axis, and one position on each slower axis.
pub(super) struct RowChunk {
    /// The number of its first row in the batch.
    pub first: usize,
    /// Its extent along each axis of the batch.
    pub shape: Shape,
    /// The position of its first row along each axis.
    start: Shape,
}

/// The chunks of a batch in order, with at most `most_rows` in each. An empty batch has one, which is empty.
pub(super) fn chunks(batch: &[usize], most_rows: usize) -> impl Iterator<Item = RowChunk> {
    let rows: usize = batch.iter().product();
    let first = RowChunk::starting_at(batch, 0, most_rows);
    std::iter::successors(Some(first), move |chunk| {
        let next = chunk.first + chunk.len();
        (next < rows).then(|| RowChunk::starting_at(batch, next, most_rows))
    })
}

impl RowChunk {
    /// The largest chunk that starts at a row, which must be the first or the end of another chunk.
    fn starting_at(batch: &[usize], first: usize, most_rows: usize) -> Self {
        let mut chunk = Self { first, shape: batch.into(), start: Shape::from_elem(0, batch.len()) };
        if batch.contains(&0) {
            return chunk;
        }
        // The rows from one position on an axis to the next.
        let mut step = 1;
        for (axis, &extent) in batch.iter().enumerate().rev() {
            chunk.start[axis] = first / step % extent;
            chunk.shape[axis] = (most_rows / step).clamp(1, extent - chunk.start[axis]);
            step *= extent;
        }
        chunk
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its part of an array whose first axes are those of the batch.
    pub fn of<'a>(&self, view: &View<'a>) -> View<'a> {
        let mut layout = view.layout.clone();
        for (axis, (&start, &extent)) in self.start.iter().zip(&self.shape).enumerate() {
            layout = part(layout, axis, start..start + extent);
        }
        View { layout, ..*view }
    }

    /// Its part of an output of shape `[batch.., directions]`, for some of the directions.
    pub fn of_output<'a>(&self, output: &'a mut ViewMut<'_>, directions: Range<usize>) -> ViewMut<'a> {
        let rows = self.of(&output.0);
        let layout = part(rows.layout, self.shape.len(), directions);
        // SAFETY: this is a part of an exclusive view, which stays borrowed for as long as the part.
        unsafe { View { layout, ..output.0 }.assume_exclusive() }
    }
}

fn part(layout: Layout, axis: usize, range: Range<usize>) -> Layout {
    layout.slice_axis(axis, range.into()).expect("a chunk lies within its batch")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_rows_once_and_in_order() {
        for batch in [&[][..], &[7], &[3, 1, 5], &[2, 3, 4]] {
            let numbers: Vec<usize> = (0..batch.iter().product()).collect();
            let numbers = crate::shaped(&numbers, batch).unwrap();
            for most_rows in 1..30 {
                let mut next = 0;
                for chunk in chunks(batch, most_rows) {
                    let layout = chunk.of(&crate::array::view::<usize, _>(&numbers)).layout;
                    assert!(layout.is_row_major() && layout.len() <= most_rows, "{batch:?} by {most_rows}");
                    assert_eq!((chunk.first, layout.offset), (next, next as isize), "{batch:?} by {most_rows}");
                    next += layout.len();
                }
                assert_eq!(next, numbers.len());
            }
        }
        assert_eq!(chunks(&[4, 0], 2).map(|chunk| chunk.len()).collect::<Vec<_>>(), [0]);
    }
}
