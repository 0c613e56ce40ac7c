//! The options of a solve, their checks, and the loop.

use std::time::Instant;

use super::iteration::{Coefficients, Iteration, Problem};
use super::matrix::power_of_two;
use super::operator::Kind;
use super::product::Product;
use super::site::Site;
use super::{Error, Matrix, Operator, Solution, Trace};
use crate::Device;
use crate::ndarray::{ArrayRef, ArrayView2, ArrayViewD, Axis, Dimension, s};

/// The most iterations that are queued on a GPU between looks at the columns' states.
const LONGEST_INTERVAL: usize = 64;

/// The options of a solve. Each has a default, and one solver serves any number of solves.
#[derive(Clone, Debug)]
#[must_use]
pub struct Solver<'a> {
    tolerance: f64,
    max_iterations: Option<usize>,
    guess: Option<ArrayViewD<'a, f64>>,
    jacobi: bool,
    traces: bool,
    check_interval: Option<usize>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self { tolerance: 1e-8, max_iterations: None, guess: None, jacobi: false, traces: false, check_interval: None }
    }
}

impl Solver<'_> {
    /// A solver with the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// A column stops when ‖r‖ ≤ `tolerance`·‖b‖. The default is 1e-8, and anything from 0 to 1e-100 acts as 1e-100.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations for any column. The default is 20 times the number of rows.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Where to start, in place of zero. It has the shape of the right-hand side.
    pub fn guess<D: Dimension>(self, guess: &ArrayRef<f64, D>) -> Solver<'_> {
        let Self { tolerance, max_iterations, jacobi, traces, check_interval, .. } = self;
        Solver { tolerance, max_iterations, guess: Some(guess.view().into_dyn()), jacobi, traces, check_interval }
    }

    /// Whether to precondition by the diagonal. The test for stopping stays on the residual itself.
    pub fn jacobi(self, jacobi: bool) -> Self {
        Self { jacobi, ..self }
    }

    /// Whether to record each column's α and β.
    pub fn traces(self, traces: bool) -> Self {
        Self { traces, ..self }
    }

    /// The iterations, from 1 to 64, between the host's looks at whether all columns have stopped. It changes no result.
    ///
    /// The default is 1 on the CPU. On a GPU, where each look is a wait, it is longer for a smaller problem.
    pub fn check_interval(self, iterations: usize) -> Self {
        Self { check_interval: Some(iterations.clamp(1, LONGEST_INTERVAL)), ..self }
    }

    /// Solves AX = B, where `b` is a vector or an m × t block of any layout.
    ///
    /// A column that does not converge is not an error: look at [`Solution::columns`].
    pub fn solve<'o, D: Dimension>(
        &self,
        device: &Device,
        operator: impl Into<Operator<'o>>,
        b: &ArrayRef<f64, D>,
    ) -> Result<Solution<D>, Error> {
        let Solution { x, columns, placement, iteration_time } =
            self.run(device, operator.into(), b.view().into_dyn())?;
        let x = x.into_shape_with_order(b.raw_dim()).expect("the solution is row-major, and as large as b");
        Ok(Solution { x, columns, placement, iteration_time })
    }

    fn run(&self, device: &Device, operator: Operator<'_>, b: ArrayViewD<'_, f64>) -> Result<Solution, Error> {
        let (b, guess) = self.check(&operator, b)?;
        let ((rows, columns), matrix) = (b.dim(), operator.matrix());
        let diagonal = self.jacobi.then(|| preconditioner(&operator, rows)).transpose()?;
        let matrix_exponent = matrix.map_or(0, |matrix| matrix.exponent);
        // The matrix's own diagonal is scaled with it, and then α is the caller's already.
        let alpha_factor = power_of_two(if self.jacobi && operator.diagonal.is_none() { 0 } else { -matrix_exponent });

        // An iteration makes ten passes over a block, and gathers a row of one for each entry.
        let bytes = (10 * rows + matrix.map_or(0, Matrix::entries)).saturating_mul(8 * columns);
        let site = match operator.kind {
            Kind::Matrix(_) => Site::choose(device, bytes)?,
            Kind::Host(_) => Site::host(device)?,
            Kind::Resident(_) => Site::gpu(device)?,
        };
        let width = if matrix.is_some() { site.padded(columns) } else { columns };
        let problem = Problem { b, guess, width, diagonal, matrix_exponent, tolerance: self.tolerance };
        let mut iteration = Iteration::start(&site, Product::new(&site, operator.kind, width)?, &problem)?;

        // A look idles the GPU for as long as it takes to move 200 MB, which this keeps under 1% of the work. But an
        // iteration after the last column stops is wasted.
        let interval = if site.resident { ((32 << 30) / bytes.max(1)).clamp(2, LONGEST_INTERVAL / 2) } else { 1 };
        let steps = (0..self.check_interval.unwrap_or(interval)).map(|_| Coefficients::new(&site, width));
        let mut steps = steps.collect::<Result<Vec<_>, _>>()?;
        let mut traces = vec![Trace::default(); if self.traces { columns } else { 0 }];
        let mut remaining = self.max_iterations.unwrap_or(20 * rows);
        let start = Instant::now();
        while remaining > 0 && iteration.is_running()? {
            steps.truncate(remaining);
            remaining -= steps.len();
            site.device.deferred(|device| steps.iter_mut().try_for_each(|step| iteration.step(device, step)))?;
            for Coefficients { alpha, beta } in steps.iter().filter(|_| self.traces) {
                for ((trace, alpha), beta) in traces.iter_mut().zip(alpha.to_vec()?).zip(beta.to_vec()?) {
                    trace.alpha.push(alpha * alpha_factor);
                    trace.beta.push(beta);
                }
            }
        }
        let iteration_time = start.elapsed();

        let (x, mut reports, placement) = iteration.finish(&site, width)?;
        reports.truncate(columns);
        for (report, mut trace) in reports.iter_mut().zip(traces) {
            trace.alpha.truncate(report.iterations);
            trace.beta.truncate(report.iterations);
            report.trace = Some(trace);
        }
        let x = x.slice_move(s![.., ..columns]);
        let x = if width == columns { x } else { x.as_standard_layout().into_owned() };
        Ok(Solution { x, columns: reports, placement, iteration_time })
    }

    /// The right-hand side and the guess as blocks, if they and the tolerance are fit for the operator.
    fn check<'b>(
        &'b self,
        operator: &Operator<'_>,
        b: ArrayViewD<'b, f64>,
    ) -> Result<(ArrayView2<'b, f64>, Option<ArrayView2<'b, f64>>), Error> {
        if !(self.tolerance >= 0.0 && self.tolerance.is_finite()) {
            return Err(Error::Tolerance { tolerance: self.tolerance });
        }
        let block = as_block(b.clone())?;
        let rows = operator.matrix().map_or(block.nrows(), Matrix::size);
        expect_shape("the right-hand side", b.shape(), &[&[rows], &b.shape()[1..]].concat())?;
        let Some(guess) = &self.guess else { return Ok((block, None)) };
        expect_shape("the guess", guess.shape(), b.shape())?;
        Ok((block, Some(as_block(guess.view())?)))
    }
}

