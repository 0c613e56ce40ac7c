//! Where things are in an entry's parameter, in bytes. The runtime's `kernel.rs` defines the layout.

use super::block::Value;
use crate::base::signature::{ArgumentKind, Field};
use crate::kernel::Kernel;

pub const WORD: usize = 8;
pub const STATUS: usize = WORD;
pub const UNIFORMS: usize = 2 * WORD;
const MAX_RANK: usize = 12;

/// The parameter of a kernel's storing entries, or of its counting ones.
pub struct Words<'k> {
    pub kernel: &'k Kernel,
    pub counts: bool,
    /// The inputs, then the outputs unless they are counted.
    pub columns: Vec<Column<'k>>,
    pub inputs: usize,
    /// For each argument, where its address is if it is a table, and its position in `columns` if it varies by row.
    pub places: Vec<usize>,
    /// Where the address of the rows' memory is, if they have any.
    pub memory: usize,
    /// Where the words of a strided entry start.
    pub rank: usize,
}

/// An operand that varies by row.
pub struct Column<'k> {
    pub field: &'k Field,
    pub position: usize,
    /// Where its address at row 0 is. Its strides along its own dimensions follow.
    pub origin: usize,
}

impl<'k> Words<'k> {
    pub fn new(kernel: &'k Kernel, counts: bool) -> Words<'k> {
        let mut places = vec![0; kernel.arguments.len()];
        let mut end = UNIFORMS + WORD * kernel.staged.words;
        for (argument, _) in kernel.arguments_of(ArgumentKind::Table) {
            places[argument] = end;
            end += 2 * WORD;
        }
        let (memory, mut fields) = (end, Vec::new());
        end += WORD * usize::from(kernel.has_memory());
        for (argument, field) in kernel.arguments_of(ArgumentKind::Row) {
            places[argument] = fields.len();
            fields.push(field);
        }
        let inputs = fields.len();
        fields.extend(kernel.outputs.iter().filter(|_| !counts).map(|output| &output.field));
        let mut columns = Vec::new();
        for (position, field) in fields.into_iter().enumerate() {
            columns.push(Column { field, position, origin: end });
            end += WORD * (1 + field.dims.len());
        }
        Words { kernel, counts, columns, inputs, places, memory, rank: end }
    }

    pub fn extents(&self) -> usize {
        self.rank + WORD
    }

    /// Where an operand's strides along the batch's axes are.
    pub fn strides(&self, column: &Column) -> usize {
        self.extents() + WORD * MAX_RANK * (1 + column.position)
    }

    pub fn bytes(&self, strided: bool) -> usize {
        if strided { self.extents() + WORD * MAX_RANK * (1 + self.columns.len()) } else { self.rank }
    }
}

impl Column<'_> {
    /// The register that holds its address at the current row.
    pub fn at(&self) -> Value {
        Value::At(self.position as u32)
    }
}
