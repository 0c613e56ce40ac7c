//! The rows of a leaf that lie in more than one part, and which are brought together once.

use std::ops::Range;

use super::portable::Portable;
use super::{Addend, LEAF_ROWS, Model};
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
    data: Portable,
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
        writer.list(&self.data.0, Writer::array);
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
            data: Portable(reader.list(Reader::array)?),
        };
        reader.finish()?;
        Ok(edge)
    }

    /// Adds the rows that must follow these.
    fn append(&mut self, next: &Edge) -> Result<(), Error> {
        let Range { start, end } = next.rows;
        if start < self.rows.end {
            return Err(PartError::Overlap { row: start }.into());
        } else if start > self.rows.end {
            return Err(PartError::Gap { start: self.rows.end, end: start }.into());
        }
        self.common.expect_same(&next.common)?;
        self.rows.end = end;
        self.data.append(&next.data)
    }
}

impl Common {
    fn of(model: &Model<'_>) -> Result<Self, Error> {
        let mut bindings = Writer::new(MAGIC);
        for (variable, predictor) in model.predictors.iter().enumerate() {
            bindings.shape(model.slice_length(variable).as_slice());
            // Each kind of term has its own count of numbers.
            bindings.list(&predictor.addends, |writer, addend| match *addend {
                Addend::Fixed(_) => writer.shape(&[]),
                Addend::Free(index) => writer.shape(&[index]),
                Addend::Sparse(ref term) => writer.shape(&[term.coefficients.start, term.coefficients.len()]),
                Addend::Linear { array, first, width } => writer.shape(&[first, width, array]),
            });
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
        self.copy_rows(first_row..rows.end.min(first_row.next_multiple_of(LEAF_ROWS as u64)), first_row)
    }

    /// A model of one leaf of the whole. This one, which starts at `first_row`, ends within it, and `edges` have the rest.
    pub(super) fn complete_leaf(&self, first_row: u64, leaf: Range<u64>, edges: &[Edge]) -> Result<Model<'a>, Error> {
        let mut joined = self.copy_rows(leaf.start..first_row + self.rows as u64, first_row)?;
        let is_needed = |edge: &&Edge| !edge.rows.is_empty() && leaf.contains(&edge.rows.start);
        let mut needed: Vec<&Edge> = edges.iter().filter(is_needed).collect();
        needed.sort_by_key(|edge| edge.rows.start);
        needed.into_iter().try_for_each(|edge| joined.append(edge))?;
        match joined.rows.end {
            end if end < leaf.end => Err(PartError::Gap { start: end, end: leaf.end }.into()),
            end if end > leaf.end => Err(PartError::PastTheEnd { end, rows: leaf.end }.into()),
            _ => joined.data.into_model(self, (leaf.end - leaf.start) as usize),
        }
    }

    /// A copy of some rows, which are counted in a whole where this model starts at `first_row`.
    fn copy_rows(&self, rows: Range<u64>, first_row: u64) -> Result<Edge, Error> {
        if rows.is_empty() {
            return Ok(Edge { rows, common: Common::default(), data: Portable::default() });
        }
        let own = self.some_rows((rows.start - first_row) as usize..(rows.end - first_row) as usize)?;
        Ok(Edge { common: Common::of(&own)?, data: Portable::of(&own, rows.start)?, rows })
    }
}
