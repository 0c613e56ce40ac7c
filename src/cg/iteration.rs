//! The state of a solve, and the calls that start, advance and finish it. All arithmetic is in the programs.

use super::product::{Block, Product};
use super::programs::{
    cg_update_r, cg_update_xp, choose_scale, conclude_step, first_direction, first_state, last_state, magnitude,
    reciprocal, residual_scales, restore_scale, scaled, scaled_square, solution, step_length, subtract_product,
    true_residual, update_residual,
};
use super::{Column, Error, Stop};
use crate::Device;
use crate::ndarray::{ArrayD, ArrayView2, s};
use crate::runtime::{Array, Location, Placement, Reduce};

// The states of `programs/cg/solver.rs`.
const RUNNING: u32 = 0;
const CONVERGED: u32 = 1;
const INACCURATE: u32 = 3;

/// A problem that has been validated.
pub struct Problem<'a> {
    pub b: ArrayView2<'a, f64>,
    pub guess: Option<ArrayView2<'a, f64>>,
    /// Where the solve keeps its arrays.
    pub location: Location,
    /// The columns to store: those of `b`, and on the host perhaps some of zeros after them.
    pub width: usize,
    /// The preconditioner.
    pub diagonal: Option<&'a [f64]>,
    /// The product is the caller's operator divided by 2 to this power.
    pub matrix_exponent: i32,
    pub tolerance: f64,
}

pub struct Iteration<'a> {
    product: Product<'a>,
    /// Where the last product ran. As the heaviest call, it has the most threads.
    placement: Option<Placement>,
    matrix_exponent: f64,
    /// The reciprocals of the preconditioner.
    weights: Array<f64>,
    guess: Array<f64>,
    /// The correction to the guess.
    x: Array<f64>,
    r: Array<f64>,
    p: Block,
    ap: Block,
    columns: Columns,
}

/// What each column carries. The programs that use a field say what it holds.
struct Columns {
    state: Array<u32>,
    active: Array<bool>,
    iterations: Array<usize>,
    curvature: Array<f64>,
    sums: Array<f64>,
    square: Array<f64>,
    rho: Array<f64>,
    goal: Array<f64>,
    exponent: Array<f64>,
    factors: Array<f64>,
    b_square: Array<f64>,
    b_exponent: Array<f64>,
    b_norm: Array<f64>,
}

/// Each column's α and β in one iteration.
pub struct Coefficients {
    pub alpha: Array<f64>,
    pub beta: Array<f64>,
}

/// The end of a solve. Any columns of padding are still there.
pub struct Finished {
    pub x: ArrayD<f64>,
    pub columns: Vec<Column>,
    pub placement: Placement,
}

impl<'a> Iteration<'a> {
    /// Copies the problem to its location, and finds the first residual and direction.
    pub fn start(device: &Device, product: Product<'a>, problem: &Problem<'_>) -> Result<Self, Error> {
        let shape = [problem.b.nrows(), problem.width];
        // Even one number is copied, because an operand on the host would make each call wait for the GPU.
        let scalar = |number: f64| Array::copy_of(device, problem.location, &number);
        let mut iteration = Self {
            p: product.multiplicand(device, problem.location, shape)?,
            ap: product.result(device, problem.location, shape)?,
            product,
            placement: None,
            matrix_exponent: problem.matrix_exponent.into(),
            weights: problem.diagonal.map_or_else(|| scalar(1.0), |diagonal| reciprocals(device, problem, diagonal))?,
            guess: problem.guess.map_or_else(|| scalar(0.0), |guess| padded_copy(device, problem, guess))?,
            x: Array::zeros(device, problem.location, &shape)?,
            r: padded_copy(device, problem, problem.b)?,
            columns: Columns::new(device, problem)?,
        };
        iteration.find_first_direction(device, problem)?;
        Ok(iteration)
    }

    fn find_first_direction(&mut self, device: &Device, problem: &Problem<'_>) -> Result<(), Error> {
        let columns = &mut self.columns;
        let sum = Reduce::SUM.per_column();

        columns.choose_scale(device, &self.r)?;
        columns.b_exponent = Array::copy_of(device, Location::Host, &columns.exponent)?;
        columns.b_square = columns.scaled_square(device, &self.r)?;
        if problem.guess.is_some() {
            scaled::Inputs { x: &self.guess, factors: [1.0; 3] }
                .order0_into(device, &mut scaled::Order0 { value: self.p.view_mut()? })?;
            self.product.apply_dot(device, &mut self.p, &mut self.ap, &mut columns.curvature)?;
            subtract_product::Inputs {
                r: &mut self.r,
                product: self.ap.view()?,
                matrix_exponent: self.matrix_exponent,
            }
            .order0(device)?;
            columns.choose_scale(device, &self.r)?;
        }

        first_direction::Inputs {
            r: &mut self.r,
            p: self.p.view_mut()?,
            weight: &self.weights,
            factors: &columns.factors,
        }
        .order0_reduced_into(device, sum, &mut first_direction::Order0 { value: &mut columns.sums })?;
        first_state::Inputs {
            state: &mut columns.state,
            square: &mut columns.square,
            rho: &mut columns.rho,
            goal: &mut columns.goal,
            sums: &columns.sums,
            exponent: &columns.exponent,
            b_square: &columns.b_square,
            b_exponent: &columns.b_exponent,
            tolerance: problem.tolerance,
        }
        .order0_into(device, &mut first_state::Order0 { value: &mut columns.b_norm })?;
        Ok(())
    }

