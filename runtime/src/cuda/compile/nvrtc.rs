//! Finding NVRTC, NVIDIA's run-time compiler, and compiling CUDA C++ to a cubin (machine code) with it.
//!
//! NVRTC is never asked for PTX, because a driver refuses PTX from an NVRTC that is newer than itself.

use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr;
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::cache::Entry;
use crate::base::{Error, Version};

/// The options besides the architecture. They ask for IEEE arithmetic, for the sake of source written by hand.
pub(super) const OPTIONS: &str = "--std=c++17 --fmad=false --ftz=false --prec-div=true --prec-sqrt=true";

/// The first version of NVRTC that can produce cubins and list its architectures.
const OLDEST: Version = Version { major: 11, minor: 2 };

const HOW_TO_GET: &str = "install the CUDA toolkit, or run `pip install nvidia-cuda-nvrtc` and put its library \
    directory (nvidia/cu13/lib) on LD_LIBRARY_PATH, or on PATH under Windows";

/// What an installed NVRTC is and can do.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Compiler {
    pub version: Version,
    /// The compute capabilities that it compiles for, written as 90 for 9.0.
    architectures: Vec<u32>,
}

impl Compiler {
    /// Loads the library, once. Nothing else in `sys` may be called until this has succeeded.
    fn load() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Compiler, String>> = OnceLock::new();
        LOADED.get_or_init(Self::ask_library).as_ref().map_err(String::clone)
    }

    fn ask_library() -> Result<Self, String> {
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Err(format!("libnvrtc was not found; {HOW_TO_GET}"));
        }
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: the library is there, and every version of it has this function.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
        let version = Version { major: major as u32, minor: minor as u32 };
        if version < OLDEST {
            return Err(format!("NVRTC {version} is older than {OLDEST}; {HOW_TO_GET}"));
        }
        // SAFETY: this version has both functions, and the second fills as many as the first counts.
        let architectures = unsafe {
            let mut count = 0;
            sys::nvrtcGetNumSupportedArchs(&mut count);
            let mut architectures = vec![0_u32; count as usize];
            sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast());
            architectures
        };
        Ok(Self { version, architectures })
    }

    /// Identifies the library, if possible without loading it: that is slow, and a cached kernel has no use for it.
    pub fn find(cache: Option<&Path>) -> Result<Self, String> {
        if let Some(compiler) = Self::recall(cache) {
            return Ok(compiler);
        }
        let compiler = Self::load()?;
        compiler.remember(cache);
        Ok(compiler.clone())
    }

    /// Describes the loaded library in the cache, for later processes to [`recall`](Self::recall).
    ///
    /// There are three lines: the [`file_stamp`] of the library, its version and architectures, and its path.
    fn remember(&self, cache: Option<&Path>) {
        let Some(path) = library_path() else { return };
        let Some(stamp) = file_stamp(&path) else { return };
        let Version { major, minor } = self.version;
        let numbers: Vec<_> = [major, minor].iter().chain(&self.architectures).map(u32::to_string).collect();
        let text = format!("{stamp}\n{}\n{path}", numbers.join(" "));
        description_entry(cache).write(text.as_bytes());
    }

    /// What an earlier process found with the same search path, if that file has not changed since.
    pub fn recall(cache: Option<&Path>) -> Option<Self> {
        let text = String::from_utf8(description_entry(cache).read()?).ok()?;
        let (old_stamp, rest) = text.split_once('\n')?;
        let (numbers, path) = rest.split_once('\n')?;
        let numbers: Vec<u32> = numbers.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (&[major, minor], architectures) = numbers.split_first_chunk()?;
        let compiler = Self { version: Version { major, minor }, architectures: architectures.to_vec() };
        (file_stamp(path)? == old_stamp).then_some(compiler)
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

/// The cache entry that says which NVRTC was found. Its key is all that steers the dynamic loader's search.
fn description_entry(cache: Option<&Path>) -> Entry {
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let system = file_stamp("/etc/ld.so.cache").unwrap_or_default();
    let program = std::env::current_exe().unwrap_or_default().into_os_string();
    Entry::new(cache, "nvrtc", &[search_path.as_encoded_bytes(), system.as_bytes(), program.as_encoded_bytes()])
}

/// A file's length and time of modification, which change when it is replaced.
fn file_stamp(path: &str) -> Option<String> {
    let file = std::fs::metadata(path).ok()?;
    let modified = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(format!("{} {modified:?}", file.len()))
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
    let Compilation { cubin, log } = compile("the CUDA source", source, arch, &["--ptxas-options=-v"])?;
    Ok((cubin, log))
}

/// What NVRTC made of a module.
pub(super) struct Compilation {
    pub cubin: Vec<u8>,
    log: String,
}

/// Compiles for an architecture such as `sm_90`. `kernel` is the name in messages.
pub(super) fn compile(
    kernel: &'static str,
    source: &str,
    arch: &str,
    more_options: &[&str],
) -> Result<Compilation, Error> {
    Compiler::load().map_err(|cause| Error::NoNvrtc { kernel, cause })?;
    let c_string = |text: &str| CString::new(text).map_err(|error| Error::Compile { kernel, log: error.to_string() });
    let target = format!("--gpu-architecture={arch}");
    let options = OPTIONS.split(' ').chain([&*target]).chain(more_options.iter().copied());
    let options: Vec<CString> = options.map(c_string).collect::<Result<_, _>>()?;
    let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
    let source = c_string(source)?;

    let mut program = ptr::null_mut();
    let name = c"kernel.cu".as_ptr();
    // SAFETY: the library is loaded, and the strings outlive the program, which has no headers.
    let status = unsafe { sys::nvrtcCreateProgram(&mut program, source.as_ptr(), name, 0, ptr::null(), ptr::null()) };
    if status != nvrtcResult::NVRTC_SUCCESS {
        return Err(Error::Compile { kernel, log: format!("{status:?}") });
    }
    // SAFETY: the program is alive, and each option is a C string that outlives the call.
    let status = unsafe { sys::nvrtcCompileProgram(program, options.len() as i32, options.as_ptr()) };
    // SAFETY: the program is alive, and these two functions belong together.
    let log = unsafe { fetch(program, sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog) };
    // SAFETY: as for the log.
    let cubin = unsafe { fetch(program, sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN) };
    // SAFETY: the program is not used again.
    unsafe { sys::nvrtcDestroyProgram(&mut program) };

    let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
    match status {
        nvrtcResult::NVRTC_SUCCESS if cubin.is_empty() => {
            Err(Error::Compile { kernel, log: format!("{arch} has no cubin") })
        }
        nvrtcResult::NVRTC_SUCCESS => Ok(Compilation { cubin, log }),
        _ => Err(Error::Compile { kernel, log: format!("{log}{status:?}") }),
    }
}

/// Copies out a compiled program's log or cubin. It is empty if the program has none.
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
