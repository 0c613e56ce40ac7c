//! The stages from text to kernels, in order.

use std::sync::Arc;

use crate::assemble::Choices;
use crate::base::diagnostic::{self, Diagnostic, Source};
use crate::base::error::Error;
use crate::base::limits;
use crate::kernel::Program;
use crate::kernel::library::Library;
use crate::schedule::branches;
use crate::{assemble, front, hir, print, warnings};

/// Compiles the user's files together with the math library. Only tests make `choices`.
pub fn compile(mut sources: Vec<Source>, choices: Choices) -> Result<Vec<Program>, Error> {
    let user_files = sources.len();
    let library = rowjet_math::SOURCES.iter();
    sources.extend(library.map(|(name, text)| Source::new(format!("<rowjet-math>/{name}"), text)));
    sources.extend(front::standard::sources());
    on_a_large_stack(|| {
        stages(&sources, user_files, choices)
            .map_err(|errors| Error::Declarations(diagnostic::render(errors, &sources)))
    })?
}

fn stages(sources: &[Source], user_files: usize, choices: Choices) -> Result<Vec<Program>, Vec<Diagnostic>> {
    let module = front::check(sources, user_files)?;
    let mut programs = Vec::new();
    let mut errors = Vec::new();
    let mut library = Library::default();
    for declared in &module.programs {
        match program(&module, declared, choices, &mut library) {
            Ok(program) => {
                let warnings = warnings::of(&program, declared, &library);
                let warnings = warnings.iter().map(|warning| warning.render_as_warning(sources)).collect();
                programs.push(Program { warnings, ..program });
            }
            Err(error) => errors.push(error),
        }
        if errors.last().is_some_and(Diagnostic::is_costly) {
            break;
        }
    }
    let library = Arc::new(library);
    let mut symbols = print::Names::default();
    for program in &mut programs {
        for kernel in program.kernels.iter_mut().chain(&mut program.group_kernels) {
            let element = kernel.element().map_or(String::new(), |element| format!("_{element}"));
            kernel.symbol = symbols.fresh(&format!("{}_{}{element}", print::plain(&program.name), kernel.name));
            kernel.library = library.clone();
            for (step, name) in kernel.plan.iter_mut().zip(["count", "fill"]) {
                step.symbol = symbols.fresh(&format!("{}_{name}", kernel.symbol));
                step.library = library.clone();
            }
        }
    }
    if errors.is_empty() { Ok(programs) } else { Err(errors) }
}

/// Lowers, differentiates and schedules one program.
fn program(
    module: &hir::Module,
    declared: &hir::Program,
    choices: Choices,
    library: &mut Library,
) -> Result<Program, Diagnostic> {
    let kernels = assemble::kernels(module, declared, choices, library)?;
    let name = declared.name.clone();
    let docs = declared.docs.clone();
    let order = declared.options.order;
    let mut program = Program { name, docs, order, kernels, group_kernels: Vec::new(), warnings: Vec::new() };
    if program.has_groups() {
        // A program whose groups are past a limit is still a program, though no model.
        program.group_kernels = assemble::groups::kernels(module, declared, choices, library).unwrap_or_default();
    }
    for kernel in program.kernels.iter_mut().chain(&mut program.group_kernels) {
        kernel.add_warp_row(library);
        kernel.add_branches(library, branches::LEAST_COST);
    }
    match print::has_one_interface(&program) {
        true => Ok(program),
        false => Err(Diagnostic::new(declared.span, "the listed types do not give this program one interface").help(
            if declared.instances.iter().any(|(element, _)| element.is_some_and(|ty| ty.is_half())) {
                "derivatives of halves are `f32`: declare the program once for halves and once for wider types"
            } else {
                "its results or their derivatives differ by more than that type: declare it once for each"
            },
        )),
    }
}

/// The parser recurses, and a main thread's stack is small on some platforms. A thread of its own also keeps the
/// parser's table of source positions from growing with every call.
fn on_a_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work);
        Ok(thread.map_err(Error::Thread)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
