//! A copy of the sample on the host, from which single rows and larger batches are made.

use std::borrow::Cow;

use ndarray::Dimension;

use super::line::magnitude;
use super::number::{Packed, read};
use super::{Check, Subject};
use crate::batch::Bound;
use crate::call::Call;
use crate::gpu::Borrowed;
use crate::job::Work;
use crate::kernel::{Axis, ElementType, Operand};
use crate::layout::Layout;
use crate::view::View;
use crate::{Device, Error, Placement};

/// The most rows that a Taylor kernel is given.
const DIRECTIONS: usize = 8;

/// The sample as a matrix, which has one column unless the program is a block program.
pub(super) struct Sample {
    pub rows: usize,
    pub columns: usize,
    /// The numbers of each input, for one element after another.
    inputs: Vec<Packed>,
    /// The length of each table, and its numbers.
    tables: Vec<(usize, Packed)>,
    uniforms: Vec<u64>,
    /// The largest finite float in any table, or 1.
    pub magnitude: f64,
}

/// The arguments of one kernel for one element, which can be changed.
#[derive(Clone)]
pub(super) struct Row<'a> {
    subject: &'a Subject,
    pub inputs: Vec<Packed>,
    pub uniforms: Vec<u64>,
    pub tables: Vec<(usize, Cow<'a, Packed>)>,
}

impl Sample {
    pub fn new(check: &Check<'_>) -> Result<Self, Error> {
        let kernel = check.kernels[0].kernel;
        let call = Call { kernel, inputs: check.inputs, tables: check.tables, uniforms: &[] };
        let shape = call.batch()?;
        kernel.tables.iter().zip(check.tables).try_for_each(|(table, view)| call.check_table(table, view, &shape))?;
        let len = crate::layout::element_count(&shape)?;
        let columns = if kernel.block.is_some() { shape[1] } else { 1 };
        let input = |input: Bound<'_>| {
            let mut layout = input.view.layout.clone();
            if input.per_row && !input.batch_shape().is_empty() {
                layout.shape.insert(1, 1);
                layout.strides.insert(1, 0);
            }
            copy(input.view, layout.broadcast(&[&shape, input.dims].concat())?)
        };
        let table = |view: &View<'_>| Ok((view.shape()[0], copy(view, view.layout.clone())?));
        let tables: Vec<(usize, Packed)> = check.tables.iter().map(table).collect::<Result<_, Error>>()?;
        let floats = kernel.tables.iter().zip(&tables);
        let floats = floats.flat_map(|(table, (_, all))| (0..all.len()).filter_map(|at| table.ty.float(all.get(at))));
        Ok(Self {
            magnitude: magnitude(floats),
            rows: len / columns.max(1),
            columns,
            inputs: call.bound_inputs().map(input).collect::<Result<_, _>>()?,
            tables,
            uniforms: check.uniforms.iter().flat_map(|uniform| uniform.numbers.iter().copied()).collect(),
        })
    }

    /// The sample for a Taylor kernel: a few directions, and whatever else follows the program's own arguments.
    pub fn with_directions(&self, subject: &Subject, vector: usize) -> Self {
        let variables = self.tables[vector].1.len();
        let rows = variables.clamp(1, DIRECTIONS);
        let table = |operand: &Operand| {
            let len = if operand.name == "directions" { rows * variables } else { variables };
            (len, Packed::new(operand.size, (0..len).map(|at| direction(operand.ty, at))))
        };
        let added = subject.kernel.tables[self.tables.len()..].iter().map(table);
        Self {
            rows,
            columns: 1,
            inputs: vec![Packed::new(size_of::<usize>(), (0..rows).map(|row| row as u64))],
            tables: self.tables.iter().cloned().chain(added).collect(),
            // These serve as a seed and as a centre.
            uniforms: self.uniforms.iter().copied().chain([0.3_f64.to_bits(); 2]).collect(),
            magnitude: self.magnitude,
        }
    }

    pub fn len(&self) -> usize {
        self.rows * self.columns
    }

    /// One element, with the basis vectors of the given variables for directions.
    pub fn row<'a>(&'a self, subject: &'a Subject, element: usize, directions: &[usize]) -> Row<'a> {
        let input = |(position, operand): (usize, &Operand)| {
            let count = count(operand);
            let number = |at: usize| match self.inputs.get(position) {
                Some(numbers) => numbers.get(element * count + at),
                None => operand.ty.nearest(f64::from(at == directions[position - self.inputs.len()])),
            };
            Packed::new(operand.size, (0..count).map(number))
        };
        let table = |(operand, (len, numbers)): (&Operand, &'a (usize, Packed))| {
            let own = (0..*len).map(|entry| numbers.get(entry * self.columns + element % self.columns));
            let gathered = operand.axis == Axis::Column;
            (*len, if gathered { Cow::Owned(Packed::new(operand.size, own)) } else { Cow::Borrowed(numbers) })
        };
        Row {
            subject,
            inputs: subject.kernel.inputs.iter().enumerate().map(input).collect(),
            uniforms: self.uniforms.clone(),
            tables: subject.kernel.tables.iter().zip(&self.tables).map(table).collect(),
        }
    }

    /// The element of the sample that stands at a position of a batch that repeats it and is `width` columns wide.
    pub fn element(&self, position: usize, width: usize) -> usize {
        position / width % self.rows * self.columns + position % width % self.columns
    }

    /// Runs a kernel on the sample repeated to `height` rows by `width` columns. Each output comes back row-major.
    pub fn run(
        &self,
        subject: &Subject,
        device: &Device,
        (height, width): (usize, usize),
    ) -> Result<(Vec<Packed>, Placement), Error> {
        let kernel = subject.kernel;
        let batch = |axis| match axis {
            Axis::Both if kernel.block.is_some() => vec![height, width],
            Axis::Both if kernel.inputs.is_empty() => Vec::new(),
            Axis::Column => vec![width],
            _ => vec![height],
        };
        let input = |(position, operand): (usize, &Operand)| {
            let (batch, count) = (batch(operand.axis), count(operand));
            let step = if operand.axis == Axis::Row { width } else { 1 };
            let number = |at: usize| {
                let at = self.element(at / count * step, width) * count + at % count;
                self.inputs.get(position).map_or_else(|| direction(operand.ty, position + at), |input| input.get(at))
            };
            let shape = [&batch, operand.dims].concat();
            (Packed::new(operand.size, (0..shape.iter().product()).map(number)), shape)
        };
        let table = |(operand, (len, numbers)): (&Operand, &(usize, Packed))| {
            if operand.axis != Axis::Column {
                return (numbers.clone(), [&[*len], operand.dims].concat());
            }
            let number = |at: usize| numbers.get(at / width * self.columns + at % width % self.columns);
            (Packed::new(operand.size, (0..len * width).map(number)), vec![*len, width])
        };
        let inputs: Vec<_> = kernel.inputs.iter().enumerate().map(input).collect();
        let tables: Vec<_> = kernel.tables.iter().zip(&self.tables).map(table).collect();
        let mut outputs = outputs(subject, height * width);
        let view = |operand: &Operand, address: *const u8, shape: &[usize]| View {
            buffer: address.cast_mut(),
            size: operand.size,
            layout: Layout::row_major(shape),
            stream: None,
        };
        let views = |operands: &[Operand], arrays: &[(Packed, Vec<usize>)]| -> Vec<View<'_>> {
            let pairs = operands.iter().zip(arrays);
            pairs.map(|(operand, (numbers, shape))| view(operand, numbers.address(0), shape)).collect()
        };
        let target = |(operand, numbers): (&Operand, &mut Packed)| {
            let view = view(operand, numbers.address_mut(0), &[&batch(Axis::Both), operand.dims].concat());
            // SAFETY: the numbers are borrowed exclusively, and there are as many as the shape has.
            unsafe { view.assume_exclusive() }
        };
        let targets: Vec<_> = kernel.outputs.iter().zip(&mut outputs).map(target).collect();
        let (inputs, tables) = (&views(kernel.inputs, &inputs), &views(kernel.tables, &tables));
        let call = Call { kernel, inputs, tables, uniforms: &(subject.prepare)(&self.uniforms) };
        let mut job = call.job(Work::Store, &targets)?;
        // Only a costly batch is divided between threads.
        job.cost = u32::MAX.into();
        let placement = device.run(&job)?.placement();
        Ok((outputs, placement))
    }
}

