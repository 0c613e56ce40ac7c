//! A kernel's operands, as the runtime is told of them and as its GPU parameter lists them.

use rowjet_abi::{Access, Axes, LengthSource, Operand, Signature};

use super::{Kernel, Output};
use crate::base::signature::{Argument, ArgumentKind, Field};

/// What a [`Signature`] borrows.
pub struct Operands<'k> {
    kernel: &'k Kernel,
    inputs: Vec<Operand<'k>>,
    tables: Vec<Operand<'k>>,
    outputs: Vec<Operand<'k>>,
    /// The position among the kernel's arguments of each input.
    pub input_arguments: Vec<usize>,
    /// The same for each table that is read. The fields of the records follow those.
    pub table_arguments: Vec<usize>,
}

impl Kernel {
    /// Inputs and tables each keep the order of the arguments. A uniform is no operand: it arrives in the uniform words.
    pub(crate) fn operands(&self) -> Operands<'_> {
        let positions = |kinds: &[ArgumentKind]| -> Vec<usize> {
            (0..self.arguments.len()).filter(|&position| kinds.contains(&self.arguments[position].kind())).collect()
        };
        let input_arguments = positions(&[ArgumentKind::Row, ArgumentKind::Slice]);
        let table_arguments = positions(&[ArgumentKind::Table]);
        let of_argument = |&position: &usize| {
            let argument = &self.arguments[position];
            // The offsets of a ragged slice are the first input after its fields.
            let offsets = argument.is_ragged.then(|| input_arguments.partition_point(|&input| input <= position));
            Operand { offsets, ..operand(&argument.field, argument.axes, argument.access) }
        };
        let appended = self.records.iter().map(|field| operand(field, Axes::None, Access::Append));
        let outputs = self.outputs.iter().map(of_output);
        Operands {
            kernel: self,
            inputs: input_arguments.iter().map(of_argument).collect(),
            tables: table_arguments.iter().map(of_argument).chain(appended).collect(),
            outputs: outputs.collect(),
            input_arguments,
            table_arguments,
        }
    }
}

/// How an output's shape refers to the length of the argument at this position, which is a table or a slice.
pub fn length_source(arguments: &[Argument], position: usize) -> LengthSource {
    let earlier = |kinds: &[ArgumentKind]| arguments[..position].iter().filter(|it| kinds.contains(&it.kind())).count();
    match arguments[position].kind() {
        ArgumentKind::Table => LengthSource::Table(earlier(&[ArgumentKind::Table])),
        _ => LengthSource::Input(earlier(&[ArgumentKind::Row, ArgumentKind::Slice])),
    }
}

impl Operands<'_> {
    pub fn signature(&self) -> Signature<'_> {
        Signature {
            uniform_numbers: self.kernel.arguments_of(ArgumentKind::Uniform).map(|(_, field)| field.count()).sum(),
            uniform_words: self.kernel.staged.words,
            scratch_bytes: self.kernel.staged.row.scratch_bytes(),
            extents: &self.kernel.staged.row.extents,
            inputs: &self.inputs,
            tables: &self.tables,
            outputs: &self.outputs,
        }
    }
}

fn of_output(output: &Output) -> Operand<'_> {
    let axes = if output.is_summed { Axes::None } else { Axes::All };
    let access = if output.updates.is_some() { Access::Update } else { Access::Write };
    Operand { lengths: &output.lengths, streaming: output.streaming, ..operand(&output.field, axes, access) }
}

fn operand(field: &Field, axes: Axes, access: Access) -> Operand<'_> {
    Operand::new(&field.name, field.ty.element_type(), &field.dims, axes, access)
}
