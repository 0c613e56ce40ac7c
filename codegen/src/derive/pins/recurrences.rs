//! Finding the state of a recurrence, such as a filter's: what a loop multiplies or divides again and again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::Holder;
use crate::graph::{Binary, Graph, Id, Op};

/// A loop variable or an array that depends on more nodes than this in loops is taken to be a state.
const WIDEST_SEARCH: usize = 1024;

/// The nodes that read a state, among `nodes`.
pub fn states(graph: &Graph, nodes: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut known: FxHashMap<Holder, bool> = FxHashMap::default();
    let mut is_state = |holder| *known.entry(holder).or_insert_with(|| is_scaled_repeatedly(graph, holder));
    nodes.filter(|&id| holder_of(graph, id).is_some_and(&mut is_state)).collect()
}

fn holder_of(graph: &Graph, id: Id) -> Option<Holder> {
    match graph.node(id).op {
        Op::Carried(carry) | Op::Final(carry) => Some(Holder::Carry(carry)),
        Op::Read(access) => Some(Holder::Array(access.array)),
        _ => None,
    }
}

/// Whether a holder's new values depend on its old ones through a product or a quotient.
fn is_scaled_repeatedly(graph: &Graph, holder: Holder) -> bool {
    let new_values = match holder {
        Holder::Carry(carry) => vec![graph.carries[carry as usize].next],
        // A single loop passes over an array once.
        Holder::Array(array) => {
            let is_repeated =
                |&write: &Id| graph.loops_from(graph.scope(write)).filter(|&it| Some(it) != graph.outer()).count() > 1;
            graph.arrays[array as usize].writes.iter().copied().filter(is_repeated).collect()
        }
    };
    // Each node, with whether a product or a quotient lies between it and a new value.
    let mut pending: Vec<(Id, bool)> = new_values.into_iter().map(|id| (id, false)).collect();
    let mut seen = FxHashSet::default();
    while let Some((id, is_scaled)) = pending.pop() {
        let node = graph.node(id);
        let is_in_a_loop = graph.block(id).is_some() || matches!(node.op, Op::Stored(_));
        if !is_in_a_loop || !graph.is_active(id) || !seen.insert((id, is_scaled)) {
            continue;
        }
        let is_old_value = holder_of(graph, id) == Some(holder);
        if (is_old_value && is_scaled) || seen.len() > WIDEST_SEARCH {
            return true;
        }
        if !is_old_value {
            let factors = if matches!(node.op, Op::Binary(Binary::Mul | Binary::Div) | Op::Fma { .. }) { 2 } else { 0 };
            let sources = graph.varies_with(id).into_iter().enumerate();
            pending.extend(sources.map(|(position, source)| (source, is_scaled || position < factors)));
        }
    }
    false
}
