//! A fit that meets a loss or a derivative that is not finite.

use rowjet::fit::{Error, Objective, Solver, Stop};
use rowjet::ndarray::{Array1, array};
use rowjet::{Binding, Model, poisson};
use rowjet_test_support::cpu;

fn with_offsets(offsets: &[f64], count: f64) -> Model<'_> {
    poisson::Bindings { eta: Binding::free(0).offset(offsets), count }.model().unwrap()
}

#[test]
fn the_first_such_row_at_the_guess_is_named() {
    let mut offsets = vec![0.0; 3000];
    offsets[2100] = 800.0;
    offsets[2900] = 900.0;
    let whole = with_offsets(&offsets, 2.0);
    let parts: Vec<Model<'_>> = offsets.chunks(1024).map(|part| with_offsets(part, 2.0)).collect();
    for objective in [Objective::from(&whole), Objective::parts(&parts)] {
        let error = Solver::new().name_rows().solve(&cpu(), objective).unwrap_err();
        assert!(matches!(&error, Error::NotFiniteRow(it) if (it.row, it.variable) == (2100, Some("eta"))), "{error}");
        assert!(error.to_string().contains("poisson: in row 2100, the value is"), "{error}");
    }
}

#[test]
fn a_trial_step_that_overflows_is_only_shortened() {
    let solution = Solver::new().solve(&cpu(), &with_offsets(&[0.0; 2], 1e4)).unwrap();
    assert!(solution.converged() && solution.passes > solution.iterations + 1, "{solution:?}");
    assert_eq!(solution.not_finite, None);
}

#[test]
fn a_row_that_bars_the_way_is_named() {
    // The last row's mean would grow to 1e4, but its part of the Hessian overflows at about 180.
    let x = array![[0.0], [1e153]];
    let bindings = poisson::Bindings { eta: Binding::linear(&x, 0), count: [1.0, 1e4] };
    let guess = Array1::zeros(1);
    let solution = Solver::new().guess(&guess).solve(&cpu(), &bindings.model().unwrap()).unwrap();
    assert!(matches!(solution.stop, Stop::Breakdown | Stop::IterationLimit), "{solution:?}");
    let found = solution.not_finite.unwrap();
    assert_eq!((found.row, found.variable, found.column), (1, Some("eta"), Some(0)));
}
