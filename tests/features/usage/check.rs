//! `Inputs::check`: it passes right programs however awkward their rows, and names the row of a wrong one.

use rowjet_runtime::half::f16;
use rowjet_runtime::ndarray::{Array2, array};
use rowjet_runtime::{CheckError, Checked, CpuPath, Error, Placement};

use crate::*;

pub fn complete(outcome: Result<Checked, CheckError>) -> Checked {
    let checked = outcome.unwrap();
    assert!(checked.confirmed() > 0 && checked.unconfirmed() == 0, "{checked}");
    checked
}

pub fn accused(outcome: Result<Checked, CheckError>) -> (&'static str, u64, String) {
    match outcome {
        Err(CheckError::Derivative { kernel, row, derivative, .. }) => (kernel, row, derivative),
        other => panic!("{other:?}"),
    }
}

fn weibull_rows() -> weibull::Inputs<[f64; 3], [f64; 3], [bool; 3]> {
    weibull::Inputs { eta: [0.0, 0.5, -1.0], log_scale: 0.1, log_time: [0.3, 0.9, 0.2], event: [true, false, true] }
}

fn sparse_product() -> Result<Checked, CheckError> {
    let columns = [0_u32, 1, 1];
    let values = [2.0, -1.0, 0.5];
    let x = array![[1.0, 2.0, 3.0], [0.4, 0.5, 0.7]];
    product::Inputs { start: [0_usize, 2], end: [2_usize, 3], columns, values, x, power: [0.5, 1.5, -2.0] }.check()
}

#[test]
fn a_success_says_what_was_checked() {
    let checked = complete(weibull_rows().check());
    let text = checked.to_string();
    let kernels = "order0, order1, order2, order3, hessian_vector, third_contracted, fourth_contracted";
    assert!(text.starts_with(&format!("weibull: checked {kernels} on 3 rows\n")), "{text}");
    assert_eq!(text.contains("passed over the GPU:"), !checked.placements().iter().any(Placement::is_gpu), "{text}");
    let ran = |wanted: (CpuPath, usize)| {
        checked
            .placements()
            .iter()
            .any(|at| matches!(*at, Placement::Cpu { path, threads, .. } if (path, threads) == wanted))
    };
    assert!(CpuPath::available().iter().all(|&path| ran((path, 1))), "{text}");
    assert!(ran((CpuPath::best(), 2)) && ran((CpuPath::best(), 3)), "{text}");
}

#[test]
fn every_kind_of_program_is_checked() {
    complete(logistic::Inputs { w: [0.3, -0.8], x: [[1.0, 2.0], [-0.5, 0.25]] }.check::<f64>());
    complete(logistic::Inputs { w: [0.3, -0.8], x: [[1.0, 2.0], [-0.5, 0.25]] }.check::<f32>());
    assert_eq!(complete(sparse_product()).confirmed(), 6);

    assert_eq!(complete(only_uniform::Inputs { x: 3.0 }.check()).confirmed(), 1);
    assert_eq!(complete(only_rows::Inputs { x: [[1.0, 2.0], [3.0, 4.0]] }.check()).confirmed(), 4);
    assert_eq!(complete(only_rows::Inputs { x: [1.0, 2.0] }.check()).confirmed(), 2);
    assert_eq!(complete(only_columns::Inputs { x: [1.0, 2.0, 3.0] }.check()).confirmed(), 3);

    let mut level = [1.0, 2.0];
    let mut steps = [0_u32, 7];
    assert_eq!(complete(decay::Inputs { level: &mut level, steps: &mut steps, rate: 0.25 }.check()).confirmed(), 2);
    assert_eq!((level, steps), ([1.0, 2.0], [0, 7]));

    let broadcast = halve::Inputs { x: array![[f16::ONE], [f16::NAN]], n: [1, -7, 9] }.check().unwrap();
    assert_eq!((broadcast.rows(), broadcast.confirmed(), broadcast.unconfirmed()), (6, 0, 0));
}

fn records() -> Checked {
    above::Inputs { values: [[1.0, 5.0, 7.0], [0.0, 0.0, 0.0], [9.0, 1.0, 1.0]], least: 2.0 }.check().unwrap()
}

