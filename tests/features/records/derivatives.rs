//! Derivatives of records and updates beside them, against closed forms and the declarations compiled by rustc.

use rowjet_codegen::{Declarations, Number};
use rowjet_runtime::ndarray::{ArrayD, Axis};
use rowjet_runtime::{Device, Error, Policy};

use crate::{crossings, cube_with_steps, declarations, doubled, parsed, series};

on_every_device!(
    every_order_has_its_closed_form,
    contractions_and_chosen_partials_have_their_closed_forms,
    pushes_with_different_zeros_share_one_pattern,
    an_argument_is_updated_once_and_only_by_a_call_that_succeeds,
    a_kernel_may_have_no_derivatives_of_records,
    the_interpreter_has_the_same_bits
);

const X: [f64; 4] = [0.7, -1.3, 2.0, 0.4];
const Y: f64 = 1.1;
const COUNTS: [u32; 4] = [3, 0, 40, 9];
const LEVELS: [f64; 4] = [1.0, 0.1, 2.0, 3.0];

/// One record of `series`: (x·y)^k / k!.
struct Term {
    x: f64,
    k: i32,
}

impl Term {
    /// In the order of the records. The eighth term is not pushed, and a row has at most nine.
    fn all() -> Vec<Term> {
        let row = |(x, count): (f64, u32)| (0..count as i32).filter(|&k| k != 7).take(9).map(move |k| Term { x, k });
        X.into_iter().zip(COUNTS).flat_map(row).collect()
    }

    /// Its partial by these variables, of which 0 is x and 1 is y.
    fn partial(&self, variables: &[usize]) -> f64 {
        let of_power = |base: f64, variable: usize| {
            let order = variables.iter().filter(|&&listed| listed == variable).count() as i32;
            (0..order).map(|step| f64::from(self.k - step)).product::<f64>() * base.powi(self.k - order)
        };
        of_power(self.x, 0) * of_power(Y, 1) / (1..=self.k).map(f64::from).product::<f64>()
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-14 * expected.abs(), "{found} is not {expected}");
}

/// Compares a full tensor for each record with a closed form.
#[track_caller]
fn assert_tensors(tensors: &ArrayD<f64>, expected: impl Fn(&Term, &[usize]) -> f64) {
    use rowjet_runtime::ndarray::Dimension;
    let terms = Term::all();
    assert_eq!(tensors.len_of(Axis(0)), terms.len());
    for (index, &found) in tensors.indexed_iter() {
        assert_close(found, expected(&terms[index[0]], &index.slice()[1..]));
    }
}

fn every_order_has_its_closed_form(device: &Device) {
    let out = series::Inputs { x: X, y: Y, count: COUNTS }.order4(device).unwrap();
    let mut all_terms = Vec::new();
    for row in 0..X.len() {
        let mut terms = Vec::new();
        assert_eq!(out.value[row], declarations::series(X[row], Y, COUNTS[row], &mut terms));
        all_terms.extend(terms);
        assert_eq!(out.offsets[row + 1], all_terms.len());
    }
    assert_eq!(out.terms.as_slice().unwrap(), all_terms);
    assert_tensors(&out.dense_terms_gradient(), Term::partial);
    assert_tensors(&out.dense_terms_hessian(), Term::partial);
    assert_tensors(&out.dense_terms_third(), Term::partial);
    assert_tensors(&out.dense_terms_fourth(), Term::partial);
    assert_eq!(series::Order4::TERMS_HESSIAN.entries(), [[0, 0], [0, 1], [1, 1]]);
    // The result of the first row is 1 + xy + (xy)²/2.
    assert_close(out.gradient(0)[0], Y + X[0] * Y * Y);
    assert_close(out.hessian(1, 1)[0], X[0] * X[0]);
}

fn contractions_and_chosen_partials_have_their_closed_forms(device: &Device) {
    // With these signs the terms of a contraction do not cancel, whatever the sign of x.
    let u = X.map(|x| [0.5 * x, 2.0]);
    let v = X.map(|x| [3.0 * x, 0.25]);
    let along_u = |term: &Term, variables: &[usize]| {
        let by = |variable: usize| term.partial(&[variables, &[variable]].concat());
        0.5 * term.x * by(0) + 2.0 * by(1)
    };
    let along_both = |term: &Term, variables: &[usize]| {
        let by = |variable: usize| along_u(term, &[variables, &[variable]].concat());
        3.0 * term.x * by(0) + 0.25 * by(1)
    };
    let inputs = series::Inputs { x: X, y: Y, count: COUNTS };
    assert_tensors(&inputs.hessian_vector(device, u).unwrap().dense_terms_product(), along_u);
    assert_tensors(&inputs.third_contracted(device, u).unwrap().dense_terms_matrix(), along_u);
    assert_tensors(&inputs.fourth_contracted(device, u, v).unwrap().dense_terms_matrix(), along_both);

    let chosen = inputs.partials(device).unwrap();
    assert_tensors(&chosen.terms_partial(&[1, 0]).unwrap().to_owned(), |term, _| term.partial(&[0, 1]));
    assert!(chosen.terms_partial(&[0, 0]).is_none());

    let listed: [&[usize]; 3] = [&[], &[1], &[0, 0]];
    assert_tensors(&inputs.dense(device).unwrap().terms_partials, |term, column| term.partial(listed[column[0]]));
}

