//! Deciding which kernels a program has, and building each by the cheaper mode of differentiation.

mod outputs;
mod records;
mod storage;
mod taylor;

use std::sync::Arc;

use outputs::Draft;
use rowjet_abi::Streaming;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::base::signature::{Argument, Field};
use crate::derive::{self, DIRECTIONS, Derivatives, Mode};
use crate::graph::{Binary, Graph, Id, Op, operations};
use crate::hir;
use crate::kernel::library::Library;
use crate::kernel::{Differentiated, Kernel, Output, Purpose, Shared, Taylor};
use crate::lower::{self, Instance, Lowered, Storage};
use crate::schedule::{self, Wanted};

/// Reverse accumulation is the likelier of the two to underflow, so it must save a twelfth of the operations.
const FORWARD_WEIGHT: usize = 11;
const REVERSE_WEIGHT: usize = 12;

/// The kernels of one instance of a program. Only tests choose a `storage`.
pub fn kernels(
    module: &hir::Module,
    program: &hir::Program,
    (element, function): (Option<Scalar>, usize),
    storage: Option<Storage>,
    library: &mut Library,
) -> Result<Vec<Kernel>, Diagnostic> {
    let request = Request { module, program, function: &module.functions[function], element };
    match storage {
        Some(storage) => request.kernels(storage, library),
        None => storage::best_kernels(request, library),
    }
}

/// One instance of a program, whose kernels are wanted.
#[derive(Clone, Copy)]
struct Request<'a> {
    module: &'a hir::Module,
    program: &'a hir::Program,
    function: &'a hir::Function,
    element: Option<Scalar>,
}

impl Request<'_> {
    /// All its kernels, with their arrays stored in one way.
    fn kernels(self, storage: Storage, library: &mut Library) -> Result<Vec<Kernel>, Diagnostic> {
        let lowered = self.lower(storage, &[], library)?;
        let assembler = Assembler::new(self, &lowered);
        let mut candidates = assembler.candidates();
        let mut kernels = Vec::new();
        // The highest order comes first, so that a program past a limit is refused before anything is scheduled.
        for purpose in self.purposes().into_iter().rev() {
            let kernel = assembler.kernel(purpose, &mut candidates, None)?;
            self.add_functions(&kernel, library)?;
            kernels.push(kernel);
        }
        kernels.reverse();
        Ok(kernels)
    }

    fn purposes(self) -> Vec<Purpose> {
        let options = &self.program.options;
        (0..=options.order)
            .map(Purpose::Order)
            .chain(options.contractions.iter().map(|&order| Purpose::Contraction(order)))
            .chain((!options.partials.is_empty()).then_some(Purpose::Chosen))
            .chain((!options.dense.is_empty()).then_some(Purpose::Dense))
            .chain(options.taylor.iter().flat_map(|_| Taylor::ALL.map(Purpose::Taylor)))
            .collect()
    }

    /// Its graph. The first checks have these `messages`.
    fn lower(self, storage: Storage, messages: &[String], library: &mut Library) -> Result<Lowered, Diagnostic> {
        let instance = Instance { module: self.module, program: self.program, function: self.function, messages };
        let mut lowered = lower::program(instance, storage, &mut library.tables)?;
        derive::refine_activity(&mut lowered);
        Ok(lowered)
    }

    /// Adds to the library the math functions that a kernel calls.
    fn add_functions(self, kernel: &Kernel, library: &mut Library) -> Result<(), Diagnostic> {
        library.complete(self.module, &kernel.staged.prepare)?;
        library.complete(self.module, &kernel.staged.row)
    }
}

/// Builds kernels from one graph.
struct Assembler<'a> {
    program: &'a hir::Program,
    lowered: &'a Lowered,
    shared: Arc<Shared>,
    /// The function's name, where a clash of generated names is reported.
    span: Span,
    /// Each floating-point number of the result, and then those of each push in turn.
    differentiated: Vec<Id>,
    /// The type of derivatives and directions.
    ty: Scalar,
}

/// A mode of differentiation that is still in the running, with its derivatives so far.
struct Candidate {
    mode: Mode,
    derivatives: Derivatives,
}

