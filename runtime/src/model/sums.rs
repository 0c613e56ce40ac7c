//! What a pass sums, for any device.
//!
//! Each row is *staged* as one list of numbers: its design matrices' rows, and then *derived* numbers, such as its
//! derivatives. Every sum over a leaf is a chain from its first row to its last, starting at +0, of
//!
//! ```text
//! sum = fma(row[left], row[weight] * row[right], sum)
//! ```
//!
//! A leaf's *record* has the value, a vector by coefficient, and at order 2 the upper triangle of the Hessian, column
//! by column. Each of its entries is +0 plus the chains that belong to it, in the order of their blocks. Chains on
//! shared coefficients thus meet before the tree, and a record is all that has to be merged.

use std::ops::Range;
use std::sync::OnceLock;

use super::tiling::Tiling;
use super::{Model, Term};

/// Each matrix, and the derived numbers, start at a multiple of this in a staged row.
pub(crate) const PANEL: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Order0,
    Order1,
    Order2,
    HessianVector,
}

pub(crate) struct SumPlan {
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub purpose: Purpose,
    /// The order of the kernel that it runs.
    pub order: usize,
    pub derived: Vec<Derived>,
    /// Where the derived numbers start in a staged row, and where the 1 among them is.
    pub first_derived: usize,
    pub one: usize,
    /// The length of a staged row, a multiple of [`PANEL`].
    pub columns: usize,
    pub blocks: Vec<Block>,
    pub coefficients: usize,
    /// The length of a record.
    pub entries: usize,
    /// For tiles of each edge: 2, 4, 8 and 16.
    tilings: [OnceLock<Tiling>; 4],
}

#[derive(Clone, Debug)]
pub(crate) enum Derived {
    One,
    /// One of the kernel's output columns.
    Output(usize),
    /// A row of the row's Hessian times the direction: an fma chain from +0 over pairs of an output column and the
    /// variable whose step it multiplies.
    Product(Vec<(usize, usize)>),
}

/// The chains for all pairs of some columns of a staged row.
pub(crate) struct Block {
    pub left: Range<usize>,
    pub right: Range<usize>,
    pub weight: usize,
    pub target: Target,
}

/// Where a block's chains are added, by the coefficients of its first left and right columns.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Value,
    Vector(usize),
    /// A variable with itself: only the chains whose left is at most their right are taken.
    Diagonal(usize),
    /// Two variables: each chain stands for an entry and its mirror image, and so counts twice on the diagonal.
    Cross(usize, usize),
}

impl SumPlan {
    pub fn new(model: &Model<'_>, purpose: Purpose) -> Self {
        let first_derived = model.matrices.last().map_or(0, |last| last.column + last.width.next_multiple_of(PANEL));
        let order = (purpose as usize).min(2);
        let Sums { mut plain, weighted } = Sums::new(model, purpose, &model.program.orders[order].derivatives);
        // Numbers that multiply the same columns go side by side, so that they share tiles.
        plain.sort_by_key(|(_, right, _)| right.as_ref().map_or(usize::MAX, |right| right.start));

        // The 1 comes before the numbers that are summed alone, which makes their tile narrow.
        let (mut derived, mut blocks) = (Vec::new(), Vec::new());
        let one = first_derived + plain.partition_point(|(_, right, _)| right.is_some());
        for (number, right, target) in plain {
            derived.extend((first_derived + derived.len() == one).then_some(Derived::One));
            let left = first_derived + derived.len();
            derived.push(number);
            blocks.push(Block { left: left..left + 1, right: right.unwrap_or(one..one + 1), weight: one, target });
        }
        for (weight, (output, [left, right], target)) in (first_derived + derived.len()..).zip(weighted) {
            derived.push(Derived::Output(output));
            blocks.push(Block { left, right, weight, target });
        }

        let coefficients = model.coefficients();
        let vector = if purpose == Purpose::Order0 { 0 } else { coefficients };
        let entries = 1 + vector + if purpose == Purpose::Order2 { triangle(coefficients) } else { 0 };
        let columns = first_derived + derived.len().next_multiple_of(PANEL);
        let tilings = Default::default();
        Self { purpose, order, derived, first_derived, one, columns, blocks, coefficients, entries, tilings }
    }

    /// Whether any chain has a weight other than 1.
    #[cfg(feature = "cuda")]
    pub fn is_weighted(&self) -> bool {
        self.blocks.iter().any(|block| block.weight != self.one)
    }

