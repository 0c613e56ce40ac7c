//! Each workload with its inputs, at any size.

use std::array::from_fn;

use rowjet_runtime::ndarray::{Array1, Array2, Array3, ArrayD, s};
use rowjet_runtime::{Device, DeviceArray, Input, Placement, Reduce};

use crate::programs;

/// The steps of a stencil.
const STEPS: u32 = 50;

type Call<T> = Box<dyn Fn(&Device, &ArrayD<f64>) -> T + Sync>;

/// A workload's sum over its rows, as a function of all that it is differentiated by.
pub struct Case {
    pub name: String,
    pub order: usize,
    pub parameters: ArrayD<f64>,
    pub value: Call<f64>,
    derivatives: Call<Total>,
}

pub struct Total {
    pub value: f64,
    /// The distinct derivatives of the highest order.
    pub derivatives: ArrayD<f64>,
    pub placement: Placement,
}

impl Case {
    pub fn derivatives(&self, device: &Device) -> Total {
        (self.derivatives)(device, &self.parameters)
    }
}

/// A [`Case`], from the method and the field of its derivatives, and the program's inputs given its data and parameters.
macro_rules! case {
    ($name:expr, $order:literal, $method:ident.$field:ident, |$data:ident, $parameters:ident| $inputs:expr) => {{
        let shared = std::sync::Arc::new($data);
        let again = shared.clone();
        Case {
            name: $name,
            order: $order,
            parameters: $parameters.into_dyn(),
            value: Box::new(move |device, $parameters| {
                let $data = &*shared;
                $inputs.order0_reduced(device, Reduce::SUM).unwrap().value.sum()
            }),
            derivatives: Box::new(move |device, $parameters| {
                let $data = &*again;
                let total = $inputs.$method(device, Reduce::SUM).unwrap();
                let placement = total.placement();
                let total = total.into_inner();
                Total { value: total.value.sum(), derivatives: total.$field, placement }
            }),
        }
    }};
}

/// A matrix on either device.
pub trait Rows: Input<f64> + Send + Sync + 'static {
    fn dims(&self) -> &[usize];

    /// Such as `4096 x 100`.
    fn size(&self) -> String {
        format!("{} x {}", self.dims()[0], self.dims()[1])
    }
}

impl Rows for Array2<f64> {
    fn dims(&self) -> &[usize] {
        self.shape()
    }
}

impl Rows for DeviceArray<f64> {
    fn dims(&self) -> &[usize] {
        self.shape()
    }
}

pub fn series(rows: usize, steps: usize) -> Array2<f64> {
    uniform(rows, steps) - 0.5
}

pub fn points(rows: usize) -> Array2<f64> {
    uniform(rows, 16)
}

pub fn filter(series: impl Rows) -> Case {
    let name = format!("filter, {}", series.size());
    let p = 0.4 * uniform(6, 8).reversed_axes() - 0.2;
    case!(name, 1, order1_reduced.gradient, |series, p| {
        programs::filter::Inputs { a: from_fn(|i| row(p, i)), b: row(p, 6), c: row(p, 7), series }
    })
}

pub fn mixture(x: impl Rows) -> Case {
    let name = format!("mixture, {}", x.size());
    let mut p = uniform(17, 16);
    p.row_mut(16).fill(0.0);
    case!(name, 1, order1_reduced.gradient, |x, p| {
        programs::mixture::Inputs { means: from_fn(|k| row(p, k)), log_weights: row(p, 16), x }
    })
}

pub fn stencil(rows: usize) -> Case {
    let steps = STEPS;
    let x = uniform(rows, 30);
    case!(format!("stencil, {rows} x 30"), 1, order1_reduced.gradient, |steps, x| {
        programs::stencil::Inputs { x, steps: *steps }
    })
}

pub fn long_stencil(rows: usize, points: usize) -> Case {
    let steps = STEPS;
    let x = uniform(rows, points);
    case!(format!("stencil, {rows} x {points}"), 1, order1_reduced.gradient_x, |steps, x| {
        programs::long_stencil::Inputs { x, steps: *steps }
    })
}

