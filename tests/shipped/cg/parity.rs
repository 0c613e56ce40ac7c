//! Whole solves: right, and with the same bits however they are run.

use rowjet::cg::{Matrix, Solver};
use rowjet::ndarray::{Array2, ArrayView2, ShapeBuilder, aview1, s};
use rowjet::runtime::Placement;
use rowjet::{Device, Policy};

use crate::system::{System, norms, sines};
use crate::{cpu, cpus, fingerprints, gpu};

on_both_devices!(
    solutions_satisfy_the_system,
    a_column_is_the_same_alone_and_in_any_block,
    a_row_with_several_levels_of_runs_is_summed,
    uneven_rows_are_the_same_alone_and_in_a_block,
    the_check_interval_changes_nothing,
    the_layout_changes_nothing
);

fn solver<'a>(jacobi: bool) -> Solver<'a> {
    Solver::new().jacobi(jacobi).traces(true)
}

/// A system and a block whose columns stop at different times.
fn problem(rows: usize, hub: usize, columns: usize) -> (System, Array2<f64>) {
    let system = System::random(rows, hub);
    let mut b = sines(rows, columns);
    b.slice_mut(s![1.., 1..columns.min(2)]).fill(0.0);
    b.slice_mut(s![.., columns.min(2)..columns.min(3)]).fill(0.0);
    (system, b)
}

fn solutions_satisfy_the_system(device: &Device) {
    // The hubs need no pieces, only pieces, and runs of them.
    for (hub, jacobi) in [(0, false), (0, true), (200, false), (1100, true)] {
        let (system, b) = problem(1200, hub, 4);
        let solution = solver(jacobi).solve(device, &system.matrix(), &b).unwrap();
        assert!(solution.converged());
        let residuals = norms(&(&b - system.apply(solution.x.view())));
        for ((column, residual), rhs) in solution.columns.iter().zip(residuals).zip(norms(&b)) {
            assert!((column.rhs_norm - rhs).abs() <= 1e-14 * rhs);
            assert!((column.residual_norm - residual).abs() <= 1e-12 * rhs);
            assert!(column.residual_norm <= 1e-8 * rhs);
            let trace = column.trace.as_ref().unwrap();
            assert_eq!([trace.alpha.len(), trace.beta.len()], [column.iterations; 2]);
        }
    }
}

#[test]
fn traces_are_the_textbook_coefficients() {
    let (system, b) = problem(50, 0, 1);
    for jacobi in [false, true] {
        let solution = solver(jacobi).max_iterations(5).solve(&cpu(), &system.matrix(), &b).unwrap();
        let trace = solution.columns[0].trace.as_ref().unwrap();
        assert_eq!(trace.alpha.len(), 5);
        let weights = Array2::from_shape_fn(b.dim(), |(i, _)| if jacobi { 1.0 / system.diagonal[i] } else { 1.0 });
        let mut r = b.clone();
        let mut p = &b * &weights;
        for (got_alpha, got_beta) in trace.alpha.iter().zip(&trace.beta) {
            let ap = system.apply(p.view());
            let rho = (&r * &r * &weights).sum();
            let alpha = rho / (&p * &ap).sum();
            r -= &(alpha * ap);
            let beta = (&r * &r * &weights).sum() / rho;
            p = &r * &weights + beta * p;
            assert!((got_alpha / alpha - 1.0).abs() < 1e-12 && (got_beta / beta - 1.0).abs() < 1e-12);
        }
    }
}

fn same_on(devices: &[Device], matrix: &Matrix, b: &Array2<f64>, solver: &Solver<'_>) -> Vec<Placement> {
    let expected = fingerprints(&solver.solve(&cpu(), matrix, b).unwrap());
    let run = |device| {
        let solution = solver.solve(device, matrix, b).unwrap();
        assert!(fingerprints(&solution) == expected, "{:?} on {}", b.dim(), solution.placement);
        solution.placement
    };
    devices.iter().map(run).collect()
}

