//! The members of an entry point's parameter, as C++ declares them. `rowjet-abi` gives their order and their sizes.

use rowjet_abi::{Access, LengthSource, Member, WARP_THREADS};

use super::Worker;
use super::body::storage;
use crate::base::signature::{Argument, Field};
use crate::kernel::{Kernel, Operands, Output};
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

    /// The statements before a call of the row function, which find where each extent's scratch memory ends.
    ///
    /// Here and below, `owner` is the struct that has the parameter's members.
    pub fn extent_locals(&self, owner: &str) -> String {
        let extents = &self.kernel.staged.row.extents;
        let mut lines = String::new();
        for (position, extent) in extents.iter().enumerate() {
            let start = self.extent_start(position);
            let bytes = format!("{} * {}", capacity(owner, position), extent.entry_bytes);
            lines += &format!("[[maybe_unused]] const rj_u64 rj_end_{position} = {start} + {bytes};\n");
        }
        if !extents.is_empty() {
            lines += &format!("rj_u64 rj_needs[{}];\n", extents.len());
        }
        lines
    }

    /// The row function's arguments for its extents and its scratch memory.
    pub fn scratch_arguments(&self, owner: &str, worker: Worker) -> Vec<String> {
        let row = &self.kernel.staged.row;
        let mut passed = Vec::new();
        if !row.extents.is_empty() {
            passed.push(format!("{owner}.rj_extents.capacities"));
            passed.push(format!("{owner}.rj_extents.is_rehearsal != 0"));
            passed.push("rj_needs".into());
        }
        if !row.slots.is_empty() {
            let pitch = if worker == Worker::Thread { WARP_THREADS } else { 1 };
            passed.push(pitch.to_string());
        }
        for slot in &row.slots {
            let offset = match slot.extent.map(|extent| extent as usize) {
                Some(extent) => {
                    format!("{} + {} * {}", self.extent_start(extent), capacity(owner, extent), slot.offset)
                }
                None => slot.offset.to_string(),
            };
            passed.push(self.in_scratch(storage(slot.ty), &offset, owner, worker));
        }
        passed
    }

    /// The statement after that call, which tells the runtime if the row is short.
    pub fn report_needs(&self, owner: &str) -> String {
        let has_extents = !self.kernel.staged.row.extents.is_empty();
        if has_extents { format!("{owner}.rj_extents.report(rj_needs);") } else { String::new() }
    }

    /// The memory and the capacity of the log that is this extent, as two arguments.
    pub fn log(&self, extent: usize, owner: &str) -> String {
        let memory = self.in_scratch("rj_u64", &self.extent_start(extent), owner, Worker::Thread);
        format!("{memory}, {}", capacity(owner, extent))
    }

    /// The `rj_output` for a row's part of an output, which is at `address`.
    pub fn shaped(&self, output: &Output, address: &str, owner: &str) -> String {
        let length = |source| {
            let argument = match source {
                LengthSource::Table(table) => self.operands.table_arguments[table],
                LengthSource::Input(input) => self.operands.input_arguments[input],
            };
            format!("{owner}.{}.len", self.names.arguments[argument])
        };
        format!("rj_shaped({address}{})", dimension_arguments(output, length))
    }

    /// The bytes of a row's scratch memory before an extent; or all of them, for one past the last.
    fn extent_start(&self, extent: usize) -> String {
        match extent.checked_sub(1) {
            Some(before) => format!("rj_end_{before}"),
            None => self.kernel.staged.row.scratch_bytes().to_string(),
        }
    }

    fn in_scratch(&self, ty: &str, offset: &str, owner: &str, worker: Worker) -> String {
        let function = if worker == Worker::Thread { "rj_slot" } else { "rj_warp_slot" };
        let row_bytes = self.extent_start(self.kernel.staged.row.extents.len());
        format!("{function}<{ty}>({owner}.rj_scratch, {row_bytes}, {offset})")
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
            Member::Extents => format!("rj_extent_words<{}> rj_extents", self.kernel.staged.row.extents.len()),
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

fn capacity(owner: &str, extent: usize) -> String {
    format!("{owner}.rj_extents.capacities[{extent}]")
}

/// An output's dimensions, each after a comma. `length` gives those that are known only at run time.
pub fn dimension_arguments(output: &Output, length: impl Fn(LengthSource) -> String) -> String {
    let dimension = |(axis, dim): (usize, &usize)| match output.lengths.iter().find(|length| length.axis == axis) {
        Some(found) => format!(", {}", length(found.source)),
        None => format!(", {dim}"),
    };
    output.field.dims.iter().enumerate().map(dimension).collect()
}

/// The type that points to a row's value: a pointer for a scalar, and with strides for an array.
pub fn pointer(field: &Field, qualifier: &str) -> String {
    let ty = storage(field.ty);
    match field.dims.len() {
        0 => format!("{qualifier}{ty}*"),
        rank => format!("rj_array<{qualifier}{ty}, {rank}>"),
    }
}
