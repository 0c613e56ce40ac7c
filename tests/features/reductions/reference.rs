//! What a reduction means, written as plainly as possible.

use rowjet_runtime::half::{bf16, f16};
use rowjet_runtime::ndarray::{ArrayD, ArrayRef, Axis, Dimension};
use rowjet_runtime::{Element, Reduce};

pub const OPS: [Reduce; 4] = [Reduce::SUM, Reduce::MIN, Reduce::MAX, Reduce::SUM.strict()];

pub trait Value: Element {
    const LEAST: Self;
    const GREATEST: Self;
    fn plus(self, other: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    fn draw(random: &mut fastrand::Rng) -> Self;
}

macro_rules! floats {
    ($($float:ty: $from:expr),*) => {$(
        impl Value for $float {
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;
            fn plus(self, other: Self) -> Self {
                self + other
            }
            fn lesser(self, other: Self) -> Self {
                if self.is_nan() || other.is_nan() { Self::NAN } else { std::cmp::min_by(self, other, Self::total_cmp) }
            }
            fn greater(self, other: Self) -> Self {
                if self.is_nan() || other.is_nan() { Self::NAN } else { std::cmp::max_by(self, other, Self::total_cmp) }
            }
            /// Of both signs and many sizes, so that the order of a sum shows in its bits.
            fn draw(random: &mut fastrand::Rng) -> Self {
                $from((random.f64() - 0.5) * f64::from(1 << random.u32(..8)) / 16.0)
            }
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Value for $integer {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
            fn draw(random: &mut fastrand::Rng) -> Self {
                random.u64(..) as Self
            }
        }
    )*};
}

floats!(f64: f64::from, f32: |x| x as f32, f16: f16::from_f64, bf16: bf16::from_f64);
integers!(i32, i64, u32, u64, usize, u8);

impl Value for bool {
    const LEAST: Self = false;
    const GREATEST: Self = true;
    fn plus(self, other: Self) -> Self {
        self | other
    }
    fn lesser(self, other: Self) -> Self {
        self & other
    }
    fn greater(self, other: Self) -> Self {
        self | other
    }
    fn draw(random: &mut fastrand::Rng) -> Self {
        random.bool()
    }
}

pub fn random<T: Value>(shape: &[usize], seed: u64) -> ArrayD<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    ArrayD::from_shape_simple_fn(shape, || T::draw(&mut random))
}

/// Reduces `values`, whose last `dims` axes are one row's value.
pub fn expected<T: Value, D: Dimension>(values: &ArrayRef<T, D>, dims: usize, reduce: Reduce) -> ArrayD<T> {
    let batch = values.ndim() - dims;
    let (down, kept) = values.shape().split_at(if reduce == reduce.per_column() { batch.min(1) } else { batch });
    let matrix = values.to_shape((down.iter().product::<usize>(), kept.iter().product::<usize>())).unwrap();
    let columns = matrix.axis_iter(Axis(1)).map(|column| one_column(&column.to_vec(), reduce.per_column()));
    ArrayD::from_shape_vec(kept, columns.collect()).unwrap()
}

fn one_column<T: Value>(values: &[T], reduce: Reduce) -> T {
    let rows = || values.iter().copied();
    match OPS.iter().position(|op| op.per_column() == reduce) {
        Some(0) => tree(values, values.len().next_power_of_two()).plus(T::default()),
        Some(1) => rows().fold(T::GREATEST, T::lesser),
        Some(2) => rows().fold(T::LEAST, T::greater),
        _ => rows().fold(T::default(), T::plus),
    }
}

fn tree<T: Value>(values: &[T], leaves: usize) -> T {
    if leaves == 1 {
        return values.first().copied().unwrap_or_default();
    }
    let (left, right) = values.split_at(values.len().min(leaves / 2));
    tree(left, leaves / 2).plus(tree(right, leaves / 2))
}

/// The same shape and bits, but for which NaN. Equal values other than zeros have equal bits.
#[track_caller]
pub fn assert_same<T: Value>(found: &ArrayD<T>, expected: &ArrayD<T>, context: impl std::fmt::Debug) {
    assert_eq!(found.shape(), expected.shape(), "{context:?}");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_same = (found == expected && *found != T::default()) || format!("{found:?}") == format!("{expected:?}");
        assert!(is_same, "element {at} is {found:?} and not {expected:?}: {context:?}");
    }
}
