//! docs/survival.md: the marginal-slope row.

use std::f64::consts::TAU;

use rowjet::{Binding, Error, marginal_slope};

use crate::{Outcome, assert_all_close, assert_close, cpu};

/// With no slope and no delayed entry, an event's loss is q1²/2 + ln(2π)/2 − ln(qd).
const EVENT: marginal_slope::Inputs<f64, [f64; 1], f64, f64, f64, f64, f64, f64> = marginal_slope::Inputs {
    q0: f64::NEG_INFINITY,
    q1: [3.0],
    qd: 1.0,
    slope: 0.0,
    weight: 1.0,
    event: 1.0,
    z: 0.0,
    cov: 0.0,
    scale: 0.7,
};

#[test]
fn an_event_has_its_closed_form() -> Outcome {
    assert_eq!(marginal_slope::VARIABLES, ["q0", "q1", "qd", "slope"]);
    assert_close(EVENT.order0(&cpu())?.value[0], 4.5 + 0.5 * TAU.ln());
    assert_all_close(&EVENT.order1(&cpu())?.dense_gradient(), &[0.0, 3.0, -1.0, 0.0]);
    assert_all_close(EVENT.order2(&cpu())?.hessian(2, 2), &[1.0]);
    let along_qd = [0.0, 0.0, 1.0, 0.0];
    assert_all_close(EVENT.third_contracted(&cpu(), along_qd)?.matrix(2, 2), &[-2.0]);
    assert_all_close(EVENT.fourth_contracted(&cpu(), along_qd, along_qd)?.matrix(2, 2), &[6.0]);
    assert!(matches!(marginal_slope::Inputs { qd: 0.0, ..EVENT }.order0(&cpu()), Err(Error::Refused { .. })));
    Ok(())
}

#[test]
fn a_row_and_a_model_use_every_argument() -> Outcome {
    const LOSS: f64 = 0.6241028976764678;
    assert_close(marginal_slope::row::order0(-0.6, 0.5, 1.1, 0.4, 1.0, 1.0, 0.3, 0.6, 0.7)?.value, LOSS);
    let bindings = marginal_slope::Bindings {
        q0: Binding::linear([[-0.6]], 0).offset(0.0),
        q1: Binding::linear([[0.5]], 0),
        qd: Binding::linear([[1.1]], 0),
        slope: Binding::free(1),
        weight: 1.0,
        event: [1.0],
        z: [0.3],
        cov: 0.6,
        scale: 0.7,
    };
    assert_close(bindings.model()?.order2(&cpu(), &[1.0, 0.4])?.value, LOSS);
    Ok(())
}
