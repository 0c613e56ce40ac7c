//! The rows of a leaf that lie in more than one part, and which are brought together once.

use std::ops::Range;

use rowjet_abi::{Access, ElementType};

use super::{Data, LEAF_ROWS, Model, Source, Term, Viewable};
use crate::array::{Packed, View};
use crate::base::{Error, PartError};
use crate::reduce::part::format::{Magic, Reader, Writer, damaged};
use crate::reduce::part::{MOST_ROWS, rows_within};
use crate::resident::packed_on_host;

const MAGIC: Magic = *b"rjt-edge";

/// A copy of the rows of a part that come before its first leaf starts, from [`Model::edge`].
///
/// A leaf's rows are summed in order, so they must all be in one place. The [`Share`](super::Share) of the part that has
/// its first row takes the others from these.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Counted in the whole.
    rows: Range<u64>,
    common: Common,
    /// Each of the model's arrays, with a value for every row. Offsets count from 0.
    arrays: Vec<Packed>,
    /// The rows' entries of each table that belongs to a ragged slice.
    entries: Vec<Packed>,
}

/// What the rows of a leaf have in common, and so do not take along. All but the program are hashes.
#[derive(Clone, Debug, Default)]
struct Common {
    program: String,
    bindings: u64,
    uniforms: u64,
    tables: u64,
}

impl Edge {
    /// Its rows, counted in the whole. There are none if its part starts at a multiple of [`LEAF_ROWS`].
    pub fn rows(&self) -> Range<u64> {
        self.rows.clone()
    }

    /// Its bytes, which any machine can read. They have a version number and a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Common { program, bindings, uniforms, tables } = &self.common;
        let mut writer = Writer::new(MAGIC);
        writer.word(self.rows.start);
        writer.word(self.rows.end - self.rows.start);
        writer.text(program);
        [bindings, uniforms, tables].into_iter().for_each(|&hash| writer.word(hash));
        writer.list(&self.arrays, Writer::array);
        writer.list(&self.entries, Writer::array);
        writer.finish()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(MAGIC, bytes)?;
        let start = reader.word()?;
        let count = reader.word()?;
        if start > MOST_ROWS || count > start.next_multiple_of(LEAF_ROWS as u64) - start {
            return Err(damaged("the rows go past the end of their leaf"));
        }
        let edge = Self {
            rows: start..start + count,
            common: Common {
                program: reader.text()?,
                bindings: reader.word()?,
                uniforms: reader.word()?,
                tables: reader.word()?,
            },
            arrays: reader.list(Reader::array)?,
            entries: reader.list(Reader::array)?,
        };
        reader.finish()?;
        Ok(edge)
    }

    fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Adds the rows that follow these.
    fn append(&mut self, next: &Edge, model: &Model<'_>) -> Result<(), Error> {
        self.common.expect_same(&next.common)?;
        if (next.arrays.len(), next.entries.len()) != (self.arrays.len(), self.entries.len()) {
            return Err(damaged("the arrays are not those of the bindings"));
        }
        for ((own, more), array) in self.arrays.iter_mut().zip(&next.arrays).zip(&model.arrays) {
            let is_offsets = array.operand.is_some_and(|operand| operand.access == Access::Offsets);
            if more.shape().first() != Some(&(next.len() + usize::from(is_offsets))) {
                return Err(damaged("an array does not have the edge's rows"));
            }
            *own = if is_offsets { continue_offsets(own, more)? } else { concatenate(own, more)? };
        }
        for (own, more) in self.entries.iter_mut().zip(&next.entries) {
            *own = concatenate(own, more)?;
        }
        self.rows.end = next.rows.end;
        Ok(())
    }
}