    /// One iteration of every column that is still running. Nothing here needs the host to see a result.
    pub fn step(&mut self, device: &Device, coefficients: &mut Coefficients) -> Result<(), Error> {
        let curvature = &mut self.columns.curvature;
        self.placement = Some(self.product.apply_dot(device, &mut self.p, &mut self.ap, curvature)?);
        self.update_residual(device, coefficients)?;

        let columns = &mut self.columns;
        conclude_step::Inputs {
            alpha: &mut coefficients.alpha,
            beta: &mut coefficients.beta,
            active: &mut columns.active,
            state: &mut columns.state,
            iterations: &mut columns.iterations,
            square: &mut columns.square,
            rho: &mut columns.rho,
            curvature: &columns.curvature,
            sums: &columns.sums,
            goal: &columns.goal,
        }
        .order0(device)?;
        cg_update_xp::Inputs {
            x: &mut self.x,
            p: self.p.view_mut()?,
            r: &self.r,
            weight: &self.weights,
            alpha: &coefficients.alpha,
            beta: &coefficients.beta,
            active: &columns.active,
        }
        .order0(device)?;
        Ok(())
    }

    /// Moves R by the step that the curvature gives, and sums its terms.
    ///
    /// A GPU finds the step in every element, which costs it less than another launch. A CPU finds it once.
    fn update_residual(&mut self, device: &Device, coefficients: &mut Coefficients) -> Result<(), Error> {
        let Columns { state, rho, curvature, active, sums, .. } = &mut self.columns;
        let sum = Reduce::SUM.per_column();
        let ap = self.ap.view()?;
        let weight = &self.weights;
        if self.r.location() == Location::Device {
            update_residual::Inputs { r: &mut self.r, ap, weight, state: &*state, rho: &*rho, curvature: &*curvature }
                .order0_reduced_into(device, sum, &mut update_residual::Order0 { value: sums })?;
            return Ok(());
        }
        let alpha = &mut coefficients.alpha;
        step_length::Inputs {
            alpha: &mut *alpha,
            active: &mut *active,
            state: &*state,
            rho: &*rho,
            curvature: &*curvature,
        }
        .order0(device)?;
        cg_update_r::Inputs { r: &mut self.r, ap, weight, alpha: &*alpha, active: &*active }.order0_reduced_into(
            device,
            sum,
            &mut cg_update_r::Order0 { value: sums },
        )?;
        Ok(())
    }

    /// Whether any column has not stopped. On a GPU this waits for the iterations so far.
    pub fn is_running(&self) -> Result<bool, Error> {
        Ok(self.columns.state.read()?.iter().any(|&state| state == RUNNING))
    }

    /// Undoes the scaling, adds the guess, checks the solution against b, and brings everything to the host.
    pub fn finish(mut self, device: &Device, problem: &Problem<'_>) -> Result<Finished, Error> {
        let columns = &mut self.columns;
        let mut residual_norm = columns.zeros(device)?;
        let mut overflows = columns.zeros(device)?;
        restore_scale::Inputs {
            residual_norm: &mut residual_norm,
            square: &columns.square,
            exponent: &columns.exponent,
            b_square: &columns.b_square,
            matrix_exponent: self.matrix_exponent,
        }
        .order0_into(device, &mut restore_scale::Order0 { value: &mut columns.factors })?;
        let out = &mut solution::Order0 { value: &mut overflows };
        let last_placement = solution::Inputs {
            x: &mut self.x,
            guess: &self.guess,
            factors: &columns.factors,
            b_square: &columns.b_square,
        }
        .order0_reduced_into(device, Reduce::MAX.per_column(), out)?;

        self.find_true_residual(device, problem)?;
        let columns = &mut self.columns;
        columns.choose_scale(device, &self.r)?;
        let mut true_residual_norm = columns.zeros(device)?;
        last_state::Inputs {
            square: columns.scaled_square(device, &self.r)?,
            state: &mut columns.state,
            overflows: &overflows,
            exponent: &columns.exponent,
            b_square: &columns.b_square,
            b_exponent: &columns.b_exponent,
            tolerance: problem.tolerance,
        }
        .order0_into(device, &mut last_state::Order0 { value: &mut true_residual_norm })?;

        let states = columns.state.read()?;
        let iterations = columns.iterations.read()?;
        let rhs_norms = columns.b_norm.read()?;
        let residual_norms = residual_norm.read()?;
        let true_residual_norms = true_residual_norm.read()?;
        let report = |column: usize| Column {
            stop: match states[column] {
                RUNNING => Stop::IterationLimit,
                CONVERGED => Stop::Converged,
                INACCURATE => Stop::Inaccurate,
                _ => Stop::Breakdown,
            },
            iterations: iterations[column],
            rhs_norm: rhs_norms[column],
            residual_norm: residual_norms[column],
            true_residual_norm: true_residual_norms[column],
            trace: None,
        };
        Ok(Finished {
            x: self.x.into_host()?,
            columns: (0..states.len()).map(report).collect(),
            placement: self.placement.unwrap_or(last_placement),
        })
    }

