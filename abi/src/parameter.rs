//! The layout of a GPU entry point's one parameter, which is an array of 64-bit words passed by value.
//!
//! Every parameter starts with [`Signature::members`]. The CUDA printer declares a struct from that list, the PTX printer
//! computes offsets from it, and the runtime fills it in. What follows says how the batch is laid out, and belongs to the
//! entry point's template.

use crate::operand::{Access, Signature};

/// One member of the parameter. Strides are signed, and in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    /// One past the last row to compute. It is below 2^48.
    Rows,
    /// The address of the status, which is two words.
    ///
    /// The first starts as `u64::MAX`, and a refused row lowers it atomically to its [refusal](crate::CHECK_BITS). An
    /// entry point that counts adds its count to the second.
    Status,
    /// The uniform words.
    Uniforms,
    /// The table in this position: its address, and its length in entries.
    Table(usize),
    /// The address of the scratch memory, which has room for each thread that computes a row, in whole warps.
    Scratch,
    /// The input in this position: its address at row 0, and its stride along each of its `dims`. A slice has one stride,
    /// and then its length.
    Input(usize),
    /// The output in this position, laid out as an input is. An entry point that counts has none.
    Output(usize),
}

impl Signature<'_> {
    /// The members in order, without those that would have no words.
    pub fn members(&self) -> impl Iterator<Item = Member> + Clone + use<> {
        [Member::Rows, Member::Status]
            .into_iter()
            .chain((self.uniform_words > 0).then_some(Member::Uniforms))
            .chain((0..self.tables.len()).map(Member::Table))
            .chain((self.scratch_bytes > 0).then_some(Member::Scratch))
            .chain((0..self.inputs.len()).map(Member::Input))
            .chain((0..self.outputs.len()).map(Member::Output))
    }

    /// The words that a member takes.
    pub fn words(&self, member: Member) -> usize {
        match member {
            Member::Rows | Member::Status | Member::Scratch => 1,
            Member::Uniforms => self.uniform_words,
            Member::Table(_) => 2,
            Member::Input(input) if self.inputs[input].access == Access::Slice => 3,
            Member::Input(input) => 1 + self.inputs[input].dims.len(),
            Member::Output(output) => 1 + self.outputs[output].dims.len(),
        }
    }

    /// The words before a member; or all the words, if the kernel does not have that member.
    pub fn offset(&self, member: Member) -> usize {
        self.members().take_while(|&earlier| earlier != member).map(|earlier| self.words(earlier)).sum()
    }
}
