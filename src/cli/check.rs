//! `rowjet check`: what each program costs, and which of its derivatives are stored.

use rowjet_codegen::{Declarations, Entry, Kernel, Output, Program};
use serde_json::{Value, json};

pub fn report(declarations: &Declarations, json: bool) -> String {
    let programs = declarations.programs();
    if json {
        format!("{:#}\n", programs.iter().map(as_json).collect::<Value>())
    } else if programs.is_empty() {
        "no errors, and no programs: mark a function with `#[row]`\n".into()
    } else {
        programs.iter().map(as_text).collect()
    }
}

fn as_json(program: &Program) -> Value {
    let kernel = |kernel: &Kernel| {
        let nonzeros = blocks(kernel).map(|block| {
            let labels: Value = block.entries.iter().map(|entry| label(kernel, block.differentiated, entry)).collect();
            (block.output.field().name(), labels)
        });
        json!({
            "kernel": kernel.name(),
            "type": kernel.element().map(|element| element.name()),
            "operations": kernel.operations(),
            "nonzeros": nonzeros.collect::<Value>(),
        })
    };
    json!({
        "program": program.name(),
        "operations": program.highest_order().operations(),
        "order": program.order(),
        "wrt": wrt(program.highest_order()),
        "kernels": program.kernels().iter().map(kernel).collect::<Value>(),
        "warnings": program.warnings(),
    })
}

/// The name of each variable; or of each argument, if some has any length.
fn wrt(kernel: &Kernel) -> Vec<&str> {
    match kernel.variables() {
        [] => kernel.wrt().iter().map(|&argument| kernel.arguments()[argument].field().name()).collect(),
        variables => variables.iter().map(String::as_str).collect(),
    }
}

fn as_text(program: &Program) -> String {
    let mut text = format!("{}\n", program.name());
    for kernel in program.kernels() {
        let name = kernel.element().map_or(kernel.name().into(), |element| format!("{} ({element})", kernel.name()));
        let plural = if kernel.operations() == 1 { "" } else { "s" };
        text += &format!("  {name:<18} {:>6} operation{plural}", kernel.operations());
        for Block { output, entries, differentiated } in blocks(kernel) {
            text += &format!(", {} {}", output.field().name(), entries.len());
            if let Some(rank) = output.rank() {
                let possible = distinct(kernel.variables().len(), rank) * differentiated.len() as u128;
                text += &format!(" of {possible}");
            }
        }
        for output in kernel.outputs().iter().filter(|output| !output.by().is_empty()) {
            text += &format!(", {}{}", output.field().name(), if output.is_summed() { " (summed)" } else { "" });
        }
        if !kernel.records().is_empty() {
            text += &format!(", records of {}", kernel.records().iter().map(|field| field.count()).sum::<usize>());
        }
        text += "\n";
    }
    for warning in program.warnings() {
        text += &format!("\n{warning}\n\n");
    }
    text
}

/// A block of derivatives, of the result or of the records.
struct Block<'k> {
    output: &'k Output,
    entries: &'k [Entry],
    /// The name of each number that it has derivatives of.
    differentiated: &'k [String],
}

fn blocks(kernel: &Kernel) -> impl Iterator<Item = Block<'_>> {
    let of_result = kernel.outputs().iter().map(|output| (output, kernel.differentiated()));
    let of_records = kernel.record_outputs().iter().map(|output| (output, kernel.differentiated_in_records()));
    let all = of_result.chain(of_records);
    all.filter_map(|(output, differentiated)| Some(Block { output, entries: output.entries()?, differentiated }))
}

/// How many partials of one order there are, up to symmetry.
pub fn distinct(variables: usize, order: usize) -> u128 {
    (1..=order as u128).fold(1, |count, k| count * (variables as u128 + k - 1) / k)
}

/// The name of a stored partial: `x,y`, or `value[1]:x,y` if there are several outputs.
fn label(kernel: &Kernel, differentiated: &[String], entry: &Entry) -> String {
    let variables = key(kernel, entry.variables());
    if differentiated.len() == 1 { variables } else { format!("{}:{variables}", differentiated[entry.output()]) }
}

/// The names of the variables of a partial, joined by commas.
pub fn key(kernel: &Kernel, variables: &[usize]) -> String {
    variables.iter().map(|&variable| &*kernel.variables()[variable]).collect::<Vec<_>>().join(",")
}
