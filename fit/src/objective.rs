//! What a fit minimises.

use std::fmt;

use rowjet_runtime::ndarray::{Array1, Array2, ArrayView1};
use rowjet_runtime::{Device, Model};

use crate::ObjectiveError;
use crate::parts::Parts;

type Fallible<T> = Result<T, ObjectiveError>;
type Order1<'a> = Box<dyn FnMut(&Device, ArrayView1<'_, f64>) -> Fallible<(f64, Array1<f64>)> + 'a>;
type Order2<'a> = Box<dyn FnMut(&Device, ArrayView1<'_, f64>) -> Fallible<(f64, Array1<f64>, Array2<f64>)> + 'a>;
type HessianVector<'a> =
    Box<dyn FnMut(&Device, ArrayView1<'_, f64>, ArrayView1<'_, f64>) -> Fallible<Array1<f64>> + 'a>;

/// A negative log-likelihood: a `&`[`Model`], the [`parts`](Self::parts) of one, or a [`function`](Self::function).
pub struct Objective<'a> {
    pub(crate) coefficients: usize,
    pub(crate) source: Source<'a>,
}

pub(crate) enum Source<'a> {
    Models(Parts<'a>),
    Hessians(Order2<'a>),
    Gradients { order1: Order1<'a>, hessian_vector: Option<HessianVector<'a>> },
}

impl<'a> Objective<'a> {
    /// The sum of models over consecutive parts of the rows, which all have the same coefficients.
    ///
    /// The parts may have any lengths, and the fit has the bits of one model over all the rows. A refused row is counted from
    /// the start of the first.
    pub fn parts(parts: &'a [Model<'_>]) -> Self {
        Self { coefficients: parts.first().map_or(0, Model::coefficients), source: Source::Models(Parts::new(parts)) }
    }

    /// A function of that many coefficients, which returns the loss, its gradient and its whole symmetric Hessian.
    ///
    /// It can stream data from a file, gather it from other machines, or add a prior. To have a step shortened, it
    /// returns [`Refused`](rowjet_runtime::Error::Refused) or a loss that is not finite.
    ///
    /// ```
    /// use rowjet_fit::{Objective, Solver};
    /// use rowjet_runtime::ndarray::array;
    /// use rowjet_runtime::{Device, Policy};
    ///
    /// // The logarithm of a Poisson mean, from one count of 4.
    /// let objective = Objective::function(1, |_device, at| {
    ///     let mean = at[0].exp();
    ///     Ok((mean - 4.0 * at[0], array![mean - 4.0], array![[mean]]))
    /// });
    /// let solution = Solver::new().solve(&Device::new(Policy::Auto)?, objective)?;
    /// assert!((solution.coefficients[0] - 4f64.ln()).abs() < 1e-6);
    /// # Ok::<(), rowjet_fit::Error>(())
    /// ```
    pub fn function(
        coefficients: usize,
        order2: impl FnMut(&Device, ArrayView1<'_, f64>) -> Result<(f64, Array1<f64>, Array2<f64>), ObjectiveError> + 'a,
    ) -> Self {
        Self { coefficients, source: Source::Hessians(Box::new(order2)) }
    }

    /// A function that returns only the loss and its gradient. It is fitted by [`Method::Gradients`](crate::Method).
    pub fn gradients(
        coefficients: usize,
        order1: impl FnMut(&Device, ArrayView1<'_, f64>) -> Result<(f64, Array1<f64>), ObjectiveError> + 'a,
    ) -> Self {
        Self { coefficients, source: Source::Gradients { order1: Box::new(order1), hessian_vector: None } }
    }

    /// The same, with a function that takes a point and a vector, and returns the Hessian there times that vector. It is
    /// fitted by [`Method::Products`](crate::Method).
    pub fn products(
        coefficients: usize,
        order1: impl FnMut(&Device, ArrayView1<'_, f64>) -> Result<(f64, Array1<f64>), ObjectiveError> + 'a,
        hessian_vector: impl FnMut(&Device, ArrayView1<'_, f64>, ArrayView1<'_, f64>) -> Result<Array1<f64>, ObjectiveError>
        + 'a,
    ) -> Self {
        let source = Source::Gradients { order1: Box::new(order1), hessian_vector: Some(Box::new(hessian_vector)) };
        Self { coefficients, source }
    }

    /// The models that it sums. A function has none.
    pub(crate) fn models(&self) -> &'a [Model<'a>] {
        match &self.source {
            Source::Models(parts) => parts.models,
            Source::Hessians(_) | Source::Gradients { .. } => &[],
        }
    }

    pub(crate) fn has_products(&self) -> bool {
        match &self.source {
            Source::Models(parts) => parts.models.iter().all(|model| model.order() >= 2),
            Source::Hessians(_) => false,
            Source::Gradients { hessian_vector, .. } => hessian_vector.is_some(),
        }
    }
}

impl<'a> From<&'a Model<'_>> for Objective<'a> {
    fn from(model: &'a Model<'_>) -> Self {
        Self::parts(std::slice::from_ref(model))
    }
}

impl fmt::Debug for Objective<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objective").field("coefficients", &self.coefficients).finish_non_exhaustive()
    }
}
