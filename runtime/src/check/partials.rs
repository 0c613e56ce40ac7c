//! Which of a kernel's numbers is which partial derivative, and which is therefore the slope of which.

use std::collections::{BTreeMap, BTreeSet};

use rowjet_abi::ElementType;

use super::kernel::{Part, Purpose, TestedKernel};
use super::number::Bits;

/// A float of the result or of a record, differentiated by some variables or by none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Partial {
    pub part: Part,
    /// Which of that part's floats.
    pub output: usize,
    /// In ascending order.
    pub variables: Vec<usize>,
}

impl Partial {
    fn new(part: Part, output: usize, variables: impl Iterator<Item = usize>) -> Self {
        let mut variables: Vec<usize> = variables.collect();
        variables.sort_unstable();
        Self { part, output, variables }
    }

    /// Its derivative by one more variable.
    fn with(&self, variable: usize) -> Self {
        Self::new(self.part, self.output, self.variables.iter().copied().chain([variable]))
    }

    /// The partial that this is the derivative of by a variable, if it is one.
    fn without(&self, variable: usize) -> Option<Self> {
        let position = self.variables.iter().position(|&own| own == variable)?;
        let mut lower = self.clone();
        lower.variables.remove(position);
        Some(lower)
    }
}

/// Where a kernel has a partial.
#[derive(Clone, Copy)]
pub(super) enum Column {
    /// In one of the fields of the partial's part, as one of the numbers that a row or a record has there.
    Stored { field: usize, number: usize, ty: ElementType },
    /// Nowhere, because it is always zero.
    Zero,
}

impl Column {
    pub fn ty(self) -> Option<ElementType> {
        match self {
            Column::Stored { ty, .. } => Some(ty),
            Column::Zero => None,
        }
    }
}

/// A partial, and the one of the order below that it should be the slope of.
pub(super) struct Pair {
    pub partial: Partial,
    pub column: Column,
    pub lower: Column,
}

/// The partials that a kernel gives when its directions are basis vectors.
pub(super) struct Partials {
    purpose: Purpose,
    /// The variable that each direction points along.
    directions: Vec<usize>,
    pub stored: BTreeMap<Partial, Column>,
}

impl Partials {
    pub fn new(kernel: &TestedKernel, directions: &[usize]) -> Self {
        let mut stored = BTreeMap::new();
        for part in [Part::Result, Part::Record] {
            let fields = kernel.fields(part);
            let blocks = kernel.blocks(part);
            let first_block = fields.len() - blocks.len();
            let mut values = 0;
            for (field, operand) in fields.iter().enumerate().filter(|(_, operand)| operand.ty.is_float()) {
                for number in 0..operand.count() {
                    let partial = if field < first_block {
                        values += 1;
                        Partial { part, output: values - 1, variables: Vec::new() }
                    } else {
                        let (output, variables) = blocks[field - first_block].split(number);
                        Partial::new(part, output, variables.iter().chain(directions).copied())
                    };
                    stored.insert(partial, Column::Stored { field, number, ty: operand.ty });
                }
            }
        }
        Self { purpose: kernel.purpose, directions: directions.into(), stored }
    }

    /// Each of these partials that is the slope along `variable` of one of `lower`, unless both are always zero. The
    /// lowest orders come first.
    pub fn pairs(&self, lower: &Partials, variable: usize) -> Vec<Pair> {
        let slopes_of_lower = lower.stored.keys().map(|partial| partial.with(variable));
        let own = self.stored.keys().filter(|partial| partial.variables.contains(&variable)).cloned();
        let candidates: BTreeSet<Partial> = slopes_of_lower.chain(own).collect();
        let pair = |partial: Partial| {
            Some(Pair { column: self.column(&partial)?, lower: lower.column(&partial.without(variable)?)?, partial })
        };
        let mut pairs: Vec<Pair> = candidates.into_iter().filter_map(pair).collect();
        pairs.sort_by_key(|pair| pair.partial.variables.len());
        pairs
    }

    /// `None` if the kernel says nothing about this partial.
    fn column(&self, partial: &Partial) -> Option<Column> {
        self.stored.get(partial).copied().or_else(|| self.covers(partial).then_some(Column::Zero))
    }

