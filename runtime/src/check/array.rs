//! An array that `check` owns: row-major, in host memory, and of an element type that is known only at run time.

use ndarray::Dimension;
use rowjet_abi::ElementType;

use super::number::Bits;
use crate::array::host::zeroed;
use crate::array::numbers::{read_bits, write_bits};
use crate::array::{Layout, View, ViewMut};
use crate::base::Error;
use crate::cuda::Borrowed;

/// Its numbers are read and written as their bits, by their row-major position.
#[derive(Clone)]
pub(super) struct HostArray {
    ty: ElementType,
    shape: Vec<usize>,
    len: usize,
    /// Words, so that any element is aligned.
    words: Vec<u64>,
}

impl HostArray {
    pub fn zeros(ty: ElementType, shape: &[usize]) -> Self {
        let len = shape.iter().product();
        Self { ty, shape: shape.into(), len, words: vec![0; words_for(ty, len)] }
    }

    /// The same for a shape that the user gave, which may be too large: a broadcast view can have any size.
    fn try_zeros(ty: ElementType, shape: &[usize]) -> Result<Self, Error> {
        let len = shape.iter().product();
        Ok(Self { ty, shape: shape.into(), len, words: zeroed(words_for(ty, len))? })
    }

    /// `bits` gives the number at each position.
    pub fn from_fn(ty: ElementType, shape: &[usize], bits: impl Fn(usize) -> u64) -> Self {
        let mut array = Self::zeros(ty, shape);
        (0..array.len).for_each(|position| array.set(position, bits(position)));
        array
    }

    /// An array of floats, each rounded to `ty`.
    pub fn of_floats(ty: ElementType, shape: &[usize], value: impl Fn(usize) -> f64) -> Self {
        Self::from_fn(ty, shape, |position| ty.nearest(value(position)))
    }

    /// Copies a view from the host or from a GPU.
    pub fn copy_of(view: &View<'_>) -> Result<Self, Error> {
        let Some(residence) = view.residence else { return Self::copy_of_host(view) };
        let (first, len) = view.layout.span();
        let mut span = Self::try_zeros(view.ty, &[len])?;
        let memory = Borrowed::at(view.buffer.addr() as u64, residence);
        // SAFETY: the span lies within the view's buffer, and the array has room for it.
        unsafe { memory.download(first as usize * view.size(), len * view.size(), span.address_mut(0)) }?;
        let layout = Layout { offset: view.layout.offset - first, ..view.layout.clone() };
        Self::copy_of_host(&View { layout, ..span.view() })
    }

    fn copy_of_host(view: &View<'_>) -> Result<Self, Error> {
        let mut array = Self::try_zeros(view.ty, view.shape())?;
        for (position, index) in ndarray::indices(view.shape()).into_iter().enumerate() {
            let offset: isize =
                index.slice().iter().enumerate().map(|(axis, &at)| at as isize * view.stride(axis)).sum();
            // SAFETY: this is one of the view's elements, in host memory.
            array.set(position, unsafe { read_bits(view.origin().wrapping_offset(offset), view.size()) });
        }
        Ok(array)
    }

    /// The same numbers in another shape, which must have as many.
    pub fn reshaped(self, shape: &[usize]) -> Self {
        assert_eq!(shape.iter().product::<usize>(), self.len);
        Self { shape: shape.into(), ..self }
    }

    /// Replaces the first axis by those of `batch`. `source` gives the old position on that axis for each new one.
    pub fn select(&self, batch: &[usize], source: impl Fn(usize) -> usize) -> Self {
        let dims = &self.shape[1..];
        let count: usize = dims.iter().product();
        let bits = |position: usize| self.get(source(position / count) * count + position % count);
        Self::from_fn(self.ty, &[batch, dims].concat(), bits)
    }

    pub fn ty(&self) -> ElementType {
        self.ty
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many numbers it has.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, position: usize) -> u64 {
        assert!(position < self.len);
        // SAFETY: the position is in range.
        unsafe { read_bits(self.address(position), self.ty.size()) }
    }

    pub fn set(&mut self, position: usize, bits: u64) {
        assert!(position < self.len);
        let address = self.address_mut(position);
        // SAFETY: the position is in range, and so aligned.
        unsafe { write_bits(address, self.ty.size(), bits) }
    }

    /// The value of one number, or NaN if the numbers are not floats.
    pub fn float(&self, position: usize) -> f64 {
        self.ty.float(self.get(position)).unwrap_or(f64::NAN)
    }

    /// The [`float`](Self::float) at each position.
    pub fn floats(&self) -> impl Iterator<Item = f64> {
        (0..self.len).map(|position| self.float(position))
    }

    pub fn address(&self, position: usize) -> *const u8 {
        self.words.as_ptr().cast::<u8>().wrapping_add(position * self.ty.size())
    }

    pub fn address_mut(&mut self, position: usize) -> *mut u8 {
        self.words.as_mut_ptr().cast::<u8>().wrapping_add(position * self.ty.size())
    }

    pub fn view(&self) -> View<'_> {
        self.view_at(self.address(0).cast_mut())
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let buffer = self.address_mut(0);
        // SAFETY: the array is borrowed exclusively, and a row-major layout reaches each number once.
        unsafe { self.view_at(buffer).assume_exclusive() }
    }

    /// `buffer` is the array's own address.
    fn view_at(&self, buffer: *mut u8) -> View<'_> {
        View { buffer, ty: self.ty, layout: Layout::row_major(&self.shape), residence: None }
    }
}

/// The words that hold so many numbers. It divides, where counting their bytes could overflow.
fn words_for(ty: ElementType, len: usize) -> usize {
    len.div_ceil(size_of::<u64>() / ty.size())
}
