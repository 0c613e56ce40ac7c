use rowjet::fit::{Penalty, Solver};

use crate::support::*;

include_programs!();

#[test]
fn laplaces_approximation_is_exact_for_a_normal_loss() -> Outcome {
    assert_near(normal_intercept::row::order0(2.0, 3.0)?.value, 0.9 + 0.5 * f64::ln(5.0));
    Ok(())
}

#[test]
fn the_slope_of_a_penalised_hessian() -> Outcome {
    let device = cpu();
    let model = count::Bindings { eta: Binding::free(0), y: [3.0] }.model()?;
    let s = array![[1.0]];
    let lambda = 2.0;
    example!("hessian_by_log_lambda");
    let mean = beta[0].exp();
    assert_near(hessian_by_log_lambda[[0, 0]], lambda - mean * lambda * beta[0] / (mean + lambda));
    Ok(())
}
