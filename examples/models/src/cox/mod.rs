//! Cox's proportional hazards model.

mod command;

use rowjet_fit::{Error, Solution, Solver};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rowjet_runtime::{Binding, Device, Model};

use crate::programs::partial_likelihood;
pub use command::{Arguments, run};

/// A sample has one subject in this many. The number is odd, to keep both of two groups that alternate.
const STRIDE: usize = 31;
/// The fewest subjects in a sample.
const SAMPLE_SUBJECTS: usize = 2000;
/// The steps that are taken with a sample's Hessian. Each gains a digit or so.
const CHEAP_STEPS: usize = 3;

/// Subjects in the order that the partial likelihood takes them.
pub struct Sorted {
    /// The place that each had before.
    pub order: Vec<usize>,
    x: Array2<f64>,
    event: Vec<bool>,
    tied: Vec<u32>,
    /// If there are many.
    sample: Option<Box<Sorted>>,
}

impl Sorted {
    /// `event` is 1 for an event and 0 for censoring. There must be a subject.
    pub fn new(x: &ArrayRef2<f64>, time: &ArrayRef1<f64>, event: &ArrayRef1<f64>) -> Self {
        let mut order: Vec<usize> = (0..time.len()).collect();
        order.sort_by(|&a, &b| time[b].total_cmp(&time[a]).then(event[a].total_cmp(&event[b])));
        let mut tied = Vec::new();
        for together in order.chunk_by(|&a, &b| time[a] == time[b]) {
            tied.extend(std::iter::repeat_n(0, together.len() - 1));
            tied.push(together.iter().map(|&subject| event[subject] as u32).sum());
        }
        let sample = (time.len() >= STRIDE * SAMPLE_SUBJECTS).then(|| {
            Box::new(Self::new(&x.slice(s![..;STRIDE, ..]), &time.slice(s![..;STRIDE]), &event.slice(s![..;STRIDE])))
        });
        let event = order.iter().map(|&subject| event[subject] == 1.0).collect();
        Self { x: x.select(Axis(0), &order), event, tied, order, sample }
    }

    /// All the subjects are one group, whose linear predictors are bound to the covariates.
    pub fn model(&self) -> Result<Model<'_>, rowjet_runtime::Error> {
        let Self { x, event, tied, .. } = self;
        let all = [0, x.nrows()];
        let eta = Binding::linear(x, 0);
        partial_likelihood::Bindings { eta, eta_offsets: all, event, event_offsets: all, tied, tied_offsets: all }
            .model()
    }

    /// Fits it. A sample can lack a rare group or an outlier, so a fit that began with one and failed starts again from zero.
    pub fn fit(&self, device: &Device) -> Result<Solution, Error> {
        let model = self.model()?;
        let guess = self.sample.as_ref().and_then(|sample| sample.guess(device, &model));
        let first = guess.and_then(|guess| Solver::new().guess(&guess).solve(device, &model).ok());
        first.filter(Solution::converged).map_or_else(|| Solver::new().solve(device, &model), Ok)
    }

    /// This sample's fit, after Newton steps with its own Hessian and the gradient of all the subjects, which costs far less
    /// than their Hessian. `None` if a step does not lower the loss.
    fn guess(&self, device: &Device, whole: &Model<'_>) -> Option<Array1<f64>> {
        let fit = self.fit(device).ok()?;
        let mut guess = fit.coefficients.clone();
        let mut last_loss = f64::INFINITY;
        for _ in 0..CHEAP_STEPS {
            let sums = whole.order1(device, &guess).ok().filter(|sums| sums.value < last_loss)?;
            guess -= &(fit.covariance_times(&sums.gradient).ok()? / STRIDE as f64);
            last_loss = sums.value;
        }
        Some(guess)
    }
}
