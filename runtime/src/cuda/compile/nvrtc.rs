//! Choosing an NVRTC, NVIDIA's run-time compiler, and compiling CUDA C++ to a cubin (machine code) with it.
//!
//! NVRTC is never asked for PTX, because a driver refuses PTX from an NVRTC that is newer than itself.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::cache::Entry;
use super::library::{Compilation, Library};
use super::search::{Candidates, HowToInstall, NAMES, Target};
use crate::base::process::PerProcess;
use crate::base::{Error, Settings, Version};
use crate::cuda::driver::lock;

/// The options besides the architecture. They ask for IEEE arithmetic, for the sake of source written by hand.
pub(super) const OPTIONS: &str = "--std=c++17 --fmad=false --ftz=false --prec-div=true --prec-sqrt=true";

/// An NVRTC that suits a target. It may not have been loaded: that is slow, and a cached kernel has no use for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Compiler {
    pub version: Version,
    /// What it compiles for, written as 90 for 9.0.
    pub architecture: u32,
    target: Target,
}

/// The library that was chosen for a target, or for none.
#[derive(Clone, Copy)]
struct Chosen {
    target: Option<Target>,
    library: &'static Library,
    /// Whether it is among the candidates' files, and so the one that any process would choose from them.
    is_a_file: bool,
}

impl Compiler {
    pub fn find(target: Target, settings: &Settings) -> Result<Self, String> {
        if let Some(compiler) = Self::recall(target, settings) {
            return Ok(compiler);
        }
        let Chosen { library, is_a_file, .. } = choose(Some(target))?;
        let Library { version, .. } = *library;
        let architecture = architecture_for(library, target)?;
        if is_a_file {
            note(target, settings).write(format!("{} {} {architecture}", version.major, version.minor).as_bytes());
        }
        Ok(Self { version, architecture, target })
    }

    /// What an earlier process chose from the same files.
    pub fn recall(target: Target, settings: &Settings) -> Option<Self> {
        let text = String::from_utf8(note(target, settings).read()?).ok()?;
        let numbers: Vec<u32> = text.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [major, minor, architecture] = numbers.try_into().ok()?;
        Some(Self { version: Version { major, minor }, architecture, target })
    }

    /// Gives a cubin. `kernel` is the name in messages.
    pub fn compile(&self, kernel: &'static str, source: &str) -> Result<Vec<u8>, Error> {
        Ok(compile(Some(self.target), kernel, source, &format!("sm_{}", self.architecture), &[])?.cubin)
    }
}

/// The cache entry that says which NVRTC was chosen. Its key changes when any is installed, replaced or removed.
fn note(target: Target, settings: &Settings) -> Entry {
    let stamp = |file: PathBuf| {
        let changed = file.metadata().and_then(|about| Ok((about.len(), about.modified()?))).ok();
        (file, changed)
    };
    let files: Vec<_> = Candidates::list().files.into_iter().map(stamp).collect();
    Entry::new(settings, "nvrtc", &[format!("{target:?} {files:?}").as_bytes()])
}

/// Loads the first library that suits a target, once. The error says why none does, and how to get one.
fn choose(target: Option<Target>) -> Result<Chosen, String> {
    static CHOSEN: PerProcess<Mutex<Vec<Chosen>>> = PerProcess::new();
    let mut known = lock(CHOSEN.get());
    if let Some(&chosen) = known.iter().find(|chosen| chosen.target == target) {
        return Ok(chosen);
    }
    let Candidates { files, asks_loader } = Candidates::list();
    let names = NAMES.iter().filter(|_| asks_loader).map(Path::new);
    let mut faults = Vec::new();
    for path in files.iter().map(PathBuf::as_path).chain(names) {
        let opened = Library::open(path).and_then(|library| match target {
            Some(target) => architecture_for(&library, target).map(|_| library),
            None => Ok(library),
        });
        match opened {
            Ok(library) => {
                let chosen = Chosen { target, library: Box::leak(Box::new(library)), is_a_file: path.is_absolute() };
                known.push(chosen);
                return Ok(chosen);
            }
            Err(fault) if path.is_absolute() => faults.push(format!("{} {fault}", path.display())),
            Err(_) => {}
        }
    }
    let cause = if faults.is_empty() { "no libnvrtc that will do was found".into() } else { faults.join(", and ") };
    Err(format!("{cause}; {}", HowToInstall(target)))
}

/// The architecture to compile for, or a clause that says why a library does not suit.
fn architecture_for(library: &Library, Target { capability, driver }: Target) -> Result<u32, String> {
    let version = library.version;
    if version.major > driver.major {
        return Err(format!("is NVRTC {version}, which is too new for a CUDA {driver} driver"));
    }
    // A cubin also runs on the later minor versions of its architecture.
    let runnable = capability.major * 10..=capability.major * 10 + capability.minor;
    let newest = library.architectures.iter().copied().filter(|it| runnable.contains(it)).max();
    newest.ok_or_else(|| format!("is NVRTC {version}, which does not support compute capability {capability}"))
}

/// The version of the NVRTC that would be used, or why there is none and how to get one.
pub(crate) fn version(gpu: Option<Version>, driver: Option<Version>) -> Result<Version, String> {
    let target = gpu.zip(driver).map(|(capability, driver)| Target { capability, driver });
    choose(target).map(|chosen| chosen.library.version)
}

/// Compiles for an architecture such as `sm_90`, giving the cubin and a log with register counts. It needs no GPU.
pub fn compile_cuda(source: &str, arch: &str) -> Result<(Vec<u8>, String), Error> {
    let Compilation { cubin, log } = compile(None, "the CUDA source", source, arch, &["--ptxas-options=-v"])?;
    Ok((cubin, log))
}

fn compile(
    target: Option<Target>,
    kernel: &'static str,
    source: &str,
    arch: &str,
    more_options: &[&str],
) -> Result<Compilation, Error> {
    let library = choose(target).map_err(|cause| Error::NoNvrtc { kernel, cause })?.library;
    let failed = |log: String| Error::Compile { kernel, log };
    let c_string = |text: &str| CString::new(text).map_err(|error| failed(error.to_string()));
    let architecture = format!("--gpu-architecture={arch}");
    let options = OPTIONS.split(' ').chain([&*architecture]).chain(more_options.iter().copied());
    let options: Vec<CString> = options.map(c_string).collect::<Result<_, _>>()?;
    let compilation = library.compile(&c_string(source)?, &Vec::from_iter(options.iter().map(CString::as_c_str)));
    match compilation.map_err(failed)? {
        Compilation { cubin, .. } if cubin.is_empty() => Err(failed(format!("{arch} has no cubin"))),
        compilation => Ok(compilation),
    }
}