fn pushes_with_different_zeros_share_one_pattern(device: &Device) {
    let mut inputs = crossings::Inputs { a: [4.0, -1.0], b: 2.0, levels: [1.0], seen: [0; 2], total: [0.0; 2] };
    let out = inputs.order2(device).unwrap();
    assert_eq!(crossings::RECORD_OUTPUTS, ["found_at", "found_slopes[0]", "found_slopes[1]"]);
    assert_eq!(out.found_kind.as_slice().unwrap(), [0, 1, 1]);
    assert_eq!(crossings::Order2::FOUND_JACOBIAN.entries(), [[0, 0], [0, 1], [1, 0], [1, 1]]);
    // √a; then (1 − a)/b and a·b, twice. The root of the second row is NaN, and is not pushed.
    let jacobians = [[0.25, 0.0, 0.0, 0.0], [-0.5, 0.75, 2.0, 4.0], [-0.5, -0.5, 2.0, -1.0]];
    assert_eq!(out.found_jacobian.as_slice().unwrap(), jacobians.as_flattened());
    assert!(out.found_hessian(0, 0, 0).iter().eq(&[-1.0 / 32.0, 0.0, 0.0]));
    assert!(out.found_hessian(0, 1, 1).iter().eq(&[0.0, -0.75, 0.5]));
    assert!(out.found_hessian(1, 1, 0).iter().eq(&[0.0, 1.0, 1.0]));
    assert!(out.found_hessian(2, 0, 1).iter().eq(&[0.0; 3]));

    let dense = inputs.dense(device).unwrap();
    assert_eq!(dense.found_partials.shape(), [3, 2, 3]);
    assert!(dense.found_partials.index_axis(Axis(0), 1).iter().eq(&[0.75, 4.0, 0.0, 0.25, 1.0, 0.0]));
}

fn an_argument_is_updated_once_and_only_by_a_call_that_succeeds(device: &Device) {
    let a: Vec<f64> = (0..3000).map(|row| f64::from(row % 7) - 3.0).collect();
    let mut seen: Vec<u32> = (0..3000).map(|row| row % 6).collect();
    let mut total: Vec<f64> = (0..3000).map(|row| f64::from(row % 11) / 4.0).collect();
    let mut inputs = crossings::Inputs { a: &a, b: 2.0, levels: LEVELS, seen: seen.clone(), total: total.clone() };

    let mut short = crossings::Order1::zeros(&[3000], 10).unwrap();
    assert!(matches!(inputs.order1_into(device, &mut short), Err(Error::TooManyRecords { .. })));
    assert!(inputs.seen == seen && inputs.total == total);

    let out = inputs.order1(device).unwrap();
    let mut found = Vec::new();
    for row in 0..a.len() {
        declarations::crossings(a[row], 2.0, &LEVELS, &mut seen[row], &mut total[row], &mut found);
        assert_eq!(out.offsets[row + 1], found.len());
    }
    assert!(out.found_at.iter().eq(found.iter().map(|crossing| &crossing.at)));
    assert!(inputs.seen == seen && inputs.total == total);
}

fn a_kernel_may_have_no_derivatives_of_records(device: &Device) {
    let inputs = cube_with_steps::Inputs { x: [2.5, 0.5] };
    let out = inputs.order2(device).unwrap();
    assert_eq!(out.steps.as_slice().unwrap(), [0, 1]);
    assert!(out.hessian(0, 0).iter().eq(&[30.0, 0.0]));
    assert!(inputs.hessian_vector(device, [2.0]).unwrap().product(0).iter().eq(&[60.0, 0.0]));

    let inputs = doubled::Inputs { x: [1.5_f32, 3.0] };
    let out = inputs.order2(device).unwrap();
    assert_eq!(out.out_gradient.as_slice().unwrap(), [2.0, 2.0]);
    assert_eq!(out.out_hessian.shape(), [2, 0]);
    assert!(inputs.hessian_vector(device, [1.0_f32]).unwrap().out_product(0).iter().eq(&[0.0, 0.0]));
}

