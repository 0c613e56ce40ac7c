//! Problems at the edges: empty, exact, extreme in scale, indefinite and not finite.

use std::array::from_fn;

use rowjet::Device;
use rowjet::cg::{Matrix, Solver, Stop};
use rowjet::ndarray::{Array1, Array2, Axis, array};

use crate::system::{System, dense, norms, sines};
use crate::{bits, fingerprints};

on_both_devices!(
    an_exact_solution_meets_tolerance_zero,
    tolerance_zero_ends_before_underflow,
    any_scale_is_solved,
    subnormal_numbers_are_solved,
    a_solution_that_overflows_is_a_breakdown,
    a_zero_column_is_solved_by_zero,
    a_column_that_is_not_finite_breaks_down_alone,
    a_breakdown_keeps_the_last_good_iterate,
    the_iteration_limit_is_reported,
    a_guess_is_the_starting_point,
    the_true_residual_is_reported_at_any_scale,
    a_singular_matrix_converges_only_within_its_range,
    a_vast_guess_is_inaccurate_until_solved_again,
    empty_problems_are_solved
);

fn close(got: f64, want: f64) -> bool {
    (got / want - 1.0).abs() < 1e-14
}

fn an_exact_solution_meets_tolerance_zero(device: &Device) {
    for jacobi in [false, true] {
        let solver = Solver::new().tolerance(0.0).jacobi(jacobi).traces(true);
        let solution = solver.solve(device, &dense([[2.0, 0.0], [0.0, 2.0]]), &array![2.0, 4.0]).unwrap();
        let column = &solution.columns[0];
        assert_eq!(solution.x, array![1.0, 2.0]);
        assert_eq!((column.stop, column.iterations, column.residual_norm), (Stop::Converged, 1, 0.0));
        let trace = column.trace.as_ref().unwrap();
        assert_eq!((&trace.alpha[..], &trace.beta[..]), (&[if jacobi { 1.0 } else { 0.5 }][..], &[0.0][..]));
    }
}

fn tolerance_zero_ends_before_underflow(device: &Device) {
    let system = System::random(40, 0);
    let b = sines(40, 2);
    for jacobi in [false, true] {
        let solution = Solver::new().tolerance(0.0).jacobi(jacobi).solve(device, &system.matrix(), &b).unwrap();
        assert!(solution.converged());
        assert!(solution.columns.iter().all(|column| column.residual_norm <= 1e-100 * column.rhs_norm));
        assert!(norms(&(&b - system.apply(solution.x.view()))).iter().all(|&residual| residual < 1e-14));
    }
}

fn any_scale_is_solved(device: &Device) {
    let of_b = [1e-170, 1e170, 1e-300, 5e307].map(|b| (1.0, b));
    let of_both = [(1e-170, 1.0), (1e170, 1.0), (1e-170, 1e-170), (1e170, 1e170), (1e-305, 1e-3), (4e307, 1e300)];
    for (a, b) in of_b.into_iter().chain(of_both) {
        for solver in [Solver::new(), Solver::new().jacobi(true), Solver::new().tolerance(0.0).max_iterations(100)] {
            let solution = solver.solve(device, &dense([[4.0 * a, a], [a, 3.0 * a]]), &array![b, 2.0 * b]).unwrap();
            let x = &solution.x;
            let unit = b / a / 11.0;
            assert!(solution.converged() && close(x[0], unit) && close(x[1], 7.0 * unit), "{a} {b}: {solution:?}");
            assert!(close(solution.columns[0].rhs_norm, b * 5f64.sqrt()));
        }
    }
    let uneven = dense([[1e170, 0.0], [0.0, 1e-170]]);
    let x = Solver::new().jacobi(true).solve(device, &uneven, &array![1.0, 1.0]).unwrap().x;
    assert!(close(x[0], 1e-170) && close(x[1], 1e170));
}

fn subnormal_numbers_are_solved(device: &Device) {
    let unit = f64::from_bits(1);
    let b = array![11.0 * unit, 22.0 * unit];
    let solution = Solver::new().solve(device, &dense([[4.0, 1.0], [1.0, 3.0]]), &b).unwrap();
    assert!(solution.converged());
    assert_eq!(solution.x, array![unit, 7.0 * unit]);
    let x = Solver::new().solve(device, &dense([[4.0 * unit, unit], [unit, 3.0 * unit]]), &b).unwrap().x;
    assert!(close(x[0], 1.0) && close(x[1], 7.0));
}

