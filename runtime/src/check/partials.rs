//! Which of a kernel's numbers is which partial, and which is therefore the slope of which.

use super::number::Bits;
use std::collections::{BTreeMap, BTreeSet};

use super::sample::count;
use super::{Purpose, Subject};
use rowjet_abi::ElementType;

/// A float of the result, and the variables that it is differentiated by, in ascending order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Partial {
    pub output: usize,
    pub variables: Vec<usize>,
}

impl Partial {
    fn new(output: usize, variables: impl Iterator<Item = usize>) -> Self {
        let mut variables: Vec<usize> = variables.collect();
        variables.sort_unstable();
        Self { output, variables }
    }

    fn with(&self, variable: usize) -> Self {
        Self::new(self.output, self.variables.iter().copied().chain([variable]))
    }

    fn without(&self, variable: usize) -> Option<Self> {
        let position = self.variables.iter().position(|&own| own == variable)?;
        let mut lower = self.clone();
        lower.variables.remove(position);
        Some(lower)
    }
}

/// A position among all the numbers of a kernel's outputs, and the type there; `None` for a structural zero.
pub(super) type Place = Option<(usize, ElementType)>;

/// The partials that a kernel gives when its directions are basis vectors.
pub(super) struct Partials<'a> {
    pub subject: &'a Subject,
    /// The variable that each direction points along.
    pub directions: Vec<usize>,
    pub stored: BTreeMap<Partial, (usize, ElementType)>,
}

/// A partial, and the one that it should be the slope of.
pub(super) struct Pair {
    pub partial: Partial,
    pub claim: Place,
    pub lower: Place,
}

impl<'a> Partials<'a> {
    pub fn new(subject: &'a Subject, directions: Vec<usize>) -> Self {
        let outputs = subject.kernel().signature.results();
        let results = outputs.len() - subject.blocks.len();
        let (mut stored, mut first) = (BTreeMap::new(), 0);
        for (position, output) in outputs.iter().enumerate() {
            for column in (0..count(output)).filter(|_| output.ty.spacing().is_some()) {
                let partial = match position.checked_sub(results) {
                    None => Partial { output: stored.len(), variables: Vec::new() },
                    Some(block) => {
                        let (output, variables) = subject.blocks[block].split(column);
                        Partial::new(output, variables.iter().chain(&directions).copied())
                    }
                };
                stored.insert(partial, (first + column, output.ty));
            }
            first += count(output);
        }
        Self { subject, directions, stored }
    }

    /// `None` if the kernel says nothing about this partial.
    pub fn place(&self, partial: &Partial) -> Option<Place> {
        let is_covered = || match self.subject.purpose {
            Purpose::Order(order) => partial.variables.len() <= order,
            Purpose::Contraction(order) => {
                let rest = self.directions.iter().try_fold(partial.clone(), |rest, &along| rest.without(along));
                partial.variables.len() == order && rest.is_some()
            }
            Purpose::Chosen | Purpose::Taylor { .. } => false,
        };
        self.stored.get(partial).map(|&place| Some(place)).or_else(|| is_covered().then_some(None))
    }

    /// Each of these partials that is the slope along `variable` of one of `lower`, unless both are structural zeros.
    pub fn pairs(&self, lower: &Partials<'_>, variable: usize) -> Vec<Pair> {
        let slopes = lower.stored.keys().map(|partial| partial.with(variable));
        let own = self.stored.keys().filter(|partial| partial.variables.contains(&variable)).cloned();
        let pair = |partial: Partial| {
            Some(Pair { claim: self.place(&partial)?, lower: lower.place(&partial.without(variable)?)?, partial })
        };
        let mut pairs: Vec<Pair> = slopes.chain(own).collect::<BTreeSet<_>>().into_iter().filter_map(pair).collect();
        pairs.sort_by_key(|pair| pair.partial.variables.len());
        pairs
    }
}
