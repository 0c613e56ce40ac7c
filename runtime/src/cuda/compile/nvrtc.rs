//! Compiling CUDA C++ to a cubin. A driver refuses PTX from a newer NVRTC, so PTX is never asked of it.

use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr;
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::cache::Entry;
use crate::base::{Error, Version};

/// Besides the architecture. Generated source does not rely on these, but source written by hand might.
pub(super) const OPTIONS: &str = "--std=c++17 --fmad=false --ftz=false --prec-div=true --prec-sqrt=true";

/// The first to produce cubins and list its architectures.
const OLDEST: Version = Version { major: 11, minor: 2 };

const HOW_TO_GET: &str = "install the CUDA toolkit, or run `pip install nvidia-cuda-nvrtc` and put its library \
    directory (nvidia/cu13/lib) on LD_LIBRARY_PATH, or on PATH under Windows";

/// What an installed NVRTC is and can do.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Compiler {
    pub version: Version,
    /// As in `sm_90`.
    architectures: Vec<u32>,
}

impl Compiler {
    /// Loads the library, once. Nothing else in `sys` may be called until this has succeeded.
    fn load() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Compiler, String>> = OnceLock::new();
        let load = || {
            // SAFETY: loading NVIDIA's library runs only its own initialisers.
            if !unsafe { sys::is_culib_present() } {
                return Err(format!("libnvrtc was not found; {HOW_TO_GET}"));
            }
            let (mut major, mut minor, mut count) = (0, 0, 0);
            // SAFETY: the library is there, and every version of it has this function.
            unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
            let version = Version { major: major as u32, minor: minor as u32 };
            if version < OLDEST {
                return Err(format!("NVRTC {version} is older than {OLDEST}; {HOW_TO_GET}"));
            }
            // SAFETY: this version has both functions, and the second fills as many as the first counts.
            let architectures = unsafe {
                sys::nvrtcGetNumSupportedArchs(&mut count);
                let mut architectures = vec![0_u32; count as usize];
                sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast());
                architectures
            };
            Ok(Self { version, architectures })
        };
        LOADED.get_or_init(load).as_ref().map_err(String::clone)
    }

    /// Identifies the library without loading it where that is possible, since a cached kernel has no use for it.
    pub fn find(cache: Option<&Path>) -> Result<Self, String> {
        if let Some(compiler) = Self::recall(cache) {
            return Ok(compiler);
        }
        let compiler = Self::load()?;
        if let Some((stamp, path)) = library_path().and_then(|path| Some((stamp(&path)?, path))) {
            let Version { major, minor } = compiler.version;
            let numbers: Vec<_> = [major, minor].iter().chain(&compiler.architectures).map(u32::to_string).collect();
            note(cache).write(format!("{stamp}\n{}\n{path}", numbers.join(" ")).as_bytes());
        }
        Ok(compiler.clone())
    }

    /// What an earlier process found with the same search path, if that file has not changed since.
    pub fn recall(cache: Option<&Path>) -> Option<Self> {
        let text = String::from_utf8(note(cache).read()?).ok()?;
        let (old_stamp, rest) = text.split_once('\n')?;
        let (numbers, path) = rest.split_once('\n')?;
        let numbers: Vec<u32> = numbers.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (&[major, minor], architectures) = numbers.split_first_chunk()?;
        let compiler = Self { version: Version { major, minor }, architectures: architectures.to_vec() };
        (stamp(path)? == old_stamp).then_some(compiler)
    }

    /// Whether a GPU and its driver can run what this compiles.
    pub fn suits(&self, capability: Version, driver: Version) -> Result<(), String> {
        let version = self.version;
        if version.major > driver.major {
            Err(format!("NVRTC {version} is too new for a CUDA {driver} driver; install NVRTC {}", driver.major))
        } else if !self.architectures.contains(&(capability.major * 10 + capability.minor)) {
            Err(format!("NVRTC {version} does not support compute capability {capability}; install one that does"))
        } else {
            Ok(())
        }
    }
}

/// The cache entry that records which NVRTC was found. Its key is what steers the loader's search.
fn note(cache: Option<&Path>) -> Entry {
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let system = stamp("/etc/ld.so.cache").unwrap_or_default();
    let program = std::env::current_exe().unwrap_or_default().into_os_string();
    Entry::new(cache, "nvrtc", &[search_path.as_encoded_bytes(), system.as_bytes(), program.as_encoded_bytes()])
}

