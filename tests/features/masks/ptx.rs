//! The text of the PTX, and what NVIDIA's assembler makes of it.

use std::process::Command;

use rowjet_codegen::{Declarations, Target};

const SHIPPED: &str = "../../programs";
const OPERATIONS: &str = "masks/ptx_only/operations.rs";
const WALK: &str = "masks/ptx_only/walk.rs";

fn module(path: &str, program: &str) -> String {
    Declarations::read([path]).unwrap().program(program).unwrap().emit(Target::Ptx)
}

/// A module's head, and those of its entries whose names start with `prefix`.
fn entries(module: &str, prefix: &str) -> String {
    const ENTRY: &str = ".visible .entry ";
    let parts = module.split(ENTRY).enumerate().filter(|(at, part)| *at == 0 || part.starts_with(prefix));
    parts.map(|(_, part)| part).collect::<Vec<_>>().join(ENTRY)
}

#[test]
fn snapshots() {
    let survival = module("../../programs/survival.rs", "marginal_slope");
    insta::with_settings!({ snapshot_path => "../../../snapshots/ptx", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("survival", entries(&survival, "marginal_slope_order2_map_contiguous"));
        insta::assert_snapshot!("comparison", entries(&module("../../programs/masks.rs", "ne"), "ne_order0_f32"));
        insta::assert_snapshot!("walk", module(WALK, "walk"));
    });
}

#[test]
fn nothing_can_be_contracted_approximated_or_flushed() {
    let module = Declarations::read([OPERATIONS]).unwrap().emit(Target::Ptx);
    let names = module.lines().filter_map(|line| line.split_whitespace().next());
    let rounds = |name: &&str| ["add", "sub", "mul", "mad", "fma", "div", "sqrt"].iter().any(|op| name.starts_with(op));
    let mut names: Vec<&str> = names.filter(|name| name.contains(".f")).filter(rounds).collect();
    names.sort_unstable();
    names.dedup();
    let expected =
        ["add", "div", "fma", "mul", "sqrt", "sub"].map(|op| [32, 64].map(|bits| format!("{op}.rn.f{bits}")));
    assert_eq!(names, expected.concat());
    assert!(!module.contains(".ftz") && !module.contains("setp.ne.f"));
}

#[test]
fn a_function_and_its_derivatives_share_their_work() {
    let fmas = |order: usize| {
        let source = format!("#[row(wrt(x), order = {order})] pub fn f(x: f64) -> f64 {{ log_ndtr(x) }}");
        let module = Declarations::parse([("f.rs", source)]).unwrap().emit(Target::Ptx);
        entries(&module, &format!("f_order{order}_map_contiguous")).matches("fma.rn").count()
    };
    assert!(fmas(2) < 2 * fmas(0), "{} against {}", fmas(2), fmas(0));
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_accepts_every_kernel() {
    let ptxas = std::env::var_os("ROWJET_PTXAS").unwrap_or("ptxas".into());
    let directory = tempfile::tempdir().unwrap();
    let assemble = |name: &str, module: String| {
        let source = directory.path().join(name).with_extension("ptx");
        std::fs::write(&source, &module).unwrap();
        let mut command = Command::new(&ptxas);
        command.args(["--gpu-name=sm_90", "--warning-as-error", "--verbose", "-o"]);
        let output = command.arg(source.with_extension("cubin")).arg(&source).output();
        let output = output.expect("ptxas is on PATH, or named by ROWJET_PTXAS");
        let log = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{name}: {log}");
        assert_eq!(log.matches("Compiling entry function").count(), module.matches(".entry").count(), "{name}");
    };
    // Program by program, since each declares the oldest version that it can.
    for path in [SHIPPED, OPERATIONS] {
        let declarations = Declarations::read([path]).unwrap();
        declarations.programs().iter().for_each(|program| assemble(program.name(), program.emit(Target::Ptx)));
    }
    assemble("together", Declarations::read([WALK, "masks/declarations.rs"]).unwrap().emit(Target::Ptx));
}
