//! A model's bindings as a staged pass takes them: each variable's derivatives by the coefficients.

use std::ops::Range;
use std::sync::Arc;

use super::lists::Lists;
use super::machine::Constant;
use super::operations::Item;
use crate::base::Error;
use crate::model::parts::{Addend, Predictor, SparseTerm};
use crate::model::{MAX_WIDTH, Model};
use crate::resident::packed_on_host;

/// Every coefficient is *dense*, *sparse* or unused. So each sum of a pass is formed in just one way.
pub(super) struct Design {
    pub rows: usize,
    /// One for each variable.
    pub jacobians: Vec<Jacobian>,
    /// The coefficients that linear and free terms name, in ascending order. A *column* is a position here.
    pub dense: Vec<usize>,
    /// Those that some row's sparse terms name, in ascending order. A *level* is a position here.
    pub sparse: Vec<usize>,
    /// The level of each coefficient that has one.
    levels: Vec<u32>,
}

/// One variable's terms.
pub(super) struct Jacobian {
    /// How many numbers the variable stands for: the model's rows, or its groups' observations.
    pub units: usize,
    /// The row of its arrays that has its first unit.
    pub first_unit: usize,
    /// For a slice, each group's first unit, and the end of the last.
    pub bounds: Option<Constant<usize>>,
    pub dense: Vec<DenseTerm>,
    /// The first row of each is that of the first unit.
    pub sparse: Vec<SparseTerm>,
    /// The arrays that are added to it.
    pub fixed: Vec<usize>,
}

pub(super) struct DenseTerm {
    /// Its design matrix. That of a free term is a column of ones.
    pub array: Option<usize>,
    pub coefficients: Range<usize>,
    /// The column of its first coefficient.
    pub first_column: usize,
}

/// One number of a sparse term.
#[derive(Clone, Copy)]
pub(super) struct Nonzero {
    pub variable: usize,
    pub unit: usize,
    pub level: usize,
    pub value: f64,
}

/// The levels that each row has, in ascending order.
pub(super) struct Supports {
    pub starts: Vec<usize>,
    pub levels: Vec<u32>,
}

impl Design {
    pub fn new(model: &Model<'_>) -> Result<Self, Error> {
        let sparse_ranges = model.sparse_ranges();
        let jacobian = |predictor| Jacobian::new(model, predictor, &sparse_ranges);
        let mut jacobians = model.predictors.iter().map(jacobian).collect::<Result<Vec<_>, _>>()?;

        let dense_terms = jacobians.iter().flat_map(|jacobian| &jacobian.dense);
        let mut dense: Vec<usize> = dense_terms.flat_map(|term| term.coefficients.clone()).collect();
        dense.sort_unstable();
        dense.dedup();
        model.expect_at_most("coefficients in linear and free terms", dense.len(), MAX_WIDTH)?;
        for term in jacobians.iter_mut().flat_map(|jacobian| &mut jacobian.dense) {
            term.first_column = dense.partition_point(|&coefficient| coefficient < term.coefficients.start);
        }

        let mut is_used = vec![false; model.coefficients];
        for jacobian in &jacobians {
            let items = jacobian.sparse.iter().flat_map(|term| term.items(0..jacobian.units));
            items.for_each(|item| is_used[item.position as usize] = true);
        }
        let sparse: Vec<usize> = (0..model.coefficients).filter(|&coefficient| is_used[coefficient]).collect();
        let mut levels = vec![0; model.coefficients];
        (0..).zip(&sparse).for_each(|(level, &coefficient)| levels[coefficient] = level);
        Ok(Self { rows: model.rows, jacobians, dense, sparse, levels })
    }

