//! Shapes and strides, and the ways to derive one layout from another without leaving its buffer.

use ndarray::{Dimension, IxDyn, ShapeBuilder, Slice, StrideShape};
use smallvec::SmallVec;

use crate::base::Error;

/// The axes that a shape holds without allocating. A shape with more still works.
const INLINE_AXES: usize = 12;

/// The extents of an array or a batch, slowest axis first.
pub type Shape = SmallVec<[usize; INLINE_AXES]>;

/// Where the elements of an array lie in its buffer, counted in elements.
///
/// Every method reaches only elements that `self` reaches, and all but `broadcast` and `neighbouring_pairs` reach each at
/// most once. That is what keeps kernels inside their buffers and mutable views free of overlap.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: SmallVec<[isize; INLINE_AXES]>,
    /// The position in the buffer of the element whose indices are all zero.
    pub offset: isize,
}

impl Layout {
    /// A row-major layout of a shape whose element count is known to fit.
    pub fn row_major(shape: &[usize]) -> Self {
        let mut strides = SmallVec::from_elem(0, shape.len());
        let mut step = 1_isize;
        for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step = step.wrapping_mul(extent as isize);
        }
        Self { shape: shape.into(), strides, offset: 0 }
    }

    /// A row-major layout over the start of a buffer of `len` elements.
    pub fn over(len: usize, shape: &[usize]) -> Result<Self, Error> {
        let needed = element_count(shape)?;
        if len < needed {
            return Err(Error::ShortBuffer { len, shape: shape.to_vec(), needed });
        }
        Ok(Self::row_major(shape))
    }

    /// The shape `batch` followed by `dims` with each column contiguous, and the length of its buffer.
    ///
    /// A column is all the rows of one position in `dims`, and `size` is the bytes in an element. `pitch` turns the bytes
    /// in a column into the bytes from one column to the next, which lets the caller pad them.
    pub fn columns(
        batch: &[usize],
        dims: &[usize],
        size: usize,
        pitch: impl Fn(usize) -> usize,
    ) -> Result<(Self, usize), Error> {
        let shape: Shape = batch.iter().chain(dims).copied().collect();
        let too_large = || Error::TooLarge { shape: shape.to_vec() };
        let fits = |len: &usize| len.checked_mul(size).is_some_and(|bytes| isize::try_from(bytes).is_ok());
        let len = element_count(&shape)?;
        if !fits(&len) {
            return Err(too_large());
        }
        let rows: usize = batch.iter().product();
        // With no element, or with one column, there is nothing to pad.
        if len == 0 || len == rows {
            return Ok((Self::row_major(&shape), len));
        }
        let pitch = pitch(rows * size) / size;
        let columns = len / rows;
        let len = pitch.checked_mul(columns).filter(fits).ok_or_else(too_large)?;
        let mut strides = Self::row_major(batch).strides;
        strides.extend(Self::row_major(dims).strides.iter().map(|stride| stride * pitch as isize));
        Ok((Self { shape, strides, offset: 0 }, len))
    }

    /// The elements in the shape.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether the elements lie side by side, with the last axis the fastest.
    pub fn is_row_major(&self) -> bool {
        if self.len() == 0 {
            return true;
        }
        let mut step = 1;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if extent != 1 && stride != step {
                return false;
            }
            step *= extent as isize;
        }
        true
    }

    /// The lowest element reached, and how many lie from there to the highest.
    pub fn span(&self) -> (isize, usize) {
        if self.len() == 0 {
            return (0, 0);
        }
        // How far each axis goes, from its first index to its last.
        let reaches = || self.shape.iter().zip(&self.strides).map(|(&extent, &stride)| (extent as isize - 1) * stride);
        let lowest = self.offset + reaches().filter(|&reach| reach < 0).sum::<isize>();
        (lowest, 1 + reaches().map(isize::unsigned_abs).sum::<usize>())
    }

    /// The layout as ndarray takes it, to lay over the [`span`](Self::span).
    pub fn for_ndarray(&self) -> StrideShape<IxDyn> {
        let mut strides = IxDyn::zeros(self.shape.len());
        for (to, &from) in strides.slice_mut().iter_mut().zip(&self.strides) {
            // ndarray takes a negative stride as its two's complement.
            *to = from as usize;
        }
        IxDyn(&self.shape).strides(strides)
    }

    /// As ndarray slices: negative bounds count from the end, and a negative step walks the range backwards.
    pub fn slice_axis(mut self, axis: usize, slice: Slice) -> Result<Self, Error> {
        let Slice { start, end, step } = slice;
        let range = self.shape.get(axis).and_then(|&extent| {
            let extent = extent as isize;
            let bound = |at: isize| Some(if at < 0 { at + extent } else { at }).filter(|at| (0..=extent).contains(at));
            Some((bound(start)?, bound(end.unwrap_or(extent))?))
        });
        let Some((start, end)) = range.filter(|_| step != 0) else {
            let end = end.map_or(String::new(), |end| end.to_string());
            return Err(self.invalid(format!("take {start}..{end} by steps of {step} along axis {axis} of")));
        };
        let extent = ((end - start).max(0) as usize).div_ceil(step.unsigned_abs());
        if extent > 0 {
            let first = if step < 0 { end - 1 } else { start };
            self.offset += self.strides[axis] * first;
        }
        if extent > 1 {
            self.strides[axis] *= step;
        }
        self.shape[axis] = extent;
        Ok(self)
    }

    /// Removes an axis, keeping only one position along it.
    pub fn index_axis(mut self, axis: usize, index: usize) -> Result<Self, Error> {
        if self.shape.get(axis).is_none_or(|&extent| index >= extent) {
            return Err(self.invalid(format!("take index {index} along axis {axis} of")));
        }
        self.shape.remove(axis);
        let stride = self.strides.remove(axis);
        self.offset += stride * index as isize;
        Ok(self)
    }

    /// Replaces an axis of `outer * inner` by two, of `outer` and of `inner`.
    pub fn split_axis(mut self, axis: usize, outer: usize, inner: usize) -> Result<Self, Error> {
        if self.shape.get(axis).is_none_or(|&extent| outer.checked_mul(inner) != Some(extent)) {
            return Err(self.invalid(format!("make {outer} by {inner} from axis {axis} of")));
        }
        self.shape[axis] = inner;
        self.shape.insert(axis, outer);
        self.strides.insert(axis, self.strides[axis].wrapping_mul(inner as isize));
        element_count(&self.shape).map(|_| self)
    }

    /// Makes the old axis `axes[i]` the new axis `i`.
    pub fn permuted_axes(self, axes: &[usize]) -> Result<Self, Error> {
        if axes.len() != self.shape.len() || !(0..axes.len()).all(|axis| axes.contains(&axis)) {
            return Err(self.invalid(format!("apply the permutation {axes:?} to")));
        }
        let shape = axes.iter().map(|&axis| self.shape[axis]).collect();
        let strides = axes.iter().map(|&axis| self.strides[axis]).collect();
        Ok(Self { shape, strides, offset: self.offset })
    }

    pub fn reversed_axes(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The first elements of a row-major layout, in another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self, Error> {
        if !self.is_row_major() {
            return Err(self.invalid("reshape the scattered or reordered elements of".into()));
        }
        Ok(Self { offset: self.offset, ..Self::over(self.len(), shape)? })
    }

    /// Repeats axes of extent 1, and adds axes at the front, as NumPy does.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self, Error> {
        element_count(shape)?;
        let mut pairs = self.shape.iter().rev().zip(shape.iter().rev());
        if shape.len() < self.shape.len() || pairs.any(|(&from, &to)| from != to && from != 1) {
            return Err(self.invalid(format!("broadcast to {shape:?}")));
        }
        let mut strides = SmallVec::from_elem(0, shape.len() - self.shape.len());
        strides.extend(self.shape.iter().zip(&self.strides).map(|(&from, &stride)| if from == 1 { 0 } else { stride }));
        Ok(Self { shape: shape.into(), strides, offset: self.offset })
    }

    /// Each element of the last axis beside the next: `[.., n + 1]` becomes `[.., n, 2]`. `None` if there is no element.
    pub fn neighbouring_pairs(&self) -> Option<Self> {
        let mut pairs = self.clone();
        let last = pairs.shape.last_mut()?;
        *last = last.checked_sub(1)?;
        pairs.shape.push(2);
        pairs.strides.push(*self.strides.last()?);
        Some(pairs)
    }

    /// `request` completes "cannot ... an array of this shape".
    fn invalid(&self, request: String) -> Error {
        Error::InvalidView { request, shape: self.shape.to_vec() }
    }
}

