//! docs/command-line.md: commands, flags, exit statuses and JSON keys. See ../README.md: this file is never edited.
#![allow(warnings, clippy::all)]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The command, in the frozen crate's folder.
fn rowjet(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet"));
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release-0.1"));
    command.args(line.split_whitespace());
    command
}

#[track_caller]
fn text(line: &str) -> String {
    let output = rowjet(line).output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn parsed(line: &str) -> Value {
    serde_json::from_str(&text(&format!("{line} --json"))).unwrap()
}

/// The numbers in these tests are small and whole, so that no order of operations changes them.
#[track_caller]
fn eval(arguments: &str) -> Value {
    parsed(&format!("eval programs/options.rs {arguments}"))
}

#[track_caller]
fn assert_fails(line: &str, status: i32) {
    let output = rowjet(line).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
    assert!(output.stdout.is_empty() && !output.stderr.is_empty(), "{line}: {output:?}");
}

#[test]
fn check_has_its_keys() {
    let report = parsed("check programs/options.rs");
    let weibull = &report[0];
    assert_eq!(weibull["program"], "weibull");
    assert_eq!(weibull["order"], 2);
    assert!(weibull["operations"].is_u64());
    assert_eq!(weibull["wrt"], json!(["eta", "log_scale"]));
    let order2 = &weibull["kernels"][2];
    assert_eq!(order2["kernel"], "order2");
    assert_eq!(order2.get("type"), Some(&Value::Null));
    assert_eq!(order2["operations"], weibull["operations"]);
    assert_eq!(order2["nonzeros"]["gradient"], json!(["eta", "log_scale"]));
    assert_eq!(order2["nonzeros"]["hessian"], json!(["eta,eta", "eta,log_scale", "log_scale,log_scale"]));

    let program = |name: &str| report.as_array().unwrap().iter().find(|it| it["program"] == name).unwrap();
    assert_eq!(program("residual")["kernels"][0]["type"], "f32");
    assert_eq!(program("pair")["kernels"][1]["nonzeros"]["jacobian"][0], "value[0]:y");
}

#[test]
fn a_folder_or_with_adds_files() {
    assert!(text("check more").contains("cubic"));
    assert_eq!(parsed("eval more/device.rs cubic x=1 y=1 --with more/helpers.rs")["value"], 16.0);
    assert_fails("check more/device.rs", 1);
}

#[test]
fn emit_has_four_targets() {
    for target in ["cuda", "cuda-header", "ptx", "rust"] {
        let all = text(&format!("emit more --target {target}"));
        assert!(all.contains("cubic") && all.contains("several"), "{target}");
        let one = text(&format!("emit more cubic --target {target}"));
        assert!(one.contains("cubic") && one.len() < all.len(), "{target}");
    }
}

#[test]
fn eval_lists_every_partial() {
    let report = eval("squares x=1,2");
    assert_eq!(report["value"], 13.0);
    let expected = json!({"x[0]": 2.0, "x[1]": 12.0, "x[0],x[0]": 2.0, "x[0],x[1]": 0.0, "x[1],x[1]": 6.0});
    assert_eq!(report["derivatives"], expected);
    let report = eval("pair x=2 y=3");
    assert_eq!(report["value"], json!([6.0, 5.0]));
    assert_eq!(report["derivatives"], json!({"y": [2.0, 1.0], "x": [3.0, 1.0]}));
    assert!(text("eval programs/options.rs product x=6 y=7").contains("42"));
}

#[test]
fn eval_spells_numbers_that_json_lacks() {
    assert_eq!(eval("product x=inf y=1")["value"], "inf");
    assert_eq!(eval("product x=-inf y=1")["value"], "-inf");
    assert_eq!(eval("product x=inf y=0")["value"], "nan");
}

#[test]
fn eval_takes_another_kernel_or_type() {
    assert_eq!(eval("squares x=1,2 --kernel order1")["derivatives"], json!({"x[0]": 2.0, "x[1]": 12.0}));
    assert_eq!(eval("pair x=2 y=3 --kernel hessian_vector u=1,0")["derivatives"]["x"], json!([1.0, 0.0]));
    assert_eq!(parsed("eval more same x=0.1")["value"], f64::from(0.1_f32));
    assert_eq!(parsed("eval more same x=0.1 --type f64")["value"], 0.1);
}

#[test]
fn eval_takes_and_gives_every_shape() {
    let types = |arguments: &str| parsed(&format!("eval programs/types.rs {arguments}"));
    assert_eq!(types("transposed m=[[1,2],[3,4]]")["value"], json!([[1.0, 3.0], [2.0, 4.0]]));
    assert_eq!(types("stretched line.slope=1 line_shift=1 matrix=1,2,3,4")["value"], 5.0);
    assert_eq!(types("moments x=3")["value"], json!({"mean": 6.0, "powers": [9.0, 27.0], "positive": true}));
    let tuple = types("parts q.0=1 q.1=0 p.a=2 p.b=0,0 ps.a=0,0,0 ps.b=0,0,0,0,0,0 t=[[0,4]]");
    assert_eq!(tuple["value"], json!({"value_0": 7.0, "value_1": false}));
    assert_eq!(eval("own_polynomial x=2 coefficients=1,1,1")["value"], 7.0);
    assert_eq!(eval("add_where x=1 step=2 active=true")["updated"], json!({"x": 3.0}));
    assert_eq!(eval("divisors n=6")["records"], json!([2, 3]));
    assert_eq!(eval("rises x=1,3,2")["records"], json!([{"found_at": 1, "found_ends": [1.0, 3.0]}]));
}

#[test]
fn devices_refuses_only_a_bad_variable() {
    assert!(!text("devices").is_empty());
    let status = |name, value| rowjet("devices").env(name, value).output().unwrap().status.code();
    for policy in ["", "off", "auto", "required"] {
        assert_eq!(status("ROWJET_DEVICE", policy), Some(0), "{policy}");
    }
    for format in ["", "auto", "cuda", "ptx"] {
        assert_eq!(status("ROWJET_KERNEL_FORMAT", format), Some(0), "{format}");
    }
    assert_eq!(status("ROWJET_DEVICE", "nonsense"), Some(1));
    assert_eq!(status("ROWJET_KERNEL_FORMAT", "nonsense"), Some(1));
}

#[test]
fn an_error_has_status_1_and_wrong_usage_2() {
    assert_fails("check absent.rs --json", 1);
    assert_fails("emit more absent --target rust", 1);
    assert_fails("eval more cubic x=1", 1);
    assert_fails("eval more cubic x=-1 y=0", 1);
    assert_fails("nonsense", 2);
    assert_fails("check", 2);
    assert_fails("emit more --target nonsense", 2);
    assert!(text("--help").contains("eval"));
    assert!(text("--version").contains("rowjet"));
}
