//! A plan whose rows push records: count them, sum the counts to offsets, and fill them in.
//!
//! The caller can make room for the records between the scan and the fill. Both kernels run as ordinary jobs: the fill
//! takes the offsets as its last input, and the fields of the records as its last tables.

use ndarray::ArrayD;
use smallvec::SmallVec;

use super::Call;
use crate::array::host::host_output;
use crate::array::{Element, Layout, View, ViewMut, element_count};
use crate::base::{Error, Placement};
use crate::device::Device;
use crate::job::{Arguments, Work, validate_types};
use crate::kernel::{Kernel, Operand, Step};
use crate::resident::DeviceArray;

/// A call whose offsets are known. It holds them, so that nothing can make two rows' records overlap before the fill.
#[derive(Debug)]
pub struct Counted<'a> {
    call: &'a Call<'a>,
    device: Device,
    offsets: ViewMut<'a>,
    records: usize,
}

impl<'a> Call<'a> {
    /// Runs the plan up to its last step, which writes the offsets.
    pub fn count_records(&'a self, device: &Device, mut offsets: ViewMut<'a>) -> Result<Counted<'a>, Error> {
        let fill = self.plan.last();
        let expected = [offset_count(self.batch())?];
        if offsets.0.shape() != expected {
            return Err(wrong_shape(fill, "offsets", &offsets.0, expected.into()));
        }
        // Each step needs to know that the one before refused no row. And the CPU writes records sooner than the bus
        // brings them.
        let device = device.without_streaming().waiting();
        let mut records = None;
        for step in self.plan.steps() {
            match step {
                Step::Count(_) => self.write_counts(&device, &mut offsets)?,
                Step::Scan => records = Some(scan(&device, fill, &mut offsets)?),
                Step::Compute(_) => break,
            }
        }
        Ok(Counted { call: self, device, offsets, records: records.ok_or_else(|| fill.mismatch())? })
    }

    /// Writes each row's count where its end will be.
    fn write_counts(&self, device: &Device, offsets: &mut ViewMut<'_>) -> Result<(), Error> {
        let layout = row_offsets(&offsets.0, self.batch()).index_axis(self.batch().len(), 1)?;
        // SAFETY: these are all the offsets but the first, each once, and they are borrowed exclusively.
        let ends = unsafe { View { layout, ..offsets.0 }.assume_exclusive() };
        self.run_kernel(device, &self.arguments, Work::Store, &mut [ends]).map(drop)
    }
}

