//! One row of the sample, whose arguments can be moved.

use super::number::Bits;
use std::borrow::Cow;

use super::Subject;
use super::number::{Packed, Shaped};
use super::sample::{Sample, count};
use crate::kernel::{CpuTable, OneRow, Operand};
use rowjet_abi::{Access, Axes};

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
                Packed::new(operand.ty.size(), (0..count).map(|at| numbers.get(element * count + at)))
            }
            None => {
                let along = directions.next();
                Packed::new(
                    operand.ty.size(),
                    (0..count(operand)).map(|at| operand.ty.nearest((Some(&at) == along).into())),
                )
            }
        };
        let table = |(operand, (len, numbers)): (&Operand, &'a (usize, Packed))| {
            let own = (0..*len).map(|entry| numbers.get(entry * sample.columns + element % sample.columns));
            let gathered = operand.axes == Axes::Columns;
            (*len, if gathered { Cow::Owned(Packed::new(operand.ty.size(), own)) } else { Cow::Borrowed(numbers) })
        };
        Row {
            subject,
            inputs: sample.inputs(subject).map(input).collect(),
            uniforms: sample.uniforms.clone(),
            tables: subject.kernel().signature.tables.iter().zip(&sample.tables).map(table).collect(),
        }
    }

    /// Every number of every output, as NaN if it is no float or the row is refused.
    pub fn evaluate(&self) -> Vec<f64> {
        let kernel = self.subject.kernel();
        let mut outputs: Vec<_> =
            kernel.signature.outputs.iter().map(|it| Packed::zeros(it.ty.size(), count(it))).collect();
        let tables: Vec<_> =
            self.tables.iter().map(|(len, numbers)| CpuTable { address: numbers.address(0), len: *len }).collect();
        let slices =
            kernel.signature.inputs.iter().zip(&self.inputs).filter(|(input, _)| input.access == Access::Slice);
        let slice_lengths: Vec<usize> = slices.map(|(_, slice)| slice.len()).collect();
        let inputs = kernel.cpu_input_order().map(|position| &self.inputs[position]);
        let inputs: Vec<_> = inputs.flat_map(|input| (0..input.len()).map(|at| input.address(at))).collect();
        let targets: Vec<_> =
            outputs.iter_mut().flat_map(|output| (0..output.len()).map(|at| output.address_mut(at))).collect();
        let row = OneRow {
            uniforms: &self.uniforms,
            tables: &tables,
            inputs: &inputs,
            slice_lengths: &slice_lengths,
            outputs: &targets,
        };
        assert!(self.subject.plan.steps().len() == 1, "only a plan of one kernel has derivatives");
        // SAFETY: the sample has been run as a batch of this kernel, which checked it, and this is one of its rows.
        let refused = unsafe { (self.subject.one_row)(&row) }.is_err();
        let numbers = kernel.signature.outputs.iter().zip(&outputs).flat_map(|(operand, output)| {
            (0..output.len()).map(|at| operand.ty.float(output.get(at)).filter(|_| !refused).unwrap_or(f64::NAN))
        });
        numbers.collect()
    }
}
