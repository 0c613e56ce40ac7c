//! Likelihoods as a Rust programmer would write them. rustc compiles this file too, as the check on their values.

use std::ops::{Add, AddAssign, Mul};

use rowjet_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Normal,
    Poisson,
    Bernoulli = 7,
}

impl Family {
    fn loss(self, eta: f64, y: f64) -> f64 {
        match self {
            Self::Normal => 0.5 * (y - eta).powi(2),
            Self::Poisson => eta.exp() - y * eta,
            Self::Bernoulli => softplus(eta) - y * eta,
        }
    }
}

/// A generalised linear model whose family differs by row, and whose exposure may be missing.
#[row(wrt(beta), constants(N = 3))]
pub fn glm<const N: usize>(family: Family, beta: [f64; N], x: [f64; N], exposure: Option<f64>, y: f64) -> f64 {
    debug_assert!(family != Family::Poisson || y >= 0.0, "a count cannot be {y}");
    let linear: f64 = beta.iter().zip(&x).map(|(beta, x)| beta * x).sum();
    family.loss(linear + exposure.map_or(0.0, f64::ln), y)
}

/// The Conway-Maxwell-Poisson distribution, whose normaliser is a series.
#[row(wrt(rate, decay), max_iterations = 500, allow(iteration))]
pub fn conway_maxwell(rate: f64, decay: f64, y: u32) -> f64 {
    let mut term = 1.0;
    let mut sum = 1.0;
    let mut k = 0;
    while term > 1e-30 * sum {
        k += 1;
        term *= rate / f64::from(k).powf(decay);
        sum += term;
    }
    let log_factorial: f64 = (1..=y).map(f64::from).map(f64::ln).sum();
    sum.ln() + decay * log_factorial - f64::from(y) * rate.ln()
}

/// Cox's partial likelihood of one stratum in order of time, whose last `censored` subjects have no event.
#[row(wrt(slope), ragged(x))]
pub fn cox(slope: f64, x: &[f64], censored: usize) -> f64 {
    let at_risk = |total: &mut f64, x: &f64| {
        *total += (slope * x).exp();
        Some(total.ln() - slope * x)
    };
    x.iter().rev().scan(0.0, at_risk).skip(censored).sum()
}

#[derive(Clone, Copy)]
struct Amounts<const N: usize>([f64; N]);

impl<const N: usize> Add for Amounts<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Amounts(std::array::from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl<const N: usize> AddAssign for Amounts<N> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const N: usize> Mul<Amounts<N>> for f64 {
    type Output = Amounts<N>;

    fn mul(self, amounts: Amounts<N>) -> Amounts<N> {
        Amounts(amounts.0.map(|amount| self * amount))
    }
}

fn heun<const N: usize>(slope: &impl Fn(Amounts<N>) -> Amounts<N>, y: Amounts<N>, step: f64) -> Amounts<N> {
    let first = slope(y);
    0.5 * step * (first + slope(y + step * first))
}

/// The squared error of a two-compartment model against samples of `[time, amount]`. A negative amount is missing.
#[row(wrt(absorption, clearance))]
pub fn dosed(absorption: f64, clearance: f64, horizon: f64, samples: &[[f64; 2]]) -> f64 {
    let slope = |Amounts([gut, blood]): Amounts<2>| Amounts([-absorption * gut, absorption * gut - clearance * blood]);
    let mut amounts = Amounts([1.0, 0.0]);
    let mut now = 0.0;
    let mut loss = 0.0;
    'samples: for &[time, observed] in samples {
        if observed < 0.0 {
            continue;
        }
        loop {
            if now > horizon {
                break 'samples;
            }
            let step = f64::min(0.125, time - now);
            if step <= 0.0 {
                break;
            }
            amounts += heun(&slope, amounts, step);
            now += step;
        }
        loss += (amounts.0[1] - observed).powi(2);
    }
    loss
}

/// Minus the log of one class's share, after each score is smoothed with its neighbour.
#[row(wrt(temperature), ragged(scores))]
pub fn smoothed_softmax(temperature: f64, scores: &[f64], class: usize) -> f64 {
    let mut weights: Vec<f64> = scores.windows(2).map(|pair| (pair[0] + pair[1]) / temperature).collect();
    let Some(greatest) = weights.iter().copied().reduce(f64::max) else {
        return 0.0;
    };
    let mut total = 0.0;
    weights.iter_mut().for_each(|weight| {
        *weight = (*weight - greatest).exp();
        total += *weight;
    });
    weights.get(class).or(weights.last()).map_or(0.0, |weight| (total / weight).ln())
}
