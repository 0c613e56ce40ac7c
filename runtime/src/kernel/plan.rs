//! The kernels of one call, in order.

use super::{Compiled, Kernel};

/// One step of a [`Plan`]. Every kernel takes the call's own inputs, tables and uniform numbers.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Runs a kernel whose one output is the number of records that each row will push.
    Count(&'static Kernel),
    /// Turns those counts into offsets, by a prefix sum.
    Scan,
    /// Runs the kernel that writes the call's outputs. After a scan, it takes the offsets as one more input.
    Compute(&'static Kernel),
}

/// What a call runs. That a plan exists shows that its kernels are safe to run on any arguments that match them.
#[derive(Clone, Copy, Debug)]
pub struct Plan(&'static [Step]);

impl Plan {
    /// The plan that ends in some generated code.
    pub const fn of<K: Compiled>() -> Self {
        Self(K::STEPS)
    }

    /// A plan of kernels that were made in some other way.
    ///
    /// # Safety
    ///
    /// - The last step must be the only `Compute`, and if its kernel appends records, `Count` and `Scan` must precede it.
    /// - On every device, each kernel's code must access only what its signature describes, and as it describes.
    /// - It must write only 0 or 1 to a `bool`, and have no undefined behaviour of its own.
    pub const unsafe fn new(steps: &'static [Step]) -> Self {
        Self(steps)
    }

    /// The steps in order.
    pub fn steps(self) -> &'static [Step] {
        self.0
    }

    /// The kernels in order.
    pub fn kernels(self) -> impl DoubleEndedIterator<Item = &'static Kernel> {
        self.0.iter().filter_map(|step| match *step {
            Step::Count(kernel) | Step::Compute(kernel) => Some(kernel),
            Step::Scan => None,
        })
    }

    /// The kernel whose inputs and tables are exactly the call's.
    pub fn first(self) -> &'static Kernel {
        self.kernels().next().expect("a plan has a kernel")
    }

    /// The kernel whose outputs are the call's.
    pub fn last(self) -> &'static Kernel {
        self.kernels().next_back().expect("a plan has a kernel")
    }
}
