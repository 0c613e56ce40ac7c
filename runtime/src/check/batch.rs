//! Running a kernel on one device, over a batch that repeats the sample.

use std::ops::Range;

use super::Subject;
use super::number::{Packed, Shaped};
use super::sample::{Sample, count, filler};
use crate::call::Call;
use crate::job::Work;
use crate::kernel::{Axis, Operand};
use crate::layout::Layout;
use crate::ragged::RaggedCall;
use crate::view::{View, ViewMut};
use crate::{Device, Error, Placement};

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
    matches!(field.axis, Axis::Records(_))
}

/// Runs a kernel on the sample repeated to `height` rows by `width` columns.
pub(super) fn run(
    sample: &Sample,
    subject: &Subject,
    device: &Device,
    (height, width): (usize, usize),
) -> Result<Results, Error> {
    let kernel = subject.code.kernel;
    let batch = |axis| match axis {
        Axis::Both if kernel.block.is_some() => vec![height, width],
        Axis::Both if kernel.inputs.is_empty() => Vec::new(),
        Axis::Column => vec![width],
        _ => vec![height],
    };
    let input = |(position, (operand, source)): (usize, (&Operand, Option<&Shaped>))| {
        let dims = source.map_or(operand.dims, |source| &source.1);
        let (count, step) = (dims.iter().product::<usize>(), if operand.axis == Axis::Row { width } else { 1 });
        let number = |at: usize| {
            let at = sample.element(at / count * step, width) * count + at % count;
            source.map_or_else(|| filler(operand.ty, position + at), |source| source.0.get(at))
        };
        let shape = [&batch(operand.axis), dims].concat();
        (Packed::new(operand.size, (0..shape.iter().product()).map(number)), shape)
    };
    let table = |(operand, (len, numbers)): (&Operand, &(usize, Packed))| {
        if operand.axis != Axis::Column {
            return (numbers.clone(), [&[*len], operand.dims].concat());
        }
        let number = |at: usize| numbers.get(at / width * sample.columns + at % width % sample.columns);
        (Packed::new(operand.size, (0..len * width).map(number)), vec![*len, width])
    };
    let inputs: Vec<_> = sample.inputs(subject).enumerate().map(input).collect();
    let tables: Vec<_> = kernel.tables.iter().zip(&sample.tables).map(table).collect();
    let (inputs, tables) = (&views(&inputs), &views(&tables));
    let call = Call { kernel, inputs, tables, uniforms: &subject.code.words(&sample.uniforms) };
    let (batch, mut offsets) = (batch(Axis::Both), Packed::zeros(size_of::<usize>(), height + 1));
    let Some(fill) = &subject.fill else {
        let mut fields = zeros(kernel.outputs, height * width);
        let placement = {
            let targets = targets(&mut fields, &batch);
            let mut job = call.job(Work::Store, &targets)?;
            job.cost = COST;
            device.run(&job)?.placement()
        };
        return Ok(Results { placement, fields, offsets });
    };
    let words = fill.code.words(&sample.uniforms);
    let call = RaggedCall::costing(call, fill.code.kernel, &words, COST);
    let mut starts = target(&mut offsets, &[height + 1]);
    let total = call.count(device, &mut starts)?;
    let (mut fields, mut records) =
        (zeros(fill.code.kernel.outputs, height), zeros(&fill.code.kernel.tables[tables.len()..], total));
    let placement =
        call.fill(device, total, &mut starts, &mut targets(&mut records, &[total]), &mut targets(&mut fields, &batch))?;
    drop(starts);
    fields.append(&mut records);
    Ok(Results { placement, fields, offsets })
}

fn zeros(operands: &'static [Operand], len: usize) -> Vec<(&'static Operand, Packed)> {
    operands.iter().map(|operand| (operand, Packed::zeros(operand.size, len * count(operand)))).collect()
}

fn views(arrays: &[Shaped]) -> Vec<View<'_>> {
    arrays.iter().map(|(numbers, shape)| view(numbers.address(0).cast_mut(), numbers, shape)).collect()
}

fn targets<'a>(fields: &'a mut [(&Operand, Packed)], batch: &[usize]) -> Vec<ViewMut<'a>> {
    fields.iter_mut().map(|(operand, numbers)| target(numbers, &[batch, operand.dims].concat())).collect()
}

fn target<'a>(numbers: &'a mut Packed, shape: &[usize]) -> ViewMut<'a> {
    // SAFETY: the numbers are borrowed exclusively, and a row-major layout reaches each once.
    unsafe { view(numbers.address_mut(0), numbers, shape).assume_exclusive() }
}

/// `buffer` is the address of `numbers`.
fn view<'a>(buffer: *mut u8, numbers: &'a Packed, shape: &[usize]) -> View<'a> {
    assert_eq!(numbers.len(), shape.iter().product());
    View { buffer, size: numbers.size(), layout: Layout::row_major(shape), stream: None }
}
