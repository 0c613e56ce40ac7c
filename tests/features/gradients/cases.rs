//! The cases of `tests/data/tables.json`, through compiled code.

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array2, ArrayD, ArrayViewD, Axis, aview1};
use rowjet_test_support::cases::{self, Case};

rowjet_runtime::include_programs!("tables");

on_every_device!(every_case_passes);

/// Enough copies of a case's one row for a few tiles. A power of two, so that their sum divides exactly.
const ROWS: usize = 64;

/// Holds the value, the gradient and the Hessian by one argument to a case.
fn check(case: &Case, target: &str, value: f64, gradient: ArrayViewD<'_, f64>, hessian: ArrayViewD<'_, f64>) {
    let index = |label: &str| label.split(['[', ']']).nth(1).unwrap().parse::<usize>().unwrap();
    case.check(target, value, |key| match key.split_once(',') {
        None => gradient[index(key)],
        Some((first, second)) => {
            assert_eq!(hessian[[index(first), index(second)]], hessian[[index(second), index(first)]]);
            hessian[[index(first), index(second)]]
        }
    });
}

fn whole_numbers(case: &Case, name: &str) -> Vec<u32> {
    case.numbers(name).into_iter().map(|number| number as u32).collect()
}

fn three_cases() -> [Case; 3] {
    cases::with_tables().try_into().unwrap_or_else(|_| panic!("each case needs a call here"))
}

fn every_case_passes(device: &Device) {
    let [repeats, slice, in_place] = three_cases();
    let mean = |sum: &ArrayD<f64>| sum / ROWS as f64;

    let out = case0::Inputs { w: repeats.numbers("w"), k: whole_numbers(&repeats, "k") }.order2(device).unwrap();
    check(&repeats, "tables", out.value[[]], out.gradient_w.view(), out.hessian_w_w.view());

    let eta: Array2<f64> = aview1(&slice.numbers("eta")).broadcast((ROWS, 3)).unwrap().to_owned();
    let out = case1::Inputs { eta }.order2(device).unwrap();
    for row in 0..ROWS {
        let [gradient, hessian] = [&out.gradient_eta, &out.hessian_eta_eta].map(|all| all.index_axis(Axis(0), row));
        check(&slice, "slices", out.value[row], gradient, hessian);
    }

    let steps = [in_place.input("steps") as u32; ROWS];
    let out = case2::Inputs { x: in_place.numbers("x"), steps }.order2(device).unwrap();
    check(&in_place, "summed rows", out.value[ROWS - 1], mean(&out.gradient_x).view(), mean(&out.hessian_x_x).view());
}

#[test]
fn every_case_passes_through_its_one_row_function() {
    let [repeats, slice, in_place] = three_cases();
    let out = case0::row::order2(&repeats.numbers("w"), &whole_numbers(&repeats, "k")).unwrap();
    check(&repeats, "one row", out.value, out.gradient_w.view(), out.hessian_w_w.view());
    let out = case1::row::order2(&slice.numbers("eta")).unwrap();
    check(&slice, "one row", out.value, out.gradient_eta.view(), out.hessian_eta_eta.view());
    let out = case2::row::order2(&in_place.numbers("x"), in_place.input("steps") as u32).unwrap();
    check(&in_place, "one row", out.value, out.gradient_x.view(), out.hessian_x_x.view());
}
