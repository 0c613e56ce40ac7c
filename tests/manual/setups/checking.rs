use crate::language::weibull;
use crate::support::*;

include_programs!();

example!("fn weibull_is_right");

#[test]
fn a_wrong_rule_is_named() {
    let inputs = faulty::Inputs { x: 1.0, is_cubed: [false, false, true] };
    assert_shows(text!("faulty::order1"), inputs.check().unwrap_err());
}

#[test]
fn a_model() -> Outcome {
    let Cohort { x, log_time, event } = Cohort::new(20);
    let p = x.ncols();
    let coefficients = [0.1, 0.2, 0.3];
    example!("model.check");
    Ok(())
}
