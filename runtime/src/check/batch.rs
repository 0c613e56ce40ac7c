//! Running a kernel on one device, over a batch that repeats the sample.

use std::ops::Range;

use super::Subject;
use super::number::{Packed, Shaped};
use super::sample::{Sample, count, filler};
use crate::array::{Layout, View, ViewMut};
use crate::base::{Error, Placement};
use crate::call::Call;
use crate::device::Device;
use crate::kernel::Operand;
use rowjet_abi::{Access, Axes, ElementType};

/// The cost that a row is said to have, because only a costly batch is divided between threads.
const COST: u64 = u32::MAX as u64;

/// What a batch gave, and where.
pub(super) struct Results {
    pub placement: Placement,
    /// Each output and then each field of the records, row-major.
    pub fields: Vec<(&'static Operand, Packed)>,
    /// Where each row's records start, if the program has any.
    offsets: Packed,
}

impl Results {
    /// Which of a field's numbers belong to a position of the batch.
    pub fn numbers(&self, field: &Operand, position: usize) -> Range<usize> {
        let start = |position| if is_records(field) { self.offsets.get(position) as usize } else { position };
        start(position) * count(field)..start(position + 1) * count(field)
    }
}

pub(super) fn is_records(field: &Operand) -> bool {
    field.access == Access::Append
}

/// Runs a kernel on the sample repeated to `height` rows by `width` columns.
pub(super) fn run(
    sample: &Sample,
    subject: &Subject,
    device: &Device,
    (height, width): (usize, usize),
) -> Result<Results, Error> {
    let kernel = subject.kernel();
    let batch = |axis| match axis {
        Axes::All if kernel.signature.is_block() => vec![height, width],
        Axes::All if kernel.signature.inputs.is_empty() => Vec::new(),
        Axes::Columns => vec![width],
        _ => vec![height],
    };
    let input = |(position, (operand, source)): (usize, (&Operand, Option<&Shaped>))| {
        let dims = source.map_or(operand.dims, |source| &source.1);
        let (count, step) = (dims.iter().product::<usize>(), if operand.axes == Axes::Rows { width } else { 1 });
        let number = |at: usize| {
            let at = sample.element(at / count * step, width) * count + at % count;
            source.map_or_else(|| filler(operand.ty, position + at), |source| source.0.get(at))
        };
        let shape = [&batch(operand.axes), dims].concat();
        (Packed::new(operand.ty.size(), (0..shape.iter().product()).map(number)), shape)
    };
    let table = |(operand, (len, numbers)): (&Operand, &(usize, Packed))| {
        if operand.axes != Axes::Columns {
            return (numbers.clone(), [&[*len], operand.dims].concat());
        }
        let number = |at: usize| numbers.get(at / width * sample.columns + at % width % sample.columns);
        (Packed::new(operand.ty.size(), (0..len * width).map(number)), vec![*len, width])
    };
    let inputs: Vec<_> = sample.inputs(subject).enumerate().map(input).collect();
    let tables: Vec<_> = kernel.signature.tables.iter().zip(&sample.tables).map(table).collect();
    let inputs = views(&inputs, kernel.signature.inputs);
    let tables = views(&tables, kernel.signature.tables);
    let uniforms = &sample.uniforms[..kernel.signature.uniform_numbers.min(sample.uniforms.len())];
    let call = Call::of_paired(subject.plan, &inputs, &tables, uniforms)?.costing(COST);
    let batch = batch(Axes::All);
    let last = &subject.plan.last().signature;
    let mut offsets = Packed::zeros(size_of::<usize>(), height + 1);
    let mut fields = zeros(last.outputs, height * width);
    if last.appended().is_empty() {
        let placement = call.run(device, &mut targets(&mut fields, &batch))?;
        return Ok(Results { placement, fields, offsets });
    }
    let counted = call.count_records(device, target(&mut offsets, ElementType::Usize, &[height + 1]))?;
    let total = counted.records();
    let mut records = zeros(last.appended(), total);
    let placement = counted.fill(&mut targets(&mut records, &[total]), &mut targets(&mut fields, &batch))?;
    fields.append(&mut records);
    Ok(Results { placement, fields, offsets })
}

fn zeros(operands: &'static [Operand], len: usize) -> Vec<(&'static Operand, Packed)> {
    operands.iter().map(|operand| (operand, Packed::zeros(operand.ty.size(), len * count(operand)))).collect()
}

fn views<'a>(arrays: &'a [Shaped], operands: &[Operand]) -> Vec<View<'a>> {
    arrays
        .iter()
        .zip(operands)
        .map(|((numbers, shape), operand)| view(numbers.address(0).cast_mut(), numbers, operand.ty, shape))
        .collect()
}

fn targets<'a>(fields: &'a mut [(&Operand, Packed)], batch: &[usize]) -> Vec<ViewMut<'a>> {
    fields.iter_mut().map(|(operand, numbers)| target(numbers, operand.ty, &[batch, operand.dims].concat())).collect()
}

fn target<'a>(numbers: &'a mut Packed, ty: ElementType, shape: &[usize]) -> ViewMut<'a> {
    // SAFETY: the numbers are borrowed exclusively, and a row-major layout reaches each once.
    unsafe { view(numbers.address_mut(0), numbers, ty, shape).assume_exclusive() }
}

/// `buffer` is the address of `numbers`.
fn view<'a>(buffer: *mut u8, numbers: &'a Packed, ty: ElementType, shape: &[usize]) -> View<'a> {
    assert_eq!((numbers.len(), numbers.size()), (shape.iter().product(), ty.size()));
    View { buffer, ty, layout: Layout::row_major(shape), residence: None }
}
