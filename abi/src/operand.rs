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
    /// The parts of that memory whose size is known only at run time. They follow the `scratch_bytes`, in this order.
    pub extents: &'a [Extent],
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
    /// The axes of `dims` whose length is known only at run time. They are 0 there. Only a streamed output has any.
    pub lengths: &'a [Length],
    /// For an output whose numbers are given at computed positions, how they are given.
    pub streaming: Option<Streaming>,
    /// For an operand that holds the entries of a ragged slice, the position of the input that has its offsets.
    pub offsets: Option<usize>,
}

/// A number of entries that a row finds out as it runs: the length of a `Vec`, or the iterations on a tape.
///
/// The runtime gives each extent a *capacity*, and the row reports its *need*. A row that needs more than the capacity is
/// *short*: its results are void, and it is computed again with more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The scratch memory that a row takes for each entry.
    pub entry_bytes: usize,
}

/// An axis of an output that is as long as a table or a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Length {
    /// Its position in the output's `dims`.
    pub axis: usize,
    /// What it is as long as.
    pub source: LengthSource,
}

/// An operand that has a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LengthSource {
    /// The table in this position.
    Table(usize),
    /// The input in this position, which is a slice.
    Input(usize),
}

/// How a row gives the numbers of a streamed output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streaming {
    /// It gives each number once. All rows give them in the same order.
    Emit,
    /// The numbers start as zeros, and the row adds to those that it chooses. Such an output is always summed.
    Scatter {
        /// The extent that has an entry for each addition, for a device that logs them.
        log: usize,
    },
}

impl Extent {
    /// Every capacity is a multiple of this, and at least this. That keeps each array on a cache line.
    pub const CAPACITY_STEP: usize = 64;
    /// An entry of a [log](Streaming::Scatter): a position and a number, of 8 bytes each.
    pub const LOG: Extent = Extent { entry_bytes: 16 };
}

/// Which axes of the batch an operand varies over.
///
/// A batch is a *block*, of exactly two axes, if any operand varies over only one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// All rows share it. An output that they share is *summed* over them, and such outputs come first.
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
#[non_exhaustive]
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

    /// The outputs that every call sums over its rows. They are the first.
    pub fn summed(&self) -> &'a [Operand<'a>] {
        &self.outputs[..self.outputs.partition_point(|output| output.axes == Axes::None)]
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

impl<'a> Operand<'a> {
    /// One that has a fixed shape, and is not streamed.
    pub const fn new(name: &'a str, ty: ElementType, dims: &'a [usize], axes: Axes, access: Access) -> Self {
        Operand { name, ty, dims, axes, access, lengths: &[], streaming: None, offsets: None }
    }

    /// Whether it is an output that rows [add to](Streaming::Scatter).
    pub fn is_scattered(&self) -> bool {
        matches!(self.streaming, Some(Streaming::Scatter { .. }))
    }

    /// The numbers in one row's value, or in one entry of a table.
    pub fn count(&self) -> usize {
        self.dims.iter().product()
    }
}

impl ElementType {
    /// Every type. Its position here is its number in the bytes of a part and in C, so a new one goes last.
    pub const ALL: &[Self] = {
        use ElementType::*;
        &[F64, F32, F16, Bf16, I32, I64, U8, U32, U64, Usize, Bool]
    };

    /// Its name in Rust.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::Usize => "usize",
            Self::Bool => "bool",
        }
    }

    /// The type that has this name in Rust.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|element| element.name() == name)
    }

    /// Whether an array of this type may be passed for an operand of another. Bytes can stand for `bool`s, but not the
    /// reverse.
    #[doc(hidden)]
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
