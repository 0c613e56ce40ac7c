//! What the conformance tests need to run a kernel on a GPU without compiling its Rust. It is not a stable interface.

pub use rowjet_abi::{Access, Axes};

use crate::api::declarations::Declarations;
use crate::base::diagnostic::Source;
use crate::base::error::Error;
use crate::base::number::Number;
use crate::base::signature::Argument;
use crate::kernel::Kernel;
pub use crate::lower::Storage;
use crate::print::{Target, cuda, gpu, ptx};
use crate::{interpret, pipeline};

/// A kernel's entries that write its outputs, in one GPU language.
#[derive(Debug)]
pub struct GpuCode {
    /// The text that precedes either entry.
    pub common: String,
    /// The symbol, source and rows per thread of the contiguous entry, then of the strided one.
    pub entries: Vec<(String, String, usize)>,
}

/// The kernel in a GPU language, as generated Rust holds it; `None` for any other target.
pub fn gpu_code(kernel: &Kernel, target: Target) -> Option<GpuCode> {
    let kernel = kernel.printed().last()?;
    let gpu::Code { common, entries, .. } = match target {
        Target::Cuda => cuda::code(kernel),
        Target::Ptx if kernel.supports(crate::kernel::Service::Ptx) => ptx::code(kernel),
        _ => return None,
    };
    let described =
        |(entry, source): (gpu::Entry, String)| (entry.symbol(kernel), source, gpu::lanes(kernel, entry.strided));
    Some(GpuCode { common, entries: entries.into_iter().take(2).map(described).collect() })
}

/// Whether each row only reads its arguments and writes its results: it has no block, slice, record or update.
pub fn is_plain(kernel: &Kernel) -> bool {
    kernel.supports(crate::kernel::Service::Ptx) && kernel.updates() == 0
}

/// Which axes of the batch an argument varies over.
pub fn axes(argument: &Argument) -> Axes {
    argument.axes
}

/// What a kernel does with an argument.
pub fn access(argument: &Argument) -> Access {
    argument.access
}

/// Compiles declarations with their arrays stored in one way, whichever would be best.
pub fn parse_with(source: &str, storage: Storage) -> Result<Declarations, Error> {
    let programs = pipeline::compile(vec![Source::new("a.rs".into(), source)], Some(storage))?;
    Ok(Declarations { programs })
}

/// The uniform words for these arguments, from the interpreter.
pub fn words(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<u64> {
    interpret::words(kernel, arguments).into_iter().map(Number::to_bits).collect()
}

/// How many of those there are.
pub fn word_count(kernel: &Kernel) -> usize {
    kernel.staged.words
}

/// The bytes in which a row keeps its long arrays.
pub fn memory(kernel: &Kernel) -> usize {
    kernel.staged.row.scratch_bytes()
}

/// The message of each check.
pub fn messages(kernel: &Kernel) -> &[String] {
    &kernel.shared.messages
}
