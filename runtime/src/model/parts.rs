//! What a [`Model`](super::Model) is made of. Its parts refer to one another by their positions in its lists.

use std::ops::Range;
use std::sync::Arc;

use super::Model;
use super::binding::Data;
use super::staged::{Item, Lists};
use crate::array::{Shape, View};
use crate::base::Error;
use crate::job::pair_offsets;
use crate::kernel::{Kernel, Operand};

/// What a model needs of generated code.
#[derive(Clone)]
pub(crate) struct Program {
    pub name: &'static str,
    /// The name of each number that the program is differentiated by.
    pub variables: &'static [&'static str],
    /// From order 0 on. There are at least two.
    pub orders: Vec<Order>,
    /// The second and the third derivative along directions.
    pub contractions: [Option<Order>; 2],
    /// Whether some variable is a slice. The kernels' outputs then have the shapes of the arguments.
    pub has_groups: bool,
}

impl Program {
    /// The highest derivative that passes can take.
    pub fn order(&self) -> usize {
        let has = |&order: &usize| order < self.orders.len() || self.contraction(order).is_ok();
        (2..=3).take_while(has).last().unwrap_or(1)
    }

    /// The error for a pass that takes a derivative of order 2 or 3, unless passes can.
    pub fn expect_order(&self, order: usize) -> Result<(), Error> {
        if order <= self.order() { Ok(()) } else { Err(self.lacks(self.order() + 1)) }
    }

    /// The kernel that takes the derivative of order 2 or 3 along directions.
    pub fn contraction(&self, order: usize) -> Result<&Order, Error> {
        self.contractions[order - 2].as_ref().ok_or_else(|| self.lacks(order))
    }

    fn lacks(&self, needed: usize) -> Error {
        let remedy = match needed {
            2 if self.has_groups => "contract(hessian)",
            2 => "order = 2",
            _ => "contract(third)",
        };
        Error::ModelOrder { kernel: self.name, needed, remedy }
    }

    /// Each two variables, in ascending order, whose second derivative is not known to be always zero.
    pub fn pairs(&self) -> Vec<[usize; 2]> {
        match self.orders.get(2) {
            Some(order) => order.derivatives.iter().filter_map(|&by| by.try_into().ok()).collect(),
            None => (0..self.variables.len()).flat_map(|b| (0..=b).map(move |a| [a, b])).collect(),
        }
    }
}

/// The kernel that gives a row's value and its derivatives up to one order, or a contraction, which gives no value.
#[derive(Clone)]
pub(crate) struct Order {
    pub kernel: &'static Kernel,
    /// For each output column after the value, the variables that it is a derivative by.
    pub derivatives: Vec<&'static [usize]>,
}

/// Data with a value of shape `dims` for each row, or one for all.
pub(crate) struct Array<'a> {
    pub name: &'static str,
    pub dims: Shape,
    pub data: Data<'a>,
    /// Whether its first axis is over the observations of a slice, and not over the rows.
    pub is_observed: bool,
    /// The kernel's input that it is passed for, unless it is a design matrix or an offset.
    pub(super) operand: Option<&'static Operand>,
}

impl Array<'_> {
    /// The data as the kernel takes it. The offsets of a ragged slice become a start and an end for each row.
    pub fn view(&self, kernel: &Kernel) -> Result<View<'_>, Error> {
        let mut view = self.data.view();
        if let Some(operand) = self.operand {
            pair_offsets(kernel, operand, &mut view)?;
        }
        Ok(view)
    }
}

/// A uniform number that is one of the coefficients.
#[derive(Clone)]
pub(crate) struct FreeUniform {
    /// Its position among the uniform numbers.
    pub position: usize,
    pub coefficient: usize,
}

/// A design matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub array: usize,
    pub width: usize,
    /// A pass copies a row of every matrix into one list. This is where this matrix starts there, which is at a
    /// multiple of [`PANEL`](super::sums::PANEL).
    pub column: usize,
}

/// What one variable is bound to: the sum of some terms.
#[derive(Clone, Default)]
pub(crate) struct Predictor {
    /// A uniform that is fixed has none.
    pub addends: Vec<Addend>,
    /// If the variable is a slice, each row's first observation, and the end of the last.
    pub bounds: Option<Vec<usize>>,
}

