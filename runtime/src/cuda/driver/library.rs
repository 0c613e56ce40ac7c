//! Finding the CUDA driver. cudarc panics on any call without one, so nothing is called until [`version`] succeeds.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};

use crate::base::{GpuInfo, NoGpu, Version, process};

/// The first CUDA version whose driver has every function that this crate calls, directly or through cudarc.
const OLDEST: Version = Version { major: 11, minor: 2 };

const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };

/// The [generation](process::generation) of the process that started the driver.
static STARTED_IN: AtomicUsize = AtomicUsize::new(NOT_STARTED);
const NOT_STARTED: usize = usize::MAX;

/// Loads and starts the driver, once, and gives the newest CUDA that it supports.
pub(crate) fn version() -> Result<Version, NoGpu> {
    static VERSION: OnceLock<Result<Version, NoGpu>> = OnceLock::new();
    if let Some(Err(cause)) = VERSION.get() {
        return Err(cause.clone());
    }
    let _ = STARTED_IN.compare_exchange(NOT_STARTED, process::generation(), SeqCst, SeqCst);
    expect_not_forked()?;
    VERSION.get_or_init(start).clone()
}

/// Fails if an ancestor of this process began to start the driver. No call to it is safe then.
pub(crate) fn expect_not_forked() -> Result<(), NoGpu> {
    if [NOT_STARTED, process::generation()].contains(&STARTED_IN.load(SeqCst)) { Ok(()) } else { Err(NoGpu::Forked) }
}

fn start() -> Result<Version, NoGpu> {
    // cudarc has no way to ask this in all of its kinds of linking.
    // SAFETY: loading NVIDIA's library runs only its own initialisers.
    let library = NAMES.iter().find_map(|&name| unsafe { libloading::Library::new(name) }.ok());
    let library = Box::leak(Box::new(library.ok_or(NoGpu::NoDriver)?));
    let mut number = 0;
    // SAFETY: every version has this function, of this type.
    let get_version = unsafe { library.get::<unsafe extern "C" fn(*mut u32) -> u32>("cuDriverGetVersion") };
    // SAFETY: it writes one number.
    unsafe { get_version.map_err(|_| NoGpu::NoDriver)?(&mut number) };
    // The driver writes 12.4 as 12040.
    let found = Version { major: number / 1000, minor: number % 1000 / 10 };
    if found < OLDEST {
        return Err(NoGpu::OldDriver { found, needed: OLDEST });
    }
    match result::init() {
        Err(error) if code(error) != CUresult::CUDA_ERROR_NO_DEVICE as u32 => Err(failed(error)),
        _ => Ok(found),
    }
}

/// How many GPUs there are.
pub(super) fn count() -> Result<usize, NoGpu> {
    version()?;
    // A driver that found no GPU gives an error here, and not 0.
    Ok(result::device::get_count().map_or(0, |count| count as usize))
}

/// Every GPU that the driver can describe.
pub(crate) fn list() -> Vec<GpuInfo> {
    let info = |ordinal| describe_gpu(ordinal, result::device::get(ordinal as i32)?);
    (0..count().unwrap_or(0)).filter_map(|ordinal| info(ordinal).ok()).collect()
}

pub(super) fn describe_gpu(ordinal: usize, device: CUdevice) -> Result<GpuInfo, DriverError> {
    // SAFETY: the handle came from the driver.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) }.map(|value| value as u32);
    Ok(GpuInfo {
        ordinal,
        name: result::device::get_name(device)?,
        capability: Version {
            major: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            minor: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        },
        multiprocessors: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        // SAFETY: the handle came from the driver.
        memory: unsafe { result::device::total_mem(device) }?,
    })
}

/// Why there is no GPU, when the driver gave this error before one was open.
pub(super) fn failed(error: DriverError) -> NoGpu {
    NoGpu::DriverFailed { message: describe(error) }
}

/// An error's number. A newer driver has some that cudarc's enum lacks, on which a `match` or `Debug` would crash.
pub(super) fn code(error: DriverError) -> u32 {
    // SAFETY: the enum is 32 bits. A volatile read keeps the compiler from assuming that they are one of its variants.
    unsafe { (&raw const error.0).cast::<u32>().read_volatile() }
}

/// The driver's own words for an error, followed by its name, or by its number if the driver has no name for it.
pub(super) fn describe(error: DriverError) -> String {
    let name =
        error.error_name().map_or_else(|_| format!("code {}", code(error)), |name| name.to_string_lossy().into());
    match error.error_string() {
        Ok(text) => format!("{} ({name})", text.to_string_lossy()),
        Err(_) => name,
    }
}