impl Common {
    fn of(model: &Model<'_>) -> Result<Self, Error> {
        let mut bindings = Writer::new(MAGIC);
        bindings.word(model.coefficients as u64);
        for variable in &model.variables {
            bindings.shape(&match variable.term {
                Term::Linear { matrix, first } => vec![first, model.matrices[matrix].array],
                Term::Free(index) => vec![index],
                Term::Fixed => vec![],
            });
            bindings.shape(variable.offset.as_slice());
        }
        let mut uniforms = Writer::new(MAGIC);
        uniforms.list(&model.uniforms, |writer, &word| writer.word(word));
        let mut tables = Writer::new(MAGIC);
        for (_, table) in model.tables.iter().enumerate().filter(|&(table, _)| model.offsets_of(table).is_none()) {
            tables.array(&packed_on_host(&table.view())?);
        }
        Ok(Self {
            program: model.program.name.into(),
            bindings: bindings.checksum(),
            uniforms: uniforms.checksum(),
            tables: tables.checksum(),
        })
    }

    fn expect_same(&self, other: &Self) -> Result<(), PartError> {
        PartError::expect_same("the program", &other.program, &self.program)?;
        PartError::expect_same("the hash of the bindings", &other.bindings, &self.bindings)?;
        PartError::expect_same("the hash of the uniforms", &other.uniforms, &self.uniforms)?;
        PartError::expect_same("the hash of the tables", &other.tables, &self.tables)
    }
}

impl<'a> Model<'a> {
    /// The rows that this model must hand on, as the part of a whole that starts at `first_row`.
    ///
    /// They are those before the next multiple of [`LEAF_ROWS`], and do not depend on the coefficients.
    pub fn edge(&self, first_row: u64) -> Result<Edge, Error> {
        let rows = rows_within(first_row, self.rows, MOST_ROWS)?;
        let end = rows.end.min(first_row.next_multiple_of(LEAF_ROWS as u64));
        self.copy_rows(0..(end - first_row) as usize, first_row)
    }

    /// A model of one leaf of the whole. This one, which starts at `first_row`, ends within it, and `edges` have the rest.
    pub(super) fn complete_leaf(&self, first_row: u64, leaf: Range<u64>, edges: &[Edge]) -> Result<Model<'a>, Error> {
        let mut rows = self.copy_rows((leaf.start - first_row) as usize..self.rows, first_row)?;
        let mut needed: Vec<&Edge> = edges.iter().filter(|it| it.len() > 0 && leaf.contains(&it.rows.start)).collect();
        needed.sort_by_key(|edge| edge.rows.start);
        for edge in needed {
            match edge.rows {
                Range { start, .. } if start < rows.rows.end => Err(PartError::Overlap { row: start }),
                Range { start, .. } if start > rows.rows.end => {
                    Err(PartError::Gap { start: rows.rows.end, end: start })
                }
                Range { end, .. } if end > leaf.end => Err(PartError::PastTheEnd { end, rows: leaf.end }),
                _ => Ok(()),
            }?;
            rows.append(edge, self)?;
        }
        if rows.rows.end < leaf.end {
            return Err(PartError::Gap { start: rows.rows.end, end: leaf.end }.into());
        }
        let count = rows.len();
        let mut tables = self.tables.clone();
        let ragged = tables.iter_mut().enumerate().filter(|&(table, _)| self.offsets_of(table).is_some());
        ragged.zip(rows.entries).for_each(|((_, table), entries)| *table = Data::of(entries));
        Ok(Model { rows: count, ..self.with_data(rows.arrays.into_iter().map(Data::of).collect(), tables) })
    }

    /// A copy of some rows. The model's own first row is `first_row` in the whole.
    fn copy_rows(&self, rows: Range<usize>, first_row: u64) -> Result<Edge, Error> {
        let in_whole = first_row + rows.start as u64..first_row + rows.end as u64;
        let mut copy = Edge { rows: in_whole, common: Common::default(), arrays: Vec::new(), entries: Vec::new() };
        if rows.is_empty() {
            return Ok(copy);
        }
        PartError::expect_same(
            "whether a part that splits a leaf has only dense terms",
            &(self.fused_orders > 0),
            &true,
        )?;
        copy.common = Common::of(self)?;
        for array in &self.arrays {
            let mut view = array.view(self.program.orders[0].kernel)?;
            view.layout = view.layout.broadcast(&[&[self.rows], &array.dims[..]].concat())?;
            copy.arrays.push(packed_on_host(&view.rows(rows.clone()))?);
        }
        for (table, data) in self.tables.iter().enumerate() {
            if let Some(array) = self.offsets_of(table) {
                let bad_row = |row: usize| PartError::Offsets {
                    argument: self.arrays[array].name,
                    row: copy.rows.start + row as u64,
                };
                let entries = data.view();
                let ranges = entry_ranges(&copy.arrays[array], entries.shape()[0]).map_err(bad_row)?;
                copy.entries.push(gather(&entries, &ranges)?);
            }
        }
        for (copied, array) in copy.arrays.iter_mut().zip(&self.arrays) {
            if array.operand.is_some_and(|operand| operand.access == Access::Offsets) {
                *copied = offsets_from_zero(copied)?;
            }
        }
        Ok(copy)
    }

    /// Which of the arrays has the offsets of a table, if that belongs to a ragged slice.
    fn offsets_of(&self, table: usize) -> Option<usize> {
        let input = self.program.orders[0].kernel.signature.tables[table].offsets?;
        match self.inputs[input] {
            Source::Array(array) => Some(array),
            Source::Variables(_) => None,
        }
    }
}