    /// Visits a row's nonzeros by variable, then by term, then by unit, and then as they were given.
    #[inline]
    pub fn for_each_nonzero(&self, row: usize, mut visit: impl FnMut(Nonzero)) {
        for (variable, jacobian) in self.jacobians.iter().enumerate() {
            for term in &jacobian.sparse {
                for unit in jacobian.units_of(row) {
                    for &Item { value, position, .. } in term.items(unit..unit + 1) {
                        visit(Nonzero { variable, unit, level: self.levels[position as usize] as usize, value });
                    }
                }
            }
        }
    }

    pub fn supports(&self) -> Supports {
        let mut supports = Supports { starts: vec![0], levels: Vec::new() };
        let mut own = Vec::new();
        for row in 0..self.rows {
            self.for_each_nonzero(row, |nonzero| own.push(nonzero.level as u32));
            own.sort_unstable();
            own.dedup();
            supports.levels.append(&mut own);
            supports.starts.push(supports.levels.len());
        }
        supports
    }
}

impl Supports {
    pub fn of(&self, row: usize) -> &[u32] {
        &self.levels[self.starts[row]..self.starts[row + 1]]
    }

    /// Which of a row's levels this one is.
    pub fn position(&self, row: usize, level: usize) -> usize {
        self.of(row).partition_point(|&other| (other as usize) < level)
    }
}

impl Jacobian {
    fn new(model: &Model<'_>, predictor: &Predictor, sparse_ranges: &[Range<usize>]) -> Result<Self, Error> {
        let units = predictor.units(0..model.rows);
        let from_zero = |bounds: &Vec<usize>| bounds.iter().map(|bound| bound - units.start).collect::<Vec<_>>().into();
        let mut jacobian = Self {
            units: units.len(),
            first_unit: units.start,
            bounds: predictor.bounds.as_ref().map(from_zero),
            dense: Vec::new(),
            sparse: Vec::new(),
            fixed: Vec::new(),
        };
        for addend in &predictor.addends {
            let coefficients = addend.coefficients();
            let array = match *addend {
                Addend::Fixed(array) => {
                    jacobian.fixed.push(array);
                    continue;
                }
                Addend::Sparse(ref term) => {
                    jacobian.sparse.push(term.without_rows(units.start));
                    continue;
                }
                Addend::Linear { array, .. } => Some(array),
                Addend::Free(_) => None,
            };
            if addend.is_sparse(sparse_ranges) {
                jacobian.sparse.push(as_sparse(model, array, coefficients, units.clone())?);
            } else {
                jacobian.dense.push(DenseTerm { array, coefficients, first_column: 0 });
            }
        }
        Ok(jacobian)
    }

    #[inline]
    pub fn units_of(&self, row: usize) -> Range<usize> {
        self.bounds.as_ref().map_or(row..row + 1, |bounds| bounds[row]..bounds[row + 1])
    }
}

impl DenseTerm {
    pub fn columns(&self) -> Range<usize> {
        self.first_column..self.first_column + self.coefficients.len()
    }
}

/// A copy of some units of a linear or free term, with an item for each of its numbers.
fn as_sparse(
    model: &Model<'_>,
    array: Option<usize>,
    coefficients: Range<usize>,
    units: Range<usize>,
) -> Result<SparseTerm, Error> {
    let numbers = match array.map(|array| model.arrays[array].data.view()) {
        Some(view) if view.shape()[0] == 1 => packed_on_host(&view)?.words().to_vec(),
        Some(view) => packed_on_host(&view.rows(units.clone()))?.words().to_vec(),
        None => vec![1.0_f64.to_bits()],
    };
    let item = |(coefficient, &bits)| Item { value: f64::from_bits(bits), position: coefficient as u32, leaf: 0 };
    let count = units.len() * coefficients.len();
    let items = coefficients.clone().cycle().zip(numbers.iter().cycle()).take(count).map(item).collect();
    let starts = (0..=units.len()).map(|unit| unit * coefficients.len()).collect();
    Ok(SparseTerm { rows: Arc::new(Lists::new(starts, items)), first_row: 0, coefficients })
}
