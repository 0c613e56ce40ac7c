//! Activity: which nodes a variable reaches.

use crate::graph::{self, Graph, Id, Op};

/// Lowering takes every floating-point loop variable and array in memory as active. This leaves active only the nodes that
/// one of the `variables`, or an argument that is differentiated by, really reaches.
pub fn refine_activity(graph: &mut Graph, variables: impl Iterator<Item = Id>) {
    if graph.carries.is_empty() && graph.arrays.is_empty() && !graph.has_inner_derivatives {
        return;
    }
    let is_load = |&id: &Id| graph.is_active(id) && matches!(graph.node(id).op, Op::Load(_) | Op::InputAt(_));
    let loads = (0..graph.len()).map(Id::new).filter(is_load);
    let reached = reached_from(graph, 0, variables.chain(loads));
    (0..graph.len()).for_each(|id| graph.set_active(Id::new(id), false));
    reached.into_iter().for_each(|id| graph.set_active(id, true));
}

/// The `seeds`, and the active nodes from number `first` on that they reach.
pub fn reached_from(graph: &Graph, first: usize, seeds: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut users = vec![Vec::new(); graph.len()];
    for id in (first..graph.len()).map(Id::new).filter(|&id| graph.is_active(id)) {
        graph.varies_with(id).into_iter().for_each(|source| users[source.index()].push(id));
    }
    graph::reachable(graph.len(), seeds, |id, next| next.extend(&users[id.index()]))
}
