//! Why parts cannot give the bits of the whole.

use super::Error;

/// What is wrong with a [`Part`](crate::Part), or with the [`Edge`](crate::model::Edge) of a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum PartError {
    /// No part has some of the rows.
    #[error("rows {start}..{end} are missing")]
    #[non_exhaustive]
    Gap {
        /// The first such row.
        start: u64,
        /// The next row that is not missing, or the end of the rows.
        end: u64,
    },
    /// Two parts have some of the same rows.
    #[error("row {row} is in two of them")]
    #[non_exhaustive]
    Overlap {
        /// The first such row.
        row: u64,
    },
    /// A part has rows that the whole does not.
    #[error("one ends at row {end}, and the whole can have only {rows} rows")]
    #[non_exhaustive]
    PastTheEnd {
        /// The row after its last.
        end: u64,
        /// The rows of the whole, or the most that any whole can have.
        rows: u64,
    },
    /// Two parts are not of one computation, or a result was asked for as something that it is not.
    #[error("they differ in {what}: {found} against {expected}")]
    #[non_exhaustive]
    Mismatch {
        /// What differs, such as `the program`.
        what: &'static str,
        /// What the newer part has, or what was asked for.
        found: String,
        /// What the others have.
        expected: String,
    },
    /// A part of a block that is reduced as one column starts within one of the block's rows.
    #[error("a block of {columns} columns cannot start at element {first_row}, which is within one of its rows")]
    #[non_exhaustive]
    SplitBlock {
        /// The elements before it.
        first_row: u64,
        /// The columns of the block.
        columns: usize,
    },
    /// The offsets of a row that has to move to another part decrease, or pass the end of their entries.
    #[error("`{argument}` is out of order or out of range in row {row}")]
    #[non_exhaustive]
    Offsets {
        /// The offsets.
        argument: &'static str,
        /// The row, counted in the whole.
        row: u64,
    },
    /// Bytes are not what `to_bytes` wrote.
    #[error("the bytes are damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// What gave that away.
        cause: &'static str,
    },
    /// Bytes are in a version of the format that this release cannot read.
    #[error("the bytes are in version {found} of the format, and this release reads version {supported}")]
    #[non_exhaustive]
    Version {
        /// Their version.
        found: u64,
        /// The version that this release writes.
        supported: u64,
    },
}

impl PartError {
    /// Fails with [`Mismatch`](Self::Mismatch) unless two things are equal.
    pub(crate) fn expect_same<T>(what: &'static str, found: &T, expected: &T) -> Result<(), Self>
    where
        T: PartialEq + std::fmt::Debug + ?Sized,
    {
        if found == expected {
            return Ok(());
        }
        Err(Self::Mismatch { what, found: format!("{found:?}"), expected: format!("{expected:?}") })
    }
}

impl From<PartError> for Error {
    fn from(cause: PartError) -> Self {
        Error::Part { cause }
    }
}
