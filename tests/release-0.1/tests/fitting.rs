//! docs/fitting.md: the Newton solver, and the likelihoods.

use std::f64::consts::{LN_2, TAU};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::ControlFlow;
use std::rc::Rc;

use rowjet::ndarray::{Array1, Array2, ArrayView1, array};
use rowjet::runtime::Placement;
use rowjet::{Binding, Device, Model, logit, loglogistic, lognormal, negative_binomial, poisson, probit, weibull};
use rowjet_fit::{Error, Objective, ObjectiveError, Progress, Solution, Solver, Stop};

use crate::{Outcome, assert_close, assert_within, cpu};

implements!(rowjet::fit::Solver<'static>: Into<Solver<'static>> + Clone + Debug + Default + Send + Sync);
implements!(Objective<'static>: Debug + From<&'static Model<'static>>);
implements!(ObjectiveError: Into<Box<dyn std::error::Error + Send + Sync>>);
implements!(Solution: Clone + Debug + Send + Sync);
implements!(Progress<'static>: Clone + Debug + Send + Sync);
implements!(Stop: Clone + Debug + Display + Eq + Hash + Send + Sync);
implements!(Error: std::error::Error + Send + Sync + From<rowjet::Error>);
fields!(Solution {
    stop: Stop,
    coefficients: Array1<f64>,
    covariance: Option<Array2<f64>>,
    log_likelihood: f64,
    iterations: usize,
    passes: usize,
    placement: Option<Placement>,
});
fields!(Progress<'static> {
    iterations: usize,
    passes: usize,
    coefficients: ArrayView1<'static, f64>,
    log_likelihood: f64,
    distance: f64,
});
variants!(Stop:
    Converged {}
    Collinear { coefficients: Vec<usize> }
    Separation { coefficients: Vec<usize> }
    IterationLimit {}
    Breakdown {}
    Cancelled {}
);
variants!(Error:
    Shape { name: &'static str, shape: Vec<usize>, expected: Vec<usize> }
    NoCoefficients {}
    TooManyCoefficients { coefficients: usize, limit: usize }
    Tolerance { tolerance: f64 }
    NotFinite {}
    Objective { 0: ObjectiveError }
    Runtime { 0: rowjet::Error }
);

/// The fit is the logarithm of the mean count.
fn mean_of(count: &[f64]) -> Model<'_> {
    poisson::Bindings { eta: Binding::free(0), count }.model().unwrap()
}

#[test]
fn a_fit_has_estimates_and_their_errors() -> Outcome {
    let guess = array![1.0];
    let solver: Solver<'_> = Solver::new().tolerance(1e-8).max_iterations(50).guess(&guess);
    let solution: Solution = solver.solve(&cpu(), &mean_of(&[1.0, 3.0]))?;
    assert!(solution.converged());
    assert_eq!(solution.stop, Stop::Converged);
    assert_within(1e-6, solution.coefficients[0], LN_2);
    assert_within(1e-6, solution.log_likelihood, 4.0 * LN_2 - 4.0 - 6.0_f64.ln());
    let errors: Option<Array1<f64>> = solution.standard_errors();
    assert_within(1e-6, errors.unwrap()[0], 0.5);
    assert_within(1e-6, solution.covariance.unwrap()[[0, 0]], 0.25);
    assert!(!solution.placement.unwrap().is_gpu());
    Ok(())
}

#[test]
fn parts_have_the_bits_of_the_whole() -> Outcome {
    let counts: Vec<f64> = (0..1500).map(|row| f64::from(row % 7)).collect();
    let parts: Vec<Model<'_>> = counts.chunks(1024).map(mean_of).collect();
    let whole = Solver::new().solve(&cpu(), &mean_of(&counts))?;
    assert_eq!(Solver::new().solve(&cpu(), Objective::parts(&parts))?.coefficients, whole.coefficients);
    Ok(())
}

#[test]
fn an_objective_can_be_any_function() -> Outcome {
    // It need not be `Send`, and may borrow mutably.
    let centre = Rc::new(3.0);
    let mut calls = 0;
    let objective: Objective<'_> = Objective::function(1, |_: &Device, at: ArrayView1<'_, f64>| {
        calls += 1;
        let distance = at[0] - *centre;
        Ok((0.5 * distance * distance, array![distance], array![[1.0]]))
    });
    let solution = Solver::new().solve(&cpu(), objective)?;
    assert_within(1e-6, solution.coefficients[0], 3.0);
    assert_eq!(solution.passes, calls);

    let failing = Objective::function(1, |_, _| Err("no data".into()));
    assert!(
        matches!(Solver::new().solve(&cpu(), failing), Err(Error::Objective(cause)) if cause.to_string() == "no data")
    );
    Ok(())
}

