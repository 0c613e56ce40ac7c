use crate::support::*;

include_programs!();

#[test]
fn zeros_and_infinities_in_data_leave_finite_slopes() -> Outcome {
    let out = at_the_edges::row::order1(2.0, 0.5, 0.0, 1.0, 0.0, 0.0, f64::INFINITY)?;
    assert_eq!(out.gradient[..2], [0.0, 0.0]);
    assert_near(out.gradient[2], -(2.0 / std::f64::consts::PI).sqrt());
    Ok(())
}

#[test]
fn a_loop_that_does_not_run_has_no_slope() -> Outcome {
    assert_eq!(newton::row::order1(1.0)?.gradient, [0.0]);
    Ok(())
}
