//! The outputs of a kernel, as nodes of the differentiated graph.

use super::Assembler;
use crate::base::diagnostic::Diagnostic;
use crate::base::signature::Field;
use crate::derive::{Derivatives, Partial};
use crate::graph::Id;
use crate::kernel::{Entry, Output, Purpose};
use crate::lower::Update;

/// A kernel before it is scheduled.
pub struct Draft {
    pub outputs: Vec<Output>,
    /// The numbers of each output in turn, then the check if there is one.
    pub roots: Vec<Id>,
}

impl Assembler<'_> {
    pub(super) fn draft(&self, purpose: Purpose, derivatives: &mut Derivatives) -> Result<Draft, Diagnostic> {
        let mut draft = Draft { outputs: Vec::new(), roots: Vec::new() };
        if matches!(purpose, Purpose::Order(_) | Purpose::Chosen) {
            for (field, ids) in &self.lowered.results {
                draft.outputs.push(Output { field: field.clone(), rank: Some(0), entries: None, updates: None });
                draft.roots.extend(ids);
            }
        }
        let blocks = match purpose {
            Purpose::Order(highest) => {
                let names = [if self.shared.scalar { "gradient" } else { "jacobian" }, "hessian", "third", "fourth"];
                let block = |order: usize| Ok((names[order - 1], Some(order), derivatives.order(order)?));
                (1..=highest).map(block).collect::<Result<_, Diagnostic>>()?
            }
            Purpose::Contraction(order) => {
                let rank = order - purpose.directions();
                let mut partials = derivatives.order(rank)?;
                for direction in 0..purpose.directions() {
                    let argument = (self.lowered.arguments.len() + direction) as u32;
                    partials = derivatives.along(partials, direction, argument, self.ty)?;
                }
                vec![(if rank == 1 { "product" } else { "matrix" }, Some(rank), partials)]
            }
            Purpose::Chosen => {
                let group = |variable: usize| self.lowered.variables[variable].group;
                let mut partials = derivatives.chosen(&self.program.options.partials, group)?;
                partials.sort_by(|a, b| (a.output, &a.variables).cmp(&(b.output, &b.variables)));
                vec![("partials", None, partials)]
            }
            Purpose::Dense => {
                let groups: Vec<usize> = self.lowered.variables.iter().map(|variable| variable.group).collect();
                vec![("partials", None, derivatives.dense(&self.program.options.dense, &groups, self.ty)?)]
            }
            Purpose::Taylor(taylor) => {
                for (name, id) in taylor.results(derivatives, self.lowered)? {
                    let field = Field { name: name.into(), ty: derivatives.graph().ty(id), dims: Vec::new() };
                    draft.outputs.push(Output { field, rank: Some(0), entries: None, updates: None });
                    draft.roots.push(id);
                }
                Vec::new()
            }
        };
        for (name, rank, partials) in blocks {
            draft.roots.extend(partials.iter().map(|partial| derivatives.graph().cast(partial.id, self.ty)));
            let entry = |Partial { output, variables, .. }| Entry { output, variables };
            let mut field = Field { name: name.into(), ty: self.ty, dims: vec![partials.len()] };
            if purpose == Purpose::Dense && !self.shared.scalar {
                field.dims = vec![partials.len() / self.shared.differentiated.len(), self.shared.differentiated.len()];
            }
            draft.outputs.push(Output {
                field,
                rank,
                entries: Some(partials.into_iter().map(entry).collect()),
                updates: None,
            });
        }
        derivatives.share_negations(&mut draft.roots);
        for &Update { argument, ref numbers } in &self.lowered.updates {
            let field = self.lowered.arguments[argument].field.clone();
            draft.outputs.push(Output { field, rank: Some(0), entries: None, updates: Some(argument) });
            draft.roots.extend(numbers);
        }
        draft.roots.extend(self.lowered.check);
        Ok(draft)
    }
}
