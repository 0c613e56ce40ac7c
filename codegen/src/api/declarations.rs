//! Checked and differentiated declarations, ready to print or to evaluate.

use std::path::Path;

use crate::base::diagnostic::Source;
use crate::base::error::Error;
use crate::kernel::Program;
use crate::print::Target;
use crate::{pipeline, print};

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

impl Declarations {
    /// Compiles files given as their names, which appear only in errors, and their text.
    pub fn parse(files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> Result<Self, Error> {
        let sources = files.into_iter().map(|(name, text)| Source::new(name.into(), text.as_ref()));
        Ok(Declarations { programs: pipeline::compile(sources.collect(), Default::default())? })
    }

    /// Compiles files on disk. A folder stands for the `.rs` files directly inside it, in the order of their names.
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        Declarations::parse(crate::api::build::read(paths)?)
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
    /// The source of this program alone, as one file.
    pub fn emit(&self, target: Target) -> String {
        print::file(&[self], target)
    }
}
