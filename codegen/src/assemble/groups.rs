//! The kernels with which a model runs a program whose rows are *groups*: one that has a slice or a ragged slice in `wrt`.
//!
//! The program's own kernels will not do. They sum the derivatives by a uniform over the rows, and those by a ragged slice
//! are as long as all rows' entries together. In these, everything in `wrt` belongs to the row, and so does each direction and
//! derivative. So the runtime can give one group to several rows, each with a direction of its own.

use super::Choices;
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::hir::{self, Options};
use crate::kernel::Kernel;
use crate::kernel::library::Library;

/// The value, the gradient, and as far as the program's own derivatives go, the second and third along directions.
pub fn kernels(
    module: &hir::Module,
    program: &hir::Program,
    choices: Choices,
    library: &mut Library,
) -> Result<Vec<Kernel>, Diagnostic> {
    let own = &program.options;
    let highest = own.contractions.iter().copied().fold(own.order, usize::max);
    let options = Options {
        uniform: own.uniform.iter().copied().filter(|position| !own.wrt.contains(position)).collect(),
        order: 1,
        contractions: (2..=highest.min(3)).collect(),
        vector_jacobian: false,
        is_for_groups: true,
        ..own.clone()
    };
    let is_in_f64 = |(element, _): &(Option<Scalar>, usize)| element.is_none_or(|element| element == Scalar::F64);
    let instances = program.instances.iter().copied().filter(is_in_f64).collect();
    let for_groups =
        hir::Program { name: program.name.clone(), span: program.span, docs: Vec::new(), options, instances };

    let mut kernels = super::kernels(module, &for_groups, choices, library)?;
    kernels.iter_mut().for_each(|kernel| kernel.name.insert_str(0, "group_"));
    Ok(kernels)
}
