//! What can be passed to a kernel, and what it can write to.
//!
//! Each supported container implements [`Input`] or [`Output`] by turning itself into a [`View`], which knows its element
//! type only at run time. That is called erasing its type. The macros here write those implementations. In each,
//! `stored as seen` is the container's element type and the one that a kernel takes it as: they differ only for
//! `u8 as bool`.

use half::{bf16, f16};
use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

use super::{Element, Layout, View, ViewMut};

/// Something that a kernel can read as an array of `T`, without a copy.
///
/// | Type | Shape |
/// |---|---|
/// | `T` | `[]`, which broadcasts to every row |
/// | `[T]`, `Vec<T>`, `Box<[T]>`, `[T; L]` | `[len]` |
/// | The same of `[T; N]` or `[[T; M]; N]` | `[len, N]` or `[len, N, M]` |
/// | ndarray's arrays and views, of any stride | Their own |
/// | [`Array`](crate::Array), [`DeviceArray`](crate::DeviceArray), and their views | Their own |
/// | cudarc's `CudaSlice`, `CudaView`, `CudaViewMut` | `[len]` |
///
/// References to these are inputs too. An input of `u8` also serves as one of `bool`: any non-zero byte is true.
/// The trait cannot be implemented outside this crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read as an array of `{T}`",
    note = "pass a scalar, slice, `Vec`, ndarray or `DeviceArray` whose elements are `{T}`"
)]
pub trait Input<T> {
    #[doc(hidden)]
    fn __erase(&self, seal: Seal) -> View<'_>;
}

/// Something that a kernel can write as an array of `T`: any [`Input`] that can be borrowed mutably.
///
/// An output of `u8` also serves as one of `bool`, and receives 0 or 1. The trait cannot be implemented outside this
/// crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as an array of `{T}`",
    note = "pass a mutable slice, `Vec`, ndarray or `DeviceArray` whose elements are `{T}`"
)]
pub trait Output<T> {
    #[doc(hidden)]
    fn __erase_mut(&mut self, seal: Seal) -> ViewMut<'_>;
}

/// The shape of an input, wherever it is.
///
/// ```
/// assert_eq!(rowjet_runtime::shape_of(&[[0.5; 4]; 3]), [3, 4]);
/// ```
pub fn shape_of<T>(input: &(impl Input<T> + ?Sized)) -> Vec<usize> {
    view(input).shape().to_vec()
}

/// Seals the traits: other crates cannot name this type, so they can neither write nor call the methods that take it.
pub struct Seal(());

/// Erases the type of an input.
pub fn view<T, I: Input<T> + ?Sized>(input: &I) -> View<'_> {
    input.__erase(Seal(()))
}

/// Erases the type of an output.
pub fn view_mut<T, O: Output<T> + ?Sized>(output: &mut O) -> ViewMut<'_> {
    output.__erase_mut(Seal(()))
}

/// Erases the type of an output, for reading.
pub fn view_of_output<T, O: Output<T> + ?Sized>(output: &mut O) -> View<'_> {
    view_mut(output).0
}

/// Erases the type of an argument that is updated in place, for use as both an input and an output of one call.
///
/// # Safety
///
/// The two views alias. If both are used, it must be as the input and the output of one operand that a kernel updates.
pub unsafe fn updated<T, O: Output<T> + ?Sized>(argument: &mut O) -> (View<'_>, ViewMut<'_>) {
    let output = view_mut(argument);
    let input = View { layout: output.0.layout.clone(), ..output.0 };
    (input, output)
}

impl<T, I: Input<T> + ?Sized> Input<T> for &I {
    fn __erase(&self, seal: Seal) -> View<'_> {
        (**self).__erase(seal)
    }
}

impl<T, I: Input<T> + ?Sized> Input<T> for &mut I {
    fn __erase(&self, seal: Seal) -> View<'_> {
        (**self).__erase(seal)
    }
}

impl<T> Input<T> for Box<dyn Input<T> + '_> {
    fn __erase(&self, seal: Seal) -> View<'_> {
        (**self).__erase(seal)
    }
}

impl<T, O: Output<T> + ?Sized> Output<T> for &mut O {
    fn __erase_mut(&mut self, seal: Seal) -> ViewMut<'_> {
        (**self).__erase_mut(seal)
    }
}

/// Implements [`Input`] for a container, given an expression for its view.
macro_rules! input {
    ([$($generics:tt)*] $container:ty as $seen:ty, |$this:ident| $view:expr) => {
        impl<$($generics)*> Input<$seen> for $container {
            fn __erase(&self, _: Seal) -> View<'_> {
                let $this = self;
                $view
            }
        }
    };
}