fn a_solution_that_overflows_is_a_breakdown(device: &Device) {
    let solution = Solver::new().solve(device, &dense([[1e-170]]), &array![[1e170, 1.0]]).unwrap();
    assert_eq!([solution.columns[0].stop, solution.columns[1].stop], [Stop::Breakdown, Stop::Converged]);
}

fn a_zero_column_is_solved_by_zero(device: &Device) {
    let matrix = dense([[4.0, 1.0], [1.0, 3.0]]);
    let b = array![[0.0, 1.0], [-0.0, 2.0]];
    let guess = Array2::ones((2, 2));
    for solver in [Solver::new(), Solver::new().guess(&guess)] {
        let solution = solver.solve(device, &matrix, &b).unwrap();
        let zero = &solution.columns[0];
        assert_eq!((zero.stop, zero.iterations, zero.rhs_norm, zero.residual_norm), (Stop::Converged, 0, 0.0, 0.0));
        assert_eq!(bits(solution.x.column(0)), [0, 0]);
        assert!(close(solution.x[[1, 1]], 7.0 / 11.0));
    }
}

fn a_column_that_is_not_finite_breaks_down_alone(device: &Device) {
    let matrix = System::random(300, 280).matrix();
    let clean = sines(300, 4);
    let solver = Solver::new().traces(true);
    let expected = fingerprints(&solver.solve(device, &matrix, &clean).unwrap());
    for poison in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut b = clean.clone();
        let mut guess = Array2::zeros(clean.dim());
        (b[[17, 1]], guess[[17, 1]]) = (poison, poison);
        let in_b = solver.solve(device, &matrix, &b).unwrap();
        assert!(in_b.x.column(1).iter().all(|&x| x == 0.0));
        for solution in [in_b, solver.clone().guess(&guess).solve(device, &matrix, &clean).unwrap()] {
            assert_eq!((solution.columns[1].stop, solution.columns[1].iterations), (Stop::Breakdown, 0));
            let got = fingerprints(&solution);
            assert!([0, 2, 3].iter().all(|&c| got[c] == expected[c]));
        }
    }
}

fn a_breakdown_keeps_the_last_good_iterate(device: &Device) {
    // The columns meet negative curvature at once, after one step, and never.
    let indefinite = dense([[2.0, 0.0], [0.0, -1.0]]);
    let b = array![[0.0, 1.0, 1.0], [1.0, 1.0, 0.0]];
    let solution = Solver::new().solve(device, &indefinite, &b).unwrap();
    let fates: Vec<_> = solution.columns.iter().map(|column| (column.stop, column.iterations)).collect();
    assert_eq!(fates, [(Stop::Breakdown, 0), (Stop::Breakdown, 1), (Stop::Converged, 1)]);
    assert_eq!(solution.x, array![[0.0, 2.0, 0.5], [0.0, 2.0, 0.0]]);
    assert_eq!(solution.columns[1].residual_norm, 18f64.sqrt());

    // The last has a finite α, with which the residual's square overflows.
    let hostile = [0.0, f64::NAN, f64::INFINITY].map(|entry| dense([[entry, 0.0], [0.0, 1.0]]));
    for matrix in hostile.iter().chain([&dense([[1.0, 1e200], [1e200, 1.0]])]) {
        let solution = Solver::new().solve(device, matrix, &array![1.0, 0.0]).unwrap();
        let column = &solution.columns[0];
        assert_eq!((column.stop, column.iterations, column.residual_norm), (Stop::Breakdown, 0, 1.0));
        assert_eq!(solution.x, array![0.0, 0.0]);
    }
}

fn the_iteration_limit_is_reported(device: &Device) {
    let matrix = System::random(100, 0).matrix();
    let b = sines(100, 1);
    let needed = Solver::new().solve(device, &matrix, &b).unwrap().columns[0].iterations;
    for (limit, stop) in [(0, Stop::IterationLimit), (needed - 1, Stop::IterationLimit), (needed, Stop::Converged)] {
        let column = &Solver::new().max_iterations(limit).solve(device, &matrix, &b).unwrap().columns[0];
        assert_eq!((column.stop, column.iterations, &column.trace), (stop, limit, &None));
    }
}

