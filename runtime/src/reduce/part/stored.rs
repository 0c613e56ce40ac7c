//! A part as bytes.

use rowjet_abi::ElementType;

use super::format::{Magic, Reader, Writer, damaged};
use super::{Field, MOST_ROWS, Part, Subject, sparse};
use crate::array::Packed;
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
            writer.choice(&[false, true], &output.is_sparse);
            writer.shape(&output.shape);
        });
        writer.list(&Vec::from_iter(&self.subtrees), |writer, &(&start, subtree)| {
            writer.word(start);
            writer.word(subtree.rows);
            for (result, output) in subtree.results.iter().zip(outputs) {
                if output.is_sparse {
                    writer.word(result.len() as u64);
                }
                writer.elements(result);
            }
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
            outputs: reader.list(Field::read)?,
        });
        let mut earlier_end = 0;
        for _ in 0..reader.word()? {
            let start = reader.word()?;
            let rows = reader.word()?;
            let is_in_order = (earlier_end..MOST_ROWS).contains(&start) && (1..=MOST_ROWS - start).contains(&rows);
            if !is_in_order || !start.is_multiple_of(rows.next_power_of_two()) {
                return Err(damaged("some rows are not a subtree, or are out of order"));
            }
            let results = part.subject.outputs.iter().map(|output| output.read_result(&mut reader));
            let results = results.collect::<Result<_, _>>()?;
            earlier_end = start + rows;
            part.insert(start..earlier_end, results);
        }
        reader.finish()?;
        Ok(part)
    }
}

impl Field {
    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let name = reader.text()?;
        Ok(Self { name, ty: reader.element_type()?, is_sparse: reader.choice(&[false, true])?, shape: reader.shape()? })
    }

    fn read_result(&self, reader: &mut Reader<'_>) -> Result<Packed, Error> {
        if !self.is_sparse {
            let result = reader.elements(self.ty, &self.shape)?;
            // A fold reads them as Rust's `bool`.
            let is_valid = self.ty != ElementType::Bool || result.bytes().iter().all(|&byte| byte <= 1);
            return if is_valid { Ok(result) } else { Err(damaged("a `bool` is neither 0 nor 1")) };
        }
        let words = reader.word()? as usize;
        let entries = reader.elements(ElementType::U64, &[words])?;
        let is_valid = sparse::is_valid(&entries, self.shape.iter().product());
        if is_valid { Ok(entries) } else { Err(damaged("sparse entries are out of order or out of range")) }
    }
}
