//! The GPU path. A job is first admitted, which settles its chunks and compiles its entry, and only then run.

mod bands;
mod buffer;
mod cache;
mod chunks;
mod context;
mod driver;
mod entry;
mod function;
mod grid;
mod interop;
mod launch;
mod memory;
mod nvrtc;
mod pass;
mod queue;
mod ragged;
mod run;
mod specialised;
mod staging;
mod tables;
mod template;

use std::sync::Arc;

use bands::Bands;
pub(crate) use buffer::{Borrowed, Buffer};
use chunks::Chunks;
use context::Context;
pub(crate) use cudarc::driver::CudaStream as Stream;
pub(crate) use driver::{list, version as driver_version};
use entry::GridWork;
pub use entry::grid_modules;
use function::Function;
use memory::RowMemory;
pub use nvrtc::compile_cuda;
pub(crate) use nvrtc::version as nvrtc_version;
pub use pass::Hardware;
pub(crate) use pass::pass_modules;
pub(crate) use queue::Queue;
pub use template::template_module;

use crate::batch::Bound;
use crate::builder::Settings;
use crate::job::Job;
use crate::{CpuPath, Error};

/// An open GPU, and the stream that a device's calls are ordered in.
pub(crate) struct Gpu {
    /// First, so that it is freed while the context lives.
    row_memory: RowMemory,
    context: Arc<Context>,
    stream: Arc<Stream>,
}

/// A job that nothing but the GPU itself can now stop.
pub(crate) struct Admitted<'a> {
    gpu: &'a Gpu,
    job: &'a Job<'a>,
    threads: usize,
    cpu_path: CpuPath,
    cut: Cut,
    /// For a kernel whose rows have memory, the most blocks that there is room for.
    most_blocks: Option<usize>,
    function: Function,
}

/// How a batch is cut so that its host operands fit in staging memory, for a generated entry or for a grid entry.
enum Cut {
    Chunks(Chunks),
    Bands(Bands),
}

impl Gpu {
    /// Uses the default stream: creating one through cudarc would turn on its event tracking for the whole context.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let context = Context::primary(ordinal)?;
        Ok(Self { row_memory: RowMemory::default(), stream: context.cuda.default_stream(), context })
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self { row_memory: RowMemory::default(), context: Context::of(stream.context())?, stream })
    }

    /// Whether any device in this process has opened the GPU.
    pub fn is_open(ordinal: usize) -> bool {
        Context::find_primary(ordinal).is_some()
    }

    /// Estimated nanoseconds that admitting the job would take.
    pub fn loading_time(&self, job: &Job<'_>, settings: &Settings) -> f64 {
        function::loading_time(&self.context, job, settings)
    }

    /// Whether CUDA source can be compiled for this GPU, as these settings stand.
    pub fn check_compiler(&self, settings: &Settings) -> Result<(), Error> {
        function::check_compiler(&self.context, "a reduction or block program", settings)
    }

    fn check_context<'a>(&self, kernel: &'static str, arrays: impl Iterator<Item = Bound<'a>>) -> Result<(), Error> {
        for operand in arrays {
            if let Some(foreign) = operand.view.stream.filter(|stream| *stream.context() != self.context.cuda) {
                let (found, expected) = (foreign.context().ordinal(), self.context.ordinal);
                return Err(Error::ForeignArray { kernel, operand: operand.name, found, expected });
            }
        }
        Ok(())
    }

    pub fn admit<'a>(&'a self, job: &'a Job<'a>, settings: &Settings) -> Result<Admitted<'a>, Error> {
        let context = &self.context;
        self.check_context(job.kernel.name, job.arrays())?;
        context.enter()?;
        let source = function::Source::choose(context, job, settings)?;
        let most_blocks = self.row_memory.most_blocks(context, job.kernel)?;
        let (cut, is_fast) = match GridWork::of(job) {
            Some(work) => {
                let bands = Bands::new(job, work, settings.chunk_bytes, most_blocks)?;
                let is_plain = !bands.nested;
                (Cut::Bands(bands), is_plain)
            }
            None => {
                let chunks = Chunks::new(job, settings.chunk_bytes);
                let contiguous = chunks.are_contiguous(job, source.entries[0].rows_per_thread() as usize);
                (Cut::Chunks(chunks), contiguous)
            }
        };
        let function = source.load(context, is_fast, settings)?;
        Ok(Admitted {
            gpu: self,
            job,
            threads: settings.threads,
            cpu_path: settings.cpu_path,
            cut,
            most_blocks,
            function,
        })
    }
}
