//! One iteration of conjugate gradients on 2^20 rows: `cargo bench --bench cg [cpu gpu] [ring hubs] [1 32 256]`.
//!
//! A group with none named is run whole. The peers are `benches/peers/cg_torch.py` on the GPU and
//! `benches/peers/cg_scipy.py` on the CPU, and `benches/peers/cg_problem.py` describes the matrices.

#[allow(dead_code)]
mod support;

use std::time::Instant;

use rowjet::cg::{Matrix, Solver};
use rowjet::ndarray::Array2;
use rowjet::{Device, Policy};
use support::{report, wanted};

const ROWS: usize = 1 << 20;
const SHIFT: f64 = 1e-4;

type Edges = Vec<(usize, usize)>;

fn main() {
    let mut devices = Vec::new();
    for (name, policy) in
        [("gpu", Policy::Required), ("cpu", Policy::Off)].into_iter().filter(|it| chosen(it.0, &["cpu", "gpu"]))
    {
        devices.extend(Device::new(policy).inspect_err(|error| eprintln!("skipping the {name}: {error}")));
    }
    let cases = [("ring", ring(), &[32, 1, 256][..]), ("hubs", hubs(), &[32, 1])];
    for (name, edges, widths) in cases.into_iter().filter(|case| chosen(case.0, &["ring", "hubs"])) {
        let matrix = laplacian(&edges);
        for &columns in widths.iter().filter(|columns| chosen(&columns.to_string(), &["1", "32", "256"])) {
            let b = Array2::from_shape_fn((ROWS, columns), |(i, c)| ((1 + i) * (1 + c) % 1009) as f64 / 1009.0 - 0.5);
            devices.iter().for_each(|device| measure(name, device, &matrix, &b));
        }
    }
}

fn chosen(name: &str, group: &[&str]) -> bool {
    wanted(name) || !group.iter().any(|other| wanted(other))
}

fn measure(name: &str, device: &Device, matrix: &Matrix, b: &Array2<f64>) {
    let columns = b.ncols();
    let on_gpu = device.policy() == Policy::Required;
    let iterations = if on_gpu { 100 } else { (512 / columns).clamp(6, 100) };
    // Jacobi is timed only at the main width.
    for jacobi in [false, true].into_iter().filter(|&jacobi| !jacobi || columns == 32) {
        let solve = |iterations| {
            let start = Instant::now();
            let solver = Solver::new().tolerance(0.0).max_iterations(iterations).jacobi(jacobi);
            let solution = solver.solve(device, matrix, b).unwrap();
            assert!(solution.columns.iter().all(|column| column.iterations == iterations), "no column stops early");
            (solution.iteration_time, start.elapsed(), solution.placement)
        };
        if on_gpu {
            // This compiles the kernels.
            solve(1);
        }
        let mut solves = [(); 3].map(|()| solve(iterations));
        solves.sort_by_key(|solve| solve.0);
        let (iterating, whole, placement) = solves[1];
        let case = format!("{name}, t = {columns}{}, {placement}", if jacobi { ", Jacobi" } else { "" });
        report(format_args!("{case}, one iteration"), iterating.as_secs_f64() * 1e3 / iterations as f64, "ms");
        report(format_args!("{case}, whole solve of {iterations} iterations"), whole.as_secs_f64() * 1e3, "ms");
    }
}

fn ring() -> Edges {
    let chords = (0..ROWS).step_by(3).map(|row| (row, (row + ROWS / 2) % ROWS));
    (0..ROWS).map(|row| (row, (row + 1) % ROWS)).chain(chords).collect()
}

fn hubs() -> Edges {
    let spokes =
        |hub: usize| (0..ROWS / 8 / (hub + 1)).map(move |k| (hub, (1024 + 7919 * hub + 8 * k * (hub + 1)) % ROWS));
    ring().into_iter().chain((0..1024).flat_map(spokes).filter(|(i, j)| i != j)).collect()
}

/// A graph's Laplacian plus `SHIFT`, with each row's entries in order of column.
fn laplacian(edges: &Edges) -> Matrix {
    let mut entries: Edges = edges.iter().flat_map(|&(i, j)| [(i, j), (j, i)]).collect();
    entries.sort_unstable();
    let offsets: Vec<usize> = (0..=ROWS).map(|row| entries.partition_point(|entry| entry.0 < row)).collect();
    let diagonal: Vec<f64> = offsets.windows(2).map(|row| (row[1] - row[0]) as f64 + SHIFT).collect();
    let columns: Vec<usize> = entries.iter().map(|entry| entry.1).collect();
    Matrix::from_parts(&diagonal, &offsets, &columns, &vec![-1.0; columns.len()]).unwrap()
}
