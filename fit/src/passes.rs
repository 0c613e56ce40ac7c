//! Evaluating an objective and its penalties.

use std::sync::Arc;

use rowjet_runtime::ndarray::{Array1, ArrayRef1, ArrayView1};
use rowjet_runtime::{Device, Placement};

use crate::curvature::{Product, RESOLUTION};
use crate::error::expect_shape;
use crate::objective::Source;
use crate::plan::Plan;
use crate::symmetric::{Sparse, Storage, Symmetric};
use crate::{Error, Objective, ObjectiveError};

/// The penalised objective at some coefficients, where every number is finite.
pub(crate) struct Point {
    pub coefficients: Array1<f64>,
    /// The loss plus the penalty.
    pub value: f64,
    pub log_likelihood: f64,
    pub penalty: f64,
    pub gradient: Array1<f64>,
    /// Only if the method uses one.
    pub hessian: Option<Symmetric>,
    pub placement: Option<Placement>,
    /// The coefficients on which the loss is known not to depend here, in rising order.
    pub flat: Vec<usize>,
}

impl Point {
    /// Sets the derivatives by some coefficients to zero, and so their parts of any product.
    pub fn flatten(&mut self, coefficients: Vec<usize>) {
        self.flat = coefficients;
        self.gradient = self.without_flat(self.gradient.clone());
        if let Some(hessian) = self.hessian.as_mut().filter(|_| !self.flat.is_empty()) {
            hessian.clear(&self.flat);
        }
    }

    fn without_flat(&self, mut vector: Array1<f64>) -> Array1<f64> {
        self.flat.iter().for_each(|&i| vector[i] = 0.0);
        vector
    }
}

/// What one pass over the data gives: the loss and its derivatives, summed over the rows.
struct Totals {
    value: f64,
    gradient: Array1<f64>,
    hessian: Option<Storage>,
    /// Where the pass ran, unless the objective is the caller's function.
    placement: Option<Placement>,
}

/// An objective on a device, and how often it has been evaluated.
pub(crate) struct Passes<'d, 'o> {
    device: &'d Device,
    objective: Objective<'o>,
    pub plan: Plan,
    /// The Hessian of all the penalties.
    pub penalty: Arc<Sparse>,
    pub count: usize,
}

impl<'d, 'o> Passes<'d, 'o> {
    pub fn new(device: &'d Device, objective: Objective<'o>, plan: Plan, penalty: Arc<Sparse>) -> Self {
        Self { device, objective, plan, penalty, count: 0 }
    }

    /// Evaluates the objective. It gives `None` if a coefficient, the loss or a derivative is not finite.
    pub fn at(&mut self, coefficients: Array1<f64>) -> Result<Option<Point>, Error> {
        if !is_finite(&coefficients) {
            return Ok(None);
        }
        self.count += 1;
        let Totals { value: loss, mut gradient, hessian, placement } = self.totals(coefficients.view())?;
        expect_shape("the gradient", gradient.shape(), &[coefficients.len()])?;
        if let Some(Storage::Dense(hessian)) = &hessian {
            expect_shape("the Hessian", hessian.shape(), &[coefficients.len(); 2])?;
        }

        let pull = self.penalty.times(&coefficients);
        let penalty = 0.5 * pull.dot(&coefficients);
        let value = loss + penalty;
        gradient += &pull;
        let mut hessian = hessian.map(Symmetric);
        if let Some(hessian) = &mut hessian {
            hessian.add(&self.penalty);
        }
        let finite = value.is_finite() && is_finite(&gradient) && hessian.as_ref().is_none_or(Symmetric::is_finite);
        Ok(finite.then_some(Point {
            coefficients,
            value,
            log_likelihood: -loss,
            penalty,
            gradient,
            hessian,
            placement,
            flat: Vec::new(),
        }))
    }

    /// Like [`at`](Self::at), but a refused row also gives `None`, so that the line search can try a shorter step.
    pub fn try_at(&mut self, coefficients: Array1<f64>) -> Result<Option<Point>, Error> {
        match self.at(coefficients) {
            Err(Error::Runtime(rowjet_runtime::Error::Refused { .. })) => Ok(None),
            other => other,
        }
    }

    /// How much the gradient changes over a step. `None` if there is no point at its end.
    pub fn gradient_change(&mut self, point: &Point, step: &Array1<f64>) -> Result<Option<Array1<f64>>, Error> {
        Ok(self.try_at(&point.coefficients + step)?.map(|there| there.gradient - &point.gradient))
    }

    pub fn has_products(&self) -> bool {
        self.objective.has_products()
    }

    /// The Hessian at a point times a vector. `None` if that is not finite, or if the objective has no products.
    pub fn product(&mut self, point: &Point, vector: &ArrayRef1<f64>) -> Result<Option<Product>, Error> {
        let at = point.coefficients.view();
        let vector = &point.without_flat(vector.to_owned());
        let product = match &mut self.objective.source {
            Source::Models(parts) => parts.hessian_vector(self.device, at, vector.view())?.0.product,
            Source::Gradients { hessian_vector: Some(multiply), .. } => {
                multiply(self.device, at, vector.view()).map_err(from_caller)?
            }
            Source::Hessians(_) | Source::Gradients { .. } => return Ok(None),
        };
        self.count += 1;
        expect_shape("the Hessian-vector product", product.shape(), vector.shape())?;
        let product = point.without_flat(product + self.penalty.times(vector));
        Ok(is_finite(&product).then(|| Product { vector: product, noise: self.penalty_noise(vector) }))
    }

    /// The rounding error in the penalties' curvature along a vector.
    pub fn penalty_noise(&self, vector: &ArrayRef1<f64>) -> f64 {
        RESOLUTION * self.penalty.total(|entry| (vector[entry.row] * entry.value * vector[entry.column]).abs())
    }

    fn totals(&mut self, at: ArrayView1<'_, f64>) -> Result<Totals, Error> {
        let device = self.device;
        Ok(match (&mut self.objective.source, &self.plan) {
            (Source::Models(parts), Plan::Dense) => {
                let (sums, placement) = parts.order2(device, at)?;
                let hessian = Some(Storage::Dense(sums.hessian));
                Totals { value: sums.value, gradient: sums.gradient, hessian, placement }
            }
            (Source::Models(parts), Plan::Sparse(plan)) => {
                let (sums, placement) = parts.order2_sparse(device, at)?;
                let hessian = Some(Storage::Sparse(plan.hessian(sums.hessian.values)));
                Totals { value: sums.value, gradient: sums.gradient, hessian, placement }
            }
            (Source::Models(parts), Plan::Products | Plan::Gradients) => {
                let (sums, placement) = parts.order1(device, at)?;
                Totals { value: sums.value, gradient: sums.gradient, hessian: None, placement }
            }
            (Source::Hessians(order2), plan) => {
                let (value, gradient, hessian) = order2(device, at).map_err(from_caller)?;
                let hessian = matches!(plan, Plan::Dense).then_some(Storage::Dense(hessian));
                Totals { value, gradient, hessian, placement: None }
            }
            (Source::Gradients { order1, .. }, _) => {
                let (value, gradient) = order1(device, at).map_err(from_caller)?;
                Totals { value, gradient, hessian: None, placement: None }
            }
        })
    }
}

fn from_caller(error: ObjectiveError) -> Error {
    error.downcast().map_or_else(Error::Objective, |error| Error::Runtime(*error))
}

fn is_finite(vector: &ArrayRef1<f64>) -> bool {
    vector.iter().all(|x| x.is_finite())
}
