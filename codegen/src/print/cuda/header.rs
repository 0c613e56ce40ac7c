//! The header for users' own CUDA code: a function for each kernel, with the declaration's names and plain types.
//!
//! Each program has a namespace with its own copy of the math functions, so that any headers can be used together.

use std::hash::BuildHasher;

use heck::ToUpperCamelCase;
use rowjet_templates::{cuda as templates, fill};

use super::wrapper::{self, Scope};
use super::{math, prepare, row};
use crate::kernel::{Kernel, Program, Service};

pub fn header(programs: &[&Program]) -> String {
    with_support(&programs.iter().map(|program| namespace(program, 0)).collect::<Vec<_>>().join("\n"))
}

/// Puts before some text what every program needs.
pub fn with_support(text: &str) -> String {
    fill(templates::HEADER, &[("numbers", templates::NUMBERS), ("programs", text)])
}

/// One program. A `Status` numbers its checks after `earlier_checks` of other programs.
pub fn namespace(program: &Program, earlier_checks: usize) -> String {
    if let Some(reason) = program.kernels[0].obstacle(Service::RowFunction) {
        return format!("// {} has no function here: {reason}.\n", program.kernels[0].symbol);
    }
    let kernels: Vec<&Kernel> = program.kernels.iter().filter(|it| it.supports(Service::RowFunction)).collect();
    let schedules = kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]);
    let functions = kernels.iter().flat_map(|kernel| [prepare(kernel), row::function(kernel)]);
    let detail = [math(&kernels[0].library, schedules)].into_iter().chain(functions).filter(|part| !part.is_empty());
    let detail = detail.collect::<Vec<_>>().join("\n");

    let mut interface = Vec::new();
    let mut messages = Vec::new();
    for instance in kernels.chunk_by(|a, b| a.element() == b.element()) {
        let shared = &instance[0].shared;
        let items = instance.iter().map(|kernel| {
            let result = kernel.name.to_upper_camel_case();
            wrapper::items(kernel, &result, earlier_checks, messages.len())
        });
        let items = items.collect::<Vec<_>>().join("\n");
        interface.push(match shared.element {
            Some(element) => format!("namespace {} {{\n\n{items}\n}}\n", Scope::default().name(&element.to_string())),
            None => items,
        });
        messages.extend(&shared.messages);
    }
    let case = |(message, number): (&&String, usize)| format!("if (refused == {number}) return {};\n", string(message));
    let messages: String = messages.iter().zip(1..).map(case).collect();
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

/// The messages that a program's `refused` counts through, from 1: those of each element type in turn.
pub fn messages(program: &Program) -> impl Iterator<Item = &String> {
    program.kernels.chunk_by(|a, b| a.element() == b.element()).flat_map(|instance| &instance[0].shared.messages)
}

/// A string literal in ASCII, in which nothing can be a trigraph or an escape.
pub fn string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
