//! The part of a graph that is differentiated: the whole program, or what an inner derivative's variables reach.

use crate::graph::{self, Graph, Id, Mark, Op};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub outputs: &'a [Id],
    /// The number of the check that fails.
    pub check: Option<Id>,
    pub inner: Option<InnerScope<'a>>,
}

/// An inner derivative is taken while the rest of the program is still being lowered.
#[derive(Clone, Copy)]
pub struct InnerScope<'a> {
    /// Where its closure starts. That may use older nodes too.
    pub start: Mark,
    /// For each node, whether the derivative passes through it. It does not pass through the nodes where it starts.
    pub passes_through: &'a [bool],
    /// Its own variables, and those of the inner derivatives around it. They vary even at a point that is data.
    pub variables: &'a [Id],
    /// The innermost loop that is not complete yet.
    pub open_loop: Option<u32>,
    /// The arrays with lower numbers than this are written by no such loop.
    pub complete_arrays: u32,
}

impl Scope<'_> {
    /// Whether derivatives pass through a node.
    pub fn contains(self, graph: &Graph, id: Id) -> bool {
        graph.is_active(id) && self.inner.is_none_or(|inner| inner.passes_through[id.index()])
    }

    /// Whether a node is a loop variable or a number in memory that may yet be given other values.
    pub fn is_incomplete(self, graph: &Graph, id: Id) -> bool {
        let Some(InnerScope { start, open_loop, complete_arrays, .. }) = self.inner else { return false };
        match graph.node(id).op {
            Op::Carried(carry) => graph.loops_from(open_loop).any(|open| open == graph.carries[carry as usize].owner),
            Op::Read(access) => (complete_arrays..start.arrays).contains(&access.array),
            _ => false,
        }
    }

    /// The nodes whose pins are found from their sources, in ascending order.
    ///
    /// An inner derivative leaves out the older nodes that it can do without, since a program may have many of both.
    pub fn surveyed(self, graph: &Graph) -> Vec<Id> {
        let Some(inner) = self.inner else { return (0..graph.len()).map(Id::new).collect() };
        let is_surveyed = |id: Id| {
            let is_wanted = id.index() >= inner.start.nodes || (graph.is_active(id) && !graph.is_known_finite(id));
            is_wanted && !inner.variables.contains(&id) && !self.is_incomplete(graph, id)
        };
        let roots = (inner.start.nodes..graph.len()).map(Id::new).chain(self.outputs.iter().copied());
        let mut nodes = graph::reachable(graph.len(), roots, |id, next| {
            if graph.is_active(id) && is_surveyed(id) {
                next.extend(graph.varies_with(id));
                let rule = graph.rules.get(&id).filter(|_| self.contains(graph, id));
                next.extend(rule.into_iter().flat_map(|rule| &rule.slopes).filter_map(|slope| slope.partial));
            }
        });
        nodes.retain(|&id| is_surveyed(id));
        nodes
    }
}
