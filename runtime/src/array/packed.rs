//! An owned, row-major array on the host, whose element type is known only at run time.

use ndarray::ArrayD;
use rowjet_abi::ElementType;

use super::host::{assemble, zeroed};
use super::{Bound, Element, Layout, View, ViewMut, element_count};
use crate::base::Error;

/// Elements side by side. A `bool` may be any byte.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    ty: ElementType,
    shape: Vec<usize>,
    words: Vec<u64>,
}

impl Packed {
    pub fn zeros(ty: ElementType, shape: &[usize]) -> Result<Self, Error> {
        let bytes = element_count(shape)?.saturating_mul(ty.size());
        Ok(Self { ty, shape: shape.to_vec(), words: zeroed(bytes.div_ceil(size_of::<u64>()))? })
    }

    /// One axis of a type that takes 8 bytes.
    pub fn of_words(ty: ElementType, words: Vec<u64>) -> Self {
        assert_eq!(ty.size(), size_of::<u64>());
        Self { ty, shape: vec![words.len()], words }
    }

    /// A copy of a view in host memory.
    pub fn copy_of(view: &View<'_>) -> Result<Self, Error> {
        assert!(!view.is_resident());
        let mut copy = Self::zeros(view.ty, view.shape())?;
        if copy.len() > 0 {
            // SAFETY: the walk covers the view's own elements, and the copy holds as many.
            unsafe { Bound::whole(view).walk()?.gather(view.origin(), 0..copy.len(), copy.bytes_mut().as_mut_ptr()) };
        }
        Ok(copy)
    }

    pub fn ty(&self) -> ElementType {
        self.ty
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements in it.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its elements, if they take 8 bytes each.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// Its elements. They are aligned for any type.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the words hold this many bytes.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.len() * self.ty.size()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the words hold this many bytes, and any bytes are a word.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.len() * self.ty.size()) }
    }

    pub fn view(&self) -> View<'_> {
        self.view_at(self.words.as_ptr().cast_mut())
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let address = self.words.as_mut_ptr();
        // SAFETY: the borrow is exclusive, and a row-major layout reaches no element twice.
        unsafe { self.view_at(address).assume_exclusive() }
    }

    fn view_at(&self, address: *mut u64) -> View<'_> {
        View { buffer: address.cast(), ty: self.ty, layout: Layout::row_major(&self.shape), residence: None }
    }

    /// A copy as an ndarray. `T` must be its type.
    pub fn to_array<T: Element>(&self) -> Result<ArrayD<T>, Error> {
        assert_eq!(T::TYPE, self.ty);
        let mut elements = zeroed::<T>(self.len())?;
        let to = elements.as_mut_ptr().cast::<u8>();
        for (position, &byte) in self.bytes().iter().enumerate() {
            let byte = if T::TYPE == ElementType::Bool { u8::from(byte != 0) } else { byte };
            // SAFETY: the vector has as many bytes, and any bytes are a number.
            unsafe { to.add(position).write(byte) };
        }
        assemble(&Layout::row_major(&self.shape), elements)
    }
}