impl Row<'_> {
    /// Every number of every output, as NaN if it is no float or the row is refused.
    pub fn evaluate(&self) -> Vec<f64> {
        let mut outputs = outputs(self.subject, 1);
        let tables: Vec<_> = self.tables.iter().map(|(len, numbers)| (numbers.address(0), *len)).collect();
        let inputs: Vec<_> =
            self.inputs.iter().flat_map(|input| (0..input.len()).map(|at| input.address(at))).collect();
        let targets = outputs.iter_mut().flat_map(|output| (0..output.len()).map(|at| output.address_mut(at)));
        let refused = (self.subject.one_row)(&self.uniforms, &tables, &inputs, &targets.collect::<Vec<_>>()).is_err();
        let numbers = self.subject.kernel.outputs.iter().zip(&outputs).flat_map(|(operand, output)| {
            (0..output.len()).map(|at| operand.ty.float(output.get(at)).filter(|_| !refused).unwrap_or(f64::NAN))
        });
        numbers.collect()
    }
}

pub(super) fn count(operand: &Operand) -> usize {
    operand.dims.iter().product()
}

fn outputs(subject: &Subject, elements: usize) -> Vec<Packed> {
    subject.kernel.outputs.iter().map(|output| Packed::zeros(output.size, elements * count(output))).collect()
}

/// One of a few numbers that are not zero and that no float holds exactly, so that products with them round.
fn direction(ty: ElementType, position: usize) -> u64 {
    ty.nearest((position % 7) as f64 * 0.3 - 1.1)
}

/// What `layout` reaches of a view's elements, in row-major order. It must reach none that the view does not.
fn copy(view: &View<'_>, layout: Layout) -> Result<Packed, Error> {
    let (first, len) = view.layout.span();
    let downloaded = view.stream.map(|stream| {
        let memory = Borrowed::at(view.buffer.addr() as u64, stream);
        // SAFETY: the span lies within the view's buffer.
        unsafe { memory.download::<u8>(first as usize * view.size, len * view.size) }
    });
    let downloaded = downloaded.transpose()?.map(|bytes| Packed::new(1, bytes.into_iter().map(u64::from)));
    let (buffer, offset) = match &downloaded {
        Some(span) => (span.address(0), layout.offset - first),
        None => (view.buffer.cast_const(), layout.offset),
    };
    let number = |index: ndarray::IxDyn| {
        let at: isize = index.slice().iter().zip(&layout.strides).map(|(&at, stride)| at as isize * stride).sum();
        // SAFETY: this is one of the view's elements, or its copy.
        unsafe { read(buffer.wrapping_offset((offset + at) * view.size as isize), view.size) }
    };
    Ok(Packed::new(view.size, ndarray::indices(&layout.shape[..]).into_iter().map(number)))
}
