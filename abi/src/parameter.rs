//! The layout of a GPU entry point's one parameter, which is an array of 64-bit words passed by value.
//!
//! Every parameter starts with [`Signature::members`]. The CUDA printer declares a struct from that list, the PTX printer
//! computes offsets from it, and the runtime fills it in. What follows says how the batch is laid out, and belongs to the
//! entry point's template.

use crate::operand::{Access, Operand, Signature};

/// The most numbers in a row's results for which a reduction holds them all in registers.
const MOST_HELD_NUMBERS: usize = 32;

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
    /// The address of the needs, whether the launch is a rehearsal, and then the capacity of each extent.
    ///
    /// There is a word of needs for each extent. It starts as 0, and a short row raises it atomically.
    Extents,
    /// The input in this position: its address at row 0, and its stride along each of its `dims`. A slice has one stride,
    /// and then its length.
    Input(usize),
    /// The output in this position, laid out as an input is. An entry point that counts has none.
    Output(usize),
}

impl Signature<'_> {
    /// Whether a row needs any scratch memory.
    pub fn has_scratch(&self) -> bool {
        self.scratch_bytes > 0 || !self.extents.is_empty()
    }

    /// Whether a GPU reduces its results as each warp produces them, and holds none for a whole thread block.
    ///
    /// That is so if they are many, or if any is streamed. It is also so if a row's memory has no bound, because a
    /// thread block must then be able to shrink to one warp.
    pub fn is_wide(&self) -> bool {
        let results = self.results();
        results.iter().any(|result| result.streaming.is_some())
            || results.iter().map(Operand::count).sum::<usize>() > MOST_HELD_NUMBERS
            || (!self.extents.is_empty() && !results.is_empty())
    }

    /// The members in order, without those that would have no words.
    pub fn members(&self) -> impl Iterator<Item = Member> + Clone + use<> {
        [Member::Rows, Member::Status]
            .into_iter()
            .chain((self.uniform_words > 0).then_some(Member::Uniforms))
            .chain((0..self.tables.len()).map(Member::Table))
            .chain(self.has_scratch().then_some(Member::Scratch))
            .chain((!self.extents.is_empty()).then_some(Member::Extents))
            .chain((0..self.inputs.len()).map(Member::Input))
            .chain((0..self.outputs.len()).map(Member::Output))
    }

    /// The words that a member takes.
    pub fn words(&self, member: Member) -> usize {
        match member {
            Member::Rows | Member::Status | Member::Scratch => 1,
            Member::Uniforms => self.uniform_words,
            Member::Table(_) => 2,
            Member::Extents => 2 + self.extents.len(),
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