/// One term of a [`Predictor`].
#[derive(Clone)]
pub(crate) enum Addend {
    /// A row of one of the model's arrays, times these coefficients.
    Linear {
        array: usize,
        first: usize,
        width: usize,
    },
    Sparse(SparseTerm),
    /// The coefficient with this number.
    Free(usize),
    /// One of the model's arrays.
    Fixed(usize),
}

/// A sparse design or a factor.
#[derive(Clone)]
pub(crate) struct SparseTerm {
    /// The items' positions are coefficients.
    pub rows: Arc<Lists>,
    /// Which of those lists is for row 0, or observation 0.
    pub first_row: usize,
    /// All that it was said to have, whether or not some row does.
    pub coefficients: Range<usize>,
}

impl Predictor {
    /// The rows of its terms that belong to some rows of the model.
    pub fn units(&self, rows: Range<usize>) -> Range<usize> {
        self.bounds.as_ref().map_or(rows.clone(), |bounds| bounds[rows.start]..bounds[rows.end])
    }

    pub fn sparse_terms(&self) -> impl Iterator<Item = &SparseTerm> {
        self.addends.iter().filter_map(|addend| if let Addend::Sparse(term) = addend { Some(term) } else { None })
    }

    /// Whether no coefficient changes it.
    pub fn is_fixed(&self) -> bool {
        self.addends.iter().all(|addend| matches!(addend, Addend::Fixed(_)))
    }
}

impl Addend {
    /// Those that it names. The end saturates.
    pub fn coefficients(&self) -> Range<usize> {
        match *self {
            Addend::Linear { first, width, .. } => first..first.saturating_add(width),
            Addend::Sparse(ref term) => term.coefficients.clone(),
            Addend::Free(index) => index..index.saturating_add(1),
            Addend::Fixed(_) => 0..0,
        }
    }

    /// Whether a pass takes it as a sparse term, given the model's [`sparse_ranges`](Model::sparse_ranges).
    pub fn is_sparse(&self, ranges: &[Range<usize>]) -> bool {
        let own = self.coefficients();
        matches!(self, Addend::Sparse(_))
            || ranges.iter().any(|other| own.start.max(other.start) < own.end.min(other.end))
    }
}

impl Model<'_> {
    /// The coefficients of the sparse terms, and of each other term that shares one with those, directly or not.
    ///
    /// They do not depend on the data, so all parts of a model agree on them.
    pub(crate) fn sparse_ranges(&self) -> Vec<Range<usize>> {
        let mut others: Vec<&Addend> = self.predictors.iter().flat_map(|predictor| &predictor.addends).collect();
        let mut ranges = Vec::new();
        while let Some(position) = others.iter().position(|addend| addend.is_sparse(&ranges)) {
            ranges.push(others.swap_remove(position).coefficients());
        }
        ranges
    }
}

impl SparseTerm {
    /// The items of some rows.
    pub fn items(&self, rows: Range<usize>) -> &[Item] {
        self.rows.items(self.first_row + rows.start..self.first_row + rows.end)
    }

    /// The same term, after its first rows.
    pub fn without_rows(&self, count: usize) -> Self {
        Self { first_row: self.first_row + count, ..self.clone() }
    }
}

/// A [`Predictor`] as the fused pass takes it. In each row it is its term plus its offset.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variable {
    pub term: Term,
    /// The array that is added to the term. For a fixed variable it is the whole value. A uniform has none.
    pub offset: Option<usize>,
}

/// The part of a variable that depends on the coefficients.
#[derive(Clone, Copy, Default)]
pub(crate) enum Term {
    /// A matrix's row times the coefficients from `first` on.
    Linear { matrix: usize, first: usize },
    /// The coefficient with this number.
    Free(usize),
    /// Nothing.
    #[default]
    Fixed,
}

/// Where one of the kernel's inputs comes from.
#[derive(Clone)]
pub(crate) enum Source {
    Array(usize),
    /// The variable in each of its columns, or the one that a slice is.
    Variables(Vec<usize>),
}
