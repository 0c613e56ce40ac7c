//! What generated CPU code is built from.
//!
//! These functions are safe to call only as generated code calls them: with the types and positions that the kernel's
//! description gives. That is why they are hidden.

mod halves;
mod numbers;
mod ragged;
mod tiles;

pub use halves::*;
pub use numbers::*;
pub use ragged::*;
pub use tiles::*;

use crate::call::Call;
use crate::{Device, Error, Evaluated};

/// Whether a kernel's `bool` is true in every row.
pub fn all(call: &Call<'_>, device: &Device) -> Result<Evaluated<bool>, Error> {
    let count = call.count(device)?;
    let batch = call.batch()?;
    let rows = if batch.contains(&0) { 0 } else { batch.iter().product::<usize>() };
    Ok(count.map(|count| count == rows as u64))
}

/// Brings in the modules that `rowjet_codegen::build` generated, one for each program.
///
/// With an argument, it takes the file that was given that name with `Build::name`.
#[macro_export]
macro_rules! include_programs {
    () => {
        $crate::include_programs!("programs");
    };
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR", "there are no programs to include: call `rowjet_codegen::build` in a build.rs"),
            "/",
            $name,
            ".rs"
        ));
    };
}
