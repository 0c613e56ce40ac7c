//! A copy of the sample on the host, from which single rows and larger batches are made.

use super::number::Bits;
use ndarray::Dimension;

use super::line::magnitude;
use super::number::{Packed, Shaped, read};
use super::{Check, Subject};
use crate::array::{Bound, Layout, View};
use crate::base::Error;
use crate::call::Call;
use crate::cuda::Borrowed;
use crate::kernel::Operand;
use rowjet_abi::{Access, ElementType};

/// The most rows that a Taylor kernel is given.
const DIRECTIONS: usize = 8;

/// The sample as a matrix, which has one column unless the program is a block program.
pub(super) struct Sample {
    pub rows: usize,
    pub columns: usize,
    /// The numbers of each input, for one element after another, and the dimensions of one element's.
    inputs: Vec<Shaped>,
    /// The length of each table, and its numbers.
    pub tables: Vec<(usize, Packed)>,
    pub uniforms: Vec<u64>,
    /// The largest finite float in any table or slice, or 1.
    pub magnitude: f64,
}

impl Sample {
    pub fn new(check: &Check<'_>) -> Result<Self, Error> {
        let kernel = check.kernels[0].kernel();
        let mut inputs: Vec<View<'_>> = check.inputs.iter().map(View::reborrow).collect();
        let call = Call::new(check.kernels[0].plan, &mut inputs, check.tables, &[])?;
        let shape = call.batch();
        let len = crate::array::element_count(shape)?;
        let columns = if kernel.signature.is_block() { shape[1] } else { 1 };
        let input = |input: Bound<'_>| {
            let mut layout = input.view.layout.clone();
            if input.per_row && !input.batch_shape().is_empty() {
                layout.shape.insert(1, 1);
                layout.strides.insert(1, 0);
            }
            Ok((copy(input.view, layout.broadcast(&[shape, input.dims].concat())?)?, input.dims.to_vec()))
        };
        let table = |view: &View<'_>| Ok((view.shape()[0], copy(view, view.layout.clone())?));
        let tables: Vec<(usize, Packed)> = check.tables.iter().map(table).collect::<Result<_, Error>>()?;
        let inputs: Vec<(Packed, _)> = call.arguments().bound_inputs().map(input).collect::<Result<_, Error>>()?;
        let slices =
            kernel.signature.inputs.iter().zip(inputs.iter().map(|it| &it.0)).filter(|it| it.0.access == Access::Slice);
        let floats = kernel.signature.tables.iter().zip(tables.iter().map(|it| &it.1)).chain(slices);
        let floats = floats.flat_map(|(operand, all)| (0..all.len()).filter_map(|at| operand.ty.float(all.get(at))));
        Ok(Self {
            magnitude: magnitude(floats),
            rows: len / columns.max(1),
            columns,
            inputs,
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
            (len, Packed::new(operand.ty.size(), (0..len).map(|at| filler(operand.ty, at))))
        };
        let added = subject.kernel().signature.tables[self.tables.len()..].iter().map(table);
        Self {
            rows,
            columns: 1,
            inputs: vec![(Packed::new(size_of::<usize>(), (0..rows).map(|row| row as u64)), Vec::new())],
            tables: self.tables.iter().cloned().chain(added).collect(),
            // These serve as a seed and as a centre.
            uniforms: self.uniforms.iter().copied().chain([0.3_f64.to_bits(); 2]).collect(),
            magnitude: self.magnitude,
        }
    }

    pub fn len(&self) -> usize {
        self.rows * self.columns
    }

    /// Each of a kernel's inputs with its numbers and dimensions; a direction, which comes last, has none.
    pub fn inputs(&self, subject: &Subject) -> impl Iterator<Item = (&'static Operand, Option<&Shaped>)> {
        let operands = subject.kernel().signature.inputs;
        let directions = std::iter::repeat_n(None, subject.directions());
        operands.iter().zip(self.inputs.iter().map(Some).chain(directions))
    }

    /// The element of the sample that stands at a position of a batch that repeats it and is `width` columns wide.
    pub fn element(&self, position: usize, width: usize) -> usize {
        position / width % self.rows * self.columns + position % width % self.columns
    }
}

pub(super) fn count(operand: &Operand) -> usize {
    operand.dims.iter().product()
}

/// One of a few numbers that are not zero and that no float holds exactly, so that products with them round.
pub(super) fn filler(ty: ElementType, position: usize) -> u64 {
    ty.nearest((position % 7) as f64 * 0.3 - 1.1)
}

/// What `layout` reaches of a view's elements, in row-major order. It must reach none that the view does not.
fn copy(view: &View<'_>, layout: Layout) -> Result<Packed, Error> {
    let (first, len) = view.layout.span();
    let downloaded = view.residence.map(|residence| {
        let memory = Borrowed::at(view.buffer.addr() as u64, residence);
        let mut bytes = vec![0_u8; len * view.size()];
        // SAFETY: the span lies within the view's buffer, and the vector has room for it.
        unsafe { memory.download(first as usize * view.size(), bytes.len(), bytes.as_mut_ptr()) }.map(|()| bytes)
    });
    let downloaded = downloaded.transpose()?.map(|bytes| Packed::new(1, bytes.into_iter().map(u64::from)));
    let (buffer, offset) = match &downloaded {
        Some(span) => (span.address(0), layout.offset - first),
        None => (view.buffer.cast_const(), layout.offset),
    };
    let number = |index: ndarray::IxDyn| {
        let at: isize = index.slice().iter().zip(&layout.strides).map(|(&at, stride)| at as isize * stride).sum();
        // SAFETY: this is one of the view's elements, or its copy.
        unsafe { read(buffer.wrapping_offset((offset + at) * view.size() as isize), view.size()) }
    };
    Ok(Packed::new(view.size(), ndarray::indices(&layout.shape[..]).into_iter().map(number)))
}
