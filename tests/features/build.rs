//! Generates each test target's programs into a file of its own, so that a target compiles no other's.

use std::path::PathBuf;

use rowjet_codegen::{Build, Declarations, Error, Target};

/// Each of these has its programs in `TARGET/declarations.rs`, and brings them in with `include_programs!("TARGET")`.
#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "arrays",
    "by_name",
    "costs",
    "gradients",
    "guest",
    "masks",
    "models",
    "operands",
    "ordinary",
    "records",
    "reductions",
    "solvers",
    "taylor",
];

const EXAMPLE: &str = "../../examples/own-kernels";

fn main() {
    if let Err(error) = generate() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    for &target in TARGETS {
        Build::new().name(target).path(format!("{target}/declarations.rs")).run()?;
    }
    Build::new().name("passes_benchmark").path("passes_benchmark/declarations.rs").run()?;
    Build::new().name("benchmark").path("benchmark/workloads").run()?;
    generate_cases("edges", "edges_cases.rs")?;
    generate_cases("tables", "tables.rs")?;
    generate_cases("ordinary", "ordinary_cases.rs")?;
    generate_cases("solves", "solvers_cases.rs")?;
    if cfg!(feature = "special") {
        for target in ["special", "special_benchmark"] {
            Build::new().name(target).path(format!("{target}/declarations.rs")).run()?;
        }
        generate_cases("functions", "special_cases.rs")?;
    }
    Ok(generate_usage()?)
}

/// The declarations of `tests/data/NAME.json`, as the programs `case0`, `case1` and so on.
fn generate_cases(name: &str, output: &str) -> Result<(), Box<dyn std::error::Error>> {
    let source = format!("../data/{name}.json");
    println!("cargo::rerun-if-changed={source}");
    let cases: Vec<serde_json::Value> = serde_json::from_str(&std::fs::read_to_string(source)?)?;
    let files = cases.iter().enumerate().map(|(number, case)| {
        let declaration = case["declaration"].as_str().unwrap_or_default();
        (format!("case{number}"), declaration.replace("fn f(", &format!("fn case{number}(")))
    });
    let path = PathBuf::from(std::env::var("OUT_DIR")?).join(output);
    Ok(std::fs::write(path, Declarations::parse(files)?.emit(Target::Rust))?)
}

/// The sets of `usage`, which come with CUDA of their own: its programs, the example's, those that need the heap,
/// and files that Windows saved. The programs with faults at single points have none.
fn generate_usage() -> Result<(), Error> {
    let own = Build::new().name("usage").path("usage/declarations");
    own.cuda_template("usage/cuda/kernels.cu").cuda_header("kinds.cuh").run()?;
    let example = Build::new().name("example").path(format!("{EXAMPLE}/programs.rs"));
    example.cuda_template(format!("{EXAMPLE}/newton.cu")).cuda_header("programs.cuh").run()?;
    Build::new().name("heap").path("usage/heap/programs.rs").cuda_template("usage/heap/kernels.cu").run()?;
    Build::new().name("points").path("usage/points/programs.rs").run()?;
    let saved = Build::new().name("saved programs").path("usage/saved files");
    saved.cuda_template("usage/saved files/größe 1.cu").cuda_header("saved programs.cuh").run()
}