/// Whether two shapes are the same.
///
/// `==` would call `memcmp`. Given an empty slice, that reads through its dangling address with every byte masked off,
/// which takes some processors as long as all the rest of a small call.
pub(crate) fn same_shape(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// What comes before `dims` in a shape that ends with them.
pub(crate) fn before_dims<'a>(shape: &'a [usize], dims: &[usize]) -> Option<&'a [usize]> {
    let (batch, own) = shape.split_at(shape.len().checked_sub(dims.len())?);
    same_shape(own, dims).then_some(batch)
}

/// The elements in a shape. As in ndarray, its non-zero extents must have a product that fits an `isize`.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize, Error> {
    let times = |product: isize, &extent: &usize| product.checked_mul(extent.max(1).try_into().ok()?);
    match shape.iter().try_fold(1, times) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::TooLarge { shape: shape.to_vec() }),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Axis};

    use super::*;

    #[test]
    fn slices_match_ndarray_or_are_refused() {
        let all = Array1::from_iter(0..5_isize);
        let bounds = || [isize::MIN, isize::MAX].into_iter().chain(-7..=7);
        for (start, end) in bounds().flat_map(|start| bounds().map(move |end| (start, end))) {
            for step in bounds() {
                let slice = Slice { start, end: Some(end), step };
                let valid = step != 0 && (-5..=5).contains(&start) && (-5..=5).contains(&end);
                let layout = Layout::row_major(&[5]).slice_axis(0, slice);
                assert_eq!(layout.is_ok(), valid, "{slice:?}");
                if let Ok(Layout { shape, strides, offset }) = layout {
                    let reached: Vec<_> = (0..shape[0] as isize).map(|i| offset + i * strides[0]).collect();
                    let expected = all.slice_axis(Axis(0), Slice { step: step.clamp(-9, 9), ..slice });
                    assert_eq!(reached, expected.to_vec(), "{slice:?}");
                }
            }
        }
    }

    #[test]
    fn nothing_reaches_outside_or_twice() {
        let matrix = || Layout::row_major(&[2, 3]);
        assert!(matrix().slice_axis(2, Slice::from(..)).is_err());
        assert!(matrix().index_axis(0, 2).is_err() && matrix().index_axis(2, 0).is_err());
        assert!([&[0, 0][..], &[0], &[0, 2], &[0, 1, 2]].iter().all(|axes| matrix().permuted_axes(axes).is_err()));
        assert!(matrix().reshape(&[7]).is_err() && matrix().reversed_axes().reshape(&[6]).is_err());
        assert!([&[3][..], &[2, 1], &[4, 3], &[1 << 62, 2, 3]].iter().all(|shape| matrix().broadcast(shape).is_err()));
        assert!(matrix().broadcast(&[2, 2, 3]).unwrap().reshape(&[12]).is_err());
    }
}
