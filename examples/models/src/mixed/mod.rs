//! A regression with a normal random intercept for each group.

mod command;
mod quadrature;

use rowjet_fit::{Error, Solution, Solver};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rowjet_runtime::{Binding, Device, Model};

use crate::programs::{mixed_logit, mixed_poisson};
pub use command::{Arguments, run};
use quadrature::Quadrature;

/// The distribution of a response, given its group's intercept.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Family {
    /// 0 or 1.
    Logit,
    /// A count.
    Poisson,
}

/// Observations with each group's together.
pub struct Grouped {
    /// The place that each had before.
    pub order: Vec<usize>,
    x: Array2<f64>,
    y: Array1<f64>,
    offsets: Vec<usize>,
}

impl Grouped {
    /// The first column of `x` is the intercept's.
    pub fn new(x: &ArrayRef2<f64>, y: &ArrayRef1<f64>, groups: &[impl Ord]) -> Self {
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by_key(|&row| &groups[row]);
        let mut offsets = vec![0];
        for group in order.chunk_by(|&a, &b| groups[a] == groups[b]) {
            offsets.push(offsets[offsets.len() - 1] + group.len());
        }
        Self { x: x.select(Axis(0), &order), y: y.select(Axis(0), &order), offsets, order }
    }

    /// How many groups there are.
    pub fn groups(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The coefficients are those of the columns, and then ln σ.
    pub fn model(&self, family: Family, points: usize) -> Result<Model<'_>, rowjet_runtime::Error> {
        let Self { x, y, offsets, .. } = self;
        let Quadrature { nodes, weights } = Quadrature::gauss_hermite(points);
        let eta = Binding::linear(x, 0);
        let log_sigma = Binding::free(x.ncols());
        match family {
            Family::Logit => {
                mixed_logit::Bindings { eta, eta_offsets: offsets, log_sigma, y, y_offsets: offsets, nodes, weights }
                    .model()
            }
            Family::Poisson => {
                mixed_poisson::Bindings { eta, eta_offsets: offsets, log_sigma, y, y_offsets: offsets, nodes, weights }
                    .model()
            }
        }
    }

    /// Fits it with so many points of quadrature, starting from the mean response and σ = 1.
    pub fn fit(&self, device: &Device, family: Family, points: usize) -> Result<Solution, Error> {
        let mean = self.y.mean().unwrap_or(0.0);
        let intercept = match family {
            Family::Logit => (mean / (1.0 - mean)).ln(),
            Family::Poisson => mean.ln(),
        };
        let mut guess = Array1::zeros(self.x.ncols() + 1);
        guess[0] = if intercept.is_finite() { intercept } else { 0.0 };
        Solver::new().guess(&guess).solve(device, &self.model(family, points)?)
    }
}
