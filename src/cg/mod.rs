//! Conjugate gradients for a symmetric positive definite operator and a block of independent right-hand sides.
//!
//! A solve has the same bits on the GPU and on any number of threads, and a column has the same bits alone as in a
//! block.
//!
//! ```
//! use rowjet::cg::{Matrix, Solver, Stop};
//! use rowjet::ndarray::array;
//! use rowjet::{Device, Policy};
//!
//! // [[4, 1], [1, 3]], as its diagonal and the other entries in CSR form.
//! let matrix = Matrix::from_parts(&[4.0, 3.0], &[0, 1, 2], &[1, 0], &[1.0, 1.0])?;
//! let solution = Solver::new().jacobi(true).solve(&Device::new(Policy::Auto)?, &matrix, &array![1.0, 2.0])?;
//! assert_eq!(solution.columns[0].stop, Stop::Converged);
//! assert!((solution.x[1] - 7.0 / 11.0).abs() < 1e-15);
//! # Ok::<(), rowjet::cg::Error>(())
//! ```

mod bundles;
mod error;
mod iteration;
mod long_rows;
mod matrix;
mod operator;
mod product;
mod solution;
mod solver;
mod tuning;

mod programs {
    rowjet_runtime::include_programs!("cg_solver");
}

pub use error::Error;
pub use matrix::Matrix;
pub use operator::{Operator, OperatorError};
pub use solution::{Column, Solution, Stop, Trace};
pub use solver::Solver;
