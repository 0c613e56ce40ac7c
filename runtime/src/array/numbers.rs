//! Taking scalars and nested arrays apart into their numbers.

use super::Element;

/// An element, or nested arrays of one.
pub trait Numbers: Sealed {
    /// The type of each number.
    type Element: Element;

    /// The numbers in row-major order.
    fn flat(&self) -> &[Self::Element] {
        // SAFETY: nested arrays are contiguous, and elements have no padding.
        unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of_val(self) / size_of::<Self::Element>())
        }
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

/// One item for each number of several values, `N` in all.
#[derive(Debug)]
pub struct Gathered<T, const N: usize> {
    /// The items so far, and then filler.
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

/// Starts a list of numbers' bits.
#[inline(always)]
pub fn words<const N: usize>() -> Gathered<u64, N> {
    Gathered { items: [0; N], len: 0 }
}

/// Starts a list of numbers to read.
#[inline(always)]
pub fn sources<const N: usize>() -> Gathered<*const u8, N> {
    Gathered { items: [std::ptr::null(); N], len: 0 }
}

/// Starts a list of numbers to write.
#[inline(always)]
pub fn targets<const N: usize>() -> Gathered<*mut u8, N> {
    Gathered { items: [std::ptr::null_mut(); N], len: 0 }
}

impl<const N: usize> Gathered<u64, N> {
    /// Appends the bits of each number, extended with zeros.
    #[inline(always)]
    pub fn with<V: Numbers>(self, value: &V) -> Self {
        // SAFETY: each arm reads an element as the unsigned integer of its size.
        self.extend(value.flat().iter().map(|number| unsafe {
            match size_of_val(number) {
                1 => std::mem::transmute_copy::<_, u8>(number).into(),
                2 => std::mem::transmute_copy::<_, u16>(number).into(),
                4 => std::mem::transmute_copy::<_, u32>(number).into(),
                _ => std::mem::transmute_copy::<_, u64>(number),
            }
        }))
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
