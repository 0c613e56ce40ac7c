//! Every kernel on every device, against the portable path on one thread.

use super::batch::{self, Results, is_records};
use super::number::Bits;
use super::sample::{Sample, count};
use super::{Check, CheckError, Checked, Purpose, Subject, labels};
use crate::base::{CpuPath, Error, KernelFormat, Policy};
use crate::device::Device;
use rowjet_abi::{Axes, BLOCK_THREADS};

/// The fewest tiles in a batch on the CPU, which is enough for each thread to have some.
const TILES: usize = 5;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    let on_cpu = |path, threads| Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build();
    let reference = on_cpu(CpuPath::Portable, 1)?;
    let paths = CpuPath::available().iter().rev().map(|&path| on_cpu(path, 1));
    let mut devices =
        paths.chain([2, 3].map(|threads| on_cpu(CpuPath::best(), threads))).collect::<Result<Vec<_>, _>>()?;
    devices.extend(gpus(checked)?);
    for subject in check.kernels {
        let directions = match subject.purpose {
            Purpose::Taylor { vector } => Some(sample.with_directions(subject, vector)),
            _ => None,
        };
        let sample = directions.as_ref().unwrap_or(sample);
        let expected = batch::run(sample, subject, &reference, (sample.rows, sample.columns))?;
        for device in &devices {
            for shape in shapes(subject, sample, device) {
                match batch::run(sample, subject, device, shape) {
                    Ok(found) => {
                        agree(subject, sample, shape, &expected, &found)?;
                        checked.ran_on(found.placement);
                    }
                    Err(Error::NoNvrtc { cause, .. }) => checked.pass_over(format!("the GPU as CUDA: {cause}")),
                    Err(Error::NoPtx { .. }) => checked.pass_over("the GPU as PTX: this program has none".into()),
                    Err(error) => return Err(error.into()),
                }
            }
        }
    }
    Ok(())
}

/// The GPU in each format. `ROWJET_DEVICE` can rule it out, or insist on it.
fn gpus(checked: &mut Checked) -> Result<Vec<Device>, Error> {
    let policy = Device::from_env()?.policy();
    if policy == Policy::Off {
        checked.pass_over("the GPU: ROWJET_DEVICE is `off`".into());
        return Ok(Vec::new());
    }
    let open = |format| Device::builder().policy(Policy::Required).kernel_format(format).build();
    match [KernelFormat::Cuda, KernelFormat::Ptx].into_iter().map(open).collect() {
        Err(Error::NoGpu { cause }) => {
            checked.pass_over(format!("the GPU: {cause}"));
            Ok(Vec::new())
        }
        opened => opened,
    }
}

/// How far the sample is repeated, so that it fills some tiles or a GPU's block and leaves a remainder.
fn shapes(subject: &Subject, sample: &Sample, device: &Device) -> Vec<(usize, usize)> {
    let kernel = subject.kernel();
    let elements = if device.policy() == Policy::Off { TILES * kernel.cpu.lanes } else { BLOCK_THREADS as usize } + 3;
    // A batch can grow only along an axis that some argument has.
    let has_rows = kernel.signature.inputs.iter().any(|input| input.axes != Axes::Columns);
    let has_columns = kernel.signature.inputs.iter().any(|input| input.axes != Axes::Rows)
        || kernel.signature.tables.iter().any(|table| table.axes == Axes::Columns);
    // A block program has other code for widths that are whole tiles.
    let tiled = sample.columns.next_multiple_of(kernel.cpu.lanes);
    let tiled = (kernel.signature.is_block() && has_columns && tiled != sample.columns).then_some(tiled);
    let shape = |width: usize| (if has_rows { sample.rows.max(elements.div_ceil(width)) } else { 1 }, width);
    [sample.columns].into_iter().chain(tiled).map(shape).collect()
}

fn agree(
    subject: &Subject,
    sample: &Sample,
    (height, width): (usize, usize),
    expected: &Results,
    found: &Results,
) -> Result<(), CheckError> {
    let difference = |position: usize| {
        let row = sample.element(position, width);
        expected.fields.iter().zip(&found.fields).find_map(|((field, first), (_, second))| {
            let (ours, theirs) = (expected.numbers(field, row), found.numbers(field, position));
            let records = [&ours, &theirs].map(|numbers| numbers.len() / count(field).max(1));
            if records[0] != records[1] {
                return Some((row, format!("{}.len()", field.name), records.map(|len| len.to_string())));
            }
            let mut pairs = ours.zip(theirs).map(|(ours, theirs)| [first.get(ours), second.get(theirs)]).enumerate();
            let (at, values) = pairs.find(|(_, [ours, theirs])| !field.ty.same(*ours, *theirs))?;
            let dims = [if is_records(field) { &records[..1] } else { &[] }, field.dims].concat();
            Some((row, labels(field.name, &dims).nth(at)?, values.map(|bits| field.ty.show(bits))))
        })
    };
    let Some((row, output, values)) = (0..height * width).filter_map(difference).min_by_key(|it| it.0) else {
        return Ok(());
    };
    let placements = Box::new([expected.placement, found.placement]);
    Err(CheckError::Devices { kernel: subject.kernel().name, row: row as u64, output, placements, values })
}
