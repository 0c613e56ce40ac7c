//! A model computed the long way: one row at a time, through the dense Jacobian, with compensated sums.

use rowjet_runtime::ndarray::{Array1, Array2, ArrayView2};
use rowjet_runtime::{Binding, Device, Model};

/// A binding that a test can read back.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    Linear(ArrayView2<'a, f64>, usize, Option<&'a [f64]>),
    Free(usize, Option<&'a [f64]>),
    /// One number for each row, or one for all.
    Fixed(&'a [f64]),
}

impl<'a> Term<'a> {
    pub fn binding(self) -> Binding<'a> {
        let (binding, offset) = match self {
            Self::Linear(x, first, offset) => (Binding::linear(x, first), offset),
            Self::Free(index, offset) => (Binding::free(index), offset),
            Self::Fixed(data) => (Binding::fixed(data), None),
        };
        offset.into_iter().fold(binding, Binding::offset)
    }

    /// Its constant part in a row, and its derivative by each coefficient that it has.
    fn in_row(self, row: usize) -> (f64, Vec<(usize, f64)>) {
        let at = |data: &[f64]| data[row.min(data.len() - 1)];
        match self {
            Self::Linear(x, first, offset) => {
                (offset.map_or(0.0, at), (first..).zip(x.row(row.min(x.nrows() - 1)).iter().copied()).collect())
            }
            Self::Free(index, offset) => (offset.map_or(0.0, at), vec![(index, 1.0)]),
            Self::Fixed(data) => (at(data), Vec::new()),
        }
    }
}

/// A row's value, gradient and dense row-major Hessian in its variables.
pub type Jet = (f64, Vec<f64>, Vec<f64>);

/// The [`Jet`] in what a program's `row::order2` gave.
macro_rules! jet {
    ($result:expr) => {{
        let row = $result.unwrap();
        (row.value, row.dense_gradient().into_iter().collect(), row.dense_hessian().into_iter().collect())
    }};
}
pub(crate) use jet;

/// A sum that keeps its rounding errors, and the size of what went into it.
#[derive(Clone, Copy, Default)]
struct Sum {
    high: f64,
    low: f64,
    size: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        let high = self.high + term;
        let taken = high - self.high;
        self.low += (self.high - (high - taken)) + (term - taken);
        (self.high, self.size) = (high, self.size + term.abs());
    }

    #[track_caller]
    fn assert_near(self, found: f64, what: std::fmt::Arguments<'_>) {
        let expected = self.high + self.low;
        assert!((found - expected).abs() <= 1e-13 * self.size, "{what} is {found}, not {expected}");
    }
}

/// Checks every pass against the long way on the first device, and to that device's bits on the others.
#[track_caller]
pub fn check(devices: &[Device], model: &Model<'_>, terms: &[Term<'_>], row: impl Fn(usize, &[f64]) -> Jet) {
    let count = model.coefficients();
    let [coefficients, u] = point(count);
    let mut value = Sum::default();
    let mut gradient = vec![Sum::default(); count];
    let mut hessian = vec![Sum::default(); count * count];
    let mut product = vec![Sum::default(); count];
    for index in 0..model.rows() {
        let parts: Vec<_> = terms.iter().map(|term| term.in_row(index)).collect();
        let times = |own: &[(usize, f64)], vector: &Array1<f64>| own.iter().map(|&(j, x)| x * vector[j]).sum::<f64>();
        let variables: Vec<f64> = parts.iter().map(|(constant, own)| constant + times(own, &coefficients)).collect();
        let (f, g, h) = row(index, &variables);
        value.add(f);
        for (a, (_, left)) in parts.iter().enumerate() {
            left.iter().for_each(|&(i, x)| gradient[i].add(x * g[a]));
            for (b, (_, right)) in parts.iter().enumerate() {
                for &(i, x) in left {
                    for &(j, y) in right {
                        let term = x * h[a * terms.len() + b] * y;
                        hessian[i * count + j].add(term);
                        product[i].add(term * u[j]);
                    }
                }
            }
        }
    }

    let found = passes(model, &devices[0]);
    let expected = [&[value][..], &[value], &gradient, &[value], &gradient, &hessian, &product].concat();
    assert_eq!(found.len(), expected.len());
    for (position, (sum, &found)) in expected.iter().zip(&found).enumerate() {
        sum.assert_near(f64::from_bits(found), format_args!("number {position} of {model:?}"));
    }
    for device in &devices[1..] {
        assert!(passes(model, device) == found, "{model:?} has other bits on {device:?}");
    }
}

/// The bits of every pass at [`point`], one after another.
pub fn passes(model: &Model<'_>, device: &Device) -> Vec<u64> {
    let [coefficients, u] = point(model.coefficients());
    let first = model.order1(device, &coefficients).unwrap();
    let second = model.order2(device, &coefficients).unwrap();
    assert_eq!(second.placement().is_gpu(), rowjet_test_support::is_gpu(device));
    assert_eq!(second.hessian, second.hessian.t());
    let mut numbers = vec![model.order0(device, &coefficients).unwrap().value, first.value];
    numbers.extend(first.gradient.iter().chain([&second.value]).chain(&second.gradient).chain(&second.hessian));
    numbers.extend(&model.hessian_vector(device, &coefficients, &u).unwrap().product);
    numbers.into_iter().map(f64::to_bits).collect()
}

/// Coefficients that keep a predictor of [`matrix`] near 1, and a direction.
pub fn point(count: usize) -> [Array1<f64>; 2] {
    [Array1::from(column(count, 1)) / (count as f64).sqrt(), Array1::from(column(count, 2))]
}

/// Numbers between -1 and 1.
pub fn column(len: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * random.f64() - 1.0).collect()
}

pub fn matrix(rows: usize, width: usize, seed: u64) -> Array2<f64> {
    Array2::from_shape_vec((rows, width), column(rows * width, seed)).unwrap()
}

/// Zeros and ones.
pub fn events(len: usize) -> Vec<f64> {
    column(len, 3).into_iter().map(|x| f64::from(x > 0.0)).collect()
}
