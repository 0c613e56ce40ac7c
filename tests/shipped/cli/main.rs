//! The `rowjet` command: what it prints, where, and with which exit status.

mod cases;
mod warnings;

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAMS: &str = r#"
#[row(wrt(y, x), order = 2)]
pub fn product(x: f64, y: f64) -> f64 { x * y }

#[row]
pub fn fused(x: f64) -> f64 { x.mul_add(x, 1.0).exp() }

pub struct Line { slope: f64, shift: f64 }

#[row(wrt(line), contract(hessian))]
pub fn pick(line: Line, table: &[f64], at: u32) -> [f64; 2] {
    assert!(line.slope > 0.0, "the slope must be positive");
    [line.slope * table[at as usize], line.shift * line.shift]
}

#[row(types(f64, f32))]
pub fn third<T: Real>(x: T) -> T { x / T::of(3.0) }
"#;

const PUSHED: &str = "
    #[row(wrt(x, y), order = 1, contract(hessian))]
    fn f(x: f64, y: f64, out: &mut Vec<(u8, f64)>) { out.push((1, x * x)); out.push((2, x * y)); }";

const TABLES: &str = "
    #[row(wrt(s, w), order = 2, contract(jacobian, hessian))]
    fn table(w: &[[f64; 2]], s: f64) -> [f64; 2] { [s * w[0][1] * w[1][0], w[1][1] * w[1][1]] }

    #[row(wrt(s, w), order = 2)]
    fn array(w: [[f64; 2]; 2], s: f64) -> [f64; 2] { [s * w[0][1] * w[1][0], w[1][1] * w[1][1]] }";

const RUNS: &str = "
pub struct Run { at: usize, pair: [f64; 2] }

#[row(slices(x))]
pub fn rises(x: &[f64], runs: &mut Vec<Run>) -> usize {
    for at in 1..x.len() {
        if x[at] > x[at - 1] {
            runs.push(Run { at, pair: [x[at - 1], x[at]] });
        }
    }
    runs.len()
}";

fn command(line: &str) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("a.rs", PROGRAMS),
        ("calls.rs", "#[row] fn f(x: f64) -> f64 { product(x, x) }"),
        ("wrong.rs", "#[row] fn f(x: f64) -> f64 { exp(x) }"),
        ("block.rs", "#[row(per_row(d))] fn scale(d: f64, x: f64) -> f64 { d * x }"),
        ("swap.rs", "#[row] fn swap(x: &mut [f64; 2], n: &mut u32) { *x = [x[1], x[0]]; *n += 1; }"),
        ("empty.rs", ""),
        ("runs.rs", RUNS),
        ("pushed.rs", PUSHED),
        ("tables.rs", TABLES),
    ];
    files.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet"));
    command.args(line.split_whitespace()).current_dir(folder.path());
    (command, folder)
}

#[track_caller]
fn prints(line: &str) -> String {
    let (mut command, _folder) = command(line);
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn prints_json(line: &str) -> Value {
    serde_json::from_str(&prints(&format!("{line} --json"))).unwrap()
}

#[track_caller]
fn fails(line: &str, status: i32, words: &str) {
    let (mut command, _folder) = command(line);
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(status), &[][..]), "{line}: {message}");
    assert!(message.contains(words), "{line}: {message}");
}

#[test]
fn check_reports_operations_and_sparsity() {
    let report = prints_json("check a.rs");
    let summary = |at: usize| (report[at]["program"].as_str().unwrap(), report[at]["operations"].as_u64().unwrap());
    assert_eq!([summary(0), summary(1)], [("product", 1), ("fused", 3)]);
    assert_eq!(report[0]["wrt"], json!(["y", "x"]));
    assert_eq!(report[0]["kernels"][2]["nonzeros"], json!({"gradient": ["y", "x"], "hessian": ["y,x"]}));
    assert!(prints("check a.rs").contains("gradient 2 of 2, hessian 1 of 3"));
    assert_eq!(prints_json("check empty.rs"), json!([]));
    assert!(prints("check empty.rs").contains("no programs"));
}

#[test]
fn emit_prints_every_program_or_one() {
    for (target, words) in [("rust", "pub mod product"), ("cuda", "__global__"), ("ptx", ".visible .entry")] {
        let all = prints(&format!("emit a.rs --target {target}"));
        let one = prints(&format!("emit a.rs product --target {target}"));
        assert!(all.contains(words) && all.contains("product") && all.contains("fused"), "{target}");
        assert!(one.contains(words) && one.contains("product") && !one.contains("pick_"), "{target}");
    }
}

