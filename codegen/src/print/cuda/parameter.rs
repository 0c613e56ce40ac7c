//! The members of an entry point's parameter, as C++ declares them. `rowjet-abi` gives their order and their sizes.

use rowjet_abi::{Access, Member, WARP_THREADS};

use super::body::storage;
use crate::base::signature::{Argument, Field};
use crate::kernel::{Kernel, Operands};
use crate::print::names::Parameters;

/// A kernel's operands, with the names that its CUDA gives them.
pub struct Parameter<'k> {
    pub kernel: &'k Kernel,
    pub names: Parameters,
    operands: Operands<'k>,
}

/// An argument and its name.
pub struct Named<'p> {
    pub argument: &'p Argument,
    pub name: &'p str,
}

impl<'k> Parameter<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        Self { kernel, names: Parameters::of_kernel(kernel), operands: kernel.operands() }
    }

    /// The tables that are read.
    pub fn tables(&self) -> impl Iterator<Item = Named<'_>> {
        self.operands.table_arguments.iter().map(|&position| self.named(position))
    }

    /// The inputs. An input's number among all the operands that follow the batch is its position here.
    pub fn inputs(&self) -> impl Iterator<Item = Named<'_>> {
        self.operands.input_arguments.iter().map(|&position| self.named(position))
    }

    /// The number of the first output among those operands.
    pub fn first_output(&self) -> usize {
        self.operands.input_arguments.len()
    }

    /// A line for each of the members that `is_wanted`.
    pub fn declare(&self, is_wanted: impl Fn(Member) -> bool) -> String {
        let members = self.operands.signature().members().filter(|&member| is_wanted(member));
        members.map(|member| self.declaration(member) + ";\n").collect()
    }

    /// The row function's arguments for its scratch memory, where `owner` is the struct that has these members.
    pub fn scratch_arguments(&self, owner: &str) -> Vec<String> {
        let row = &self.kernel.staged.row;
        let bytes = row.scratch_bytes();
        let slots = row
            .slots
            .iter()
            .map(|slot| format!("rj_slot<{}>({owner}.rj_scratch, {bytes}, {})", storage(slot.ty), slot.offset));
        self.kernel.has_memory().then(|| WARP_THREADS.to_string()).into_iter().chain(slots).collect()
    }

    fn named(&self, position: usize) -> Named<'_> {
        Named { argument: &self.kernel.arguments[position], name: &self.names.arguments[position] }
    }

    fn declaration(&self, member: Member) -> String {
        match member {
            Member::Rows => "rj_u64 rows".into(),
            Member::Status => "rj_u64* status".into(),
            Member::Uniforms => format!("rj_u64 uniforms[{}]", self.kernel.staged.words),
            Member::Table(table) => match self.operands.table_arguments.get(table) {
                Some(&position) => {
                    let Named { argument: Argument { field, .. }, name } = self.named(position);
                    format!("rj_table<{}, {}> {name}", storage(field.ty), field.count())
                }
                None => {
                    let field = table - self.operands.table_arguments.len();
                    format!("rj_records<{}> {}", storage(self.kernel.records[field].ty), self.names.records[field])
                }
            },
            Member::Scratch => "char* rj_scratch".into(),
            Member::Input(input) => match self.named(self.operands.input_arguments[input]) {
                Named { argument, name } if argument.access == Access::Slice => {
                    format!("rj_slice<{}> {name}", storage(argument.field.ty))
                }
                Named { argument, name } => format!("{} {name}", pointer(&argument.field, "const ")),
            },
            Member::Output(output) => {
                format!("{} {}", pointer(&self.kernel.outputs[output].field, ""), self.output_member(output))
            }
        }
    }

    /// The name of an output's member. The entry points that count put a counter called `rj_value` in place of the column.
    pub fn output_member(&self, output: usize) -> &str {
        if self.kernel.is_countable() && !self.kernel.is_block() { "rj_value" } else { &self.names.outputs[output] }
    }
}

/// The type that points to a row's value: a pointer for a scalar, and with strides for an array.
pub fn pointer(field: &Field, qualifier: &str) -> String {
    let ty = storage(field.ty);
    match field.dims.len() {
        0 => format!("{qualifier}{ty}*"),
        rank => format!("rj_array<{qualifier}{ty}, {rank}>"),
    }
}
