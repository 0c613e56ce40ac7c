//! The outputs that every call sums, against the rows computed one at a time and summed here.

use super::array::HostArray;
use super::host_call::Stored;
use super::kernel::TestedKernel;
use super::number::{Bits, label, spread};
use super::sample::{Sample, Size};
use super::{CheckError, Checked, reductions};
use crate::base::Evaluated;
use crate::device::Device;
use crate::reduce::Reduce;

/// The most numbers of one output that are compared. Each costs a tree over all the rows.
const MOST_NUMBERS: usize = 4096;

/// What each element of a sample adds to a kernel's summed outputs.
pub(super) struct Rows<'a> {
    kernel: &'a TestedKernel,
    sample: &'a Sample,
    /// For each summed output, the numbers that are compared.
    outputs: Vec<Vec<Number>>,
}

struct Number {
    position: usize,
    /// Its bits in each element.
    terms: Vec<u64>,
}

impl<'a> Rows<'a> {
    /// `cpu` computes them. The sample must be the kernel's own.
    pub fn new(
        kernel: &'a TestedKernel,
        sample: &'a Sample,
        cpu: &Device,
        checked: &mut Checked,
    ) -> Result<Self, CheckError> {
        let summed = kernel.gives().summed();
        let mut outputs: Vec<Vec<Number>> = Vec::new();
        for element in (0..sample.size.len()).filter(|_| !summed.is_empty()) {
            // The sum of one row is that row.
            let row = sample.one_element(kernel, element).store(cpu)?;
            let arrays = &row.outputs[..summed.len()];
            if element == 0 {
                outputs =
                    summed.iter().zip(arrays).map(|(output, array)| chosen(output.name, array, checked)).collect();
            }
            for (numbers, array) in outputs.iter_mut().zip(arrays) {
                numbers.iter_mut().for_each(|number| number.terms.push(array.get(number.position)));
            }
        }
        Ok(Self { kernel, sample, outputs })
    }

    /// `found` is from a batch of this size that repeats the sample.
    pub fn compare(&self, size: Size, found: &Evaluated<Stored>, checked: &mut Checked) -> Result<(), CheckError> {
        let elements: Vec<usize> = (0..size.len()).map(|position| self.sample.element_at(size, position)).collect();
        for ((output, numbers), array) in self.kernel.gives().summed().iter().zip(&self.outputs).zip(&found.outputs) {
            for Number { position, terms } in numbers {
                let leaves: Vec<u64> = elements.iter().map(|&element| terms[element]).collect();
                let expected = reductions::reference(output.ty, Reduce::SUM, &leaves);
                if !output.ty.same(array.get(*position), expected) {
                    return Err(CheckError::Reduction {
                        kernel: self.kernel.name(),
                        reduction: "Reduce::SUM",
                        output: label(output.name, array.shape(), *position),
                        placement: Box::new(found.placement()),
                        found: output.ty.show(array.get(*position)),
                        expected: output.ty.show(expected),
                    });
                }
            }
            checked.confirm_reduction();
        }
        Ok(())
    }
}

/// The numbers of an output that are to be compared, as yet without their terms. Notes any that are left out.
fn chosen(name: &str, array: &HostArray, checked: &mut Checked) -> Vec<Number> {
    if array.len() > MOST_NUMBERS {
        checked.pass_over(format!(
            "the sums of {} of the {} numbers of `{name}`",
            array.len() - MOST_NUMBERS,
            array.len()
        ));
    }
    spread(array.len(), MOST_NUMBERS).map(|position| Number { position, terms: Vec::new() }).collect()
}
