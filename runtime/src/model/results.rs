//! What a model's passes return.

use std::fmt;

use ndarray::{Array1, Array2};

use self::sealed::Entries;
use super::sums::{FIRST_VECTOR_ENTRY, VALUE_ENTRY, hessian_entry};
use crate::base::threads;

/// What [`Model::order0`](crate::Model::order0) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Order0 {
    /// The sum of the program's result over all rows.
    pub value: f64,
}

/// What [`Model::order1`](crate::Model::order1) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Order1 {
    /// The sum of the program's result over all rows.
    pub value: f64,
    /// Its derivative by each coefficient.
    pub gradient: Array1<f64>,
}

/// What [`Model::order2`](crate::Model::order2) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Order2 {
    /// The sum of the program's result over all rows.
    pub value: f64,
    /// Its derivative by each coefficient.
    pub gradient: Array1<f64>,
    /// Its second derivatives: row-major, and symmetric to the bit.
    pub hessian: Array2<f64>,
}

/// What [`Model::hessian_vector`](crate::Model::hessian_vector) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HessianVector {
    /// The Hessian times the direction.
    pub product: Array1<f64>,
}

/// What [`Model::hessian_derivative`](crate::Model::hessian_derivative) computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HessianDerivative {
    /// The Hessian's derivative along the direction: row-major, and symmetric to the bit.
    pub derivative: Array2<f64>,
}

/// A row that makes a model's sums infinite or NaN, from [`Model::first_not_finite`](crate::Model::first_not_finite).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct NotFiniteRow {
    /// The model's program.
    pub program: &'static str,
    /// The row, counted from 0.
    pub row: u64,
    /// The variable whose derivative, design matrix or own value is at fault. `None` if only the result is.
    pub variable: Option<&'static str>,
    /// The column of that variable's design matrix, if the fault is there.
    pub column: Option<usize>,
    /// What is not finite, as in `∂value/∂eta is NaN, where eta = 0.0`.
    pub cause: String,
}

impl fmt::Display for NotFiniteRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: in row {}, {}", self.program, self.row, self.cause)
    }
}

/// The result of any pass of a model. It cannot be implemented outside this crate.
pub trait Sums: Entries {}

impl Sums for Order0 {}
impl Sums for Order1 {}
impl Sums for Order2 {}
impl Sums for HessianVector {}
impl Sums for HessianDerivative {}

mod sealed {
    /// A result as the flat list in which passes are merged: the value, the vector, and the Hessian's upper triangle.
    pub trait Entries {
        /// A large Hessian is filled in by up to so many `threads`.
        fn from_entries(entries: &[f64], coefficients: usize, threads: usize) -> Self;

        fn to_entries(&self) -> Vec<f64>;

        /// The length of its vector, or 0 if it has none.
        fn coefficient_count(&self) -> usize;
    }
}

impl Entries for Order0 {
    fn from_entries(entries: &[f64], _: usize, _: usize) -> Self {
        Self { value: entries[VALUE_ENTRY] }
    }

    fn to_entries(&self) -> Vec<f64> {
        vec![self.value]
    }

    fn coefficient_count(&self) -> usize {
        0
    }
}

impl Entries for Order1 {
    fn from_entries(entries: &[f64], coefficients: usize, _: usize) -> Self {
        Self { value: entries[VALUE_ENTRY], gradient: vector(entries, coefficients) }
    }

    fn to_entries(&self) -> Vec<f64> {
        value_and_vector(self.value, &self.gradient).collect()
    }

    fn coefficient_count(&self) -> usize {
        self.gradient.len()
    }
}

impl Entries for Order2 {
    fn from_entries(entries: &[f64], coefficients: usize, threads: usize) -> Self {
        let hessian = symmetric(entries, coefficients, threads);
        Self { value: entries[VALUE_ENTRY], gradient: vector(entries, coefficients), hessian }
    }

    fn to_entries(&self) -> Vec<f64> {
        // The fields are public, so the Hessian may have been given a shape that the gradient does not have.
        let entry = |i, j| self.hessian.get((i, j)).copied().unwrap_or(f64::NAN);
        let upper = (0..self.gradient.len()).flat_map(|j| (0..=j).map(move |i| entry(i, j)));
        value_and_vector(self.value, &self.gradient).chain(upper).collect()
    }

    fn coefficient_count(&self) -> usize {
        self.gradient.len()
    }
}

impl Entries for HessianVector {
    fn from_entries(entries: &[f64], coefficients: usize, _: usize) -> Self {
        Self { product: vector(entries, coefficients) }
    }

    fn to_entries(&self) -> Vec<f64> {
        let unused_value = 0.0;
        value_and_vector(unused_value, &self.product).collect()
    }

    fn coefficient_count(&self) -> usize {
        self.product.len()
    }
}

/// It is laid out as an [`Order2`] whose value and gradient are zero.
impl Entries for HessianDerivative {
    fn from_entries(entries: &[f64], coefficients: usize, threads: usize) -> Self {
        Self { derivative: symmetric(entries, coefficients, threads) }
    }

    fn to_entries(&self) -> Vec<f64> {
        let gradient = Array1::zeros(self.coefficient_count());
        Order2 { value: 0.0, gradient, hessian: self.derivative.clone() }.to_entries()
    }

    fn coefficient_count(&self) -> usize {
        self.derivative.nrows()
    }
}

fn vector(entries: &[f64], coefficients: usize) -> Array1<f64> {
    entries[FIRST_VECTOR_ENTRY..][..coefficients].iter().copied().collect()
}

fn value_and_vector(value: f64, vector: &Array1<f64>) -> impl Iterator<Item = f64> {
    std::iter::once(value).chain(vector.iter().copied())
}

/// The whole Hessian, from the entries that have its upper triangle.
fn symmetric(entries: &[f64], side: usize, threads: usize) -> Array2<f64> {
    /// The rows that a thread takes at a time.
    const PIECE_ROWS: usize = 64;
    /// A smaller Hessian is filled in sooner than a thread wakes.
    const LEAST_SHARED_SIDE: usize = 256;

    let threads = if side < LEAST_SHARED_SIDE { 1 } else { threads };
    let columns: Vec<&[f64]> = (0..side).map(|j| &entries[hessian_entry(side, 0, j)..][..=j]).collect();
    let mut numbers = Array2::uninit([side; 2]);
    let places = numbers.as_slice_mut().expect("a new array has no gaps");
    threads::for_each_piece(threads, places, PIECE_ROWS * side.max(1), |piece, rows| {
        for (i, row) in (piece * PIECE_ROWS..).zip(rows.chunks_mut(side)) {
            let (left, right) = row.split_at_mut(i + 1);
            left.iter_mut().zip(columns[i]).for_each(|(place, &number)| _ = place.write(number));
            right.iter_mut().zip(&columns[i + 1..]).for_each(|(place, column)| _ = place.write(column[i]));
        }
    });
    // SAFETY: column i has i + 1 numbers, and there is a later column for each of the row's other places.
    unsafe { numbers.assume_init() }
}
