//! Deciding which kernels a program has, and building each by the cheapest method of differentiation.

mod by_order;
pub mod groups;
mod instances;
mod looped;
mod method;
mod outputs;
mod records;
mod storage;
mod taylor;

use std::sync::Arc;

pub use method::Method;
use method::Workbench;
use outputs::Draft;
use rowjet_abi::Streaming;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::base::signature::{Argument, Field};
use crate::derive::{self, DIRECTIONS};
use crate::graph::{Binary, Graph, Id, Op, operations};
use crate::hir::{self, Role, Type};
use crate::kernel::library::Library;
use crate::kernel::{Differentiated, Kernel, Output, Purpose, Shared, Taylor};
use crate::lower::{self, Instance, Lowered, Storage};
use crate::schedule::{self, Wanted};

/// What tests can choose in place of the generator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choices {
    /// Where arrays are.
    pub storage: Option<Storage>,
    /// How derivatives are formed, wherever that method can form them.
    pub method: Option<Method>,
}

/// The kernels of a program, for each of its instances in turn.
pub fn kernels(
    module: &hir::Module,
    program: &hir::Program,
    choices: Choices,
    library: &mut Library,
) -> Result<Vec<Kernel>, Diagnostic> {
    let mut build = |earlier: &[Kernel]| -> Result<Vec<Kernel>, Diagnostic> {
        let mut kernels = Vec::new();
        for &(element, function) in &program.instances {
            let function = &module.functions[function];
            let depth = program.options.depth();
            let request = Request { module, program, function, element, depth, method: choices.method, earlier };
            let solves = module.reachable_from(function).iter().any(|callee| callee.role == Role::Solver);
            kernels.extend(match choices.storage {
                storage if solves => by_order::kernels(request, storage, library),
                Some(storage) => request.kernels(storage, library),
                None => storage::best_kernels(request, library),
            }?);
        }
        Ok(kernels)
    };
    let kernels = build(&[])?;
    if instances::differ(&kernels) { build(&kernels) } else { Ok(kernels) }
}

/// One instance of a program, whose kernels are wanted.
#[derive(Clone, Copy)]
struct Request<'a> {
    module: &'a hir::Module,
    program: &'a hir::Program,
    function: &'a hir::Function,
    element: Option<Scalar>,
    /// The highest derivative in any of them.
    depth: usize,
    method: Option<Method>,
    /// The kernels of every instance, if they were built before and did not store the same derivatives.
    earlier: &'a [Kernel],
}

impl Request<'_> {
    /// All its kernels, with their arrays stored in one way.
    fn kernels(self, storage: Storage, library: &mut Library) -> Result<Vec<Kernel>, Diagnostic> {
        let lowered = self.lower(storage, &[], library)?;
        let assembler = Assembler::new(self, &lowered);
        let mut workbench = Workbench::default();
        let mut kernels = Vec::new();
        // The highest order comes first, so that a program past a limit is refused before anything is scheduled.
        for purpose in self.purposes().into_iter().rev() {
            let kernel = assembler.kernel(purpose, None, &mut workbench, library)?;
            self.add_functions(&kernel, library)?;
            kernels.push(kernel);
        }
        kernels.reverse();
        Ok(kernels)
    }

    fn purposes(self) -> Vec<Purpose> {
        let options = &self.program.options;
        let contraction = |&order: &usize| match order {
            3 if options.is_for_groups => Purpose::ThirdVector,
            _ => Purpose::Contraction(order),
        };
        (0..=options.order)
            .map(Purpose::Order)
            .chain(options.vector_jacobian.then_some(Purpose::VectorJacobian))
            .chain(options.contractions.iter().map(contraction))
            .chain((!options.partials.is_empty()).then_some(Purpose::Chosen))
            .chain((!options.dense.is_empty()).then_some(Purpose::Dense))
            .chain(options.taylor.iter().flat_map(|_| Taylor::ALL.map(Purpose::Taylor)))
            .collect()
    }

    /// The highest derivative in a kernel.
    fn depth_of(self, purpose: Purpose) -> usize {
        let options = &self.program.options;
        match purpose {
            Purpose::Chosen => options.partials.iter().map(Vec::len).max().unwrap_or(0),
            Purpose::Dense => options.dense.iter().map(Vec::len).max().unwrap_or(0),
            Purpose::Taylor(_) => 2,
            _ => purpose.order(),
        }
    }

    /// Its graph. The first checks have these `messages`.
    fn lower(self, storage: Storage, messages: &[String], library: &mut Library) -> Result<Lowered, Diagnostic> {
        let Request { module, program, function, depth, .. } = self;
        let instance =
            Instance { module, program, function, depth, messages, indexes_variables: self.can_index_variables() };
        let mut lowered = lower::program(instance, storage, &mut library.tables)?;
        derive::refine_activity(&mut lowered.graph, lowered.variables.iter().map(|variable| variable.id));

        let has_directions = !program.options.contractions.is_empty();
        for argument in lowered.differentiated.iter().map(|&position| &lowered.arguments[position]) {
            let message = looped::direction_message(argument);
            if has_directions && argument.has_length() && !lowered.messages.contains(&message) {
                lowered.messages.push(message);
            }
        }
        Ok(lowered)
    }

    /// Whether long arrays in `wrt` may stay in memory. All derivatives must then be looped, which takes a sweep for each
    /// number of the result.
    fn can_index_variables(self) -> bool {
        let Request { program: hir::Program { options, .. }, function, .. } = self;
        let has_records = function.params.iter().any(|param| matches!(param.ty, Type::Records(_)));
        let variables: usize = options.wrt.iter().map(|&position| floats(&function.params[position].ty)).sum();
        let is_worthwhile = self.method == Some(Method::Looped) || variables >= floats(&function.result);
        options.partials.is_empty() && options.dense.is_empty() && !has_records && is_worthwhile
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
    depth: usize,
    method: Option<Method>,
    earlier: &'a [Kernel],
}