/// The diagonal to precondition by, if it is fit for that.
fn preconditioner<'a>(operator: &Operator<'a>, rows: usize) -> Result<&'a [f64], Error> {
    let (diagonal, exponent) = match (operator.diagonal, operator.matrix()) {
        (Some(diagonal), _) => (diagonal, 0),
        (None, Some(matrix)) => (&matrix.diagonal[..], matrix.exponent),
        (None, None) => return Err(Error::NoDiagonal),
    };
    expect_shape("the diagonal", &[diagonal.len()], &[rows])?;
    match diagonal.iter().position(|value| !(*value > 0.0 && value.is_finite())) {
        Some(row) => Err(Error::Diagonal { row, value: diagonal[row] * power_of_two(exponent) }),
        None => Ok(diagonal),
    }
}

fn as_block(array: ArrayViewD<'_, f64>) -> Result<ArrayView2<'_, f64>, Error> {
    let axes = array.ndim();
    let array = if axes == 1 { array.insert_axis(Axis(1)) } else { array };
    array.into_dimensionality().map_err(|_| Error::Axes { axes })
}

fn expect_shape(name: &'static str, shape: &[usize], expected: &[usize]) -> Result<(), Error> {
    match shape == expected {
        true => Ok(()),
        false => Err(Error::Shape { name, shape: shape.to_vec(), expected: expected.to_vec() }),
    }
}
