//! The partial result of any rows, which is kept as the results of the subtrees that cover them.

pub(crate) mod format;
pub(crate) mod sparse;
mod stored;
mod whole;

use std::collections::BTreeMap;
use std::ops::Range;

use rowjet_abi::ElementType;
pub use whole::Whole;

use super::Op;
use super::fold::Fold;
use crate::array::Packed;
use crate::base::{CpuPath, Error, PartError, with_standard_floats};

/// The rows in the largest tree whose rows a `u64` can count.
pub(crate) const MOST_ROWS: u64 = 1 << 63;

/// The partial result of a reduction, or of a model's pass, over some of the rows of a whole.
///
/// Parts may have any lengths, come from any devices or machines, and be joined in any order. The result has the bits
/// of one call over all the rows. A part comes from a generated method such as `order1_part`, or from a model's
/// [`Share`](crate::model::Share).
///
/// ```
/// use rowjet_runtime::{Error, Part};
///
/// /// The sum of the output `value`, from what each worker has sent.
/// fn total(messages: &[Vec<u8>], rows: u64) -> Result<f64, Error> {
///     let mut joined = Part::from_bytes(&messages[0])?;
///     for message in &messages[1..] {
///         joined.join(Part::from_bytes(message)?)?;
///     }
///     Ok(joined.finish(rows)?.output::<f64>("value")?[[]])
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Part {
    subject: Subject,
    /// By their first rows. No two overlap, and no two are the halves of a larger subtree.
    subtrees: BTreeMap<u64, Subtree>,
}

/// What is computed. Parts can be joined only if theirs are the same.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    /// A reduction's kernel, or a model's program.
    pub program: String,
    /// Which reduction or pass it is.
    pub method: String,
    pub op: Op,
    /// A hash of what a pass was given. That of a reduction is 0.
    pub fingerprint: u64,
    pub outputs: Vec<Field>,
}

/// One output of a reduction or a pass.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub ty: ElementType,
    pub shape: Vec<usize>,
    /// Whether its results are [`sparse`]. It is then a sum of `f64`.
    pub is_sparse: bool,
}

impl Field {
    pub fn dense(name: &str, ty: ElementType, shape: Vec<usize>) -> Self {
        Self { name: name.into(), ty, shape, is_sparse: false }
    }
}

#[derive(Clone, Debug)]
struct Subtree {
    /// A power of two, unless the whole ends within the subtree.
    rows: u64,
    /// One for each of the outputs.
    results: Vec<Packed>,
}

impl Part {
    pub(crate) fn empty(subject: Subject) -> Self {
        Self { subject, subtrees: BTreeMap::new() }
    }

    /// Adds another part's rows. They need not be next to this one's. After an error this part is as it was.
    pub fn join(&mut self, other: Part) -> Result<(), Error> {
        self.subject.expect_same(&other.subject)?;
        let overlap = other.subtrees.iter().find_map(|(&start, subtree)| self.first_in(start..start + subtree.rows));
        if let Some(row) = overlap {
            return Err(PartError::Overlap { row }.into());
        }
        for (start, subtree) in other.subtrees {
            self.insert(start..start + subtree.rows, subtree.results);
        }
        Ok(())
    }

    /// The rows that it has, in order. No range ends where the next starts.
    pub fn rows(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (&start, subtree) in &self.subtrees {
            match ranges.last_mut().filter(|last| last.end == start) {
                Some(last) => last.end += subtree.rows,
                None => ranges.push(start..start + subtree.rows),
            }
        }
        ranges
    }

    /// The result of a whole of so many rows. It is an error unless this part has exactly those.
    pub fn finish(self, rows: u64) -> Result<Whole, Error> {
        let ranges = self.rows();
        if let Some(last) = ranges.last().filter(|last| last.end > rows) {
            return Err(PartError::PastTheEnd { end: last.end, rows }.into());
        }
        let first_missing = ranges.first().filter(|first| first.start == 0).map_or(0, |first| first.end);
        if first_missing < rows {
            let end = ranges.iter().map(|range| range.start).find(|&start| start > first_missing).unwrap_or(rows);
            return Err(PartError::Gap { start: first_missing, end }.into());
        }
        // The subtrees now shrink from left to right, so each is joined with all that follow it.
        let mut total = self.subject.identity()?;
        for mut subtree in self.subtrees.into_values().rev() {
            self.subject.combine(&mut subtree.results, &total);
            total = subtree.results;
        }
        Ok(Whole { subject: self.subject, results: total })
    }

