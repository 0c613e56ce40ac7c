//! The devices that `check` compares.

use super::Checked;
use crate::base::{CpuPath, Error, Evaluated, KernelFormat, Policy};
use crate::device::Device;

/// The thread counts that are tried besides 1. Three threads cut a batch unevenly.
const THREADS: [usize; 2] = [2, 3];

/// The device that all others must agree with: the portable path, on one thread.
pub(super) fn reference() -> Result<Device, Error> {
    cpu(CpuPath::Portable, 1)
}

/// The device that differences are taken on.
pub(super) fn fastest_core() -> Result<Device, Error> {
    cpu(CpuPath::best(), 1)
}

/// Each CPU path on one thread, the best on more threads, and the GPU in each format.
pub(super) fn available(checked: &mut Checked) -> Result<Vec<Device>, Error> {
    let paths = CpuPath::available().iter().rev().map(|&path| cpu(path, 1));
    let threaded = THREADS.map(|threads| cpu(CpuPath::best(), threads));
    let mut devices: Vec<Device> = paths.chain(threaded).collect::<Result<_, _>>()?;
    devices.extend(gpus(checked)?);
    Ok(devices)
}

pub(super) fn is_gpu(device: &Device) -> bool {
    device.policy() == Policy::Required
}

/// Notes where a call ran, or why it could not: then the result is `None`. Any other failure is an error.
pub(super) fn note<T>(
    outcome: Result<Evaluated<T>, Error>,
    checked: &mut Checked,
) -> Result<Option<Evaluated<T>>, Error> {
    match outcome {
        Ok(result) => {
            checked.ran_on(result.placement());
            return Ok(Some(result));
        }
        Err(Error::NoNvrtc { cause, .. }) => checked.pass_over(format!("the GPU as CUDA: {cause}")),
        Err(Error::NoPtx { .. }) => checked.pass_over("the GPU as PTX, for the kernels that have none".into()),
        Err(error @ Error::ModelTooWide { .. }) => checked.pass_over(format!("the GPU: {error}")),
        Err(error) => return Err(error),
    }
    Ok(None)
}

fn cpu(path: CpuPath, threads: usize) -> Result<Device, Error> {
    Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build()
}

/// `ROWJET_DEVICE` can rule the GPU out, or insist on it.
fn gpus(checked: &mut Checked) -> Result<Vec<Device>, Error> {
    if Device::from_env()?.policy() == Policy::Off {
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
