//! Why a fit could not run.

use rowjet_runtime::model::NotFiniteRow;

use crate::method::Method;

/// Any error that the caller's function returns. It ends the fit, unless it is a refused row at a trial point.
pub type ObjectiveError = Box<dyn std::error::Error + Send + Sync>;

/// Why a fit could not run. One that runs ends with a [`Stop`](crate::Stop), whether or not it converges.
#[derive(Debug, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Error {
    /// An array does not have the shape that the number of coefficients implies.
    #[error("{name} has shape {shape:?}, but must have shape {expected:?}")]
    #[non_exhaustive]
    Shape {
        /// The array.
        name: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// The shape that it needs.
        expected: Vec<usize>,
    },

    /// Every argument of the model is fixed.
    #[error("the objective has no coefficients to fit")]
    NoCoefficients,

    /// The objective has more coefficients than its method suits.
    #[error("the objective has {coefficients} coefficients, and the most is {limit}")]
    #[non_exhaustive]
    TooManyCoefficients {
        /// How many it has.
        coefficients: usize,
        /// How many it may have.
        limit: usize,
    },

    /// The tolerance is negative, infinite or NaN.
    #[error("the tolerance is {tolerance}, but must be finite and not negative")]
    #[non_exhaustive]
    Tolerance {
        /// The tolerance.
        tolerance: f64,
    },

    /// The guess, or the loss or one of its derivatives there, is infinite or NaN. With
    /// [`name_rows`](crate::Solver::name_rows), no one row is the cause: the objective is a function, or only the sum overflows.
    #[error("the loss or its derivatives are not finite at the guess; check the data, or give a better guess")]
    NotFinite,

    /// At the guess, a row of the model has a loss or a derivative that is infinite or NaN. This is the first such row.
    #[error("the loss or its derivatives are not finite at the guess: {0}; check that row, or give a better guess")]
    NotFiniteRow(NotFiniteRow),

    /// The caller's function returned an error of its own.
    #[error("the objective failed: {0}")]
    Objective(#[cfg_attr(feature = "serde", serde(skip))] ObjectiveError),

    /// A row was refused at the guess, or the device failed.
    #[error(transparent)]
    Runtime(#[from] rowjet_runtime::Error),

    /// A penalty has the wrong shape or numbers, or reaches past the coefficients.
    #[error("a penalty cannot be used: {cause}")]
    #[non_exhaustive]
    Penalty {
        /// What is wrong with it.
        cause: String,
    },

    /// The objective lacks what the chosen method needs.
    #[error("the method `{method}` cannot fit this objective: {cause}")]
    #[non_exhaustive]
    Method {
        /// The method.
        method: Method,
        /// What it needs.
        cause: String,
    },

    /// Something that needs the covariance was asked of a solution without one.
    #[error("the solution has no covariance: the fit did not converge, or its method does not form one")]
    NoCovariance,

    /// The solve for a standard error did not converge.
    #[error("the variance of coefficient {coefficient} cannot be found: the Hessian is singular or ill-conditioned")]
    #[non_exhaustive]
    NoVariance {
        /// The coefficient.
        coefficient: usize,
    },

    /// A coefficient's number is out of range.
    #[error("there is no coefficient {coefficient}: the solution has {coefficients}")]
    #[non_exhaustive]
    NoSuchCoefficient {
        /// The number.
        coefficient: usize,
        /// How many there are.
        coefficients: usize,
    },
}

pub(crate) fn expect_shape(name: &'static str, shape: &[usize], expected: &[usize]) -> Result<(), Error> {
    match shape == expected {
        true => Ok(()),
        false => Err(Error::Shape { name, shape: shape.to_vec(), expected: expected.to_vec() }),
    }
}
