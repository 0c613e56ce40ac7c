//! Everything that can go wrong in a call.

use super::{CpuPath, NoGpu, PartError};

/// Why a call, or the making of a device or an array, failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Error {
    /// A row failed an `assert!`, indexed out of range or divided an integer by zero. The outputs are unspecified.
    #[error("{kernel}: row {row} was refused: {message}")]
    Refused {
        /// The kernel, such as `weibull::order2`.
        kernel: &'static str,
        /// The lowest such row, counted in row-major order of the batch.
        row: u64,
        /// What the failed check says.
        message: &'static str,
    },

    /// Two arguments have batch shapes that do not broadcast, such as columns of unequal length.
    #[error(
        "{kernel}: `{first}` has batch shape {first_shape:?} and `{second}` has {second_shape:?}, \
         which do not broadcast"
    )]
    #[non_exhaustive]
    Broadcast {
        /// The kernel.
        kernel: &'static str,
        /// The earlier argument.
        first: &'static str,
        /// Its shape, less the dimensions of one row's value.
        first_shape: Vec<usize>,
        /// The later argument.
        second: &'static str,
        /// Its shape, less the dimensions of one row's value.
        second_shape: Vec<usize>,
    },

    /// An argument that is an array in each row does not end in that array's dimensions.
    #[error("{kernel}: `{argument}` has shape {shape:?}, which must end in {dims:?}")]
    #[non_exhaustive]
    InputShape {
        /// The kernel.
        kernel: &'static str,
        /// The argument.
        argument: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The dimensions of one row's value.
        dims: &'static [usize],
    },

    /// A table is not one axis of entries followed by an entry's dimensions.
    #[error("{kernel}: the table `{table}` has shape {shape:?}, but must be one axis of entries of shape {dims:?}")]
    #[non_exhaustive]
    TableShape {
        /// The kernel.
        kernel: &'static str,
        /// The table.
        table: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The dimensions of one entry.
        dims: &'static [usize],
    },

    /// An argument of a block program has neither the axes that it is declared to vary along, nor none.
    #[error("{kernel}: `{argument}` has batch shape {shape:?}, but must be {expected} or a single value")]
    #[non_exhaustive]
    BlockShape {
        /// The kernel.
        kernel: &'static str,
        /// The argument.
        argument: &'static str,
        /// Its shape, less the dimensions of one element's value.
        shape: Vec<usize>,
        /// The axes that it should have, such as `[rows, columns]`.
        expected: &'static str,
    },

    /// A `per_column` table is not a block with one column for each of the batch's.
    #[error("{kernel}: the table `{table}` has shape {shape:?}, but must be [entries, {columns}]")]
    #[non_exhaustive]
    GatherShape {
        /// The kernel.
        kernel: &'static str,
        /// The table.
        table: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The batch's columns.
        columns: usize,
    },

    /// A table on the GPU is not contiguous and row-major.
    #[error("{kernel}: the resident table `{table}` must be contiguous and row-major, as `Device::upload` makes it")]
    #[non_exhaustive]
    TableLayout {
        /// The kernel.
        kernel: &'static str,
        /// The table.
        table: &'static str,
    },

    /// An output buffer does not have the result's shape.
    #[error("{kernel}: the output `{output}` has shape {shape:?}, but the result has shape {expected:?}")]
    #[non_exhaustive]
    OutputShape {
        /// The kernel.
        kernel: &'static str,
        /// The output.
        output: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The batch shape followed by the dimensions of one row's result.
        expected: Vec<usize>,
    },

    /// An argument that is a slice in each row was given one number.
    #[error(
        "{kernel}: `{argument}` is a slice in each row, so it needs the shape [len] or [rows, len], not one number"
    )]
    #[non_exhaustive]
    SliceShape {
        /// The kernel.
        kernel: &'static str,
        /// The argument.
        argument: &'static str,
    },

    /// The offsets of a ragged slice have no entry, or no axis.
    #[error("{kernel}: `{argument}` has shape {shape:?}, but must hold one more offset than there are rows")]
    #[non_exhaustive]
    OffsetsShape {
        /// The kernel.
        kernel: &'static str,
        /// The argument.
        argument: &'static str,
        /// Its shape.
        shape: Vec<usize>,
    },

    /// The rows push more records than a buffer holds. The offsets have been written, and nothing else.
    #[error("{kernel}: the rows push {records} records, but the output `{output}` has room for {room}")]
    #[non_exhaustive]
    TooManyRecords {
        /// The kernel.
        kernel: &'static str,
        /// The output.
        output: &'static str,
        /// The records of all the rows.
        records: usize,
        /// The length of the output.
        room: usize,
    },

    /// A buffer for records is not contiguous and row-major.
    #[error("{kernel}: the output `{output}` holds records, so it must be contiguous and row-major")]
    #[non_exhaustive]
    RecordLayout {
        /// The kernel.
        kernel: &'static str,
        /// The output.
        output: &'static str,
    },

    /// The result of a reduction is on the GPU, and this call cannot leave it there.
    #[error("{kernel}: the reduced result `{output}` cannot be resident, because {cause}; give it a host buffer")]
    #[non_exhaustive]
    ResidentResult {
        /// The kernel.
        kernel: &'static str,
        /// The result.
        output: &'static str,
        /// What stands in the way.
        cause: &'static str,
    },

    /// A kernel that sums a derivative over all rows was asked for another reduction.
    #[error("{kernel}: `{output}` is always summed over all rows, so the only reduction is a plain `Reduce::SUM`")]
    #[non_exhaustive]
    SummedOutput {
        /// The kernel.
        kernel: &'static str,
        /// The first such derivative.
        output: &'static str,
    },

    /// A chunk given to [`Merge`](crate::Merge) is not a subtree of the fixed tree, so it would change the bits.
    #[error(
        "a chunk of {rows} rows cannot be merged at row {first_row}, where at most {most} fit: give every chunk the \
         same power of two rows, except the last, which may be shorter"
    )]
    #[non_exhaustive]
    UnalignedChunk {
        /// The rows before it.
        first_row: u64,
        /// Its length.
        rows: u64,
        /// The longest chunk that can start there: 0 after one whose length is not a power of two.
        most: u64,
    },

    /// The results given to one [`Merge`](crate::Merge) differ in shape.
    #[error("a result of shape {shape:?} cannot be merged with results of shape {expected:?}")]
    #[non_exhaustive]
    MergeShape {
        /// The new result's shape.
        shape: Vec<usize>,
        /// The shape of those before it.
        expected: Vec<usize>,
    },

    /// [`Merge`](crate::Merge) was asked for a strict sum.
    #[error("strict sums of chunks cannot be merged to the bits of the whole; use `Reduce::SUM` without `strict`")]
    StrictMerge,

    /// Parts cannot be made, read or joined to the bits of the whole.
    #[error("the parts do not make a whole: {cause}")]
    Part {
        /// Why not.
        cause: PartError,
    },

    /// The call was stopped by a [`Cancel`](crate::Cancel). The outputs are unspecified, and the device remains usable.
    #[error("the call was cancelled")]
    Cancelled,

    /// A program with `taylor` was given no directions.
    #[error("{kernel}: there are no directions; give at least one")]
    #[non_exhaustive]
    NoDirections {
        /// The kernel.
        kernel: &'static str,
    },

    /// The caller's directions are not one to a row, each as long as the vector.
    #[error("{kernel}: the directions have shape {shape:?}, but must be [directions, {variables}]")]
    #[non_exhaustive]
    DirectionsShape {
        /// The kernel.
        kernel: &'static str,
        /// Their shape.
        shape: Vec<usize>,
        /// The numbers in the vector.
        variables: usize,
    },

    /// The diagonal of a control variate is not as long as the vector, or does not broadcast to the batch.
    #[error(
        "{kernel}: the diagonal has shape {shape:?}, but must be [{variables}]{}",
        if batch.is_empty() { String::new() } else { format!(", or that for each row of the batch {batch:?}") }
    )]
    #[non_exhaustive]
    DiagonalShape {
        /// The kernel.
        kernel: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The numbers in the vector.
        variables: usize,
        /// The shape of the batch.
        batch: Vec<usize>,
    },

    /// A part given to [`model::Merge`](crate::model::Merge) starts inside a leaf, so it would change the bits.
    #[error(
        "a part of a model cannot be merged at row {first_row}: give every part but the last the same power of two \
         rows, and at least {leaf_rows}"
    )]
    #[non_exhaustive]
    SplitLeaf {
        /// The rows before it.
        first_row: u64,
        /// The rows in a leaf.
        leaf_rows: usize,
    },

    /// A [`Binding`](crate::Binding) does not suit its argument.
    #[error("{kernel}: `{argument}` cannot be bound so: {cause}")]
    #[non_exhaustive]
    InvalidBinding {
        /// The program.
        kernel: &'static str,
        /// The variable, such as `eta[1]`.
        argument: &'static str,
        /// What is wrong.
        cause: String,
    },

    /// Data of a model is neither one value, nor one for each row.
    #[error("{kernel}: `{argument}` has shape {shape:?}, but must be one value of shape {dims:?} or one axis of them")]
    #[non_exhaustive]
    ColumnShape {
        /// The program.
        kernel: &'static str,
        /// The argument, or the variable that this is the offset or the fixed data of.
        argument: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The dimensions of one row's value.
        dims: Vec<usize>,
    },

    /// The coefficients or the direction given to a model do not have one number for each coefficient.
    #[error("{kernel}: `{argument}` has shape {shape:?}, but the model has {expected} coefficients")]
    #[non_exhaustive]
    CoefficientShape {
        /// The program.
        kernel: &'static str,
        /// `coefficients` or `u`.
        argument: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The model's coefficients.
        expected: usize,
    },

    /// A model is wider than [`MAX_WIDTH`](crate::model::MAX_WIDTH), or than the GPU has room for.
    #[error("{kernel}: the model has {count} {what}, and the limit is {limit}")]
    #[non_exhaustive]
    ModelTooWide {
        /// The program.
        kernel: &'static str,
        /// What there are too many of.
        what: &'static str,
        /// How many there are.
        count: usize,
        /// How many there can be.
        limit: usize,
    },

    /// A call [by name](crate::by_name) named something that is not there.
    #[error("{owner} has no {what} `{name}`; it has {}", if known.is_empty() { "none".into() } else { known.join(", ") })]
    #[non_exhaustive]
    UnknownName {
        /// The program or the kernel.
        owner: &'static str,
        /// What was looked for: `program`, `method`, `type`, `argument`, `variable` or `result`.
        what: &'static str,
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<&'static str>,
    },

    /// A call by name was not given one of its arguments.
    #[error("{kernel}: `{argument}` is missing")]
    #[non_exhaustive]
    MissingArgument {
        /// The kernel.
        kernel: &'static str,
        /// The argument.
        argument: &'static str,
    },

    /// An operand of a call by name has the wrong element type.
    #[error("{kernel}: `{argument}` holds {found}, but must hold {expected}")]
    #[non_exhaustive]
    WrongElement {
        /// The kernel.
        kernel: &'static str,
        /// The argument or the output.
        argument: &'static str,
        /// The type that it has.
        found: &'static str,
        /// The type that is declared.
        expected: &'static str,
    },

    /// An operand or an option of a call by name has a fault that Rust's types would have ruled out.
    #[error("{kernel}: `{argument}` cannot be passed so: {cause}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The kernel.
        kernel: &'static str,
        /// The argument, the output or the option.
        argument: &'static str,
        /// What is wrong.
        cause: String,
    },

    /// A [`RawArray`](crate::by_name::RawArray) does not describe an array.
    #[error("an array of shape {shape:?} and strides {strides:?} cannot be used: {cause}")]
    #[non_exhaustive]
    InvalidArray {
        /// Its shape.
        shape: Vec<usize>,
        /// Its strides, in elements.
        strides: Vec<isize>,
        /// What is wrong.
        cause: &'static str,
    },

    /// A pass needs derivatives that the model's program was not declared with.
    #[error("{kernel}: this pass needs derivatives of order {needed}: add `{remedy}` to the program's `#[row]`")]
    #[non_exhaustive]
    ModelOrder {
        /// The program.
        kernel: &'static str,
        /// The order that the pass needs.
        needed: usize,
        /// The option that gives it.
        remedy: &'static str,
    },

    /// A model was asked by name of a program that cannot be one.
    #[error("`{program}` cannot be a model: {cause}")]
    #[non_exhaustive]
    NotAModel {
        /// The program.
        program: &'static str,
        /// Why not, and the remedy.
        cause: &'static str,
    },

    /// A buffer is shorter than the shape laid over it.
    #[error("a buffer of {len} elements is too short for shape {shape:?}, which has {needed}")]
    #[non_exhaustive]
    ShortBuffer {
        /// Elements in the buffer.
        len: usize,
        /// The shape.
        shape: Vec<usize>,
        /// Elements in the shape.
        needed: usize,
    },

    /// A view of a resident array was asked for something that its shape does not allow.
    #[error("cannot {request} a view of shape {shape:?}")]
    #[non_exhaustive]
    InvalidView {
        /// What was asked.
        request: String,
        /// The view's shape.
        shape: Vec<usize>,
    },

    /// A shape has more elements than can be addressed, or a batch has 2^48 rows or more.
    #[error("shape {shape:?} is too large")]
    #[non_exhaustive]
    TooLarge {
        /// The shape.
        shape: Vec<usize>,
    },

    /// A batch has too many axes, even after merging those along which all operands step alike.
    #[error("shape {shape:?} has more than {limit} axes that cannot be merged")]
    #[non_exhaustive]
    TooManyAxes {
        /// The shape.
        shape: Vec<usize>,
        /// The most axes supported.
        limit: usize,
    },

    /// A row's tapes and long arrays do not fit in [`scratch_limit`](crate::DeviceBuilder::scratch_limit). The outputs
    /// are unspecified.
    #[error(
        "{kernel}: a row needs at least {bytes} bytes for its tapes and long arrays, and the limit is {limit}; \
         shorten its loops, or raise `DeviceBuilder::scratch_limit`"
    )]
    #[non_exhaustive]
    ScratchLimit {
        /// The kernel.
        kernel: &'static str,
        /// What the row needed when it stopped.
        bytes: usize,
        /// The most that it may have.
        limit: usize,
    },

    /// Host memory could not be allocated.
    #[error("the host has no room for {bytes} more bytes")]
    #[non_exhaustive]
    HostOutOfMemory {
        /// The size of the request.
        bytes: usize,
    },

    /// An environment variable or a builder option has a value that means nothing.
    #[error("{name} is `{value}`, but must be {expected}")]
    #[non_exhaustive]
    InvalidSetting {
        /// The variable or option.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values allowed.
        expected: &'static str,
    },

    /// The processor lacks the instruction set that was asked for.
    #[error("this processor cannot run the {path} path")]
    #[non_exhaustive]
    UnsupportedCpuPath {
        /// The path asked for.
        path: CpuPath,
    },

    /// A GPU was needed and there is none to use.
    #[error("no GPU can be used: {cause}")]
    NoGpu {
        /// Why not.
        cause: NoGpu,
    },

    /// An operand lies in the memory of another GPU, or of another CUDA context, than the device's.
    #[error("{kernel}: `{operand}` is in another CUDA context (on GPU {found}) than the device (on GPU {expected})")]
    #[non_exhaustive]
    ForeignArray {
        /// The kernel.
        kernel: &'static str,
        /// The operand.
        operand: &'static str,
        /// The ordinal of the operand's GPU.
        found: usize,
        /// The ordinal of the device's GPU.
        expected: usize,
    },

    /// An array in host memory was passed to a kernel of a [`CudaTemplate`](crate::CudaTemplate).
    #[error("{kernel}: argument {position} is in host memory; pass what `Device::upload` makes of it")]
    #[non_exhaustive]
    HostArgument {
        /// The kernel.
        kernel: &'static str,
        /// Which argument, counting from 0.
        position: usize,
    },

    /// CUDA source has to be compiled, because it was asked for or the kernel has no PTX, and NVRTC cannot do it.
    #[error("{kernel} needs NVRTC, but {cause}")]
    #[non_exhaustive]
    NoNvrtc {
        /// The kernel.
        kernel: &'static str,
        /// What is wrong with NVRTC, and how to get it.
        cause: String,
    },

    /// PTX was asked for, and the kernel exists only as CUDA source, as reductions and block programs do.
    #[error("{kernel} has no PTX: it needs NVRTC and the kernel format `cuda` or `auto`")]
    #[non_exhaustive]
    NoPtx {
        /// The kernel.
        kernel: &'static str,
    },

    /// NVRTC or the driver rejected a kernel's source.
    #[error("{kernel} did not compile:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel.
        kernel: &'static str,
        /// The compiler's messages.
        log: String,
    },

    /// The GPU is full. The device remains usable.
    #[error("GPU {ordinal} is out of memory while {action}")]
    #[non_exhaustive]
    GpuOutOfMemory {
        /// The GPU.
        ordinal: usize,
        /// What was being done.
        action: String,
    },

    /// The GPU faulted. CUDA cannot recover within a process, so every later use of that GPU gives this error.
    #[error("GPU {ordinal} has faulted and cannot be used again by this process: {message}")]
    #[non_exhaustive]
    GpuFault {
        /// The GPU.
        ordinal: usize,
        /// The driver's account of the first fault.
        message: String,
    },

    /// Any other failure of the CUDA driver.
    #[error("the CUDA driver failed while {action}: {message}")]
    #[non_exhaustive]
    Driver {
        /// What was being done.
        action: String,
        /// The driver's account.
        message: String,
    },

    /// Generated code called the runtime with operands that do not match its own kernel.
    #[error("{kernel} does not match this runtime; use the same version of rowjet-codegen and rowjet-runtime")]
    #[non_exhaustive]
    KernelMismatch {
        /// The kernel.
        kernel: &'static str,
    },
}

impl Error {
    /// The same error, for rows that follow so many others in a whole.
    pub(crate) fn after_rows(mut self, earlier_rows: u64) -> Self {
        if let Self::Refused { row, .. } = &mut self {
            *row += earlier_rows;
        }
        self
    }
}
