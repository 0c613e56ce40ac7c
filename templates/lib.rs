//! The fixed parts of generated code: launch skeletons and glue, never a program's arithmetic.
//!
//! Each is a real source file with markers written `/*@name*/`, which the generator or the runtime fills. This crate
//! exists so that the files travel with a packaged or vendored copy of either; it has no stable interface.

mod splice;

pub use splice::{SpliceError, fill, splice};

/// Templates of CUDA C++.
pub mod cuda {
    /// The constants of `rowjet-abi`, as C++.
    pub fn constants() -> String {
        let texts = [
            ("max_rank", &*rowjet_abi::MAX_RANK.to_string()),
            ("block_threads", &rowjet_abi::BLOCK_THREADS.to_string()),
            ("warp_threads", &rowjet_abi::WARP_THREADS.to_string()),
            ("wide_radix", &rowjet_abi::WIDE_RADIX.to_string()),
            ("wide_fan_in", &rowjet_abi::WIDE_FAN_IN.to_string()),
            ("check_bits", &rowjet_abi::CHECK_BITS.to_string()),
        ];
        crate::fill(include_str!("cuda/constants.cu"), &texts)
    }

    /// What every module of the runtime's starts with: the constants, [`NUMBERS`], [`STREAMS`] and [`LAUNCH`].
    pub fn prelude() -> String {
        [&constants(), NUMBERS, STREAMS, LAUNCH].join("\n")
    }

    /// A translation unit: the support code, then math functions and kernels.
    pub const FILE: &str = include_str!("cuda/file.cu");
    /// Types and conversions that row functions use.
    pub const NUMBERS: &str = include_str!("cuda/numbers.cu");
    /// How a row function gives an output one number at a time.
    pub const STREAMS: &str = include_str!("cuda/streams.cu");
    /// The loops that take a grid over a batch.
    pub const LAUNCH: &str = include_str!("cuda/launch.cu");
    /// One kernel's row function, and the glue between it and those loops.
    pub const KERNEL: &str = include_str!("cuda/kernel.cu");
    /// The loop in which a whole warp takes each row. It follows [`LAUNCH`].
    pub const WARP_ROWS: &str = include_str!("cuda/warp_rows.cu");
    /// How each type of number is combined in a reduction.
    pub const COMBINE: &str = include_str!("cuda/combine.cu");
    /// The loops that take a batch as a matrix, to reduce it or to run a block program. They follow [`COMBINE`].
    pub const GRID: &str = include_str!("cuda/grid.cu");
    /// The glue between one kernel's row function and those loops.
    pub const GRID_JOB: &str = include_str!("cuda/grid_job.cu");
    /// How a warp reduces its rows' results as they are produced. It follows [`COMBINE`].
    pub const WARP_TREE: &str = include_str!("cuda/warp_tree.cu");
    /// The loops that reduce wide results. They follow [`GRID`] and [`WARP_TREE`].
    pub const WIDE: &str = include_str!("cuda/wide.cu");
    /// The members that a [`GRID_JOB`] needs for those.
    pub const WIDE_JOB: &str = include_str!("cuda/wide_job.cu");
    /// One `__global__` function that runs the loops of [`GRID`] or [`WIDE`].
    pub const GRID_ENTRY: &str = include_str!("cuda/grid_entry.cu");
    /// The writing of records.
    pub const RECORDS: &str = include_str!("cuda/records.cu");
    /// The kernel that turns counts of records into offsets. It needs only the [`constants`].
    pub const SCAN: &str = include_str!("cuda/scan.cu");
    /// How a model's pass copies its arrays to shared memory.
    pub const COPIES: &str = include_str!("cuda/copies.cu");
    /// The sums of products in a model's pass.
    pub const TILES: &str = include_str!("cuda/tiles.cu");
    /// A model's pass over its leaves, around any kernel's grid job. It follows [`COMBINE`], [`COPIES`] and [`TILES`].
    pub const PASS: &str = include_str!("cuda/pass.cu");
    /// One model's sizes and bindings, and the entry point of its pass. It follows [`PASS`] and the grid job.
    pub const MODEL: &str = include_str!("cuda/model.cu");
    /// The matrix product of a pass that is too wide for [`PASS`] to sum. It follows [`COPIES`] and [`TILES`].
    pub const PRODUCTS: &str = include_str!("cuda/products.cu");
    /// The grid job that adds up the leaves of a pass. It follows [`GRID`].
    pub const LEAVES: &str = include_str!("cuda/leaves.cu");
    /// The linear algebra of a model with sparse terms or groups. It needs only the [`constants`].
    pub const STAGES: &str = include_str!("cuda/stages.cu");
    /// One `__global__` function that runs the loops of [`LAUNCH`], [`WARP_ROWS`] or [`RECORDS`].
    pub const ENTRY: &str = include_str!("cuda/entry.cu");
    /// The header for users' own code.
    pub const HEADER: &str = include_str!("cuda/header.cu");
    /// Where that header's functions keep arrays of run-time length.
    pub const HEAP: &str = include_str!("cuda/heap.cu");
    /// The statements with which such a function computes a row until it has room.
    pub const HEADER_ATTEMPTS: &str = include_str!("cuda/header_attempts.cu");
    /// One program's namespace in that header.
    pub const HEADER_PROGRAM: &str = include_str!("cuda/header_program.cu");
    /// Where a user's kernel reports refused rows.
    pub const STATUS: &str = include_str!("cuda/status.cu");
    /// What compares a user's kernel with the arguments of a launch. It follows [`STATUS`].
    pub const SIGNATURE: &str = include_str!("cuda/signature.cu");
}

/// Templates of PTX. The pieces of an entry point share the registers that [`ptx::ENTRY`] declares.
pub mod ptx {
    /// The head of a module, which entry points follow.
    pub const FILE: &str = include_str!("ptx/file.ptx");
    /// One entry point:  the loop that takes a grid over a batch.
    pub const ENTRY: &str = include_str!("ptx/entry.ptx");
    /// The choice between a group of rows and a single one.
    pub const GROUP: &str = include_str!("ptx/group.ptx");
    /// From a row's number to its addresses, in any layout.
    pub const STRIDED: &str = include_str!("ptx/strided.ptx");
    /// The step of that for one axis.
    pub const DIVIDE: &str = include_str!("ptx/divide.ptx");
    /// The sum of the threads' counts.
    pub const COUNT: &str = include_str!("ptx/count.ptx");
}

/// Templates of Rust.
pub mod rust {
    /// The module of one program.
    pub const PROGRAM: &str = include_str!("rust/program.rs");
    /// The module of one kernel.
    pub const KERNEL: &str = include_str!("rust/kernel.rs");
}
