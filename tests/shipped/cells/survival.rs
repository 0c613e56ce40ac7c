//! The flexible survival row, against `marginal_slope`, the interpreter, and what `scripts/flexible_cases.py` finds with mpmath.

use std::ops::Range;

use rowjet::cells::{self, Index, Spline, Subjects};
use rowjet::ndarray::{Array1, Array2, Array3, ArrayD, ArrayView2, Axis, s};
use rowjet::{Device, Error, marginal_slope};
use rowjet_codegen::{Declarations, Number};
use rowjet_test_support::{bits, cpu, cpu_paths, gpu};
use serde_json::Value;

use crate::partials::numbers;

on_both_devices!(
    without_splines_it_is_the_marginal_slope_row,
    with_zero_coefficients_it_is_the_marginal_slope_row,
    every_order_is_mpmaths,
    bad_rows_are_refused,
);

const SCALE: f64 = 0.75;
/// The variables before the coefficients: q0, q1, qd and b.
const SCALARS: usize = 4;

/// The relative error that any order may have.
const TOLERANCE: f64 = 2e-12;
/// The same by order at |q| = 40, where the derivatives of the integral's logarithm are differences of large numbers.
const FAR_TOLERANCES: [f64; 5] = [TOLERANCE, TOLERANCE, TOLERANCE, 1e-10, 2e-8];

/// q0, q1, qd, b, weight, event and z.
type Subject = [f64; 7];

const ORDINARY: Subject = [-0.6, 0.5, 1.1, 0.4, 1.0, 1.0, 0.3];

const EDGES: [Subject; 12] = [
    ORDINARY,
    [-1.2, 0.1, 0.8, 1.7, 2.5, 0.0, -1.1],
    [f64::NEG_INFINITY, 0.2, 0.9, 0.4, 1.0, 1.0, -1.2],
    [f64::NAN, 0.5, -1.0, 0.4, 0.0, 1.0, 0.3],
    [-0.6, 0.5, -1.0, -0.9, 1.0, 0.0, 0.7],
    [-0.6, 0.5, 1.1, 0.0, 1.0, 1.0, 0.3],
    [0.0, 0.0, 1.1, 0.0, 1.0, 0.5, 0.3],
    [-0.3, 0.9, 0.6, -1.4, 0.5, 1.0, 2.0],
    [-8.0, 8.0, 1.1, 0.6, 1.0, 0.0, 0.3],
    [-9.0, -8.0, 1.1, -0.6, 1.0, 1.0, 0.3],
    [8.0, 40.0, 1.1, 0.6, 1.0, 0.0, 0.3],
    [-41.0, -40.0, 1.1, 0.6, 1.0, 1.0, -0.5],
];

/// Some subjects of one index.
struct Cohort {
    index: Index,
    /// Where each of the six arguments that are differentiated lies among the variables.
    arguments: [Range<usize>; 6],
    /// By row and variable.
    variables: Array2<f64>,
    /// By row: weight, event and z.
    data: Array2<f64>,
}

/// By row, and then by variable on each other axis.
struct Order2 {
    value: ArrayD<f64>,
    gradient: Array2<f64>,
    hessian: Array3<f64>,
}

/// The symmetric matrices that these fields of a result make, given block by block above the diagonal.
macro_rules! matrices {
    ($cohort:ident, $out:ident, hessian) => {
        matrices!($cohort, $out;
            hessian_q0_q0 hessian_q0_q1 hessian_q0_qd hessian_q0_b hessian_q0_h hessian_q0_w
            hessian_q1_q1 hessian_q1_qd hessian_q1_b hessian_q1_h hessian_q1_w
            hessian_qd_qd hessian_qd_b hessian_qd_h hessian_qd_w
            hessian_b_b hessian_b_h hessian_b_w
            hessian_h_h hessian_h_w
            hessian_w_w
        )
    };
    ($cohort:ident, $out:ident, matrix) => {
        matrices!($cohort, $out;
            matrix_q0_q0 matrix_q0_q1 matrix_q0_qd matrix_q0_b matrix_q0_h matrix_q0_w
            matrix_q1_q1 matrix_q1_qd matrix_q1_b matrix_q1_h matrix_q1_w
            matrix_qd_qd matrix_qd_b matrix_qd_h matrix_qd_w
            matrix_b_b matrix_b_h matrix_b_w
            matrix_h_h matrix_h_w
            matrix_w_w
        )
    };
    ($cohort:ident, $out:ident; $($field:ident)*) => {
        $cohort.assembled(&[$(&$out.$field),*])
    };
}