fn stamp(path: &str) -> Option<String> {
    let file = std::fs::metadata(path).ok()?;
    Some(format!("{} {:?}", file.len(), file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?))
}

/// The file that the library was loaded from. It must have been loaded.
#[cfg(target_os = "linux")]
fn library_path() -> Option<String> {
    // SAFETY: the symbol is only used as an address, and `dladdr` fills in a C string when it succeeds.
    unsafe {
        let symbol = sys::culib().get::<*const std::ffi::c_void>(b"nvrtcVersion\0").ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(*symbol, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| std::ffi::CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned())
    }
}

#[cfg(not(target_os = "linux"))]
fn library_path() -> Option<String> {
    None
}

/// NVRTC's version, or why it cannot be used and how to get it.
pub(crate) fn version() -> Result<Version, String> {
    Compiler::load().map(|compiler| compiler.version)
}

/// Compiles for an architecture such as `sm_90`, giving the cubin and a log with register counts. It needs no GPU.
pub fn compile_cuda(source: &str, arch: &str) -> Result<(Vec<u8>, String), Error> {
    compile("the CUDA source", source, arch, true)
}

pub(super) fn compile(
    kernel: &'static str,
    source: &str,
    arch: &str,
    verbose: bool,
) -> Result<(Vec<u8>, String), Error> {
    Compiler::load().map_err(|cause| Error::NoNvrtc { kernel, cause })?;
    let c_string = |text: &str| CString::new(text).map_err(|error| Error::Compile { kernel, log: error.to_string() });
    let target = format!("--gpu-architecture={arch}");
    let options = OPTIONS.split(' ').chain([&*target]).chain(verbose.then_some("--ptxas-options=-v"));
    let options: Vec<CString> = options.map(c_string).collect::<Result<_, _>>()?;
    let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
    let source = c_string(source)?;

    let mut program = ptr::null_mut();
    // SAFETY: the library is loaded, the strings outlive the program, and the program is destroyed once, last.
    let (status, log, cubin) = unsafe {
        let status =
            sys::nvrtcCreateProgram(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, ptr::null(), ptr::null());
        if status != nvrtcResult::NVRTC_SUCCESS {
            return Err(Error::Compile { kernel, log: format!("{status:?}") });
        }
        let status = sys::nvrtcCompileProgram(program, options.len() as i32, options.as_ptr());
        let log = fetch(program, sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
        let cubin = fetch(program, sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN);
        sys::nvrtcDestroyProgram(&mut program);
        (status, log, cubin)
    };
    let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
    match status {
        nvrtcResult::NVRTC_SUCCESS if cubin.is_empty() => {
            Err(Error::Compile { kernel, log: format!("{arch} has no cubin") })
        }
        nvrtcResult::NVRTC_SUCCESS => Ok((cubin, log)),
        _ => Err(Error::Compile { kernel, log: format!("{log}{status:?}") }),
    }
}

/// One of a program's products, empty if it has none.
///
/// # Safety
///
/// The program must be alive, and `get` must write as many bytes as `size` reports.
unsafe fn fetch(
    program: nvrtcProgram,
    size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
    get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
) -> Vec<u8> {
    let mut len = 0;
    // SAFETY: as the caller promises.
    unsafe {
        size(program, &mut len);
        let mut bytes = vec![0_u8; len];
        if len == 0 || get(program, bytes.as_mut_ptr().cast()) != nvrtcResult::NVRTC_SUCCESS {
            bytes.clear();
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_must_suit_both_the_gpu_and_the_driver() {
        let version = |major, minor| Version { major, minor };
        let compiler = Compiler { version: version(13, 2), architectures: vec![75, 90, 120] };
        assert!(compiler.suits(version(12, 0), version(13, 0)).is_ok());
        assert!(compiler.suits(version(7, 0), version(13, 0)).is_err());
        assert!(compiler.suits(version(9, 0), version(12, 8)).is_err());
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs NVRTC"]
    fn the_compiler_is_recalled_from_the_cache() {
        let cache = tempfile::tempdir().unwrap();
        assert_eq!(Compiler::recall(Some(cache.path())), None);
        let found = Compiler::find(Some(cache.path())).unwrap();
        assert_eq!(Compiler::recall(Some(cache.path())), Some(found));
    }
}