impl Viewable for Packed {
    fn view(&self) -> View<'_> {
        Packed::view(self)
    }
}

/// Each row's entries, from its start and end. The error is the first row that has none among so many.
fn entry_ranges(pairs: &Packed, entries: usize) -> Result<Vec<Range<usize>>, usize> {
    let range = |(row, &[start, end]): (usize, &[u64; 2])| match start <= end && end <= entries as u64 {
        true => Ok(start as usize..end as usize),
        false => Err(row),
    };
    pairs.words().as_chunks().0.iter().enumerate().map(range).collect()
}

/// The entries of each row in turn. Rows share theirs if one pair of offsets serves them all.
fn gather(entries: &View<'_>, ranges: &[Range<usize>]) -> Result<Packed, Error> {
    let start = ranges[0].start;
    let reached = packed_on_host(&entries.rows(start..ranges[ranges.len() - 1].end))?;
    let entry_shape = &entries.shape()[1..];
    let entry_bytes = entry_shape.iter().product::<usize>() * entries.size();
    let count = ranges.iter().map(Range::len).sum();
    let mut gathered = Packed::zeros(entries.ty, &[&[count], entry_shape].concat())?;
    let bytes =
        |range: &Range<usize>| &reached.bytes()[(range.start - start) * entry_bytes..][..range.len() * entry_bytes];
    gathered.bytes_mut().iter_mut().zip(ranges.iter().flat_map(bytes)).for_each(|(to, &from)| *to = from);
    Ok(gathered)
}

/// The offsets of rows that have been [gathered](gather), from each one's start and end before.
fn offsets_from_zero(pairs: &Packed) -> Result<Packed, Error> {
    let mut offsets = Packed::zeros(ElementType::Usize, &[pairs.shape()[0] + 1])?;
    let words = offsets.words_mut();
    for (row, [start, end]) in pairs.words().as_chunks().0.iter().enumerate() {
        words[row + 1] = words[row] + (end - start);
    }
    Ok(offsets)
}

/// The offsets of some rows and of those after them, where both count from 0.
fn continue_offsets(first: &Packed, second: &Packed) -> Result<Packed, Error> {
    let mut joined = concatenate(first, &Packed::copy_of(&second.view().rows(1..second.shape()[0]))?)?;
    let earlier_entries = first.words()[first.len() - 1];
    joined.words_mut()[first.len()..].iter_mut().for_each(|offset| *offset = offset.saturating_add(earlier_entries));
    Ok(joined)
}

/// Joins two arrays along their first axis.
fn concatenate(first: &Packed, second: &Packed) -> Result<Packed, Error> {
    PartError::expect_same("the type of an argument", &second.ty(), &first.ty())?;
    let (count, dims) = second.shape().split_first().ok_or_else(|| damaged("an array has no axis"))?;
    PartError::expect_same("the shape of an argument in a row", dims, &first.shape()[1..])?;
    let mut joined = Packed::zeros(first.ty(), &[&[first.shape()[0] + count], dims].concat())?;
    let (left, right) = joined.bytes_mut().split_at_mut(first.bytes().len());
    left.copy_from_slice(first.bytes());
    right.copy_from_slice(second.bytes());
    Ok(joined)
}
