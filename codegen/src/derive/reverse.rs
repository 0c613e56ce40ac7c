//! Reverse accumulation: the gradient of one number by going through the graph once, backwards.

use rustc_hash::FxHashMap;

use super::Deriver;
use super::algebra::Term;
use crate::base::diagnostic::Diagnostic;
use crate::graph::Id;

/// Each gradient searches the whole graph, which counts towards the limit on products at this rate.
const NODES_SEARCHED_PER_PRODUCT: usize = 64;

impl Deriver {
    /// The derivative of `output` in each variable that it depends on. No loop or array in memory may
    /// lie between them: going back through one would take a tape.
    pub(super) fn gradient(&mut self, output: Id) -> Result<Vec<(u32, Term)>, Diagnostic> {
        let nodes = self.active_sources(&[output], |_| false)?;
        // Such nodes have no edges, so going on would give a zero derivative with no warning.
        let graph = &self.algebra.graph;
        assert!(
            nodes.iter().all(|&id| graph.indirect_sources(id).is_none()),
            "reverse accumulation met a loop variable or an array in memory"
        );
        self.algebra.products += graph.len() / NODES_SEARCHED_PER_PRODUCT;
        let one = self.algebra.one(self.algebra.graph.ty(output).computed());
        let mut adjoints: FxHashMap<Id, Vec<Term>> = [(output, vec![one])].into_iter().collect();
        let mut gradient = Vec::new();
        for &id in nodes.iter().rev() {
            // Summed in the order of the value's own work, so that a long sum need not hold its terms until the last.
            let terms = adjoints.remove(&id).unwrap_or_default().into_iter().rev();
            let Some(adjoint) = terms.fold(None, |sum, term| self.algebra.add(sum, Some(term))) else { continue };
            if let Some(name) = self.algebra.graph.name(id).map(str::to_owned) {
                self.suggest_name(&adjoint, || format!("d_{name}"));
            }
            for edge in self.reverse_edges(id)?.iter() {
                let term = self.follow(edge, &adjoint, self.algebra.graph.ty(edge.source));
                adjoints.entry(edge.source).or_default().extend(term);
            }
            gradient.extend(self.directions.get(&id).map(|&direction| (direction, adjoint)));
            self.validate_size()?;
        }
        gradient.sort_by_key(|&(direction, _)| direction);
        Ok(gradient)
    }
}
