//! The loops that combine values, for each element type and operation.

use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::Op;
use crate::array::walk;
use crate::base::CpuPath;
use crate::kernel::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
use rowjet_abi::ElementType;

/// One operation on one type, applied down the rows of row-major matrices.
#[derive(Clone, Copy)]
pub(crate) struct Fold {
    /// Bytes in one element.
    pub size: usize,
    identity: fn() -> *const u8,
    accumulate: unsafe fn(*mut u8, *const u8, usize, usize),
    collapse: unsafe fn(*mut u8, *mut u8, usize, usize) -> *const u8,
}

impl Fold {
    /// The processor must have `path`.
    pub fn new(ty: ElementType, op: Op, path: CpuPath) -> Self {
        match ty {
            ElementType::F64 => Self::of_kind::<f64>(op, path),
            ElementType::F32 => Self::of_kind::<f32>(op, path),
            ElementType::F16 => Self::of_kind::<F16>(op, path),
            ElementType::Bf16 => Self::of_kind::<Bf16>(op, path),
            ElementType::I32 => Self::of_kind::<i32>(op, path),
            ElementType::I64 => Self::of_kind::<i64>(op, path),
            ElementType::U32 => Self::of_kind::<u32>(op, path),
            ElementType::U64 | ElementType::Usize => Self::of_kind::<u64>(op, path),
            ElementType::U8 => Self::of_kind::<u8>(op, path),
            ElementType::Bool => Self::of_kind::<bool>(op, path),
        }
    }

    /// Fills `into` with `width` of the value that stands for a missing row.
    ///
    /// # Safety
    ///
    /// It must be aligned, and have room for them.
    pub unsafe fn clear(self, into: *mut u8, width: usize) {
        // SAFETY: the identity is a constant of this type.
        unsafe { walk::copy(self.size, (self.identity)(), 0, into, self.size as isize, width) }
    }

    /// Combines each row of `values` with the one row `into`, from first to last.
    ///
    /// # Safety
    ///
    /// Both must be aligned, initialised and apart, and `width` must not be 0.
    pub unsafe fn accumulate(self, into: *mut u8, values: *const u8, rows: usize, width: usize) {
        // SAFETY: as the caller promises.
        unsafe { (self.accumulate)(into, values, rows, width) }
    }

    /// Combines the rows of `values` in the tree, overwriting them and `spare`. Gives the row that is left.
    ///
    /// # Safety
    ///
    /// As for [`accumulate`](Self::accumulate). There must be a row, and `spare` must be as large as `values`.
    pub unsafe fn collapse(self, values: *mut u8, spare: *mut u8, rows: usize, width: usize) -> *const u8 {
        // SAFETY: as the caller promises.
        unsafe { (self.collapse)(values, spare, rows, width) }
    }

    fn of_kind<K: Kind>(op: Op, path: CpuPath) -> Self {
        match op {
            Op::Sum => Self::of::<Sum<K>>(path),
            Op::Min => Self::of::<Min<K>>(path),
            Op::Max => Self::of::<Max<K>>(path),
        }
    }

