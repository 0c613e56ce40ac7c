//! A call from generated code: its shapes are checked here, once, so that no device has to.

use crate::batch::Bound;
use crate::job::{Job, Work};
use crate::kernel::{Axis, Kernel, Operand};
use crate::layout::Shape;
use crate::view::{View, ViewMut};
use crate::{Device, Error, Evaluated, Placement, Reduce};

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
    /// The broadcast of the inputs' batch shapes. That of a block program has two axes.
    pub fn batch(&self) -> Result<Shape, Error> {
        self.expect(self.kernel.inputs, self.inputs.iter())?;
        let mut shape = Shape::from_elem(1, if self.kernel.block.is_some() { 2 } else { 0 });
        for (operand, view) in self.kernel.inputs.iter().zip(self.inputs) {
            let input = self.check_input(operand, view)?;
            let own = input.broadcast_shape();
            shape.insert_many(0, std::iter::repeat_n(1, own.len().saturating_sub(shape.len())));
            if clash(&shape, &own) {
                return Err(self.no_broadcast(input));
            }
            for (extent, &own) in shape.iter_mut().rev().zip(own.iter().rev()).filter(|(_, own)| **own != 1) {
                *extent = own;
            }
        }
        self.expect(self.kernel.tables, self.tables.iter())?;
        // A gathered block gives the number of columns if no input does.
        let mut tables = self.kernel.tables.iter().zip(self.tables);
        let gathered = tables.find(|(table, _)| table.axis == Axis::Column).map(|(_, view)| view.shape());
        if let ([_, columns @ 1], Some(&[_, own])) = (&mut shape[..], gathered) {
            *columns = own;
        }
        Ok(shape)
    }

    /// The batch shape of a reduction's results.
    pub fn reduced_batch(&self, reduce: Reduce) -> Result<Shape, Error> {
        Ok(reduce.kept(&self.batch()?).into())
    }

    /// Computes every row into `outputs`.
    pub fn run(&self, device: &Device, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        Ok(device.run(&self.job(Work::Store, outputs)?)?.placement())
    }

    /// Reduces the rows. `outputs` are the reduced results, followed by the updates, which are stored for every row.
    pub fn reduce(&self, device: &Device, reduce: Reduce, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        Ok(device.run(&self.job(Work::Reduce(reduce), outputs)?)?.placement())
    }

    /// Counts the true rows of a kernel whose one output is a `bool`.
    pub fn count(&self, device: &Device) -> Result<Evaluated<u64>, Error> {
        if !self.kernel.is_countable() {
            return Err(Error::KernelMismatch { kernel: self.kernel.name });
        }
        device.run(&self.job(Work::Count, &[])?)
    }

    pub(crate) fn job(&self, work: Work, outputs: &'a [ViewMut<'a>]) -> Result<Job<'a>, Error> {
        let (kernel, shape) = (self.kernel, self.batch()?);
        if work != Work::Count {
            self.expect(kernel.outputs, outputs.iter().map(|output| &output.0))?;
        }
        for (position, (operand, output)) in kernel.outputs.iter().zip(outputs).enumerate() {
            let batch = match work {
                Work::Reduce(reduce) if position + kernel.updates < kernel.outputs.len() => reduce.kept(&shape),
                _ => &shape,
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
        kernel.tables.iter().zip(self.tables).try_for_each(|(table, view)| self.check_table(table, view, &shape))?;
        Job::new(*self, shape, work, outputs)
    }

    fn check_input(&self, operand: &Operand, view: &'a View<'a>) -> Result<Bound<'a>, Error> {
        let (kernel, argument, shape) = (self.kernel.name, operand.name, || view.shape().to_vec());
        if !view.shape().ends_with(operand.dims) {
            return Err(Error::InputShape { kernel, argument, shape: shape(), dims: operand.dims });
        }
        if operand.axis == Axis::Slice && view.shape().is_empty() {
            return Err(Error::SliceShape { kernel, argument });
        }
        let input = Bound::new(operand, view);
        let (rank, expected) = match operand.axis {
            Axis::Both | Axis::Slice | Axis::Records(_) => (2, "[rows, columns]"),
            Axis::Row => (1, "[rows]"),
            Axis::Column => (1, "[columns]"),
        };
        if self.kernel.block.is_some() && ![0, rank].contains(&input.batch_shape().len()) {
            return Err(Error::BlockShape { kernel, argument, shape: input.batch_shape().to_vec(), expected });
        }
        Ok(input)
    }

    pub(crate) fn check_table(&self, operand: &Operand, view: &View<'_>, batch: &[usize]) -> Result<(), Error> {
        let (kernel, table, shape) = (self.kernel.name, operand.name, || view.shape().to_vec());
        match (operand.axis, batch) {
            (Axis::Column, &[_, columns]) if view.shape().get(1..) != Some(&[columns]) => {
                Err(Error::GatherShape { kernel, table, shape: shape(), columns })
            }
            (Axis::Both | Axis::Row, _) if view.shape().get(1..) != Some(operand.dims) => {
                Err(Error::TableShape { kernel, table, shape: shape(), dims: operand.dims })
            }
            _ if view.stream.is_some() && !view.layout.is_row_major() => Err(Error::TableLayout { kernel, table }),
            _ => Ok(()),
        }
    }

    pub(crate) fn bound_inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.inputs.iter().zip(self.inputs).map(|(operand, view)| Bound::new(operand, view))
    }

    fn expect<'v>(&self, operands: &[Operand], views: impl Iterator<Item = &'v View<'v>>) -> Result<(), Error> {
        let matches = operands.iter().map(|operand| operand.size).eq(views.map(|view| view.size));
        if matches { Ok(()) } else { Err(Error::KernelMismatch { kernel: self.kernel.name }) }
    }

    /// Names `second`, and the first earlier input that it clashes with.
    #[cold]
    fn no_broadcast(&self, second: Bound<'a>) -> Error {
        let first = self.bound_inputs().find(|first| clash(&first.broadcast_shape(), &second.broadcast_shape()));
        let first = first.unwrap_or(second);
        Error::Broadcast {
            kernel: self.kernel.name,
            first: first.name,
            first_shape: first.broadcast_shape().to_vec(),
            second: second.name,
            second_shape: second.broadcast_shape().to_vec(),
        }
    }
}

fn clash(a: &[usize], b: &[usize]) -> bool {
    a.iter().rev().zip(b.iter().rev()).any(|(&a, &b)| a != b && a != 1 && b != 1)
}

/// The error for a row that failed a check, which counts from 1.
#[cold]
pub fn refused(kernel: &'static Kernel, row: u64, check: u32) -> Error {
    match kernel.checks.get((check as usize).wrapping_sub(1)) {
        Some(message) => Error::Refused { kernel: kernel.name, row, message },
        None => Error::KernelMismatch { kernel: kernel.name },
    }
}