#[test]
fn every_cpu_path_and_thread_count_agrees() {
    for (hub, jacobi) in [(0, false), (300, true)] {
        let (system, b) = problem(400, hub, 5);
        same_on(&cpus(), &system.matrix(), &b, &solver(jacobi));
    }
    // Large enough to be divided between threads.
    for (rows, columns) in [(60_000, 1), (9000, 16)] {
        let (system, b) = problem(rows, 2000, columns);
        let placements = same_on(&cpus(), &system.matrix(), &b, &solver(true).max_iterations(2));
        assert!(matches!(placements.last(), Some(Placement::Cpu { threads: 2.., .. })));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_every_cpu_twice() {
    let devices = [vec![gpu(), gpu()], cpus()].concat();
    for (rows, hub, columns) in [(1, 0, 1), (400, 0, 5), (150_003, 40_000, 1), (20_001, 2000, 32), (3000, 0, 300)] {
        let (system, b) = problem(rows, hub, columns);
        let guess = sines(rows, columns) * 0.1;
        for solver in [solver(false), solver(true).guess(&guess)] {
            assert!(same_on(&devices, &system.matrix(), &b, &solver)[0].is_gpu());
        }
    }
}

#[test]
fn auto_keeps_a_small_solve_on_the_cpu() {
    let (system, b) = problem(400, 0, 2);
    assert!(!same_on(&[Device::new(Policy::Auto).unwrap()], &system.matrix(), &b, &solver(false))[0].is_gpu());
}

#[test]
fn auto_runs_a_large_solve_on_a_gpu_if_there_is_one() {
    let (system, b) = problem(6000, 0, 8);
    let auto = Device::builder().policy(Policy::Auto).threads(1).build().unwrap();
    let placement = same_on(&[auto], &system.matrix(), &b, &solver(false).max_iterations(2))[0];
    let report = rowjet::runtime::devices();
    assert_eq!(placement.is_gpu(), !report.gpus.is_empty() && report.nvrtc.is_ok());
}

fn a_column_is_the_same_alone_and_in_any_block(device: &Device) {
    // The rows do not fill their last bundle.
    let (system, b) = problem(1203, 1100, 11);
    let matrix = system.matrix();
    for solver in [solver(false), solver(true)] {
        let whole = fingerprints(&solver.solve(device, &matrix, &b).unwrap());
        for c in [0, 1, 2, 10] {
            assert!(fingerprints(&solver.solve(device, &matrix, &b.column(c)).unwrap()) == whole[c..=c]);
        }
        for range in [0..2, 7..10] {
            let part = solver.solve(device, &matrix, &b.slice(s![.., range.clone()])).unwrap();
            assert!(fingerprints(&part) == whole[range]);
        }
    }
}

/// Repeated entries make a row that is far longer than the matrix is wide.
fn a_row_with_several_levels_of_runs_is_summed(device: &Device) {
    const ENTRIES: usize = 300_007;
    let values: Vec<f64> = (0..ENTRIES).map(|entry| (entry % 5) as f64).collect();
    let total: f64 = values.iter().sum();
    let mut diagonal = [total; 11];
    diagonal[0] = 4.0 * total;
    let offsets: Vec<usize> = (0..=11).map(|row| if row < 2 { row * ENTRIES } else { ENTRIES + 1 }).collect();
    let columns = [vec![1; ENTRIES], vec![0]].concat();
    let matrix = Matrix::from_parts(&diagonal, &offsets, &columns, &[values, vec![total]].concat()).unwrap();

    let mut b = [total; 11];
    b[0] = 5.0 * total;
    b[1] = 2.0 * total;
    let solution = Solver::new().tolerance(1e-13).solve(device, &matrix, &aview1(&b)).unwrap();
    assert!(solution.converged() && solution.x.iter().all(|x| (x - 1.0).abs() < 1e-12), "{}", solution.x);
}

/// Every eighth row has many entries and the others have none, so bundles would be mostly empty.
fn uneven_rows_are_the_same_alone_and_in_a_block(device: &Device) {
    const ROWS: usize = 160;
    let entries_of = |row: usize| (0..ROWS).step_by(8).filter(move |&column| row.is_multiple_of(8) && column != row);
    let columns: Vec<usize> = (0..ROWS).flat_map(entries_of).collect();
    let offsets: Vec<usize> = (0..=ROWS).map(|row| (0..row).flat_map(entries_of).count()).collect();
    let diagonal: Vec<f64> = (0..ROWS).map(|row| 20.0 + row as f64).collect();
    let matrix = Matrix::from_parts(&diagonal, &offsets, &columns, &vec![-1.0; columns.len()]).unwrap();

    let b = sines(ROWS, 3);
    let whole = solver(false).solve(device, &matrix, &b).unwrap();
    assert!(whole.converged());
    assert!(fingerprints(&solver(false).solve(device, &matrix, &b.column(0)).unwrap()) == fingerprints(&whole)[..1]);
}

fn the_check_interval_changes_nothing(device: &Device) {
    let (system, b) = problem(100, 0, 4);
    for solver in [solver(false), solver(true).max_iterations(5)] {
        let run = |interval| solver.clone().check_interval(interval).solve(device, &system.matrix(), &b).unwrap();
        for interval in [0, 3, 64, usize::MAX] {
            assert!(fingerprints(&run(interval)) == fingerprints(&run(1)));
        }
    }
}

fn the_layout_changes_nothing(device: &Device) {
    let (system, b) = problem(100, 0, 4);
    let run =
        |b: ArrayView2<'_, f64>| fingerprints(&solver(false).guess(&b).solve(device, &system.matrix(), &b).unwrap());
    let mut by_columns = Array2::zeros((100, 4).f());
    let mut wide = Array2::zeros((100, 8));
    by_columns.assign(&b);
    wide.slice_mut(s![..;-1, ..;2]).assign(&b);
    let views = [b.view(), by_columns.view(), wide.slice(s![..;-1, ..;2])];
    let [expected, others @ ..] = views.map(run);
    assert!(others.iter().all(|other| *other == expected));
}
