//! Where NVRTC may be, and how to install one that suits.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::Version;
use crate::cuda::driver::lock;

/// The library's names in CUDA 13, 12 and 11. Only a toolkit has the last, without a version.
pub(super) const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]
};

/// Where the library lies within a folder of its own, a toolkit, a conda environment and Python's `site-packages`.
const FOLDERS: &[&str] = if cfg!(windows) {
    &["", "bin", "bin/x64", "Library/bin", "nvidia/cu13/bin/x86_64", "nvidia/cuda_nvrtc/bin"]
} else {
    &["", "lib64", "lib", "nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"]
};

/// The variable whose folders the system's loader looks in.
const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// Variables that name a toolkit or an environment.
const ROOT_VARIABLES: [&str; 4] = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"];

/// Where a toolkit is installed by default, and where Debian's packages put its libraries.
const SYSTEM_ROOTS: &[&str] =
    if cfg!(windows) { &[] } else { &["/usr/local/cuda", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"] };

/// CUDA 13 compiles for no GPU older than this.
const OLDEST_FOR_CUDA_13: Version = Version { major: 7, minor: 5 };

static ADDED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Has NVRTC looked for in a folder, ahead of the usual places. Call it before any GPU is used.
pub(crate) fn add_folder(folder: PathBuf) {
    lock(&ADDED).push(folder);
}

/// The libraries to try, in order.
pub(super) struct Candidates {
    /// Each of these exists.
    pub files: Vec<PathBuf>,
    /// Whether to go on to whatever the system's loader finds by name.
    pub asks_loader: bool,
}

impl Candidates {
    /// `ROWJET_NVRTC`, if it is set, lists the only files and folders to look in.
    pub fn list() -> Self {
        let listed =
            |name| env::var_os(name).filter(|it| !it.is_empty()).map(|it| Vec::from_iter(env::split_paths(&it)));
        if let Some(chosen) = listed("ROWJET_NVRTC") {
            return Self { files: libraries_in(chosen), asks_loader: false };
        }
        let mut roots = lock(&ADDED).clone();
        roots.extend(listed(LOADER_PATH).into_iter().flatten());
        for root in ROOT_VARIABLES.into_iter().filter_map(env::var_os).map(PathBuf::from) {
            roots.extend(site_packages(&root));
            roots.push(root);
        }
        roots.extend(SYSTEM_ROOTS.iter().map(PathBuf::from));
        // Code is never loaded from a place that depends on the working directory, unless it was asked for above.
        roots.retain(|root| root.is_absolute());
        Self { files: libraries_in(roots), asks_loader: true }
    }
}

/// Each library once, in the order of the files and folders that they are found in.
fn libraries_in(roots: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for root in roots {
        let folders = FOLDERS.iter().map(|folder| root.join(folder));
        let within = folders.flat_map(|folder| NAMES.iter().map(move |name| folder.join(name)));
        for file in within.chain([root.clone()]).filter(|file| file.is_file()).flat_map(|file| file.canonicalize()) {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

/// The folders in which a Python environment may keep its packages.
fn site_packages(environment: &Path) -> Vec<PathBuf> {
    if cfg!(windows) {
        return vec![environment.join("Lib/site-packages")];
    }
    let entries = environment.join("lib").read_dir().into_iter().flatten().flatten();
    let pythons = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    let mut folders: Vec<PathBuf> = pythons.map(|python| python.path().join("site-packages")).collect();
    folders.sort();
    folders
}

/// A GPU and its driver, which a compiler must suit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Target {
    pub capability: Version,
    pub driver: Version,
}

/// Displays as the way to install an NVRTC that suits a target.
pub(super) struct HowToInstall(pub Option<Target>);

impl fmt::Display for HowToInstall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (package, major) = match self.0 {
            Some(Target { driver, .. }) if driver.major <= 11 => ("nvidia-cuda-nvrtc-cu11", 11),
            Some(Target { driver, capability }) if driver.major == 12 || capability < OLDEST_FOR_CUDA_13 => {
                ("nvidia-cuda-nvrtc-cu12", 12)
            }
            _ => ("nvidia-cuda-nvrtc~=13.0", 13),
        };
        write!(
            f,
            "run `pip install {package}` in the active virtual environment, or install the CUDA {major} toolkit; \
             ROWJET_NVRTC can name the library or its folder"
        )
    }
}
