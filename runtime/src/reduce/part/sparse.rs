//! A sum of `f64` arrays of which each part has its own few entries.
//!
//! It is packed as words: each entry's position in row-major order, and then its bits. The positions ascend. An entry that
//! is left out is +0, and adding that changes no sum, since none is -0.

use rowjet_abi::ElementType;

use crate::array::Packed;
use crate::base::with_standard_floats;

pub(crate) fn pack(entries: impl Iterator<Item = (u64, f64)>) -> Packed {
    Packed::of_words(ElementType::U64, entries.flat_map(|(position, value)| [position, value.to_bits()]).collect())
}

pub(crate) fn entries(packed: &Packed) -> impl Iterator<Item = (u64, f64)> {
    packed.words().as_chunks().0.iter().map(|&[position, bits]| (position, f64::from_bits(bits)))
}

/// The sum, with every entry that either has.
pub(crate) fn add(left: &Packed, right: &Packed) -> Packed {
    let mut left = entries(left).peekable();
    let mut right = entries(right).peekable();
    let sums = std::iter::from_fn(|| {
        let position = left.peek().into_iter().chain(right.peek()).map(|&(position, _)| position).min()?;
        let terms = [left.next_if(|entry| entry.0 == position), right.next_if(|entry| entry.0 == position)];
        terms.into_iter().flatten().reduce(|(_, left), (_, right)| (position, left + right))
    });
    with_standard_floats(|| pack(sums))
}

/// Whether some words are the entries of an array that has so many.
pub(super) fn is_valid(packed: &Packed, len: usize) -> bool {
    let positions = entries(packed).map(|(position, _)| position).chain([len as u64]);
    packed.len().is_multiple_of(2) && positions.is_sorted_by(|a, b| a < b)
}
