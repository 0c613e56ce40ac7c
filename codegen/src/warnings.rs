//! What is worth telling the author of a program that is accepted.

use crate::base::diagnostic::Diagnostic;
use crate::graph::Op;
use crate::hir::{self, Warning};
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Program};
use crate::lower::{Cause, Doubt};
use crate::schedule::Step;

/// The time in rustc from which a program is warned of.
const SLOW_BUILD_SECONDS: f64 = 60.0;

/// How fast rustc optimises a kernel, as measured on builds of 1 to 20 s on an EPYC.
const STEPS_IN_A_SECOND: f64 = 1900.0;
/// Vector code is compiled in parts. The scalar code that pushes records is not, so its time grows as this power of its size.
const SCALAR_GROWTH: f64 = 1.5;
/// How many steps one counts as if it is in a loop, where many values are usually alive at once.
const LOOP_WEIGHT: usize = 2;

/// Every warning for one program.
pub fn of(program: &Program, declared: &hir::Program, library: &Library) -> Vec<Diagnostic> {
    let mut doubts: Vec<&Doubt> = Vec::new();
    for doubt in program.kernels.iter().flat_map(|kernel| &kernel.shared.doubts) {
        if !declared.options.allowed.contains(&doubt.warning()) && !doubts.contains(&doubt) {
            doubts.push(doubt);
        }
    }
    let derivatives = doubts.into_iter().map(|doubt| doubtful_derivative(doubt, &declared.name));
    let is_allowed = declared.options.allowed.contains(&Warning::SlowBuild);
    derivatives.chain(slow_build(program, declared, library).filter(|_| !is_allowed)).collect()
}

fn doubtful_derivative(doubt: &Doubt, program: &str) -> Diagnostic {
    let (title, label, remedy) = match doubt.cause {
        Cause::Iteration => (
            "this loop stops on a value that is differentiated",
            "the value may converge before its derivatives do",
            "solve with `find_root`, use a builtin, or move the loop to a helper with a `#[derivative]` rule",
        ),
        Cause::Equality => (
            "a branch is chosen by equality with a value that is differentiated",
            "where they are equal, the derivatives are those of that branch alone",
            "use `exprel`, `ln_1p_rel` or `sinc`, leave out the shortcut, or give a helper a `#[derivative]` rule",
        ),
        Cause::ComparisonOnly => (
            "the result depends on this variable only through comparisons",
            "its derivative is zero",
            "in place of bisection, use `find_root_between`; or take it out of `wrt`",
        ),
        Cause::Bisection => (
            "this loop bisects on a value that is differentiated",
            "a comparison has no derivative, so the result does not follow the root",
            "use `find_root_between`",
        ),
        Cause::MovingKink => (
            "an integrand has a jump or a kink that moves with a variable",
            "the derivatives leave out that movement",
            "split the integral there, so that the point is a limit of both parts",
        ),
    };
    let allow = format!("if it is meant, add `allow({})` to the `#[row]` of `{program}`", doubt.warning().name());
    Diagnostic::at_bytes(doubt.file, doubt.bytes.clone(), title).label(label).help(format!("{remedy}\n{allow}"))
}

fn slow_build(program: &Program, declared: &hir::Program, library: &Library) -> Option<Diagnostic> {
    let seconds = |kernel: &Kernel| kernel.printed().iter().map(|step| build_seconds(step, library)).sum::<f64>();
    let total: f64 = program.all_kernels().map(seconds).sum();
    if total < SLOW_BUILD_SECONDS {
        return None;
    }
    let slowest = program.kernels.iter().max_by(|a, b| seconds(a).total_cmp(&seconds(b)))?;
    let time = match (total / 60.0).round() {
        ..2.0 => "a minute".into(),
        minutes => format!("{minutes} minutes"),
    };
    let warning = Diagnostic::new(declared.span, format!("rustc may take {time} or more to optimise this program"))
        .label(format!("`{}` has {} operations", slowest.name, slowest.operations))
        .help(
            "every call is expanded, and so is a loop over an array that is written out element by element: write \
             repeated code as a loop over a table or a slice, or ask for a lower `order` or fewer `types`",
        );
    Some(warning)
}

fn build_seconds(kernel: &Kernel, library: &Library) -> f64 {
    let steps = weight(&kernel.staged.prepare.steps, library, 1) + weight(&kernel.staged.row.steps, library, 1);
    let in_parts = steps as f64 / STEPS_IN_A_SECOND;
    if kernel.records.is_empty() { in_parts } else { in_parts.powf(SCALAR_GROWTH) }
}

/// The number of steps once calls are inlined, with each outside a loop counted `factor` times.
fn weight(steps: &[Step], library: &Library, factor: usize) -> usize {
    let of_step = |step: &Step| match step {
        Step::Let { op: Op::Call(function), .. } => weight(&library.functions[function].body.steps, library, factor),
        Step::Loop(inner) => weight(&inner.body, library, LOOP_WEIGHT),
        _ => factor,
    };
    steps.iter().map(of_step).sum()
}
