//! The solver on functions whose minima are known in closed form.

use std::ops::ControlFlow;

use rowjet_runtime::ndarray::{Array2, array};
use rowjet_runtime::{Device, Policy};

use crate::{Error, Objective, Solution, Solver, Stop};

/// The loss, its gradient, and the upper triangle of its Hessian. It is a tuple so that a function fits on a line.
type Totals = (f64, [f64; 2], [f64; 3]);

fn cpu() -> Device {
    Device::new(Policy::Off).unwrap()
}

/// A function of two coefficients, which gives the upper triangle of its Hessian or refuses the point.
fn objective(function: impl Fn(f64, f64) -> Option<Totals> + 'static) -> Objective<'static> {
    Objective::function(2, move |_, point| {
        let refused = rowjet_runtime::Error::Refused { kernel: "test", row: 3, message: "out of bounds" };
        let (value, gradient, [xx, xy, yy]) = function(point[0], point[1]).ok_or(refused)?;
        Ok((value, gradient.into_iter().collect(), array![[xx, xy], [xy, yy]]))
    })
}

fn solve(guess: [f64; 2], function: impl Fn(f64, f64) -> Option<Totals> + 'static) -> Solution {
    Solver::new().guess(&array![guess[0], guess[1]]).solve(&cpu(), objective(function)).unwrap()
}

#[track_caller]
fn assert_minimum(solution: &Solution, want: [f64; 2]) {
    let errors = solution.standard_errors().unwrap_or_else(|| panic!("{solution:?}"));
    assert!((0..2).all(|i| (solution.coefficients[i] - want[i]).abs() <= 1.1e-6 * errors[i]), "{solution:?}");
}

fn rosenbrock(x: f64, y: f64) -> Option<Totals> {
    let r = y - x * x;
    let gradient = [-400.0 * x * r - 2.0 * (1.0 - x), 200.0 * r];
    Some((100.0 * r * r + (1.0 - x).powi(2), gradient, [800.0 * x * x - 400.0 * r + 2.0, -400.0 * x, 200.0]))
}

/// x − ln x + y²/2, whose Newton step from x > 2 is to a negative x.
fn barrier(x: f64, y: f64) -> Option<Totals> {
    Some((x - x.ln() + 0.5 * y * y, [1.0 - 1.0 / x, y], [1.0 / (x * x), 0.0, 1.0]))
}

#[test]
fn a_quadratic_takes_one_step_in_any_units() {
    for (a, b) in [(1.0, 1.0), (1e100, 1e-100), (1e-9, 1e6)] {
        let solution = solve([0.0, 0.0], move |x, y| {
            let u = a * x - 3.0;
            let v = b * y + 1.0;
            Some((
                u * u + u * v + v * v + 7.0,
                [a * (2.0 * u + v), b * (u + 2.0 * v)],
                [2.0 * a * a, a * b, 2.0 * b * b],
            ))
        });
        assert_minimum(&solution, [3.0 / a, -1.0 / b]);
        assert_eq!((solution.iterations, solution.passes, solution.log_likelihood), (1, 2, -7.0));
        let want = array![[2.0 / (a * a), -1.0 / (a * b)], [-1.0 / (a * b), 2.0 / (b * b)]] / 3.0;
        assert!((solution.covariance.unwrap() / want).iter().all(|ratio| (ratio - 1.0).abs() < 1e-14));
    }
}

#[test]
fn indefinite_hessians_and_saddles_are_left_behind() {
    for guess in [[-1.2, 1.0], [0.0, 5.0], [3.0, 100.0], [1.0, 1.0]] {
        assert_minimum(&solve(guess, rosenbrock), [1.0, 1.0]);
    }
    let wells = |x: f64, y: f64| {
        Some((x.powi(4) / 4.0 - x * x / 2.0 + y * y, [x.powi(3) - x, 2.0 * y], [3.0 * x * x - 1.0, 0.0, 2.0]))
    };
    for guess in [[0.0, 0.0], [0.0, 4.0], [1e-30, 0.0]] {
        let solution = solve(guess, wells);
        assert_minimum(&solution, [solution.coefficients[0].signum(), 0.0]);
    }
}

/// At zero each coefficient has an effect only through the other. A trace stands for the rounding error of terms that cancel.
#[test]
fn a_product_of_coefficients_leaves_zero() {
    for trace in [0.0, 1e-17] {
        let solution = solve([0.0, 0.0], move |x, y| {
            let value = (x.powi(4) + y.powi(4)) / 4.0 - x * y;
            Some((value, [x.powi(3) - y + trace, y.powi(3) - x], [3.0 * x * x, -1.0, 3.0 * y * y]))
        });
        assert_minimum(&solution, [solution.coefficients[0].signum(); 2]);
    }
}

#[test]
fn a_trace_of_rounding_error_is_no_curvature() {
    let trace = |y: f64| 1e-16 * (1e3 * y + 1.0).sin();
    let unused =
        move |x: f64, y: f64| Some(((x - 1.0).powi(2), [2.0 * (x - 1.0), trace(y)], [2.0, 0.0, trace(y).abs()]));
    assert_eq!(solve([0.0, 0.0], unused).stop, Stop::Collinear { coefficients: vec![1] });
    let limit =
        move |x: f64, y: f64| Some((x * x + y.exp(), [2.0 * x, y.exp() + trace(y)], [2.0, 0.0, y.exp() + trace(y)]));
    assert_eq!(solve([1.0, 0.0], limit).stop, Stop::Separation { coefficients: vec![1] });
}

#[test]
fn a_refusal_or_a_nan_shortens_the_step() {
    for x in [3.0, 1e3, 1e30] {
        for solution in [solve([x, 1.0], barrier), solve([x, 1.0], |x, y| barrier(x, y).filter(|_| x > 0.0))] {
            assert_minimum(&solution, [1.0, 0.0]);
            assert!(solution.passes > solution.iterations + 1);
        }
    }
}

#[test]
fn an_exponential_is_crossed_in_few_passes() {
    for x in [600.0, -600.0, -1e4] {
        let solution = solve([x, 0.0], |x, y| Some((x.exp() - x + y * y, [x.exp_m1(), 2.0 * y], [x.exp(), 0.0, 2.0])));
        assert_minimum(&solution, [0.0, 0.0]);
        assert!(solution.passes < 100, "{solution:?}");
    }
}

#[test]
fn a_loss_with_rounding_error_still_converges() {
    let solution = solve([3.0, 1.0], |x, y| {
        let (value, gradient, hessian) = barrier(x, y)?;
        let noise = (x * 1e15).sin();
        Some((value + 1e-7 * noise, gradient, hessian))
    });
    assert_minimum(&solution, [1.0, 0.0]);
    let exact = Solver::new().tolerance(0.0).solve(&cpu(), objective(rosenbrock)).unwrap();
    assert_minimum(&exact, [1.0, 1.0]);
}

#[test]
fn what_has_no_single_minimum_is_no_fit() {
    let sum = |x: f64, y: f64| Some(((x + y - 1.0).powi(2), [2.0 * (x + y - 1.0); 2], [2.0; 3]));
    let unused = |x: f64, _| Some((x * x, [2.0 * x, 0.0], [2.0, 0.0, 0.0]));
    let product = |x: f64, y: f64| {
        let r = x * y - 2.0;
        Some((r * r / 2.0, [r * y, r * x], [y * y, r + x * y, x * x]))
    };
    let limit = |x: f64, y: f64| Some((x * x + y.exp(), [2.0 * x, y.exp()], [2.0, 0.0, y.exp()]));
    // Its Hessian is indefinite at y = 0.4, and zero everywhere after the first step.
    let cliff = |x: f64, y: f64| {
        let u = (1.0 - y * y).max(0.0);
        Some((x * x + u.powi(3), [2.0 * x, -6.0 * y * u * u], [2.0, 0.0, 6.0 * u * (4.0 * y * y - u)]))
    };
    let wrong = |x: f64, y: f64| Some((x * x + y * y, [-2.0 * x, -2.0 * y], [2.0, 0.0, 2.0]));
    let cases = [
        (solve([0.0, 0.0], sum), Stop::Collinear { coefficients: vec![0, 1] }),
        (solve([1.0, 1.0], unused), Stop::Collinear { coefficients: vec![1] }),
        (solve([1.0, 3.0], product), Stop::Separation { coefficients: vec![0, 1] }),
        (solve([0.5, 1.0], product), Stop::Separation { coefficients: vec![0, 1] }),
        (solve([1.0, 1.0], limit), Stop::Separation { coefficients: vec![1] }),
        (solve([0.0, -100.0], limit), Stop::Separation { coefficients: vec![1] }),
        (solve([1.0, 0.4], cliff), Stop::Separation { coefficients: vec![1] }),
        (solve([1.0, 1.0], wrong), Stop::Breakdown),
        (solve([3.0, 0.0], |x, y| barrier(x, y).filter(|_| x >= 2.0)), Stop::Breakdown),
        (solve([1.0, 1.0], |x, y| Some((x * x + y, [2.0 * x, 1.0], [2.0, 0.0, 0.0]))), Stop::IterationLimit),
    ];
    for (solution, stop) in cases {
        assert_eq!(solution.stop, stop, "{solution:?}");
        assert!(!solution.converged() && solution.covariance.is_none());
    }
}

#[test]
fn progress_sees_every_point_and_can_cancel() {
    let mut seen = Vec::new();
    let solution = Solver::new().solve_with_progress(&cpu(), objective(rosenbrock), |progress| {
        seen.push((progress.iterations, progress.log_likelihood, progress.coefficients.to_owned()));
        if progress.iterations < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let solution = solution.unwrap();
    assert_eq!((&solution.stop, seen.len()), (&Stop::Cancelled, 4));
    assert_eq!(seen[3], (3, solution.log_likelihood, solution.coefficients.clone()));
    assert!(seen.is_sorted_by(|a, b| a.1 < b.1));
    let limited = Solver::new().max_iterations(3).solve(&cpu(), objective(rosenbrock)).unwrap();
    assert_eq!((limited.stop, limited.coefficients), (Stop::IterationLimit, solution.coefficients));
}

#[test]
fn bad_input_is_an_error() {
    let message = |solver: Solver<'_>, objective| solver.solve(&cpu(), objective).unwrap_err().to_string();
    let nan = Solver::new().tolerance(f64::NAN);
    assert_eq!(message(nan, objective(barrier)), "the tolerance is NaN, but must be finite and not negative");
    let short = array![1.0];
    let guess = Solver::new().guess(&short);
    assert_eq!(message(guess, objective(barrier)), "the guess has shape [1], but must have shape [2]");
    assert_eq!(message(Solver::new(), objective(|_, _| None)), "test: row 3 was refused: out of bounds");
    assert_eq!(message(Solver::new(), objective(barrier)), Error::NotFinite.to_string());
    let constant = Objective::function(0, |_, _| unreachable!("there is no point to evaluate"));
    assert_eq!(message(Solver::new(), constant), "the objective has no coefficients to fit");
    let failing = Objective::function(1, |_, _| Err("no disk".into()));
    assert_eq!(message(Solver::new(), failing), "the objective failed: no disk");
    let misshapen = Objective::function(1, |_, _| Ok((0.0, array![0.0], Array2::eye(2))));
    assert_eq!(message(Solver::new(), misshapen), "the Hessian has shape [2, 2], but must have shape [1, 1]");
}

#[test]
fn too_many_coefficients_are_refused_before_any_work() {
    let objective = Objective::function(usize::MAX, |_, _| unreachable!());
    let error = Solver::new().solve(&Device::new(Policy::Off).unwrap(), objective).unwrap_err();
    assert!(matches!(error, Error::TooManyCoefficients { limit: 16_384, .. }));
}
