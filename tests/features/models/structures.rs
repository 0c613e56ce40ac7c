//! Random sums of terms, and what every pass must give for them, by dense arithmetic on a closed form.

use std::ops::Range;

use fastrand::Rng;
use rowjet_runtime::model::{HessianDerivative, HessianVector, LEAF_ROWS, Merge, Order2};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef, Axis, Dimension, ShapeBuilder, Slice};
use rowjet_runtime::{Binding, Device, Model};
use rowjet_test_support::{bits, is_gpu};

use crate::reference::point;

/// One term of a binding, with its data for every row or observation.
#[derive(Clone)]
pub enum Term {
    Linear { x: Array2<f64>, first: usize },
    Sparse { offsets: Vec<usize>, columns: Vec<u32>, values: Vec<f64>, width: usize, first: usize },
    Indexed { levels: Vec<u32>, count: usize, first: usize },
    Free(usize),
    Fixed(Vec<f64>),
}

/// One number that a row is differentiated by: its variable's terms, its position in those, and its weight.
pub struct Unit<'a>(pub &'a [Term], pub usize, pub f64);

pub fn numbers(random: &mut Rng, len: usize) -> Vec<f64> {
    (0..len).map(|_| random.f64() - 0.5).collect()
}

/// One to three terms over so many rows. They take the next coefficients, or now and then go back to share some.
pub fn terms(random: &mut Rng, rows: usize, next: &mut usize) -> Vec<Term> {
    let count = random.usize(1..=3);
    let term = |_| {
        let first = if random.usize(..6) == 0 { random.usize(..=*next) } else { *next + random.usize(..2) };
        let width = random.usize(1..7);
        let (term, width) = match random.usize(..6) {
            0 | 1 => {
                let shape = (rows, width).set_f(random.bool());
                (
                    Term::Linear { x: Array2::from_shape_vec(shape, numbers(random, rows * width)).unwrap(), first },
                    width,
                )
            }
            2 => {
                let offsets = offsets((0..rows).map(|_| random.usize(..4)));
                let columns = (0..offsets[rows]).map(|_| random.u32(..width as u32)).collect();
                (Term::Sparse { values: numbers(random, offsets[rows]), offsets, columns, width, first }, width)
            }
            3 => {
                // The first level is in many rows of every leaf, the last is in none, and the others skip leaves.
                let levels = (0..rows).map(|_| if random.usize(..300) == 0 { random.u32(..=width as u32) } else { 0 });
                (Term::Indexed { levels: levels.collect(), count: width + 2, first }, width + 2)
            }
            4 => (Term::Free(first), 1),
            _ => return Term::Fixed(numbers(random, rows)),
        };
        *next = (first + width).max(*next);
        term
    };
    (0..count).map(term).collect()
}

pub fn offsets(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![0];
    lengths.for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
    offsets
}

/// The sum of some terms, over some of their rows.
pub fn binding(terms: &[Term], rows: Range<usize>) -> Binding<'_> {
    let each = terms.iter().map(|term| match term {
        Term::Linear { x, first } => Binding::linear(x.slice_axis(Axis(0), Slice::from(rows.clone())), *first),
        Term::Sparse { offsets, columns, values, width, first } => {
            Binding::sparse(&offsets[rows.start..=rows.end], columns, values, *width, *first)
        }
        Term::Indexed { levels, count, first } => Binding::indexed(&levels[rows.clone()], *count, *first),
        Term::Free(index) => Binding::free(*index),
        Term::Fixed(data) => Binding::fixed(&data[rows.clone()]),
    });
    each.reduce(|sum, term| sum + term).unwrap()
}

impl Unit<'_> {
    /// Its derivative by each of so many coefficients, and its offset.
    fn jacobian(&self, coefficients: usize) -> (Array1<f64>, f64) {
        let &Self(terms, row, _) = self;
        let mut jacobian = Array1::zeros(coefficients);
        let mut offset = 0.0;
        for term in terms {
            match term {
                Term::Linear { x, first } => (*first..).zip(x.row(row)).for_each(|(at, x)| jacobian[at] += x),
                Term::Sparse { offsets, columns, values, first, .. } => {
                    (offsets[row]..offsets[row + 1])
                        .for_each(|at| jacobian[first + columns[at] as usize] += values[at]);
                }
                Term::Indexed { levels, first, .. } => jacobian[first + levels[row] as usize] += 1.0,
                Term::Free(index) => jacobian[*index] += 1.0,
                Term::Fixed(data) => offset += data[row],
            }
        }
        (jacobian, offset)
    }
}

/// The sums of exp(Σ w·z) + Σ w·exp(z) over the rows.
struct Expected {
    value: f64,
    scores: Array2<f64>,
    hessian: Array2<f64>,
    third: Array2<f64>,
}