#[test]
fn slices_and_records_are_checked() {
    let checked = complete(
        polynomial::Inputs { x: [0.5, 2.0], coefficients: [[1.0, 2.0, 3.0], [0.5, -1.0, 4.0]], y: 0.7 }.check(),
    );
    assert!(checked.to_string().contains("hessian_vector") && checked.to_string().contains("dense"), "{checked}");
    assert!(polynomial::Inputs { x: 0.5, coefficients: [0.0; 0], y: 0.7 }.check().unwrap().confirmed() > 0);
    let wrong = accused(faulty_dense::Inputs { weights: [[1.0, 0.0], [1.0, 2.0]], x: 1.5, fault: 7 }.check());
    assert_eq!(wrong, ("faulty_dense::dense", 1, "∂²value[1]/∂x∂x".into()));
    let records = records();
    assert!(records.rows() == 3 && records.to_string().contains("3 threads"), "{records}");
}

#[test]
fn the_derivatives_of_records_are_checked_one_record_at_a_time() {
    let check = |x: [f64; 2], fault: [u8; 2]| faulty_records::Inputs { x, y: 0.3, fault }.check();
    let checked = complete(check([0.5, 2.5], [0, 0]));
    assert!(checked.to_string().contains("order2, hessian_vector, dense"), "{checked}");
    let first = ("faulty_records::order1", 1, "∂found_1[1]/∂x of record 1".into());
    assert_eq!(accused(check([0.5, 2.5], [1, 1])), first);
    let second = ("faulty_records::order2", 1, "∂²found_1[1]/∂x∂x of record 1".into());
    assert_eq!(accused(check([0.5, 2.5], [0, 7])), second);
}

#[test]
fn a_step_that_changes_the_number_of_records_is_passed_over() {
    // At 0 there are two records, and every step leaves one. At 1 there is one throughout.
    let checked = touching::Inputs { x: [0.0, 1.0] }.check().unwrap();
    assert_eq!((checked.confirmed(), checked.unconfirmed()), (1, 2), "{checked}");
    // At 2 the count changes to one side only, and the other side confirms the slopes.
    complete(faulty_records::Inputs { x: 2.0, y: 0.3, fault: 0 }.check());
}

#[test]
fn operands_are_checked_in_any_combination() {
    // The first offset is not 0 and one row is empty, so a repeated sample must keep each row's own start and end.
    let mut state = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    let terms = [9.0, 0.5, -1.0, 2.0];
    let mut updated = relax::Inputs { state: &mut state, rate: 0.25, terms, terms_offsets: [1_usize, 3, 3, 4] };
    assert_eq!(complete(updated.check()).rows(), 3);
    assert_eq!(state, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);

    let block = sliced_block::Inputs {
        x: 0.7,
        of_row: [[1.0, 2.0], [3.0, 4.0]],
        of_column: terms,
        of_column_offsets: [0_usize, 1, 1, 4],
    };
    assert_eq!(complete(block.check()).confirmed(), 6);

    let weights = Array2::from_shape_fn((2, 50), |(row, column)| (row + column) as f64 / 40.0);
    complete(running::Inputs { x: [0.3, -0.6], weights }.check());
}

#[test]
fn reductions_of_every_type_are_checked() {
    let x = [-0.0, 0.1, 0.0, 7.3, -2.9];
    let n = [i32::MAX, -7, i32::MIN, 3, 200];
    // Eight reductions on each CPU path, and on two and three threads.
    let least = 8 * (CpuPath::available().len() + 2);
    assert!(reductions(&every_type::Inputs { x, n }.check().unwrap()) >= least);
    assert!(reductions(&every_type::Inputs { x: [1.0, f64::NAN], n: 1 }.check().unwrap()) >= least);
    assert!(reductions(&every_type::Inputs { x: -0.0, n: 1 }.check().unwrap()) >= least);
    assert!(reductions(&positive::Inputs { x }.check().unwrap()) > least, "a mask is counted too");
}

