//! Filling in an entry point's parameter, and launching it.

use cudarc::driver::sys::CUstream;
use rowjet_abi::{Access, Member, WARP_THREADS};

use super::{Attempt, Part, Purpose};
use crate::array::Bound;
use crate::base::Error;
use crate::cuda::compile::Function;
use crate::cuda::gpu::MAX_BLOCKS;
use crate::cuda::memory::{Status, Workspace};
use crate::cuda::{Gpu, Grid};
use crate::kernel::Kernel;

/// What a chunk needs to launch its kernel, once its inputs are on their way.
pub(crate) struct Launcher<'a> {
    pub gpu: &'a Gpu,
    pub stream: CUstream,
    /// The address of the chunk's staging memory on the GPU.
    pub staging: u64,
    /// The address for what the chunk returns to be reduced on the host.
    pub returned: u64,
    pub workspace: &'a mut Workspace,
    /// The parameter so far.
    pub words: &'a mut Vec<u64>,
    /// The rows that a warp computes at once.
    pub(super) rows_per_warp: usize,
    pub(super) kernel: &'static Kernel,
    pub(super) attempt: Attempt<'a>,
    pub(super) status: u64,
    pub(super) uniforms: &'a [u64],
    pub(super) tables: &'a [[u64; 2]],
}

/// Where the GPU finds an input or an output.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    /// Its address at the row that the launch numbers 0.
    pub address: u64,
    dims: &'a [usize],
    strides: DimStrides<'a>,
}

/// How to find an operand's strides along the dimensions of one row's value.
#[derive(Clone, Copy)]
enum DimStrides<'a> {
    Own(Bound<'a>),
    /// Its columns are in row-major order, this many bytes apart.
    Pitch(usize),
}

impl<'a> Located<'a> {
    /// A resident array, from `shift` bytes past its row 0.
    pub fn resident(array: Bound<'a>, shift: isize) -> Self {
        let address = array.view.origin().addr().wrapping_add_signed(shift) as u64;
        Self { address, dims: array.dims, strides: DimStrides::Own(array) }
    }

    /// Columns that are `pitch` bytes apart.
    pub fn packed(address: u64, dims: &'a [usize], pitch: usize) -> Self {
        Self { address, dims, strides: DimStrides::Pitch(pitch) }
    }

    /// A part of a chunk whose staging memory is at `staging`. `shift` is as for a resident array, if it is one.
    pub fn part(part: Part<'a>, staging: u64, shift: isize) -> Self {
        match part.operand.is_resident() {
            true => Self::resident(part.operand, shift),
            false => Self::packed(staging + part.offset as u64, part.operand.dims, part.pitch),
        }
    }

    /// The same, from some bytes earlier.
    pub fn before(self, bytes: isize) -> Self {
        Self { address: self.address.wrapping_sub(bytes as u64), ..self }
    }

    /// The stride in bytes along one dimension of a row's value.
    pub fn dim_stride(&self, axis: usize) -> isize {
        match self.strides {
            DimStrides::Own(array) => array.view.stride(array.batch_shape().len() + axis),
            DimStrides::Pitch(pitch) => (self.dims[axis + 1..].iter().product::<usize>() * pitch) as isize,
        }
    }
}

impl Launcher<'_> {
    /// Starts the parameter with the members that every entry point of the kernel has.
    ///
    /// `operands` are the inputs and then the outputs. An entry point that counts has no outputs.
    pub fn start_parameter<'o>(&mut self, rows: usize, mut operands: impl Iterator<Item = Located<'o>>) {
        let signature = &self.kernel.signature;
        self.words.clear();
        for member in signature.members() {
            match member {
                Member::Rows => self.words.push(rows as u64),
                Member::Status => self.words.push(self.status),
                Member::Uniforms => self.words.extend(self.uniforms),
                Member::Table(table) => self.words.extend(self.tables[table]),
                // It is known only once the memory has been borrowed, for the launch itself.
                Member::Scratch => self.words.push(0),
                Member::Extents => {
                    let is_rehearsal = self.attempt.purpose == Purpose::Rehearsal;
                    self.words.extend([self.status + Status::NEEDS_OFFSET, is_rehearsal.into()]);
                    self.words.extend(self.attempt.capacities.iter().map(|&capacity| capacity as u64));
                }
                Member::Input(_) | Member::Output(_) => {
                    let Some(operand) = operands.next() else { break };
                    self.words.push(operand.address);
                    self.words.extend((0..operand.dims.len()).map(|axis| operand.dim_stride(axis) as u64));
                    if matches!(member, Member::Input(input) if signature.inputs[input].access == Access::Slice) {
                        self.words.push(operand.dims[0] as u64);
                    }
                }
            }
        }
    }

    /// The scratch memory of a warp's rows.
    pub fn warp_bytes(&self) -> usize {
        self.attempt.capacities.row_bytes().saturating_mul(self.rows_per_warp)
    }

    /// The grid for so many threads of an entry point that loops over its work.
    ///
    /// If rows need scratch memory, it may have as few as one warp.
    pub fn grid(&self, function: Function, threads: usize) -> Result<Grid, Error> {
        if !self.kernel.signature.has_scratch() && self.rows_per_warp == WARP_THREADS {
            return Ok(Grid::of(threads.div_ceil(function.block_threads).min(MAX_BLOCKS)));
        }
        let context = self.gpu.context();
        // Threads beyond one wave would wait their turn, and only spread the same work over more memory.
        let wanted = threads.div_ceil(WARP_THREADS).min(function.wave_warps());
        let bytes = self.gpu.scratch.allowance(context, wanted.saturating_mul(self.warp_bytes()))?;
        let warps = bytes.checked_div(self.warp_bytes()).unwrap_or(wanted);
        Ok(Grid::spread(warps, function, context))
    }

    /// Launches one of the kernel's entry points. If rows need scratch memory, the first `row_threads` threads of the
    /// grid get some.
    ///
    /// # Safety
    ///
    /// The words must be the entry point's whole parameter, and reach only the call's arrays and the chunk's own memory.
    pub unsafe fn launch(&mut self, function: Function, grid: Grid, row_threads: usize) -> Result<(), Error> {
        let Self { gpu, stream, .. } = *self;
        // SAFETY: as the caller promises, and any scratch memory is this launch's own.
        let launch = |words: &mut [u64], _| unsafe { gpu.launch(function, grid, stream, words) };
        if !self.kernel.signature.has_scratch() {
            return launch(self.words, 0);
        }
        self.with_scratch(row_threads.div_ceil(WARP_THREADS).saturating_mul(self.warp_bytes()), launch)
    }

    /// Borrows scratch memory for some launches, whose rows have the start of it. They get the parameter and its address.
    pub fn with_scratch(
        &mut self,
        bytes: usize,
        launches: impl FnOnce(&mut [u64], u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { gpu, stream, kernel, .. } = *self;
        gpu.scratch.lend(gpu.context(), bytes, stream, gpu.stream.cu_stream(), |address| {
            if kernel.signature.has_scratch() {
                self.words[kernel.signature.offset(Member::Scratch)] = address;
            }
            launches(self.words, address)
        })
    }
}
