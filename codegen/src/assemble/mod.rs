//! Deciding which kernels a program has, and building each by the cheaper mode of differentiation.

mod outputs;
mod records;
mod taylor;

use std::sync::Arc;

use outputs::Draft;

use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::base::signature::{Argument, Field};
use crate::derive::{self, DIRECTIONS, Derivatives, Mode};
use crate::graph::{Graph, Id, Op, operations};
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Purpose, Shared, Taylor};
use crate::lower::{self, Lowered};
use crate::{hir, schedule};

/// Reverse accumulation must save a twelfth of the operations: it is the likelier of the two to underflow.
const REVERSE_HANDICAP: (usize, usize) = (11, 12);

/// The kernels of one instance of a program.
pub fn kernels(
    module: &hir::Module,
    program: &hir::Program,
    (element, function): (Option<Scalar>, usize),
    library: &mut Library,
) -> Result<Vec<Kernel>, Diagnostic> {
    let mut lowered = lower::program(module, program, function, &mut library.tables)?;
    derive::refine_activity(&mut lowered);
    let floats = || lowered.results.iter().filter(|(field, _)| field.ty.is_float());
    let differentiated: Vec<Id> = floats().flat_map(|(_, ids)| ids.iter().copied()).collect();
    let wide = floats().any(|(field, _)| field.ty == Scalar::F64);
    let shared = Arc::new(Shared {
        program: program.name.clone(),
        element,
        variables: lowered.variables.iter().map(|variable| variable.label.clone()).collect(),
        differentiated: floats()
            .flat_map(|(field, ids)| (0..ids.len()).map(|position| field.label(position)))
            .collect(),
        scalar: matches!(floats().collect::<Vec<_>>()[..], [(field, _)] if field.dims.is_empty()),
        messages: lowered.messages.clone(),
        vector: lowered.graph.active_table.map(|table| table as usize),
        rounds: rounds(&lowered.graph),
    });
    let assembler = Assembler { program, lowered: &lowered, shared, ty: if wide { Scalar::F64 } else { Scalar::F32 } };
    let new = |mode| (mode, Derivatives::new(&lowered, &differentiated, mode, program.span));
    let mut candidates: Vec<(Mode, Derivatives)> =
        derive::modes(&lowered, &differentiated).into_iter().map(new).collect();
    let options = &program.options;
    let purposes = (0..=options.order)
        .map(Purpose::Order)
        .chain(options.contractions.iter().map(|&order| Purpose::Contraction(order)))
        .chain((!options.partials.is_empty()).then_some(Purpose::Chosen))
        .chain((!options.dense.is_empty()).then_some(Purpose::Dense))
        .chain(options.taylor.iter().flat_map(|_| Taylor::ALL.map(Purpose::Taylor)));
    // The highest order comes first, so that a program past a limit is refused before anything is scheduled.
    let mut purposes: Vec<Purpose> = purposes.collect();
    purposes.reverse();
    let mut kernels = Vec::new();
    for purpose in purposes {
        let mut kernel = assembler.cheapest(purpose, &mut candidates)?;
        records::complete(&mut kernel, &lowered);
        library.complete(module, &kernel.staged.prepare)?;
        library.complete(module, &kernel.staged.row)?;
        kernels.insert(0, kernel);
    }
    Ok(kernels)
}

struct Assembler<'a> {
    program: &'a hir::Program,
    lowered: &'a Lowered,
    shared: Arc<Shared>,
    /// The type of derivatives and directions.
    ty: Scalar,
}

impl Assembler<'_> {
    fn cheapest(&self, purpose: Purpose, candidates: &mut Vec<(Mode, Derivatives)>) -> Result<Kernel, Diagnostic> {
        let mut drafts = Vec::new();
        while let Some((mode, derivatives)) = candidates.get_mut(drafts.len()) {
            match self.draft(purpose, derivatives) {
                Ok(draft) => {
                    let operations = operations(derivatives.graph(), &draft.roots);
                    let weight = if *mode == Mode::Forward { REVERSE_HANDICAP.0 } else { REVERSE_HANDICAP.1 };
                    drafts.push((operations * weight, drafts.len(), operations, draft));
                }
                Err(error) if candidates.len() == 1 => return Err(error),
                Err(_) => drop(candidates.remove(drafts.len())),
            }
        }
        drafts.sort_by_key(|draft| draft.0);
        let (_, candidate, operations, Draft { outputs, roots }) = drafts.swap_remove(0);
        let mut arguments = self.lowered.arguments.clone();
        for name in &DIRECTIONS[..purpose.directions()] {
            let field = Field { name: (*name).into(), ty: self.ty, dims: vec![self.shared.variables.len()] };
            arguments.push(Argument::per_row(field));
        }
        if let (Purpose::Taylor(taylor), Some(vector)) = (purpose, self.shared.vector) {
            arguments.extend(taylor.arguments(arguments[vector].field.ty));
        }
        let staged = schedule::kernel(candidates[candidate].1.graph(), &roots, &arguments, self.lowered.graph.len());
        let (shared, checked) = (self.shared.clone(), self.lowered.check.is_some());
        // The symbol and the library are known once every program has been assembled.
        Ok(Kernel {
            name: purpose.name(),
            symbol: String::new(),
            purpose,
            shared,
            arguments,
            outputs,
            checked,
            operations,
            staged,
            library: Arc::default(),
            records: Vec::new(),
            passes: Vec::new(),
        })
    }
}

/// Whether anything that depends on a variable is rounded to a whole number.
fn rounds(graph: &Graph) -> bool {
    (0..graph.len()).map(Id::new).any(|id| match (graph.node(id).op, graph.rules.get(&id)) {
        (_, Some(rule))
            if rule.builtin && ["floor", "ceil", "round"].contains(&rule.function.trim_end_matches("_f32")) =>
        {
            rule.partials.iter().any(|partial| graph.is_active(partial.0))
        }
        (Op::Cast, _) => graph.ty(id).is_integer() && graph.is_active(graph.node(id).operands()[0]),
        _ => false,
    })
}
