//! The methods that every view has. Each changes only the view's field `layout`, by a step that `Layout` checks.

macro_rules! slicing {
    ($view:ident) => {
        impl<T: Element> $view<'_, T> {
            /// The extent of each axis.
            pub fn shape(&self) -> &[usize] {
                &self.layout.shape
            }

            /// The elements from one position to the next along each axis.
            pub fn strides(&self) -> &[isize] {
                &self.layout.strides
            }

            /// Whether the elements lie in row-major order, with no gaps.
            pub fn is_row_major(&self) -> bool {
                self.layout.is_row_major()
            }

            /// Keeps part of an axis: a range such as `2..10`, or an [`ndarray::Slice`] with a step.
            ///
            /// As in ndarray, negative bounds count from the end and a negative step walks the range backwards.
            pub fn slice_axis(self, axis: usize, slice: impl Into<ndarray::Slice>) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.slice_axis(axis, slice.into())?, ..self })
            }

            /// Keeps one position along an axis, and removes the axis.
            pub fn index_axis(self, axis: usize, index: usize) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.index_axis(axis, index)?, ..self })
            }

            /// Reverses the order of the elements along an axis.
            pub fn invert_axis(self, axis: usize) -> Result<Self, Error> {
                self.slice_axis(axis, ndarray::Slice::new(0, None, -1))
            }

            /// Makes two axes of one: `outer` runs of `inner` consecutive positions.
            pub fn split_axis(self, axis: usize, outer: usize, inner: usize) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.split_axis(axis, outer, inner)?, ..self })
            }

            /// Reorders the axes: axis `i` of the result is axis `axes[i]` of this view.
            pub fn permuted_axes(self, axes: &[usize]) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.permuted_axes(axes)?, ..self })
            }

            /// Transposes: reverses the order of the axes.
            pub fn reversed_axes(self) -> Self {
                Self { layout: self.layout.reversed_axes(), ..self }
            }

            /// Lays a row-major shape over the start of a contiguous, row-major view, which may be longer.
            pub fn shaped(self, shape: &[usize]) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.reshape(shape)?, ..self })
            }
        }

        impl<T> std::fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let Layout { shape, strides, .. } = &self.layout;
                f.debug_struct(stringify!($view)).field("shape", shape).field("strides", strides).finish()
            }
        }
    };
}

/// Only for a view that is read, since the result reaches an element more than once.
macro_rules! broadcasting {
    ($view:ident) => {
        impl<T: Element> $view<'_, T> {
            /// Repeats the view to a larger shape, by NumPy's rules.
            pub fn broadcast(self, shape: &[usize]) -> Result<Self, Error> {
                Ok(Self { layout: self.layout.broadcast(shape)?, ..self })
            }
        }
    };
}

pub(super) use {broadcasting, slicing};
