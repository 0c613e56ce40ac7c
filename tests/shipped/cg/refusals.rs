//! Bad matrices and options are typed errors.

use rowjet::cg::{Error, Matrix, Operator, Solver};
use rowjet::ndarray::{Array3, arr0, array};

use crate::cpu;
use crate::system::dense;

fn refusal(offsets: &[i64], columns: &[i64]) -> Error {
    Matrix::from_parts(&[1.0; 3], offsets, columns, &[0.5; 2]).unwrap_err()
}

#[test]
fn malformed_csr_is_refused() {
    let misplaced = [([0, 2, 1, 2], 2), ([1, 1, 2, 2], 0), ([0, 1, 1, 1], 3), ([0, 3, 3, 3], 1), ([0, -1, 2, 2], 1)];
    for (offsets, at) in misplaced {
        assert!(matches!(refusal(&offsets, &[1, 0]), Error::Offset { position, entries: 2, .. } if position == at));
    }
    for column in [3, -1, 1 << 32] {
        assert!(matches!(
            refusal(&[0, 1, 2, 2], &[1, column]),
            Error::ColumnOutOfRange { entry: 1, row: 1, size: 3, .. }
        ));
    }
    assert_eq!(refusal(&[], &[1, 0]).to_string(), "`offsets` has shape [0], but must have shape [4]");
    assert_eq!(refusal(&[0, 1, 1, 1], &[1]).to_string(), "`values` has shape [2], but must have shape [1]");
}

#[test]
#[cfg(feature = "sprs")]
fn an_oblong_matrix_is_refused() {
    let error = Matrix::from_sprs(sprs::CsMat::zero((2, 3)).view()).unwrap_err();
    assert!(matches!(error, Error::NotSquare { rows: 2, columns: 3, .. }));
}

#[test]
fn bad_options_are_refused() {
    let device = cpu();
    let matrix = dense([[4.0, 1.0], [1.0, 3.0]]);
    let b = array![1.0, 2.0];
    for tolerance in [-1e-9, f64::NAN, f64::INFINITY] {
        assert!(matches!(Solver::new().tolerance(tolerance).solve(&device, &matrix, &b), Err(Error::Tolerance { .. })));
    }
    let long = Solver::new().solve(&device, &matrix, &array![[1.0], [2.0], [3.0]]).unwrap_err();
    assert_eq!(long.to_string(), "the right-hand side has shape [3, 1], but must have shape [2, 1]");
    let guess = Solver::new().guess(&array![0.0]).solve(&device, &matrix, &b).unwrap_err();
    assert_eq!(guess.to_string(), "the guess has shape [1], but must have shape [2]");
    assert!(matches!(Solver::new().solve(&device, &matrix, &arr0(1.0)), Err(Error::Axes { axes: 0, .. })));
    assert!(matches!(
        Solver::new().solve(&device, &matrix, &Array3::ones((2, 1, 1))),
        Err(Error::Axes { axes: 3, .. })
    ));
}

#[test]
fn jacobi_needs_a_positive_diagonal() {
    let device = cpu();
    let jacobi = Solver::new().jacobi(true);
    let b = array![1.0, 2.0];
    for bad in [0.0, -3.0, f64::NAN, f64::INFINITY] {
        let error = jacobi.solve(&device, &dense([[40.0, 1.0], [1.0, bad]]), &b).unwrap_err();
        assert!(matches!(error, Error::Diagonal { row: 1, value, .. } if value == bad || bad.is_nan()));
    }
    let unused = || Operator::host(|_, _| Err("the solve should not start".into()));
    assert!(matches!(jacobi.solve(&device, unused(), &b), Err(Error::NoDiagonal)));
    assert!(matches!(jacobi.solve(&device, unused().with_diagonal(&[1.0]), &b), Err(Error::Shape { .. })));
}
