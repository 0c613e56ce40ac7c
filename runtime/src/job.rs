//! A call whose shapes have been checked, as the devices see it.

use crate::batch::{Batch, Bound, CHECK_BITS};
use crate::call::{Call, refused};
use crate::kernel::{Axis, CpuCode, Kernel, Operand};
use crate::layout::Shape;
use crate::reduce::Record;
use crate::view::ViewMut;
use crate::{CpuPath, Error, Reduce};

/// A call whose operands all match its kernel and its batch. It has the only access to its outputs.
pub(crate) struct Job<'a> {
    pub kernel: &'static Kernel,
    pub uniforms: &'a [u64],
    pub shape: Shape,
    pub batch: Batch,
    pub work: Work,
    /// Estimated machine operations for one row.
    pub cost: u64,
    call: Call<'a>,
    /// One for each of the kernel's outputs, or none when counting.
    views: &'a [ViewMut<'a>],
}

/// What becomes of a kernel's outputs. Updates in place are always stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Store,
    Count,
    Reduce(Reduce),
}

impl<'a> Job<'a> {
    /// Everything but the size of the batch must have been checked.
    pub fn new(call: Call<'a>, shape: Shape, work: Work, views: &'a [ViewMut<'a>]) -> Result<Self, Error> {
        let (kernel, uniforms) = (call.kernel, call.uniforms);
        let stored = bind(kernel, views).skip(unstored(kernel, work).len());
        let batch = Batch::new(&shape, call.bound_inputs().chain(stored))?;
        Ok(Self { kernel, uniforms, shape, batch, work, cost: kernel.cost, call, views })
    }

    pub fn is_counting(&self) -> bool {
        self.work == Work::Count
    }

    pub fn reduce(&self) -> Option<Reduce> {
        if let Work::Reduce(reduce) = self.work { Some(reduce) } else { None }
    }

    pub fn inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.call.bound_inputs()
    }

    /// The outputs that are stored for every row.
    pub fn outputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bind(self.kernel, self.views).skip(self.unstored().len())
    }

    /// The kernel's outputs that are counted or reduced. They come before those that are stored.
    pub fn unstored(&self) -> &'static [Operand] {
        unstored(self.kernel, self.work)
    }

    /// Where the reduced outputs go.
    pub fn results(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bind(self.kernel, self.views).take(self.unstored().len())
    }

    /// The inputs, then the stored outputs.
    pub fn operands(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.inputs().chain(self.outputs())
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.tables.iter().zip(self.call.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    /// The length of each input that is a slice.
    pub fn slice_lengths(&self) -> impl Iterator<Item = usize> + use<'a> {
        let inputs = self.kernel.inputs.iter().zip(self.inputs());
        inputs.filter(|(operand, _)| operand.axis == Axis::Slice).map(|(_, slice)| slice.columns())
    }

    /// The operands, the tables and the results.
    pub fn arrays(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.operands().chain(self.tables()).chain(self.results())
    }

    /// The columns of a block program's batch, and 1 for any other.
    pub fn width(&self) -> usize {
        if self.kernel.block.is_some() { self.shape[1] } else { 1 }
    }

    /// Whether the batch is taken as its first axis by the rest, and not as one long column.
    pub fn has_columns(&self) -> bool {
        self.reduce().map_or(self.kernel.block.is_some(), |reduce| reduce.per_column && !self.shape.is_empty())
    }

    /// The batch as a row-major matrix. A reduction runs down each of its columns.
    pub fn matrix(&self) -> (usize, usize) {
        if self.has_columns() { (self.shape[0], self.shape[1..].iter().product()) } else { (self.batch.rows, 1) }
    }

    /// Whether there is nothing to compute or to write. A reduction of no rows still has its results.
    pub fn is_empty(&self) -> bool {
        if self.reduce().is_some() { self.matrix().1 == 0 } else { self.batch.rows == 0 }
    }

    /// The widest CPU code that suits the batch: a block program's tile must lie within one row of the block.
    pub fn cpu_code(&self) -> &'static CpuCode {
        let tiled = &self.kernel.cpu;
        self.kernel.block.as_ref().filter(|_| !self.width().is_multiple_of(tiled.lanes)).unwrap_or(tiled)
    }

    /// The layout of a partial result over all columns. The job must not be empty.
    pub fn record(&self, reduce: Reduce, path: CpuPath) -> Record<'static> {
        Record { outputs: self.unstored(), op: reduce.op, path, width: self.matrix().1 }
    }

    /// Writes the job's own [`record`](Self::record) to its results, which must be in host memory.
    pub fn store_results(&self, record: Record<'_>, words: &[u64]) -> Result<(), Error> {
        let mut from = words[..record.words()].as_ptr().cast::<u8>();
        for result in self.results() {
            let walk = Batch::new(result.batch_shape(), [result].into_iter())?.walk(result);
            for column in 0..result.columns() {
                // SAFETY: the result has one position for each of the record's, and is borrowed exclusively.
                unsafe { walk.scatter(from, result.column(column), 0..record.width) };
                from = from.wrapping_add(record.pitch(walk.size));
            }
        }
        Ok(())
    }

    /// The error for a status word whose rows count from `first_row`.
    pub fn check_status(&self, status: u64, first_row: usize) -> Result<(), Error> {
        check_status(self.kernel, status, first_row)
    }
}

/// The error for a status word, `row << 16 | check`, whose rows count from `first_row`.
pub(crate) fn check_status(kernel: &'static Kernel, status: u64, first_row: usize) -> Result<(), Error> {
    if status == u64::MAX {
        return Ok(());
    }
    Err(refused(kernel, first_row as u64 + (status >> CHECK_BITS), (status % (1 << CHECK_BITS)) as u32))
}

fn unstored(kernel: &'static Kernel, work: Work) -> &'static [Operand] {
    if work == Work::Store { &[] } else { &kernel.outputs[..kernel.outputs.len() - kernel.updates] }
}

fn bind<'a>(kernel: &'static Kernel, views: &'a [ViewMut<'a>]) -> impl Iterator<Item = Bound<'a>> + Clone {
    kernel.outputs.iter().zip(views).map(|(operand, output)| Bound::new(operand, &output.0))
}
