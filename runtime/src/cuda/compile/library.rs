//! One NVRTC library, loaded by its path. cudarc's own bindings take the first that they find, whether or not it suits.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use crate::base::Version;

/// The first version of NVRTC that can produce cubins and list its architectures.
const OLDEST: Version = Version { major: 11, minor: 2 };

/// What each function returns. It is a number and not an enum, since later versions add more.
type Status = c_int;
const SUCCESS: Status = 0;

type Program = *mut c_void;
type Strings = *const *const c_char;

/// Asks a compiled program for the size of something, and then for that many bytes.
type Getter =
    (unsafe extern "C" fn(Program, *mut usize) -> Status, unsafe extern "C" fn(Program, *mut c_char) -> Status);

pub(super) struct Library {
    pub version: Version,
    /// The compute capabilities that it compiles for, written as 90 for 9.0.
    pub architectures: Vec<u32>,
    create: unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
    log: Getter,
    cubin: Getter,
    _library: libloading::Library,
    _builtins: Option<libloading::Library>,
}

/// What NVRTC made of a module.
pub(super) struct Compilation {
    pub cubin: Vec<u8>,
    pub log: String,
}

impl Library {
    /// Loads a file, or a name that the system's loader is to look for. The error is a clause about it.
    pub fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        let library = unsafe { libloading::Library::new(path) }.map_err(|_| "cannot be loaded")?;
        // SAFETY: each function has the type that nvrtc.h gives it. That which lists fills as many as were counted.
        unsafe {
            let [mut major, mut minor] = [0; 2];
            function::<unsafe extern "C" fn(*mut u32, *mut u32) -> Status>(&library, "nvrtcVersion")?(
                &mut major, &mut minor,
            );
            let version = Version { major, minor };
            if version < OLDEST {
                return Err(format!("is NVRTC {version}, which is older than {OLDEST}"));
            }
            let filler = |name| function::<unsafe extern "C" fn(*mut u32) -> Status>(&library, name);
            let mut count = 0;
            filler("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            filler("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());

            // NVRTC opens this by name when it first compiles, and some wheels do not say that it is in their own folder.
            let builtins = match cfg!(windows) {
                true => format!("nvrtc-builtins64_{major}{minor}.dll"),
                false => format!("libnvrtc-builtins.so.{version}"),
            };
            Ok(Self {
                version,
                architectures,
                create: function(&library, "nvrtcCreateProgram")?,
                compile: function(&library, "nvrtcCompileProgram")?,
                destroy: function(&library, "nvrtcDestroyProgram")?,
                describe: function(&library, "nvrtcGetErrorString")?,
                log: (function(&library, "nvrtcGetProgramLogSize")?, function(&library, "nvrtcGetProgramLog")?),
                cubin: (function(&library, "nvrtcGetCUBINSize")?, function(&library, "nvrtcGetCUBIN")?),
                _builtins: libloading::Library::new(path.with_file_name(builtins)).ok(),
                _library: library,
            })
        }
    }

    /// The error is the compiler's log.
    pub fn compile(&self, source: &CStr, options: &[&CStr]) -> Result<Compilation, String> {
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, which has no headers and is not used once it is destroyed. The
        // description of any status is a static C string.
        unsafe {
            let describe = |status| CStr::from_ptr((self.describe)(status)).to_string_lossy();
            let name = c"kernel.cu".as_ptr();
            let status = (self.create)(&mut program, source.as_ptr(), name, 0, ptr::null(), ptr::null());
            if status != SUCCESS {
                return Err(describe(status).into());
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let log = String::from_utf8_lossy(&fetch(program, self.log)).trim_end_matches('\0').to_owned();
            let cubin = fetch(program, self.cubin);
            (self.destroy)(&mut program);
            if status == SUCCESS { Ok(Compilation { cubin, log }) } else { Err(format!("{log}{}", describe(status))) }
        }
    }
}

/// # Safety
///
/// `F` must be the function's type, and it must not be called once the library is dropped.
unsafe fn function<F: Copy>(library: &libloading::Library, name: &str) -> Result<F, String> {
    // SAFETY: as the caller promises.
    unsafe { library.get::<F>(name) }.map(|symbol| *symbol).map_err(|_| format!("has no function {name}"))
}

/// Copies out a compiled program's log or cubin. It is empty if the program has none.
///
/// # Safety
///
/// The program must be alive, and be one of the getter's library.
unsafe fn fetch(program: Program, (size, get): Getter) -> Vec<u8> {
    let mut len = 0;
    // SAFETY: as the caller promises.
    unsafe {
        size(program, &mut len);
        let mut bytes = vec![0_u8; len];
        if len == 0 || get(program, bytes.as_mut_ptr().cast()) != SUCCESS {
            bytes.clear();
        }
        bytes
    }
}
