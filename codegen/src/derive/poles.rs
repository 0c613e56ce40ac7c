//! Telling a denominator that has overflowed from one that is at a pole.
//!
//! A quotient is flat where its denominator has overflowed. It is not flat at a pole: `1 / (1 + x.powi(-1))` has slope 1 at 0,
//! and so has `1 / (1 + (-x.ln()).exp())`. Wherever the two cannot be told apart, the slope is left as NaN.

use rustc_hash::FxHashSet;

use super::functions::{Call, Growth, Kind};
use crate::graph::{Binary, Compare, Graph, Id, Op};

/// How many nodes are searched. Past that an infinity may have any cause.
const WIDEST_SEARCH: usize = 1024;

/// What may make a node infinite.
#[derive(Default)]
struct Causes {
    overflow: bool,
    pole: bool,
}

/// The condition that an infinite denominator may be at a pole. `None` if it cannot have overflowed instead.
///
/// `chain` starts with the denominator, and each node in it is the only active source of the one before.
pub fn is_at_pole(graph: &mut Graph, chain: &[Id]) -> Option<Id> {
    let mut is_at_pole = graph.constant(false);
    match causes(graph, chain[0], false) {
        Causes { pole: false, .. } => return Some(is_at_pole),
        Causes { overflow: false, .. } => return None,
        _ => {}
    }

    let mut is_in_exponent = false;
    for link in chain.windows(2) {
        let growth = Growth::of(graph, link[0]);
        let is_here = match growth {
            Growth::Bounded => return Some(is_at_pole),
            _ if !growth.has_pole(is_in_exponent) || is_never_zero(graph, link[0]) => graph.constant(false),
            Growth::Unknown => graph.is_infinite(link[0]),
            // The chain skips a product or a quotient under a logarithm, which may have a pole of its own.
            Growth::Logarithm if graph.varies_with(link[0]) != [link[1]] => graph.is_infinite(link[0]),
            _ => {
                let argument = graph.varies_with(link[0])[0];
                let zero = graph.float(graph.ty(argument), 0.0);
                graph.compare(Compare::Eq, argument, zero)
            }
        };
        is_at_pole = graph.or(is_at_pole, is_here);
        is_in_exponent |= growth == Growth::Exponential;
    }

    let last = chain[chain.len() - 1];
    if !causes(graph, last, is_in_exponent).pole {
        return Some(is_at_pole);
    }
    // With no function on the way, the last node is infinite whenever the denominator is.
    let has_function = chain[..chain.len() - 1].iter().any(|id| graph.rules.contains_key(id));
    has_function.then(|| {
        let comes_from_a_pole = graph.is_infinite(last);
        graph.or(is_at_pole, comes_from_a_pole)
    })
}

/// Whether a node may be at a pole, given whether one of its sources may.
pub fn passes_on(graph: &Graph, id: Id, source_may: bool) -> bool {
    let growth = Growth::of(graph, id);
    let has_its_own = growth.has_pole(false) && !is_never_zero(graph, id);
    growth != Growth::Bounded && !graph.is_known_finite(id) && (source_may || has_its_own)
}

fn causes(graph: &Graph, node: Id, is_in_exponent: bool) -> Causes {
    let mut causes = Causes::default();
    let mut pending = vec![(node, is_in_exponent)];
    let mut seen = FxHashSet::default();
    while let Some((id, is_in_exponent)) = pending.pop() {
        let growth = Growth::of(graph, id);
        if !graph.is_active(id) || growth == Growth::Bounded || !seen.insert((id, is_in_exponent)) {
            continue;
        }
        if seen.len() > WIDEST_SEARCH {
            return Causes { overflow: true, pole: true };
        }
        causes.overflow |= matches!(growth, Growth::Exponential | Growth::Power);
        causes.pole |= growth.has_pole(is_in_exponent) && !is_never_zero(graph, id);
        let is_in_exponent = is_in_exponent || growth == Growth::Exponential;
        pending.extend(graph.varies_with(id).into_iter().map(|source| (source, is_in_exponent)));
    }
    causes
}

impl Growth {
    fn of(graph: &Graph, id: Id) -> Growth {
        match Call::of(graph, id) {
            Some(call) => call.growth,
            None if graph.node(id).op == Op::Binary(Binary::Div) => Growth::Reciprocal,
            None => Growth::Polynomial,
        }
    }

    /// Whether it has a pole at which a quotient is not flat.
    fn has_pole(self, is_in_exponent: bool) -> bool {
        match self {
            Growth::Bounded | Growth::Polynomial | Growth::Exponential => false,
            Growth::Reciprocal | Growth::Power => !is_in_exponent,
            Growth::Logarithm | Growth::Unknown => true,
        }
    }
}

/// Whether no variable can bring an operation to the 0 at which it has its pole. An `exp` can only underflow.
fn is_never_zero(graph: &Graph, operation: Id) -> bool {
    let node = graph.node(operation);
    let argument = match node.op {
        Op::Binary(Binary::Div) => node.operands()[1],
        _ if Growth::of(graph, operation) == Growth::Unknown => return false,
        _ => graph.varies_with(operation)[0],
    };
    !graph.is_active(argument) || Call::of(graph, argument).is_some_and(|call| call.kind == Kind::Exponential)
}
