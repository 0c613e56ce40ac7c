//! What users call: a build script's `Build`, and `Declarations` in memory.

pub mod build;
pub mod declarations;
mod template;
