//! The offsets, in bytes, of the members of an entry point's parameter. `rowjet-abi` defines the layout.

use rowjet_abi::{MAX_RANK, Member};

use super::block::Value;
use crate::base::signature::Field;
use crate::kernel::Kernel;

pub const WORD: usize = 8;
/// The offset of the uniform words, which follow the count of rows and the address of the status.
pub const UNIFORMS: usize = 2 * WORD;
pub const STATUS: usize = WORD;

/// The parameter of the entry points that store a kernel's results, or of those that count them.
pub struct Parameter<'k> {
    pub kernel: &'k Kernel,
    pub counts: bool,
    /// The operands that follow the batch: the inputs, then the outputs unless they are counted.
    pub columns: Vec<Column<'k>>,
    /// How many of those are inputs.
    pub inputs: usize,
    /// For each argument that is an input, its position in `columns`.
    column_of: Vec<usize>,
    /// For each argument that is a table, the offset of its address. Its length follows.
    table_offsets: Vec<usize>,
    /// The offset of the address of the scratch memory, if there is any.
    pub scratch: usize,
    /// The offset of the address of the needs, if there are extents.
    pub needs: usize,
    /// The offset of the batch's rank. Only a strided entry point has that, and the extents and strides after it.
    pub rank: usize,
}

/// An operand that follows the batch.
pub struct Column<'k> {
    pub field: &'k Field,
    pub position: usize,
    /// The offset of its address at row 0. Its strides along its own dimensions follow.
    pub origin: usize,
}

impl<'k> Parameter<'k> {
    pub fn new(kernel: &'k Kernel, counts: bool) -> Parameter<'k> {
        let operands = kernel.operands();
        let signature = operands.signature();
        let mut parameter = Parameter {
            kernel,
            counts,
            columns: Vec::new(),
            inputs: signature.inputs.len(),
            column_of: vec![0; kernel.arguments.len()],
            table_offsets: vec![0; kernel.arguments.len()],
            scratch: 0,
            needs: 0,
            rank: 0,
        };
        let mut offset = 0;
        for member in signature.members() {
            let position = parameter.columns.len();
            match member {
                Member::Rows => debug_assert_eq!(offset, 0),
                Member::Status => debug_assert_eq!(offset, STATUS),
                Member::Uniforms => debug_assert_eq!(offset, UNIFORMS),
                // Every table here is an argument, because a kernel that appends to one has no PTX.
                Member::Table(table) => parameter.table_offsets[operands.table_arguments[table]] = offset,
                Member::Scratch => parameter.scratch = offset,
                Member::Extents => parameter.needs = offset,
                Member::Input(input) => {
                    let argument = operands.input_arguments[input];
                    parameter.column_of[argument] = position;
                    parameter.columns.push(Column {
                        field: &kernel.arguments[argument].field,
                        position,
                        origin: offset,
                    });
                }
                Member::Output(_) if counts => continue,
                Member::Output(output) => {
                    parameter.columns.push(Column { field: &kernel.outputs[output].field, position, origin: offset });
                }
            }
            offset += WORD * signature.words(member);
        }
        Parameter { rank: offset, ..parameter }
    }

    /// The column of an argument that is an input.
    pub fn input(&self, argument: u32) -> &Column<'k> {
        &self.columns[self.column_of[argument as usize]]
    }

    /// The offset of the address of an argument that is a table.
    pub fn table_address(&self, argument: u32) -> usize {
        self.table_offsets[argument as usize]
    }

    /// The offset of that table's length.
    pub fn table_length(&self, argument: u32) -> usize {
        self.table_address(argument) + WORD
    }

    /// The offset of the word that says whether the launch is a rehearsal.
    pub fn rehearsal(&self) -> usize {
        self.needs + WORD
    }

    /// The offset of an extent's capacity.
    pub fn capacity(&self, extent: usize) -> usize {
        self.rehearsal() + WORD * (1 + extent)
    }

    /// The offset of the batch's extents.
    pub fn extents(&self) -> usize {
        self.rank + WORD
    }

    /// The offset of an operand's strides along the batch's axes.
    pub fn strides(&self, column: &Column) -> usize {
        self.extents() + WORD * MAX_RANK * (1 + column.position)
    }

    /// The size of the whole parameter.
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
