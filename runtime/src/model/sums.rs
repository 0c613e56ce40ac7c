//! What a pass sums, in a form that both devices follow.
//!
//! Each row is *staged* as one list of numbers: its rows of the design matrices, and then its *derived* numbers, such
//! as the loss and its derivatives. A *running sum* starts at +0 and takes each row of a leaf, from first to last:
//!
//! ```text
//! sum = fma(row[left], row[weight] * row[right], sum)
//! ```
//!
//! An entry of XᵀWX has two matrix columns for `left` and `right`. An entry of Xᵀg has the derivative g for `left`,
//! and a column of ones for `weight`.
//!
//! A leaf's partial result has the value, then a vector with a number for each coefficient, and at order 2 the upper
//! triangle of the Hessian, column by column. Each of its *entries* is +0 plus the running sums that belong to it, in
//! the order of their [`Rectangle`]s. So variables that share coefficients are added up within the leaf, and only
//! partial results have to be merged.

use std::ops::Range;

use super::tiling::Tiling;
use super::{Model, Term};
use crate::base::process::PerProcess;

/// A *panel* is this many neighbouring columns of a staged row. Each matrix starts one, and so do the derived numbers.
pub(crate) const PANEL: usize = 8;

/// The entry of a partial result that has the value, and the entry at which its vector starts.
pub(crate) const VALUE_ENTRY: usize = 0;
pub(crate) const FIRST_VECTOR_ENTRY: usize = 1;

/// The kernel's output column that has the value. The derivatives follow it.
const VALUE_OUTPUT: usize = 0;

/// The edges that a tile can have.
const EDGES: [usize; 5] = [2, 4, 8, 16, super::tiling::PRODUCT_EDGE];

/// Which of a model's passes it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Order0,
    Order1,
    Order2,
    HessianVector,
}

/// The layout of a staged row, and the running sums of one pass.
pub(crate) struct SumPlan {
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub purpose: Purpose,
    /// The order of the kernel that the pass runs.
    pub order: usize,
    pub derived: Vec<Derived>,
    /// The column of a staged row at which the derived numbers start.
    pub first_derived: usize,
    /// The column that is 1 in every row.
    pub one: usize,
    /// The length of a staged row, a multiple of [`PANEL`].
    pub columns: usize,
    pub rectangles: Vec<Rectangle>,
    pub coefficients: usize,
    /// The length of a partial result.
    pub entries: usize,
    /// One for each of [`EDGES`], made when a device first asks for it.
    tilings: [PerProcess<Tiling>; EDGES.len()],
    /// How a GPU's matrix product shares out the largest tiles.
    #[cfg(feature = "cuda")]
    pub product_blocks: PerProcess<Vec<u32>>,
}

/// A number of a staged row that is not copied from a design matrix.
#[derive(Clone, Debug)]
pub(crate) enum Derived {
    One,
    /// One of the kernel's output columns.
    Output(usize),
    /// One variable's second derivatives times the variables' tangents. The terms are added to +0 by fma, in order.
    HessianRow(Vec<HessianTerm>),
}

/// A second derivative times a variable's *tangent*: its derivative along the direction of a Hessian-vector product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HessianTerm {
    /// The kernel's output column that has the second derivative.
    pub output: usize,
    pub variable: usize,
}

/// A running sum for each pair of a left and a right column of the staged rows, all with the same weight.
pub(crate) struct Rectangle {
    pub left: Range<usize>,
    pub right: Range<usize>,
    pub weight: usize,
    pub target: Target,
}

/// The entries that a rectangle is added to. Each field is the coefficient of the first column on one side.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Value,
    /// The gradient, or the Hessian-vector product.
    Vector {
        first: usize,
    },
    /// The Hessian of a variable with itself. Only the sums whose left is at most their right are taken.
    Diagonal {
        first: usize,
    },
    /// The Hessian of two variables. Each sum stands for an entry and its mirror image, so on the diagonal it counts
    /// twice.
    Cross {
        left: usize,
        right: usize,
    },
}

