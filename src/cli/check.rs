//! `rowjet check`: what each program costs, and which of its derivatives are stored.

use rowjet_codegen::{Declarations, Entry, Field, Kernel, Program};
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
        let entries = |entries: &[Entry]| entries.iter().map(|entry| label(kernel, entry)).collect::<Value>();
        let nonzeros =
            kernel.outputs().iter().filter_map(|output| Some((output.field().name(), entries(output.entries()?))));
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
        "wrt": program.highest_order().variables(),
        "kernels": program.kernels().iter().map(kernel).collect::<Value>(),
    })
}

fn as_text(program: &Program) -> String {
    let mut text = format!("{}\n", program.name());
    for kernel in program.kernels() {
        let name = kernel.element().map_or(kernel.name().into(), |element| format!("{} ({element})", kernel.name()));
        let plural = if kernel.operations() == 1 { "" } else { "s" };
        text += &format!("  {name:<18} {:>6} operation{plural}", kernel.operations());
        for output in kernel.outputs() {
            let Some(entries) = output.entries() else { continue };
            text += &format!(", {} {}", output.field().name(), entries.len());
            if let Some(rank) = output.rank() {
                let possible = distinct(kernel.variables().len(), rank) * kernel.differentiated().len() as u128;
                text += &format!(" of {possible}");
            }
        }
        if !kernel.records().is_empty() {
            text += &format!(", records of {}", kernel.records().iter().map(Field::count).sum::<usize>());
        }
        text += "\n";
    }
    text
}

/// How many partials of one order there are, up to symmetry.
pub fn distinct(variables: usize, order: usize) -> u128 {
    (1..=order as u128).fold(1, |count, k| count * (variables as u128 + k - 1) / k)
}

/// The name of a stored partial: `x,y`, or `value[1]:x,y` if there are several outputs.
fn label(kernel: &Kernel, entry: &Entry) -> String {
    let variables = key(kernel, entry.variables());
    if kernel.differentiated().len() == 1 {
        variables
    } else {
        format!("{}:{variables}", kernel.differentiated()[entry.output()])
    }
}

/// The names of the variables of a partial, joined by commas.
pub fn key(kernel: &Kernel, variables: &[usize]) -> String {
    variables.iter().map(|&variable| &*kernel.variables()[variable]).collect::<Vec<_>>().join(",")
}
