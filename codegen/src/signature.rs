//! What a program takes and gives, once tuples and structs are split into their fields.

use crate::number::Scalar;

/// An argument of a program, or one field of a tuple or struct argument.
#[derive(Clone, Debug)]
pub struct Argument {
    pub(crate) field: Field,
    pub(crate) kind: ArgumentKind,
    pub(crate) axis: Axis,
}

/// What an argument varies with, in a program over a block of rows by columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Each element; also every argument of any other program.
    Both,
    Row,
    /// For a table, each column has one of its own. So has each row for a slice, which is read in the same way.
    Column,
}

/// How an argument relates to the rows of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// Each row has its own value.
    Row,
    /// One value serves the whole batch.
    Uniform,
    /// A table of any length serves the whole batch.
    Table,
    /// Each row has its own numbers, of any one length for the batch.
    Slice,
}

/// A named scalar or array of one type.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) ty: Scalar,
    pub(crate) dims: Vec<usize>,
}

impl Argument {
    /// Its name, type and dimensions; for a table, the dimensions of one entry.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// Whether it is per row, uniform or a table.
    pub fn kind(&self) -> ArgumentKind {
        self.kind
    }
}

impl Field {
    /// Its name in generated code: field `a` of the argument `p` is `p_a`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its numbers.
    pub fn ty(&self) -> Scalar {
        self.ty
    }

    /// Its array dimensions: none for a scalar.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// How many numbers it holds.
    pub fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// The array indices of a number, given its row-major position.
    pub(crate) fn indices(&self, mut position: usize) -> Vec<usize> {
        let mut indices = vec![0; self.dims.len()];
        for (index, dim) in indices.iter_mut().zip(&self.dims).rev() {
            (*index, position) = (position % dim, position / dim);
        }
        indices
    }

    /// One number as it would be written: `x[1][0]`.
    pub(crate) fn label(&self, position: usize) -> String {
        self.indices(position).iter().fold(self.name.clone(), |label, index| format!("{label}[{index}]"))
    }
}
