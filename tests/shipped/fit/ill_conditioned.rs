//! "Collinear" and "separation" are said only where they hold, whatever the extremes of a design.

use clap::ValueEnum;
use rowjet::fit::{Objective, Solution, Solver, Stop};
use rowjet::ndarray::{Array1, Array2, Axis, s};

use crate::model::{Data, Family};
use crate::{cpu, distance, largest, simulate};

const ROWS: usize = 100;

fn fit(family: Family, data: &Data) -> Solution {
    family.fit(&cpu(), data).unwrap()
}

/// An intercept, and the powers of a whole number that is near `origin`.
fn polynomial(data: &Data, origin: f64, degree: usize) -> Data {
    let power = |(row, power)| ((3.0 * data.x[[row, 1]]).round() + origin).powi(power as i32);
    Data { x: Array2::from_shape_fn((ROWS, degree + 1), power), ..data.clone() }
}

#[test]
fn a_cubic_in_the_year_has_the_fit_of_the_centred_one() {
    for &family in Family::value_variants() {
        let data = simulate(family, ROWS);
        let centred = fit(family, &polynomial(&data, 0.0, 3));
        for origin in [100.0, 700.0, 2015.0] {
            let raw = fit(family, &polynomial(&data, origin, 3));
            assert!(raw.converged(), "{family:?} at {origin}: {raw:?}");
            let [error, want] = [&raw, &centred].map(|it| it.standard_errors().unwrap()[3]);
            assert!((raw.coefficients[3] - centred.coefficients[3]).abs() < 1e-4 * want, "{family:?} at {origin}");
            assert!((error / want - 1.0).abs() < 1e-4, "{family:?} at {origin}");
            // The change of origin is triangular, with a determinant of 1.
            assert!((raw.log_determinant.unwrap() - centred.log_determinant.unwrap()).abs() < 1e-3);
        }
    }
}

#[test]
fn what_is_past_fitting_is_called_ill_conditioned() {
    let data = simulate(Family::Poisson, ROWS);
    let solution = fit(Family::Poisson, &polynomial(&data, 2015.0, 4));
    assert!(matches!(solution.stop, Stop::IllConditioned { extreme: None, .. }), "{solution:?}");
    assert!(solution.explanation().contains("centre each column"));

    // A function has no products to measure with.
    let cubic = polynomial(&data, 2015.0, 3);
    let model = Family::Poisson.model(&cubic, 1).unwrap();
    let function = Objective::function(4, |device, at| {
        let sums = model.order2(device, &at)?.into_inner();
        Ok((sums.value, sums.gradient, sums.hessian))
    });
    let solution = Solver::new().solve(&cpu(), function).unwrap();
    assert!(matches!(solution.stop, Stop::IllConditioned { .. }), "{solution:?}");
}

#[test]
fn a_real_fault_beside_a_cubic_is_still_found() {
    for family in [Family::Logit, Family::Poisson] {
        let mut data = polynomial(&simulate(family, ROWS), 2015.0, 3);
        data.y.slice_mut(s![..6]).fill(0.0);
        let group = Array1::from_shape_fn(ROWS, |row| f64::from(row < 6));
        let stop = |column: Array1<f64>| {
            let mut data = data.clone();
            data.x.push(Axis(1), column.view()).unwrap();
            fit(family, &data).stop
        };
        assert_eq!(stop(group.clone()), Stop::Separation { coefficients: vec![4] }, "{family:?}");
        let other = stop(1.0 - &group);
        assert!(matches!(other, Stop::Separation { .. } | Stop::IllConditioned { .. }), "{family:?}: {other:?}");
        let copy = stop(data.x.column(2).to_owned());
        assert!(matches!(&copy, Stop::Collinear { coefficients } if coefficients.contains(&4)), "{family:?}: {copy:?}");
    }
}