/// The inputs of a cohort, whose type is too long to name.
macro_rules! inputs {
    ($cohort:expr) => {{
        let ([q0, q1, qd, b], [h, w]) = $cohort.by_argument(&$cohort.variables);
        let [weight, event, z] = [0, 1, 2].map(|column| $cohort.data.column(column));
        $cohort.index.survival(Subjects { q0, q1, qd, b, h, w, weight, event, z }).unwrap()
    }};
}

impl Cohort {
    /// Subjects whose coefficients are all zero.
    fn new(splines: [Option<Spline>; 2], subjects: &[Subject]) -> Self {
        let [h, w] = splines.each_ref().map(|spline| spline.as_ref().map_or(0, Spline::functions));
        let subjects = ArrayView2::from(subjects);
        let mut variables = Array2::zeros((subjects.nrows(), SCALARS + h + w));
        variables.slice_mut(s![.., ..SCALARS]).assign(&subjects.slice(s![.., ..SCALARS]));
        Self {
            index: Index::new(SCALE, splines[0].as_ref(), splines[1].as_ref()).unwrap(),
            arguments: [0..1, 1..2, 2..3, 3..4, SCALARS..SCALARS + h, SCALARS + h..SCALARS + h + w],
            variables,
            data: subjects.slice(s![.., SCALARS..]).to_owned(),
        }
    }

    /// The columns of the four scalars, and the blocks of the two splines.
    fn by_argument(&self, numbers: &Array2<f64>) -> ([Array1<f64>; 4], [Array2<f64>; 2]) {
        let block = |argument: usize| numbers.slice(s![.., self.arguments[argument].clone()]).to_owned();
        ([0, 1, 2, 3].map(|column| numbers.column(column).to_owned()), [4, 5].map(block))
    }

    fn order2(&self, device: &Device) -> Order2 {
        let out = inputs!(self).order2(device).unwrap().into_inner();
        let blocks =
            [&out.gradient_q0, &out.gradient_q1, &out.gradient_qd, &out.gradient_b, &out.gradient_h, &out.gradient_w];
        let mut gradient = Array2::zeros(self.variables.dim());
        for (block, columns) in blocks.into_iter().zip(self.arguments.clone()) {
            let block = block.to_shape((self.data.nrows(), columns.len())).unwrap();
            gradient.slice_mut(s![.., columns]).assign(&block);
        }
        Order2 { hessian: matrices!(self, out, hessian), gradient, value: out.value }
    }

    fn third(&self, device: &Device, u: &Array2<f64>) -> Array3<f64> {
        let ([q0, q1, qd, b], [h, w]) = self.by_argument(u);
        let out = inputs!(self).third_contracted(device, q0, q1, qd, b, h, w).unwrap();
        matrices!(self, out, matrix)
    }

    fn fourth(&self, device: &Device, u: &Array2<f64>, v: &Array2<f64>) -> Array3<f64> {
        let ([u_q0, u_q1, u_qd, u_b], [u_h, u_w]) = self.by_argument(u);
        let ([q0, q1, qd, b], [h, w]) = self.by_argument(v);
        let out =
            inputs!(self).fourth_contracted(device, u_q0, u_q1, u_qd, u_b, u_h, u_w, q0, q1, qd, b, h, w).unwrap();
        matrices!(self, out, matrix)
    }

