//! A job: one kernel over one batch, with every operand checked. It is all that a device sees of a call.

mod arguments;
mod survey;

pub(crate) use arguments::{Arguments, pair_offsets, validate_table, validate_types};
pub(crate) use survey::{Forecast, GREATEST_COST, Surveyed};

use std::ops::Range;

use rowjet_abi::Operand;

use crate::array::{Batch, Bound, ViewMut, before_dims, same_shape};
use crate::base::{CpuPath, Error};
use crate::kernel::{Kernel, Needs};
use crate::reduce::{Partial, Reduce};

/// A kernel whose operands all match it and its batch. It has the only access to its outputs.
pub(crate) struct Job<'a> {
    pub kernel: &'static Kernel,
    pub arguments: &'a Arguments<'a>,
    /// The kernel's uniform words.
    pub uniforms: &'a [u64],
    pub batch: Batch,
    pub work: Work,
    /// For a reduction of only some rows of its [`matrix`](Self::matrix), those rows. They are reduced as a tree of
    /// their own, and keep their numbers.
    pub window: Option<Range<usize>>,
    /// Estimated machine operations for one row.
    pub cost: u64,
    /// A guess at the need of each extent, or nothing.
    pub expected_needs: Needs,
    /// One for each of the kernel's outputs, or none when counting.
    outputs: &'a [ViewMut<'a>],
    /// How many of those outputs are not stored.
    unstored: usize,
    /// The kernel's outputs with their dimensions filled in. It is empty if they are all known before the call.
    resolved: Vec<Operand<'a>>,
}

/// What becomes of a kernel's results. Updates in place are always stored, and summed outputs never are.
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
        if let (Some(summed), Work::Reduce(reduce)) = (kernel.signature.summed().first(), work)
            && reduce != Reduce::SUM
        {
            return Err(Error::SummedOutput { kernel: kernel.name, output: summed.name });
        }
        validate_outputs(arguments, work, outputs)?;
        let unstored = unstored(kernel, work);
        let stored = bind(kernel, outputs).skip(unstored);
        let batch = Batch::new(&arguments.shape, arguments.bound_inputs().chain(stored))?;
        let resolved = resolve(kernel, outputs);
        let Forecast { cost, needs: expected_needs } = Forecast::new(kernel, uniforms, arguments, batch.rows);
        Ok(Self {
            kernel,
            arguments,
            uniforms,
            batch,
            work,
            window: None,
            cost,
            expected_needs,
            outputs,
            unstored,
            resolved,
        })
    }

    pub fn is_counting(&self) -> bool {
        self.work == Work::Count
    }

    /// How the outputs that are [not stored](Self::unstored) are reduced. Even a job that stores may have some to sum.
    pub fn reduce(&self) -> Option<Reduce> {
        match self.work {
            Work::Reduce(reduce) => Some(reduce),
            Work::Store if self.unstored > 0 => Some(Reduce::SUM),
            Work::Store | Work::Count => None,
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.arguments.bound_inputs()
    }

    pub fn input(&self, position: usize) -> Bound<'a> {
        Bound::new(&self.kernel.signature.inputs[position], &self.arguments.inputs[position])
    }

    /// The array for an output. A job that counts has none.
    pub fn output(&self, position: usize) -> Bound<'a> {
        Bound::new(&self.kernel.signature.outputs[position], &self.outputs[position].0)
    }

    /// The kernel's outputs, each with the dimensions that it has in this call.
    pub fn outputs(&self) -> &[Operand<'a>] {
        if self.resolved.is_empty() { self.kernel.signature.outputs } else { &self.resolved }
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.arguments.bound_tables()
    }

    /// The outputs that are stored for every row.
    pub fn stored(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bind(self.kernel, self.outputs).skip(self.unstored().len())
    }

    /// The [`outputs`](Self::outputs) that are counted or reduced. They come before those that are stored.
    pub fn unstored(&self) -> &[Operand<'a>] {
        &self.outputs()[..self.unstored]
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

    /// The rows of the matrix that are computed.
    pub fn matrix_rows(&self) -> Range<usize> {
        self.window.clone().unwrap_or_else(|| 0..self.matrix().rows)
    }

    /// How many rows of the batch are computed.
    pub fn computed_rows(&self) -> usize {
        self.window.as_ref().map_or(self.batch.rows, |window| window.len() * self.matrix().columns)
    }

    /// Whether there is nothing to compute or to write. A reduction of no rows still has its results.
    pub fn is_empty(&self) -> bool {
        if self.reduce().is_some() { self.matrix().columns == 0 } else { self.batch.rows == 0 }
    }

    /// The layout of a partial result over all columns. The job must not be empty.
    pub fn partial(&self, reduce: Reduce, path: CpuPath) -> Partial<'_> {
        Partial { outputs: self.unstored(), op: reduce.op, path, width: self.matrix().columns }
    }

    /// Writes words in the job's own [`partial`](Self::partial) layout to its results, which must be in host memory.
    pub fn store_results(&self, partial: Partial<'_>, words: &[u64]) -> Result<(), Error> {
        let from = words[..partial.words()].as_ptr().cast::<u8>().cast_mut();
        for (result, part) in self.results().zip(partial.parts()) {
            // SAFETY: the result has one position for each of the partial result's, and is borrowed exclusively.
            unsafe { result.scatter(&result.walk()?, 0..partial.width, part.within(from)) };
        }
        Ok(())
    }
}

fn validate_outputs(arguments: &Arguments<'_>, work: Work, outputs: &[ViewMut<'_>]) -> Result<(), Error> {
    let kernel = arguments.kernel;
    let expected = if work == Work::Count { &[] } else { kernel.signature.outputs };
    validate_types(kernel, expected, outputs.iter().map(|output| &output.0))?;
    let reduced = unstored(kernel, work);
    for (position, (operand, output)) in expected.iter().zip(outputs).enumerate() {
        let batch = match work {
            _ if position >= reduced => &arguments.shape[..],
            Work::Reduce(reduce) => reduce.kept(&arguments.shape),
            Work::Store | Work::Count => &[],
        };
        let dims = arguments.output_dims(operand);
        if !before_dims(output.0.shape(), &dims).is_some_and(|own| same_shape(own, batch)) {
            return Err(Error::OutputShape {
                kernel: kernel.name,
                output: operand.name,
                shape: output.0.shape().to_vec(),
                expected: [batch, &dims].concat(),
            });
        }
    }
    Ok(())
}

/// [`Job::resolved`], from outputs that have been validated.
fn resolve<'a>(kernel: &'static Kernel, outputs: &'a [ViewMut<'a>]) -> Vec<Operand<'a>> {
    let operands = kernel.signature.outputs;
    if operands.iter().all(|operand| operand.lengths.is_empty()) {
        return Vec::new();
    }
    operands
        .iter()
        .zip(bind(kernel, outputs))
        .map(|(operand, output)| Operand { dims: output.dims, ..*operand })
        .collect()
}

/// How many of the outputs are not stored.
fn unstored(kernel: &'static Kernel, work: Work) -> usize {
    if work == Work::Store { kernel.signature.summed().len() } else { kernel.signature.results().len() }
}

fn bind<'a>(kernel: &'static Kernel, views: &'a [ViewMut<'a>]) -> impl Iterator<Item = Bound<'a>> + Clone {
    kernel.signature.outputs.iter().zip(views).map(|(operand, output)| Bound::new(operand, &output.0))
}