    fn of<C: Combine>(path: CpuPath) -> Self {
        let (size, identity) = (size_of::<C::Bits>(), || std::ptr::from_ref(C::IDENTITY).cast());
        match path {
            #[cfg(target_arch = "x86_64")]
            CpuPath::Avx2 | CpuPath::Avx512 => {
                Self { size, identity, accumulate: accumulate_avx2::<C>, collapse: collapse_avx2::<C> }
            }
            _ => Self { size, identity, accumulate: accumulate::<C>, collapse: collapse::<C> },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn accumulate_avx2<C: Combine>(into: *mut u8, values: *const u8, rows: usize, width: usize) {
    // SAFETY: the same contract.
    unsafe { accumulate::<C>(into, values, rows, width) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn collapse_avx2<C: Combine>(values: *mut u8, spare: *mut u8, rows: usize, width: usize) -> *const u8 {
    // SAFETY: the same contract.
    unsafe { collapse::<C>(values, spare, rows, width) }
}

#[inline(always)]
unsafe fn accumulate<C: Combine>(into: *mut u8, values: *const u8, rows: usize, width: usize) {
    // SAFETY: the contract of `Fold::accumulate`.
    let (into, values) =
        unsafe { (from_raw_parts_mut(into.cast(), width), from_raw_parts(values.cast(), rows * width)) };
    match into {
        [total] => *total = values.iter().fold(*total, |total, &value| C::combine(total, value)),
        _ => in_order::<C>(into, values),
    }
}

#[inline(always)]
unsafe fn collapse<C: Combine>(mut values: *mut u8, mut spare: *mut u8, mut rows: usize, width: usize) -> *const u8 {
    while rows > 1 {
        let left = rows.div_ceil(4);
        // SAFETY: the contract of `Fold::collapse`.
        let (from, to) =
            unsafe { (from_raw_parts(values.cast(), rows * width), from_raw_parts_mut(spare.cast(), left * width)) };
        // A narrow row fills a vector only if the compiler knows its width.
        match width {
            1 => by_fours::<C>(from, to, 1),
            2 => by_fours::<C>(from, to, 2),
            3 => by_fours::<C>(from, to, 3),
            4 => by_fours::<C>(from, to, 4),
            _ => by_fours::<C>(from, to, width),
        }
        (values, spare, rows) = (spare, values, left);
    }
    values
}

/// Two levels of the tree: each four rows become one, and so do the rows left over.
#[inline(always)]
fn by_fours<C: Combine>(from: &[C::Bits], to: &mut [C::Bits], width: usize) {
    let (fours, rest) = from.split_at(from.len() / (4 * width) * 4 * width);
    let (to, last) = to.split_at_mut(fours.len() / 4);
    for (four, to) in fours.chunks_exact(4 * width).zip(to.chunks_exact_mut(width)) {
        let row = |row: usize| &four[row * width..][..width];
        let (a, b, c, d) = (row(0), row(1), row(2), row(3));
        for i in 0..width {
            to[i] = C::combine(C::combine(a[i], b[i]), C::combine(c[i], d[i]));
        }
    }
    // Over three rows or fewer, the tree is the order from first to last.
    if let Some((first, others)) = rest.split_at_checked(width) {
        last.copy_from_slice(first);
        in_order::<C>(last, others);
    }
}

#[inline(always)]
fn in_order<C: Combine>(into: &mut [C::Bits], values: &[C::Bits]) {
    for row in values.chunks_exact(into.len()) {
        into.iter_mut().zip(row).for_each(|(total, &value)| *total = C::combine(*total, value));
    }
}

trait Combine {
    type Bits: Copy + 'static;
    const IDENTITY: &'static Self::Bits;
    fn combine(a: Self::Bits, b: Self::Bits) -> Self::Bits;
}

/// An element type, as it is stored. `templates/cuda/combine.cu` has the same rules.
trait Kind {
    type Bits: Copy + 'static;
    const ZERO: &'static Self::Bits;
    const LEAST: &'static Self::Bits;
    const GREATEST: &'static Self::Bits;
    fn sum(a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn min(a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn max(a: Self::Bits, b: Self::Bits) -> Self::Bits;
}

macro_rules! operations {
    ($($name:ident: $method:ident from $identity:ident),*) => {$(
        struct $name<K>(PhantomData<K>);

        impl<K: Kind> Combine for $name<K> {
            type Bits = K::Bits;
            const IDENTITY: &'static K::Bits = K::$identity;

            #[inline(always)]
            fn combine(a: K::Bits, b: K::Bits) -> K::Bits {
                K::$method(a, b)
            }
        }
    )*};
}

operations!(Sum: sum from ZERO, Min: min from GREATEST, Max: max from LEAST);

macro_rules! kind {
    ($kind:ty as $bits:ty, $least:expr, $greatest:expr, |$a:ident, $b:ident| $sum:expr, $min:expr, $max:expr) => {
        impl Kind for $kind {
            type Bits = $bits;
            const ZERO: &'static $bits = &(0 as $bits);
            const LEAST: &'static $bits = &$least;
            const GREATEST: &'static $bits = &$greatest;

            #[inline(always)]
            fn sum($a: $bits, $b: $bits) -> $bits {
                $sum
            }

            #[inline(always)]
            fn min($a: $bits, $b: $bits) -> $bits {
                $min
            }

            #[inline(always)]
            fn max($a: $bits, $b: $bits) -> $bits {
                $max
            }
        }
    };
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        // The two selects differ only for a NaN or for zeros of either sign. Joining their bits keeps the NaN and -0.
        kind!($float as $float, <$float>::NEG_INFINITY, <$float>::INFINITY, |a, b|
            a + b,
            <$float>::from_bits((if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits()),
            -<Self as Kind>::min(-a, -b)
        );
    )*};
}

macro_rules! halves {
    ($($half:ident: $widen:ident, $narrow:ident, $infinity:literal);*) => {$(
        struct $half;

        kind!($half as u16, 0x8000 | $infinity, $infinity, |a, b|
            $narrow($widen(a) + $widen(b)),
            $narrow(<f32 as Kind>::min($widen(a), $widen(b))),
            $narrow(<f32 as Kind>::max($widen(a), $widen(b)))
        );
    )*};
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        kind!($integer as $integer, <$integer>::MIN, <$integer>::MAX, |a, b|
            a.wrapping_add(b), Ord::min(a, b), Ord::max(a, b)
        );
    )*};
}

floats!(f64, f32);
halves!(F16: f16_to_f32, f32_to_f16, 0x7c00; Bf16: bf16_to_f32, f32_to_bf16, 0x7f80);
integers!(i32, i64, u32, u64, u8);
kind!(bool as u8, 0, 1, |a, b| u8::from(a | b != 0), u8::from(Ord::min(a, b) != 0), u8::from(a | b != 0));
