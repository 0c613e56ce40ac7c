//! Checked and differentiated declarations, ready to print or to evaluate.

use std::path::Path;

use crate::diagnostic::Source;
use crate::kernel::Kernel;
use crate::{Error, pipeline, print};

/// The programs of one or more files.
///
/// ```
/// use rowjet_codegen::{Declarations, Number};
///
/// let source = "#[row(wrt(x), order = 1)] pub fn square(x: f64) -> f64 { x * x }";
/// let declarations = Declarations::parse([("square.rs", source)])?;
/// let outputs = declarations.programs()[0].highest_order().evaluate(&[[Number::from(3.0)]])?;
/// assert_eq!(outputs, [[Number::from(9.0)], [Number::from(6.0)]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Declarations {
    pub(crate) programs: Vec<Program>,
}

/// One `#[row]` function.
#[derive(Debug)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) docs: Vec<String>,
    pub(crate) order: usize,
    pub(crate) kernels: Vec<Kernel>,
}

/// A language that kernels are printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A module for each program, holding its interface, its CPU code and its GPU sources.
    Rust,
    /// The CUDA C++ kernels that the runtime launches. Their parameters are no stable interface.
    Cuda,
    /// A header for CUDA C++ of your own, with a `__device__` function for each kernel.
    CudaHeader,
    /// One PTX module, which a driver loads without NVRTC.
    Ptx,
}

impl Declarations {
    /// Compiles files given as their names, which appear only in errors, and their text.
    pub fn parse(files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> Result<Self, Error> {
        pipeline::compile(files.into_iter().map(|(name, text)| Source::new(name.into(), text.as_ref())).collect())
    }

    /// Compiles files on disk. A folder stands for the `.rs` files directly inside it, in the order of their names.
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        Declarations::parse(crate::files::read(paths)?)
    }

    /// The programs, in the order declared.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The program of this name.
    pub fn program(&self, name: &str) -> Option<&Program> {
        self.programs.iter().find(|program| program.name == name)
    }

    /// The source of every program, as one file.
    pub fn emit(&self, target: Target) -> String {
        print::file(&self.programs.iter().collect::<Vec<_>>(), target)
    }
}

impl Program {
    /// The function's name, which is also the name of its generated module.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The declared order.
    pub fn order(&self) -> usize {
        self.order
    }

    /// One kernel for each order from 0, then the contractions and chosen partials; all again for each listed type.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel of the declared order, for the first of the listed types if there are any.
    pub fn highest_order(&self) -> &Kernel {
        &self.kernels[self.order]
    }

    /// Whether [`Target::Ptx`] has its kernels. Any other program needs NVRTC, and is only a comment there.
    pub fn has_ptx(&self) -> bool {
        !self.kernels[0].is_block() && !self.kernels[0].is_ragged()
    }

    /// The source of this program alone, as one file.
    pub fn emit(&self, target: Target) -> String {
        print::file(&[self], target)
    }
}