pub fn logistic(x: impl Rows) -> Case {
    let name = format!("logistic, {}", x.size());
    let w = series(1, 100);
    case!(name, 1, order1_reduced.gradient, |x, w| programs::logistic::Inputs { w: row(w, 0), x, y: 1.0 })
}

pub fn long_logistic(x: impl Rows) -> Case {
    let name = format!("logistic by a table, {}", x.size());
    let weights = x.dims()[1];
    let w = series(1, weights).into_flat() / weights as f64;
    case!(name, 1, order1_reduced.gradient_w, |x, w| programs::long_logistic::Inputs { w, x, y: 1.0 })
}

/// Each row's level of a factor.
pub fn levels(rows: usize, levels: usize) -> Array1<u32> {
    (0..rows).map(|row| (hashed(row, row / 7) * levels as f64) as u32).collect()
}

pub fn factor(level: impl Input<u32> + Send + Sync + 'static, rows: usize, levels: usize) -> Case {
    let effects = series(1, levels).into_flat();
    case!(format!("factor, {rows} rows in {levels} levels"), 1, order1_reduced.gradient_effects, |level, effects| {
        programs::factor::Inputs { effects, level, count: 2.0 }
    })
}

pub fn cholesky(rows: usize) -> Case {
    let _no_data = ();
    let a = positive_definite(rows, 30);
    case!(format!("cholesky, {rows} x 30 x 30"), 1, order1_reduced.gradient, |_no_data, a| {
        programs::cholesky::Inputs { a }
    })
}

pub fn long_cholesky(rows: usize, n: usize) -> Case {
    let a = positive_definite(rows, n).into_shape_with_order((rows, n * n)).unwrap();
    case!(format!("cholesky, {rows} x {n} x {n}"), 1, order1_reduced.gradient_a, |n, a| {
        programs::long_cholesky::Inputs { a, n: *n }
    })
}

pub fn hmm(rows: usize, steps: usize) -> Case {
    let data = Ragged::new(rows, steps);
    let p = series(7, 5);
    case!(format!("hmm, {rows} x {steps}"), 2, order2_reduced.hessian, |data, p| {
        let Ragged { start, end, y } = data;
        programs::hmm::Inputs { logits: from_fn(|i| row(p, i)), mu: row(p, 5), log_sd: row(p, 6), start, end, y }
    })
}

pub fn kalman(rows: usize, steps: usize) -> Case {
    let data = Ragged::new(rows, steps);
    let p = 0.4 * series(7, 5);
    case!(format!("kalman, {rows} x {steps}"), 2, order2_reduced.hessian, |data, p| {
        let Ragged { start, end, y } = data;
        programs::kalman::Inputs { a: from_fn(|i| row(p, i)), log_q: row(p, 5), log_r: p[[6, 0]], start, end, y }
    })
}

/// Series that lie one after another in a table.
struct Ragged {
    start: Array1<usize>,
    end: Array1<usize>,
    y: Array1<f64>,
}

impl Ragged {
    fn new(rows: usize, steps: usize) -> Self {
        let offsets: Array1<usize> = (0..=rows).map(|row| row * steps).collect();
        Self {
            start: offsets.slice(s![..rows]).to_owned(),
            end: offsets.slice(s![1..]).to_owned(),
            y: series(rows, steps).into_flat(),
        }
    }
}

/// Symmetric matrices whose diagonals dominate.
fn positive_definite(rows: usize, n: usize) -> Array3<f64> {
    let entry = |(row, i, j): (usize, usize, usize)| hashed(row + i * j, i + j) + if i == j { n as f64 } else { 0.0 };
    Array3::from_shape_fn((rows, n, n), entry)
}

/// The first numbers of one row of a matrix.
fn row<const N: usize>(matrix: &ArrayD<f64>, row: usize) -> [f64; N] {
    from_fn(|column| matrix[[row, column]])
}

fn uniform(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| hashed(row, column))
}

/// A number between 0 and 1.
fn hashed(row: usize, column: usize) -> f64 {
    const MODULUS: usize = 1_000_003;
    ((row * 2_654_435_761 + column * 40_503 + 12_345) % MODULUS) as f64 / MODULUS as f64
}
