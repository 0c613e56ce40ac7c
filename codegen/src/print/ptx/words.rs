//! Where things are in an entry's parameter, in bytes. `rowjet-abi` defines the layout.

use rowjet_abi::{MAX_RANK, Member};

use super::block::Value;
use crate::base::signature::Field;
use crate::kernel::Kernel;

pub const WORD: usize = 8;
pub const STATUS: usize = WORD;
pub const UNIFORMS: usize = 2 * WORD;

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
        let operands = kernel.operands();
        let signature = operands.signature();
        let mut words = Words {
            kernel,
            counts,
            columns: Vec::new(),
            inputs: 0,
            places: vec![0; kernel.arguments.len()],
            memory: 0,
            rank: 0,
        };
        let mut offset = 0;
        for member in signature.members().filter(|member| !(counts && matches!(member, Member::Output(_)))) {
            let position = words.columns.len();
            match member {
                Member::Rows => debug_assert_eq!(offset, 0),
                Member::Status => debug_assert_eq!(offset, STATUS),
                Member::Uniforms => debug_assert_eq!(offset, UNIFORMS),
                Member::Table(table) => {
                    // A kernel that appends to a table has no PTX.
                    operands
                        .table_arguments
                        .get(table)
                        .into_iter()
                        .for_each(|&argument| words.places[argument] = offset);
                }
                Member::Scratch => words.memory = offset,
                Member::Input(input) => {
                    let argument = operands.input_arguments[input];
                    words.places[argument] = position;
                    words.columns.push(Column { field: &kernel.arguments[argument].field, position, origin: offset });
                    words.inputs += 1;
                }
                Member::Output(output) => {
                    words.columns.push(Column { field: &kernel.outputs[output].field, position, origin: offset });
                }
            }
            offset += WORD * signature.words(member);
        }
        Words { rank: offset, ..words }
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
