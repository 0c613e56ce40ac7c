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

/// A list that is being filled with the bits of each number of several values, `N` in all.
#[derive(Debug)]
pub struct Gathered<const N: usize> {
    /// The bits so far, and then zeros.
    pub items: [u64; N],
    len: usize,
}

/// Starts a list of the bits of numbers, one to a word.
#[inline(always)]
pub fn words<const N: usize>() -> Gathered<N> {
    Gathered { items: [0; N], len: 0 }
}

impl<const N: usize> Gathered<N> {
    /// Appends the bits of each number, extended with zeros.
    #[inline(always)]
    pub fn with<V: Numbers>(mut self, value: &V) -> Self {
        for number in value.flat() {
            // SAFETY: an element is a number.
            self.items[self.len] = unsafe { bits(number) };
            self.len += 1;
        }
        self
    }
}

/// The bits of a number, extended with zeros.
///
/// # Safety
///
/// `T` must have 1, 2, 4 or 8 bytes, and no padding.
#[inline(always)]
pub(crate) unsafe fn bits<T: Copy>(number: &T) -> u64 {
    // SAFETY: each arm reads the number as the integer of its size.
    unsafe {
        match size_of::<T>() {
            1 => std::mem::transmute_copy::<T, u8>(number).into(),
            2 => std::mem::transmute_copy::<T, u16>(number).into(),
            4 => std::mem::transmute_copy::<T, u32>(number).into(),
            _ => std::mem::transmute_copy::<T, u64>(number),
        }
    }
}

/// The bits of a number of `size` bytes, extended with zeros.
///
/// # Safety
///
/// There must be one at that address, aligned.
#[inline]
pub(crate) unsafe fn read_bits(address: *const u8, size: usize) -> u64 {
    // SAFETY: as the caller promises.
    unsafe {
        match size {
            1 => address.read().into(),
            2 => address.cast::<u16>().read().into(),
            4 => address.cast::<u32>().read().into(),
            _ => address.cast::<u64>().read(),
        }
    }
}

/// The reverse of [`read_bits`].
///
/// # Safety
///
/// The address must be writable and aligned, for a number of that size.
#[inline]
pub(crate) unsafe fn write_bits(address: *mut u8, size: usize, bits: u64) {
    // SAFETY: as the caller promises.
    unsafe {
        match size {
            1 => address.write(bits as u8),
            2 => address.cast::<u16>().write(bits as u16),
            4 => address.cast::<u32>().write(bits as u32),
            _ => address.cast::<u64>().write(bits),
        }
    }
}
