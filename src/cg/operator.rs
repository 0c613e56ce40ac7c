//! What a solve multiplies by: a matrix, or a function of the caller's.

use std::fmt;

use super::Matrix;
use crate::ndarray::{ArrayView2, ArrayViewMut2};
use crate::{Device, DeviceArray};

/// Any error that the caller's operator returns. It ends the solve, as [`Error::Operator`](super::Error::Operator).
pub type OperatorError = Box<dyn std::error::Error + Send + Sync>;

type Outcome = Result<(), OperatorError>;
pub(super) type HostFn<'a> = Box<dyn FnMut(ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) -> Outcome + 'a>;
pub(super) type ResidentFn<'a> = Box<dyn FnMut(&Device, &DeviceArray<f64>, &mut DeviceArray<f64>) -> Outcome + 'a>;

/// A symmetric positive definite operator: a `&`[`Matrix`], or a function that writes AP given P.
///
/// Both blocks are m × t, contiguous and row-major. The function must write all of AP, and keep the columns apart: one
/// that has stopped may hold anything, NaN included.
///
/// ```
/// use rowjet::cg::{Operator, Solver};
/// use rowjet::ndarray::array;
/// use rowjet::{Device, Policy};
///
/// let dense = array![[4.0, 1.0], [1.0, 3.0]];
/// let operator = Operator::host(|p, mut ap| {
///     ap.assign(&dense.dot(&p));
///     Ok(())
/// });
/// assert!(Solver::new().solve(&Device::new(Policy::Auto)?, operator, &array![1.0, 2.0])?.converged());
/// # Ok::<(), rowjet::cg::Error>(())
/// ```
pub struct Operator<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) diagonal: Option<&'a [f64]>,
}

pub(super) enum Kind<'a> {
    Matrix(&'a Matrix),
    Host(HostFn<'a>),
    Resident(ResidentFn<'a>),
}

impl<'a> Operator<'a> {
    /// A function of blocks in host memory. The solve keeps its blocks there, and runs on the CPU unless the policy is
    /// `Required`.
    pub fn host(apply: impl FnMut(ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) -> Outcome + 'a) -> Self {
        Self { kind: Kind::Host(Box::new(apply)), diagonal: None }
    }

    /// A function of blocks on the GPU, where the solve then runs.
    ///
    /// Calls made on the device that it is given are queued behind the solver's own, without waiting. It may be called
    /// a few more times after the last column has stopped.
    pub fn resident(apply: impl FnMut(&Device, &DeviceArray<f64>, &mut DeviceArray<f64>) -> Outcome + 'a) -> Self {
        Self { kind: Kind::Resident(Box::new(apply)), diagonal: None }
    }

    /// Gives the diagonal for Jacobi preconditioning, which a function cannot tell. For a matrix it replaces the
    /// matrix's own as the preconditioner.
    #[must_use]
    pub fn with_diagonal(self, diagonal: &'a [f64]) -> Self {
        Self { diagonal: Some(diagonal), ..self }
    }

    pub(super) fn matrix(&self) -> Option<&'a Matrix> {
        match self.kind {
            Kind::Matrix(matrix) => Some(matrix),
            Kind::Host(_) | Kind::Resident(_) => None,
        }
    }
}

impl<'a> From<&'a Matrix> for Operator<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        Self { kind: Kind::Matrix(matrix), diagonal: None }
    }
}

impl fmt::Debug for Operator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            Kind::Matrix(_) => "Operator(matrix)",
            Kind::Host(_) => "Operator(host function)",
            Kind::Resident(_) => "Operator(resident function)",
        })
    }
}
