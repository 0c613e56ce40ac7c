//! The cases of `tests/data/ordinary.json`, through compiled code and with the interpreter's bits.

use rowjet_codegen::{Declarations, Number};
use rowjet_runtime::Device;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_test_support::bits;
use rowjet_test_support::cases::{self, Case};

rowjet_runtime::include_programs!("ordinary_cases");

on_every_device!(every_case_passes);

/// Copies of a case's one row, enough for a few tiles.
const ROWS: usize = 70;

/// Every number of each output of a case, from the interpreter.
fn interpreted(case: &Case) -> Vec<f64> {
    let declarations = Declarations::parse([("case.rs", case.0["declaration"].as_str().unwrap())]).unwrap();
    let kernel = declarations.programs()[0].highest_order();
    let numbers = |field: &rowjet_codegen::Field| -> Vec<Number> {
        let parse = |number: f64| Number::parse(field.ty(), &number.to_string()).unwrap();
        case.numbers(field.name()).into_iter().map(parse).collect()
    };
    let arguments: Vec<_> = kernel.arguments().iter().map(|argument| numbers(argument.field())).collect();
    kernel.evaluate(&arguments).unwrap().into_iter().flatten().map(Number::to_f64).collect()
}

/// The numbers of the last row.
fn last_row(output: &ArrayD<f64>) -> Vec<f64> {
    output.outer_iter().next_back().unwrap().iter().copied().collect()
}

/// Runs the program of a case on these fields, and holds it to the case and to the interpreter.
macro_rules! check {
    ($device:ident, $case:ident, $program:ident { $($fields:tt)* }) => {
        let out = $program::Inputs { $($fields)* }.order2($device).unwrap();
        let position = |name: &str| $program::VARIABLES.iter().position(|known| *known == name).unwrap();
        $case.check("compiled code", out.value[ROWS - 1], |key| match key.split_once(',') {
            None => out.gradient(position(key))[ROWS - 1],
            Some((first, second)) => out.hessian(position(first), position(second))[ROWS - 1],
        });
        let computed = [&out.value, &out.gradient, &out.hessian].map(last_row).concat();
        assert_eq!(bits(&computed), bits(&interpreted(&$case)), "{}", $case.0["name"]);
    };
}

fn every_case_passes(device: &Device) {
    let Ok([series, dot, family, steps, ordinal, chain]) = <[Case; 6]>::try_from(cases::in_ordinary_rust()) else {
        panic!("each case needs a call here")
    };
    let rows = |case: &Case, name: &str| vec![case.input(name); ROWS];
    check!(device, series, case0 { r: rows(&series, "r") });
    let w = ArrayD::from_shape_vec(vec![ROWS, 3], dot.numbers("w").repeat(ROWS)).unwrap();
    check!(device, dot, case1 { w, x: dot.numbers("x") });
    check!(device, family, case2 { eta: rows(&family, "eta"), sd: family.input("sd"), y: family.input("y") });
    check!(device, steps, case3 { ka: rows(&steps, "ka"), ke: steps.input("ke"), steps: steps.input("steps") as u32 });
    let y = ordinal.input("y") as usize;
    check!(device, ordinal, case4 { eta: rows(&ordinal, "eta"), cuts: ordinal.numbers("cuts"), y });
    check!(device, chain, case5 { stay: rows(&chain, "stay"), mu: chain.numbers("mu"), y: chain.numbers("y") });
}
