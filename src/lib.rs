//! Ready-made row programs, generated from the declarations in `programs/`.
//!
//! Each is a module with the same shape as those that `rowjet-codegen` makes from your own declarations.
//!
//! ```
//! use rowjet::{Device, Policy, marginal_slope};
//!
//! let device = Device::new(Policy::Auto)?;
//! let inputs = marginal_slope::Inputs {
//!     q0: [-0.6, f64::NEG_INFINITY],
//!     q1: [0.5, 0.2],
//!     qd: [1.1, 0.9],
//!     slope: 0.4,
//!     weight: 1.0,
//!     event: [1.0, 0.0],
//!     z: [0.3, -1.2],
//!     cov: 0.6,
//!     scale: 0.7,
//! };
//! let out = inputs.order2(&device)?;
//! assert!((out.value[0] - 0.6241028976764678).abs() < 1e-14);
//! assert_eq!(out.hessian(0, 3)[1], 0.0);
//! # Ok::<(), rowjet::Error>(())
//! ```

// This also shows that generated code can be included under it.
#![deny(unsafe_code)]

pub mod cells;
pub mod cg;

#[cfg(feature = "flexible")]
pub use cells::programs::flexible_survival;

/// ```
/// use rowjet::fit::Solver;
/// use rowjet::{Binding, Device, Policy, poisson};
///
/// // An intercept and a group, whose mean count is three times the others'.
/// let x = [[1.0, 0.0], [1.0, 0.0], [1.0, 1.0], [1.0, 1.0]];
/// let model = poisson::Bindings { eta: Binding::linear(&x, 0), count: [1.0, 3.0, 4.0, 8.0] }.model()?;
/// let solution = Solver::new().solve(&Device::new(Policy::Auto)?, &model)?;
/// assert!(solution.converged());
/// assert!((solution.coefficients[1].exp() - 3.0).abs() < 1e-5);
/// # Ok::<(), rowjet::fit::Error>(())
/// ```
#[cfg(feature = "fit")]
#[doc(inline)]
pub use rowjet_fit as fit;
pub use rowjet_runtime as runtime;
pub use rowjet_runtime::{Binding, Device, DeviceArray, Error, Model, Policy, Reduce, ndarray};

rowjet_runtime::include_programs!();

/// The programs at the top of this crate, for [calls by name](runtime::by_name).
pub const PROGRAMS: &[runtime::by_name::Program] = rowjet_runtime::list_programs!();
