//! Penalties, and the methods for many coefficients, against the dense fit of the same model.

use std::ops::Range;

use rowjet::fit::{Error, Method, Objective, Penalty, Solution, Solver, Stop};
use rowjet::ndarray::{Array1, Array2, array, s};
use rowjet::{Binding, Device, Model, poisson};
use rowjet_test_support::{bits, cpu_with_threads};

use crate::model::Family;
use crate::{cpu, distance, largest, normal, simulate};

/// The intercept and the covariates, which come before the levels.
const DENSE: usize = 3;

/// Counts with two crossed factors.
struct Crossed {
    x: Array2<f64>,
    factors: [Vec<u32>; 2],
    levels: [usize; 2],
    counts: Array1<f64>,
}

impl Crossed {
    fn new(rows: usize, levels: [usize; 2]) -> Self {
        let random = &mut fastrand::Rng::with_seed(5);
        let x = Array2::from_shape_fn((rows, DENSE), |(_, column)| if column == 0 { 1.0 } else { normal(random) });
        let factors = levels.map(|count| (0..rows).map(|_| random.u32(..count as u32)).collect::<Vec<_>>());
        let effect = |row: usize| 0.3 * (f64::from(factors[0][row]).sin() + f64::from(factors[1][row]).cos());
        let counts = Array1::from_shape_fn(rows, |row| {
            (2.0 + 0.3 * x[[row, 1]] + effect(row) + 0.3 * normal(random)).exp().round()
        });
        Self { x, factors, levels, counts }
    }

    fn model(&self) -> Model<'_> {
        self.part(0..self.counts.len())
    }

    fn part(&self, rows: Range<usize>) -> Model<'_> {
        let eta = Binding::linear(self.x.slice(s![rows.clone(), ..]), 0)
            + Binding::indexed(&self.factors[0][rows.clone()], self.levels[0], DENSE)
            + Binding::indexed(&self.factors[1][rows.clone()], self.levels[1], DENSE + self.levels[0]);
        poisson::Bindings { eta, count: self.counts.slice(s![rows]) }.model().unwrap()
    }

    /// A ridge on both factors, and a penalty on the differences of the first one's neighbouring levels.
    fn solver(&self) -> Solver<'static> {
        let mut offsets = vec![0];
        let mut columns = Vec::new();
        let mut values = Vec::new();
        let last = self.levels[0] as u32 - 1;
        for level in 0..=last {
            for neighbour in [level.checked_sub(1), Some(level + 1).filter(|_| level < last)].into_iter().flatten() {
                columns.extend([neighbour, level]);
                values.extend([-1.0, 1.0]);
            }
            offsets.push(values.len());
        }
        let ridge = Penalty::ridge(DENSE..DENSE + self.levels[0] + self.levels[1]).weight(4.0);
        Solver::new().penalty(ridge).penalty(Penalty::sparse(&offsets, &columns, &values, DENSE).unwrap().weight(0.5))
    }

    fn fit(&self, device: &Device, method: Method) -> Solution {
        self.solver().method(method).solve(device, &self.model()).unwrap()
    }
}

#[test]
fn a_penalised_quadratic_has_its_closed_form() {
    // The Hessian is I + [[3, -1], [-1, 3]], whose inverse is [[4, 1], [1, 4]]/15.
    let objective = || {
        Objective::function(2, |_, at| Ok((0.5 * at.dot(&at) - 15.0 * at[0], &at - &array![15.0, 0.0], Array2::eye(2))))
    };
    let difference = Penalty::dense(&array![[2.0, -2.0], [-2.0, 2.0]], 0).unwrap().weight(0.5);
    let first = Penalty::diagonal(&array![2.0], 0).unwrap();
    let solver = Solver::new().penalty(difference).penalty(first).penalty(Penalty::ridge(1..2).weight(2.0));
    let solution = solver.solve(&cpu(), objective()).unwrap();
    assert!(largest(&solution.coefficients - array![4.0, 1.0]) < 1e-13);
    let got = [
        solution.log_likelihood,
        solution.penalty,
        solution.log_determinant.unwrap(),
        solution.degrees_of_freedom().unwrap(),
    ];
    assert!(largest(Array1::from(got.to_vec()) - array![51.5, 21.5, 15f64.ln(), 8.0 / 15.0]) < 1e-12, "{got:?}");
    assert_eq!(solution.hessian.unwrap().to_dense(), array![[4.0, -1.0], [-1.0, 4.0]]);
}

