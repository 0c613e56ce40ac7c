//! What a kernel's survey is told. From this it guesses a row's cost and needs, before any row is computed.

use crate::LengthSource;

/// One number that a survey reads, as the low bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// One of the uniform words.
    Word(usize),
    /// The length of a table or a slice.
    Length(LengthSource),
    /// An integer or a `bool` of the row.
    Input {
        /// The position among the inputs.
        input: usize,
        /// Which of its numbers, counted row-major.
        column: usize,
    },
}
