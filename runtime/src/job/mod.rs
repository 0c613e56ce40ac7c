//! A job: one kernel over one batch, with every operand checked. It is all that a device sees of a call.

mod arguments;

pub(crate) use arguments::{Arguments, pair_offsets, validate_table, validate_types};

use crate::array::{Batch, Bound, ViewMut};
use crate::base::{CpuPath, Error};
use crate::kernel::{CpuCode, Kernel, Operand};
use crate::reduce::{Partial, Reduce};

/// A kernel whose operands all match it and its batch. It has the only access to its outputs.
pub(crate) struct Job<'a> {
    pub kernel: &'static Kernel,
    pub arguments: &'a Arguments<'a>,
    /// The kernel's uniform words.
    pub uniforms: &'a [u64],
    pub batch: Batch,
    pub work: Work,
    /// Estimated machine operations for one row.
    pub cost: u64,
    /// One for each of the kernel's outputs, or none when counting.
    outputs: &'a [ViewMut<'a>],
}

/// What becomes of a kernel's results. Updates in place are always stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Store,
    /// The rows whose one `bool` is true are counted.
    Count,
    Reduce(Reduce),
}

/// A batch as a row-major matrix. A reduction runs down each of its columns.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub rows: usize,
    pub columns: usize,
}

impl<'a> Job<'a> {
    /// Checks the outputs, the uniform words, and the size of the batch.
    pub fn new(
        arguments: &'a Arguments<'a>,
        uniforms: &'a [u64],
        work: Work,
        outputs: &'a [ViewMut<'a>],
    ) -> Result<Self, Error> {
        let kernel = arguments.kernel;
        let is_possible = work != Work::Count || kernel.signature.is_countable();
        if !is_possible || uniforms.len() != kernel.signature.uniform_words {
            return Err(kernel.mismatch());
        }
        validate_outputs(arguments, work, outputs)?;
        let stored = bind(kernel, outputs).skip(unstored(kernel, work).len());
        let batch = Batch::new(&arguments.shape, arguments.bound_inputs().chain(stored))?;
        Ok(Self { kernel, arguments, uniforms, batch, work, cost: kernel.cost, outputs })
    }

    pub fn is_counting(&self) -> bool {
        self.work == Work::Count
    }

    pub fn reduce(&self) -> Option<Reduce> {
        if let Work::Reduce(reduce) = self.work { Some(reduce) } else { None }
    }

    pub fn inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.arguments.bound_inputs()
    }

    pub fn input(&self, position: usize) -> Bound<'a> {
        Bound::new(&self.kernel.signature.inputs[position], &self.arguments.inputs[position])
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.arguments.bound_tables()
    }

    /// The outputs that are stored for every row.
    pub fn stored(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bind(self.kernel, self.outputs).skip(self.unstored().len())
    }

    /// The kernel's outputs that are counted or reduced. They come before those that are stored.
    pub fn unstored(&self) -> &'static [Operand] {
        unstored(self.kernel, self.work)
    }

    /// Where the reduced outputs go.
    pub fn results(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bind(self.kernel, self.outputs).take(self.unstored().len())
    }

    /// The arrays that follow the batch: the inputs, and then the stored outputs.
    pub fn operands(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.inputs().chain(self.stored())
    }

    /// The operands, the tables and the results.
    pub fn arrays(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.operands().chain(self.tables()).chain(self.results())
    }

    /// Whether the batch is taken as its first axis by the rest, and not as one long column.
    pub fn has_columns(&self) -> bool {
        match self.reduce() {
            Some(reduce) => reduce.per_column && !self.arguments.shape.is_empty(),
            None => self.arguments.is_block,
        }
    }

    pub fn matrix(&self) -> Matrix {
        let shape = &self.arguments.shape;
        match self.has_columns() {
            true => Matrix { rows: shape[0], columns: shape[1..].iter().product() },
            false => Matrix { rows: self.batch.rows, columns: 1 },
        }
    }

    /// Whether there is nothing to compute or to write. A reduction of no rows still has its results.
    pub fn is_empty(&self) -> bool {
        if self.reduce().is_some() { self.matrix().columns == 0 } else { self.batch.rows == 0 }
    }

    /// The widest CPU code that suits the batch.
    pub fn cpu_code(&self) -> &'static CpuCode {
        let tiled = &self.kernel.cpu;
        match &self.kernel.cpu_one_lane {
            Some(one_lane) if !self.arguments.width().is_multiple_of(tiled.lanes) => one_lane,
            _ => tiled,
        }
    }

    /// The layout of a partial result over all columns. The job must not be empty.
    pub fn partial(&self, reduce: Reduce, path: CpuPath) -> Partial<'static> {
        Partial { outputs: self.unstored(), op: reduce.op, path, width: self.matrix().columns }
    }

    /// Writes words in the job's own [`partial`](Self::partial) layout to its results, which must be in host memory.
    pub fn store_results(&self, partial: Partial<'_>, words: &[u64]) -> Result<(), Error> {
        let mut from = words[..partial.words()].as_ptr().cast::<u8>();
        for result in self.results() {
            let walk = result.walk()?;
            for column in 0..result.columns() {
                // SAFETY: the result has one position for each of the partial result's, and is borrowed exclusively.
                unsafe { walk.scatter(from, result.column(column), 0..partial.width) };
                from = from.wrapping_add(partial.pitch(walk.size));
            }
        }
        Ok(())
    }
}

fn validate_outputs(arguments: &Arguments<'_>, work: Work, outputs: &[ViewMut<'_>]) -> Result<(), Error> {
    let kernel = arguments.kernel;
    let expected = if work == Work::Count { &[] } else { kernel.signature.outputs };
    validate_types(kernel, expected, outputs.iter().map(|output| &output.0))?;
    let reduced = unstored(kernel, work).len();
    for (position, (operand, output)) in expected.iter().zip(outputs).enumerate() {
        let batch = match work {
            Work::Reduce(reduce) if position < reduced => reduce.kept(&arguments.shape),
            _ => &arguments.shape,
        };
        if output.0.shape().strip_suffix(operand.dims) != Some(batch) {
            return Err(Error::OutputShape {
                kernel: kernel.name,
                output: operand.name,
                shape: output.0.shape().to_vec(),
                expected: [batch, operand.dims].concat(),
            });
        }
    }
    Ok(())
}

fn unstored(kernel: &'static Kernel, work: Work) -> &'static [Operand] {
    if work == Work::Store { &[] } else { kernel.signature.results() }
}

fn bind<'a>(kernel: &'static Kernel, views: &'a [ViewMut<'a>]) -> impl Iterator<Item = Bound<'a>> + Clone {
    kernel.signature.outputs.iter().zip(views).map(|(operand, output)| Bound::new(operand, &output.0))
}
