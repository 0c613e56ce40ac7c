//! The staged pass, which serves every model and result that the fused pass does not.
//!
//! Let J be the Jacobian of all the variables' numbers, their *units*, by the coefficients. A pass has three stages:
//!
//! 1. It forms the variables, and their tangents J·u.
//! 2. It runs the program's kernels, as ordinary jobs, and stores what they give for each unit.
//! 3. It multiplies that by Jᵀ.
//!
//! A Hessian is Jᵀ·(H·J), taken a panel of dense columns at a time, and then once for the sparse coefficients. Only the
//! few [`operations`] are written for each device.

mod buckets;
mod cpu;
mod design;
#[cfg(feature = "cuda")]
pub(crate) mod gpu;
mod groups;
mod lists;
mod machine;
mod operations;
mod plan;
mod rows;
mod stages;
mod structure;

use std::sync::Arc;

pub(crate) use lists::Lists;
pub(crate) use operations::Item;
pub(crate) use plan::Plan;

use self::groups::Groups;
use self::machine::Machine;
use self::rows::Rows;
use self::stages::{Slots, Stages};
use self::structure::{Blocks, Structure};
use super::{HessianVector, Model, Order0, Order1, Pattern, Scores, SparseHessian, SparseOrder2};
use crate::array::host::zeroed;
use crate::base::{Error, Evaluated};
use crate::device::Device;

/// The most dense columns of a Hessian that are formed at a time. A pass holds so many numbers for each unit.
const PANEL_COLUMNS: usize = 32;

/// The second stage: the program's derivatives by its variables.
trait Derivatives {
    fn value(&self) -> Result<f64, Error>;

    /// The value, and the derivative by each unit.
    fn gradient(&self) -> Result<(f64, Slots), Error>;

    /// The same, and the second derivatives.
    fn hessian(&self) -> Result<(f64, Slots, Box<dyn Curvature + '_>), Error>;

    fn hessian_vector(&self, tangents: &Slots) -> Result<Slots, Error>;

    fn hessian_derivative<'s>(&'s self, tangents: &'s Slots) -> Result<Box<dyn Curvature + 's>, Error>;
}

/// A symmetric matrix H over the units of each row.
trait Curvature {
    /// Writes H times the dense columns of J from `first` on, for as many as `products` is wide.
    fn along_columns(&self, first: usize, products: &Slots) -> Result<(), Error>;

    /// The entries of Jᵀ·H·J between sparse coefficients.
    fn sparse_block(&self, structure: &Structure) -> Result<Vec<f64>, Error>;
}

/// A model at some coefficients, on a device. Each method is one pass.
pub(super) struct StagedPass<'a> {
    pub model: &'a Model<'a>,
    pub device: &'a Device,
    pub coefficients: &'a [f64],
}

impl StagedPass<'_> {
    pub fn order0(&self) -> Result<Evaluated<Order0>, Error> {
        self.run(&|_, derivatives| Ok(Order0 { value: derivatives.value()? }))
    }

    pub fn order1(&self) -> Result<Evaluated<Order1>, Error> {
        self.run(&|stages, derivatives| {
            let (value, gradient) = derivatives.gradient()?;
            Ok(Order1 { value, gradient: stages.transpose(&gradient)?.into() })
        })
    }

    pub fn order2(&self) -> Result<Evaluated<SparseOrder2>, Error> {
        self.run(&|stages, derivatives| {
            let structure = stages.plan.structure(stages.model)?;
            let (value, gradient, curvature) = derivatives.hessian()?;
            let gradient = stages.transpose(&gradient)?.into();
            Ok(SparseOrder2 { value, gradient, hessian: hessian(stages, structure, &*curvature)? })
        })
    }

    pub fn hessian_vector(&self, direction: &[f64]) -> Result<Evaluated<HessianVector>, Error> {
        self.run(&|stages, derivatives| {
            let products = derivatives.hessian_vector(&stages.tangents(direction)?)?;
            Ok(HessianVector { product: stages.transpose(&products)?.into() })
        })
    }

    pub fn hessian_derivative(&self, direction: &[f64]) -> Result<Evaluated<SparseHessian>, Error> {
        self.run(&|stages, derivatives| {
            let structure = stages.plan.structure(stages.model)?;
            let tangents = stages.tangents(direction)?;
            hessian(stages, structure, &*derivatives.hessian_derivative(&tangents)?)
        })
    }

    pub fn scores(&self) -> Result<Evaluated<Scores>, Error> {
        self.run(&|stages, derivatives| scores(stages, &derivatives.gradient()?.1))
    }

    fn run<R>(&self, work: &Work<'_, R>) -> Result<Evaluated<R>, Error> {
        match self.attempt(self.model, work) {
            Err(refusal @ Error::Refused { .. }) if self.model.program.has_groups => Err(self.lowest(refusal, work)),
            outcome => outcome,
        }
    }

    fn attempt<R>(&self, model: &Model<'_>, work: &Work<'_, R>) -> Result<Evaluated<R>, Error> {
        Machine::with(model, self.device, |machine| {
            let plan = model.staged_plan()?;
            let stages = Stages::new(model, plan, machine, self.coefficients)?;
            match &plan.buckets {
                Some(buckets) => work(&stages, &Groups::new(&stages, buckets)?),
                None => work(&stages, &Rows::new(&stages)?),
            }
        })
    }

    /// The refusal of the lowest group, given any. Kernels take the groups in another order, so it is found by halving.
    fn lowest<R>(&self, mut refusal: Error, work: &Work<'_, R>) -> Error {
        let mut groups = 0..self.model.rows;
        while !groups.is_empty() {
            let half = groups.start..groups.start + groups.len().div_ceil(2);
            match self.model.some_rows(half.clone()).and_then(|model| self.attempt(&model, work)) {
                Ok(_) => groups.start = half.end,
                Err(Error::Refused { kernel, message, .. }) => {
                    refusal = Error::Refused { kernel, row: half.start as u64, message };
                    groups.end = if half.len() == 1 { half.start } else { half.end };
                }
                Err(other) => return other,
            }
        }
        refusal
    }
}

