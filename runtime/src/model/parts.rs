//! What a [`Model`](super::Model) is made of. Its parts refer to one another by their positions in its lists.

use super::binding::Data;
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
    /// Orders 0, 1 and 2.
    pub orders: [Order; 3],
}

/// The kernel that gives a row's value and its derivatives up to one order.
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

/// One number that the program is differentiated by. In each row it is its term plus its offset.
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
    /// The variable in each of its columns.
    Variables(&'static [usize]),
}