#[test]
fn emit_prints_a_header() {
    assert!(prints("emit a.rs product --target cuda-header").contains("Order2 order2(double x, double y)"));
}

#[test]
fn asking_for_ptx_that_is_not_there_is_an_error() {
    for line in ["emit block.rs --target ptx", "emit a.rs scale --with block.rs --target ptx"] {
        fails(line, 1, "`scale` has no PTX: a program with a block");
    }
    assert!(
        prints("emit a.rs --with block.rs --target ptx")
            .contains("has no PTX: its batch is a block, which needs NVRTC")
    );
}

#[test]
fn eval_lists_every_partial_in_the_order_of_wrt() {
    let report = prints_json("eval a.rs product x=1.5 y=-2");
    let expected = r#"{"value":-3.0,"derivatives":{"y":1.5,"x":-2.0,"y,y":0.0,"y,x":1.0,"x,x":0.0}}"#;
    assert_eq!(report.to_string(), expected);
    assert_eq!(prints("eval a.rs product y=-2 x=1.5 --kernel order1"), "value   -3.0\nd/d(y)  1.5\nd/d(x)  -2.0\n");
    assert_eq!(prints_json("eval a.rs fused x=inf"), json!({"value": "inf", "derivatives": {}}));
}

#[test]
fn eval_spells_numbers_that_json_lacks() {
    let report = prints_json("eval a.rs product x=0 y=-inf");
    assert_eq!([&report["value"], &report["derivatives"]["x"]], ["nan", "-inf"]);
    assert_eq!(prints_json("eval a.rs product x=nan y=5e-324")["derivatives"]["x"], 5e-324);
}

#[test]
fn eval_takes_fields_tables_types_and_other_files() {
    let pick = "eval a.rs pick line.slope=2 line_shift=3 table=[10,20] at=1";
    let derivatives = json!({"line_slope": [20.0, 0.0], "line_shift": [0.0, 6.0]});
    assert_eq!(prints_json(pick), json!({"value": [40.0, 9.0], "derivatives": derivatives}));
    let product = prints_json(&format!("{pick} u=0,5 --kernel hessian_vector"));
    assert_eq!(product["derivatives"]["line_shift"], json!([0.0, 10.0]));
    assert_eq!(prints_json("eval a.rs third x=1")["value"], 1.0 / 3.0);
    assert_eq!(prints_json("eval a.rs third x=1 --type f32")["value"], f64::from(1.0_f32 / 3.0));
    assert_eq!(prints_json("eval calls.rs f x=3 --with a.rs")["value"], 9.0);
}

#[test]
fn eval_gives_each_updated_argument_in_its_shape() {
    assert_eq!(prints_json("eval swap.rs swap x=1,2 n=7")["updated"], json!({"x": [2.0, 1.0], "n": 8}));
}

#[test]
fn records_are_checked_emitted_and_listed() {
    assert!(prints("check runs.rs").ends_with(", records of 3\n"));
    assert!(prints("emit runs.rs --target cuda").contains("rises_order0_fill_map_strided"));
    fails("emit runs.rs --target ptx", 1, "slices or records needs NVRTC");
    let records = json!([{"runs_at": 1, "runs_pair": [1.0, 3.0]}, {"runs_at": 3, "runs_pair": [2.0, 4.0]}]);
    assert_eq!(prints_json("eval runs.rs rises x=1,3,2,4"), json!({"value": 2, "records": records, "derivatives": {}}));
}

#[test]
fn records_are_shown_with_their_derivatives() {
    assert!(prints("check pushed.rs").contains(", out_gradient 2 of 2, records of 4\n"));
    assert_eq!(prints_json("check pushed.rs")[0]["kernels"][1]["nonzeros"], json!({"out_gradient": ["x", "y"]}));
    let report = prints_json("eval pushed.rs f x=3 y=5");
    assert_eq!(report["records"], json!([{"out_0": 1, "out_1": 9.0}, {"out_0": 2, "out_1": 15.0}]));
    let by = |first: f64, second: f64| json!([{"out_1": first}, {"out_1": second}]);
    assert_eq!(report["record_derivatives"], json!({"x": by(6.0, 5.0), "y": by(0.0, 3.0)}));
    let report = prints_json("eval pushed.rs f x=3 y=5 u=1,10 --kernel hessian_vector");
    assert_eq!(report, json!({"derivatives": {}, "record_derivatives": {"x": by(2.0, 10.0), "y": by(0.0, 1.0)}}));
    assert!(prints("eval pushed.rs f x=3 y=5").contains("records d/d(y)  [{out_1:0.0},{out_1:3.0}]"));
}