#[test]
fn a_fit_says_why_it_stopped() -> Outcome {
    let model = mean_of(&[10.0, 30.0]);
    assert_eq!(Solver::new().max_iterations(1).solve(&cpu(), &model)?.stop, Stop::IterationLimit);
    let mut seen = Vec::new();
    let cancelled = Solver::new().solve_with_progress(&cpu(), &model, |progress: &Progress<'_>| {
        seen.push(progress.coefficients[0]);
        ControlFlow::Break(())
    })?;
    assert_eq!(cancelled.stop, Stop::Cancelled);
    assert_eq!(seen, [0.0]);
    assert!(cancelled.standard_errors().is_none());

    let twice = poisson::Bindings { eta: Binding::linear([[1.0, 1.0]; 2], 0), count: [1.0, 3.0] }.model()?;
    let stop = Solver::new().solve(&cpu(), &twice)?.stop;
    assert!(matches!(&stop, Stop::Collinear { coefficients, .. } if *coefficients == [0, 1]), "{stop:?}");
    let split =
        logit::Bindings { eta: Binding::linear([[-1.0], [1.0]], 0), successes: [0.0, 1.0], trials: 1.0 }.model()?;
    let stop = Solver::new().solve(&cpu(), &split)?.stop;
    assert!(matches!(&stop, Stop::Separation { coefficients, .. } if *coefficients == [0]), "{stop:?}");

    assert!(matches!(Solver::new().tolerance(-1.0).solve(&cpu(), &model), Err(Error::Tolerance { .. })));
    assert!(matches!(Solver::new().guess(&array![0.0, 0.0]).solve(&cpu(), &model), Err(Error::Shape { .. })));
    Ok(())
}

#[test]
fn each_likelihood_has_all_its_constants() -> Outcome {
    // Each is checked as a row, as a batch and as a model, with every variable at zero.
    macro_rules! check {
        ($program:ident($($variable:ident),*; $($data:ident: $value:expr),*), $loss:expr, $curvature:expr) => {
            assert_eq!($program::VARIABLES, [$(stringify!($variable)),*]);
            $(let $variable = 0.0;)*
            assert_close($program::row::order0($($variable,)* $($value),*)?.value, $loss);
            let batch: $program::Order2 =
                $program::Inputs { $($variable: [$variable],)* $($data: $value),* }.order2(&cpu())?.into_inner();
            assert_close(batch.hessian(0, 0)[0], $curvature);
            let model = $program::Bindings { $($variable: Binding::fixed([$variable]),)* $($data: $value),* }.model()?;
            assert_close(model.order0(&cpu(), &[0.0; 0])?.value, $loss);
        };
    }
    check!(weibull(eta, log_scale; log_time: 1.0, event: 1.0), 1.0_f64.exp(), 1.0_f64.exp());
    check!(lognormal(eta, log_scale; log_time: 1.0, event: 1.0), 1.5 + 0.5 * TAU.ln(), 1.0);
    check!(loglogistic(eta, log_scale; log_time: 0.0, event: 1.0), 2.0 * LN_2, 0.5);
    check!(logit(eta; successes: 1.0, trials: 2.0), LN_2, 0.5);
    check!(probit(eta; successes: 1.0, trials: 2.0), LN_2, 8.0 / TAU);
    check!(poisson(eta; count: 2.0), 1.0 + LN_2, 1.0);
    check!(negative_binomial(eta, log_theta; count: 2.0), 3.0 * LN_2, 0.75);
    assert!(matches!(poisson::row::order0(0.0, 0.5), Err(rowjet::Error::Refused { .. })));
    Ok(())
}
