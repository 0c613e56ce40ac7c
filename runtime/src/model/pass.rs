//! One pass over a model's data, as a task for either device.

use super::sums::SumPlan;
use super::{Model, Source};
use crate::array::{Bound, View};
use crate::base::{CpuPath, Error, Evaluated, Settings, threads};
use crate::device::Task;
use crate::job::{Forecast, Surveyed};
use crate::kernel::{Kernel, Needs, Words};
use crate::reduce::{Op, Partial};

/// The running sums that a linear predictor is split into, so that they can be formed side by side.
///
/// On every device the predictor is `((s0 + s1) + (s2 + s3)) + 0`, plus its offset if it has one. Each `s` starts at
/// +0, and adds by fma the columns whose number is that modulo 4. A *tangent* is formed in the same way, with the
/// direction in place of the coefficients and no offset.
pub(crate) const PREDICTOR_SUMS: usize = 4;

/// A model at some coefficients, with what is to be summed.
pub(crate) struct Pass<'a> {
    pub model: &'a Model<'a>,
    pub plan: &'a SumPlan,
    pub kernel: &'static Kernel,
    /// The kernel's uniform words.
    pub uniforms: Vec<u64>,
    /// Estimated machine operations for one row of the kernel.
    pub cost: u64,
    /// A guess at the need of each of its extents, or nothing.
    pub expected_needs: Needs,
    pub coefficients: Vec<f64>,
    /// The vector of a Hessian-vector product. In other passes it is empty.
    pub direction: Vec<f64>,
    /// A view of each of the model's arrays and tables, taken for this pass.
    arrays: Vec<View<'a>>,
    tables: Vec<View<'a>>,
}

impl<'a> Pass<'a> {
    pub fn new(
        model: &'a Model<'a>,
        plan: &'a SumPlan,
        coefficients: Vec<f64>,
        direction: Vec<f64>,
    ) -> Result<Self, Error> {
        let kernel = model.program.orders[plan.order].kernel;
        let mut words = Words::new();
        kernel.prepare_words(&model.uniform_numbers(&coefficients), &mut words)?;
        let arrays = model.arrays.iter().map(|array| array.view(kernel)).collect::<Result<_, _>>()?;
        let tables = model.tables.iter().map(|table| table.view()).collect();
        let pass = Self {
            model,
            plan,
            kernel,
            uniforms: words.to_vec(),
            cost: kernel.cost,
            expected_needs: Needs::new(),
            coefficients,
            direction,
            arrays,
            tables,
        };
        let Forecast { cost, needs } = Forecast::new(kernel, &pass.uniforms, &pass, model.rows());
        Ok(Self { cost: cost.max(model.least_cost), expected_needs: needs, ..pass })
    }

    /// One of the model's arrays. Its batch has at most one axis.
    pub fn array(&self, position: usize) -> Bound<'_> {
        let array = &self.model.arrays[position];
        Bound { name: array.name, dims: &array.dims, view: &self.arrays[position], per_row: false }
    }

    pub fn arrays(&self) -> impl Iterator<Item = Bound<'_>> + Clone {
        (0..self.arrays.len()).map(|position| self.array(position))
    }

    pub fn tables(&self) -> impl Iterator<Item = Bound<'_>> + Clone {
        self.kernel.signature.tables.iter().zip(&self.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    /// How many output columns the kernel has: the value and then its derivatives.
    pub fn outputs(&self) -> usize {
        1 + self.model.program.orders[self.plan.order].derivatives.len()
    }

    /// The layout of a partial result, for the tree that combines them. The processor must have `path`.
    pub fn partial(&self, path: CpuPath) -> Partial<'static> {
        Partial::of::<f64>(Op::Sum, path, self.plan.entries)
    }
}

impl Surveyed for Pass<'_> {
    fn input(&self, position: usize) -> Option<Bound<'_>> {
        match self.model.inputs[position] {
            Source::Array(array) => Some(self.array(array)),
            Source::Variables(_) => None,
        }
    }

    fn table_length(&self, position: usize) -> usize {
        self.tables[position].shape()[0]
    }
}

impl Task for Pass<'_> {
    /// The sums over all rows, laid out as a partial result.
    type Output = Vec<f64>;

    fn is_resident(&self) -> bool {
        self.arrays().chain(self.tables()).any(Bound::is_resident)
    }

    fn run_on_cpu(&self, settings: &Settings) -> Result<Evaluated<Vec<f64>>, Error> {
        super::cpu::run(self, settings)
    }
}

/// The numbers in a partial result. Up to so many `threads` copy a long one.
pub(super) fn sums_of(words: &[u64], threads: usize) -> Vec<f64> {
    const PIECE_WORDS: usize = 16 << 10;

    let mut sums = Vec::with_capacity(words.len());
    let places = &mut sums.spare_capacity_mut()[..words.len()];
    threads::for_each_piece(threads, places, PIECE_WORDS, |piece, places| {
        places
            .iter_mut()
            .zip(&words[piece * PIECE_WORDS..])
            .for_each(|(place, &word)| _ = place.write(f64::from_bits(word)));
    });
    // SAFETY: the pieces cover a place for each word.
    unsafe { sums.set_len(words.len()) };
    sums
}
