//! Where an infinity is not followed, because a test of every term would cost as much as the terms themselves.
//!
//! That is in the products of an inner product or of a polynomial, and in the state of a recurrence. A derivative then stays NaN.

use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Call, Kind};
use super::recurrences;
use crate::graph::{self, Binary, Graph, Id, Op};

/// A sum of more products than this is an inner product. So is one that a loop goes on adding to.
const MOST_PRODUCTS: usize = 4;
/// The least degree of a polynomial in Horner's form that is taken to be finite.
const LEAST_DEGREE: usize = 3;

/// The active nodes, among those `used`, that are taken to be finite.
pub fn taken_as_finite(graph: &Graph, used: &[Id]) -> FxHashSet<Id> {
    let is_product = |id: Id| matches!(graph.node(id).op, Op::Binary(Binary::Mul) | Op::Fma { .. });
    let active = || used.iter().copied().filter(|&id| graph.is_active(id));
    let running = running_sums(graph, used);
    let logarithmic = with_logarithms_of_data(graph, used);

    let mut products: FxHashMap<Id, usize> = FxHashMap::default();
    for id in active() {
        let in_terms = terms(graph, id).into_iter().filter_map(|term| products.get(&term));
        let count = usize::from(is_product(id)) + in_terms.sum::<usize>();
        products.insert(id, count.min(MOST_PRODUCTS + 1));
    }

    let mut in_inner_product = FxHashSet::default();
    let mut finite = FxHashSet::default();
    for id in active().rev() {
        if products[&id] > MOST_PRODUCTS || running.contains(&id) || in_inner_product.contains(&id) {
            in_inner_product.extend(terms(graph, id));
            finite.extend(is_product(id).then_some(id));
        }
        finite.extend(horner_steps(graph, id));
    }
    finite.retain(|id| !logarithmic.contains(id));
    finite.extend(recurrences::states(graph, active()));
    finite
}

/// The sums that add to a loop variable or to a number in memory, and are kept in one.
fn running_sums(graph: &Graph, used: &[Id]) -> FxHashSet<Id> {
    let kept = used.iter().filter_map(|&id| match graph.node(id).op {
        Op::Carried(carry) => Some(graph.carries[carry as usize].next),
        Op::Write(_) => Some(graph.write_parts(id).1.number),
        _ => None,
    });
    let parts = graph::reachable(graph.len(), kept, |id, next| match graph.node(id).op {
        Op::Select => next.extend(&graph.node(id).operands()[1..]),
        _ => next.extend(terms(graph, id)),
    });
    let mut running = FxHashSet::default();
    for id in parts {
        let is_total = matches!(graph.node(id).op, Op::Carried(_) | Op::Read(_));
        if is_total || terms(graph, id).iter().any(|term| running.contains(term)) {
            running.insert(id);
        }
    }
    running
}

/// The logarithms of data, with the sums and products that they are in. A dose of 0 makes one infinite, and it costs far
/// more than its test.
fn with_logarithms_of_data(graph: &Graph, used: &[Id]) -> FxHashSet<Id> {
    let mut found = FxHashSet::default();
    let mut near = used.to_vec();
    near.extend(used.iter().filter(|&&id| !graph.is_active(id)).flat_map(|&id| graph.node(id).operands().to_vec()));
    near.sort_unstable();
    for id in near {
        let node = graph.node(id);
        let is_found = match node.op {
            Op::Binary(_) | Op::Fma { .. } | Op::Unary(_) => node.operands().iter().any(|it| found.contains(it)),
            _ => !graph.is_active(id) && Call::of(graph, id).is_some_and(|call| call.kind == Kind::Logarithm),
        };
        found.extend(is_found.then_some(id));
    }
    found
}

/// The last products of a polynomial in Horner's form, if `last` is the very last.
fn horner_steps(graph: &Graph, last: Id) -> Vec<Id> {
    let earlier_step = |step: Id, x: Id| {
        let so_far = other_factor(graph, step, x)?;
        let is_fused = matches!(graph.node(so_far).op, Op::Fma { .. });
        let candidates = if is_fused { vec![so_far] } else { terms(graph, so_far) };
        candidates.into_iter().find(|&candidate| other_factor(graph, candidate, x).is_some())
    };
    let steps_in = |&x: &Id| -> Vec<Id> {
        std::iter::successors(Some(last), |&step| earlier_step(step, x)).take(LEAST_DEGREE).collect()
    };
    graph.node(last).operands().iter().map(steps_in).find(|steps| steps.len() == LEAST_DEGREE).unwrap_or_default()
}

/// What a node multiplies `x` by, if it is such a product.
fn other_factor(graph: &Graph, product: Id, x: Id) -> Option<Id> {
    let node = graph.node(product);
    match (node.op, node.operands()) {
        (Op::Binary(Binary::Mul) | Op::Fma { .. }, &[a, b, ..]) if a == x || b == x => Some(if a == x { b } else { a }),
        _ => None,
    }
}

/// The operands that a node adds or subtracts.
fn terms(graph: &Graph, id: Id) -> Vec<Id> {
    let node = graph.node(id);
    match node.op {
        Op::Binary(Binary::Add | Binary::Sub) => node.operands().to_vec(),
        Op::Fma { .. } => node.operands()[2..].to_vec(),
        _ => Vec::new(),
    }
}
