//! The extension module of the Python package `rowjet`: the shipped programs, and the solver behind `rowjet.cg`.

mod cg;

use pyo3::prelude::*;

#[pymodule]
fn _programs(module: &Bound<'_, PyModule>) -> PyResult<()> {
    rowjet_python::add_programs(module, rowjet::PROGRAMS)?;
    // These are not added to `__all__`, since only `cg.py` uses them.
    module.setattr("_Matrix", module.py().get_type::<cg::Matrix>())?;
    module.setattr("_solve", wrap_pyfunction!(cg::solve, module)?)
}
