//! The state of a solve, and the calls that start, advance and finish it. All arithmetic is in the programs.

use super::product::Product;
use super::programs::{
    cg_update_r, cg_update_xp, choose_scale, conclude_step, first_direction, first_state, last_state, magnitude,
    reciprocal, restore_scale, scaled_square, solution, step_length, subtract_product,
};
use super::site::{Buffer, Site};
use super::{Column, Error, Stop};
use crate::Device;
use crate::ndarray::{ArrayD, ArrayView2};
use crate::runtime::{Placement, Reduce};

// The states of `programs/cg/solver.rs`.
const RUNNING: u32 = 0;
const CONVERGED: u32 = 1;

type Numbers = Buffer<'static, f64>;

/// A checked problem.
pub struct Problem<'a> {
    pub b: ArrayView2<'a, f64>,
    pub guess: Option<ArrayView2<'a, f64>>,
    /// The columns to store: those of `b`, and then zeros.
    pub width: usize,
    /// The preconditioner.
    pub diagonal: Option<&'a [f64]>,
    /// The product is the caller's operator divided by 2 to this power.
    pub matrix_exponent: i32,
    pub tolerance: f64,
}

pub struct Iteration<'a> {
    product: Product<'a>,
    /// Where the last product ran. As the heaviest pass, it has the most threads.
    placement: Option<Placement>,
    matrix_exponent: f64,
    weights: Numbers,
    guess: Numbers,
    /// The correction to the guess.
    x: Numbers,
    r: Numbers,
    p: Numbers,
    ap: Numbers,
    columns: Columns,
}

/// What each column carries. The programs that use a field say what it holds.
struct Columns {
    state: Buffer<'static, u32>,
    active: Buffer<'static, bool>,
    iterations: Buffer<'static, usize>,
    curvature: Numbers,
    sums: Numbers,
    square: Numbers,
    rho: Numbers,
    goal: Numbers,
    exponent: Numbers,
    factors: Numbers,
    b_square: Numbers,
    b_norm: Numbers,
}

/// Each column's α and β in one iteration.
pub struct Coefficients {
    pub alpha: Numbers,
    pub beta: Numbers,
}

impl<'a> Iteration<'a> {
    /// Puts the problem at the site, and finds the first residual and direction.
    pub fn start(site: &Site, product: Product<'a>, problem: &Problem<'_>) -> Result<Self, Error> {
        let (device, width) = (&site.device, problem.width);
        let block = || site.block(&[problem.b.nrows(), width]);
        let mut this = Self {
            product,
            placement: None,
            matrix_exponent: problem.matrix_exponent.into(),
            weights: problem.diagonal.map_or_else(|| site.scalar(1.0), |diagonal| reciprocals(site, diagonal))?,
            guess: problem.guess.map_or_else(|| site.scalar(0.0), |guess| site.copy(guess, width))?,
            x: block()?,
            r: site.copy(problem.b, width)?,
            p: block()?,
            ap: block()?,
            columns: Columns::new(site, width)?,
        };
        let Self { product, matrix_exponent, weights, guess, r, p, ap, columns, .. } = &mut this;
        let sum = Reduce::SUM.per_column();

        columns.choose_scale(site, r, width)?;
        let b_exponent = columns.exponent.to_vec()?;
        let out = &mut scaled_square::Order0 { value: columns.b_square.write() };
        scaled_square::Inputs { b: r.read(), factors: columns.factors.read() }.order0_reduced_into(device, sum, out)?;
        if problem.guess.is_some() {
            product.apply_dot(device, guess, ap, &mut columns.curvature)?;
            subtract_product::Inputs { r: r.write(), product: ap.read(), matrix_exponent: *matrix_exponent }
                .order0(device)?;
            columns.choose_scale(site, r, width)?;
        }

        first_direction::Inputs { r: r.write(), p: p.write(), weight: weights.read(), factors: columns.factors.read() }
            .order0_reduced_into(device, sum, &mut first_direction::Order0 { value: columns.sums.write() })?;
        first_state::Inputs {
            state: columns.state.write(),
            square: columns.square.write(),
            rho: columns.rho.write(),
            goal: columns.goal.write(),
            sums: columns.sums.read(),
            exponent: columns.exponent.read(),
            b_square: columns.b_square.read(),
            b_exponent,
            tolerance: problem.tolerance,
        }
        .order0_into(device, &mut first_state::Order0 { value: columns.b_norm.write() })?;
        Ok(this)
    }

