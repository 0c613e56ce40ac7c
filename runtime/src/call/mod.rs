//! A call from generated code: checking its arguments once, and running its plan.

mod part;
mod records;

pub use records::{Counted, host_records, offset_count, resident_records};

use std::ops::Range;

use rowjet_abi::LengthSource;

use crate::array::{Shape, View, ViewMut, element_count};
use crate::base::{Error, Evaluated, Placement};
use crate::device::Device;
use crate::job::{Arguments, GREATEST_COST, Job, Work, pair_offsets};
use crate::kernel::{Plan, Step, Words};
use crate::reduce::Reduce;

/// A plan, with arguments that match it.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    plan: Plan,
    arguments: Arguments<'a>,
    /// The numbers of the uniform arguments.
    uniforms: &'a [u64],
    /// Whether its rows go to as many threads as can take them, however little they cost.
    is_always_divided: bool,
}

impl<'a> Call<'a> {
    /// Takes one view for each input and each table of the plan's [first](Plan::first) kernel, as the user gave them.
    pub fn new<'v: 'a>(
        plan: Plan,
        inputs: &'a mut [View<'v>],
        tables: &'a [View<'a>],
        uniforms: &'a [u64],
    ) -> Result<Self, Error> {
        let kernel = plan.first();
        for (operand, view) in kernel.signature.inputs.iter().zip(&mut *inputs) {
            pair_offsets(kernel, operand, view)?;
        }
        Self::of_paired(plan, inputs, tables, uniforms)
    }

    /// The same, when any offsets are already each row's start and end.
    pub(crate) fn of_paired(
        plan: Plan,
        inputs: &'a [View<'a>],
        tables: &'a [View<'a>],
        uniforms: &'a [u64],
    ) -> Result<Self, Error> {
        Ok(Self {
            plan,
            arguments: Arguments::validate(plan.first(), inputs, tables)?,
            uniforms,
            is_always_divided: false,
        })
    }

    /// The same call, but divided between threads even if it is small, as a check of their results needs.
    pub(crate) fn always_divided(self) -> Self {
        Self { is_always_divided: true, ..self }
    }

    pub(crate) fn arguments(&self) -> &Arguments<'a> {
        &self.arguments
    }

    /// The broadcast of the inputs' batch shapes. That of a block has two axes.
    pub fn batch(&self) -> &[usize] {
        &self.arguments.shape
    }

    /// The entries of a table, or of each row's slice.
    pub fn length(&self, source: LengthSource) -> usize {
        self.arguments.length(source)
    }

    /// The batch shape of a reduction's results.
    pub fn reduced_batch(&self, reduce: Reduce) -> Shape {
        reduce.kept(self.batch()).into()
    }

    /// Computes every row into `outputs`.
    pub fn run(&self, device: &Device, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        Ok(self.compute(device, Work::Store, outputs)?.placement())
    }

    /// Reduces the rows. `outputs` are the reduced results, followed by the updates, which are stored for every row.
    pub fn reduce(&self, device: &Device, reduce: Reduce, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
        Ok(self.compute(device, Work::Reduce(reduce), outputs)?.placement())
    }

    /// Counts the true rows of a kernel whose one output is a `bool`.
    pub fn count(&self, device: &Device) -> Result<Evaluated<u64>, Error> {
        self.compute(device, Work::Count, &mut [])
    }

    /// Whether that `bool` is true in every row.
    pub fn all(&self, device: &Device) -> Result<Evaluated<bool>, Error> {
        let count = self.count(device)?;
        let rows = element_count(self.batch())? as u64;
        Ok(count.map(|count| count == rows))
    }

    /// Runs a plan of one step. One that counts records first is run through [`count_records`](Self::count_records).
    pub(crate) fn compute(
        &self,
        device: &Device,
        work: Work,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Evaluated<u64>, Error> {
        match self.plan.steps() {
            [Step::Compute(_)] => self.run_kernel(device, &self.arguments, work, outputs),
            _ => Err(self.plan.last().mismatch()),
        }
    }

    /// Runs the kernel that `arguments` belong to. The result is the number of true rows, if they are counted.
    fn run_kernel(
        &self,
        device: &Device,
        arguments: &Arguments<'_>,
        work: Work,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Evaluated<u64>, Error> {
        self.run_window(device, arguments, work, None, outputs)
    }

    /// The same, for a job that may have a [window](Job::window).
    fn run_window(
        &self,
        device: &Device,
        arguments: &Arguments<'_>,
        work: Work,
        window: Option<Range<usize>>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Evaluated<u64>, Error> {
        let mut words = Words::new();
        arguments.kernel.prepare_words(self.uniforms, &mut words)?;
        let mut job = Job::new(arguments, &words, work, outputs)?;
        job.window = window;
        if self.is_always_divided {
            job.cost = GREATEST_COST;
        }
        device.run(&job)
    }
}
