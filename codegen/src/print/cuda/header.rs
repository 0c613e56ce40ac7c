//! The header for users' own CUDA code: a function for each kernel, with the declaration's names and plain types.
//!
//! Each program has a namespace with its own copy of the math functions, so that any headers can be used together.

use std::hash::BuildHasher;

use heck::ToUpperCamelCase;
use rowjet_templates::{cuda as templates, fill};

use super::Worker;
use super::wrapper::{self, CheckNumbers, Scope};
use super::{math, prepare, row};
use crate::kernel::{Kernel, Program, Service};
use crate::print::gpu;

/// Why a row is refused whose arrays of run-time length find no memory.
const NO_ROOM: &str = "the row's arrays do not fit in the device's heap: raise `cudaLimitMallocHeapSize`";

pub fn header(programs: &[&Program]) -> String {
    let namespaces: Vec<String> = programs.iter().map(|program| namespace(program, 0)).collect();
    with_support(programs, &namespaces.join("\n"))
}

/// Puts before some text what these programs need.
pub fn with_support(programs: &[&Program], text: &str) -> String {
    let mut support = vec![templates::NUMBERS];
    if programs.iter().flat_map(|program| functions(program)).any(gpu::has_streams) {
        support.push(templates::STREAMS);
    }
    if programs.iter().any(|program| has_extents(program)) {
        support.push(templates::HEAP);
    }
    fill(templates::HEADER, &[("support", &support.join("\n")), ("programs", text)])
}

/// The kernels that the header has a function for.
fn functions(program: &Program) -> impl Iterator<Item = &Kernel> {
    program.kernels.iter().filter(|kernel| kernel.supports(Service::RowFunction))
}

fn has_extents(program: &Program) -> bool {
    functions(program).any(|kernel| !kernel.staged.row.extents.is_empty())
}

/// One program. A `Status` numbers its checks after `earlier_checks` of other programs.
pub fn namespace(program: &Program, earlier_checks: usize) -> String {
    if let Some(reason) = program.kernels[0].obstacle(Service::RowFunction) {
        return format!("// {} has no function here: {reason}.\n", program.kernels[0].symbol);
    }
    let kernels: Vec<&Kernel> = functions(program).collect();
    let schedules = kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]);
    let rows = kernels.iter().flat_map(|kernel| [prepare(kernel), row::function(kernel, Worker::Thread)]);
    let detail = [math(&kernels[0].library, schedules)].into_iter().chain(rows).filter(|part| !part.is_empty());
    let detail = detail.collect::<Vec<_>>().join("\n");

    let mut interface = Vec::new();
    let mut numbers =
        CheckNumbers { of_other_programs: earlier_checks, of_other_types: 0, no_room: messages(program).count() };
    for instance in kernels.chunk_by(|a, b| a.element() == b.element()) {
        let shared = &instance[0].shared;
        let items = instance.iter().map(|kernel| {
            let result = kernel.name.to_upper_camel_case();
            wrapper::items(kernel, &result, numbers)
        });
        let items = items.collect::<Vec<_>>().join("\n");
        interface.push(match shared.element {
            Some(element) => format!("namespace {} {{\n\n{items}\n}}\n", Scope::default().name(&element.to_string())),
            None => items,
        });
        numbers.of_other_types += shared.messages.len();
    }
    let case = |(message, number): (&str, usize)| format!("if (refused == {number}) return {};\n", string(message));
    let messages: String = messages(program).zip(1..).map(case).collect();
    let name = Scope(vec!["Status".into()]).name(&program.name);
    let interface = interface.join("\n");
    // Another program of this name must be an error, not be passed over.
    let guard = format!("ROWJET_{:016X}", rustc_hash::FxBuildHasher.hash_one([&name, &detail, &interface, &messages]));
    let texts = [
        ("guard", &*guard),
        ("same_guard", &guard),
        ("name", &name),
        ("messages", if messages.is_empty() { "(void)refused;" } else { &messages }),
        ("detail", &detail),
        ("interface", &interface),
    ];
    fill(templates::HEADER_PROGRAM, &texts)
}

/// The messages that a program's `refused` counts through, from 1: those of each element type in turn, and then that of a
/// row with no room.
pub fn messages(program: &Program) -> impl Iterator<Item = &str> {
    let instances = program.kernels.chunk_by(|a, b| a.element() == b.element());
    let declared = instances.flat_map(|instance| &instance[0].shared.messages);
    declared.map(String::as_str).chain(has_extents(program).then_some(NO_ROOM))
}

/// A string literal in ASCII, in which nothing can be a trigraph or an escape.
pub fn string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
