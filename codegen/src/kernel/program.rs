//! A program as the printers and the interpreter see it: its name and its kernels.

use super::{Kernel, Service};

/// One `#[row]` function.
#[derive(Debug)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) docs: Vec<String>,
    pub(crate) order: usize,
    pub(crate) kernels: Vec<Kernel>,
    /// What a model runs in their place, if its rows are groups. Most programs have none.
    pub(crate) group_kernels: Vec<Kernel>,
    pub(crate) warnings: Vec<String>,
}

impl Program {
    /// The function's name, which is also the name of its generated module.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its doc comment, without the space after each `///`.
    pub fn docs(&self) -> String {
        self.docs.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    /// The declared order.
    pub fn order(&self) -> usize {
        self.order
    }

    /// One kernel for each order from 0, then the contractions and chosen partials; all again for each listed type.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// All the kernels that its Rust module holds.
    pub(crate) fn all_kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.iter().chain(&self.group_kernels)
    }

    /// The kernel of the declared order, for the first of the listed types if there are any.
    pub fn highest_order(&self) -> &Kernel {
        &self.kernels[self.order]
    }

    /// What its author should know, each in rustc's layout. Most programs have none.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether [`Target::Ptx`](crate::Target::Ptx) has its kernels. Any other program needs NVRTC, and is only a comment there.
    pub fn has_ptx(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.supports(Service::Ptx))
    }
}
