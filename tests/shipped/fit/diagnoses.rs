//! Problems that are hard but honest converge, and those without an estimate say why.

use clap::ValueEnum;
use rowjet::fit::{Solution, Solver, Stop};
use rowjet::ndarray::{Array1, Array2, Axis, array, s};

use crate::model::{Data, Family};
use crate::{cpu, distance, largest, simulate};

const ROWS: usize = 120;

fn families() -> impl Iterator<Item = (Family, Data)> {
    Family::value_variants().iter().map(|&family| (family, simulate(family, ROWS)))
}

fn fit(family: Family, data: &Data) -> Solution {
    family.fit(&cpu(), data).unwrap()
}

fn with_column(data: &Data, column: Array1<f64>) -> Data {
    let mut data = data.clone();
    data.x.push(Axis(1), column.view()).unwrap();
    data
}

#[test]
fn units_and_origins_change_nothing() {
    for (family, data) in families() {
        let plain = fit(family, &data);
        let mut moved = data.clone();
        let units = array![1.0, 5.0, 1e-9, 1e3];
        let origins = array![0.0, 1990.0, 0.0, 1e6];
        moved.x = &data.x * &units + &origins;
        let solution = fit(family, &moved);
        let slopes = s![1..4];
        let [errors, want] = [&solution, &plain].map(|it| it.standard_errors().unwrap().slice_move(slopes));
        let units = units.slice(slopes);
        let got = solution.coefficients.slice(slopes);
        assert!(largest((&got * &units - plain.coefficients.slice(slopes)) / &want) < 1e-5, "{family:?}");
        assert!(largest(errors * units / want - 1.0) < 1e-5, "{family:?}");
    }
}

#[test]
fn a_year_and_its_square_are_not_collinear() {
    for (family, mut data) in families() {
        let years = data.x.column(1).mapv(|x| (5.0 * x).round());
        let mut polynomial = |origin: f64| {
            data.x.column_mut(1).assign(&(&years + origin));
            fit(family, &with_column(&data, (&years + origin).pow2()))
        };
        let centred = polynomial(0.0);
        let raw = polynomial(1990.0);
        assert!(centred.converged() && raw.converged(), "{family:?}: {raw:?}");
        assert!((raw.log_likelihood / centred.log_likelihood - 1.0).abs() < 1e-9, "{family:?}");
    }
}

#[test]
fn a_poor_guess_reaches_the_same_fit() {
    let mut random = fastrand::Rng::with_seed(3);
    for (family, data) in families() {
        let best = fit(family, &data);
        let model = family.model(&data, 1).unwrap();
        for size in [0.0, 2.0, 8.0] {
            let mut guess = best.coefficients.mapv(|_| size * (2.0 * random.f64() - 1.0));
            guess.slice_mut(s![4..]).mapv_inplace(|log: f64| log.max(-2.0));
            let solution = Solver::new().guess(&guess).solve(&cpu(), &model).unwrap();
            assert!(distance(&solution, &best.coefficients) < 3e-6, "{family:?} from {guess}");
        }
    }
}

#[test]
fn the_negative_binomial_comes_back_from_the_poisson_limit() {
    let data = simulate(Family::Negbin, ROWS);
    let best = fit(Family::Negbin, &data);
    let model = Family::Negbin.model(&data, 1).unwrap();
    for log_theta in [15.0, 60.0] {
        let solution = Solver::new().guess(&array![1.0, 0.0, 0.0, 0.0, log_theta]).solve(&cpu(), &model).unwrap();
        assert!(distance(&solution, &best.coefficients) < 3e-6);
    }
}

#[test]
fn large_counts_converge_through_their_rounding_error() {
    for family in [Family::Poisson, Family::Negbin] {
        let mut data = simulate(family, ROWS);
        data.y = (0.3 * &data.x.column(1) + 20.0 + 1e-4 * &data.y).exp().round();
        let solution = fit(family, &data);
        assert!(solution.converged() && (solution.coefficients[1] - 0.3).abs() < 1e-3, "{solution:?}");
    }
}

#[test]
fn collinear_columns_are_named() {
    for (family, data) in families() {
        let x = |column| data.x.column(column).to_owned();
        let cases = [
            (x(2), vec![2, 4]),
            (x(0) * 0.0, vec![4]),
            (x(0) * 0.1, vec![0, 4]),
            (1e3 * x(1) - x(3) / 3.0 + 7.0, vec![0, 1, 3, 4]),
        ];
        for (column, coefficients) in cases {
            assert_eq!(fit(family, &with_column(&data, column)).stop, Stop::Collinear { coefficients }, "{family:?}");
        }
    }
}

