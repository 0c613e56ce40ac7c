//! Makes a crate's programs into a Python extension module.
//!
//! ```ignore
//! rowjet_runtime::include_programs!();
//! rowjet_python::module!(mortality, rowjet_runtime::list_programs!());
//! ```
//!
//! The build script calls `rowjet_python_build::build`, which writes the type stubs and the Python half of the module.
//! That half, the package `_rowjet`, is all that users see: it converts arguments, and wraps results. This half takes
//! only NumPy arrays and DLPack capsules, and calls [`rowjet_runtime::by_name`] with the interpreter released.

mod binding;
mod call;
mod describe;
mod device;
mod error;
mod export;
mod fit;
mod model;
mod operand;
mod parts;

pub use pyo3;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use rowjet_runtime::by_name::Program;
// For the shipped package's solver. They go with the Python half's internals, which are not stable.
#[doc(hidden)]
pub use {device::Device, error::raise};

/// The full name of the package `_rowjet` that belongs to this extension module.
static PYTHON_HALF: PyOnceLock<String> = PyOnceLock::new();

/// Declares the extension module of this name, with some programs.
///
/// For a module that has more in it, write the `#[pymodule]` yourself and call [`add_programs`].
#[macro_export]
macro_rules! module {
    ($name:ident, $programs:expr) => {
        const _: () = {
            use $crate::pyo3::prelude::{Bound, PyModule, PyResult};

            const PROGRAMS: &[$crate::__Program] = $programs;

            #[$crate::pyo3::pymodule]
            #[pyo3(crate = "rowjet_python::pyo3")]
            fn $name(module: &Bound<'_, PyModule>) -> PyResult<()> {
                $crate::add_programs(module, PROGRAMS)
            }
        };
    };
}

#[doc(hidden)]
pub use rowjet_runtime::by_name::Program as __Program;

/// Adds some programs to an extension module, with all that they are used with: devices, bindings and exceptions.
pub fn add_programs(module: &Bound<'_, PyModule>, programs: &'static [Program]) -> PyResult<()> {
    let py = module.py();
    let name = module.name()?.to_string();
    let beside = name.rsplit_once('.').map_or(String::new(), |(package, _)| format!("{package}."));
    let python_half = PYTHON_HALF.get_or_init(py, || format!("{beside}_rowjet"));

    let native = PyModule::new(py, &format!("{python_half}._native"))?;
    native.add_class::<call::Method>()?;
    native.add_class::<Device>()?;
    native.add_class::<model::Model>()?;
    native.add_function(wrap_pyfunction!(device::devices, &native)?)?;
    native.add_function(wrap_pyfunction!(device::add_nvrtc_folder, &native)?)?;
    native.add_function(wrap_pyfunction!(fit::fit, &native)?)?;
    native.add_function(wrap_pyfunction!(parts::join, &native)?)?;
    native.add_function(wrap_pyfunction!(parts::finish_pass, &native)?)?;
    native.add_function(wrap_pyfunction!(parts::finish_reduction, &native)?)?;
    py.import("sys")?.getattr("modules")?.set_item(native.name()?, native)?;

    let descriptions = programs.iter().map(|program| describe::program(py, program)).collect::<PyResult<Vec<_>>>()?;
    py.import(python_half)?.call_method1("install", (module, descriptions))?;
    Ok(())
}

/// One module of the Python half.
fn python_module<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyModule>> {
    py.import(format!("{}.{name}", PYTHON_HALF.get(py).map_or("_rowjet", String::as_str)))
}