    /// Adds the results of a subtree whose rows are new, and joins it with its sibling for as long as that is here.
    pub(crate) fn insert(&mut self, rows: Range<u64>, results: Vec<Packed>) {
        let mut start = rows.start;
        let mut subtree = Subtree { rows: rows.end - rows.start, results };
        while subtree.rows.is_power_of_two() {
            let sibling_start = start ^ subtree.rows;
            let mut sibling = match self.subtrees.entry(sibling_start) {
                std::collections::btree_map::Entry::Occupied(it) if it.get().rows == subtree.rows => it.remove(),
                _ => break,
            };
            if sibling_start < start {
                start = sibling_start;
                std::mem::swap(&mut subtree, &mut sibling);
            }
            self.subject.combine(&mut subtree.results, &sibling.results);
            subtree.rows += sibling.rows;
        }
        self.subtrees.insert(start, subtree);
    }

    /// The first of some rows that it has.
    fn first_in(&self, rows: Range<u64>) -> Option<u64> {
        let earlier = self.subtrees.range(..=rows.start).next_back();
        match earlier.is_some_and(|(start, subtree)| start + subtree.rows > rows.start) {
            true => Some(rows.start),
            false => self.subtrees.range(rows).next().map(|(&start, _)| start),
        }
    }
}

impl Subject {
    fn expect_same(&self, other: &Self) -> Result<(), PartError> {
        PartError::expect_same("the program", &other.program, &self.program)?;
        PartError::expect_same("the reduction or pass", &other.method, &self.method)?;
        PartError::expect_same("the reduction or pass", &other.op, &self.op)?;
        PartError::expect_same("the number of outputs", &other.outputs.len(), &self.outputs.len())?;
        for (found, expected) in other.outputs.iter().zip(&self.outputs) {
            PartError::expect_same("the name of an output", &found.name, &expected.name)?;
            PartError::expect_same(
                "the type of an output",
                &(found.ty, found.is_sparse),
                &(expected.ty, expected.is_sparse),
            )?;
            PartError::expect_same("the shape of an output", &found.shape, &expected.shape)?;
        }
        let what = "the hash of the coefficients, the direction and the number of rows";
        PartError::expect_same(what, &other.fingerprint, &self.fingerprint)
    }

    /// Memory for each output.
    pub fn zeros(&self) -> Result<Vec<Packed>, Error> {
        let zeros = |output: &Field| match output.is_sparse {
            true => Ok(sparse::pack(std::iter::empty())),
            false => Packed::zeros(output.ty, &output.shape),
        };
        self.outputs.iter().map(zeros).collect()
    }

    /// The results of no rows.
    fn identity(&self) -> Result<Vec<Packed>, Error> {
        let mut results = self.zeros()?;
        for result in results.iter_mut().filter(|result| result.len() > 0) {
            // SAFETY: the array is aligned, and has this many elements of the fold's type.
            unsafe { self.fold(result).clear(result.bytes_mut().as_mut_ptr(), result.len()) };
        }
        Ok(results)
    }

    /// Combines the results of some rows with those of the rows that follow them.
    fn combine(&self, left: &mut [Packed], right: &[Packed]) {
        for ((left, right), output) in left.iter_mut().zip(right).zip(&self.outputs).filter(|((_, it), _)| it.len() > 0)
        {
            if output.is_sparse {
                *left = sparse::add(left, right);
                continue;
            }
            assert!(left.ty() == right.ty() && left.len() == right.len());
            let fold = self.fold(left);
            // SAFETY: both arrays are aligned, and have this many elements of the fold's type.
            with_standard_floats(|| unsafe {
                fold.accumulate(left.bytes_mut().as_mut_ptr(), right.bytes().as_ptr(), 1, right.len());
            });
        }
    }

    fn fold(&self, result: &Packed) -> Fold {
        Fold::new(result.ty(), self.op, CpuPath::best())
    }
}

/// The `count` rows from `first_row` on, unless they go past the end of a whole of at most `most` rows.
pub(crate) fn rows_within(first_row: u64, count: usize, most: u64) -> Result<Range<u64>, Error> {
    let end = first_row.saturating_add(count as u64);
    let rows = most.min(MOST_ROWS);
    if end <= rows { Ok(first_row..end) } else { Err(PartError::PastTheEnd { end, rows }.into()) }
}

/// The fewest subtrees that cover some rows, in order. There are at most two of each size.
///
/// If the whole is known to end with these rows, the last subtree may be one that it ends within.
pub(crate) fn covering_subtrees(mut rows: Range<u64>, ends_the_whole: bool) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let left = rows.end.checked_sub(rows.start).filter(|&left| left > 0)?;
        // A subtree starts at a multiple of its size.
        let largest = 1 << (rows.start | MOST_ROWS).trailing_zeros();
        let size = if ends_the_whole { left } else { 1 << left.ilog2() }.min(largest);
        rows.start += size;
        Some(rows.start - size..rows.start)
    })
}
