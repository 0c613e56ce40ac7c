//! What a program takes and gives, once tuples and structs are split into their fields.

pub use rowjet_abi::{Access, Axes};

use super::number::Scalar;

/// An argument of a program, or one field of a tuple or struct argument.
#[derive(Clone, Debug)]
pub struct Argument {
    pub(crate) field: Field,
    pub(crate) axes: Axes,
    pub(crate) access: Access,
    /// Whether it is a table that holds the entries of a ragged slice.
    pub(crate) is_ragged: bool,
    /// If it says which variant of an enum a row has, the name and the discriminant of each.
    pub(crate) variants: Vec<(String, i32)>,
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
        match (self.access, self.axes) {
            (Access::Gather, _) => ArgumentKind::Table,
            (Access::Slice, _) => ArgumentKind::Slice,
            (_, Axes::None) => ArgumentKind::Uniform,
            _ => ArgumentKind::Row,
        }
    }

    /// An argument of this kind that varies over every axis of the batch, or over none.
    pub(crate) fn new(field: Field, kind: ArgumentKind) -> Argument {
        let (access, axes) = match kind {
            ArgumentKind::Row => (Access::Read, Axes::All),
            ArgumentKind::Uniform => (Access::Read, Axes::None),
            ArgumentKind::Table => (Access::Gather, Axes::None),
            ArgumentKind::Slice => (Access::Slice, Axes::All),
        };
        Argument { field, axes, access, is_ragged: false, variants: Vec::new() }
    }

    /// An argument that is read in each row.
    pub(crate) fn per_row(field: Field) -> Argument {
        Argument::new(field, ArgumentKind::Row)
    }

    /// The offsets between which each row has its entries of some tables.
    pub(crate) fn offsets(name: String) -> Argument {
        let field = Field { name, ty: Scalar::Usize, dims: vec![2] };
        Argument { field, axes: Axes::All, access: Access::Offsets, is_ragged: false, variants: Vec::new() }
    }

    /// Whether the lanes of a tile each have their own value, table or slice, even if they lie within one row of a block.
    pub(crate) fn differs_by_lane(&self) -> bool {
        matches!(self.axes, Axes::Columns | Axes::All)
    }

    /// Whether it is a table or a slice, whose length is known only at run time.
    pub(crate) fn has_length(&self) -> bool {
        matches!(self.access, Access::Gather | Access::Slice)
    }

    /// Whether it is a table or a slice that all rows do not share. Its entries are single numbers.
    pub(crate) fn is_own_table(&self) -> bool {
        matches!(self.access, Access::Gather | Access::Slice) && self.axes != Axes::None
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
