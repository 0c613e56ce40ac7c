//! The cases of `tests/data/functions.json`, through compiled code and with the interpreter's bits.

use rowjet_codegen::{Declarations, Number};
use rowjet_runtime::Device;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_test_support::bits;
use rowjet_test_support::cases::{self, Case};

rowjet_runtime::include_programs!("special_cases");

on_every_device!(every_case_passes);

const ROWS: usize = 19;

/// The case's argument, and then smaller ones, so that neighbouring rows take different ways through a function.
fn column(case: &Case, name: &str) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(name.bytes().map(u64::from).sum());
    let shrinkage = |row: usize| if row == 0 { 1.0 } else { (-14.0 * rng.f64().powi(3)).exp() };
    (0..ROWS).map(shrinkage).map(|factor| factor * case.input(name)).collect()
}

/// Holds each row of a kernel's outputs to the interpreter, and the first to the case.
fn check(case: &Case, variables: &[&str], outputs: &[&ArrayD<f64>]) {
    let declarations = Declarations::parse([("case.rs", case.0["declaration"].as_str().unwrap())]).unwrap();
    let kernel = declarations.programs()[0].highest_order();
    let columns: Vec<_> = kernel.arguments().iter().map(|argument| column(case, argument.field().name())).collect();
    let computed = |row: usize| -> Vec<f64> {
        outputs.iter().flat_map(|output| output.outer_iter().nth(row).unwrap()).copied().collect()
    };
    for row in 0..ROWS {
        let arguments: Vec<_> = columns.iter().map(|column| vec![Number::from(column[row])]).collect();
        let interpreted: Vec<_> =
            kernel.evaluate(&arguments).unwrap().into_iter().flatten().map(Number::to_f64).collect();
        assert_eq!(bits(&computed(row)), bits(&interpreted), "{}, row {row}", case.0["name"]);
    }

    let entries = kernel.outputs().iter().filter_map(|output| output.entries()).flatten();
    let keys: Vec<String> =
        entries.map(|entry| entry.variables().iter().map(|&by| variables[by]).collect::<Vec<_>>().join(",")).collect();
    let first = computed(0);
    case.check("compiled code", first[0], |key| first[1 + keys.iter().position(|known| known == key).unwrap()]);
}

macro_rules! outputs {
    (order2, $out:ident) => {
        [&$out.value, &$out.gradient, &$out.hessian]
    };
    (order4, $out:ident) => {
        [&$out.value, &$out.gradient, &$out.hessian, &$out.third, &$out.fourth]
    };
}

fn every_case_passes(device: &Device) {
    let mut remaining = cases::of_special_functions().into_iter();
    macro_rules! check_each {
        ($($program:ident($($argument:ident),*).$kernel:ident)*) => {$(
            let case = remaining.next().unwrap();
            let out = $program::Inputs { $($argument: column(&case, stringify!($argument))),* }.$kernel(device).unwrap();
            check(&case, &$program::VARIABLES[..], &outputs!($kernel, out));
        )*};
    }
    check_each! {
        case0(x).order4
        case1(x).order4
        case2(x).order4
        case3(x).order4
        case4(p).order4
        case5(x).order4
        case6(p).order4
        case7(x).order4
        case8(a, b).order2
        case9(x, d).order2
        case10(x).order4
        case11(x).order4
        case12(x).order4
        case13(x).order4
        case14(a, b).order2
        case15(lo, hi).order2
        case16(a, x).order4
        case17(a, x).order2
        case18(a, b, x).order2
        case19(df, t).order2
        case20(nu, x).order2
        case21(nu, x).order2
        case22(x, y, rho).order2
    }
    assert!(remaining.next().is_none(), "each case needs a call here");
}
