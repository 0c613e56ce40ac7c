//! A part as bytes.

use super::format::{Magic, Reader, Writer, damaged};
use super::{Field, MOST_ROWS, Part, Subject};
use crate::base::Error;
use crate::reduce::Op;

const MAGIC: Magic = *b"rjt-part";

/// An operation is stored as its position in this list.
const OPS: [Op; 3] = [Op::Sum, Op::Min, Op::Max];

impl Part {
    /// Its bytes, which any machine can read. They have a version number and a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Subject { program, method, op, fingerprint, outputs } = &self.subject;
        let mut writer = Writer::new(MAGIC);
        writer.text(program);
        writer.text(method);
        writer.choice(&OPS, op);
        writer.word(*fingerprint);
        writer.list(outputs, |writer, output| {
            writer.text(&output.name);
            writer.element_type(output.ty);
            writer.shape(&output.shape);
        });
        writer.list(&Vec::from_iter(&self.subtrees), |writer, &(&start, subtree)| {
            writer.word(start);
            writer.word(subtree.rows);
            subtree.results.iter().for_each(|result| writer.elements(result));
        });
        writer.finish()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(MAGIC, bytes)?;
        let mut part = Self::empty(Subject {
            program: reader.text()?,
            method: reader.text()?,
            op: reader.choice(&OPS)?,
            fingerprint: reader.word()?,
            outputs: reader.list(|reader| {
                Ok(Field { name: reader.text()?, ty: reader.element_type()?, shape: reader.shape()? })
            })?,
        });
        let mut earlier_end = 0;
        for _ in 0..reader.word()? {
            let start = reader.word()?;
            let rows = reader.word()?;
            let is_in_order = (earlier_end..MOST_ROWS).contains(&start) && (1..=MOST_ROWS - start).contains(&rows);
            if !is_in_order || !start.is_multiple_of(rows.next_power_of_two()) {
                return Err(damaged("some rows are not a subtree, or are out of order"));
            }
            let results = part.subject.outputs.iter().map(|output| reader.elements(output.ty, &output.shape));
            let results = results.collect::<Result<_, _>>()?;
            earlier_end = start + rows;
            part.insert(start..earlier_end, results);
        }
        reader.finish()?;
        Ok(part)
    }
}