impl Expected {
    fn new<'a>(model: &Model<'_>, units: impl Fn(usize) -> Vec<Unit<'a>>) -> Self {
        let count = model.coefficients();
        let [at, u] = point(count);
        let square = || Array2::zeros((count, count));
        let mut sums =
            Self { value: 0.0, scores: Array2::zeros((model.rows(), count)), hessian: square(), third: square() };
        for row in 0..model.rows() {
            // Each part of a row is a constant times the exponential of a linear function.
            let mut add = |factor: f64, slopes: &Array1<f64>, offset: f64| {
                let value = factor * (slopes.dot(&at) + offset).exp();
                let along = slopes.dot(&u);
                sums.value += value;
                let used: Vec<(usize, f64)> = slopes.iter().copied().enumerate().filter(|&(_, x)| x != 0.0).collect();
                for &(i, left) in &used {
                    sums.scores[[row, i]] += value * left;
                    for &(j, right) in &used {
                        sums.hessian[[i, j]] += value * left * right;
                        sums.third[[i, j]] += value * left * right * along;
                    }
                }
            };
            let mut index = (Array1::zeros(count), 0.0);
            for unit in units(row) {
                let (jacobian, offset) = unit.jacobian(count);
                add(unit.2, &jacobian, offset);
                index.0.scaled_add(unit.2, &jacobian);
                index.1 += unit.2 * offset;
            }
            add(1.0, &index.0, index.1);
        }
        sums
    }
}

#[track_caller]
fn assert_near<D: Dimension>(found: &ArrayRef<f64, D>, expected: &ArrayRef<f64, D>, what: &str) {
    assert_eq!(found.shape(), expected.shape(), "{what}");
    let scale = expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= 1e-11 * scale, "{what}[{position}] is {found}, and not {expected}");
    }
}

/// Holds every pass that a model has to the closed form, and to the same bits on every device.
pub fn check<'a>(devices: &[Device], model: &Model<'_>, units: impl Fn(usize) -> Vec<Unit<'a>>) {
    let expected = Expected::new(model, units);
    let [at, u] = point(model.coefficients());
    let device = &devices[0];
    let first = model.order1(device, &at).unwrap();
    assert_near(&Array1::from(vec![first.value]), &Array1::from(vec![expected.value]), "value");
    assert_near(&first.gradient, &expected.scores.sum_axis(Axis(0)), "gradient");
    assert_near(&model.scores(device, &at).unwrap().to_dense(), &expected.scores, "scores");
    assert_eq!(model.order0(device, &at).unwrap().value.to_bits(), first.value.to_bits());
    if model.order() >= 2 {
        let second = model.order2(device, &at).unwrap();
        assert_eq!(second.value.to_bits(), first.value.to_bits());
        assert_near(&second.gradient, &first.gradient, "gradient of order 2");
        assert_near(&second.hessian, &expected.hessian, "hessian");
        assert_near(&model.hessian_vector(device, &at, &u).unwrap().product, &expected.hessian.dot(&u), "product");
        let sparse = model.order2_sparse(device, &at).unwrap().into_inner().hessian;
        assert_eq!(bits(&sparse.to_dense()), bits(&second.hessian));
        assert_eq!(sparse.diagonal(), second.hessian.diag());
        assert!(second.hessian.indexed_iter().all(|((i, j), &entry)| sparse.get(i, j) == entry));
    }
    if model.order() >= 3 {
        assert_near(&model.hessian_derivative(device, &at, &u).unwrap().derivative, &expected.third, "third");
    }
    let expected = all_bits(model, device);
    for device in &devices[1..] {
        assert!(all_bits(model, device) == expected, "{device:?}");
    }
}

/// The bits of every pass that a model has.
pub fn all_bits(model: &Model<'_>, device: &Device) -> Vec<u64> {
    let [at, u] = point(model.coefficients());
    let first = model.order1(device, &at).unwrap();
    let scores = model.scores(device, &at).unwrap();
    assert_eq!([first.placement().is_gpu(), scores.placement().is_gpu()], [is_gpu(device); 2]);
    let mut numbers = vec![model.order0(device, &at).unwrap().value, first.value];
    numbers.extend(first.gradient.iter().chain(&scores.values));
    if model.order() >= 2 {
        let second = model.order2_sparse(device, &at).unwrap();
        numbers.extend(second.gradient.iter().chain(&second.hessian.values));
        numbers.extend(&model.hessian_vector(device, &at, &u).unwrap().product);
    }
    if model.order() >= 3 {
        numbers.extend(&model.hessian_derivative_sparse(device, &at, &u).unwrap().values);
    }
    bits(&numbers)
}

/// Holds the merged results of each leaf, as a model of its own, to the bits of the whole.
pub fn check_leaves<'a>(device: &Device, rows: usize, model: impl Fn(Range<usize>) -> Model<'a>) {
    let whole = model(0..rows);
    let [at, u] = point(whole.coefficients());
    let mut second = Merge::<Order2>::new();
    let mut product = Merge::<HessianVector>::new();
    let mut third = Merge::<HessianDerivative>::new();
    for first in (0..rows).step_by(LEAF_ROWS) {
        let part = model(first..rows.min(first + LEAF_ROWS));
        second.push(part.rows(), &part.order2(device, &at).unwrap()).unwrap();
        product.push(part.rows(), &part.hessian_vector(device, &at, &u).unwrap()).unwrap();
        third.push(part.rows(), &part.hessian_derivative(device, &at, &u).unwrap()).unwrap();
    }
    assert_eq!(second.finish().unwrap(), *whole.order2(device, &at).unwrap());
    assert_eq!(product.finish().unwrap(), *whole.hessian_vector(device, &at, &u).unwrap());
    assert_eq!(third.finish().unwrap(), *whole.hessian_derivative(device, &at, &u).unwrap());
}
