//! The caller's own operator gives the bits of the same matrix.

use rowjet::cg::{Error, Operator, Solver};
use rowjet::{Device, cg_apply};

use crate::system::{System, sines};
use crate::{cpu, fingerprints, gpu};

on_both_devices!(a_host_function_equals_its_matrix);

fn a_host_function_equals_its_matrix(device: &Device) {
    let system = System::random(200, 20);
    let b = sines(200, 3);
    for solver in [Solver::new().traces(true), Solver::new().traces(true).jacobi(true).guess(&b)] {
        let operator = Operator::host(|p, mut ap| {
            ap.assign(&system.apply(p));
            Ok(())
        });
        let own = solver.solve(device, operator.with_diagonal(&system.diagonal), &b).unwrap();
        assert!(own.converged());
        assert!(fingerprints(&own) == fingerprints(&solver.solve(device, &system.matrix(), &b).unwrap()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_resident_function_equals_its_matrix() {
    let device = gpu();
    let system = System::random(200, 20);
    let b = sines(200, 3);
    let [diagonal, values] = &[&system.diagonal, &system.values].map(|array| device.upload(array).unwrap());
    let [start, end] = &[&system.offsets[..200], &system.offsets[1..]].map(|array| device.upload(array).unwrap());
    let neighbours = &device.upload(&system.neighbours).unwrap();
    let operator = Operator::resident(|device, p, ap| {
        cg_apply::Inputs { p, diagonal, start, end, neighbours, values, block: p }
            .order0_into(device, &mut cg_apply::Order0 { value: ap })?;
        Ok(())
    });
    let solver = Solver::new().traces(true).jacobi(true);
    let own = solver.solve(&device, operator.with_diagonal(&system.diagonal), &b).unwrap();
    assert!(own.converged() && own.placement.is_gpu());
    assert!(fingerprints(&own) == fingerprints(&solver.solve(&cpu(), &system.matrix(), &b).unwrap()));
}

#[test]
fn a_given_diagonal_replaces_the_matrix_s_own() {
    let matrix = System::random(50, 0).matrix();
    let b = sines(50, 2);
    let solver = Solver::new().traces(true);
    let ones = Operator::from(&matrix).with_diagonal(&[1.0; 50]);
    let preconditioned = solver.clone().jacobi(true).solve(&cpu(), ones, &b).unwrap();
    assert!(fingerprints(&preconditioned) == fingerprints(&solver.solve(&cpu(), &matrix, &b).unwrap()));
}

#[test]
fn an_operator_s_error_ends_the_solve() {
    let error = Solver::new().solve(&cpu(), Operator::host(|_, _| Err("no mesh".into())), &sines(3, 1)).unwrap_err();
    assert_eq!(error.to_string(), "the operator failed: no mesh");
}

#[test]
fn a_resident_function_needs_a_gpu() {
    let error = Solver::new().solve(&cpu(), Operator::resident(|_, _, _| Ok(())), &sines(3, 1)).unwrap_err();
    assert!(matches!(error, Error::Runtime(rowjet::Error::NoGpu { .. })));
}
