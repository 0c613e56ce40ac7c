//! Merging the passes over parts of the data.

use std::marker::PhantomData;

use super::{LEAF_ROWS, Sums};
use crate::base::Error;
use crate::reduce::Reduce;

/// Merges one pass over consecutive parts of the rows, to the bits of that pass over all of them.
///
/// It is [`rowjet_runtime::Merge`](crate::Merge) for a whole result, and a part must also hold whole leaves. One power
/// of two that is at least [`LEAF_ROWS`], for every part but the last, always works.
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
    records: crate::Merge<f64>,
    /// Those of the first part.
    coefficients: Option<usize>,
    sums: PhantomData<S>,
}

impl<S: Sums> Merge<S> {
    /// Starts with no rows.
    pub fn new() -> Self {
        let records = crate::Merge::new(Reduce::SUM).expect("only a strict sum cannot be merged");
        Self { records, coefficients: None, sums: PhantomData }
    }

    /// Adds the result of the next `rows` rows. After an error the merge is as it was.
    pub fn push(&mut self, rows: usize, result: &S) -> Result<(), Error> {
        let ((record, coefficients), first_row) = (result.to_record(), self.rows());
        if let Some(expected) = self.coefficients.filter(|&expected| expected != coefficients) {
            return Err(Error::MergeShape { shape: vec![coefficients], expected: vec![expected] });
        }
        if rows > 0 && !first_row.is_multiple_of(LEAF_ROWS as u64) {
            return Err(Error::SplitLeaf { first_row, leaf_rows: LEAF_ROWS });
        }
        self.records.push(rows, &record)?;
        self.coefficients = Some(coefficients);
        Ok(())
    }

    /// The rows so far.
    pub fn rows(&self) -> u64 {
        self.records.rows()
    }

    /// The result of all the rows. If nothing was pushed, it is the result of no rows and no coefficients.
    pub fn finish(self) -> Result<S, Error> {
        let record: Vec<f64> = self.records.finish()?.into_iter().collect();
        Ok(S::from_record(&record, self.coefficients.unwrap_or(0)))
    }
}

impl<S: Sums> Default for Merge<S> {
    fn default() -> Self {
        Self::new()
    }
}
