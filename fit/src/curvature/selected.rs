//! The entries of a sparse matrix's inverse at the positions of its factor, by Takahashi's recurrence.
//!
//! Those depend only on one another, so they cost about two factorisations and the memory of one.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat};

use super::cholesky::{Cholesky, Supernode};
use crate::algebra::SEQUENTIAL;

pub(super) struct SelectedInverse<'a> {
    factor: &'a Cholesky,
    supernodes: Vec<Supernode<'a>>,
    /// The supernode of each column.
    owners: Vec<usize>,
    /// Laid out as the factor's.
    values: Vec<f64>,
}

impl<'a> SelectedInverse<'a> {
    pub fn new(factor: &'a Cholesky) -> Self {
        let supernodes: Vec<_> = factor.supernodes().collect();
        let owner = |(index, node): (usize, &Supernode<'_>)| std::iter::repeat_n(index, node.values.ncols());
        let owners = supernodes.iter().enumerate().flat_map(owner).collect();
        let mut inverse = Self { factor, supernodes, owners, values: vec![0.0; factor.entries()] };
        for index in (0..inverse.supernodes.len()).rev() {
            inverse.fill(index);
        }
        inverse
    }

    /// The entry for two coefficients, at which the matrix itself stores one.
    pub fn get(&self, first: usize, second: usize) -> f64 {
        let [first, second] = [first, second].map(|coefficient| self.factor.columns()[coefficient]);
        self.in_lower_triangle(first.max(second), first.min(second))
    }

    /// With the supernode's triangle T, the rows B below it and the inverse Z among those rows, its columns of the inverse are
    /// −ZBT⁻¹ below, and (TTᵀ)⁻¹ + (BT⁻¹)ᵀZ(BT⁻¹) above.
    fn fill(&mut self, index: usize) {
        let Supernode { rows_below, values, first_value, .. } = self.supernodes[index];
        let width = values.ncols();
        let height = rows_below.len();
        let mut later = Mat::<f64>::zeros(height, height);
        for (j, &column) in rows_below.iter().enumerate() {
            for (i, &row) in rows_below.iter().enumerate().skip(j) {
                later[(i, j)] = self.in_lower_triangle(row, column);
                later[(j, i)] = later[(i, j)];
            }
        }

        let (triangle, rectangle) = values.split_at_row(width);
        let mut inverted = Mat::<f64>::zeros(width, width);
        invert_lower_triangular(inverted.as_mut(), triangle, SEQUENTIAL);
        let mut multipliers = Mat::<f64>::zeros(height, width);
        matmul(&mut multipliers, Accum::Replace, rectangle, &inverted, 1.0, SEQUENTIAL);
        let mut columns = Mat::<f64>::zeros(width + height, width);
        let (mut above, mut below) = columns.split_at_row_mut(width);
        matmul(&mut below, Accum::Replace, &later, &multipliers, -1.0, SEQUENTIAL);
        matmul(&mut above, Accum::Replace, inverted.transpose(), &inverted, 1.0, SEQUENTIAL);
        matmul(&mut above, Accum::Add, multipliers.transpose(), &below, -1.0, SEQUENTIAL);

        let computed = columns.col_iter().flat_map(|column| column.iter());
        for (stored, &value) in self.values[first_value..].iter_mut().zip(computed) {
            *stored = value;
        }
    }

    fn in_lower_triangle(&self, row: usize, column: usize) -> f64 {
        let node = &self.supernodes[self.owners[column]];
        let width = node.values.ncols();
        let within = match row - node.first_column {
            own if own < width => own,
            _ => width + node.rows_below.binary_search(&row).expect("the factor's pattern is closed under elimination"),
        };
        self.values[node.first_value + (column - node.first_column) * node.values.nrows() + within]
    }
}
