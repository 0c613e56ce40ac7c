//! One row of the sample, whose arguments can be moved.

use std::borrow::Cow;

use super::Subject;
use super::number::{Packed, Shaped};
use super::sample::{Sample, count};
use crate::kernel::{Axis, Operand};

/// The arguments of one kernel for one element.
#[derive(Clone)]
pub(super) struct Row<'a> {
    subject: &'a Subject,
    pub inputs: Vec<Packed>,
    pub uniforms: Vec<u64>,
    pub tables: Vec<(usize, Cow<'a, Packed>)>,
}

impl<'a> Row<'a> {
    /// One element, with the basis vectors of the given variables for directions.
    pub fn new(sample: &'a Sample, subject: &'a Subject, element: usize, directions: &[usize]) -> Self {
        let mut directions = directions.iter();
        let input = |(operand, source): (&Operand, Option<&Shaped>)| match source {
            Some((numbers, dims)) => {
                let count: usize = dims.iter().product();
                Packed::new(operand.size, (0..count).map(|at| numbers.get(element * count + at)))
            }
            None => {
                let along = directions.next();
                Packed::new(operand.size, (0..count(operand)).map(|at| operand.ty.nearest((Some(&at) == along).into())))
            }
        };
        let table = |(operand, (len, numbers)): (&Operand, &'a (usize, Packed))| {
            let own = (0..*len).map(|entry| numbers.get(entry * sample.columns + element % sample.columns));
            let gathered = operand.axis == Axis::Column;
            (*len, if gathered { Cow::Owned(Packed::new(operand.size, own)) } else { Cow::Borrowed(numbers) })
        };
        Row {
            subject,
            inputs: sample.inputs(subject).map(input).collect(),
            uniforms: sample.uniforms.clone(),
            tables: subject.code.kernel.tables.iter().zip(&sample.tables).map(table).collect(),
        }
    }

    /// Every number of every output, as NaN if it is no float or the row is refused.
    pub fn evaluate(&self) -> Vec<f64> {
        let kernel = self.subject.code.kernel;
        let mut outputs: Vec<_> = kernel.outputs.iter().map(|it| Packed::zeros(it.size, count(it))).collect();
        let slices = kernel.inputs.iter().zip(&self.inputs).filter(|(input, _)| input.axis == Axis::Slice);
        let tables = self.tables.iter().map(|(len, numbers)| (numbers.address(0), *len));
        let tables: Vec<_> = tables.chain(slices.map(|(_, slice)| (slice.address(0), slice.len()))).collect();
        let inputs: Vec<_> =
            self.inputs.iter().flat_map(|input| (0..input.len()).map(|at| input.address(at))).collect();
        let targets = outputs.iter_mut().flat_map(|output| (0..output.len()).map(|at| output.address_mut(at)));
        let refused = (self.subject.one_row)(&self.uniforms, &tables, &inputs, &targets.collect::<Vec<_>>()).is_err();
        let numbers = kernel.outputs.iter().zip(&outputs).flat_map(|(operand, output)| {
            (0..output.len()).map(|at| operand.ty.float(output.get(at)).filter(|_| !refused).unwrap_or(f64::NAN))
        });
        numbers.collect()
    }
}
