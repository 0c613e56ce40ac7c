//! The GPU path. A job is first admitted, which settles its chunks and compiles its entry, and only then run.

mod buffer;
mod cache;
mod chunks;
mod context;
mod driver;
mod function;
mod interop;
mod launch;
mod nvrtc;
mod staging;

use std::sync::Arc;

pub(crate) use buffer::{Borrowed, Buffer};
use chunks::Chunks;
use context::Context;
pub(crate) use cudarc::driver::CudaStream as Stream;
pub(crate) use driver::{list, version as driver_version};
use function::Function;
pub use nvrtc::compile_cuda;
pub(crate) use nvrtc::version as nvrtc_version;

use crate::Error;
use crate::builder::Settings;
use crate::call::Job;

/// An open GPU, and the stream that a device's calls are ordered in.
pub(crate) struct Gpu {
    context: Arc<Context>,
    stream: Arc<Stream>,
}

/// A job that nothing but the GPU itself can now stop.
pub(crate) struct Admitted<'a> {
    gpu: &'a Gpu,
    job: &'a Job<'a>,
    threads: usize,
    chunks: Chunks,
    function: Function,
}

impl Gpu {
    /// Uses the default stream: creating one through cudarc would turn on its event tracking for the whole context.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let context = Context::primary(ordinal)?;
        Ok(Self { stream: context.cuda.default_stream(), context })
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self { context: Context::of(stream.context())?, stream })
    }

    /// Whether any device in this process has opened the GPU.
    pub fn is_open(ordinal: usize) -> bool {
        Context::find_primary(ordinal).is_some()
    }

    /// Estimated nanoseconds that admitting the job would take.
    pub fn loading_time(&self, job: &Job<'_>, settings: &Settings) -> f64 {
        function::loading_time(&self.context, job, settings)
    }

    pub fn admit<'a>(&'a self, job: &'a Job<'a>, settings: &Settings) -> Result<Admitted<'a>, Error> {
        let context = &self.context;
        for operand in job.operands().chain(job.tables()) {
            if let Some(foreign) = operand.view.stream.filter(|stream| *stream.context() != context.cuda) {
                let (found, expected) = (foreign.context().ordinal(), context.ordinal);
                return Err(Error::ForeignArray { kernel: job.kernel.name, operand: operand.name, found, expected });
            }
        }
        context.enter()?;
        let source = function::Source::choose(context, job, settings)?;
        let chunks = Chunks::new(job, settings.chunk_bytes);
        let contiguous = chunks.are_contiguous(job, source.entries.contiguous.rows_per_thread as usize);
        let function = source.load(context, contiguous, settings)?;
        Ok(Admitted { gpu: self, job, threads: settings.threads, chunks, function })
    }
}
