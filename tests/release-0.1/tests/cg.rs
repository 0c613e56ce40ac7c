//! docs/cg.md: the solver, its operators, and its programs.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use rowjet::cg::{Column, Error, Matrix, Operator, OperatorError, Solution, Solver, Stop, Trace};
use rowjet::ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Ix1, IxDyn, array};
use rowjet::runtime::Placement;
use rowjet::{
    Device, DeviceArray, Reduce, cg_apply, cg_apply_dot, cg_dot, cg_update_p, cg_update_r, cg_update_xp, cg_update_xr,
};

use crate::{Outcome, assert_all_close, assert_close, cpu, flat, gpu};

implements!(Matrix: Clone + Debug + Send + Sync);
implements!(Operator<'static>: Debug + From<&'static Matrix>);
implements!(OperatorError: Into<Box<dyn std::error::Error + Send + Sync>>);
implements!(Solver<'static>: Clone + Debug + Default + Send + Sync);
implements!(Solution: Clone + Debug + Send + Sync);
implements!(Column: Clone + Debug + PartialEq + Send + Sync);
implements!(Trace: Clone + Debug + Default + PartialEq + Send + Sync);
implements!(Stop: Copy + Debug + Display + Eq + Hash + Send + Sync);
implements!(Error: std::error::Error + Send + Sync + From<rowjet::Error>);
fields!(Solution { x: Array2<f64>, columns: Vec<Column>, placement: Placement, iteration_time: Duration });
fields!(Solution<Ix1> { x: Array1<f64> });
fields!(Column { stop: Stop, iterations: usize, rhs_norm: f64, residual_norm: f64, trace: Option<Trace> });
fields!(Trace { alpha: Vec<f64>, beta: Vec<f64> });
variants!(Error:
    NotSquare { rows: usize, columns: usize }
    TooManyRows { rows: usize }
    Shape { name: &'static str, shape: Vec<usize>, expected: Vec<usize> }
    Axes { axes: usize }
    Offset { position: usize, entries: usize }
    ColumnOutOfRange { entry: usize, row: usize, size: usize }
    Tolerance { tolerance: f64 }
    Diagonal { row: usize, value: f64 }
    NoDiagonal {}
    Operator { 0: OperatorError }
    Runtime { 0: rowjet::Error }
);

/// The solution for `matrix` and b = (1, 2).
const SOLUTION: [f64; 2] = [1.0 / 11.0, 7.0 / 11.0];

/// [[4, 1], [1, 3]].
fn matrix() -> Matrix {
    Matrix::from_parts::<i32, u8>(&[4.0, 3.0], &[0, 1, 2], &[1, 0], &[1.0, 1.0]).unwrap()
}

#[test]
fn a_matrix_solves_a_vector_or_a_block() -> Outcome {
    assert_eq!(matrix().size(), 2);
    let solver: Solver<'static> = Solver::new().tolerance(1e-13).max_iterations(10).traces(true).check_interval(2);
    let vector: Solution<Ix1> = solver.solve(&cpu(), &matrix(), &array![1.0, 2.0])?;
    assert!(vector.converged());
    assert!(!vector.placement.is_gpu());
    assert_all_close(&vector.x, &SOLUTION);
    let column: &Column = &vector.columns[0];
    assert_eq!(column.stop, Stop::Converged);
    assert_eq!(column.iterations, 2);
    assert_close(column.rhs_norm, 5.0_f64.sqrt());
    assert_close(column.residual_norm, 0.0);
    assert_close(column.trace.as_ref().unwrap().alpha[0], 0.25);
    assert_close(column.trace.as_ref().unwrap().beta[0], 0.0625);

    let block: Solution = solver.solve(&cpu(), Operator::from(&matrix()), &array![[1.0, 0.0], [2.0, 0.0]].view())?;
    assert_eq!(block.x.column(0), vector.x);
    assert_eq!(block.columns[1].iterations, 0);
    let dynamic: Solution<IxDyn> =
        solver.jacobi(true).solve::<IxDyn>(&cpu(), &matrix(), &array![1.0, 2.0].into_dyn())?;
    assert_all_close(&dynamic.x, &SOLUTION);
    Ok(())
}

#[test]
fn a_matrix_comes_from_sprs() -> Outcome {
    let csr = sprs::CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![4.0, 1.0, 1.0, 3.0]);
    for view in [csr.view(), csr.transpose_view()] {
        assert_all_close(&Solver::new().solve(&cpu(), &Matrix::from_sprs(view)?, &array![1.0, 2.0])?.x, &SOLUTION);
    }
    let wide = sprs::CsMatI::<f64, u32, u64>::zero((1, 2));
    assert!(matches!(Matrix::from_sprs(wide.view()), Err(Error::NotSquare { rows: 1, columns: 2, .. })));
    Ok(())
}

#[test]
fn an_operator_can_be_any_function() -> Outcome {
    // It need not be `Send`, and may borrow mutably.
    fn operator<'a>(calls: &'a mut usize, diagonal: &'a [f64]) -> Operator<'a> {
        let dense = Rc::new(array![[4.0, 1.0], [1.0, 3.0]]);
        let apply = move |p: ArrayView2<'_, f64>, mut ap: ArrayViewMut2<'_, f64>| -> Result<(), OperatorError> {
            *calls += 1;
            ap.assign(&dense.dot(&p));
            Ok(())
        };
        Operator::host(apply).with_diagonal(diagonal)
    }
    let b = array![1.0, 2.0];
    let mut calls = 0;
    assert_all_close(&Solver::new().jacobi(true).solve(&cpu(), operator(&mut calls, &[4.0, 3.0]), &b)?.x, &SOLUTION);
    assert!(calls >= 2);

    let failing = || Operator::host(|_, _| Err("no product".into()));
    let error = Solver::new().solve(&cpu(), failing(), &b).unwrap_err();
    assert!(matches!(error, Error::Operator(cause) if cause.to_string() == "no product"));
    assert!(matches!(Solver::new().jacobi(true).solve(&cpu(), failing(), &b), Err(Error::NoDiagonal { .. })));
    let error = Solver::new().solve(&cpu(), Operator::resident(|_, _, _| Ok(())), &b).unwrap_err();
    assert!(matches!(error, Error::Runtime(rowjet::Error::NoGpu { .. })), "{error:?}");
    Ok(())
}

#[test]
fn a_solve_says_why_it_stopped() -> Outcome {
    let b = array![1.0, 2.0];
    let guess = Array1::from(SOLUTION.to_vec());
    assert_eq!(Solver::new().guess(&guess).solve(&cpu(), &matrix(), &b)?.columns[0].iterations, 0);
    assert_eq!(Solver::new().max_iterations(1).solve(&cpu(), &matrix(), &b)?.columns[0].stop, Stop::IterationLimit);
    let negative = Matrix::from_parts::<usize, usize>(&[-1.0, -1.0], &[0; 3], &[], &[])?;
    assert_eq!(Solver::new().solve(&cpu(), &negative, &b)?.columns[0].stop, Stop::Breakdown);

    assert!(matches!(Solver::new().jacobi(true).solve(&cpu(), &negative, &b), Err(Error::Diagonal { row: 0, .. })));
    assert!(matches!(Solver::new().tolerance(-1.0).solve(&cpu(), &matrix(), &b), Err(Error::Tolerance { .. })));
    assert!(matches!(Solver::new().solve(&cpu(), &matrix(), &array![1.0]), Err(Error::Shape { .. })));
    assert!(matches!(Matrix::from_parts(&[1.0], &[0, 2], &[0], &[1.0]), Err(Error::Offset { .. })));
    assert!(matches!(Matrix::from_parts(&[1.0], &[0, 1], &[5], &[1.0]), Err(Error::ColumnOutOfRange { .. })));
    Ok(())
}

#[test]
fn the_products_can_be_called_alone() -> Outcome {
    let p = [[1.0], [2.0]];
    let diagonal = [4.0, 3.0];
    let start = [0_usize, 1];
    let end = [1_usize, 2];
    let neighbours = [1_u32, 0];
    let values = [1.0, 1.0];
    let ap = cg_apply::Inputs { p, diagonal, start, end, neighbours, values, block: p }.order0(&cpu())?;
    assert_eq!(flat(&ap.value), [6.0, 7.0]);
    let dot = cg_dot::Inputs { a: p, b: &ap.value }.order0_reduced(&cpu(), Reduce::SUM.per_column())?;
    assert_eq!(flat(&dot.value), [20.0]);

    let mut fused = cg_apply_dot::Inputs { ap: [[0.0]; 2], p, diagonal, start, end, neighbours, values, block: p };
    assert_eq!(*fused.order0_reduced(&cpu(), Reduce::SUM.per_column())?.value, *dot.value);
    assert_eq!(fused.ap, [[6.0], [7.0]]);
    Ok(())
}

#[test]
fn the_updates_can_be_called_alone() -> Outcome {
    let ones = [[1.0; 2]];
    let active = [true, false];
    let mut xr = cg_update_xr::Inputs { x: ones, r: ones, p: 3.0, ap: 5.0, alpha: [2.0; 2], active };
    xr.order0(&cpu())?;
    assert_eq!(xr.x, [[7.0, 1.0]]);
    assert_eq!(xr.r, [[-9.0, 1.0]]);
    let mut p = cg_update_p::Inputs { p: ones, r: 3.0, beta: [2.0; 2], active };
    p.order0(&cpu())?;
    assert_eq!(p.p, [[5.0, 1.0]]);
    let mut r = cg_update_r::Inputs { r: ones, ap: 2.0, weight: [0.5], alpha: [2.0; 2], active };
    assert_eq!(flat(&r.order0(&cpu())?.value), [9.0, 4.5, 1.0, 0.5]);
    assert_eq!(r.r, [[-3.0, 1.0]]);
    let mut xp = cg_update_xp::Inputs { x: ones, p: ones, r: 4.0, weight: [0.5], alpha: 2.0, beta: 3.0, active };
    xp.order0(&cpu())?;
    assert_eq!(xp.x, [[3.0, 1.0]]);
    assert_eq!(xp.p, [[5.0, 1.0]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_operator_can_be_resident() -> Outcome {
    let factor = Rc::new(4.0);
    let mut calls = 0;
    let operator: Operator<'_> =
        Operator::resident(|device: &Device, p: &DeviceArray<f64>, ap: &mut DeviceArray<f64>| {
            calls += 1;
            cg_dot::Inputs { a: p, b: *factor }.order0_into(device, &mut cg_dot::Order0 { value: ap })?;
            Ok(())
        });
    let b = array![1.0, 2.0];
    let solution = Solver::new().solve(&gpu(), operator, &b)?;
    assert!(solution.placement.is_gpu());
    assert_all_close(&solution.x, &[0.25, 0.5]);
    assert!(calls > 0);
    assert_eq!(Solver::new().solve(&gpu(), &matrix(), &b)?.x, Solver::new().solve(&cpu(), &matrix(), &b)?.x);
    Ok(())
}
