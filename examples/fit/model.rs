//! Binding data to each likelihood, and where its fit starts.

use rowjet::fit::{Error, Solution, Solver};
use rowjet::ndarray::{Array1, Array2, s};
use rowjet::{Binding, Model};
use rowjet::{Device, logit, loglogistic, lognormal, negative_binomial, poisson, probit, weibull};

/// The fewest rows in a sample.
const SAMPLE_ROWS: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Family {
    Weibull,
    Lognormal,
    Loglogistic,
    Logit,
    Probit,
    Poisson,
    Negbin,
}

#[derive(Clone)]
pub struct Data {
    /// A column of ones, then the covariates.
    pub x: Array2<f64>,
    /// The logarithms of the times, or the responses.
    pub y: Array1<f64>,
    /// 1 for an event and 0 for censoring. It is empty for a model without times.
    pub event: Array1<f64>,
}

impl Family {
    /// With many rows it starts from the fit of a sample, which saves about two passes in three.
    pub fn fit(self, device: &Device, data: &Data) -> Result<Solution, Error> {
        let solve = |stride, guess: &Array1<f64>| {
            Solver::new().name_rows().guess(guess).solve(device, &self.model(data, stride)?)
        };
        let converged = |stride, guess: &Array1<f64>| solve(stride, guess).ok().filter(Solution::converged);
        let guess = self.guess(data);
        let stride = (data.y.len() / SAMPLE_ROWS).min(31);
        // A sample can lack a rare group or an outlier, so a failure that began with one proves nothing. An odd stride
        // keeps both of two groups that alternate.
        let sample = if stride >= 8 { converged(stride | 1, &guess) } else { None };
        sample.as_ref().and_then(|sample| converged(1, &sample.coefficients)).map_or_else(|| solve(1, &guess), Ok)
    }

    /// The name of the coefficient that follows the columns', if there is one.
    pub fn parameter(self) -> Option<&'static str> {
        match self {
            Self::Weibull | Self::Lognormal | Self::Loglogistic => Some("log_scale"),
            Self::Logit | Self::Probit | Self::Poisson => None,
            Self::Negbin => Some("log_theta"),
        }
    }

    /// The model of one row in every `stride`.
    pub fn model(self, data: &Data, stride: usize) -> Result<Model<'_>, rowjet::Error> {
        let x = data.x.slice(s![..;stride, ..]);
        let [y, event] = [&data.y, &data.event].map(|column| column.slice(s![..;stride]));
        let eta = Binding::linear(x, 0);
        let last = Binding::free(x.ncols());
        match self {
            Self::Weibull => weibull::Bindings { eta, log_scale: last, log_time: y, event }.model(),
            Self::Lognormal => lognormal::Bindings { eta, log_scale: last, log_time: y, event }.model(),
            Self::Loglogistic => loglogistic::Bindings { eta, log_scale: last, log_time: y, event }.model(),
            Self::Logit => logit::Bindings { eta, successes: y, trials: 1.0 }.model(),
            Self::Probit => probit::Bindings { eta, successes: y, trials: 1.0 }.model(),
            Self::Poisson => poisson::Bindings { eta, count: y }.model(),
            Self::Negbin => negative_binomial::Bindings { eta, log_theta: last, count: y }.model(),
        }
    }

    /// No covariate has an effect, and the mean and variance are about the data's.
    pub fn guess(self, Data { x, y, .. }: &Data) -> Array1<f64> {
        let mean = y.mean().unwrap_or(0.0);
        let variance = y.fold(0.0, |sum, y| sum + (y - mean).powi(2)) / y.len() as f64;
        let (intercept, parameter) = match self {
            Self::Weibull => (mean + 0.5 * variance.sqrt(), 0.5 * variance.ln()),
            Self::Lognormal => (mean, 0.5 * variance.ln()),
            Self::Loglogistic => (mean, 0.5 * (variance / 3.0).ln()),
            Self::Logit | Self::Probit => (0.0, 0.0),
            Self::Poisson | Self::Negbin => (mean.ln(), (mean * mean / (variance - mean).max(0.1 * mean)).ln()),
        };
        let slopes = std::iter::repeat_n(0.0, x.ncols() - 1);
        let guess = [intercept].into_iter().chain(slopes).chain(self.parameter().map(|_| parameter));
        // Responses that are all alike give an infinity here, and the solver says what is wrong with them.
        guess.map(|value| if value.is_finite() { value } else { 0.0 }).collect()
    }
}
