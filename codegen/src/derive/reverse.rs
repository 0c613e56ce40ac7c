//! Reverse accumulation: the gradient of one number in a single sweep.

use rustc_hash::FxHashMap;

use super::Deriver;
use super::algebra::Term;
use crate::diagnostic::Diagnostic;
use crate::graph::Id;

impl Deriver {
    /// The derivative of `output` in each variable that it depends on. No loop may lie between them: going back
    /// through one would take a tape.
    pub(super) fn gradient(&mut self, output: Id) -> Result<Vec<(u32, Term)>, Diagnostic> {
        let cone = self.cone(&[output], |_| false)?;
        self.algebra.products += self.algebra.graph.len() / 64;
        let one = self.algebra.one(self.algebra.graph.ty(output).computed());
        let mut adjoints: FxHashMap<Id, Term> = [(output, one)].into_iter().collect();
        let mut gradient = Vec::new();
        for &id in cone.iter().rev() {
            let Some(adjoint) = adjoints.remove(&id) else { continue };
            if let Some(name) = self.algebra.graph.name(id).map(str::to_owned) {
                self.suggest_name(&adjoint, || format!("d_{name}"));
            }
            for edge in self.edges(id)?.iter() {
                let term = self.follow(edge, &adjoint, self.algebra.graph.ty(edge.source));
                let sum = self.algebra.add(adjoints.remove(&edge.source), term);
                adjoints.extend(sum.map(|sum| (edge.source, sum)));
            }
            gradient.extend(self.directions.get(&id).map(|&direction| (direction, adjoint)));
            self.vet_size()?;
        }
        gradient.sort_by_key(|entry| entry.0);
        Ok(gradient)
    }
}