impl SumPlan {
    pub fn new(model: &Model<'_>, purpose: Purpose) -> Self {
        let coefficients = model.coefficients();
        let order = match purpose {
            Purpose::Order0 => 0,
            Purpose::Order1 => 1,
            Purpose::Order2 | Purpose::HessianVector => 2,
        };
        let entries = match purpose {
            Purpose::Order0 => FIRST_VECTOR_ENTRY,
            Purpose::Order1 | Purpose::HessianVector => FIRST_VECTOR_ENTRY + coefficients,
            Purpose::Order2 => FIRST_VECTOR_ENTRY + coefficients + triangle(coefficients),
        };
        let Products { mut plain, weighted } = Products::new(model, purpose, &model.program.orders[order].derivatives);

        // Numbers that multiply the same columns go side by side, so that they share tiles. Those that are summed alone
        // come last, with the 1 just before them, which makes their tile narrow.
        plain.sort_by_key(|product| product.columns.as_ref().map_or(usize::MAX, |columns| columns.start));
        let first_derived = model.matrices.last().map_or(0, |last| last.column + last.width.next_multiple_of(PANEL));
        let one = first_derived + plain.partition_point(|product| product.columns.is_some());

        let mut derived = Vec::new();
        let mut rectangles = Vec::new();
        for PlainProduct { number, columns, target } in plain {
            if first_derived + derived.len() == one {
                derived.push(Derived::One);
            }
            let left = first_derived + derived.len();
            let right = columns.unwrap_or(one..one + 1);
            derived.push(number);
            rectangles.push(Rectangle { left: left..left + 1, right, weight: one, target });
        }
        for WeightedProduct { output, left, right, target } in weighted {
            let weight = first_derived + derived.len();
            derived.push(Derived::Output(output));
            rectangles.push(Rectangle { left, right, weight, target });
        }

        let columns = first_derived + derived.len().next_multiple_of(PANEL);
        let tilings = Default::default();
        Self {
            purpose,
            order,
            derived,
            first_derived,
            one,
            columns,
            rectangles,
            coefficients,
            entries,
            tilings,
            #[cfg(feature = "cuda")]
            product_blocks: PerProcess::new(),
        }
    }

    /// Whether any running sum has a weight other than 1.
    #[cfg(feature = "cuda")]
    pub fn is_weighted(&self) -> bool {
        self.rectangles.iter().any(|rectangle| rectangle.weight != self.one)
    }

    /// The rectangles cut into square tiles, whose edge is one of [`EDGES`].
    pub fn tiling(&self, edge: usize) -> &Tiling {
        let position = EDGES.iter().position(|&known| known == edge).expect("a tile has one of these edges");
        self.tilings[position].get_or_init(|| Tiling::new(self, edge))
    }

    /// Calls `visit(entry, i, j)` each time that the sum of a rectangle's left `i` and right `j` is added to an entry.
    pub fn for_each_addition(&self, rectangle: &Rectangle, mut visit: impl FnMut(usize, usize, usize)) {
        for j in 0..rectangle.right.len() {
            for i in 0..rectangle.left.len() {
                match rectangle.target {
                    Target::Value => visit(VALUE_ENTRY, i, j),
                    Target::Vector { first } => visit(FIRST_VECTOR_ENTRY + first + j, i, j),
                    Target::Diagonal { .. } if i > j => {}
                    Target::Diagonal { first } => visit(hessian_entry(self.coefficients, first + i, first + j), i, j),
                    Target::Cross { left, right } => {
                        let entry = hessian_entry(self.coefficients, left + i, right + j);
                        visit(entry, i, j);
                        if left + i == right + j {
                            visit(entry, i, j);
                        }
                    }
                }
            }
        }
    }
}

/// The entry of a partial result that has the second derivative by coefficients `i` and `j`, out of so many.
#[inline]
pub(crate) fn hessian_entry(coefficients: usize, i: usize, j: usize) -> usize {
    FIRST_VECTOR_ENTRY + coefficients + triangle(i.max(j)) + i.min(j)
}

/// The entries in the upper triangle of a square, with its diagonal.
fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

/// The numbers that a pass holds for a row at its highest order, counting a matrix once for each variable that it serves.
pub(crate) fn row_numbers(model: &Model<'_>) -> usize {
    let widths = model.variables.iter().map(|variable| match variable.term {
        Term::Linear { matrix, .. } => model.matrices[matrix].width,
        _ => 0,
    });
    let is_active = |&variable: &usize| !matches!(model.variables[variable].term, Term::Fixed);
    let highest = &model.program.orders[model.fused_orders - 1];
    let derivatives = highest.derivatives.iter().filter(|variables| variables.iter().all(is_active));
    let value_and_derivatives = 1 + derivatives.count();
    widths.fold(value_and_derivatives, usize::saturating_add)
}

