//! A call whose rows push records: count them, sum the counts to offsets, and fill them in.
//!
//! Both passes are ordinary jobs. The fill takes each row's start and end as inputs, and the records as tables.

use ndarray::ArrayD;
use smallvec::SmallVec;

use crate::batch::Bound;
use crate::call::Call;
use crate::generated::{Compiled, Ragged};
use crate::host_array::host_output;
use crate::job::{Job, Work};
use crate::kernel::{Axis, Kernel, Operand};
use crate::layout::{Layout, Shape, element_count};
use crate::view::{View, ViewMut};
use crate::{Device, DeviceArray, Element, Error, Placement, Policy, cpu};

/// A ragged program's two kernels, and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct RaggedCall<'a> {
    count: Call<'a>,
    fill: &'static Kernel,
    uniforms: &'a [u64],
    /// The least that a row is taken to cost.
    cost: u64,
}

impl<'a> RaggedCall<'a> {
    /// `words` are the uniform words of the count and of the fill.
    pub fn of<K: Ragged>(
        inputs: &'a [View<'a>],
        tables: &'a [View<'a>],
        words: &'a (<K::Count as Compiled>::Words, K::Words),
    ) -> Self {
        let count = Call { kernel: K::Count::kernel(), inputs, tables, uniforms: words.0.as_ref() };
        Self::costing(count, K::kernel(), words.1.as_ref(), 0)
    }

    pub(crate) fn costing(count: Call<'a>, fill: &'static Kernel, uniforms: &'a [u64], cost: u64) -> Self {
        Self { count, fill, uniforms, cost }
    }

    /// The broadcast of the inputs' batch shapes.
    pub fn batch(&self) -> Result<Shape, Error> {
        self.count.batch()
    }

    /// Writes the offsets, and gives the number of records.
    pub fn count(&self, device: &Device, offsets: &mut ViewMut<'_>) -> Result<usize, Error> {
        let (batch, view) = (self.batch()?, &offsets.0);
        let len = offset_count(&batch)?;
        if view.shape() != [len] {
            return Err(self.wrong_shape("offsets", view, vec![len]));
        }
        // SAFETY: these are the offsets' own elements, which nothing else uses meanwhile.
        let counts = [unsafe { by_row(view, &batch, 1).assume_exclusive() }];
        self.run(device, self.count.job(Work::Store, &counts)?)?;
        if view.stream.is_some() {
            return device.gpu()?.scan(self.count.kernel, offsets, device.settings());
        }
        let mut total = 0_usize;
        for row in 0..len {
            // SAFETY: the offsets are `len` exclusively borrowed `usize`s in host memory.
            let offset = unsafe { &mut *view.origin().offset(row as isize * view.stride(0)).cast::<usize>() };
            total = total.saturating_add(if row == 0 { 0 } else { *offset });
            *offset = total;
        }
        Ok(total)
    }

    /// Writes the records and the outputs. `total` and `offsets` must be as [`count`](Self::count) left them.
    pub fn fill(
        &self,
        device: &Device,
        total: usize,
        offsets: &mut ViewMut<'_>,
        records: &mut [ViewMut<'_>],
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let (Call { inputs, tables, .. }, batch) = (self.count, self.batch()?);
        let fields = &self.fill.tables[tables.len()..];
        fields.iter().zip(&*records).try_for_each(|(field, view)| self.check_records(field, &view.0, total))?;
        let slices = self.count.kernel.inputs.partition_point(|input| input.axis != Axis::Slice);
        let mut inputs: SmallVec<[View<'_>; 12]> = inputs.iter().map(View::reborrow).collect();
        inputs.insert_many(slices, [0, 1].map(|first| by_row(&offsets.0, &batch, first)));

        // The GPU cannot stream records, so those for the host are made whole in its memory.
        let written = || records.iter().chain(&*outputs).map(|view| &view.0);
        let on_gpu = is_for_gpu(device, inputs.iter().chain(tables).chain(written()));
        let stand_in = |view: &ViewMut<'_>| {
            let bytes = total * view.0.shape()[1..].iter().product::<usize>() * view.0.size;
            (on_gpu && view.0.stream.is_none()).then(|| DeviceArray::<u8>::zeros(device, &[bytes])).transpose()
        };
        let stand_ins: SmallVec<[_; 4]> = records.iter().map(stand_in).collect::<Result<_, _>>()?;
        let mut tables: SmallVec<[View<'_>; 8]> = tables.iter().map(View::reborrow).collect();
        for (view, stand_in) in records.iter().map(|view| &view.0).zip(&stand_ins) {
            let (size, mut layout) = (view.size, view.layout.clone());
            layout.shape[0] = total;
            tables.push(match stand_in {
                Some(bytes) => View { size, layout: Layout::row_major(&layout.shape), ..bytes.view().erase() },
                None => View { layout, ..*view },
            });
        }
        let call = Call { kernel: self.fill, inputs: &inputs, tables: &tables, uniforms: self.uniforms };
        let placement = self.run(device, call.job(Work::Store, outputs)?)?;
        for (view, bytes) in records.iter().zip(&stand_ins).filter_map(|(view, bytes)| Some((view, bytes.as_ref()?))) {
            // SAFETY: the view is exclusive, row-major host memory with room for these records, which the fill has written.
            unsafe { bytes.buffer.borrow().download_to(0, bytes.len(), view.0.origin()) }?;
        }
        Ok(placement)
    }

    /// Runs a pass at once, even among deferred calls: the next step needs to know that no row was refused.
    fn run(&self, device: &Device, mut job: Job<'_>) -> Result<Placement, Error> {
        job.cost = job.cost.max(self.cost);
        let (job, settings) = (&job, device.settings());
        if !is_for_gpu(device, job.arrays().map(|array: Bound<'_>| array.view)) {
            return Ok(cpu::run(job, settings.cpu_path, settings.threads)?.placement());
        }
        let gpu = device.gpu()?;
        gpu.check_ragged(self.fill, settings)?;
        let admitted = gpu.admit(job, settings)?;
        if job.is_empty() {
            // The scan still writes an offset.
            gpu.follow(job)?;
        }
        Ok(admitted.run()?.placement())
    }

    fn check_records(&self, field: &Operand, view: &View<'_>, total: usize) -> Result<(), Error> {
        let (kernel, output) = (self.fill.name, field.name);
        match view.shape().split_first() {
            Some((&room, dims)) if dims == field.dims && room < total => {
                Err(Error::TooManyRecords { kernel, output, records: total, room })
            }
            Some((_, dims)) if dims == field.dims && view.layout.is_row_major() => Ok(()),
            Some((_, dims)) if dims == field.dims => Err(Error::RecordLayout { kernel, output }),
            _ => Err(self.wrong_shape(output, view, [&[total], field.dims].concat())),
        }
    }

    fn wrong_shape(&self, output: &'static str, view: &View<'_>, expected: Vec<usize>) -> Error {
        Error::OutputShape { kernel: self.fill.name, output, shape: view.shape().to_vec(), expected }
    }
}

/// `Auto` leaves host data on the CPU, which writes records sooner than the bus brings them.
fn is_for_gpu<'v>(device: &Device, mut views: impl Iterator<Item = &'v View<'v>>) -> bool {
    device.policy() == Policy::Required || views.any(|view| view.stream.is_some())
}

/// One offset for each row of the batch, starting at `first`, which is 0 or 1.
fn by_row<'v>(offsets: &View<'v>, batch: &[usize], first: isize) -> View<'v> {
    let (mut layout, stride) = (Layout::row_major(batch), offsets.layout.strides[0]);
    layout.strides.iter_mut().for_each(|step| *step = step.wrapping_mul(stride));
    layout.offset = offsets.layout.offset + first * stride;
    View { layout, ..*offsets }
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