    fn assembled(&self, blocks: &[&ArrayD<f64>]) -> Array3<f64> {
        let (rows, variables) = self.variables.dim();
        let mut matrices = Array3::zeros((rows, variables, variables));
        let mut blocks = blocks.iter();
        for (position, down) in self.arguments.iter().enumerate() {
            for across in &self.arguments[position..] {
                let block = blocks.next().unwrap().to_shape((rows, down.len(), across.len())).unwrap();
                matrices.slice_mut(s![.., across.clone(), down.clone()]).assign(&block.view().permuted_axes([0, 2, 1]));
                matrices.slice_mut(s![.., down.clone(), across.clone()]).assign(&block);
            }
        }
        matrices
    }
}

/// Cubic B-splines on knots that are 1 apart.
fn b_splines(knots: &[f64]) -> Option<Spline> {
    const PIECES: [[f64; 4]; 4] = [[1., -3., 3., -1.], [4., 0., -6., 3.], [1., 3., 3., -3.], [0., 0., 0., 1.]];
    let basis = Array3::from_shape_fn((knots.len() + 2, knots.len() - 1, 4), |(function, span, power)| {
        PIECES.get(function.wrapping_sub(span)).map_or(0.0, |piece| piece[power] / 6.0)
    });
    Some(Spline::new(knots, &basis).unwrap())
}

/// Splines of one function each, so that a matrix has few columns.
fn short_splines() -> [Option<Spline>; 2] {
    let smooth_step = Array3::from_shape_vec((1, 1, 4), vec![0.0, 0.0, 3.0, -2.0]).unwrap();
    [[-0.5, 0.5], [0.0, 1.0]].map(|knots| Some(Spline::new(&knots, &smooth_step).unwrap()))
}

fn without_splines_it_is_the_marginal_slope_row(device: &Device) {
    assert_is_marginal_slope(device, &Cohort::new([None, None], &EDGES));
}

fn with_zero_coefficients_it_is_the_marginal_slope_row(device: &Device) {
    assert_is_marginal_slope(device, &Cohort::new(short_splines(), &EDGES));
}

fn assert_is_marginal_slope(device: &Device, cohort: &Cohort) {
    let ([q0, q1, qd, slope], _) = cohort.by_argument(&cohort.variables);
    let [weight, event, z] = [0, 1, 2].map(|column| cohort.data.column(column));
    let plain = marginal_slope::Inputs { q0, q1, qd, slope, weight, event, z, cov: 1.0, scale: SCALE };
    let u = [0.3, -0.7, 0.2, 0.9];
    let v = [-0.4, 0.1, 0.8, 0.5];
    let padded = |direction: [f64; SCALARS]| {
        Array2::from_shape_fn(cohort.variables.dim(), |(_, variable)| *direction.get(variable).unwrap_or(&0.0))
    };
    let by_scalars = |matrices: Array3<f64>| matrices.slice(s![.., ..SCALARS, ..SCALARS]).to_owned().into_dyn();

    let expected = plain.order2(device).unwrap();
    let found = cohort.order2(device);
    let orders = [
        (found.value, expected.value.clone()),
        (found.gradient.slice(s![.., ..SCALARS]).to_owned().into_dyn(), expected.dense_gradient()),
        (by_scalars(found.hessian), expected.dense_hessian()),
        (by_scalars(cohort.third(device, &padded(u))), plain.third_contracted(device, u).unwrap().dense_matrix()),
        (
            by_scalars(cohort.fourth(device, &padded(u), &padded(v))),
            plain.fourth_contracted(device, u, v).unwrap().dense_matrix(),
        ),
    ];
    for (order, (found, expected)) in orders.iter().enumerate() {
        for (row, (found, expected)) in found.outer_iter().zip(expected.outer_iter()).enumerate() {
            // A row of weight zero has no size, so it must be exactly zero.
            let size = expected.iter().fold(0.0, |size: f64, entry| size.max(entry.abs()));
            let error = (&found - &expected).iter().map(|error| error.abs()).sum::<f64>();
            let is_far = cohort.variables[[row, 1]].abs() > 10.0;
            let tolerance = if is_far { FAR_TOLERANCES[order] } else { TOLERANCE };
            assert!(error <= tolerance * size, "order {order}, row {row}: {found} is not {expected}");
        }
    }
}