/// The rest of a pass, once its variables are formed.
type Work<'w, R> = dyn Fn(&Stages<'_>, &dyn Derivatives) -> Result<R, Error> + 'w;

/// Which entries a model's Hessian has.
pub(super) fn pattern(model: &Model<'_>) -> Result<Arc<Pattern>, Error> {
    Ok(Arc::clone(&model.staged_plan()?.structure(model)?.pattern))
}

/// Jᵀ·H·J.
fn hessian(stages: &Stages<'_>, structure: &Structure, curvature: &dyn Curvature) -> Result<SparseHessian, Error> {
    let design = &stages.plan.design;
    let columns = design.dense.len();
    let mut blocks = Blocks { numbers: zeroed(Blocks::sparse(design) + structure.products.len())? };
    let panels = columns.div_ceil(PANEL_COLUMNS);
    for panel in 0..panels {
        let own = columns * panel / panels..columns * (panel + 1) / panels;
        let products = stages.slots(own.len())?;
        curvature.along_columns(own.start, &products)?;
        // The upper triangle needs no dense row after the panel's last column.
        let dense = stages.transpose_dense(&products, own.end)?;
        let sparse = stages.transpose_sparse(&products)?;
        for (row, sums) in (0..).zip(dense.chunks(own.len())).chain((columns..).zip(sparse.chunks(own.len()))) {
            blocks.numbers[Blocks::row(design, row)..][own.clone()].copy_from_slice(sums);
        }
    }
    if !design.sparse.is_empty() {
        blocks.numbers[Blocks::sparse(design)..].copy_from_slice(&curvature.sparse_block(structure)?);
    }
    Ok(SparseHessian { pattern: Arc::clone(&structure.pattern), values: structure.values(&blocks) })
}

/// Each row's own part of Jᵀ times the gradient by the units.
fn scores(stages: &Stages<'_>, gradient: &Slots) -> Result<Scores, Error> {
    let design = &stages.plan.design;
    let columns = design.dense.len();
    let supports = design.supports();
    let entry = |row: usize, level| supports.starts[row] + supports.position(row, level);
    let entries = stages.plan.entries(supports.levels.len(), entry);
    let dense = stages.segment_sums(gradient, columns, 1)?;
    // SAFETY: each row has a sum for each dense column, and the entries' positions are slots.
    let (dense, sparse) = unsafe {
        (stages.machine.receive(&dense, design.rows * columns)?, entries.sum(stages.machine, gradient.memory.at(0), 1)?)
    };

    let mut scores = Scores::with_capacity(stages.model.coefficients, dense.len() + sparse.len());
    let mut own = Vec::new();
    for row in 0..design.rows {
        own.extend(design.dense.iter().copied().zip(dense[row * columns..].iter().copied()));
        let coefficients = supports.of(row).iter().map(|&level| design.sparse[level as usize]);
        own.extend(coefficients.zip(sparse[supports.starts[row]..].iter().copied()));
        own.sort_by_key(|&(coefficient, _)| coefficient);
        scores.push_row(own.drain(..));
    }
    Ok(scores)
}
