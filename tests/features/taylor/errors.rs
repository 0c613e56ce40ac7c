//! Each bad call names its cause.

use rowjet_runtime::{Directions, Error, Taylor};

use crate::programs::{cusp, gaussian, path, quadratic, rosenbrock};
use crate::{cpu, matrix};

#[track_caller]
fn assert_says<T>(outcome: Result<T, Error>, message: &str) {
    assert_eq!(outcome.err().expect("it is refused").to_string(), message);
}

#[test]
fn directions_must_exist_and_fit() {
    let inputs = cusp::Inputs { x: [1.0; 3] };
    let device = cpu();
    let none = "there are no directions; give at least one";
    assert_says(inputs.taylor(&device, &Directions::rademacher(1, 0)), &format!("cusp::taylor_seeded: {none}"));
    assert_says(inputs.laplacian(&device, &Directions::given(&matrix(1, 0, 3))), &format!("cusp::laplacian: {none}"));
    assert_says(
        inputs.taylor(&device, &Directions::given(&matrix(1, 3, 4))),
        "cusp::taylor: the directions have shape [3, 4], but must be [directions, 3]",
    );
    assert_says(
        inputs.laplacian(&device, &Directions::given(&[1.0; 3])),
        "cusp::laplacian: the directions have shape [3], but must be [directions, 3]",
    );
    let too_many = inputs.laplacian(&device, &Directions::rademacher(1, usize::MAX));
    assert!(matches!(too_many, Err(Error::TooLarge { .. })));
}

#[test]
fn the_vector_the_control_and_the_results_must_fit() {
    let inputs = cusp::Inputs { x: [1.0; 3] };
    let device = cpu();
    let signs = Directions::rademacher(1, 4);
    assert_says(
        inputs.laplacian_with_control(&device, &signs, [1.0; 2]),
        "cusp::laplacian_seeded: the diagonal has shape [2], but must be [3]",
    );
    assert_says(
        inputs.taylor_into(&device, &signs, &mut Taylor::zeros(&[5]).unwrap()),
        "cusp::taylor_seeded: the output `c0` has shape [5], but the result has shape [4]",
    );
    assert_says(
        cusp::Inputs { x: [1.0; 2] }.taylor(&device, &signs),
        "cusp::taylor_seeded: row 0 was refused: `x` must have the length that it is declared with, 3",
    );
    assert_says(
        cusp::Inputs { x: [0.0; 0] }.hessian_diagonal(&device),
        "cusp::hessian_diagonal: row 0 was refused: `x` must have the length that it is declared with, 3",
    );
    assert!(matches!(path::Inputs { points: [1.0; 4] }.hessian_diagonal(&device), Err(Error::TableShape { .. })));
    assert!(matches!(cusp::Inputs { x: 1.0 }.hessian_diagonal(&device), Err(Error::TableShape { .. })));
}

#[test]
fn a_failed_check_refuses_the_call() {
    let device = cpu();
    let signs = Directions::rademacher(1, 4);
    assert_says(
        gaussian::Inputs { x: vec![0.0; 10_000], seed: -1.0 }.laplacian(&device, &signs),
        "gaussian::laplacian_seeded: row 0 was refused: the width must be positive",
    );
    assert_says(
        quadratic::Inputs { a: [1.0; 3], x: [1.0; 2] }.hessian_diagonal(&device),
        "quadratic::hessian_diagonal: row 0 was refused: index out of range for the table `a`",
    );
}

#[test]
fn a_vector_may_be_empty() {
    let inputs = rosenbrock::Inputs { x: Vec::<f64>::new() };
    assert_eq!(inputs.hessian_diagonal::<f64>(&cpu()).unwrap().shape(), [0]);
    assert_eq!(inputs.laplacian::<f64>(&cpu(), &Directions::rademacher(1, 9)).unwrap().estimate, 0.0);
}
