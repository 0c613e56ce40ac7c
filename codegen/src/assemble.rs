//! Deciding which kernels a program has, and building each by the cheaper mode of differentiation.

use std::sync::Arc;

use crate::derive::{self, DIRECTIONS, Derivatives, Mode, Partial};
use crate::diagnostic::Diagnostic;
use crate::graph::{self, Graph, Id, Op};
use crate::hir;
use crate::kernel::{Entry, Kernel, Output, Shared};
use crate::library::Library;
use crate::lower::{self, Lowered};
use crate::number::Scalar;
use crate::schedule;
use crate::signature::{Argument, ArgumentKind, Axis, Field};
use crate::taylor::Taylor;

/// Reverse accumulation must save a twelfth of the operations: it is the likelier of the two to underflow.
const REVERSE_HANDICAP: (usize, usize) = (11, 12);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The value and every partial up to this order.
    Order(usize),
    /// The derivative of this order, contracted with per-row directions to a vector or a matrix.
    Contraction(usize),
    /// The value and the partials that `partials(..)` lists.
    Chosen,
    /// The partials that `dense(..)` lists, in that order and with their zeros.
    Dense,
    /// One of the kernels of `taylor(..)`.
    Taylor(Taylor),
}

impl Purpose {
    pub fn name(self) -> String {
        match self {
            Purpose::Order(order) => format!("order{order}"),
            Purpose::Contraction(2) => "hessian_vector".into(),
            Purpose::Contraction(3) => "third_contracted".into(),
            Purpose::Contraction(_) => "fourth_contracted".into(),
            Purpose::Chosen => "partials".into(),
            Purpose::Dense => "dense".into(),
            Purpose::Taylor(taylor) => taylor.name().into(),
        }
    }

    /// How many directions it takes.
    pub fn directions(self) -> usize {
        match self {
            Purpose::Contraction(order) => order / 2,
            _ => 0,
        }
    }
}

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
        crate::ragged::complete(&mut kernel, &lowered);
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

struct Draft {
    outputs: Vec<Output>,
    /// The numbers of each output in turn, then the check if there is one.
    roots: Vec<Id>,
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
            arguments.push(Argument { field, kind: ArgumentKind::Row, axis: Axis::Both });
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

    fn draft(&self, purpose: Purpose, derivatives: &mut Derivatives) -> Result<Draft, Diagnostic> {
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
        for &(argument, id) in &self.lowered.updates {
            let field = self.lowered.arguments[argument].field.clone();
            draft.outputs.push(Output { field, rank: Some(0), entries: None, updates: Some(argument) });
            draft.roots.push(id);
        }
        draft.roots.extend(self.lowered.check);
        Ok(draft)
    }
}

/// The operations that `roots` need: a builtin call is one, an fma two, and a loop's body counts once.
pub fn operations(graph: &Graph, roots: &[Id]) -> usize {
    let builtin = |id: Id| graph.rules.get(&id).filter(|rule| rule.builtin);
    let live = graph::reachable(graph.len(), roots.iter().copied(), |id, next| match graph.node(id).op {
        Op::Ruled(_) if builtin(id).is_some() => next.extend(graph.rules[&id].partials.iter().map(|partial| partial.0)),
        _ => graph.needs(id, |id| next.push(id)),
    });
    let count = |&id: &Id| match graph.node(id).op {
        Op::Const(_) | Op::Input { .. } | Op::Len(_) | Op::Counter(_) | Op::Carried(_) | Op::Final(_) => 0,
        Op::Stored(_) => 0,
        Op::Ruled(_) => usize::from(builtin(id).is_some()),
        Op::Fma { .. } => 2,
        _ => 1,
    };
    live.iter().map(count).sum()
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
