//! The interpreter's values and derivatives against `scripts/reference`, which runs each program's tree in high precision.

use std::io::{Seek, Write};
use std::process::Command;

use rowjet_codegen::testing::{self, Access};
use rowjet_codegen::{Kernel, Number, Output};
use rowjet_conformance::{Batch, Numbers, Row, Suite, interpret, without_offsets};
use rowjet_random_programs as random;
use serde_json::{Value, json};

use crate::{in_groups, seeds};

#[test]
#[ignore = "needs Python with mpmath"]
fn derivatives_agree_with_the_reference() {
    let reports = in_groups(&seeds(200), reference);
    let total = |part: &str| {
        let mut sums = std::collections::BTreeMap::<String, u64>::new();
        for (key, count) in reports.iter().flat_map(|report| report[part].as_object().unwrap()) {
            *sums.entry(key.clone()).or_default() += count.as_u64().unwrap();
        }
        sums
    };
    let counts = total("counts");
    let excluded = total("excluded");
    println!("compared: {counts:?}\nrows excluded: {excluded:?}");
    let wrong: Vec<&str> =
        reports.iter().flat_map(|report| report["wrong"].as_array().unwrap()).filter_map(Value::as_str).collect();
    assert!(wrong.is_empty(), "{} rows are wrong:\n{}", wrong.len(), wrong.join("\n"));
    assert!(excluded.values().sum::<u64>() * 10 < counts["rows"], "a tenth of the rows are excluded");
    assert!(counts["held to three digits"] * 10 > counts["not zero"] * 9, "a tenth of the bounds are loose");
}

/// What `scripts/reference` makes of the interpreter's results on a few rows of each program.
fn reference(programs: &[random::Program], suite: Suite) -> Value {
    let mut input = tempfile::tempfile().unwrap();
    for (program, generated) in programs.iter().zip(suite.declarations.programs()) {
        let kernels = generated.kernels();
        let own = kernels[0].arguments().len();
        let seed = program.source.len() as u64;
        let rows = (seed..seed + 6).map(|seed| {
            let row = |kernel| Batch::random(kernel, 1, Numbers::Ordinary, seed).rows.remove(0);
            let results: Vec<Value> = kernels.iter().map(|kernel| results(kernel, &row(kernel), own)).collect();
            json!({ "arguments": texts(&without_offsets(&kernels[0], &row(&kernels[0]))), "kernels": results })
        });
        let line = json!({ "program": program.tree, "rows": rows.collect::<Value>() }).to_string();
        writeln!(input, "{line}").unwrap();
    }
    input.rewind().unwrap();
    let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts");
    let output = Command::new("python3").args(["-m", "reference"]).current_dir(scripts).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// What a kernel gives for a row, whose first `own` arguments are the program's.
fn results(kernel: &Kernel, row: &Row, own: usize) -> Value {
    let mut numbers = match interpret(kernel, row) {
        Ok(numbers) => texts(&numbers),
        Err(message) => return json!({ "refused": message }),
    };
    let records = numbers.split_off(kernel.outputs().len());
    let names = kernel.arguments()[own..].iter().map(|argument| argument.field().name());
    // The reference knows a ragged slice by its entries alone.
    let fields: Vec<usize> =
        (0..own).filter(|&at| testing::access(&kernel.arguments()[at]) != Access::Offsets).collect();
    json!({
        "name": kernel.name(),
        "fields": fields.iter().map(|&at| kernel.arguments()[at].field().name()).collect::<Value>(),
        "added": names.zip(texts(&row[own..])).collect::<Value>(),
        "outputs": described(kernel.outputs(), numbers, &fields),
        "records": described(kernel.record_outputs(), records, &fields),
    })
}

/// Each output with its numbers, and if it is a block of derivatives, which they are. `fields` has the position of each
/// argument that the reference knows.
fn described(outputs: &[Output], numbers: Vec<Vec<String>>, fields: &[usize]) -> Value {
    let describe = |(output, numbers): (&Output, Vec<String>)| {
        let entries = output.entries().map(|entries| {
            entries.iter().map(|entry| [&[entry.output()], entry.variables()].concat()).collect::<Vec<_>>()
        });
        let field = output.field();
        let by: Value = output.by().iter().map(|argument| fields.iter().position(|at| at == argument)).collect();
        json!({
            "name": field.name(),
            "type": field.ty().name(),
            "width": field.count(),
            "rank": output.rank(),
            "entries": entries,
            "by": by,
            "numbers": numbers,
        })
    };
    outputs.iter().zip(numbers).map(describe).collect()
}

/// Floats as the `f64` that holds them exactly, and the rest as integers.
fn texts(row: &[Vec<Number>]) -> Vec<Vec<String>> {
    let text = |number: &Number| match number.ty().name() {
        "bool" => number.to_bits().to_string(),
        _ if number.ty().is_float() => format!("{:?}", number.to_f64()),
        _ => number.to_string(),
    };
    row.iter().map(|numbers| numbers.iter().map(text).collect()).collect()
}
