//! The size of a computation, as `rowjet check` reports it and as the generator compares alternatives.

use super::{Graph, Id, Op, reachable};

/// The operations that `roots` need: a builtin call is one, an fma two, and a loop's body counts once.
pub fn operations(graph: &Graph, roots: &[Id]) -> usize {
    let builtin = |id: Id| graph.rules.get(&id).filter(|rule| rule.builtin);
    let live = reachable(graph.len(), roots.iter().copied(), |id, next| match graph.node(id).op {
        Op::CustomDerivative(_) if builtin(id).is_some() => {
            next.extend(graph.rules[&id].slopes.iter().map(|slope| slope.source))
        }
        _ => graph.needs(id, |id| next.push(id)),
    });
    let count = |&id: &Id| match graph.node(id).op {
        Op::Const(_) | Op::Input { .. } | Op::Len(_) | Op::Counter(_) | Op::Carried(_) | Op::Final(_) => 0,
        Op::Stored(_) => 0,
        Op::CustomDerivative(_) => usize::from(builtin(id).is_some()),
        Op::Fma { .. } => 2,
        _ => 1,
    };
    live.iter().map(count).sum()
}
