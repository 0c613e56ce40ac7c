//! What a model's passes return.

use ndarray::{Array1, Array2};

use super::sums::triangle;
use sealed::Record;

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

/// The result of any pass of a model. It cannot be implemented outside this crate.
pub trait Sums: Record {}

impl Sums for Order0 {}
impl Sums for Order1 {}
impl Sums for Order2 {}
impl Sums for HessianVector {}

mod sealed {
    /// To and from the layout of a plan's record.
    pub trait Record {
        fn from_record(record: &[f64], coefficients: usize) -> Self;

        /// With the number of coefficients, if it shows.
        fn to_record(&self) -> (Vec<f64>, usize);
    }
}

impl Record for Order0 {
    fn from_record(record: &[f64], _: usize) -> Self {
        Self { value: record[0] }
    }

    fn to_record(&self) -> (Vec<f64>, usize) {
        (vec![self.value], 0)
    }
}

impl Record for Order1 {
    fn from_record(record: &[f64], coefficients: usize) -> Self {
        Self { value: record[0], gradient: record[1..=coefficients].iter().copied().collect() }
    }

    fn to_record(&self) -> (Vec<f64>, usize) {
        ([self.value].iter().chain(&self.gradient).copied().collect(), self.gradient.len())
    }
}

impl Record for Order2 {
    fn from_record(record: &[f64], coefficients: usize) -> Self {
        let (Order1 { value, gradient }, upper) =
            (Order1::from_record(record, coefficients), &record[1 + coefficients..]);
        let hessian = Array2::from_shape_fn([coefficients; 2], |(i, j)| upper[triangle(i.max(j)) + i.min(j)]);
        Self { value, gradient, hessian }
    }

    fn to_record(&self) -> (Vec<f64>, usize) {
        let side = self.gradient.len();
        let entry = |i, j| self.hessian.get((i, j)).copied().unwrap_or(f64::NAN);
        let upper = (0..side).flat_map(|j| (0..=j).map(move |i| entry(i, j)));
        ([self.value].iter().chain(&self.gradient).copied().chain(upper).collect(), side)
    }
}

impl Record for HessianVector {
    fn from_record(record: &[f64], coefficients: usize) -> Self {
        Self { product: Order1::from_record(record, coefficients).gradient }
    }

    fn to_record(&self) -> (Vec<f64>, usize) {
        ([0.0].iter().chain(&self.product).copied().collect(), self.product.len())
    }
}
