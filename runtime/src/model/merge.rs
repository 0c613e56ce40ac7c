//! Merging the passes over parts of the data.

use std::marker::PhantomData;

use super::{LEAF_ROWS, Sums};
use crate::base::Error;
use crate::reduce::Reduce;

/// Merges the results of a pass over consecutive parts of the rows. It gives the bits of one pass over all of them.
///
/// It is [`rowjet_runtime::Merge`](crate::Merge) for a whole result, with one more rule: a part must start at a
/// multiple of [`LEAF_ROWS`]. It always works to give every part but the last the same number of rows, if that is a
/// power of two and at least [`LEAF_ROWS`]. For parts of any length, in any order, there is [`Share`](super::Share).
///
/// ```
/// use rowjet_runtime::model::{Merge, Order2};
/// use rowjet_runtime::{Device, Error, Model};
///
/// fn order2(parts: &[Model<'_>], device: &Device, coefficients: &[f64]) -> Result<Order2, Error> {
///     let mut whole = Merge::<Order2>::new();
///     for part in parts {
///         whole.push(part.rows(), &*part.order2(device, coefficients)?)?;
///     }
///     whole.finish()
/// }
///
/// assert_eq!(order2(&[], &Device::from_env()?, &[])?.value, 0.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Merge<S> {
    /// Merges the results as flat lists of numbers.
    entries: crate::Merge<f64>,
    /// The number of coefficients in the first part, which every other must have.
    coefficients: Option<usize>,
    sums: PhantomData<S>,
}

impl<S: Sums> Merge<S> {
    /// Starts with no rows.
    pub fn new() -> Self {
        let entries = crate::Merge::new(Reduce::SUM).expect("only a strict sum cannot be merged");
        Self { entries, coefficients: None, sums: PhantomData }
    }

    /// Adds the result of the next `rows` rows. After an error the merge is as it was.
    pub fn push(&mut self, rows: usize, result: &S) -> Result<(), Error> {
        let coefficients = result.coefficient_count();
        let first_row = self.rows();
        if let Some(expected) = self.coefficients.filter(|&expected| expected != coefficients) {
            return Err(Error::MergeShape { shape: vec![coefficients], expected: vec![expected] });
        }
        if rows > 0 && !first_row.is_multiple_of(LEAF_ROWS as u64) {
            return Err(Error::SplitLeaf { first_row, leaf_rows: LEAF_ROWS });
        }
        self.entries.push(rows, &result.to_entries())?;
        self.coefficients = Some(coefficients);
        Ok(())
    }

    /// The rows so far.
    pub fn rows(&self) -> u64 {
        self.entries.rows()
    }

    /// The result of all the rows. If nothing was pushed, it is the result of no rows and no coefficients.
    pub fn finish(self) -> Result<S, Error> {
        let entries: Vec<f64> = self.entries.finish()?.into_iter().collect();
        Ok(S::from_entries(&entries, self.coefficients.unwrap_or(0), 1))
    }
}

impl<S: Sums> Default for Merge<S> {
    fn default() -> Self {
        Self::new()
    }
}
