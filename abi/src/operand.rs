//! A kernel's operands: what each holds, which axes of the batch it varies over, and how the kernel accesses it.
//!
//! A call covers a *batch* of rows, whose shape is the NumPy broadcast of its inputs' batch shapes. Rows are numbered in
//! row-major order of that shape. An operand's full shape is its batch shape followed by [`Operand::dims`]. Each
//! position in `dims` is one *column* of the operand.

/// Everything that a kernel takes and gives.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// The numbers in its uniform arguments.
    pub uniform_numbers: usize,
    /// The 64-bit words that the host computes from those numbers, once for each call.
    pub uniform_words: usize,
    /// The bytes in which a row keeps its long arrays, a multiple of 64. They hold anything at all when the row starts.
    pub scratch_bytes: usize,
    /// What is read at each row's own position in the batch.
    pub inputs: &'a [Operand<'a>],
    /// What is accessed at positions that the kernel computes. Those that it appends to come last.
    pub tables: &'a [Operand<'a>],
    /// What is written at each row's own position in the batch. Those that it updates come last.
    pub outputs: &'a [Operand<'a>],
}

/// One argument or result of a kernel: an array of one element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'a> {
    /// The name in messages.
    pub name: &'a str,
    /// The type of its elements.
    pub ty: ElementType,
    /// The array dimensions of one row's value, or of one entry of a table: empty for a scalar. One may be 0.
    pub dims: &'a [usize],
    /// Which axes of the batch it varies over.
    pub axes: Axes,
    /// What the kernel does with it.
    pub access: Access,
}

/// Which axes of the batch an operand varies over.
///
/// A batch is a *block*, of exactly two axes, if any operand varies over only one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// All rows share it.
    None,
    /// The first axis of a block.
    Rows,
    /// The second axis of a block.
    Columns,
    /// Every axis of the batch.
    All,
}

/// What a kernel does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads one value for each row.
    Read,
    /// Reads any of a row's own numbers. The operand has one more axis, of any length, after its batch shape.
    Slice,
    /// Reads two neighbouring offsets for each row: where its entries of some tables start, and where they end.
    ///
    /// The caller passes one more offset than there are rows, and the kernel sees `dims` of `[2]`.
    Offsets,
    /// Reads any entry of a row-major table of any length. If it varies over the columns of a block, its shape is
    /// `[len, columns]`.
    Gather,
    /// Writes one value for each row, unless the call reduces them.
    Write,
    /// Reads one value for each row, and writes it back. The operand is listed as an input and as an output.
    Update,
    /// Writes one field of each row's records into a row-major table, between the offsets in the kernel's last input.
    Append,
}

/// The type of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum ElementType {
    F64,
    F32,
    F16,
    Bf16,
    I32,
    I64,
    U8,
    U32,
    U64,
    Usize,
    /// One byte. Kernels read any byte but 0 as true, and write 0 or 1.
    Bool,
}

impl<'a> Signature<'a> {
    /// The inputs, the tables and the outputs.
    pub fn operands(&self) -> impl Iterator<Item = &'a Operand<'a>> + Clone + use<'a> {
        self.inputs.iter().chain(self.tables).chain(self.outputs)
    }

    /// Whether the batch is a block of rows by columns.
    pub fn is_block(&self) -> bool {
        self.inputs.iter().chain(self.tables).any(|operand| matches!(operand.axes, Axes::Rows | Axes::Columns))
    }

    /// The outputs that are not updates. They are what a reduction reduces.
    pub fn results(&self) -> &'a [Operand<'a>] {
        &self.outputs[..self.outputs.partition_point(|output| output.access != Access::Update)]
    }

    /// The tables that the caller passes to be read.
    pub fn gathered(&self) -> &'a [Operand<'a>] {
        &self.tables[..self.tables.partition_point(|table| table.access != Access::Append)]
    }

    /// The tables that hold the fields of its records.
    pub fn appended(&self) -> &'a [Operand<'a>] {
        &self.tables[self.gathered().len()..]
    }

    /// Whether all that it writes is one `bool` for each row, so that the true rows can be counted instead.
    pub fn is_countable(&self) -> bool {
        let is_mask = matches!(self.outputs, [Operand { ty: ElementType::Bool, dims: [], access: Access::Write, .. }]);
        is_mask && self.appended().is_empty()
    }
}

impl Operand<'_> {
    /// The numbers in one row's value, or in one entry of a table.
    pub fn count(&self) -> usize {
        self.dims.iter().product()
    }
}

impl ElementType {
    /// Whether an array of this type may be passed for an operand of another. Bytes can stand for `bool`s, but not the
    /// reverse.
    pub fn stands_for(self, operand: Self) -> bool {
        self == operand || (self == Self::U8 && operand == Self::Bool)
    }

    /// The bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 | Self::Usize => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::U8 | Self::Bool => 1,
        }
    }
}
