//! Generated code with its type erased, for the parts of the runtime that choose among a program's kernels.

use smallvec::SmallVec;

use crate::generated::Compiled;
use crate::kernel::Kernel;

pub(crate) type Words = SmallVec<[u64; 32]>;

/// A kernel, with the function that computes its uniform words.
#[derive(Clone, Copy, Debug)]
pub struct Prepared {
    pub(crate) kernel: &'static Kernel,
    prepare: fn(&[u64]) -> Words,
}

impl Prepared {
    /// That of some generated code.
    pub fn of<K: Compiled>() -> Self {
        Self { kernel: K::kernel(), prepare: |uniforms| Words::from_slice(K::prepare(uniforms).as_ref()) }
    }

    /// The kernel's uniform words, from the numbers of the uniform arguments.
    pub(crate) fn words(&self, uniforms: &[u64]) -> Words {
        (self.prepare)(uniforms)
    }
}
