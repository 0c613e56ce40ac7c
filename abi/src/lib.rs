//! What the generator and the runtime must agree on: how a kernel's operands are described, how they reach a GPU,
//! and the one operation that not every processor has.
//!
//! Both sides read these definitions, so neither restates them. This crate has no stable interface.

#![forbid(unsafe_code)]

mod fused;
mod operand;
mod parameter;
mod survey;
mod taylor;

pub use fused::{fma_f32, fma_f64};
pub use operand::{Access, Axes, ElementType, Extent, Length, LengthSource, Operand, Signature, Streaming};
pub use parameter::Member;
pub use survey::Fact;
pub use taylor::TaylorArgument;

/// The most axes that a batch can have, once neighbouring axes along which all operands step alike are merged.
pub const MAX_RANK: usize = 12;

/// The threads in each thread block of a kernel's entry points. Scratch memory may allow fewer.
pub const BLOCK_THREADS: u32 = 256;

/// The partial results that a warp joins at a time, as it reduces [wide](Signature::is_wide) results.
pub const WIDE_RADIX: usize = 4;

/// The partial results of warps that a later launch joins at a time.
pub const WIDE_FAN_IN: usize = 32;

/// The threads in a warp. Their scratch memory is interleaved number by number, so that their accesses coalesce.
pub const WARP_THREADS: usize = 32;

/// A refusal is one word, `row << CHECK_BITS | check`, so the least word names the lowest refused row.
pub const CHECK_BITS: u32 = 16;