    /// The blocks cut into square tiles, whose edge is 2, 4, 8 or 16.
    pub fn tiling(&self, edge: usize) -> &Tiling {
        self.tilings[edge.ilog2() as usize - 1].get_or_init(|| Tiling::new(self, edge))
    }

    /// Calls `visit(entry, i, j)` for each time that the chain of a block's left `i` and right `j` is added to an entry.
    pub fn for_each_chain(&self, block: &Block, mut visit: impl FnMut(usize, usize, usize)) {
        let hessian = |i: usize, j: usize| 1 + self.coefficients + triangle(i.max(j)) + i.min(j);
        for (i, j) in (0..block.right.len()).flat_map(|j| (0..block.left.len()).map(move |i| (i, j))) {
            match block.target {
                Target::Value => visit(0, i, j),
                Target::Vector(first) => visit(1 + first + j, i, j),
                Target::Diagonal(_) if i > j => {}
                Target::Diagonal(first) => visit(hessian(first + i, first + j), i, j),
                Target::Cross(left, right) => {
                    (0..=usize::from(left + i == right + j)).for_each(|_| visit(hessian(left + i, right + j), i, j));
                }
            }
        }
    }
}

/// The entries in the upper triangle of a square.
pub(crate) fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

/// The numbers that a pass holds for a row at order 2, counting a matrix once for each variable that it serves.
pub(crate) fn row_numbers(model: &Model<'_>) -> usize {
    let widths = model.variables.iter().map(|variable| match variable.term {
        Term::Linear { matrix, .. } => model.matrices[matrix].width,
        _ => 0,
    });
    let is_active = |&variable: &usize| !matches!(model.variables[variable].term, Term::Fixed);
    let derivatives = model.program.orders[2].derivatives.iter().filter(|variables| variables.iter().all(is_active));
    widths.fold(1 + derivatives.count(), usize::saturating_add)
}

/// The blocks, before their derived numbers have places.
#[derive(Default)]
struct Sums {
    /// A derived number times a matrix's columns, or alone.
    plain: Vec<(Derived, Option<Range<usize>>, Target)>,
    /// An output column times two matrices' columns.
    weighted: Vec<(usize, [Range<usize>; 2], Target)>,
}

impl Sums {
    fn new(model: &Model<'_>, purpose: Purpose, derivatives: &[&[usize]]) -> Self {
        // A variable's first coefficient and its columns. A fixed one has neither.
        let place = |variable: usize| match model.variables[variable].term {
            Term::Linear { matrix, first } => {
                let matrix = model.matrices[matrix];
                Some((first, Some(matrix.column..matrix.column + matrix.width)))
            }
            Term::Free(index) => Some((index, None)),
            Term::Fixed => None,
        };
        let mut sums = Self::default();
        sums.plain.push((Derived::Output(0), None, Target::Value));
        let mut products = vec![Vec::new(); model.variables.len()];
        for (output, &variables) in (1..).zip(derivatives) {
            let places: Option<Vec<_>> = variables.iter().map(|&variable| place(variable)).collect();
            match (purpose, variables, places.as_deref()) {
                (Purpose::HessianVector, &[a, b], Some(_)) => {
                    products[a].push((output, b));
                    products[b].extend((a != b).then_some((output, a)));
                }
                (Purpose::HessianVector, ..) => {}
                (_, _, Some([(first, columns)])) => {
                    sums.plain.push((Derived::Output(output), columns.clone(), Target::Vector(*first)));
                }
                (_, &[a, b], Some([left, right])) => {
                    let (left, right) = if right.1.is_none() { (right, left) } else { (left, right) };
                    let target = if a == b { Target::Diagonal(left.0) } else { Target::Cross(left.0, right.0) };
                    match (left.1.clone(), right.1.clone()) {
                        (Some(left), Some(right)) => sums.weighted.push((output, [left, right], target)),
                        (_, right) => sums.plain.push((Derived::Output(output), right, target)),
                    }
                }
                _ => {}
            }
        }
        for (variable, pairs) in products.into_iter().enumerate().filter(|(_, pairs)| !pairs.is_empty()) {
            let product = |(first, columns)| (Derived::Product(pairs), columns, Target::Vector(first));
            sums.plain.extend(place(variable).map(product));
        }
        sums
    }
}