#[test]
fn a_bad_penalty_is_refused_before_any_pass() {
    let error = |penalty: Result<Penalty, Error>| {
        let objective = Objective::function(3, |_, _| unreachable!("no pass is made"));
        penalty.and_then(|penalty| Solver::new().penalty(penalty).solve(&cpu(), objective)).unwrap_err().to_string()
    };
    let cases = [
        (Penalty::dense(&Array2::zeros((2, 3)), 0), "shape [2, 3], and must be square"),
        (Penalty::dense(&Array2::eye(2), 2), "on the coefficients 2..4, and the objective has 3"),
        (Penalty::dense(&Array2::eye(2), usize::MAX), "and the objective has 3"),
        (Penalty::dense(&array![[1.0, 0.5], [0.0, 1.0]], 0), "(0, 1) and (1, 0) differ"),
        (Penalty::diagonal(&array![1.0, f64::NAN], 0), "entry (1, 1) is NaN"),
        (Penalty::diagonal(&array![1.0, -2.0], 0), "the diagonal must not be negative"),
        (Penalty::sparse(&[0, 2, 1], &[0], &[1.0], 0), "offsets must rise"),
        (Penalty::sparse(&[], &[], &[], 0), "offsets must rise"),
        (Penalty::sparse(&[0, 1], &[1], &[1.0], 0), "an entry in column 1, but only 1 rows"),
        (Penalty::sparse(&[0, 1], &[0, 0], &[1.0], 0), "2 columns for 1 values"),
        (Ok(Penalty::ridge(0..usize::MAX)), "and the objective has 3"),
        (Ok(Penalty::ridge(0..3).weight(-1.0)), "its weight is -1"),
    ];
    for (penalty, cause) in cases {
        let message = error(penalty);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_sparse_fit_is_the_dense_fit() {
    let data = Crossed::new(200, [25, 6]);
    let [sparse, dense] = [Method::Sparse, Method::Dense].map(|method| data.fit(&cpu(), method));
    assert!(distance(&sparse, &dense.coefficients) < 1e-9);
    assert!(largest(sparse.standard_errors().unwrap() / dense.standard_errors().unwrap() - 1.0) < 1e-9);
    assert!((sparse.log_determinant.unwrap() - dense.log_determinant.unwrap()).abs() < 1e-9);
    assert!((sparse.degrees_of_freedom().unwrap() - dense.degrees_of_freedom().unwrap()).abs() < 1e-9);
    assert!(largest((sparse.hessian.unwrap().to_dense() - dense.hessian.unwrap().to_dense()).into_flat()) < 1e-7);
}

/// The first has a factor with few entries in a column, and the second has wide supernodes.
#[test]
fn sparse_standard_errors_are_those_of_the_inverse() {
    for (rows, levels) in [(900, [270, 2]), (1500, [140, 130])] {
        let solution = Crossed::new(rows, levels).fit(&cpu(), Method::Auto);
        assert_eq!((solution.method, solution.covariance.is_none()), (Method::Sparse, true));
        let errors = solution.standard_errors().unwrap();
        let hessian = solution.hessian.as_ref().unwrap().to_dense();
        for coefficient in (0..errors.len()).step_by(17) {
            let axis = Array1::from_shape_fn(errors.len(), |i| f64::from(i == coefficient));
            let column = solution.covariance_times(&axis).unwrap();
            assert!((column[coefficient].sqrt() / errors[coefficient] - 1.0).abs() < 1e-10);
            assert!(largest(hessian.dot(&column) - axis) < 1e-10);
        }
    }
}

#[test]
fn a_sparse_fit_in_parts_has_the_bits_of_the_whole() {
    let data = Crossed::new(1200, [270, 3]);
    let parts = [0..70, 70..1100, 1100..1200].map(|rows| data.part(rows));
    let solution = data.solver().solve(&cpu(), Objective::parts(&parts)).unwrap();
    assert_eq!(solution.method, Method::Sparse);
    assert_eq!(bits(&solution.coefficients), bits(&data.fit(&cpu(), Method::Auto).coefficients));
}

#[test]
fn products_and_gradients_reach_the_same_fit() {
    let data = Crossed::new(1000, [100, 10]);
    let want = data.fit(&cpu(), Method::Sparse);
    for method in [Method::Products, Method::Gradients] {
        let solution = data.fit(&cpu(), method);
        assert!(solution.converged() && solution.standard_errors().is_none(), "{solution:?}");
        assert!(distance(&want, &solution.coefficients) < 1e-4, "{method}");
        let errors = solution.standard_errors_by_products(&cpu(), &data.model(), 0..4).unwrap();
        assert!(largest(errors / want.standard_errors().unwrap().slice(s![..4]) - 1.0) < 1e-6, "{method}");
        assert!(solution.passes < 500, "{method}: {}", solution.passes);
    }
}

#[test]
fn products_and_gradients_do_not_stop_early_in_any_units() {
    for family in [Family::Weibull, Family::Logit, Family::Poisson] {
        for units in [array![1.0, 1.0, 1.0, 1.0], array![1.0, 1e3, 1e-3, 30.0], array![1.0, 1e-7, 1e7, 1.0]] {
            let mut data = simulate(family, 200);
            data.x = (&data.x + array![0.0, 0.0, 0.0, 20.0]) * &units;
            let model = family.model(&data, 1).unwrap();
            let want = Solver::new().solve(&cpu(), &model).unwrap();
            let order1 = |device: &Device, at: rowjet::ndarray::ArrayView1<'_, f64>| {
                let sums = model.order1(device, &at)?.into_inner();
                Ok((sums.value, sums.gradient))
            };
            let size = model.coefficients();
            let products = Objective::products(size, order1, |device, at, u| {
                Ok(model.hessian_vector(device, &at, &u)?.into_inner().product)
            });
            for objective in [Objective::gradients(size, order1), products] {
                let solution = Solver::new().solve(&cpu(), objective).unwrap();
                let is_right = solution.converged() && distance(&want, &solution.coefficients) < 1e-4;
                assert!(is_right, "{family:?} in {units}: {solution:?}, not {}", want.coefficients);
                let errors = solution.standard_errors_by_products(&cpu(), Objective::gradients(size, order1), 0..size);
                let ratios = errors.unwrap() / want.standard_errors().unwrap();
                assert!(largest(&ratios - 1.0) < 1e-4, "{family:?} in {units}: {ratios}");
            }
        }
    }
}

#[test]
fn every_method_sees_separation() {
    let mut data = simulate(Family::Poisson, 200);
    data.y.slice_mut(s![..6]).fill(0.0);
    data.x.column_mut(3).assign(&Array1::from_shape_fn(200, |row| f64::from(row < 6)));
    let model = Family::Poisson.model(&data, 1).unwrap();
    for method in [Method::Dense, Method::Sparse, Method::Products, Method::Gradients] {
        let solution = Solver::new().method(method).solve(&cpu(), &model).unwrap();
        assert_eq!(solution.stop, Stop::Separation { coefficients: vec![3] }, "{method}");
    }
}

#[test]
fn every_method_sees_collinear_columns() {
    let mut data = simulate(Family::Poisson, 200);
    let repeated = 2.0 * &data.x.column(1) + 1.0;
    data.x.column_mut(3).assign(&repeated);
    let model = Family::Poisson.model(&data, 1).unwrap();
    for method in [Method::Dense, Method::Sparse, Method::Products, Method::Gradients] {
        let solution = Solver::new().method(method).solve(&cpu(), &model).unwrap();
        assert_eq!(solution.stop, Stop::Collinear { coefficients: vec![0, 1, 3] }, "{method}");
    }
}

#[test]
fn a_vast_penalty_is_not_collinearity() {
    let data = simulate(Family::Poisson, 50);
    let difference = Penalty::dense(&array![[1.0, -1.0], [-1.0, 1.0]], 1).unwrap().weight(1e18);
    let solution = Solver::new().penalty(difference).solve(&cpu(), &Family::Poisson.model(&data, 1).unwrap()).unwrap();
    assert!(matches!(solution.stop, Stop::IllConditioned { .. }), "{solution:?}");
}

#[test]
fn a_sparse_fit_has_true_verdicts() {
    let mut data = Crossed::new(400, [30, 4]);
    let size = DENSE + 34;
    let stop = |data: &Crossed, ridge| {
        Solver::new().method(Method::Sparse).penalty(Penalty::ridge(ridge)).solve(&cpu(), &data.model()).unwrap().stop
    };
    // A factor without a ridge repeats the intercept.
    assert_eq!(
        stop(&data, DENSE..size - 4),
        Stop::Collinear { coefficients: vec![0, size - 4, size - 3, size - 2, size - 1] }
    );
    assert_eq!(stop(&data, DENSE..size - 3), Stop::Converged);

    let years = data.x.column(1).mapv(|x| 2015.0 + (3.0 * x).round());
    data.x.column_mut(2).assign(&years.pow2());
    data.x.column_mut(1).assign(&years);
    assert_eq!(stop(&data, DENSE..size), Stop::Converged);

    let last_level = data.factors[1].iter().map(|&level| level == 3);
    data.counts.iter_mut().zip(last_level).filter(|(_, is_last)| *is_last).for_each(|(count, _)| *count = 0.0);
    assert_eq!(stop(&data, DENSE..size - 1), Stop::Separation { coefficients: vec![size - 1] });
    data.factors[1].iter_mut().for_each(|level| *level %= 3);
    assert_eq!(stop(&data, DENSE..size - 1), Stop::Collinear { coefficients: vec![size - 1] }, "an unused level");
    assert_eq!(stop(&data, DENSE..size), Stop::Converged);
}

#[test]
fn a_method_that_the_objective_cannot_serve_is_an_error() {
    let gradients = Objective::gradients(1, |_, _| unreachable!("no pass is made"));
    let error = Solver::new().method(Method::Dense).solve(&cpu(), gradients).unwrap_err();
    assert_eq!(error.to_string(), "the method `dense` cannot fit this objective: it needs a Hessian");
    let error = Solver::new().names(["a"]).solve(&cpu(), Objective::gradients(2, |_, _| unreachable!())).unwrap_err();
    assert_eq!(error.to_string(), "the list of names has shape [1], but must have shape [2]");
}

fn assert_same_bits_as_one_thread(device: &Device) {
    let data = Crossed::new(2100, [30, 5]);
    for method in [Method::Sparse, Method::Products, Method::Gradients] {
        let [got, want] = [device, &cpu_with_threads(1)].map(|device| data.fit(device, method));
        assert_eq!(bits(&got.coefficients), bits(&want.coefficients), "{method}");
        assert_eq!(got.standard_errors(), want.standard_errors(), "{method}");
    }
}

#[test]
fn each_method_has_the_same_bits_on_any_threads() {
    assert_same_bits_as_one_thread(&cpu_with_threads(3));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_methods_have_the_bits_of_the_cpu() {
    assert_same_bits_as_one_thread(&rowjet_test_support::gpu());
}
