//! The options of a solve, their validation, and the loop.

use std::time::Instant;

use super::iteration::{Coefficients, Finished, Iteration, Problem};
use super::matrix::power_of_two;
use super::operator::Kind;
use super::product::Product;
use super::tuning::{self, LONGEST_INTERVAL};
use super::{Error, Matrix, Operator, Solution, Trace};
use crate::ndarray::{ArrayRef, ArrayView2, ArrayViewD, Axis, Dimension, s};
use crate::runtime::{Location, with_standard_floats};
use crate::{Device, Policy};

/// The default limit on iterations, for each row.
const ITERATIONS_PER_ROW: usize = 20;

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

/// The right-hand side and the guess, each with two axes.
#[derive(Clone, Copy)]
struct Blocks<'a> {
    b: ArrayView2<'a, f64>,
    guess: Option<ArrayView2<'a, f64>>,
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

    /// The iterations, from 1 to 64, between the host's checks of whether all columns have stopped. It changes no result.
    ///
    /// The default is 1 on the CPU. On a GPU, where each check is a wait, it is longer for a smaller problem.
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
            with_standard_floats(|| self.locate_and_run(device, operator.into(), b.view().into_dyn()))?;
        let x = x.into_shape_with_order(b.raw_dim()).expect("the solution is row-major, and as large as b");
        Ok(Solution { x, columns, placement, iteration_time })
    }

    fn locate_and_run(
        &self,
        device: &Device,
        operator: Operator<'_>,
        b: ArrayViewD<'_, f64>,
    ) -> Result<Solution, Error> {
        let blocks = self.validate(&operator, b.view())?;
        let matrix = match operator.kind {
            Kind::Matrix(matrix) => matrix,
            Kind::Host(_) => return self.run(device, Location::Host, operator, blocks),
            Kind::Resident(_) => return self.run(device, Location::Device, operator, blocks),
        };
        let diagonal = operator.diagonal;
        let run = |location| self.run(device, location, Operator { kind: Kind::Matrix(matrix), diagonal }, blocks);
        let bytes = tuning::iteration_bytes(blocks.b.nrows(), blocks.b.ncols(), matrix.entries());
        match run(tuning::location(device, bytes)?) {
            Err(Error::Runtime(crate::Error::GpuOutOfMemory { .. })) if device.policy() == Policy::Auto => {
                run(Location::Host)
            }
            outcome => outcome,
        }
    }

    fn run(
        &self,
        device: &Device,
        location: Location,
        operator: Operator<'_>,
        Blocks { b, guess }: Blocks<'_>,
    ) -> Result<Solution, Error> {
        let rows = b.nrows();
        let columns = b.ncols();
        let matrix = operator.matrix();
        let diagonal = self.jacobi.then(|| preconditioner(&operator, rows)).transpose()?;
        let matrix_exponent = matrix.map_or(0, |matrix| matrix.exponent);
        // The iterations use the matrix divided by a power of two, so their α is too large by that power. A
        // preconditioner that is the matrix's own diagonal is divided alike, which cancels it.
        let has_own_preconditioner = self.jacobi && operator.diagonal.is_none();
        let alpha_factor = if has_own_preconditioner { 1.0 } else { power_of_two(-matrix_exponent) };

        let bytes = tuning::iteration_bytes(rows, columns, matrix.map_or(0, Matrix::entries));
        if location == Location::Device {
            device.check_gpu_compiler()?;
        }
        // A solve chooses its location once, where `Auto` would weigh every call on the host afresh.
        let device = &if location == Location::Host { device.without_streaming() } else { device.clone() };
        let width = if matrix.is_some() { tuning::padded_width(location, columns) } else { columns };
        let guess = guess.as_ref().map(|guess| guess.view());
        let problem =
            Problem { b: b.view(), guess, location, width, diagonal, matrix_exponent, tolerance: self.tolerance };
        let product = Product::new(device, location, width, operator.kind)?;
        let mut iteration = Iteration::start(device, product, &problem)?;

        // The α and β of every iteration between two convergence checks.
        let interval = self.check_interval.unwrap_or(tuning::check_interval(location, bytes));
        let mut steps = (0..interval).map(|_| Coefficients::new(device, &problem)).collect::<Result<Vec<_>, _>>()?;
        let mut traces = vec![Trace::default(); if self.traces { columns } else { 0 }];
        let mut remaining = self.max_iterations.unwrap_or(ITERATIONS_PER_ROW * rows);
        let start = Instant::now();
        while remaining > 0 && iteration.is_running()? {
            steps.truncate(remaining);
            remaining -= steps.len();
            let mut advance = |device: &Device| steps.iter_mut().try_for_each(|step| iteration.step(device, step));
            match location {
                Location::Host => advance(device)?,
                Location::Device => device.deferred(advance)?,
            }
            if self.traces {
                extend_traces(&mut traces, &steps, alpha_factor)?;
            }
        }
        let iteration_time = start.elapsed();

        let Finished { x, columns: mut reports, placement } = iteration.finish(device, &problem)?;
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

    /// The right-hand side and the guess, if they suit the operator and the tolerance is usable.
    fn validate<'b>(&'b self, operator: &Operator<'_>, b: ArrayViewD<'b, f64>) -> Result<Blocks<'b>, Error> {
        if !(self.tolerance >= 0.0 && self.tolerance.is_finite()) {
            return Err(Error::Tolerance { tolerance: self.tolerance });
        }
        let block = as_block(b.clone())?;
        let rows = operator.matrix().map_or(block.nrows(), Matrix::size);
        expect_shape("the right-hand side", b.shape(), &[&[rows], &b.shape()[1..]].concat())?;
        let Some(guess) = &self.guess else { return Ok(Blocks { b: block, guess: None }) };
        expect_shape("the guess", guess.shape(), b.shape())?;
        Ok(Blocks { b: block, guess: Some(as_block(guess.view())?) })
    }
}

/// Adds the coefficients of some iterations to each column's trace.
fn extend_traces(traces: &mut [Trace], steps: &[Coefficients], alpha_factor: f64) -> Result<(), Error> {
    for step in steps {
        let alpha = step.alpha.read()?;
        let beta = step.beta.read()?;
        for (column, trace) in traces.iter_mut().enumerate() {
            trace.alpha.push(alpha[column] * alpha_factor);
            trace.beta.push(beta[column]);
        }
    }
    Ok(())
}

/// The diagonal to precondition by, if it is positive and finite.
fn preconditioner<'a>(operator: &Operator<'a>, rows: usize) -> Result<&'a [f64], Error> {
    // A matrix stores its own diagonal divided by 2 to some power.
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
