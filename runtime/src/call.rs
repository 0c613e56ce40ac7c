//! A call from generated code: its shapes are checked here, once, so that no device has to.

use crate::batch::{Batch, Bound, CHECK_BITS};
use crate::kernel::{Kernel, Operand};
use crate::layout::Shape;
use crate::view::{View, ViewMut};
use crate::{Device, Error, Evaluated, Placement};

/// A kernel and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What to run.
    pub kernel: &'static Kernel,
    /// One view for each of the kernel's inputs.
    pub inputs: &'a [View<'a>],
    /// One view for each of the kernel's tables.
    pub tables: &'a [View<'a>],
    /// The uniform words.
    pub uniforms: &'a [u64],
}

impl<'a> Call<'a> {
    /// The broadcast of the inputs' batch shapes.
    pub fn batch(&self) -> Result<Shape, Error> {
        self.expect(self.kernel.inputs, self.inputs.iter())?;
        let mut shape = Shape::new();
        for (operand, view) in self.kernel.inputs.iter().zip(self.inputs) {
            if !view.shape().ends_with(operand.dims) {
                let (kernel, argument) = (self.kernel.name, operand.name);
                return Err(Error::InputShape { kernel, argument, shape: view.shape().to_vec(), dims: operand.dims });
            }
            let input = Bound::new(operand, view);
            let own = input.batch_shape();
            shape.insert_many(0, std::iter::repeat_n(1, own.len().saturating_sub(shape.len())));
            if clash(&shape, own) {
                return Err(self.no_broadcast(input));
            }
            for (extent, &own) in shape.iter_mut().rev().zip(own.iter().rev()).filter(|(_, own)| **own != 1) {
                *extent = own;
            }
        }
        Ok(shape)
    }

    /// Computes every row into `outputs`.
    pub fn run(&self, device: &Device, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        let shape = self.batch()?;
        self.expect(self.kernel.outputs, outputs.iter().map(|output| &output.0))?;
        for (operand, output) in self.kernel.outputs.iter().zip(&*outputs) {
            if output.0.shape().strip_suffix(operand.dims) != Some(&shape) {
                return Err(Error::OutputShape {
                    kernel: self.kernel.name,
                    output: operand.name,
                    shape: output.0.shape().to_vec(),
                    expected: [&shape, operand.dims].concat(),
                });
            }
        }
        Ok(device.run(&self.job(&shape, outputs, false)?)?.placement())
    }

    /// Counts the true rows of a kernel whose one output is a `bool`.
    pub fn count(&self, device: &Device) -> Result<Evaluated<u64>, Error> {
        if !matches!(self.kernel.outputs, [Operand { size: 1, dims: [], .. }]) {
            return Err(Error::KernelMismatch { kernel: self.kernel.name });
        }
        device.run(&self.job(&self.batch()?, &[], true)?)
    }

    fn job(&self, shape: &[usize], outputs: &'a [ViewMut<'a>], counting: bool) -> Result<Job<'a>, Error> {
        self.expect(self.kernel.tables, self.tables.iter())?;
        for (operand, view) in self.kernel.tables.iter().zip(self.tables) {
            let (kernel, table) = (self.kernel.name, operand.name);
            if view.shape().get(1..) != Some(operand.dims) {
                return Err(Error::TableShape { kernel, table, shape: view.shape().to_vec(), dims: operand.dims });
            }
            if view.stream.is_some() && !view.layout.is_row_major() {
                return Err(Error::TableLayout { kernel, table });
            }
        }
        let batch = Batch::new(shape, self.bound_inputs().chain(bound_outputs(self.kernel, outputs)))?;
        Ok(Job { kernel: self.kernel, uniforms: self.uniforms, batch, counting, call: *self, outputs })
    }

    fn bound_inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.inputs.iter().zip(self.inputs).map(|(operand, view)| Bound::new(operand, view))
    }

    fn expect<'v>(&self, operands: &[Operand], views: impl Iterator<Item = &'v View<'v>>) -> Result<(), Error> {
        let matches = operands.iter().map(|operand| operand.size).eq(views.map(|view| view.size));
        if matches { Ok(()) } else { Err(Error::KernelMismatch { kernel: self.kernel.name }) }
    }

    /// Names `second`, and the first earlier input that it clashes with.
    #[cold]
    fn no_broadcast(&self, second: Bound<'a>) -> Error {
        let first = self.bound_inputs().find(|first| clash(first.batch_shape(), second.batch_shape()));
        let first = first.unwrap_or(second);
        Error::Broadcast {
            kernel: self.kernel.name,
            first: first.name,
            first_shape: first.batch_shape().to_vec(),
            second: second.name,
            second_shape: second.batch_shape().to_vec(),
        }
    }
}

fn clash(a: &[usize], b: &[usize]) -> bool {
    a.iter().rev().zip(b.iter().rev()).any(|(&a, &b)| a != b && a != 1 && b != 1)
}

fn bound_outputs<'a>(kernel: &'static Kernel, outputs: &'a [ViewMut<'a>]) -> impl Iterator<Item = Bound<'a>> + Clone {
    kernel.outputs.iter().zip(outputs).map(|(operand, output)| Bound::new(operand, &output.0))
}

/// A call whose operands all match its kernel and its batch. It has the only access to its outputs.
pub(crate) struct Job<'a> {
    pub kernel: &'static Kernel,
    pub uniforms: &'a [u64],
    pub batch: Batch,
    /// Whether to count true rows, in which case there are no outputs.
    pub counting: bool,
    call: Call<'a>,
    outputs: &'a [ViewMut<'a>],
}

impl<'a> Job<'a> {
    pub fn inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.call.bound_inputs()
    }

    pub fn outputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        bound_outputs(self.kernel, self.outputs)
    }

    /// The inputs, then the outputs.
    pub fn operands(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.inputs().chain(self.outputs())
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.tables.iter().zip(self.call.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    /// The error for a status word, `row << 16 | check`, whose rows count from `first_row`.
    pub fn check_status(&self, status: u64, first_row: usize) -> Result<(), Error> {
        if status == u64::MAX {
            return Ok(());
        }
        Err(refused(self.kernel, first_row as u64 + (status >> CHECK_BITS), (status % (1 << CHECK_BITS)) as u32))
    }
}

/// The error for a row that failed a check, which counts from 1.
#[cold]
pub fn refused(kernel: &'static Kernel, row: u64, check: u32) -> Error {
    match kernel.checks.get((check as usize).wrapping_sub(1)) {
        Some(message) => Error::Refused { kernel: kernel.name, row, message },
        None => Error::KernelMismatch { kernel: kernel.name },
    }
}
