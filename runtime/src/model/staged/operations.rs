//! The operations that a staged pass is made of, besides its program's kernels.
//!
//! Each is a plain struct of words, which is also its parameter in `stages.cu`. Addresses are those of the device that
//! runs it. Its documentation fixes the order of the arithmetic, and so the bits.

/// An address on either device. 0 stands for none.
pub(super) type Address = usize;

/// The numbers that the CPU may read, and not use, beyond the last slot of a [`Stack`].
pub(super) const SPARE_NUMBERS: usize = 16;

/// What the GPU must know of an operation.
///
/// # Safety
///
/// It must consist of words, and have the layout of the struct that it names.
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(super) unsafe trait Operation: Copy + Sync {
    /// Its struct in `stages.cu`.
    const NAME: &'static str;

    /// How many numbers it writes. A thread computes each.
    fn results(&self) -> usize;
}

/// A row of numbers for each unit, with any strides.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Strided {
    pub address: Address,
    /// In bytes.
    pub down: isize,
    pub across: isize,
}

/// A row-major matrix, in which each unit has one row: its *slot*.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Stack {
    pub address: Address,
    /// Each unit's slot, as a `u32`. With none, it is the unit's own number.
    pub slots: Address,
    pub width: usize,
}

/// A matrix times a vector, as the fused pass forms a [linear predictor](crate::model::pass::PREDICTOR_SUMS).
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Predict {
    pub matrix: Strided,
    pub units: usize,
    pub columns: usize,
    pub vector: Address,
    /// Of width 1.
    pub to: Stack,
    pub mode: Mode,
}

/// Puts each unit's row of a matrix, times its weight, in the columns `first..end` of its slot.
///
/// A weighted number is added by fma, to +0 unless it is to be added to what is there. [`Mode::Replace`] also zeroes the
/// other columns.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Spread {
    pub matrix: Strided,
    /// A number for each unit, side by side; or none.
    pub weights: Address,
    pub units: usize,
    pub first: usize,
    pub end: usize,
    pub to: Stack,
    pub mode: Mode,
}

/// Multiplies a square matrix for each group by the rows of that group's slots, which lie as in one bucket.
///
/// Each result is a running sum over the group's slots in order, to which +0 is added.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Apply {
    /// A row of `height` numbers for each slot.
    pub matrices: Address,
    /// These have a row of `width` numbers for each slot.
    pub from: Address,
    pub to: Address,
    pub groups: usize,
    /// The slots of each group. They are `groups` apart.
    pub height: usize,
    pub width: usize,
}

/// Adds a matrix's transpose times a stack to each segment's sums, by a running sum over the segment's units.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Cross {
    pub matrix: Strided,
    pub columns: usize,
    pub from: Stack,
    /// Each row's first unit, and the end of the last, as `usize`s. With none, the rows are the units.
    pub bounds: Address,
    pub rows: usize,
    /// The rows in each segment but the last.
    pub segment_rows: usize,
    /// A segment's sums are row-major, of shape `[columns, from.width]`.
    pub sums: Address,
    /// The numbers from one segment's sums to the next.
    pub segment_stride: usize,
}

/// For each list, sums its items' values times their rows of a row-major matrix that is as wide as `to`.
///
/// The items of one leaf make a running sum, to which +0 is added. The leaves are added in the fixed tree. One that has no
/// item is left out, which gives the bits of adding its +0.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Gather {
    /// Each list's first item, and the end of the last, as `usize`s.
    pub starts: Address,
    pub items: Address,
    pub lists: usize,
    pub from: Address,
    pub to: Stack,
    pub mode: Mode,
}

/// One product of a [`Gather`].
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Item {
    pub value: f64,
    /// The row that it multiplies.
    pub position: u32,
    /// Within a list these never decrease.
    pub leaf: u32,
}

/// What becomes of the numbers that were in a destination.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub(super) enum Mode {
    Replace = 0,
    Add = 1,
}

impl Mode {
    /// The mode for one term of a sum, which becomes that for the next.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Add)
    }
}

impl Strided {
    /// One column, with its numbers side by side.
    pub fn column(address: Address) -> Self {
        Self { address, down: size_of::<f64>() as isize, across: 0 }
    }

    /// One number, in every position.
    pub fn repeated(address: Address) -> Self {
        Self { address, down: 0, across: 0 }
    }

    /// What lies below and to the right of a position.
    pub fn at(self, unit: usize, column: usize) -> Self {
        let bytes = unit as isize * self.down + column as isize * self.across;
        Self { address: self.address.wrapping_add_signed(bytes), ..self }
    }
}

impl Stack {
    /// One whose units have their slots in order.
    pub fn in_order(address: Address, width: usize) -> Self {
        Self { address, slots: 0, width }
    }
}

impl Spread {
    /// Zeroes the slots of so many units.
    pub fn zeros(units: usize, to: Stack) -> Self {
        Self { matrix: Strided::repeated(0), weights: 0, units, first: 0, end: 0, to, mode: Mode::Replace }
    }

    /// Copies or adds one column to a stack of width 1.
    pub fn column(matrix: Strided, units: usize, to: Stack, mode: Mode) -> Self {
        Self { matrix, weights: 0, units, first: 0, end: 1, to, mode }
    }
}

impl Cross {
    pub fn segments(&self) -> usize {
        self.rows.div_ceil(self.segment_rows)
    }
}

// SAFETY: it is all words, as in `stages.cu`.
unsafe impl Operation for Predict {
    const NAME: &'static str = "rj_predict";

    fn results(&self) -> usize {
        self.units
    }
}

// SAFETY: it is all words, as in `stages.cu`.
unsafe impl Operation for Spread {
    const NAME: &'static str = "rj_spread";

    fn results(&self) -> usize {
        self.units * self.to.width
    }
}

// SAFETY: it is all words, as in `stages.cu`.
unsafe impl Operation for Apply {
    const NAME: &'static str = "rj_apply";

    fn results(&self) -> usize {
        self.groups * self.height * self.width
    }
}

// SAFETY: it is all words, as in `stages.cu`.
unsafe impl Operation for Cross {
    const NAME: &'static str = "rj_cross";

    fn results(&self) -> usize {
        self.segments() * self.columns * self.from.width
    }
}

// SAFETY: it is all words, as in `stages.cu`.
unsafe impl Operation for Gather {
    const NAME: &'static str = "rj_gather";

    fn results(&self) -> usize {
        self.lists * self.to.width
    }
}