/// The outputs that a kernel must have, however it is built.
struct Expected {
    outputs: Vec<Output>,
    records: Vec<Output>,
}

impl<'a> Assembler<'a> {
    fn new(request: Request<'a>, lowered: &'a Lowered) -> Assembler<'a> {
        let is_by_argument = lowered.is_by_argument();
        let variables = match is_by_argument {
            true => {
                lowered.differentiated.iter().map(|&position| lowered.arguments[position].field.name.clone()).collect()
            }
            false => lowered.variables.iter().map(|variable| variable.label.clone()).collect(),
        };
        let shared = Arc::new(Shared {
            program: request.program.name.clone(),
            declared_arguments: lowered.arguments.len(),
            element: request.element,
            variables,
            is_by_argument,
            wrt: lowered.differentiated.clone(),
            result: Differentiated::new(lowered.results.iter().map(|(field, _)| field)),
            record: Differentiated::new(lowered.records.iter().flat_map(|records| &records.fields)),
            messages: lowered.messages.clone(),
            vector: lowered.vector.map(|table| table as usize),
            rounds: rounds(&lowered.graph),
            doubts: lowered.doubts(request.function, &request.program.options),
        });
        let results = lowered.results.iter().map(|(_, numbers)| numbers);
        let pushes = lowered.records.iter().flat_map(|records| &records.pushes);
        let numbers = results.chain(pushes.flat_map(|push| &push.numbers)).flatten().copied();
        let differentiated: Vec<Id> = numbers.filter(|&id| lowered.graph.ty(id).is_float()).collect();
        let has_f64 = differentiated.iter().any(|&id| lowered.graph.ty(id) == Scalar::F64);
        let ty = if has_f64 { Scalar::F64 } else { Scalar::F32 };
        Assembler {
            program: request.program,
            lowered,
            shared,
            span: request.function.span,
            differentiated,
            ty,
            depth: request.depth,
            method: request.method,
            earlier: request.earlier,
        }
    }

    /// The kernel of a draft, with the steps that count and fill in any records.
    fn finish(&self, purpose: Purpose, mut draft: Draft, graph: &mut Graph) -> Result<Kernel, Diagnostic> {
        instances::widen(&mut draft, purpose, self.earlier, graph);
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

    /// The program's arguments, and then those that a kernel of this purpose adds.
    fn arguments(&self, purpose: Purpose) -> Vec<Argument> {
        let mut arguments = self.lowered.arguments.clone();
        if self.shared.is_by_argument || purpose == Purpose::VectorJacobian {
            arguments.extend(looped::added_arguments(self.lowered, purpose, self.ty));
            return arguments;
        }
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

/// The floating-point numbers in a value of a type. A table counts as one entry.
fn floats(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) => usize::from(scalar.is_float()),
        Type::Array(element, length) => length * floats(element),
        Type::Slice(entry) => floats(entry),
        _ => ty.fields().unwrap_or_default().iter().map(|(_, field)| floats(field)).sum(),
    }
}

/// Whether anything that depends on a variable is rounded to a whole number.
fn rounds(graph: &Graph) -> bool {
    (0..graph.len()).map(Id::new).any(|id| match (graph.node(id).op, graph.rules.get(&id)) {
        (_, Some(rule))
            if rule.builtin
                && ["floor", "ceil", "round", "trunc", "rem"].contains(&rule.function.trim_end_matches("_f32")) =>
        {
            rule.slopes.iter().any(|slope| graph.is_active(slope.source))
        }
        (Op::Cast, _) => graph.ty(id).is_integer() && graph.is_active(graph.node(id).operands()[0]),
        _ => false,
    })
}
