//! The cases of `tests/data/solves.json`, through compiled code and with the interpreter's bits.

use rowjet_codegen::Declarations;
use rowjet_runtime::Device;
use rowjet_test_support::bits;
use rowjet_test_support::cases::{self, Case};

use crate::{interpreted, row_of};

rowjet_runtime::include_programs!("solvers_cases");

on_every_device!(every_case_passes);

/// Copies of a case's one row, enough for a few tiles.
const ROWS: usize = 70;

/// Runs the highest order of a case's program, and holds it to the case and to the interpreter.
macro_rules! check {
    ($device:ident, $case:ident, $program:ident($($argument:ident),*), order2) => {
        check!($device, $case, $program($($argument),*), order2, Order2 { gradient: GRADIENT, hessian: HESSIAN })
    };
    ($device:ident, $case:ident, $program:ident($($argument:ident),*), order3) => {
        check!($device, $case, $program($($argument),*), order3, Order3 {
            gradient: GRADIENT, hessian: HESSIAN, third: THIRD
        })
    };
    ($device:ident, $case:ident, $program:ident($($argument:ident),*), order4) => {
        check!($device, $case, $program($($argument),*), order4, Order4 {
            gradient: GRADIENT, hessian: HESSIAN, third: THIRD, fourth: FOURTH
        })
    };
    (
        $device:ident, $case:ident, $program:ident($($argument:ident),*),
        $kernel:ident, $result:ident { $($block:ident: $sparsity:ident),* }
    ) => {{
        let inputs = $program::Inputs { $($argument: vec![$case.input(stringify!($argument)); ROWS]),* };
        let out = inputs.$kernel($device).unwrap();
        let blocks = [$((&out.$block, $program::$result::$sparsity)),*];
        let position = |name: &str| $program::VARIABLES.iter().position(|known| *known == name).unwrap();
        $case.check("compiled code", out.value[ROWS - 1], |key| {
            let variables: Vec<usize> = key.split(',').map(position).collect();
            let (block, sparsity) = &blocks[variables.len() - 1];
            sparsity.column(&variables).map_or(0.0, |column| block[[ROWS - 1, column]])
        });
        assert_has_the_interpreters_bits(&$case, &row_of(&[&out.value, $(&out.$block),*], ROWS - 1));
    }};
}

fn assert_has_the_interpreters_bits(case: &Case, computed: &[f64]) {
    let declarations = Declarations::parse([("case.rs", case.0["declaration"].as_str().unwrap())]).unwrap();
    let expected = interpreted(declarations.programs()[0].highest_order(), |name| case.input(name));
    assert_eq!(bits(computed), bits(&expected), "{}", case.0["name"]);
}

fn every_case_passes(device: &Device) {
    let Ok([square, lambert, kepler, bracketed, pair, moving, unbounded, inner, laplace, shadowed]) =
        <[Case; 10]>::try_from(cases::with_solvers())
    else {
        panic!("each case needs a call here")
    };
    check!(device, square, case0(a), order4);
    check!(device, lambert, case1(x), order4);
    check!(device, kepler, case2(m, e), order3);
    check!(device, bracketed, case3(a), order4);
    check!(device, pair, case4(a, b), order2);
    check!(device, moving, case5(a, t), order3);
    check!(device, unbounded, case6(m, s), order2);
    check!(device, inner, case7(a, x), order2);
    check!(device, laplace, case8(eta, s, y), order2);
    check!(device, shadowed, case9(x), order2);
}
