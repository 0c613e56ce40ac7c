//! The cases of `tests/data/edges.json`, through compiled code and with the interpreter's bits.

#[macro_use]
extern crate rowjet_test_support;

use rowjet_codegen::{Declarations, Number};
use rowjet_runtime::Device;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_test_support::cases::{self, Case};
use rowjet_test_support::{bits, gpu};

rowjet_runtime::include_programs!("edges_cases");

on_every_device!(every_case_passes);

/// Enough rows for a few tiles. Every third has the case's data, and the rest have an ordinary number in its place.
const ROWS: usize = 70;
const CASE_ROW: usize = ROWS - 1;
const ORDINARY: f64 = 2.5;

fn input(case: &Case, name: &str, row: usize) -> f64 {
    let number = case.input(name);
    let is_at_an_edge = number == 0.0 || number.is_infinite();
    if is_at_an_edge && row % 3 != CASE_ROW % 3 { ORDINARY } else { number }
}

fn assert_has_the_interpreters_bits(case: &Case, outputs: &[&ArrayD<f64>]) {
    let declarations = Declarations::parse([("case.rs", case.0["declaration"].as_str().unwrap())]).unwrap();
    let kernel = declarations.programs()[0].highest_order();
    for row in 0..ROWS {
        let names = kernel.arguments().iter().map(|argument| argument.field().name());
        let arguments: Vec<Vec<Number>> = names.map(|name| vec![input(case, name, row).into()]).collect();
        let expected: Vec<f64> =
            kernel.evaluate(&arguments).unwrap().into_iter().flatten().map(Number::to_f64).collect();
        let of_row = |output: &&ArrayD<f64>| output.outer_iter().nth(row).unwrap().iter().copied().collect::<Vec<_>>();
        let computed: Vec<f64> = outputs.iter().flat_map(of_row).collect();
        assert_eq!(bits(&computed), bits(&expected), "{}, in row {row}", case.0["name"]);
    }
}

/// Runs a kernel of a case's program, and holds it to the case and to the interpreter.
macro_rules! check {
    (
        $device:ident, $case:ident, $program:ident($($argument:ident),*),
        $kernel:ident, $result:ident { $($block:ident: $sparsity:ident),* }
    ) => {{
        let column = |name: &str| (0..ROWS).map(|row| input(&$case, name, row)).collect::<Vec<f64>>();
        let out = $program::Inputs { $($argument: column(stringify!($argument))),* }.$kernel($device).unwrap();
        let blocks = [$((&out.$block, $program::$result::$sparsity)),*];
        let position = |name: &str| $program::VARIABLES.iter().position(|known| *known == name).unwrap();
        $case.check("compiled code", out.value[CASE_ROW], |key| {
            let variables: Vec<usize> = key.split(',').map(position).collect();
            let (block, sparsity) = &blocks[variables.len() - 1];
            sparsity.column(&variables).map_or(0.0, |column| block[[CASE_ROW, column]])
        });
        assert_has_the_interpreters_bits(&$case, &[&out.value, $(&out.$block),*]);
    }};
}

fn every_case_passes(device: &Device) {
    let Ok([hazard, hill, interval, matern]) = <[Case; 4]>::try_from(cases::at_the_edges()) else {
        panic!("each case needs a call here")
    };
    check!(device, hazard, case0(k, scale, t), order2, Order2 { gradient: GRADIENT, hessian: HESSIAN });
    check!(device, hill, case1(k, n, x), order2, Order2 { gradient: GRADIENT, hessian: HESSIAN });
    check!(
        device,
        interval,
        case2(mu, s, lo, hi),
        order4,
        Order4 { gradient: GRADIENT, hessian: HESSIAN, third: THIRD, fourth: FOURTH }
    );
    check!(device, matern, case3(l, r2), order2, Order2 { gradient: GRADIENT, hessian: HESSIAN });
}
