//! Reading and checking the indices that a model is given: sparse designs, levels, and the offsets of groups.

use std::sync::Arc;

use super::binding::Data;
use super::parts::SparseTerm;
use super::staged::{Item, Lists};
use crate::array::Packed;
use crate::base::Error;
use crate::resident::packed_on_host;

/// Why a binding gives no term.
pub(super) enum Fault {
    /// The cause, for [`Error::InvalidBinding`].
    Invalid(String),
    Other(Error),
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Invalid(cause)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// A copy of a sparse design in CSR form. `first + width` must fit in a `u32`.
pub(super) fn sparse_term(
    [offsets, columns, values]: &[Data<'_>; 3],
    width: usize,
    first: usize,
) -> Result<SparseTerm, Fault> {
    let columns = list("columns", columns)?;
    let values = list("values", values)?;
    if columns.len() != values.len() {
        return Err(format!("its sparse design has {} columns and {} values", columns.len(), values.len()).into());
    }
    let offsets = bounds(offsets, values.len(), "entries of its sparse design")?;
    let columns = indices(&columns);
    let mut items = Vec::with_capacity(offsets[offsets.len() - 1] - offsets[0]);
    for (row, own) in offsets.windows(2).enumerate() {
        for (&column, &bits) in columns[own[0]..own[1]].iter().zip(&values.words()[own[0]..own[1]]) {
            let column = u32::from_ne_bytes(column);
            if column as usize >= width {
                return Err(
                    format!("row {row} of its sparse design has column {column}, but its width is {width}").into()
                );
            }
            items.push(Item { value: f64::from_bits(bits), position: first as u32 + column, leaf: 0 });
        }
    }
    let starts = offsets.iter().map(|offset| offset - offsets[0]).collect();
    Ok(SparseTerm { rows: Arc::new(Lists::new(starts, items)), first_row: 0, coefficients: first..first + width })
}

/// A factor as a sparse design, with a 1 in each row. `first + count` must fit in a `u32`.
pub(super) fn indexed_term(levels: &Data<'_>, count: usize, first: usize) -> Result<SparseTerm, Fault> {
    let levels = list("levels", levels)?;
    let mut items = Vec::with_capacity(levels.len());
    for (row, &level) in indices(&levels).iter().enumerate() {
        let level = u32::from_ne_bytes(level);
        if level as usize >= count {
            return Err(format!("row {row} has level {level}, but there are {count} levels, counted from 0").into());
        }
        items.push(Item { value: 1.0, position: first as u32 + level, leaf: 0 });
    }
    let rows = Arc::new(Lists::new((0..=items.len()).collect(), items));
    Ok(SparseTerm { rows, first_row: 0, coefficients: first..first + count })
}

/// A copy of some offsets, which must not decrease or pass the `len` things that they divide.
pub(super) fn bounds(offsets: &Data<'_>, len: usize, things: &str) -> Result<Vec<usize>, Fault> {
    let offsets: Vec<usize> = list("offsets", offsets)?.words().iter().map(|&offset| offset as usize).collect();
    if offsets.is_empty() {
        return Err(String::from("it has no offsets, but needs one more than there are rows").into());
    }
    if let Some(position) = offsets.iter().position(|&offset| offset > len) {
        return Err(format!("offset {position} is {}, which is past the {len} {things}", offsets[position]).into());
    }
    if let Some(row) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(format!("its offsets decrease in row {row}, from {} to {}", offsets[row], offsets[row + 1]).into());
    }
    Ok(offsets)
}

/// A copy of an array that must have one axis.
fn list(name: &str, data: &Data<'_>) -> Result<Packed, Fault> {
    let view = data.view();
    if view.shape().len() != 1 {
        return Err(format!("its {name} have shape {:?}, but must have one axis", view.shape()).into());
    }
    Ok(packed_on_host(&view)?)
}

/// The bytes of each number in an array of `u32`s.
fn indices(array: &Packed) -> &[[u8; size_of::<u32>()]] {
    array.bytes().as_chunks().0
}
