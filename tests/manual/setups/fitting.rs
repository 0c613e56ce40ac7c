use rowjet::fit::{Penalty, Solver};
use rowjet::{poisson, weibull};

use crate::support::*;

include_programs!();

#[test]
fn a_fit_and_its_robust_errors() -> Outcome {
    let device = cpu();
    let Cohort { x, log_time, event } = Cohort::new(60);
    example!("log_time: &log_time");
    assert!(solution.converged());

    let p = x.ncols();
    // With one subject in each cluster, the two are the same.
    let hospital: Vec<u32> = (0..60).collect();
    example!("robust_covariance");
    assert_near(clustered[1], sandwich[[1, 1]].sqrt());
    Ok(())
}

#[test]
fn a_penalty() -> Outcome {
    let device = cpu();
    let Cohort { x, .. } = Cohort::new(60);
    let p = x.ncols();
    let levels = 3;
    let level: Vec<u32> = (0..60).map(|row| row % 3).collect();
    let count: Vec<f64> = level.iter().map(|&level| f64::from(level)).collect();
    example!("Penalty::ridge");
    assert!(solution.converged() && solution.penalty > 0.0);
    Ok(())
}

#[test]
fn a_row_that_is_not_finite() -> Outcome {
    let mut dose = [1.0; 20];
    dose[17] = f64::INFINITY;
    let model = dose_response::Bindings { slope: Binding::free(0), dose }.model()?;
    assert_shows(text!("not finite at the guess"), Solver::new().name_rows().solve(&cpu(), &model).unwrap_err());
    Ok(())
}