/// Equal terms round the same way all through a leaf, which can make a singular Hessian look positive.
#[test]
fn a_constant_column_is_collinear_however_its_sums_round() {
    let y = Array1::from_shape_fn(1000, |row| f64::from(row % 5 < 2));
    for constant in (1..40).map(|k| f64::from(k).sqrt() / 7.0) {
        let data = Data { x: Array2::ones((1000, 2)) * array![1.0, constant], y: y.clone(), event: array![] };
        assert_eq!(fit(Family::Poisson, &data).stop, Stop::Collinear { coefficients: vec![0, 1] }, "{constant}");
    }
}

#[test]
fn complete_separation_is_told_from_one_overlap_and_from_an_outlier() {
    for family in [Family::Logit, Family::Probit] {
        let mut data = simulate(family, ROWS);
        let mut outlier = data.clone();
        (outlier.x[[0, 1]], outlier.y[0]) = (1e12, 1.0);
        let rest =
            Data { x: data.x.slice(s![1.., ..]).to_owned(), y: data.y.slice(s![1..]).to_owned(), ..data.clone() };
        assert!(distance(&fit(family, &outlier), &fit(family, &rest).coefficients) < 3e-6);

        data.x = Array1::range(0.0, ROWS as f64, 1.0).insert_axis(Axis(1)) * array![0.0, 1.0] + array![1.0, 1900.0];
        data.y = data.x.column(1).mapv(|year| f64::from(year > 1950.0));
        assert_eq!(fit(family, &data).stop, Stop::Separation { coefficients: vec![0, 1] });
        data.x[[51, 1]] = 1950.0;
        assert_eq!(fit(family, &data).stop, Stop::Separation { coefficients: vec![0, 1] }, "a tie");
        data.x[[51, 1]] = 1949.9;
        assert!(fit(family, &data).converged());
    }
}

#[test]
fn a_group_without_events_is_separated() {
    for (family, mut data) in families() {
        let group = Array1::from_shape_fn(ROWS, |row| f64::from(row < 6));
        let timed = family.parameter() == Some("log_scale");
        if timed { &mut data.event } else { &mut data.y }.slice_mut(s![..6]).fill(0.0);
        for (column, coefficients) in [(1e6 * &group, vec![4]), (1.0 - &group, vec![0, 4])] {
            assert_eq!(fit(family, &with_column(&data, column)).stop, Stop::Separation { coefficients }, "{family:?}");
        }
    }
}

/// A long step can leave a coefficient there, where its part in the next is far below the others' rounding error.
#[test]
fn a_group_far_into_separation_does_not_look_settled() {
    for (family, far) in [(Family::Logit, -200.0), (Family::Probit, -20.0), (Family::Poisson, -200.0)] {
        let mut data = simulate(family, ROWS);
        data.y.slice_mut(s![..6]).fill(0.0);
        let data = with_column(&data, Array1::from_shape_fn(ROWS, |row| f64::from(row < 6)));
        let guess = array![0.0, 0.0, 0.0, 0.0, far];
        let solution = Solver::new().guess(&guess).solve(&cpu(), &family.model(&data, 1).unwrap()).unwrap();
        assert_eq!(solution.stop, Stop::Separation { coefficients: vec![4] }, "{family:?}");
    }
}

#[test]
fn times_without_any_spread_are_no_fit() {
    for (family, mut data) in families().take(3) {
        data.y = 2.0 + 0.3 * &data.x.column(1);
        let solution = fit(family, &data);
        assert!(matches!(solution.stop, Stop::Breakdown | Stop::IterationLimit), "{family:?}: {solution:?}");
    }
}

#[test]
fn a_large_fit_starts_from_a_sample_unless_that_misleads() {
    let mut data = simulate(Family::Poisson, 1 << 15);
    let plain = |data: &Data| {
        let model = Family::Poisson.model(data, 1).unwrap();
        Solver::new().guess(&Family::Poisson.guess(data)).solve(&cpu(), &model).unwrap()
    };
    let sampled = fit(Family::Poisson, &data);
    let want = plain(&data);
    assert!(distance(&sampled, &want.coefficients) < 3e-6 && sampled.passes < want.passes);
    // At the sample's estimates, this row's mean overflows.
    data.x[[1, 1]] = 2000.0;
    assert!(fit(Family::Poisson, &data).converged());
}
