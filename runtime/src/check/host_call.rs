//! Running a kernel on arguments that `check` owns, and so can change between calls.

use std::ops::Range;

use rowjet_abi::{Access, Axes, ElementType};

use super::array::HostArray;
use super::kernel::{Place, TestedKernel};
use super::number::Bits;
use crate::array::{View, ViewMut};
use crate::base::{Error, Evaluated, evaluated};
use crate::call::{Call, offset_count};
use crate::device::Device;
use crate::kernel::{CpuArray, CpuTable, OneRow, Operand};
use crate::reduce::Reduce;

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
            let mut outputs = zeros(call, signature.outputs, call.batch());
            if !self.kernel.pushes_records() {
                let placement = call.run(device, &mut views_mut(&mut outputs))?;
                return Ok(evaluated(Stored { outputs, records: Vec::new(), offsets: None }, placement));
            }
            let mut offsets = HostArray::zeros(ElementType::Usize, &[offset_count(call.batch())?]);
            let counted = call.count_records(device, offsets.view_mut())?;
            let mut records = zeros(call, signature.appended(), &[counted.records()]);
            let placement = counted.fill(&mut views_mut(&mut records), &mut views_mut(&mut outputs))?;
            Ok(evaluated(Stored { outputs, records, offsets: Some(offsets) }, placement))
        })
    }

    /// The reduced results, and then the updates of every row.
    pub fn reduce(&self, device: &Device, reduce: Reduce) -> Result<Evaluated<Vec<HostArray>>, Error> {
        self.with_call(|call| {
            let signature = self.kernel.gives();
            let (results, updates) = signature.outputs.split_at(signature.results().len());
            let mut outputs = zeros(call, results, &call.reduced_batch(reduce));
            outputs.extend(zeros(call, updates, call.batch()));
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
        let signature = self.kernel.gives();
        let outputs = self.with_call(|call| {
            assert!(call.batch().iter().all(|&extent| extent == 1), "the arguments are those of one row");
            Ok(zeros(call, signature.outputs, &[]))
        });
        let mut outputs = outputs.expect("the arguments match the kernel");

        assert_eq!(self.uniforms.len(), signature.uniform_numbers);
        let table = |table: &HostArray| CpuTable { address: table.address(0), len: table.shape()[0] };
        let tables: Vec<CpuTable> = self.tables.iter().map(table).collect();
        let source = |input: &HostArray| CpuArray::of_row(input.address(0).cast_mut(), input.len());
        let inputs: Vec<CpuArray> = self.inputs.iter().map(source).collect();
        let target = |output: &mut HostArray| CpuArray::of_row(output.address_mut(0), output.len());
        let targets: Vec<CpuArray> = outputs.iter_mut().map(target).collect();
        let row = OneRow { uniforms: &self.uniforms, tables: &tables, inputs: &inputs, outputs: &targets };
        // SAFETY: the arguments have just been validated as one row of this kernel, and the outputs are made to match it.
        unsafe { (self.kernel.one_row)(&row) }.ok()?;
        Some(Stored { outputs, records: Vec::new(), offsets: None })
    }

    /// One number of an argument whose floats have the type `ty`.
    pub fn float(&self, place: Place, ty: ElementType, position: usize) -> f64 {
        match place {
            Place::Input(input) => self.inputs[input].float(position),
            Place::Table(table) => self.tables[table].float(position),
            Place::Uniform(first) => ty.float(self.uniforms[first + position]).unwrap_or(f64::NAN),
        }
    }

    /// Sets that number to the float that is nearest to `value`.
    pub fn set_float(&mut self, place: Place, ty: ElementType, position: usize, value: f64) {
        let bits = ty.nearest(value);
        match place {
            Place::Input(input) => self.inputs[input].set(position, bits),
            Place::Table(table) => self.tables[table].set(position, bits),
            Place::Uniform(first) => self.uniforms[first + position] = bits,
        }
    }

    /// Validates the arguments, and lends `work` the call.
    fn with_call<R>(&self, work: impl FnOnce(&Call<'_>) -> Result<R, Error>) -> Result<R, Error> {
        let inputs: Vec<View<'_>> = self.inputs.iter().map(HostArray::view).collect();
        let tables: Vec<View<'_>> = self.tables.iter().map(HostArray::view).collect();
        work(&Call::of_paired(self.kernel.plan, &inputs, &tables, &self.uniforms)?.always_divided())
    }
}

/// An array for each operand, whose first axes are `batch` unless it is an output that is summed.
fn zeros(call: &Call<'_>, operands: &[Operand], batch: &[usize]) -> Vec<HostArray> {
    let array = |operand: &Operand| {
        let is_summed = operand.axes == Axes::None && operand.access == Access::Write;
        let batch = if is_summed { &[] } else { batch };
        HostArray::zeros(operand.ty, &[batch, &call.arguments().output_dims(operand)].concat())
    };
    operands.iter().map(array).collect()
}

fn views_mut(arrays: &mut [HostArray]) -> Vec<ViewMut<'_>> {
    arrays.iter_mut().map(HostArray::view_mut).collect()
}
