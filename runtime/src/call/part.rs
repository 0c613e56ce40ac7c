//! Reducing a call's rows as some of the rows of a larger whole.

use std::ops::Range;

use super::Call;
use crate::array::{Packed, ViewMut, element_count};
use crate::base::{Error, Evaluated, PartError, Placement, evaluated};
use crate::device::Device;
use crate::job::Work;
use crate::reduce::part::{Field, MOST_ROWS, Subject, covering_subtrees, rows_within};
use crate::reduce::{Part, Reduce};

impl Call<'_> {
    /// Reduces the rows as those of a whole from `first_row` on. `updates` are the arguments that are updated.
    ///
    /// A reduction [per column](Reduce::per_column) counts rows along the batch's first axis, and any other counts all
    /// the elements of the batch.
    pub fn part(
        &self,
        device: &Device,
        reduce: Reduce,
        first_row: u64,
        updates: &mut [ViewMut<'_>],
    ) -> Result<Evaluated<Part>, Error> {
        if reduce.strict {
            return Err(Error::StrictMerge);
        }
        let kept = reduce.kept(self.batch());
        let columns = element_count(kept)?;
        let count = element_count(&self.batch()[..self.batch().len() - kept.len()])?;
        let rows = rows_within(first_row, count, MOST_ROWS / columns.max(1) as u64)?;
        // A tile of a block may have to lie within one of its rows.
        let block_columns = self.arguments.width();
        if !reduce.per_column && count > 0 && !first_row.is_multiple_of(block_columns as u64) {
            return Err(PartError::SplitBlock { first_row, columns: block_columns }.into());
        }

        let subject = self.subject(reduce);
        let mut reduce_subtree = |subtree: &Range<u64>| {
            let window = (subtree.start - first_row) as usize..(subtree.end - first_row) as usize;
            let mut results = subject.zeros()?;
            let placement = self.reduce_window(device, reduce, window, &mut results, updates);
            Ok::<_, Error>((results, placement.map_err(|error| error.after_rows(first_row * columns as u64))?))
        };
        let mut part = Part::empty(subject.clone());
        let mut placements = Vec::new();
        for subtree in covering_subtrees(rows.clone(), false) {
            let (results, placement) = reduce_subtree(&subtree)?;
            placements.push((subtree.end - subtree.start, placement));
            part.insert(subtree, results);
        }
        let placement = match placements.into_iter().max_by_key(|&(rows, _)| rows) {
            Some((_, of_the_largest)) => of_the_largest,
            // A call with no rows is still checked, and runs somewhere.
            None => reduce_subtree(&rows)?.1,
        };
        Ok(evaluated(part, placement))
    }

    fn subject(&self, reduce: Reduce) -> Subject {
        let kernel = self.arguments.kernel;
        let outputs = kernel.signature.results().iter().map(|output| {
            let shape = [reduce.kept(self.batch()), &self.arguments.output_dims(output)].concat();
            Field::dense(output.name, output.ty, shape)
        });
        Subject {
            program: kernel.name.into(),
            method: if reduce.per_column { "per column" } else { "all rows" }.into(),
            op: reduce.op,
            fingerprint: 0,
            outputs: outputs.collect(),
        }
    }

    fn reduce_window(
        &self,
        device: &Device,
        reduce: Reduce,
        window: Range<usize>,
        results: &mut [Packed],
        updates: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let updates = updates.iter_mut().map(ViewMut::reborrow_mut);
        let mut outputs: Vec<_> = results.iter_mut().map(Packed::view_mut).chain(updates).collect();
        Ok(self.run_window(device, &self.arguments, Work::Reduce(reduce), Some(window), &mut outputs)?.placement())
    }
}