/// The rows of `flexible.json`, and what it says of each.
fn mpmath_cohort() -> (Cohort, Vec<Value>) {
    let file: Value = serde_json::from_str(include_str!("../../data/flexible.json")).unwrap();
    assert_eq!(file["model"]["scale"], SCALE);
    let rows = file["rows"].as_array().unwrap().clone();
    let splines = ["h_knots", "w_knots"].map(|name| b_splines(&numbers(&file["model"][name])));
    let mut cohort = Cohort::new(splines, &vec![ORDINARY; rows.len()]);
    for (position, row) in rows.iter().enumerate() {
        let data = ["weight", "event", "z"].map(|name| row[name].as_f64().unwrap());
        cohort.variables.row_mut(position).assign(&Array1::from(numbers(&row["variables"])));
        cohort.data.row_mut(position).assign(&Array1::from(data.to_vec()));
    }
    (cohort, rows)
}

/// Each row's direction of this number, or zeros if it has none.
fn direction(cohort: &Cohort, rows: &[Value], number: usize) -> Array2<f64> {
    let entry = |(row, variable): (usize, usize)| rows[row]["directions"][number][variable].as_f64().unwrap_or(0.0);
    Array2::from_shape_fn(cohort.variables.dim(), entry)
}

fn every_order_is_mpmaths(device: &Device) {
    let (cohort, rows) = mpmath_cohort();
    let [first, second, u, v] = [0, 1, 2, 3].map(|number| direction(&cohort, &rows, number));
    let Order2 { value, gradient, hessian } = cohort.order2(device);
    let third = cohort.third(device, &u);
    let fourth = cohort.fourth(device, &u, &v);
    for (position, row) in rows.iter().enumerate() {
        let first = first.row(position);
        let along =
            |matrices: &Array3<f64>| first.dot(&matrices.index_axis(Axis(0), position).dot(&second.row(position)));
        let found =
            [value[position], gradient.row(position).dot(&first), along(&hessian), along(&third), along(&fourth)];
        for (order, (found, expected)) in found.into_iter().zip(numbers(&row["along"])).enumerate() {
            let tolerance = TOLERANCE * expected.abs().max(1.0);
            assert!((found - expected).abs() <= tolerance, "{}, order {order}: {found} is not {expected}", row["name"]);
        }
    }
}

#[track_caller]
fn assert_refuses_second_row(device: &Device, cohort: &Cohort, expected: &str) {
    match inputs!(cohort).order0(device) {
        Err(Error::Refused { row: 1, message, .. }) => assert_eq!(message, expected),
        other => panic!("{:?} is not the refusal `{expected}`", other.map(|out| out.value.clone())),
    }
}

fn bad_rows_are_refused(device: &Device) {
    let ordinary = || Cohort::new(short_splines(), &[ORDINARY; 3]);
    let with_variable = |variable: usize, number: f64| {
        let mut cohort = ordinary();
        cohort.variables.slice_mut(s![1.., variable]).fill(number);
        cohort
    };
    for variable in 0..SCALARS + 2 {
        assert_refuses_second_row(device, &with_variable(variable, f64::NAN), "an input is NaN");
    }
    for column in 0..3 {
        let mut cohort = ordinary();
        cohort.data[[1, column]] = f64::NAN;
        assert_refuses_second_row(device, &cohort, "an input is NaN");
    }
    assert_refuses_second_row(device, &with_variable(2, 0.0), "an event needs qd > 0");

    // Here w falls faster than its argument rises, where this subject's score is but few others are.
    let mut falling = with_variable(SCALARS + 1, -1.0);
    falling.variables.slice_mut(s![1, ..SCALARS]).assign(&Array1::from(vec![-2.0, -1.0, 1.0, 1.0]));
    falling.data[[1, 2]] = 2.1;
    assert_refuses_second_row(device, &falling, "an event needs an index that rises with q1");
}

