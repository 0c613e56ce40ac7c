//! Taking scalars and nested arrays apart into their numbers.
//!
//! Generated code lists the numbers of its arguments without allocating, as in `words::<3>().with(&a).with(&[b, c]).items`.

use super::Element;

/// An element, or nested arrays of one.
pub trait Numbers: Sealed {
    /// The type of each number.
    type Element: Element;

    /// The numbers in row-major order.
    fn flat(&self) -> &[Self::Element] {
        let len = size_of_val(self) / size_of::<Self::Element>();
        // SAFETY: the trait is sealed, so `self` is an element or nested arrays of one, which are contiguous.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), len) }
    }
}

/// Other crates cannot name this, so they cannot have the bytes of some other type read as numbers.
pub trait Sealed {}

impl<T: Element> Sealed for T {}

impl<T: Numbers, const N: usize> Sealed for [T; N] {}

impl<T: Element> Numbers for T {
    type Element = T;
}

impl<T: Numbers, const N: usize> Numbers for [T; N] {
    type Element = T::Element;
}

/// A list that is being filled with one item for each number of several values, `N` in all.
#[derive(Debug)]
pub struct Gathered<T, const N: usize> {
    /// The items so far, and then zeros or null pointers.
    pub items: [T; N],
    len: usize,
}

impl<T, const N: usize> Gathered<T, N> {
    #[inline(always)]
    fn extend(mut self, items: impl Iterator<Item = T>) -> Self {
        for item in items {
            self.items[self.len] = item;
            self.len += 1;
        }
        self
    }
}

/// Starts a list of the bits of numbers, one to a word.
#[inline(always)]
pub fn words<const N: usize>() -> Gathered<u64, N> {
    Gathered { items: [0; N], len: 0 }
}

/// Starts a list of the addresses of numbers to read.
#[inline(always)]
pub fn sources<const N: usize>() -> Gathered<*const u8, N> {
    Gathered { items: [std::ptr::null(); N], len: 0 }
}

/// Starts a list of the addresses of numbers to write.
#[inline(always)]
pub fn targets<const N: usize>() -> Gathered<*mut u8, N> {
    Gathered { items: [std::ptr::null_mut(); N], len: 0 }
}

impl<const N: usize> Gathered<u64, N> {
    /// Appends the bits of each number, extended with zeros.
    #[inline(always)]
    pub fn with<V: Numbers>(self, value: &V) -> Self {
        self.extend(value.flat().iter().map(bits))
    }
}

#[inline(always)]
fn bits<T: Element>(number: &T) -> u64 {
    // SAFETY: an element has 1, 2, 4 or 8 bytes and no padding, and each arm reads it as the integer of its size.
    unsafe {
        match size_of::<T>() {
            1 => std::mem::transmute_copy::<T, u8>(number).into(),
            2 => std::mem::transmute_copy::<T, u16>(number).into(),
            4 => std::mem::transmute_copy::<T, u32>(number).into(),
            _ => std::mem::transmute_copy::<T, u64>(number),
        }
    }
}

impl<const N: usize> Gathered<*const u8, N> {
    /// Appends the address of each number.
    #[inline(always)]
    pub fn with<V: Numbers>(self, value: &V) -> Self {
        self.extend(value.flat().iter().map(|number| std::ptr::from_ref(number).cast()))
    }
}

impl<const N: usize> Gathered<*mut u8, N> {
    /// Appends the address of each number.
    #[inline(always)]
    pub fn with<V: Numbers>(self, value: &mut V) -> Self {
        let count = value.flat().len();
        let first = std::ptr::from_mut(value).cast::<V::Element>();
        self.extend((0..count).map(|position| first.wrapping_add(position).cast()))
    }
}