fn a_guess_is_the_starting_point(device: &Device) {
    let system = System::random(100, 0);
    let x = sines(100, 3) * 1e-170;
    let matrix = system.matrix();
    let b = system.apply(x.view());
    let exact = Solver::new().guess(&x).solve(device, &matrix, &b).unwrap();
    assert!(exact.converged() && exact.columns.iter().all(|column| column.iterations == 0));
    assert_eq!(exact.x, x);

    let cold = Solver::new().solve(device, &matrix, &b).unwrap();
    let near = &x * 1.0001;
    let warm = Solver::new().guess(&near).solve(device, &matrix, &b).unwrap();
    assert!(warm.converged() && warm.columns[0].iterations < cold.columns[0].iterations);
    assert!(norms(&((warm.x - x) * 1e170)).iter().all(|&error| error < 1e-6));
}

fn the_true_residual_is_reported_at_any_scale(device: &Device) {
    let system = System::random(100, 0);
    let b = sines(100, 3);
    for solver in [Solver::new(), Solver::new().max_iterations(3), Solver::new().tolerance(0.0)] {
        let solution = solver.solve(device, &system.matrix(), &b).unwrap();
        let wanted = norms(&(&b - system.apply(solution.x.view())));
        assert!(solution.columns.iter().zip(wanted).all(|(column, want)| close(column.true_residual_norm, want)));
        for factor in [2f64.powi(-900), 2f64.powi(900)] {
            let scaled = solver.solve(device, &system.matrix(), &(&b * factor)).unwrap();
            assert_eq!(scaled.columns[0].true_residual_norm, solution.columns[0].true_residual_norm * factor);
        }
    }
}

fn a_singular_matrix_converges_only_within_its_range(device: &Device) {
    // The Laplacian of a 3 × 3 grid, whose products all sum to zero.
    let are_neighbours = |i: usize, j: usize| (i / 3).abs_diff(j / 3) + (i % 3).abs_diff(j % 3) == 1;
    let degree = |i| (0..9).filter(|&j| are_neighbours(i, j)).count() as f64;
    let entry = |i, j| if i == j { degree(i) } else { -f64::from(are_neighbours(i, j)) };
    let laplacian = dense::<9>(from_fn(|i| from_fn(|j| entry(i, j))));
    let b = sines(9, 4);
    let solution = Solver::new().solve(device, &laplacian, &b).unwrap();
    assert!(solution.columns.iter().any(|column| column.stop == Stop::Inaccurate));
    for (column, b) in solution.columns.iter().zip(b.columns()) {
        assert!(column.stop != Stop::Converged && column.true_residual_norm >= b.sum().abs() / 3.0, "{column:?}");
    }
    let centred = &b - b.mean_axis(Axis(0)).unwrap();
    assert!(Solver::new().solve(device, &laplacian, &centred).unwrap().converged());
}

fn a_vast_guess_is_inaccurate_until_solved_again(device: &Device) {
    let matrix = System::random(100, 0).matrix();
    let b = sines(100, 1);
    let first = Solver::new().guess(&(&b * 1e14)).solve(device, &matrix, &b).unwrap();
    assert_eq!(first.columns[0].stop, Stop::Inaccurate);
    assert!(Solver::new().guess(&first.x).solve(device, &matrix, &b).unwrap().converged());
}

fn empty_problems_are_solved(device: &Device) {
    let nothing = Matrix::from_parts::<u32, u32>(&[], &[0], &[], &[]).unwrap();
    let solver = Solver::new().jacobi(true).traces(true);
    for (matrix, columns) in [(&nothing, 3), (&nothing, 0), (&dense([[2.0]]), 0)] {
        let b = Array2::zeros((matrix.size(), columns));
        let solution = solver.clone().guess(&b).solve(device, matrix, &b).unwrap();
        assert!(solution.converged());
        assert_eq!((solution.x.dim(), solution.columns.len()), (b.dim(), columns));
    }
    assert_eq!(solver.solve(device, &nothing, &Array1::zeros(0)).unwrap().columns[0].iterations, 0);
}