impl<'a> Assembler<'a> {
    fn new(request: Request<'a>, lowered: &'a Lowered) -> Assembler<'a> {
        let shared = Arc::new(Shared {
            program: request.program.name.clone(),
            declared_arguments: lowered.arguments.len(),
            element: request.element,
            variables: lowered.variables.iter().map(|variable| variable.label.clone()).collect(),
            result: Differentiated::new(lowered.results.iter().map(|(field, _)| field)),
            record: Differentiated::new(lowered.records.iter().flat_map(|records| &records.fields)),
            messages: lowered.messages.clone(),
            vector: lowered.graph.active_table.map(|table| table as usize),
            rounds: rounds(&lowered.graph),
        });
        let results = lowered.results.iter().map(|(_, numbers)| numbers);
        let pushes = lowered.records.iter().flat_map(|records| &records.pushes);
        let numbers = results.chain(pushes.flat_map(|push| &push.numbers)).flatten().copied();
        let differentiated: Vec<Id> = numbers.filter(|&id| lowered.graph.ty(id).is_float()).collect();
        let has_f64 = differentiated.iter().any(|&id| lowered.graph.ty(id) == Scalar::F64);
        let ty = if has_f64 { Scalar::F64 } else { Scalar::F32 };
        Assembler { program: request.program, lowered, shared, span: request.function.span, differentiated, ty }
    }

    fn candidates(&self) -> Vec<Candidate> {
        let candidate = |mode| Candidate {
            mode,
            derivatives: Derivatives::new(self.lowered, &self.differentiated, mode, self.program.span),
        };
        derive::modes(self.lowered, &self.differentiated).into_iter().map(candidate).collect()
    }

    /// Builds a kernel in the cheapest mode. With `like`, its derivatives have the same entries as that kernel's.
    fn kernel(
        &self,
        purpose: Purpose,
        candidates: &mut Vec<Candidate>,
        like: Option<&Kernel>,
    ) -> Result<Kernel, Diagnostic> {
        let (cheapest, mut draft) = self.cheapest(purpose, candidates)?;
        let graph = candidates[cheapest].derivatives.graph();
        if let Some(like) = like {
            draft.conform(&like.outputs, &like.record_outputs, graph);
        }
        // A kernel that gives only derivatives has nothing to store of records that have no floats.
        let Some(pushed) = self.lowered.records.as_ref().filter(|_| !draft.records.is_empty()) else {
            return Ok(self.scheduled(purpose, draft, graph));
        };
        records::validate_names(&draft, self.span)?;
        let token = records::add_stores(graph, pushed, &draft);
        let plan = vec![self.count_kernel(purpose, pushed), self.fill_kernel(purpose, &draft, graph, token)];

        // The kernel as a whole is never run. It has the work of both steps, to be counted and compared.
        draft.wanted.check = Some(self.lowered.check.map_or(token, |check| graph.binary(Binary::Or, check, token)));
        let whole = Kernel { plan, checked: self.lowered.check.is_some(), ..self.scheduled(purpose, draft, graph) };
        Ok(whole)
    }

    fn scheduled(&self, purpose: Purpose, draft: Draft, graph: &Graph) -> Kernel {
        let arguments = self.arguments(purpose);
        let mut kernel = self.schedule(purpose, arguments, draft.outputs, draft.wanted, graph);
        kernel.records = draft.records.iter().map(|output| output.field.clone()).collect();
        kernel.record_outputs = draft.records;
        kernel
    }

    /// A kernel with no records. Its symbol and its library are known once every program has been assembled.
    fn schedule(
        &self,
        purpose: Purpose,
        arguments: Vec<Argument>,
        mut outputs: Vec<Output>,
        mut wanted: Wanted,
        graph: &Graph,
    ) -> Kernel {
        wanted.lengths = outputs.iter().map(Output::roots).collect();
        let staged = schedule::kernel(graph, &wanted, &arguments, self.lowered.graph.len());
        for (stream, &log) in wanted.streams.iter().zip(&staged.logs) {
            outputs[stream.output].streaming = Some(log.map_or(Streaming::Emit, |log| Streaming::Scatter { log }));
        }
        Kernel {
            name: purpose.name(),
            symbol: String::new(),
            purpose,
            shared: self.shared.clone(),
            arguments,
            outputs,
            checked: wanted.check.is_some() || !staged.row.extents.is_empty(),
            operations: operations(graph, &wanted.nodes(graph)).saturating_sub(staged.row.rolled_operations),
            staged,
            library: Arc::default(),
            records: Vec::new(),
            record_outputs: Vec::new(),
            plan: Vec::new(),
        }
    }

    /// The position of the candidate that takes the fewest operations, and its draft. A candidate that is past a limit
    /// is removed, unless it is the last.
    fn cheapest(&self, purpose: Purpose, candidates: &mut Vec<Candidate>) -> Result<(usize, Draft), Diagnostic> {
        let mut drafts = Vec::new();
        while let Some(candidate) = candidates.get_mut(drafts.len()) {
            match self.draft(purpose, &mut candidate.derivatives) {
                Ok(draft) => drafts.push(draft),
                Err(error) if candidates.len() == 1 => return Err(error),
                Err(_) => drop(candidates.remove(drafts.len())),
            }
        }
        if drafts.len() == 1 {
            return Ok((0, drafts.swap_remove(0)));
        }
        let cost = |&position: &usize| {
            let candidate = &mut candidates[position];
            let weight = if candidate.mode == Mode::Forward { FORWARD_WEIGHT } else { REVERSE_WEIGHT };
            weight * operations(candidate.derivatives.graph(), &drafts[position].stored())
        };
        let cheapest = (0..drafts.len()).min_by_key(cost).unwrap_or(0);
        Ok((cheapest, drafts.swap_remove(cheapest)))
    }

    /// The program's arguments, and then those that a kernel of this purpose adds.
    fn arguments(&self, purpose: Purpose) -> Vec<Argument> {
        let mut arguments = self.lowered.arguments.clone();
        for name in &DIRECTIONS[..purpose.directions()] {
            let field = Field { name: (*name).into(), ty: self.ty, dims: vec![self.shared.variables.len()] };
            arguments.push(Argument::per_row(field));
        }
        if let (Purpose::Taylor(taylor), Some(vector)) = (purpose, self.shared.vector) {
            arguments.extend(taylor.arguments(&self.lowered.arguments, vector));
        }
        arguments
    }
}

/// Whether anything that depends on a variable is rounded to a whole number.
fn rounds(graph: &Graph) -> bool {
    (0..graph.len()).map(Id::new).any(|id| match (graph.node(id).op, graph.rules.get(&id)) {
        (_, Some(rule))
            if rule.builtin && ["floor", "ceil", "round"].contains(&rule.function.trim_end_matches("_f32")) =>
        {
            rule.slopes.iter().any(|slope| graph.is_active(slope.source))
        }
        (Op::Cast, _) => graph.ty(id).is_integer() && graph.is_active(graph.node(id).operands()[0]),
        _ => false,
    })
}
