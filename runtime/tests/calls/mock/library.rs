//! A stand-in for both `libcuda.so` and `libnvrtc.so`, which `mod.rs` compiles by itself. It runs no kernel.
//!
//! | Variable | Sets |
//! |---|---|
//! | `MOCK_DRIVER` | The driver's version, as in 12040 |
//! | `MOCK_GPU` | The compute capability, as in 90 |
//! | `MOCK_FAIL` | A function that fails, and its code, as in `cuInit:919` |
//!
//! As NVRTC it takes its version from a folder in its path, such as `v12.9`. As the driver it aborts if
//! it is called in a forked child, or if it is asked for anything on a GPU whose context is not current.

#![allow(non_snake_case)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

type Handle = usize;

/// That of the one GPU which the tests open. The context of GPU `n` is `CONTEXT + n`.
const CONTEXT: Handle = 0x100;

static PROCESS: AtomicU32 = AtomicU32::new(0);
static CONTEXT_WAITS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> usize;
    fn free(address: usize);
    fn dladdr(address: *const c_void, info: *mut [*const c_char; 4]) -> i32;
}

fn number(variable: &str, default: u32) -> u32 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// The code that a function is to fail with.
fn failure(function: &str) -> Option<u32> {
    let _ = PROCESS.compare_exchange(0, std::process::id(), SeqCst, SeqCst);
    assert_eq!(PROCESS.load(SeqCst), std::process::id(), "{function} was called in a forked child");
    std::env::var("MOCK_FAIL").ok()?.strip_prefix(function)?.strip_prefix(':')?.parse().ok()
}

/// Declares functions that run `$check`, and then their bodies. Arguments at the end that are not needed are left out.
macro_rules! functions {
    ($check:expr; $($name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> u32 {
            $check(stringify!($name)).unwrap_or_else(|| {
                #[allow(unused_unsafe)]
                unsafe { $body };
                0
            })
        }
    )*};
}

functions! {
    failure;
    cuInit() {}
    cuDriverGetVersion(to: &mut u32) { *to = number("MOCK_DRIVER", 13000) }
    cuDeviceGetCount(to: &mut u32) { *to = 2 }
    cuDeviceGet(to: &mut u32, ordinal: u32) { *to = ordinal }
    cuDeviceGetName(to: &mut [u8; 5]) { *to = *b"Mock\0" }
    cuDeviceTotalMem_v2(to: &mut usize) { *to = 1 << 34 }
    cuDeviceGetAttribute(to: &mut u32, attribute: u32) {
        *to = match attribute {
            75 => number("MOCK_GPU", 90) / 10,
            76 => number("MOCK_GPU", 90) % 10,
            _ => 1,
        }
    }
    cuDevicePrimaryCtxRetain(to: &mut Handle, ordinal: u32) { *to = CONTEXT + ordinal as usize }
    cuDevicePrimaryCtxRelease_v2() {}
    cuCtxGetCurrent(to: &mut Handle) { *to = CURRENT.get() }
    cuCtxSetCurrent(context: Handle) { CURRENT.set(context) }
}

fn in_context(function: &str) -> Option<u32> {
    assert_eq!(CURRENT.get(), CONTEXT, "{function} was called outside the context");
    failure(function)
}

functions! {
    in_context;
    cuCtxSynchronize() { CONTEXT_WAITS.fetch_add(1, SeqCst); }
    cuMemAlloc_v2(to: &mut usize, bytes: usize) { *to = calloc(bytes, 1) }
    cuMemAllocAsync(to: &mut usize, bytes: usize) { *to = calloc(bytes, 1) }
    cuMemHostAlloc(to: &mut usize, bytes: usize) { *to = calloc(bytes, 1) }
    cuMemFree_v2(address: usize) { free(address) }
    cuMemFreeAsync(address: usize) { free(address) }
    cuMemFreeHost(address: usize) { free(address) }
    cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemsetD8Async(to: *mut u8, byte: u8, bytes: usize) { to.write_bytes(byte, bytes) }
    cuStreamCreate(to: &mut Handle) { *to = 0x200 }
    cuStreamDestroy_v2() {}
    cuStreamSynchronize() {}
    cuStreamWaitEvent() {}
    cuEventCreate(to: &mut Handle) { *to = 0x300 }
    cuEventRecord() {}
    cuEventDestroy_v2() {}
    cuModuleLoadDataEx(to: &mut Handle) { *to = 0x400 }
    cuModuleGetFunction(to: &mut Handle) { *to = 0x500 }
    cuModuleGetGlobal_v2(to: &mut u64) { *to = 0x600 }
    cuModuleUnload() {}
    cuOccupancyMaxActiveBlocksPerMultiprocessor(to: &mut u32) { *to = 1 }
    cuLaunchKernel() {}
}

// It has no words for any error, as a real driver has none for a code that it does not know.
functions! {
    |_| Some(1);
    cuGetErrorName() {}
    cuGetErrorString() {}
}

/// How often the whole context has been waited for.
#[unsafe(no_mangle)]
extern "C" fn mock_context_waits() -> usize {
    CONTEXT_WAITS.load(SeqCst)
}

/// The version of NVRTC that this copy stands for, from a folder in its path such as `v12.9`.
fn nvrtc_version() -> (u32, u32) {
    let mut info = [std::ptr::null(); 4];
    let path = unsafe {
        dladdr(nvrtc_version as *const c_void, &mut info);
        CStr::from_ptr(info[0]).to_str().unwrap()
    };
    let parse = |folder: &str| {
        let (major, minor) = folder.strip_prefix('v')?.split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    };
    path.split('/').find_map(parse).unwrap()
}

fn architectures() -> [u32; 3] {
    match nvrtc_version().0 {
        11 => [60, 70, 80],
        12 => [70, 90, 100],
        _ => [75, 90, 120],
    }
}

functions! {
    |_| None;
    nvrtcVersion(major: &mut u32, minor: &mut u32) { (*major, *minor) = nvrtc_version() }
    nvrtcGetNumSupportedArchs(to: &mut u32) { *to = 3 }
    nvrtcGetSupportedArchs(to: &mut [u32; 3]) { *to = architectures() }
    nvrtcCreateProgram() {}
    nvrtcCompileProgram() {}
    nvrtcDestroyProgram() {}
    nvrtcGetErrorString() {}
    nvrtcGetProgramLogSize() {}
    nvrtcGetProgramLog() {}
    nvrtcGetCUBINSize(_program: Handle, to: &mut usize) { *to = 1 }
    nvrtcGetCUBIN() {}
}