    /// Whether the kernel would store this partial, unless it is always zero.
    fn covers(&self, partial: &Partial) -> bool {
        match self.purpose {
            Purpose::Order(order) => partial.variables.len() <= order,
            Purpose::Contraction(order) => {
                let rest = self.directions.iter().try_fold(partial.clone(), |rest, &along| rest.without(along));
                partial.variables.len() == order && rest.is_some()
            }
            Purpose::VectorJacobian | Purpose::Chosen | Purpose::Coefficients | Purpose::Samples => false,
        }
    }
}

/// The partials of one kernel that are compared with differences as one variable moves.
pub(super) struct Comparison<'a> {
    pub variable: usize,
    /// The kernel under test.
    pub upper: Along<'a>,
    /// The kernel that has the order below. It may be the same one.
    pub lower: Along<'a>,
    pub pairs: Vec<Pair>,
}

/// A kernel, and the variable that each of its directions points along.
#[derive(Clone)]
pub(super) struct Along<'a> {
    pub kernel: &'a TestedKernel,
    pub directions: Vec<usize>,
}

/// How one kernel is checked.
#[derive(Default)]
pub(super) struct Comparisons<'a> {
    pub possible: Vec<Comparison<'a>>,
    /// The partials for which no kernel has the order below.
    pub without_order_below: BTreeSet<Partial>,
}

/// With each variable, how many others a contraction's second direction is pointed along. All would cost as much as the
/// full tensor, which a contraction exists to avoid.
const SECOND_DIRECTIONS: usize = 4;

impl<'a> Comparisons<'a> {
    /// For one of `all` the kernels of a program that has so many variables.
    pub fn new(kernel: &'a TestedKernel, all: &'a [TestedKernel], variables: usize) -> Self {
        let lower_kernels = with_order_below(kernel, all);
        let has_second = kernel.directions() > 1 || lower_kernels.iter().any(|lower| lower.directions() > 0);
        let seconds = if has_second { variables.min(SECOND_DIRECTIONS) } else { 1 };
        let mut comparisons = Self::default();
        let mut paired = BTreeSet::new();
        for variable in 0..variables {
            for second in (variable..variable + seconds).map(|second| second % variables) {
                // A contraction's last direction is along the variable that moves, and any other is along `second`.
                let upper = Along { kernel, directions: [second, variable][2 - kernel.directions()..].into() };
                let partials = Partials::new(kernel, &upper.directions);
                let mut paired_here = BTreeSet::new();
                for &lower in &lower_kernels {
                    let lower = Along { kernel: lower, directions: vec![second; lower.directions()] };
                    let mut pairs = partials.pairs(&Partials::new(lower.kernel, &lower.directions), variable);
                    pairs.retain(|pair| !paired_here.contains(&pair.partial));
                    paired_here.extend(pairs.iter().map(|pair| pair.partial.clone()));
                    if !pairs.is_empty() {
                        comparisons.possible.push(Comparison { variable, upper: upper.clone(), lower, pairs });
                    }
                }
                paired.extend(paired_here);
                let derivatives = partials.stored.into_keys().filter(|partial| !partial.variables.is_empty());
                comparisons.without_order_below.extend(derivatives);
            }
        }
        comparisons.without_order_below.retain(|partial| !paired.contains(partial));
        comparisons
    }
}

/// The kernels that may have what a kernel's partials are the slopes of, in the order in which they are tried.
fn with_order_below<'a>(kernel: &'a TestedKernel, all: &'a [TestedKernel]) -> Vec<&'a TestedKernel> {
    let with_purpose = |purpose| all.iter().filter(move |other| other.purpose == purpose);
    match kernel.purpose {
        Purpose::Order(_) => vec![kernel],
        Purpose::Contraction(order) => with_purpose(Purpose::Order(order - 1))
            .chain(with_purpose(Purpose::Contraction(order - 1)))
            .take(1)
            .collect(),
        Purpose::Chosen => {
            let highest = all.iter().rfind(|other| matches!(other.purpose, Purpose::Order(_)));
            highest.into_iter().chain(with_purpose(Purpose::Chosen)).collect()
        }
        Purpose::VectorJacobian | Purpose::Coefficients | Purpose::Samples => Vec::new(),
    }
}