    /// One iteration of every column that is still running. Nothing here needs the host to see a result.
    pub fn step(&mut self, device: &Device, Coefficients { alpha, beta }: &mut Coefficients) -> Result<(), Error> {
        let Self { product, placement, weights, x, r, p, ap, columns, .. } = self;
        let Columns { state, active, iterations, curvature, sums, square, rho, goal, .. } = columns;
        let weight = weights.read();

        *placement = Some(product.apply_dot(device, p, ap, curvature)?);
        step_length::Inputs {
            alpha: alpha.write(),
            active: active.write(),
            state: state.write(),
            rho: rho.read(),
            curvature: curvature.read(),
        }
        .order0(device)?;
        cg_update_r::Inputs { r: r.write(), ap: ap.read(), weight, alpha: alpha.read(), active: active.read() }
            .order0_reduced_into(device, Reduce::SUM.per_column(), &mut cg_update_r::Order0 { value: sums.write() })?;
        conclude_step::Inputs {
            beta: beta.write(),
            active: active.write(),
            state: state.write(),
            iterations: iterations.write(),
            square: square.write(),
            rho: rho.write(),
            sums: sums.read(),
            goal: goal.read(),
        }
        .order0(device)?;
        let (alpha, beta, active) = (alpha.read(), beta.read(), active.read());
        cg_update_xp::Inputs { x: x.write(), p: p.write(), r: r.read(), weight, alpha, beta, active }.order0(device)?;
        Ok(())
    }

    pub fn is_running(&self) -> Result<bool, Error> {
        Ok(self.columns.state.to_vec()?.contains(&RUNNING))
    }

    /// The solution and its columns, padding included.
    pub fn finish(self, site: &Site, width: usize) -> Result<(ArrayD<f64>, Vec<Column>, Placement), Error> {
        let Self { placement, matrix_exponent, guess, mut x, mut columns, .. } = self;
        let (device, b_square) = (&site.device, columns.b_square.read());
        let (mut residual_norm, mut overflows) = (site.zeros(&[width])?, site.zeros(&[width])?);
        restore_scale::Inputs {
            residual_norm: residual_norm.write(),
            square: columns.square.read(),
            exponent: columns.exponent.read(),
            b_square,
            matrix_exponent,
        }
        .order0_into(device, &mut restore_scale::Order0 { value: columns.factors.write() })?;
        let last = solution::Inputs { x: x.write(), guess: guess.read(), factors: columns.factors.read(), b_square }
            .order0_reduced_into(
                device,
                Reduce::MAX.per_column(),
                &mut solution::Order0 { value: overflows.write() },
            )?;
        last_state::Inputs { state: columns.state.write(), overflows: overflows.read() }.order0(device)?;

        let (states, iterations) = (columns.state.to_vec()?, columns.iterations.to_vec()?);
        let (rhs_norms, residual_norms) = (columns.b_norm.to_vec()?, residual_norm.to_vec()?);
        let column = |c: usize| Column {
            stop: match states[c] {
                RUNNING => Stop::IterationLimit,
                CONVERGED => Stop::Converged,
                _ => Stop::Breakdown,
            },
            iterations: iterations[c],
            rhs_norm: rhs_norms[c],
            residual_norm: residual_norms[c],
            trace: None,
        };
        Ok((x.into_host()?, (0..width).map(column).collect(), placement.unwrap_or(last)))
    }
}

impl Columns {
    fn new(site: &Site, width: usize) -> Result<Self, Error> {
        let numbers = || site.zeros(&[width]);
        Ok(Self {
            state: site.zeros(&[width])?,
            active: site.zeros(&[width])?,
            iterations: site.zeros(&[width])?,
            curvature: numbers()?,
            sums: site.zeros(&[width, 2])?,
            square: numbers()?,
            rho: numbers()?,
            goal: numbers()?,
            exponent: numbers()?,
            factors: site.zeros(&[width, 3])?,
            b_square: numbers()?,
            b_norm: numbers()?,
        })
    }

    /// Sets `exponent` and `factors` to suit a block.
    fn choose_scale(&mut self, site: &Site, block: &Numbers, width: usize) -> Result<(), Error> {
        let mut largest = site.zeros(&[width])?;
        let out = &mut magnitude::Order0 { value: largest.write() };
        magnitude::Inputs { x: block.read() }.order0_reduced_into(&site.device, Reduce::MAX.per_column(), out)?;
        choose_scale::Inputs { exponent: self.exponent.write(), largest: largest.read() }
            .order0_into(&site.device, &mut choose_scale::Order0 { value: self.factors.write() })?;
        Ok(())
    }
}

impl Coefficients {
    pub fn new(site: &Site, width: usize) -> Result<Self, Error> {
        Ok(Self { alpha: site.zeros(&[width])?, beta: site.zeros(&[width])? })
    }
}

fn reciprocals(site: &Site, diagonal: &[f64]) -> Result<Numbers, crate::Error> {
    let mut weights = site.block(&[diagonal.len()])?;
    reciprocal::Inputs { diagonal }.order0_into(&site.device, &mut reciprocal::Order0 { value: weights.write() })?;
    Ok(weights)
}