/// Implements [`Output`] for a container, given an expression for its mutable view.
macro_rules! output {
    ([$($generics:tt)*] $container:ty as $seen:ty, |$this:ident| $view:expr) => {
        impl<$($generics)*> Output<$seen> for $container {
            fn __erase_mut(&mut self, _: Seal) -> ViewMut<'_> {
                let $this = self;
                $view
            }
        }
    };
}

pub(crate) use {input, output};

/// Implements both traits for a container that dereferences to a slice of rows, each `dims` of `stored`.
macro_rules! sequence {
    ([$($generics:tt)*] $container:ty, $stored:ty as $seen:ty, [$($dim:ident),*]) => {
        input!([$($generics)*] $container as $seen, |rows| {
            // SAFETY: nested arrays are contiguous and row-major, so the layout reaches exactly the borrowed numbers.
            unsafe { View::host(rows.as_ptr().cast::<$stored>(), Layout::row_major(&[rows.len(), $($dim),*])) }
        });
        output!([$($generics)*] $container as $seen, |rows| {
            let layout = Layout::row_major(&[rows.len(), $($dim),*]);
            // SAFETY: nested arrays are contiguous and row-major, and the borrow is exclusive.
            unsafe { View::host(rows.as_mut_ptr().cast::<$stored>(), layout).assume_exclusive() }
        });
    };
}

/// Implements both traits for slices, vectors, boxed slices and arrays of one type of row.
macro_rules! sequences {
    ([$($generics:tt)*] $row:ty, $stored:ty as $seen:ty, $dims:tt) => {
        sequence!([$($generics)*] [$row], $stored as $seen, $dims);
        sequence!([$($generics)*] Vec<$row>, $stored as $seen, $dims);
        sequence!([$($generics)*] Box<[$row]>, $stored as $seen, $dims);
        sequence!([$($generics)* const L: usize] [$row; L], $stored as $seen, $dims);
    };
}

/// Implements both traits for every host container of one element type.
///
/// These are separate impls, and not one over a helper trait, so that a literal such as `&[1.0, 2.0]` takes its element
/// type from the argument it is passed as.
macro_rules! containers {
    ([$($generics:tt)*] $stored:ty as $seen:ty) => {
        sequences!([$($generics)*] $stored, $stored as $seen, []);
        sequences!([$($generics)* const N: usize,] [$stored; N], $stored as $seen, [N]);
        sequences!([$($generics)* const N: usize, const M: usize,] [[$stored; M]; N], $stored as $seen, [N, M]);

        input!([$($generics)* D: Dimension] ArrayRef<$stored, D> as $seen, |array| strided(array));
        output!([$($generics)* D: Dimension] ArrayRef<$stored, D> as $seen, |array| strided_mut(array));
        input!([$($generics)* S: Data<Elem = $stored>, D: Dimension] ArrayBase<S, D, $stored> as $seen, |array| {
            strided(array)
        });
        output!([$($generics)* S: DataMut<Elem = $stored>, D: Dimension] ArrayBase<S, D, $stored> as $seen, |array| {
            strided_mut(array)
        });
    };
}

containers!([T: Element,] T as T);
containers!([] u8 as bool);

/// Implements both traits for single numbers, as arrays without axes.
macro_rules! scalars {
    ($($stored:ty as $seen:ty),*) => {$(
        input!([] $stored as $seen, |value| {
            // SAFETY: a layout without axes reaches the one element.
            unsafe { View::host::<$stored>(value, Layout::row_major(&[])) }
        });
        output!([] $stored as $seen, |value| {
            // SAFETY: a layout without axes reaches the one element, and the borrow is exclusive.
            unsafe { View::host(std::ptr::from_mut(value), Layout::row_major(&[])).assume_exclusive() }
        });
    )*};
}

scalars!(f64 as f64, f32 as f32, f16 as f16, bf16 as bf16, i32 as i32, i64 as i64, u32 as u32, u64 as u64);
scalars!(usize as usize, u8 as u8, bool as bool, u8 as bool);

fn strided<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> View<'_> {
    let layout = Layout { shape: array.shape().into(), strides: array.strides().into(), offset: 0 };
    // SAFETY: this is the array's own layout, from its own first element, and the view keeps it borrowed.
    unsafe { View::host(array.as_ptr(), layout) }
}

fn strided_mut<T: Element, D: Dimension>(array: &mut ArrayRef<T, D>) -> ViewMut<'_> {
    let layout = Layout { shape: array.shape().into(), strides: array.strides().into(), offset: 0 };
    // SAFETY: this is the array's own layout, and ndarray lends mutably only what is unshared and free of overlap.
    unsafe { View::host(array.as_mut_ptr(), layout).assume_exclusive() }
}
