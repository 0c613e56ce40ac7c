//! The build script's part in a Python extension module: the type stubs, and the module's Python half.
//!
//! ```no_run
//! rowjet_python_build::build("programs");
//! ```
//!
//! They go to Cargo's `OUT_DIR`, from which maturin copies them into the wheel.

mod names;
mod stubs;

use std::error::Error;
use std::path::{Path, PathBuf};

use rowjet_codegen::{Build, Declarations};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$((concat!("_rowjet/", $name), include_str!(concat!("../_rowjet/", $name)))),*]
    };
}

/// The Python half, which is the same for all programs.
const FILES: &[(&str, &str)] = &files![
    "__init__.py",
    "_native.pyi",
    "autograd.py",
    "bindings.py",
    "calls.py",
    "description.py",
    "devices.py",
    "dlpack.py",
    "docstrings.py",
    "dtypes.py",
    "errors.py",
    "fitting.py",
    "models.py",
    "operands.py",
    "partitioned.py",
    "partitions.py",
    "parts.py",
    "pickles.py",
    "programs.py",
    "public.py",
    "results.py",
    "sparse.py",
];

/// Does what [`rowjet_codegen::build`] does, and writes the files of a package that is only the extension module.
///
/// On an error it prints the message and ends the build script.
pub fn build(path: impl AsRef<Path>) {
    let declarations = Build::new().path(path).generate();
    if let Err(error) = declarations.map_err(Box::from).and_then(|read| write_package(&read, "__init__")) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

/// Writes the files for some declarations, with the stubs named after `module`.
///
/// That is `__init__` if the package is only the extension module, and otherwise the module's own name within it.
pub fn write_package(declarations: &Declarations, module: &str) -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or(rowjet_codegen::Error::NotABuildScript)?);
    // maturin takes whatever is there, so nothing may be left from an earlier build.
    let _ = std::fs::remove_dir_all(folder.join("_rowjet"));
    let write = |name: &str, text: &str| {
        let path = folder.join(name);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| std::fs::write(&path, text));
        written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))
    };
    FILES.iter().try_for_each(|(name, text)| write(name, text))?;
    write("py.typed", "")?;
    Ok(write(&format!("{module}.pyi"), &stubs::print(declarations.programs()))?)
}
