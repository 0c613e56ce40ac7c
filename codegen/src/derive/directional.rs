//! Derivatives by a table along one direction, whose numbers are made where the table is read.
//!
//! Nothing here is as long as the table, so a loop over it stays a loop and carries two more numbers for each of its own.

use super::Derivatives;
use super::forward::Forward;
use crate::base::diagnostic::Diagnostic;
use crate::graph::{Graph, Id, Op};

impl Derivatives {
    /// The first and second derivatives of `value` by the graph's active table, along the direction whose number at
    /// each entry and column `direction` gives.
    pub fn twice_along(
        &mut self,
        value: Id,
        mut direction: impl FnMut(&mut Graph, Id, Id) -> Id,
    ) -> Result<[Id; 2], Diagnostic> {
        let mut forward = Forward::new([], vec!["v".into()]);
        let deriver = &mut self.deriver;
        let mut differentiate = |root: Id| {
            for id in deriver.active_sources(&[root], |id| forward.has_reached(id))? {
                let node = deriver.algebra.graph.node(id);
                if let (Op::Load(_), &[entry, column]) = (node.op, node.operands()) {
                    let number = direction(&mut deriver.algebra.graph, entry, column);
                    forward.seed(id, deriver.algebra.term(number).map(|term| (0, term)));
                }
            }
            forward.extend(deriver, &[root])?;
            let algebra = &mut deriver.algebra;
            Ok(match forward.tangent(root).first() {
                Some((_, term)) => algebra.node(term),
                None => algebra.graph.float(algebra.graph.ty(root), 0.0),
            })
        };
        let first = differentiate(value)?;
        Ok([first, differentiate(first)?])
    }
}