#[test]
fn devices_names_the_cpu_and_the_gpu() {
    let report = prints("devices");
    assert!(report.contains("CPU") && report.contains("GPU"), "{report}");
    let with = |policy| command("devices").0.current_dir(".").env("ROWJET_DEVICE", policy).output().unwrap();
    assert!(with("required").status.success());
    let bad = with("gpu");
    assert_eq!(bad.status.code(), Some(1));
    assert_eq!(bad.stderr, b"error: ROWJET_DEVICE is `gpu`, but must be off, auto or required\n");
}

#[test]
fn an_error_has_status_1() {
    for line in ["check {} --json", "emit {} --target rust", "eval {} f x=1"] {
        fails(&line.replace("{}", "wrong.rs"), 1, "--> wrong.rs:1:30");
        fails(&line.replace("{}", "missing.rs"), 1, "error: cannot read missing.rs");
    }
    fails("emit a.rs prod --target cuda", 1, "no program named `prod`; the programs are product, fused");
    fails("eval a.rs product x=1", 1, "no value is given for `y`");
    fails("eval a.rs product x=1 y=1 z=1", 1, "no argument named `z`; the arguments are x, y");
    fails("eval a.rs product x=1 x=2 y=1", 1, "`x` is given twice");
    fails("eval a.rs product x=one y=1", 1, "`x` takes `f64`, and `one` is not one");
    fails("eval a.rs product x=1,5 y=1", 1, "`x` takes one number, not 2");
    fails("eval a.rs product x= y=1", 1, "`x` takes one number, not 0");
    fails("eval a.rs product x=1 y=1 --kernel order3", 1, "the kernels are order0, order1, order2");
    fails("eval a.rs third x=1 --type f16", 1, "the types are f64, f32");
    fails("eval a.rs pick line.slope=1 line.shift=0 table=1 at=-1", 1, "`at` takes `u32`");
    fails("eval a.rs pick line.slope=1 line.shift=0 table=1 at=1", 1, "index out of range for the table `table`");
    fails("eval a.rs pick line.slope=0 line.shift=0 table=1 at=0", 1, "refused: the slope must be positive");
}

#[test]
fn wrong_usage_has_status_2() {
    fails("", 2, "Usage:");
    fails("compile a.rs", 2, "compile");
    fails("check", 2, "<FILE>");
    fails("emit a.rs", 2, "--target");
    fails("emit a.rs --target c", 2, "possible values");
    fails("eval a.rs product x 1", 2, "expected NAME=VALUE");
}

#[test]
fn a_closed_pipe_keeps_the_status() {
    for (line, status) in [("emit a.rs --target rust", 0), ("check wrong.rs", 1)] {
        let (mut command, _folder) = command(line);
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        assert_eq!(command.stdout(closed()).stderr(closed()).status().unwrap().code(), Some(status), "{line}");
    }
}

#[test]
fn eval_lists_the_entries_of_a_table_as_it_does_those_of_an_array() {
    let by_table = prints("eval tables.rs table w=1,2,3,4 s=5");
    assert_eq!(by_table, prints("eval tables.rs array w=1,2,3,4 s=5"));
    assert!(by_table.contains("d/d(s,w[1][0])"), "{by_table}");
    assert!(prints("check tables.rs").contains("jacobian_w (summed)"));
}

#[test]
fn eval_contracts_derivatives_by_a_table() {
    let pulled_back = prints_json("eval tables.rs table w=1,2,3,4 s=5 u_value=1,10 --kernel vector_jacobian");
    let by_entry = json!({"s": 6.0, "w[0][0]": 0.0, "w[0][1]": 15.0, "w[1][0]": 10.0, "w[1][1]": 80.0});
    assert_eq!(pulled_back, json!({"value": [30.0, 16.0], "derivatives": by_entry}));

    let product = prints_json("eval tables.rs table w=1,2,3,4 s=5 u_s=1 u_w=0,0,0,1 --kernel hessian_vector");
    assert_eq!(product["derivatives"]["w[0][1]"], json!([3.0, 0.0]));
    assert_eq!(product["derivatives"]["w[1][1]"], json!([0.0, 2.0]));
}
