//! Running a kernel's plan through the runtime, without its typed interface.

use rowjet_abi::{Access, Axes, ElementType};
use rowjet_codegen::Kernel;
use rowjet_runtime::{__private as rt, CpuPath, Device, Error, KernelFormat};
use rowjet_test_support::{cpu_paths, gpu_in_chunks, gpu_with_format, gpu_with_warp_rows};

use crate::array::Array;
use crate::batch::{Batch, Row};
use crate::compare::{Outcome, Refusal};
use crate::gpu_only;
use crate::operands::{Bits, Operands, unwritten};

/// A device that the harness runs kernels on.
pub struct TestDevice {
    /// What a failure calls it.
    pub name: String,
    device: Device,
    needs_ptx: bool,
}

/// A device for each instruction set of this processor.
pub fn cpu_devices() -> Vec<TestDevice> {
    let named = |(path, device): (&CpuPath, Device)| TestDevice { name: path.to_string(), device, needs_ptx: false };
    CpuPath::available().iter().zip(cpu_paths()).map(named).collect()
}

/// The GPU from CUDA, from PTX, with chunks so small that a batch takes several, and with a warp for each row.
///
/// Without one this panics.
pub fn gpu_devices() -> Vec<TestDevice> {
    const CHUNK_BYTES: usize = 4096;
    vec![
        TestDevice { name: "CUDA".into(), device: gpu_with_format(KernelFormat::Cuda), needs_ptx: false },
        TestDevice { name: "PTX".into(), device: gpu_with_format(KernelFormat::Ptx), needs_ptx: true },
        TestDevice { name: "the GPU in chunks".into(), device: gpu_in_chunks(CHUNK_BYTES), needs_ptx: false },
        TestDevice { name: "a warp for each row".into(), device: gpu_with_warp_rows(), needs_ptx: false },
    ]
}

/// A kernel as the runtime takes it.
pub struct Compiled {
    pub(crate) plan: rt::Plan,
    /// Whether rustc has compiled its CPU code.
    has_cpu_code: bool,
    /// The declaration itself, as rustc compiled it.
    pub(crate) written: Option<fn(&Row) -> Row>,
}

impl Compiled {
    /// A kernel of generated Rust.
    pub fn of<Code: rt::Compiled>() -> Compiled {
        Compiled { plan: rt::Plan::of::<Code>(), has_cpu_code: true, written: None }
    }

    /// A kernel that rustc has not seen.
    pub fn for_gpu_only(kernel: &Kernel) -> Compiled {
        Compiled { plan: gpu_only::plan(kernel), has_cpu_code: false, written: None }
    }

    /// Adds the function that it was generated from.
    pub fn written(self, written: fn(&Row) -> Row) -> Compiled {
        Compiled { written: Some(written), ..self }
    }

    /// Whether it has code in the device's language. Some kernels have no PTX.
    pub fn runs_on(&self, device: &TestDevice) -> bool {
        !device.needs_ptx || self.plan.kernels().all(|kernel| kernel.ptx.is_some())
    }

    /// Computes a batch of at least one row.
    pub fn run(&self, kernel: &Kernel, device: &TestDevice, batch: &Batch) -> Outcome {
        self.call(Operands { kernel, batch }, &device.device).map_err(|error| match error {
            Error::Refused { row, message, .. } => Refusal { row: row as usize, message: message.into() },
            other => panic!("{kernel:?} on {}: {other}", device.name),
        })
    }

    fn call(&self, operands: Operands<'_>, device: &Device) -> Result<Vec<Row>, Error> {
        let takes = self.plan.first().signature;
        let gives = self.plan.last().signature;
        let Operands { kernel, batch } = operands;
        let uniforms = if self.has_cpu_code { operands.uniforms() } else { gpu_only::words(kernel, &batch.rows[0]) };
        let input = |(number, operand): (usize, &rt::Operand)| Array::new(operand.ty, &operands.input(number, operand));
        let table = |(number, operand): (usize, &rt::Operand)| Array::new(operand.ty, &operands.table(number, operand));
        let mut inputs: Vec<Array> = takes.inputs.iter().enumerate().map(input).collect();
        let tables: Vec<Array> = takes.tables.iter().enumerate().map(table).collect();

        let mut input_views = Vec::new();
        let mut update_views = Vec::new();
        // Only the last kernel of a plan makes the updates. An earlier one just reads those inputs.
        for (operand, array) in gives.inputs.iter().zip(&mut inputs) {
            if operand.access == Access::Update {
                // SAFETY: the views become this operand's input and its output.
                let (input, output) = unsafe { array.updated() };
                input_views.push(input);
                update_views.push(output);
            } else {
                input_views.push(array.view());
            }
        }
        let table_views: Vec<_> = tables.iter().map(Array::view).collect();
        let call = rt::Call::new(self.plan, &mut input_views, &table_views, &uniforms)?;

        let blank = |operand: &rt::Operand, leading: &[usize]| Array::new(operand.ty, &unwritten(operand, leading));
        let result = |operand: &rt::Operand| {
            let leading = if operand.axes == Axes::None { &[] } else { call.batch() };
            Array::new(operand.ty, &operands.unwritten_output(gives, operand, leading))
        };
        let mut results: Vec<Array> = gives.results().iter().map(result).collect();
        let mut offsets = Array::new(ElementType::Usize, &Bits::ones(vec![rt::offset_count(call.batch())?]));
        let mut records = Vec::new();
        let mut output_views: Vec<_> = results.iter_mut().map(Array::view_mut).chain(update_views).collect();
        if gives.appended().is_empty() {
            call.run(device, &mut output_views)?;
        } else {
            let counted = call.count_records(device, offsets.view_mut())?;
            records.extend(gives.appended().iter().map(|operand| blank(operand, &[counted.records()])));
            counted.fill(&mut records.iter_mut().map(Array::view_mut).collect::<Vec<_>>(), &mut output_views)?;
        }

        drop((call, output_views));
        drop(input_views);
        let updates = gives.inputs.iter().zip(&inputs).filter(|(operand, _)| operand.access == Access::Update);
        let outputs: Vec<Bits> = results.iter().chain(updates.map(|(_, array)| array)).map(Array::bits).collect();
        let offsets: Vec<u64> = offsets.bits().into_iter().collect();
        Ok(operands.rows(&outputs, &offsets, &records.iter().map(Array::bits).collect::<Vec<_>>()))
    }
}
