//! Letting one test for an infinity serve many slopes.
//!
//! A test takes two operations, and a replacement a third. That would show in a row which is mostly inner products or
//! polynomials. But an infinite slope makes its product infinite, and so all that is made from that, up to the function
//! that saturates. So the test can be made there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use super::conditions::At;
use super::survey::Survey;
use crate::derive::functions::Call;
use crate::graph::{Binary, Graph, Id, Op};

/// A sum is tested in place of its factors if that saves this many tests.
const LEAST_SHARED_TESTS: usize = 3;

/// A term of a sum: a node, or the product of two.
#[derive(Clone, Copy)]
pub struct Summand {
    pub first: Id,
    pub second: Option<Id>,
    pub is_negated: bool,
}

/// The infinite slopes that may lie on one path to a node. Where paths meet, the greater counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum InfiniteSlopes {
    #[default]
    None,
    One,
    Several,
    /// Some are in a loop that has ended before the node. It holds the block around that loop.
    InLoop(Option<u32>),
}

/// How the guard on a call tells that its argument is infinite.
#[derive(Clone, Copy)]
pub enum GuardTest {
    /// By its pins, which are followed through loops.
    Pinned,
    /// By its value alone. That would hide a pole.
    Value,
}

impl Summand {
    /// Each source, with the factors of the partial by it.
    pub fn partials(self, minus_one: Id) -> impl Iterator<Item = (Id, Vec<Id>)> {
        let sign = self.is_negated.then_some(minus_one);
        let by_second = self.second.map(|second| (second, Some(self.first)));
        let sources = [(self.first, self.second)].into_iter().chain(by_second);
        sources.map(move |(source, other)| (source, other.into_iter().chain(sign).collect()))
    }
}

impl InfiniteSlopes {
    /// Those of a node that data may make infinite, where `self` are its sources'.
    pub fn through(self, graph: &Graph, id: Id) -> InfiniteSlopes {
        let has_its_own = match graph.node(id).op {
            Op::Final(_) if self != InfiniteSlopes::None => return InfiniteSlopes::InLoop(graph.block(id)),
            Op::Binary(Binary::Mul | Binary::Div) | Op::Fma { .. } => true,
            _ => Call::of(graph, id).is_some_and(|call| !call.kind.has_bounded_slopes()),
        };
        match self {
            InfiniteSlopes::None if has_its_own => InfiniteSlopes::One,
            InfiniteSlopes::One if has_its_own => InfiniteSlopes::Several,
            _ => self,
        }
    }
}

/// The guard on the edge of a call, if that is cheaper than mending all that its argument is made from.
///
/// A guard takes a select for each derivative. But an inner derivative has few, and a loop has a slope in every iteration.
pub fn guard(survey: &Survey, graph: &Graph, scope: Scope, id: Id) -> Option<GuardTest> {
    let Call { kind, arguments, .. } = Call::of(graph, id)?;
    // The partials of a function of more arguments have edges of their own to the infinite one.
    let (&[argument], true) = (&arguments[..], kind.is_regular()) else { return None };
    let facts = survey.facts(graph, argument);
    match facts.infinite_slopes {
        _ if facts.is_incomplete => None,
        // An inner derivative cannot see all that may be at a pole.
        InfiniteSlopes::Several | InfiniteSlopes::InLoop(_) if scope.inner.is_some() => Some(GuardTest::Pinned),
        // An enclosing block is the lesser. The test then leaves the call's loop, and needs no tape.
        InfiniteSlopes::InLoop(block) if block < graph.block(id) => Some(GuardTest::Pinned),
        InfiniteSlopes::InLoop(_) if !facts.may_be_at_pole => Some(GuardTest::Value),
        _ => None,
    }
}

/// The inner products that are written out, by the node of each one's total.
///
/// Such a node gets edges straight to the factors. A product could not use the total's test in its own edges, since a
/// derivative may have the same product elsewhere.
pub fn inner_products(survey: &Survey, graph: &Graph, nodes: &[Id]) -> FxHashMap<Id, Vec<Summand>> {
    let mut uses: FxHashMap<Id, usize> = FxHashMap::default();
    for source in nodes.iter().flat_map(|&id| graph.varies_with(id)) {
        *uses.entry(source).or_default() += 1;
    }
    let is_used_once = |id: Id| uses.get(&id) == Some(&1);
    // One replacement serves all the products that share a factor.
    let takes_a_test = |&factor: &Id| is_used_once(factor) && survey.facts(graph, factor).data_may_pin(At::Infinity);

    let mut parts = FxHashSet::default();
    let mut found = FxHashMap::default();
    for &total in nodes.iter().rev() {
        let is_straight = graph.block(total).is_none() && !survey.facts(graph, total).is_steep;
        if !is_straight || !survey.is_absorbed(total) || parts.contains(&total) {
            continue;
        }
        let summands = summands(graph, total, is_used_once, &mut parts);
        let factors = summands.iter().filter_map(|summand| Some([summand.first, summand.second?])).flatten();
        if factors.filter(takes_a_test).count() >= LEAST_SHARED_TESTS {
            found.insert(total, summands);
        }
    }
    found
}

/// Takes a sum apart, from left to right. The sums within it are added to `parts`.
fn summands(graph: &Graph, total: Id, may_open: impl Fn(Id) -> bool, parts: &mut FxHashSet<Id>) -> Vec<Summand> {
    let mut summands = Vec::new();
    let mut pending = vec![(total, false)];
    while let Some((id, is_negated)) = pending.pop() {
        let node = graph.node(id);
        let whole = Summand { first: id, second: None, is_negated };
        match (node.op, node.operands()) {
            _ if id != total && !(graph.is_active(id) && may_open(id)) => summands.push(whole),
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b]) => {
                parts.insert(id);
                pending.extend([(a, is_negated), (b, is_negated != (op == Binary::Sub))]);
            }
            (Op::FMA, &[a, b, c]) => {
                parts.insert(id);
                summands.push(Summand { first: a, second: Some(b), is_negated });
                pending.push((c, is_negated));
            }
            (Op::Binary(Binary::Mul), &[a, b]) => summands.push(Summand { first: a, second: Some(b), is_negated }),
            _ => summands.push(whole),
        }
    }
    summands.reverse();
    summands
}
