//! What a fit minimises.

use std::fmt;

use rowjet_runtime::model::{Merge, NotFiniteRow, Order2};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayView1};
use rowjet_runtime::{Device, Model, Placement};

use crate::{Error, ObjectiveError};

/// What one pass over the data gives: the loss and its derivatives, summed over the rows.
struct Totals {
    value: f64,
    gradient: Array1<f64>,
    hessian: Array2<f64>,
    /// Where the pass ran, unless the objective is the caller's function.
    placement: Option<Placement>,
}

/// Makes one pass over the data, at the given coefficients.
type Pass<'a> = Box<dyn FnMut(&Device, ArrayView1<'_, f64>) -> Result<Totals, ObjectiveError> + 'a>;

/// A negative log-likelihood: a `&`[`Model`], the [`parts`](Self::parts) of one, or a [`function`](Self::function).
pub struct Objective<'a> {
    pub(crate) coefficients: usize,
    pass: Pass<'a>,
    /// The models that it sums. A function has none.
    parts: &'a [Model<'a>],
}

impl<'a> Objective<'a> {
    /// The sum of models over consecutive parts of the rows, which all have the same coefficients.
    ///
    /// The fit has the bits of one model over all the rows, so the parts must be ones that [`Merge`] takes: the same
    /// power of two rows in all but the last, and at least 1,024. A refused row is counted from the start of the first.
    pub fn parts(parts: &'a [Model<'_>]) -> Self {
        let pass = move |device: &Device, point: ArrayView1<'_, f64>| {
            let mut whole = Merge::<Order2>::new();
            let mut placement = None;
            for part in parts {
                let sums = part.order2(device, &point).map_err(|mut error| {
                    if let rowjet_runtime::Error::Refused { row, .. } = &mut error {
                        *row += whole.rows();
                    }
                    error
                })?;
                placement = placement.or(Some(sums.placement()));
                whole.push(part.rows(), &sums)?;
            }
            let Order2 { value, gradient, hessian, .. } = whole.finish()?;
            Ok(Totals { value, gradient, hessian, placement })
        };
        Self { coefficients: parts.first().map_or(0, Model::coefficients), pass: Box::new(pass), parts }
    }

    /// A function of that many coefficients, which returns the loss, its gradient and its symmetric Hessian.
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
        mut order2: impl FnMut(&Device, ArrayView1<'_, f64>) -> Result<(f64, Array1<f64>, Array2<f64>), ObjectiveError> + 'a,
    ) -> Self {
        let pass = move |device: &Device, point: ArrayView1<'_, f64>| {
            let (value, gradient, hessian) = order2(device, point)?;
            Ok(Totals { value, gradient, hessian, placement: None })
        };
        Self { coefficients, pass: Box::new(pass), parts: &[] }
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

/// The objective at some coefficients, where every number is finite.
pub(crate) struct Point {
    pub coefficients: Array1<f64>,
    pub value: f64,
    pub gradient: Array1<f64>,
    pub hessian: Array2<f64>,
    pub placement: Option<Placement>,
}

/// An objective on a device, and how often it has been evaluated.
pub(crate) struct Passes<'d, 'o> {
    device: &'d Device,
    objective: Objective<'o>,
    pub count: usize,
}

impl<'d, 'o> Passes<'d, 'o> {
    pub fn new(device: &'d Device, objective: Objective<'o>) -> Self {
        Self { device, objective, count: 0 }
    }

    /// Evaluates the objective. It gives `None` if a coefficient, the loss or a derivative is not finite.
    pub fn at(&mut self, coefficients: Array1<f64>) -> Result<Option<Point>, Error> {
        if !coefficients.iter().all(|x| x.is_finite()) {
            return Ok(None);
        }
        self.count += 1;
        let Totals { value, gradient, hessian, placement } = (self.objective.pass)(self.device, coefficients.view())
            .map_err(|error| error.downcast().map_or_else(Error::Objective, |error| Error::Runtime(*error)))?;
        expect_shape("the gradient", gradient.shape(), &[coefficients.len()])?;
        expect_shape("the Hessian", hessian.shape(), &[coefficients.len(); 2])?;
        let finite = value.is_finite() && gradient.iter().chain(&hessian).all(|x| x.is_finite());
        Ok(finite.then_some(Point { coefficients, value, gradient, hessian, placement }))
    }

    /// Like [`at`](Self::at), but a refused row also gives `None`, so that the line search can try a shorter step.
    pub fn try_at(&mut self, coefficients: Array1<f64>) -> Result<Option<Point>, Error> {
        match self.at(coefficients) {
            Err(Error::Runtime(rowjet_runtime::Error::Refused { .. })) => Ok(None),
            other => other,
        }
    }

    /// The first row that is not finite at coefficients which gave no point, counted from the start of the first part.
    pub fn first_not_finite(&self, coefficients: &Array1<f64>) -> Result<Option<NotFiniteRow>, Error> {
        if !coefficients.iter().all(|x| x.is_finite()) {
            return Ok(None);
        }
        let mut earlier_rows = 0;
        for part in self.objective.parts {
            match part.first_not_finite(self.device, coefficients) {
                Ok(Some(mut found)) => {
                    found.row += earlier_rows;
                    return Ok(Some(found));
                }
                Ok(None) => earlier_rows += part.rows() as u64,
                Err(rowjet_runtime::Error::Refused { .. }) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}

pub(crate) fn expect_shape(name: &'static str, shape: &[usize], expected: &[usize]) -> Result<(), Error> {
    match shape == expected {
        true => Ok(()),
        false => Err(Error::Shape { name, shape: shape.to_vec(), expected: expected.to_vec() }),
    }
}
