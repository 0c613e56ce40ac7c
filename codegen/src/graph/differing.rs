//! Which nodes differ between the rows of a call.

use super::{Graph, Id, Op, reachable};
use crate::base::signature::{Argument, Axes};

impl Graph {
    /// The nodes that `roots` need, in ascending order.
    pub fn live(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        reachable(self.len(), roots, |id, next| self.needs(id, |id| next.push(id)))
    }

    /// For each node, whether it is among `live` and may differ between two rows that both have a use for it.
    ///
    /// An array differs if any number, position or condition of a write to it does, or the count of any loop around such a
    /// write.
    pub fn differing(&self, live: &[Id], arguments: &[Argument]) -> Vec<bool> {
        let mut users = vec![Vec::new(); self.len()];
        for &id in live.iter().filter(|&&id| !matches!(self.node(id).op, Op::Any { .. })) {
            self.sources(id, |source| users[source.index()].push(id));
        }
        let is_source = |id: &Id| match self.node(*id).op {
            Op::Input { argument, .. } | Op::InputAt(argument) | Op::Load(argument) => {
                arguments[argument as usize].axes != Axes::None
            }
            _ => false,
        };

        let mut differs = vec![false; self.len()];
        let sources = live.iter().copied().filter(is_source);
        for id in reachable(self.len(), sources, |id, next| next.extend(&users[id.index()])) {
            differs[id.index()] = true;
        }
        differs
    }
}