/// How many reductions a check says that it compared.
fn reductions(checked: &Checked) -> usize {
    let text = checked.to_string();
    let (before, _) = text.split_once(" reductions equal to the stored rows").expect(&text);
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_partial_with_no_order_below_is_reported() {
    let checked = sparse_orders::Inputs { a: 0.7, b: 1.3 }.check().unwrap();
    let line = "passed over 1 derivative (no kernel has the order below; raise `order`), first ∂³value/∂b∂b∂b";
    assert!(checked.to_string().contains(line) && checked.unconfirmed() == 1, "{checked}");
}

#[test]
fn bad_samples_are_errors() {
    let refused = weibull::Inputs { log_time: [0.3, 1e302, 0.2], ..weibull_rows() }.check();
    assert!(matches!(refused, Err(CheckError::Call(Error::Refused { row: 1, .. }))), "{refused:?}");
    let uneven = sparse_orders::Inputs { a: [1.0; 2], b: [1.0; 3] }.check();
    assert!(matches!(uneven, Err(CheckError::Call(Error::Broadcast { .. }))), "{uneven:?}");
    let empty = sparse_orders::Inputs { a: [1.0; 0], b: 1.0 }.check();
    assert_eq!(format!("{:?}", empty.unwrap_err()), "sparse_orders: there are no rows to check");
    // The bytes of this table are a multiple of 2^64.
    let one = rowjet_runtime::ndarray::aview0(&1.0);
    let values = one.broadcast(1_usize << 61).unwrap();
    let huge =
        product::Inputs { start: 0_usize, end: 1_usize, columns: [0_u32], values, x: [[1.0]], power: 1.0 }.check();
    assert!(matches!(huge, Err(CheckError::Call(Error::TooLarge { .. }))), "{huge:?}");
}

#[test]
fn a_wrong_rule_is_caught_in_its_first_row() {
    let x = [0.5, 1.5, -0.7, 2.0];
    for fault in [1, 2, 3, 4, 5, 7, 8] {
        let fault = [0, 0, fault, fault];
        let (kernel, name) =
            if fault[2] == 7 { ("order2", "∂²value/∂x∂x") } else { ("order1", "∂value/∂x") };
        let found = accused(faulty::Inputs { x, shift: 0.3, fault, shift_fault: 0 }.check::<f64>());
        assert_eq!(found, (&*format!("faulty::{kernel}::<f64>"), 2, name.into()), "{fault:?}");
        if fault[2] != 8 {
            let found =
                accused(faulty::Inputs { x: x.map(|x| x as f32), shift: 0.3, fault, shift_fault: 0 }.check::<f32>());
            assert_eq!(found, (&*format!("faulty::{kernel}::<f32>"), 2, name.into()), "{fault:?}");
        }
    }
    complete(faulty::Inputs { x, shift: 0.3, fault: 0, shift_fault: 0 }.check::<f64>());

    let uniform = faulty::Inputs { x, shift: 2.0, fault: 0, shift_fault: [0, 1, 0, 1] }.check::<f64>();
    let message = format!("{:?}", uniform.unwrap_err());
    assert!(
        message.starts_with("faulty::order1::<f64>: in row 1, ∂value/∂shift is 8.0, but differences give 1"),
        "{message}"
    );
    let product = accused(faulty_product::Inputs { x: [[1.0, 2.0]; 2], fault: [0, 7] }.check());
    assert_eq!(product, ("faulty_product::hessian_vector", 1, "∂²value/∂x[1]∂x[1]".into()));
    assert_eq!(accused(faulty_partial::Inputs { x, fault: 7 }.check()).0, "faulty_partial::partials");
    assert_eq!(accused(faulty_partial::Inputs { x, fault: 6 }.check()).0, "faulty_partial::order1");
    for x in [1e-300, 1e-9, 1.0, 1e9, 1e300] {
        assert_eq!(accused(faulty_logarithm::Inputs { x }.check()).1, 0, "{x}");
    }
}

#[test]
fn a_taylor_program_is_checked_along_axes_and_a_line() {
    let x: Vec<f64> = (0..100).map(|at| 0.3 + f64::from(at) / 64.0).collect();
    let check = |x: &[f64], last_fault| faulty_vector::Inputs { weights: [0.5], x, last_fault }.check::<f64>();
    let long = complete(check(&x, 0));
    assert!(long.confirmed() == 66 && long.to_string().contains("passed over 68 of 100 variables"), "{long}");
    assert_eq!([0, 1, 3].map(|len| check(&x[..len], 0).unwrap().confirmed()), [0, 2, 8]);
    assert_eq!(accused(check(&x, 1)), ("faulty_vector::taylor::<f64>", 0, "∂value/∂x[99]".into()));
    assert_eq!(accused(check(&x[..3], 7)).2, "∂²value/∂x[2]∂x[2]");
    complete(faulty_vector::Inputs { weights: [0.5], x: [0.5, -1.0, 2.0], last_fault: 0 }.check::<f32>());
}

#[test]
fn each_row_of_a_taylor_program_is_checked_at_its_own_point() {
    let x = [[0.5, -1.0], [1.5, 0.3], [0.7, 2.0]];
    let check = |fault: [u8; 3]| {
        faulty_points::Inputs { x, weights: [0.5, 2.0, 1.5, 1.0], weights_offsets: [0_usize, 1, 3, 4], fault }.check()
    };
    // Two derivatives along two axes and a line, in each row.
    assert_eq!(complete(check([0; 3])).confirmed(), 18);
    assert_eq!(accused(check([0, 0, 1])), ("faulty_points::taylor", 2, "∂value/∂x[1]".into()));
    assert_eq!(accused(check([0, 7, 1])), ("faulty_points::taylor", 1, "∂²value/∂x[1]∂x[1]".into()));
}

/// Pairs of special and of random numbers, the latter at every scale.
fn awkward_rows(largest: f64) -> (Vec<f64>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(1);
    let special =
        [0.0, 1.0, 0.5, 1e-9, 1e-20, 17.0, 22.0, 40.0, 1e4 + 0.5, 1e17, 1.0 / largest, largest, f64::INFINITY];
    let rows = std::env::var("ROWJET_CHECKED_ROWS").map_or(60, |rows| rows.parse().unwrap());
    let mut number = || {
        let size = match random.u8(..4) {
            0 => random.f64() * 4.0,
            1 => largest.powf((2.0 * random.f64() - 1.0).powi(5)),
            _ => random.choice(special).unwrap(),
        };
        if random.u8(..3) == 0 { -size } else { size }
    };
    // In these an infinity meets a zero, and leaves a NaN that `check` rightly refuses.
    let has_nan_slope = |&(x, y): &(f64, f64)| {
        let is_tiny = |size: f64| size > 0.0 && size < 1e-18;
        x * y == f64::NEG_INFINITY || (x == 0.0 || y == 0.0) && is_tiny((x + y).abs())
    };
    (0..rows).map(|_| (number(), number())).filter(|row| !has_nan_slope(row)).chain([(f64::NAN, 1.0)]).unzip()
}

#[test]
fn awkward_rows_are_not_accused() {
    let (x, y) = awkward_rows(1e300);
    let narrow = |numbers: Vec<f64>| numbers.into_iter().map(|number| number as f32).collect::<Vec<_>>();
    let [narrow_x, narrow_y] = <[_; 2]>::from(awkward_rows(1e37)).map(narrow);
    for outcome in [
        awkward::Inputs { x: &x, y: &y }.check::<f64>(),
        awkward::Inputs { x: &narrow_x, y: &narrow_y }.check::<f32>(),
        stairs::Inputs { x: &x, y: &y }.check::<f64>(),
        stairs::Inputs { x: &narrow_x, y: &narrow_y }.check::<f32>(),
    ] {
        let checked = outcome.unwrap();
        assert!(checked.confirmed() > 0 && checked.unconfirmed() > 0, "{checked}");
    }
    let x: Vec<f64> = x.iter().filter(|x| **x >= 0.0).copied().collect();
    assert!(narrowed::Inputs { x }.check().unwrap().confirmed() > 0);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_is_checked_in_both_formats() {
    let device = rowjet_test_support::gpu();
    let formats = |checked: &Checked| checked.placements().iter().filter(|placement| placement.is_gpu()).count();
    let mut level = device.upload(&[1.0, 2.0]).unwrap();
    let mut steps = [0_u32, 7];
    let rates = device.upload(&[9.0, 0.25, 0.5]).unwrap();
    let rate = rates.view().slice_axis(0, rowjet_runtime::ndarray::Slice::new(1, None, -1)).unwrap();
    assert_eq!(formats(&complete(decay::Inputs { level: &mut level, steps: &mut steps, rate }.check())), 2);
    let vector = faulty_vector::Inputs { weights: [0.5], x: &rates, last_fault: 0 }.check::<f64>();
    assert_eq!(formats(&complete(vector)), 2);
    assert_eq!(formats(&records()), 1);
    assert_eq!(formats(&every_type::Inputs { x: [-0.0, 0.1, 7.3], n: [i32::MAX, -7, 200] }.check().unwrap()), 2);
    assert_eq!(formats(&positive::Inputs { x: [-0.0, 0.1, 7.3] }.check().unwrap()), 2);
    let points =
        faulty_points::Inputs { x: [[0.5, -1.0]; 2], weights: &rates, weights_offsets: [0_usize, 1, 3], fault: 0 };
    assert_eq!(formats(&complete(points.check())), 1);
    let block = complete(sparse_product());
    assert!(formats(&block) == 1 && block.to_string().contains("passed over the GPU as PTX"), "{block}");
}
