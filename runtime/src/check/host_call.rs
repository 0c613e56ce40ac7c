//! Running a kernel on arguments that `check` owns, and so can change between calls.

use std::ops::Range;

use rowjet_abi::{Access, ElementType};

use super::array::HostArray;
use super::kernel::TestedKernel;
use crate::array::{View, ViewMut};
use crate::base::{Error, Evaluated, evaluated};
use crate::call::{Call, offset_count};
use crate::device::Device;
use crate::kernel::{CpuTable, OneRow, Operand};
use crate::reduce::Reduce;

/// The cost that a row is said to have, because only a costly batch is divided between threads.
const ROW_COST: u64 = u32::MAX as u64;

/// A kernel with all its arguments.
#[derive(Clone)]
pub(super) struct HostCall<'a> {
    pub kernel: &'a TestedKernel,
    pub inputs: Vec<HostArray>,
    pub tables: Vec<HostArray>,
    pub uniforms: Vec<u64>,
}

/// What a batch gives when every row is stored.
pub(super) struct Stored {
    /// One for each of the kernel's outputs, updates included.
    pub outputs: Vec<HostArray>,
    /// One for each field of the records.
    pub records: Vec<HostArray>,
    /// Where each row's records start, and where the last row's end. `None` if the kernel pushes no records.
    offsets: Option<HostArray>,
}

impl Stored {
    /// Which records a row has.
    pub fn records_of(&self, row: usize) -> Range<usize> {
        self.offsets.as_ref().map_or(0..0, |offsets| offsets.get(row) as usize..offsets.get(row + 1) as usize)
    }
}

impl HostCall<'_> {
    pub fn store(&self, device: &Device) -> Result<Evaluated<Stored>, Error> {
        self.with_call(|call| {
            let signature = self.kernel.gives();
            let mut outputs = zeros(signature.outputs, call.batch());
            if !self.kernel.pushes_records() {
                let placement = call.run(device, &mut views_mut(&mut outputs))?;
                return Ok(evaluated(Stored { outputs, records: Vec::new(), offsets: None }, placement));
            }
            let mut offsets = HostArray::zeros(ElementType::Usize, &[offset_count(call.batch())?]);
            let counted = call.count_records(device, offsets.view_mut())?;
            let mut records = zeros(signature.appended(), &[counted.records()]);
            let placement = counted.fill(&mut views_mut(&mut records), &mut views_mut(&mut outputs))?;
            Ok(evaluated(Stored { outputs, records, offsets: Some(offsets) }, placement))
        })
    }

    /// The reduced results, and then the updates of every row.
    pub fn reduce(&self, device: &Device, reduce: Reduce) -> Result<Evaluated<Vec<HostArray>>, Error> {
        self.with_call(|call| {
            let signature = self.kernel.gives();
            let (results, updates) = signature.outputs.split_at(signature.results().len());
            let mut outputs = zeros(results, &call.reduced_batch(reduce));
            outputs.extend(zeros(updates, call.batch()));
            let placement = call.reduce(device, reduce, &mut views_mut(&mut outputs))?;
            Ok(evaluated(outputs, placement))
        })
    }

    /// The true rows of a kernel whose one output is a `bool`.
    pub fn count(&self, device: &Device) -> Result<Evaluated<u64>, Error> {
        self.with_call(|call| call.count(device))
    }

    /// What a call of one row stores, on a device that is the CPU; `None` if the row is refused.
    ///
    /// Differences make thousands of these calls, so a plan of one kernel is run without the rest of a tile.
    pub fn store_one_row(&self, cpu: &Device) -> Option<Stored> {
        if self.kernel.plan.steps().len() > 1 {
            return self.store(cpu).ok().map(Evaluated::into_inner);
        }
        let is_one_row = self.with_call(|call| Ok(call.batch().iter().all(|&extent| extent == 1)));
        assert_eq!(is_one_row, Ok(true), "the arguments are those of one row");

        let kernel = self.kernel.plan.last();
        assert_eq!(self.uniforms.len(), kernel.signature.uniform_numbers);
        let table = |table: &HostArray| CpuTable { address: table.address(0), len: table.shape()[0] };
        let tables: Vec<CpuTable> = self.tables.iter().map(table).collect();
        let mut inputs = Vec::new();
        let mut slice_lengths = Vec::new();
        for position in kernel.cpu_input_order() {
            let input = &self.inputs[position];
            inputs.extend((0..input.len()).map(|number| input.address(number)));
            if kernel.signature.inputs[position].access == Access::Slice {
                slice_lengths.push(input.len());
            }
        }
        let mut outputs = zeros(kernel.signature.outputs, &[]);
        let mut targets = Vec::new();
        for output in &mut outputs {
            targets.extend((0..output.len()).map(|number| output.address_mut(number)));
        }
        let row = OneRow {
            uniforms: &self.uniforms,
            tables: &tables,
            inputs: &inputs,
            slice_lengths: &slice_lengths,
            outputs: &targets,
        };
        // SAFETY: the arguments have just been validated as one row of this kernel, and the outputs are made to match it.
        unsafe { (self.kernel.one_row)(&row) }.ok()?;
        Some(Stored { outputs, records: Vec::new(), offsets: None })
    }

    /// Validates the arguments, and lends `work` the call.
    fn with_call<R>(&self, work: impl FnOnce(&Call<'_>) -> Result<R, Error>) -> Result<R, Error> {
        let inputs: Vec<View<'_>> = self.inputs.iter().map(HostArray::view).collect();
        let tables: Vec<View<'_>> = self.tables.iter().map(HostArray::view).collect();
        work(&Call::of_paired(self.kernel.plan, &inputs, &tables, &self.uniforms)?.costing(ROW_COST))
    }
}

/// An array for each operand, whose first axes are `batch`.
fn zeros(operands: &[Operand], batch: &[usize]) -> Vec<HostArray> {
    operands.iter().map(|operand| HostArray::zeros(operand.ty, &[batch, operand.dims].concat())).collect()
}

fn views_mut(arrays: &mut [HostArray]) -> Vec<ViewMut<'_>> {
    arrays.iter_mut().map(HostArray::view_mut).collect()
}
