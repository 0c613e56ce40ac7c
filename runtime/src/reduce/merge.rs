//! Merging the results of chunks that were reduced apart.

use std::marker::PhantomData;

use ndarray::ArrayD;

use super::part::MOST_ROWS;
use super::{Op, Partial, Reduce, Tree};
use crate::array::host::{assemble, zeroed};
use crate::array::{Bound, Element, Input, Layout, Shape, view};
use crate::base::{CpuPath, Error, with_standard_floats};

/// Merges the reduced results of consecutive chunks of rows, to the bits that reducing all rows at once gives.
///
/// Each chunk must be a subtree of the fixed tree. One power of two for every chunk but the last, which may be shorter,
/// always works. The chunks may have been reduced on any device or machine. For chunks of any length, in any order,
/// there is [`Part`](crate::Part).
///
/// ```
/// use rowjet_runtime::{Merge, Reduce};
///
/// let mut sums = Merge::<f64>::new(Reduce::SUM)?;
/// sums.push(1024, &[1.0, 10.0])?;
/// sums.push(1024, &[2.0, 20.0])?;
/// sums.push(300, &[3.0, 30.0])?;
/// assert_eq!(sums.finish()?.as_slice(), Some(&[6.0, 60.0][..]));
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Merge<T> {
    op: Op,
    /// The shape of the first chunk's result, which every other must have.
    shape: Option<Shape>,
    rows: u64,
    /// Whether the last chunk was short of its subtree, so that no rows can follow.
    ended: bool,
    tree: Tree,
    element: PhantomData<T>,
}

impl<T: Element> Merge<T> {
    /// Starts with no rows. A [strict](Reduce::strict) sum has no subtrees, and is an error.
    pub fn new(reduce: Reduce) -> Result<Self, Error> {
        if reduce.strict {
            return Err(Error::StrictMerge);
        }
        Ok(Self { op: reduce.op, shape: None, rows: 0, ended: false, tree: Tree::default(), element: PhantomData })
    }

    /// Adds the result, in host memory, of the next `rows` rows. After an error the merge is as it was.
    ///
    /// For a reduction [per column](Reduce::per_column), `rows` is the extent of the chunk's first axis.
    pub fn push(&mut self, rows: usize, result: &(impl Input<T> + ?Sized)) -> Result<(), Error> {
        let view = view::<T, _>(result);
        let rows = rows as u64;
        let shape = view.shape();
        if view.is_resident() {
            return Err(Error::InvalidView { request: "merge the resident elements of".into(), shape: shape.to_vec() });
        }
        if let Some(expected) = self.shape.as_ref().filter(|expected| expected[..] != *shape) {
            return Err(Error::MergeShape { shape: shape.to_vec(), expected: expected.to_vec() });
        }
        let most = self.longest_chunk();
        if rows > most {
            return Err(Error::UnalignedChunk { first_row: self.rows, rows, most });
        }
        let walk = Bound::whole(&view).walk()?;
        let width = view.layout.len();
        if rows > 0 && width > 0 {
            let partial = self.partial(width);
            let next = self.tree.next(partial)?.as_mut_ptr().cast();
            // SAFETY: the walk covers the view's own elements, and the partial result holds as many.
            unsafe { walk.gather(view.origin(), 0..width, next) };
            // A chunk that is not a power of two stands for the subtree of the next power, with rows missing.
            let level = rows.next_power_of_two().ilog2();
            with_standard_floats(|| self.tree.push(partial, level));
        }
        self.shape = Some(shape.into());
        self.rows += rows;
        if rows > 0 && !rows.is_power_of_two() {
            self.ended = true;
        }
        Ok(())
    }

    /// The rows so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The result of all the rows. If nothing was pushed, it is the result of no rows, with no axes.
    pub fn finish(mut self) -> Result<ArrayD<T>, Error> {
        let layout = Layout::row_major(self.shape.as_deref().unwrap_or_default());
        let mut elements = zeroed::<T>(layout.len())?;
        if !elements.is_empty() {
            let partial = self.partial(elements.len());
            let tree = &mut self.tree;
            let result = with_standard_floats(move || Tree::finish(tree, partial))?;
            // SAFETY: the result holds this many elements, and combining has left each `bool` as 0 or 1.
            unsafe { elements.as_mut_ptr().copy_from_nonoverlapping(result.as_ptr().cast(), elements.len()) };
        }
        assemble(&layout, elements)
    }

    /// The most rows that the next chunk may have: those of the largest subtree that starts at the next row.
    fn longest_chunk(&self) -> u64 {
        if self.ended || self.rows == MOST_ROWS {
            0
        } else if self.rows == 0 {
            MOST_ROWS
        } else {
            // A subtree starts at a multiple of its size.
            1 << self.rows.trailing_zeros()
        }
    }

    fn partial(&self, width: usize) -> Partial<'static> {
        Partial::of::<T>(self.op, CpuPath::best(), width)
    }
}