impl Counted<'_> {
    /// How many all the rows push.
    pub fn records(&self) -> usize {
        self.records
    }

    /// Runs the plan's last step. Each field of the records must be row-major, and may have room for more.
    pub fn fill(self, fields: &mut [ViewMut<'_>], outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        let Self { call, ref device, records, .. } = self;
        let kernel = call.plan.last();
        let appended = kernel.signature.appended();
        validate_types(kernel, appended, fields.iter().map(|field| &field.0))?;
        appended
            .iter()
            .zip(&*fields)
            .try_for_each(|(operand, field)| validate_field(kernel, operand, &field.0, records))?;

        let offsets = View { layout: row_offsets(&self.offsets.0, call.batch()), ..self.offsets.0 };
        let inputs: SmallVec<[View<'_>; 12]> =
            call.arguments.inputs.iter().map(View::reborrow).chain([offsets]).collect();
        let written = fields.iter().chain(&*outputs).map(|view| &view.0);
        let is_resident = inputs.iter().chain(call.arguments.tables).chain(written).any(View::is_resident);
        let on_gpu = device.must_use_gpu(is_resident);

        // The GPU cannot stream records, so those for the host are first made whole in its memory.
        let fields: SmallVec<[View<'_>; 4]> = fields.iter().map(|field| field.0.rows(0..records)).collect();
        let stand_in = |field: &View<'_>| {
            (on_gpu && !field.is_resident()).then(|| DeviceArray::<u8>::zeros(device, &[field.bytes()])).transpose()
        };
        let stand_ins: SmallVec<[_; 4]> = fields.iter().map(stand_in).collect::<Result<_, _>>()?;
        let mut tables: SmallVec<[View<'_>; 8]> = call.arguments.tables.iter().map(View::reborrow).collect();
        for (field, stand_in) in fields.iter().zip(&stand_ins) {
            tables.push(match stand_in {
                Some(bytes) => View { ty: field.ty, layout: Layout::row_major(field.shape()), ..bytes.view().erase() },
                None => field.reborrow(),
            });
        }

        let arguments = Arguments::validate(kernel, &inputs, &tables)?;
        let placement = call.run_kernel(device, &arguments, Work::Store, outputs)?.placement();
        for (field, stand_in) in fields.iter().zip(&stand_ins) {
            if let Some(bytes) = stand_in {
                // SAFETY: the field is exclusive, row-major host memory with room for what the fill has written.
                unsafe { bytes.buffer.borrow().download(0, bytes.len(), field.origin()) }?;
            }
        }
        Ok(placement)
    }
}

/// Zeroes the first of some offsets and sums the counts that follow it, wherever they are. Gives the total.
fn scan(device: &Device, kernel: &Kernel, offsets: &mut ViewMut<'_>) -> Result<usize, Error> {
    if offsets.0.is_resident() {
        return device.gpu()?.scan(kernel.name, offsets, device.settings());
    }
    let view = &offsets.0;
    let mut total = 0_usize;
    for row in 0..view.shape()[0] {
        // SAFETY: the offsets are exclusively borrowed, in host memory, and the count has checked that they are `usize`s.
        let offset = unsafe { &mut *view.origin().offset(row as isize * view.stride(0)).cast::<usize>() };
        total = total.saturating_add(if row == 0 { 0 } else { *offset });
        *offset = total;
    }
    Ok(total)
}

/// The start and the end of each row of a batch, among offsets that have one axis.
fn row_offsets(offsets: &View<'_>, batch: &[usize]) -> Layout {
    let stride = offsets.layout.strides[0];
    let mut layout = Layout { offset: offsets.layout.offset, ..Layout::row_major(batch) };
    layout.strides.iter_mut().for_each(|step| *step = step.wrapping_mul(stride));
    layout.shape.push(2);
    layout.strides.push(stride);
    layout
}

fn validate_field(kernel: &Kernel, operand: &Operand, view: &View<'_>, records: usize) -> Result<(), Error> {
    let output = operand.name;
    match view.shape().split_first().filter(|(_, dims)| *dims == operand.dims) {
        None => Err(wrong_shape(kernel, output, view, [&[records], operand.dims].concat())),
        Some((&room, _)) if room < records => Err(Error::TooManyRecords { kernel: kernel.name, output, records, room }),
        Some(_) if !view.layout.is_row_major() => Err(Error::RecordLayout { kernel: kernel.name, output }),
        Some(_) => Ok(()),
    }
}

fn wrong_shape(kernel: &Kernel, output: &'static str, view: &View<'_>, expected: Vec<usize>) -> Error {
    Error::OutputShape { kernel: kernel.name, output, shape: view.shape().to_vec(), expected }
}

/// One more than the rows of a batch.
pub fn offset_count(batch: &[usize]) -> Result<usize, Error> {
    Ok(element_count(batch)? + 1)
}

/// Row-major zeros on the host for some records.
pub fn host_records<T: Element>(records: usize, dims: &[usize]) -> Result<ArrayD<T>, Error> {
    host_output(&[&[records], dims].concat(), &[])
}

/// Row-major zeros on the GPU for some records.
pub fn resident_records<T: Element>(device: &Device, records: usize, dims: &[usize]) -> Result<DeviceArray<T>, Error> {
    DeviceArray::zeros(device, &[&[records], dims].concat())
}
