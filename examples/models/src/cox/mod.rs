//! Cox's proportional hazards model.

mod command;

use rowjet_fit::{Error, Solution, Solver};
use rowjet_runtime::ndarray::{Array2, ArrayRef1, ArrayRef2, Axis};
use rowjet_runtime::{Binding, Device, Model};

use crate::programs::partial_likelihood;
pub use command::{Arguments, run};

/// Subjects in the order that the partial likelihood takes them.
pub struct Sorted {
    /// The place that each had before.
    pub order: Vec<usize>,
    x: Array2<f64>,
    event: Vec<bool>,
    tied: Vec<u32>,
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
        let event = order.iter().map(|&subject| event[subject] == 1.0).collect();
        Self { x: x.select(Axis(0), &order), event, tied, order }
    }

    /// All the subjects are one group, whose linear predictors are bound to the covariates.
    pub fn model(&self) -> Result<Model<'_>, rowjet_runtime::Error> {
        let Self { x, event, tied, .. } = self;
        let all = [0, x.nrows()];
        let eta = Binding::linear(x, 0);
        partial_likelihood::Bindings { eta, eta_offsets: all, event, event_offsets: all, tied, tied_offsets: all }
            .model()
    }

    /// Fits it, starting from zero.
    pub fn fit(&self, device: &Device) -> Result<Solution, Error> {
        Solver::new().solve(device, &self.model()?)
    }
}