/// The row is predicted perfectly at the others' fit, so it leaves that as it is.
#[test]
fn fill_values_on_the_side_of_the_slope_change_nothing() {
    for (family, sign, y) in [(Family::Logit, 1.0, 1.0), (Family::Probit, -1.0, 0.0), (Family::Poisson, -1.0, 0.0)] {
        let data = simulate(family, ROWS);
        let rest =
            Data { x: data.x.slice(s![3.., ..]).to_owned(), y: data.y.slice(s![3..]).to_owned(), ..data.clone() };
        let want = fit(family, &rest).coefficients;
        for fills in [[1e5; 3], [1e9; 3], [1e20; 3], [9.96921e36; 3], [1e100; 3], [1e12, 1e25, 1e50]] {
            let mut data = data.clone();
            for (row, fill) in fills.into_iter().enumerate() {
                data.x[[row, 1]] = sign * fill;
                data.y[row] = y;
            }
            let solution = fit(family, &data);
            assert!(solution.converged() && distance(&solution, &want) < 1e-5, "{family:?} {fills:?}: {solution:?}");
        }
    }
}

/// The row holds the slope at zero, so the others have the fit without that column.
#[test]
fn a_fill_value_against_the_slope_takes_its_column_away() {
    for (family, y) in [(Family::Logit, 0.0), (Family::Probit, 0.0), (Family::Poisson, 0.0), (Family::Poisson, 3.0)] {
        let mut data = simulate(family, ROWS);
        let x = data.x.slice(s![1.., ..]).select(Axis(1), &[0, 2, 3]);
        let want = fit(family, &Data { x, y: data.y.slice(s![1..]).to_owned(), ..data.clone() }).coefficients;
        for fill in [1e9, 1e20, 9.96921e36] {
            data.x[[0, 1]] = fill;
            data.y[0] = y;
            let solution = fit(family, &data);
            assert!(solution.converged(), "{family:?} {fill}: {solution:?}");
            assert!(largest(solution.coefficients.select(Axis(0), &[0, 2, 3]) - &want) < 1e-6, "{family:?} {fill}");
        }
    }
}

#[test]
fn a_row_of_sentinels_is_fitted_or_named() {
    for &family in Family::value_variants() {
        for row in [0, 1, 5] {
            let mut data = simulate(family, ROWS);
            let mut at = |sentinel: f64| {
                data.x.slice_mut(s![row, 1..]).fill(sentinel);
                fit(family, &data)
            };
            // A sentinel of a million is as good as infinite, to five digits.
            let want = at(-1e6);
            for sentinel in [-1e8, -1e10, -1e12, -1e14, -1e16, -1e30] {
                let solution = at(sentinel);
                let is_right = match &solution.stop {
                    Stop::Converged => (solution.log_likelihood - want.log_likelihood).abs() < 1e-3,
                    Stop::IllConditioned { extreme: Some(entry), .. } => entry.row == row as u64 && sentinel < -1e9,
                    _ => false,
                };
                assert!(is_right, "{family:?}, {sentinel} in row {row}: {solution:?}, not {want:?}");
            }
        }
    }
}

#[test]
fn a_narrow_overlap_is_not_separation() {
    for overlap in [1e-3, 1e-5, 1e-7] {
        let mut x = Array2::from_shape_fn((ROWS, 2), |(row, column)| if column == 0 { 1.0 } else { row as f64 });
        x[[51, 1]] = 50.0 - overlap;
        let y = Array1::from_shape_fn(ROWS, |row| f64::from(row > 50));
        let solution = fit(Family::Logit, &Data { x, y, event: Array1::zeros(0) });
        // The two rows' pull, overlap/2, balances their neighbours', which is about e^−slope.
        assert!(solution.converged(), "{overlap}: {solution:?}");
        assert!((solution.coefficients[1] - (2.0 / overlap).ln()).abs() < 0.1, "{overlap}: {solution:?}");
    }
}

#[test]
fn a_guess_far_into_separation_is_not_collinear() {
    let mut data = simulate(Family::Poisson, ROWS);
    data.y.slice_mut(s![..6]).fill(0.0);
    data.x.column_mut(3).assign(&Array1::from_shape_fn(ROWS, |row| f64::from(row < 6)));
    let guess = Array1::from(vec![0.0, 0.0, 0.0, -1e4]);
    let solver = Solver::new().guess(&guess).names(["one", "a", "b", "rare"]);
    let solution = solver.solve(&cpu(), &Family::Poisson.model(&data, 1).unwrap()).unwrap();
    assert_eq!(solution.stop, Stop::Separation { coefficients: vec![3] });
    assert!(solution.explanation().ends_with("no finite estimate for `rare`"));
}
