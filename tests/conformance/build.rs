//! Generates the programs under test, and for each set a list that ties its kernels to their compiled code.

#[path = "src/forcing.rs"]
mod forcing;

use std::error::Error;
use std::path::{Path, PathBuf};

use rowjet_codegen::{Declarations, Kernel, Target};
use rowjet_random_programs as random;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=ROWJET_FIRST_SEED");
    println!("cargo::rerun-if-env-changed=ROWJET_COMPILED_PROGRAMS");
    let shipped = files("../../programs")?;
    write("shipped_suite", &suite(&shipped, &parse(&shipped)?, "rowjet", None))?;
    internal_programs(&shipped)?;
    let declared = files("declared/written")?;
    let declarations = parse(&declared)?;
    write("declared", &declarations.emit(Target::Rust))?;
    write("declared_suite", &suite(&declared, &declarations, "generated", Some("written")))?;
    cases()?;
    random_programs()
}

/// The programs in the folders of `programs/`. The solver's call those of `cg.rs`.
fn internal_programs(shipped: &Files) -> Result<(), Box<dyn Error>> {
    let mut internal: Files = shipped.iter().filter(|(name, _)| name == "cg.rs").cloned().collect();
    internal.extend(files("../../programs/cg")?);
    // The flexible survival row is too large to compile twice. `tests/shipped/cells` holds it to the interpreter.
    internal.extend(files("../../programs/cells")?.into_iter().filter(|(name, _)| name != "survival.rs"));
    let declarations = parse(&internal)?;
    write("internal", &declarations.emit(Target::Rust))?;
    write("internal_suite", &suite(&internal, &declarations, "internal", None))
}

type Files = Vec<(String, String)>;

fn files(folder: &str) -> std::io::Result<Files> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    paths.iter().map(|path| Ok((name(path), std::fs::read_to_string(path)?))).collect()
}

fn parse(files: &Files) -> Result<Declarations, Box<dyn Error>> {
    Declarations::parse(files.clone()).inspect_err(|error| eprintln!("{error}")).map_err(|_| "bad declarations".into())
}

fn write(name: &str, text: &str) -> Result<(), Box<dyn Error>> {
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join(format!("{name}.rs")), text)?)
}

/// Every case is called `f`, so each takes its number. Its one-row function is wrapped to take and give a list.
fn cases() -> Result<(), Box<dyn Error>> {
    const PATH: &str = "../data/derivatives.json";
    println!("cargo::rerun-if-changed={PATH}");
    let cases: Vec<serde_json::Value> = serde_json::from_str(&std::fs::read_to_string(PATH)?)?;
    let renamed = |(number, case): (usize, &serde_json::Value)| {
        let declaration = case["declaration"].as_str().unwrap_or_default();
        (format!("case{number}"), declaration.replace("fn f(", &format!("fn case{number}(")))
    };
    let files: Files = cases.iter().enumerate().map(renamed).collect();
    let declarations = parse(&files)?;
    let one_row = declarations.programs().iter().map(|program| {
        let kernel = program.highest_order();
        let arguments: String = (0..kernel.arguments().len()).map(|position| format!("x[{position}], ")).collect();
        let blocks: String =
            kernel.outputs()[1..].iter().map(|block| format!("&out.{}, ", block.field().name())).collect();
        let call = format!("generated::{}::row::{}({arguments})", program.name(), kernel.name());
        format!("|x| {call}.map(|out| [&[out.value][..], {blocks}].concat()),\n")
    });
    write("cases", &declarations.emit(Target::Rust))?;
    write("cases_one_row", &format!("[{}]", one_row.collect::<String>()))?;
    write("cases_suite", &suite(&files, &declarations, "generated", None))
}

fn random_programs() -> Result<(), Box<dyn Error>> {
    let programs: Vec<random::Program> = random::compiled_seeds().map(random::program).collect();
    let structs = programs.iter().flat_map(|program| &program.structs);
    let fields = structs.map(|name| format!("rowjet_conformance::fields!({name} {{ a, b }});\n"));
    write("random_written", &programs.iter().map(|program| program.source.clone()).chain(fields).collect::<String>())?;
    let mut suites = String::new();
    for (forcing, source) in random::files(&programs) {
        let declarations = forcing::parse(&source, forcing)?;
        let compiled = compiled(&declarations, "rowjet_conformance_optimised", Some("written"));
        suites += &format!("rowjet_conformance::Suite::forced({source:?}, {forcing:?}, {compiled}),\n");
    }
    write("random_suites", &format!("{{ use random::Mode::*; vec![{suites}] }}"))
}

/// An expression for a `Suite`, given the modules that hold the generated code and the declarations themselves.
fn suite(files: &Files, declarations: &Declarations, generated: &str, written: Option<&str>) -> String {
    format!("rowjet_conformance::Suite::new(&{files:?}, {})", compiled(declarations, generated, written))
}

/// An expression for the `Compiled` of each kernel.
fn compiled(declarations: &Declarations, generated: &str, written: Option<&str>) -> String {
    let compiled = |name: &str, kernel: &Kernel| {
        let element = |before: &str, after: &str| kernel.element().map(|ty| format!("{before}{ty}{after}"));
        let module = format!("{}{}", kernel.name(), element("_", "").unwrap_or_default());
        let code = format!("rowjet_conformance::Compiled::of::<{generated}::r#{name}::kernels::{module}::Code>()");
        let types = element("::<", ">").unwrap_or_default();
        let written = written.filter(|_| kernel.name() == "order0");
        let call =
            written.map(|written| format!(".written(|row| rowjet_conformance::call({written}::r#{name}{types}, row))"));
        format!("{code}{},\n", call.unwrap_or_default())
    };
    let programs = declarations.programs().iter();
    let kernels = programs.flat_map(|program| program.kernels().iter().map(|kernel| compiled(program.name(), kernel)));
    format!("vec![\n{}]", kernels.collect::<String>())
}
