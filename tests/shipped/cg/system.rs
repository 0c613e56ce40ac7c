//! Test matrices, and their products in plain loops.

use rowjet::cg::Matrix;
use rowjet::ndarray::{Array2, ArrayView2};

/// A diagonal plus CSR entries.
#[derive(Clone)]
pub struct System {
    pub diagonal: Vec<f64>,
    pub offsets: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub values: Vec<f64>,
}

impl System {
    /// A random graph's Laplacian plus a positive diagonal. Row 0 has `hub` more entries, and some rows have none.
    pub fn random(size: usize, hub: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(5);
        let mut edges: Vec<_> = (0..size).map(|_| (random.usize(..size), random.usize(..size))).collect();
        edges.extend((1..=hub).map(|row| (0, row)));
        let mut diagonal: Vec<f64> = (0..size).map(|_| 1.0 + 3.0 * random.f64()).collect();
        let mut rows = vec![Vec::new(); size];
        for (i, j) in edges.into_iter().filter(|(i, j)| i != j) {
            let weight = random.f64();
            for (row, neighbour) in [(i, j), (j, i)] {
                diagonal[row] += weight;
                rows[row].push((neighbour as u32, -weight));
            }
        }
        let ends = rows.iter().scan(0, |end, row| {
            *end += row.len();
            Some(*end)
        });
        let offsets = [0].into_iter().chain(ends).collect();
        let (neighbours, values) = rows.into_iter().flatten().unzip();
        Self { diagonal, offsets, neighbours, values }
    }

    pub fn matrix(&self) -> Matrix {
        Matrix::from_parts(&self.diagonal, &self.offsets, &self.neighbours, &self.values).unwrap()
    }

    pub fn apply(&self, p: ArrayView2<'_, f64>) -> Array2<f64> {
        Array2::from_shape_fn(p.dim(), |(i, c)| {
            let mut sum = self.diagonal[i] * p[[i, c]];
            for k in self.offsets[i]..self.offsets[i + 1] {
                sum += self.values[k] * p[[self.neighbours[k] as usize, c]];
            }
            sum
        })
    }
}

pub fn dense<const N: usize>(rows: [[f64; N]; N]) -> Matrix {
    let offsets: Vec<usize> = (0..=N).map(|row| row * N).collect();
    let columns: Vec<usize> = (0..N * N).map(|entry| entry % N).collect();
    Matrix::from_parts(&[0.0; N], &offsets, &columns, rows.as_flattened()).unwrap()
}

pub fn sines(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, c)| (((1 + i) * (1 + c)) as f64).sin())
}

pub fn norms(block: &Array2<f64>) -> Vec<f64> {
    block.columns().into_iter().map(|column| column.dot(&column).sqrt()).collect()
}