/// What the chain rule asks to be summed, before the derived numbers are given their columns.
#[derive(Default)]
struct Products {
    plain: Vec<PlainProduct>,
    weighted: Vec<WeightedProduct>,
}

/// A derived number times a matrix's columns, as in Xᵀg, or that number alone.
struct PlainProduct {
    number: Derived,
    columns: Option<Range<usize>>,
    target: Target,
}

/// An output column times two matrices' columns, as in XᵀWX.
struct WeightedProduct {
    output: usize,
    left: Range<usize>,
    right: Range<usize>,
    target: Target,
}

/// A variable's derivative by the coefficients.
struct Jacobian {
    /// The first coefficient that the variable depends on.
    first: usize,
    /// The columns of a staged row that have the derivatives. A free variable has none, because its derivative is 1.
    columns: Option<Range<usize>>,
}

impl Jacobian {
    /// A fixed variable has none.
    fn of(model: &Model<'_>, variable: usize) -> Option<Self> {
        match model.variables[variable].term {
            Term::Linear { matrix, first } => {
                let matrix = model.matrices[matrix];
                Some(Self { first, columns: Some(matrix.column..matrix.column + matrix.width) })
            }
            Term::Free(index) => Some(Self { first: index, columns: None }),
            Term::Fixed => None,
        }
    }
}

impl Products {
    /// `derivatives` has, for each output column after the value, the variables that it is a derivative by.
    fn new(model: &Model<'_>, purpose: Purpose, derivatives: &[&[usize]]) -> Self {
        let mut products = Self::default();
        let value = PlainProduct { number: Derived::Output(VALUE_OUTPUT), columns: None, target: Target::Value };
        products.plain.push(value);
        let outputs = (VALUE_OUTPUT + 1..).zip(derivatives.iter().copied());
        if purpose == Purpose::HessianVector {
            products.add_hessian_vector(model, outputs);
            return products;
        }
        for (output, variables) in outputs {
            match *variables {
                [variable] => products.add_vector(model, variable, Derived::Output(output)),
                [a, b] => products.add_second_derivative(model, output, a, b),
                _ => {}
            }
        }
        products
    }

    /// Adds a number times a variable's Jacobian to the vector.
    fn add_vector(&mut self, model: &Model<'_>, variable: usize, number: Derived) {
        if let Some(Jacobian { first, columns }) = Jacobian::of(model, variable) {
            self.plain.push(PlainProduct { number, columns, target: Target::Vector { first } });
        }
    }

    /// Adds to the Hessian an output column, which is the derivative by variables `a` and `b`, times their Jacobians.
    fn add_second_derivative(&mut self, model: &Model<'_>, output: usize, a: usize, b: usize) {
        let Some(mut left) = Jacobian::of(model, a) else { return };
        let Some(mut right) = Jacobian::of(model, b) else { return };
        // A plain product has its matrix on the right.
        if right.columns.is_none() {
            std::mem::swap(&mut left, &mut right);
        }
        let target = match a == b {
            true => Target::Diagonal { first: left.first },
            false => Target::Cross { left: left.first, right: right.first },
        };
        match (left.columns, right.columns) {
            (Some(left), Some(right)) => self.weighted.push(WeightedProduct { output, left, right, target }),
            (_, columns) => self.plain.push(PlainProduct { number: Derived::Output(output), columns, target }),
        }
    }

    /// Adds to the vector, for each variable, its Jacobian times its row of second derivatives times the tangents.
    fn add_hessian_vector<'d>(&mut self, model: &Model<'_>, outputs: impl Iterator<Item = (usize, &'d [usize])>) {
        let is_fixed = |variable: usize| matches!(model.variables[variable].term, Term::Fixed);
        let mut hessian_rows = vec![Vec::new(); model.variables.len()];
        for (output, variables) in outputs {
            let &[a, b] = variables else { continue };
            if is_fixed(a) || is_fixed(b) {
                continue;
            }
            hessian_rows[a].push(HessianTerm { output, variable: b });
            if a != b {
                hessian_rows[b].push(HessianTerm { output, variable: a });
            }
        }
        for (variable, terms) in hessian_rows.into_iter().enumerate() {
            if !terms.is_empty() {
                self.add_vector(model, variable, Derived::HessianRow(terms));
            }
        }
    }
}
