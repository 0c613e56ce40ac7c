//! Random programs against the reference, and on every target.
//!
//! | Variable | Sets | Default |
//! |---|---|---|
//! | `ROWJET_FIRST_SEED` | Where each batch starts | 0 |
//! | `ROWJET_COMPILED_PROGRAMS` | The batch that rustc and NVRTC compile; read at build time | 16 |
//! | `ROWJET_RANDOM_PROGRAMS` | Every other batch | 60 to 200 |
//!
//! A failure names `program7`, say; `cargo run -p rowjet-random-programs --example random_program 7` prints it.

use std::io::{Seek, Write};
use std::process::Command;

use rayon::prelude::*;
use rowjet_codegen::{Kernel, Number};
use rowjet_conformance::{Batch, Compiled, Numbers, Row, Suite, cpu_devices, gpu_devices, interpret};
use rowjet_random_programs as random;
use serde_json::{Value, json};

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
mod written {
    use rowjet_runtime::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/random_written.rs"));
}

fn compiled() -> Suite {
    include!(concat!(env!("OUT_DIR"), "/random_suite.rs"))
}

fn seeds(default: u64) -> Vec<u64> {
    random::seeds("ROWJET_RANDOM_PROGRAMS", default).collect()
}

/// Runs a check on groups of programs, since reading the math library costs more than one program does.
fn in_groups<T: Send>(seeds: &[u64], check: impl Fn(&[random::Program], Suite) -> T + Sync) -> Vec<T> {
    let group = |seeds: &[u64]| {
        let programs: Vec<random::Program> = seeds.iter().map(|&seed| random::program(seed)).collect();
        let files: Vec<_> = programs.iter().map(|program| (&program.name, &program.source)).collect();
        check(&programs, Suite::new(&files, Vec::new()))
    };
    seeds.par_chunks(20).map(group).collect()
}

#[test]
fn optimised_rust_agrees_with_the_interpreter() {
    compiled().check_devices(&cpu_devices());
}

#[test]
fn values_agree_with_rustc() {
    let exact = |name: &str| random::program(name["program".len()..].parse().unwrap()).exact;
    let suite = compiled();
    let exact: Vec<&str> = suite.declarations.programs().iter().map(|p| p.name()).filter(|name| exact(name)).collect();
    assert!(!exact.is_empty());
    suite.check_against_rustc(|name| exact.contains(&name), None);
}

#[test]
fn values_are_the_same_at_every_order() {
    in_groups(&seeds(100), |_, suite| suite.check_value_at_every_order());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    compiled().check_nvrtc();
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    in_groups(&seeds(60), |_, suite| suite.check_cuda_on_host());
}

/// A process compiles one kernel at a time, so the batch is dealt to several tests, which can run in a process each.
macro_rules! gpu_agrees_with_the_interpreter {
    ($($part:literal $name:ident)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            check_on_the_gpu($part);
        }
    )*};
}

gpu_agrees_with_the_interpreter!(0 gpu_agrees_0 1 gpu_agrees_1 2 gpu_agrees_2 3 gpu_agrees_3 4 gpu_agrees_4 5 gpu_agrees_5);

fn check_on_the_gpu(part: usize) {
    // NVIDIA's compilers got these wrong: a chain of equal predicates, and a select between zeros.
    let miscompiled = [1247, 1973];
    let (devices, all) = (gpu_devices(), miscompiled.into_iter().chain(seeds(200)));
    in_groups(&all.skip(part).step_by(6).collect::<Vec<_>>(), |_, suite| {
        for program in suite.declarations.programs() {
            let last = program.kernels().last().unwrap();
            Compiled::for_gpu_only(last).check(last, &devices);
        }
    });
}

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
    let (counts, excluded) = (total("counts"), total("excluded"));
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
        let (kernels, own) = (generated.kernels(), generated.kernels()[0].arguments().len());
        let seed = program.source.len() as u64;
        let rows = (seed..seed + 6).map(|seed| {
            let row = |kernel| Batch::random(kernel, 1, Numbers::Ordinary, seed).rows.remove(0);
            let results: Vec<Value> = kernels.iter().map(|kernel| results(kernel, &row(kernel), own)).collect();
            json!({ "arguments": texts(&row(&kernels[0])), "kernels": results })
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

fn results(kernel: &Kernel, row: &Row, own: usize) -> Value {
    let numbers = match interpret(kernel, row) {
        Ok(numbers) => texts(&numbers),
        Err(message) => return json!({ "refused": message }),
    };
    let outputs = kernel.outputs().iter().zip(numbers).map(|(output, numbers)| {
        let entries = output.entries().map(|entries| {
            entries.iter().map(|entry| [&[entry.output()], entry.variables()].concat()).collect::<Vec<_>>()
        });
        json!({ "type": output.field().ty().name(), "rank": output.rank(), "entries": entries, "numbers": numbers })
    });
    json!({ "name": kernel.name(), "directions": texts(&row[own..]), "outputs": outputs.collect::<Value>() })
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