#[test]
fn coefficients_must_fit_their_splines() {
    let [q0, q1, qd, b, weight, event, z] = ORDINARY;
    let index = Cohort::new(short_splines(), &[]).index;
    let error = index.survival(Subjects { q0, q1, qd, b, h: [0.0], w: [0.0; 2], weight, event, z }).err();
    assert!(matches!(error, Some(cells::Error::CoefficientShape { spline: "w", .. })), "{error:?}");
}

/// The bits of the value, the gradient and the Hessian.
fn order2_bits(cohort: &Cohort, device: &Device) -> Vec<u64> {
    let Order2 { value, gradient, hessian } = cohort.order2(device);
    bits(value.iter().chain(&gradient).chain(&hessian))
}

#[test]
fn every_cpu_path_and_order_has_the_same_bits() {
    let (cohort, _) = mpmath_cohort();
    let reference = inputs!(cohort).order1(&cpu()).unwrap();
    for device in cpu_paths() {
        let out = inputs!(cohort).order1(&device).unwrap();
        assert_eq!(bits(&inputs!(cohort).order0(&device).unwrap().value), bits(&reference.value));
        assert_eq!(bits(&out.value), bits(&reference.value));
        assert_eq!(bits(&out.gradient_b), bits(&reference.gradient_b));
        assert_eq!(bits(&out.gradient_h), bits(&reference.gradient_h));
        assert_eq!(bits(&out.gradient_w), bits(&reference.gradient_w));
    }
}

#[test]
fn the_interpreter_has_the_same_bits() {
    // The higher orders would take long to generate, and longer to interpret.
    let source = include_str!("../../../programs/cells/survival.rs").replace("2, contract(third, fourth)", "1");
    let files = [("index.rs", include_str!("../../../programs/cells/index.rs")), ("survival.rs", &source)];
    let declarations = Declarations::parse(files).unwrap();
    let kernel = declarations.program("flexible_survival").unwrap().highest_order();

    let mut cohort = Cohort::new(short_splines(), &[ORDINARY]);
    cohort.variables.slice_mut(s![0, SCALARS..]).assign(&Array1::from(vec![0.25, -0.125]));
    let inputs = inputs!(cohort);
    let scalars = cohort.variables.iter().chain(&cohort.data).copied();
    let mut arguments: Vec<Vec<f64>> = scalars.map(|number| vec![number]).collect();
    arguments.extend([SCALE, inputs.h_knots.into(), inputs.w_knots.into()].map(|number| vec![number]));
    arguments.push(inputs.pieces_ends.as_flattened().to_vec());
    arguments.push(inputs.pieces_bands.as_flattened().iter().map(|&number| number.into()).collect());
    arguments.push(inputs.pieces_cubics.as_flattened().to_vec());
    let typed = kernel.arguments().iter().zip(&arguments).map(|(argument, numbers)| {
        numbers.iter().map(|number| Number::parse(argument.field().ty(), &number.to_string()).unwrap()).collect()
    });
    let interpreted = kernel.evaluate(&typed.collect::<Vec<Vec<Number>>>()).unwrap();
    let interpreted: Vec<f64> = interpreted.into_iter().flatten().map(Number::to_f64).collect();

    let out = inputs.order1(&cpu()).unwrap().into_inner();
    let compiled =
        [out.value, out.gradient_q0, out.gradient_q1, out.gradient_qd, out.gradient_b, out.gradient_h, out.gradient_w];
    assert_eq!(bits(compiled.iter().flatten()), bits(&interpreted));
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_has_the_cpus_bits() {
    let (cohort, rows) = mpmath_cohort();
    let [u, v] = [2, 3].map(|number| direction(&cohort, &rows, number));
    let all = |device: Device| {
        [order2_bits(&cohort, &device), bits(&cohort.third(&device, &u)), bits(&cohort.fourth(&device, &u, &v))]
    };
    assert_eq!(all(gpu()), all(cpu()));
}
