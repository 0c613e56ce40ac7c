//! Parameters of more than 4 KiB, where the driver, the compiler or the GPU cannot pass them.
//!
//! The entry point then reads its parameter from an array in constant memory, which is written before each launch.

use std::ffi::CStr;

use crate::base::{KernelFormat, Version};
use crate::cuda::driver::Context;

/// The most bytes that every version can pass.
pub(crate) const SMALL_PARAMETER_BYTES: usize = 4096;

/// The array's name, in CUDA source and in PTX.
pub(super) const ARRAY: &CStr = c"rj_large_parameter";

/// What it takes to pass more.
const FIRST_CUDA: Version = Version { major: 12, minor: 1 };
const FIRST_CAPABILITY: Version = Version { major: 7, minor: 0 };

/// `compiler` is NVRTC's version, unless the driver compiles.
pub(super) fn must_be_small(context: &Context, compiler: Option<Version>) -> bool {
    context.driver.min(compiler.unwrap_or(FIRST_CUDA)) < FIRST_CUDA || context.capability < FIRST_CAPABILITY
}

/// A module of one entry point, changed to take no large parameter.
pub(super) fn made_small(source: &str, format: KernelFormat) -> String {
    match format {
        KernelFormat::Cuda => format!("#define RJ_SMALL_PARAMETERS\n{source}"),
        KernelFormat::Ptx => small_ptx(source),
    }
}

/// Generated PTX has one parameter, `words`, and asks for a newer version only for the sake of its size.
fn small_ptx(source: &str) -> String {
    let source = source.replacen(".version 8.1", ".version 6.0", 1).replacen(".target sm_70", ".target sm_35", 1);
    let in_constant_memory = || {
        let (header, entry) = source.split_once(".visible .entry")?;
        let (symbol, rest) = entry.split_once("(.param .align 8 .b8 words[")?;
        let (bytes, body) = rest.split_once("])")?;
        let array = ARRAY.to_str().ok()?;
        let body = body.replace("ld.param.", "ld.const.").replace("[words", &format!("[{array}"));
        let body = body.replace(", words;", &format!(", {array};"));
        let is_large = bytes.parse::<usize>().ok()? > SMALL_PARAMETER_BYTES;
        is_large.then(|| format!("{header}.const .align 8 .b8 {array}[{bytes}];\n.visible .entry{symbol}(){body}"))
    };
    in_constant_memory().unwrap_or_else(|| source.clone())
}