    /// Replaces R by B − AX, with each column divided by the power of two that suits its b.
    fn find_true_residual(&mut self, device: &Device, problem: &Problem<'_>) -> Result<(), Error> {
        let columns = &mut self.columns;
        let mut b_factors = Array::zeros(device, problem.location, columns.factors.shape())?;
        residual_scales::Inputs {
            b_factors: &mut b_factors,
            b_exponent: &columns.b_exponent,
            matrix_exponent: self.matrix_exponent,
        }
        .order0_into(device, &mut residual_scales::Order0 { value: &mut columns.factors })?;
        scaled::Inputs { x: &self.x, factors: &columns.factors }
            .order0_into(device, &mut scaled::Order0 { value: self.p.view_mut()? })?;
        self.product.apply_dot(device, &mut self.p, &mut self.ap, &mut columns.curvature)?;

        // The old block is freed first, so that a solve never holds a fifth.
        self.r = columns.zeros(device)?;
        self.r = padded_copy(device, problem, problem.b)?;
        true_residual::Inputs { r: &mut self.r, product: self.ap.view()?, b_factors: &b_factors }.order0(device)?;
        Ok(())
    }
}

impl Columns {
    fn new(device: &Device, &Problem { location, width, .. }: &Problem<'_>) -> Result<Self, Error> {
        let numbers = || Array::zeros(device, location, &[width]);
        Ok(Self {
            state: Array::zeros(device, location, &[width])?,
            active: Array::zeros(device, location, &[width])?,
            iterations: Array::zeros(device, location, &[width])?,
            curvature: numbers()?,
            sums: Array::zeros(device, location, &[width, 2])?,
            square: numbers()?,
            rho: numbers()?,
            goal: numbers()?,
            exponent: numbers()?,
            factors: Array::zeros(device, location, &[width, 3])?,
            b_square: numbers()?,
            b_exponent: numbers()?,
            b_norm: numbers()?,
        })
    }

    /// One more number for each column.
    fn zeros(&self, device: &Device) -> Result<Array<f64>, crate::Error> {
        Array::zeros(device, self.state.location(), self.state.shape())
    }

    /// The squared norm of each column of a block, once it is multiplied by `factors`.
    fn scaled_square(&self, device: &Device, block: &Array<f64>) -> Result<Array<f64>, Error> {
        let mut square = self.zeros(device)?;
        let out = &mut scaled_square::Order0 { value: &mut square };
        let inputs = scaled_square::Inputs { b: block, factors: &self.factors };
        inputs.order0_reduced_into(device, Reduce::SUM.per_column(), out)?;
        Ok(square)
    }

    /// Sets `exponent` and `factors` to suit a block.
    fn choose_scale(&mut self, device: &Device, block: &Array<f64>) -> Result<(), Error> {
        let mut largest = self.zeros(device)?;
        let out = &mut magnitude::Order0 { value: &mut largest };
        magnitude::Inputs { x: block }.order0_reduced_into(device, Reduce::MAX.per_column(), out)?;
        choose_scale::Inputs { exponent: &mut self.exponent, largest: &largest }
            .order0_into(device, &mut choose_scale::Order0 { value: &mut self.factors })?;
        Ok(())
    }
}

impl Coefficients {
    pub fn new(device: &Device, problem: &Problem<'_>) -> Result<Self, Error> {
        let zeros = || Array::zeros(device, problem.location, &[problem.width]);
        Ok(Self { alpha: zeros()?, beta: zeros()? })
    }
}

/// A row-major copy of a block, with zeros in the columns from its own up to the problem's width.
fn padded_copy(device: &Device, problem: &Problem<'_>, block: ArrayView2<'_, f64>) -> Result<Array<f64>, crate::Error> {
    if problem.width == block.ncols() {
        return Array::copy_of(device, problem.location, &block);
    }
    let mut copy = Array::zeros(device, Location::Host, &[block.nrows(), problem.width])?.into_host()?;
    copy.slice_mut(s![.., ..block.ncols()]).assign(&block);
    Ok(copy.into())
}

fn reciprocals(device: &Device, problem: &Problem<'_>, diagonal: &[f64]) -> Result<Array<f64>, crate::Error> {
    let mut weights = Array::zeros(device, problem.location, &[diagonal.len()])?;
    reciprocal::Inputs { diagonal }.order0_into(device, &mut reciprocal::Order0 { value: &mut weights })?;
    Ok(weights)
}