fn the_interpreter_has_the_same_bits(device: &Device) {
    let declarations = parsed();
    let kernel = declarations.program("series").unwrap().highest_order();
    let names: Vec<&str> = kernel.records().iter().map(|field| field.name()).collect();
    assert_eq!(names, ["terms", "terms_gradient", "terms_hessian", "terms_third", "terms_fourth"]);
    let results = kernel.evaluate(&[[Number::from(X[0])], [Number::from(Y)], [Number::from(40_u32)]]).unwrap();
    let out = series::Inputs { x: X[0], y: Y, count: 40 }.order4(device).unwrap();
    let fields = [&out.terms, &out.terms_gradient, &out.terms_hessian, &out.terms_third, &out.terms_fourth];
    for (field, numbers) in fields.into_iter().zip(&results[kernel.outputs().len()..]) {
        assert!(field.iter().map(|number| number.to_bits()).eq(numbers.iter().map(|number| number.to_bits())));
    }
}

/// The numbers of each record output of the program `f`, for a row whose one argument is `x`.
fn interpreted(source: &str, x: &[f64]) -> Vec<Vec<f64>> {
    let declarations = Declarations::parse([("f.rs", source)]).unwrap();
    let kernel = declarations.program("f").unwrap().highest_order();
    let results = kernel.evaluate(&[Vec::from_iter(x.iter().copied().map(Number::from))]).unwrap();
    let floats = |numbers: &Vec<Number>| numbers.iter().map(|number| number.to_f64()).collect();
    results[kernel.outputs().len()..].iter().map(floats).collect()
}

#[test]
fn many_variables_reach_one_record_inside_or_outside_a_loop() {
    let x = Vec::from_iter((1..=40).map(f64::from));
    let program = |push: &str| {
        format!(
            "#[row(wrt(x), order = 1)] pub fn f(x: [f64; 40], out: &mut Vec<f64>) {{
                let mut square = 0.0;
                for i in 0..40 {{ square += x[i] * x[i]; }}
                {push}
            }}"
        )
    };
    let gradient = |factor: f64| x.iter().map(move |x| 2.0 * x * factor);
    assert!(interpreted(&program("out.push(square);"), &x)[1].iter().copied().eq(gradient(1.0)));
    // The loop carries `square` without changing it.
    let in_loop = program("for k in 1..x[2] as u32 { square = square; out.push(square * f64::from(k)); }");
    assert!(interpreted(&in_loop, &x)[1].iter().copied().eq(gradient(1.0).chain(gradient(2.0))));
}

#[test]
fn records_of_long_arrays_are_differentiated() {
    let source = "#[row(wrt(x), order = 2)] pub fn f(x: f64, out: &mut Vec<f64>) {
        let mut powers = [1.0; 600];
        for i in 1..600 { powers[i] = powers[i - 1] * x; }
        for k in 0..x as usize + 1 { out.push(powers[3 * k]); }
    }";
    assert_eq!(interpreted(source, &[2.0]), [[1.0, 8.0, 64.0], [0.0, 12.0, 192.0], [0.0, 12.0, 480.0]]);
}

#[test]
fn a_program_that_never_pushes_has_no_records() {
    let source = "#[row(wrt(x), order = 1)] pub fn f(x: f64, out: &mut Vec<f64>) -> f64 { x }";
    assert_eq!(interpreted(source, &[2.0]), [[0.0; 0]; 2]);
}

#[test]
fn the_count_computes_no_derivative() {
    use rowjet_runtime::__private::Plan;
    let cost = |plan: Plan| plan.first().cost;
    assert_eq!(cost(Plan::of::<series::kernels::order4::Code>()), cost(Plan::of::<series::kernels::order0::Code>()));
}

#[test]
fn check_compares_the_devices() {
    let mut inputs = crossings::Inputs { a: [4.0, -1.0], b: 2.0, levels: LEVELS, seen: [0; 2], total: [0.0; 2] };
    assert_eq!(inputs.check().unwrap().rows(), 2);
    assert_eq!(inputs.seen, [0; 2]);
    assert_eq!(series::Inputs { x: X, y: Y, count: COUNTS }.check().unwrap().rows(), 4);
    assert_eq!(doubled::Inputs { x: X }.check().unwrap().rows(), 4);
    assert_eq!(cube_with_steps::Inputs { x: X }.check().unwrap().rows(), 4);
}

#[test]
#[ignore = "needs a GPU"]
fn resident_derivatives_and_updates_are_the_hosts() {
    let device = &rowjet_test_support::gpu();
    let a: Vec<f64> = (0..3000).map(|row| f64::from(row % 7) - 3.1).collect();
    let mut on_host = crossings::Inputs { a: &a, b: 0.7, levels: LEVELS, seen: vec![1; 3000], total: vec![0.5; 3000] };
    let seen = device.upload::<u32>(&on_host.seen).unwrap();
    let total = device.upload::<f64>(&on_host.total).unwrap();
    let mut resident = crossings::Inputs { a: &a, b: 0.7, levels: LEVELS, seen, total };
    let found = resident.order2_resident(device).unwrap().to_host().unwrap();
    assert_eq!(found, *on_host.order2(&Device::new(Policy::Off).unwrap()).unwrap());
    assert!(resident.seen.to_host().unwrap().iter().eq(&on_host.seen));
    assert!(resident.total.to_host().unwrap().iter().eq(&on_host.total));
}
