//! The loops that combine values, for each element type and operation.

use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use rowjet_abi::ElementType;

use super::Op;
use super::eights::{self, EIGHT, SumNeighbours};
use crate::array::{Buffer, walk};
use crate::base::CpuPath;
use crate::kernel::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};

/// One operation on one type, applied down the rows of row-major matrices that are `width` elements wide.
///
/// The type is erased: each function pointer is the compiled loop behind the method of that name.
#[derive(Clone, Copy)]
pub(crate) struct Fold {
    /// Bytes in one element.
    pub size: usize,
    /// Gives the address of the value that changes nothing when it is combined with another.
    identity: fn() -> *const u8,
    accumulate: unsafe fn(into: *mut u8, values: *const u8, rows: usize, width: usize),
    collapse: unsafe fn(values: *mut u8, spare: *mut u8, rows: usize, width: usize) -> *const u8,
    collapse_columns: unsafe fn(values: Buffer, spare: *mut u8, rows: usize, columns: usize) -> *const u8,
    /// A faster start to that, for a sum of `f64`.
    sum_neighbours: Option<SumNeighbours>,
}

impl Fold {
    /// The processor must have `path`.
    pub fn new(ty: ElementType, op: Op, path: CpuPath) -> Self {
        match ty {
            ElementType::F64 if op == Op::Sum => {
                Self { sum_neighbours: eights::sum_neighbours(path), ..Self::of::<Sum<f64>>(path) }
            }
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
            _ => unreachable!("every element type has a fold"),
        }
    }

    /// Fills `into` with `width` copies of the identity, which is the result of no rows.
    ///
    /// # Safety
    ///
    /// It must be aligned, and able to hold them.
    pub unsafe fn clear(self, into: *mut u8, width: usize) {
        // SAFETY: the identity is a constant of this type, and the caller vouches for `into`.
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

    /// Combines the rows of `values` in the binary tree, overwriting them and `spare`. Gives the address of the result.
    ///
    /// # Safety
    ///
    /// As for [`accumulate`](Self::accumulate). There must be a row, and `spare` must be as large as `values`.
    pub unsafe fn collapse(self, values: *mut u8, spare: *mut u8, rows: usize, width: usize) -> *const u8 {
        // SAFETY: as the caller promises.
        unsafe { (self.collapse)(values, spare, rows, width) }
    }

    /// Combines the first `rows` values of each column in the binary tree, overwriting them and `spare`. Gives the address
    /// of the results, which lie side by side.
    ///
    /// # Safety
    ///
    /// There must be a row and a column, and each column must have room for the next power of two of rows. The memory
    /// must be aligned and initialised, and `spare` must be as large as `values` and apart from it.
    pub unsafe fn collapse_columns(
        self,
        mut values: Buffer,
        mut spare: *mut u8,
        mut rows: usize,
        columns: usize,
    ) -> *const u8 {
        while let Some(sum_neighbours) = self.sum_neighbours.filter(|_| rows >= EIGHT && rows.is_power_of_two()) {
            // Columns that follow each other without a gap are taken as one.
            let (runs, run) = if values.pitch == rows * self.size { (1, columns * rows) } else { (columns, rows) };
            for number in 0..runs {
                // SAFETY: these are that run's values, and its own part of the spare memory. `new` was promised the path.
                unsafe {
                    let sums = from_raw_parts_mut(spare.cast::<f64>().add(number * run / EIGHT), run / EIGHT);
                    sum_neighbours(from_raw_parts(values.column(number).cast(), run), sums);
                }
            }
            rows /= EIGHT;
            let sums = Buffer { address: spare, pitch: rows * self.size };
            spare = std::mem::replace(&mut values, sums).address;
        }
        // SAFETY: as the caller promises, and then by the rounds above.
        unsafe { (self.collapse_columns)(values, spare, rows, columns) }
    }

    fn of_kind<K: Kind>(op: Op, path: CpuPath) -> Self {
        match op {
            Op::Sum => Self::of::<Sum<K>>(path),
            Op::Min => Self::of::<Min<K>>(path),
            Op::Max => Self::of::<Max<K>>(path),
        }
    }

    fn of<C: Combine>(path: CpuPath) -> Self {
        let size = size_of::<C::Bits>();
        let identity = || std::ptr::from_ref(C::IDENTITY).cast();
        match path {
            #[cfg(target_arch = "x86_64")]
            CpuPath::Avx2 | CpuPath::Avx512 => Self {
                size,
                identity,
                accumulate: accumulate_avx2::<C>,
                collapse: collapse_avx2::<C>,
                collapse_columns: collapse_columns_avx2::<C>,
                sum_neighbours: None,
            },
            _ => Self {
                size,
                identity,
                accumulate: accumulate::<C>,
                collapse: collapse::<C>,
                collapse_columns: collapse_columns::<C>,
                sum_neighbours: None,
            },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn accumulate_avx2<C: Combine>(into: *mut u8, values: *const u8, rows: usize, width: usize) {
    // SAFETY: the caller meets the conditions of `Fold::accumulate`.
    unsafe { accumulate::<C>(into, values, rows, width) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn collapse_avx2<C: Combine>(values: *mut u8, spare: *mut u8, rows: usize, width: usize) -> *const u8 {
    // SAFETY: the caller meets the conditions of `Fold::collapse`.
    unsafe { collapse::<C>(values, spare, rows, width) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn collapse_columns_avx2<C: Combine>(values: Buffer, spare: *mut u8, rows: usize, columns: usize) -> *const u8 {
    // SAFETY: the caller meets the conditions of `Fold::collapse_columns`.
    unsafe { collapse_columns::<C>(values, spare, rows, columns) }
}

#[inline(always)]
unsafe fn accumulate<C: Combine>(into: *mut u8, values: *const u8, rows: usize, width: usize) {
    // SAFETY: by the conditions of `Fold::accumulate`, this is one row that nothing else refers to.
    let into = unsafe { from_raw_parts_mut(into.cast(), width) };
    // SAFETY: by the same conditions, these are `rows` initialised rows.
    let values = unsafe { from_raw_parts(values.cast(), rows * width) };
    match into {
        // A single total stays in a register.
        [total] => *total = values.iter().fold(*total, |total, &value| C::combine(total, value)),
        _ => in_order::<C>(into, values),
    }
}

#[inline(always)]
unsafe fn collapse<C: Combine>(mut values: *mut u8, mut spare: *mut u8, mut rows: usize, width: usize) -> *const u8 {
    while rows > 1 {
        let rows_left = rows.div_ceil(4);
        // SAFETY: by the conditions of `Fold::collapse` at first, and then by the round before, these rows are there.
        let from = unsafe { from_raw_parts(values.cast(), rows * width) };
        // SAFETY: the two buffers are apart, and each is large enough for all the rows that there were at first.
        let to = unsafe { from_raw_parts_mut(spare.cast(), rows_left * width) };
        // A narrow row fills a vector only if the compiler knows its width.
        match width {
            1 => by_fours::<C>(from, to, 1),
            2 => by_fours::<C>(from, to, 2),
            3 => by_fours::<C>(from, to, 3),
            4 => by_fours::<C>(from, to, 4),
            _ => by_fours::<C>(from, to, width),
        }
        std::mem::swap(&mut values, &mut spare);
        rows = rows_left;
    }
    values
}

/// Once each column is a power of two long and the next follows at once, neighbours in the tree are neighbours in memory.
/// Each level is then one loop over all the columns.
#[inline(always)]
unsafe fn collapse_columns<C: Combine>(values: Buffer, spare: *mut u8, rows: usize, columns: usize) -> *const u8 {
    let mut len = rows.next_power_of_two();
    let mut pitch = values.pitch / size_of::<C::Bits>();
    // SAFETY: by the conditions of `Fold::collapse_columns`, these are the columns, which nothing else refers to.
    let mut from: &mut [C::Bits] = unsafe { from_raw_parts_mut(values.address.cast(), columns * pitch) };
    // SAFETY: by the same conditions, the spare memory is as large.
    let mut to: &mut [C::Bits] = unsafe { from_raw_parts_mut(spare.cast(), columns * pitch) };
    if rows < len {
        from.chunks_exact_mut(pitch).for_each(|column| column[rows..len].fill(*C::IDENTITY));
    }
    while pitch > 1 {
        let len_left = len.div_ceil(4);
        if pitch == len {
            by_neighbours::<C>(&from[..columns * len], &mut to[..columns * len_left]);
        } else {
            for (column, to) in from.chunks_exact(pitch).zip(to.chunks_exact_mut(len_left)) {
                by_neighbours::<C>(&column[..len], to);
            }
        }
        std::mem::swap(&mut from, &mut to);
        len = len_left;
        pitch = len_left;
    }
    from.as_ptr().cast()
}

/// Up to two levels of the tree. `from` is one, two or four times as long as `to`.
#[inline(always)]
fn by_neighbours<C: Combine>(from: &[C::Bits], to: &mut [C::Bits]) {
    if from.len() == 4 * to.len() {
        for (&[a, b, c, d], to) in from.as_chunks().0.iter().zip(to) {
            *to = C::combine(C::combine(a, b), C::combine(c, d));
        }
    } else if from.len() == 2 * to.len() {
        for (&[a, b], to) in from.as_chunks().0.iter().zip(to) {
            *to = C::combine(a, b);
        }
    } else {
        to.iter_mut().zip(from).for_each(|(to, &value)| *to = value);
    }
}

/// Two levels of the tree: each four rows become one, and so do the rows left over.
#[inline(always)]
fn by_fours<C: Combine>(from: &[C::Bits], to: &mut [C::Bits], width: usize) {
    let (fours, rest) = from.split_at(from.len() / (4 * width) * 4 * width);
    let (to, last) = to.split_at_mut(fours.len() / 4);
    for (four, to) in fours.chunks_exact(4 * width).zip(to.chunks_exact_mut(width)) {
        let row = |row: usize| &four[row * width..][..width];
        let [a, b, c, d] = [row(0), row(1), row(2), row(3)];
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

/// Combines each row of `values` with `into`, from first to last.
#[inline(always)]
fn in_order<C: Combine>(into: &mut [C::Bits], values: &[C::Bits]) {
    for row in values.chunks_exact(into.len()) {
        for (total, &value) in into.iter_mut().zip(row) {
            *total = C::combine(*total, value);
        }
    }
}

/// One operation on one element type.
trait Combine {
    /// The type that an element is stored as.
    type Bits: Copy + 'static;
    const IDENTITY: &'static Self::Bits;
    fn combine(a: Self::Bits, b: Self::Bits) -> Self::Bits;
}

/// An element type, with its three operations and their identities. The GPU must have the same rules, in `combine.cu`.
trait Kind {
    type Bits: Copy + 'static;
    const ZERO: &'static Self::Bits;
    const LEAST: &'static Self::Bits;
    const GREATEST: &'static Self::Bits;
    fn sum(a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn min(a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn max(a: Self::Bits, b: Self::Bits) -> Self::Bits;
}

/// Declares a [`Combine`] for each operation of a [`Kind`].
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

/// Implements [`Kind`] for a type, from its least and greatest values and an expression for each operation.
macro_rules! kind {
    (
        $kind:ty as $bits:ty,
        least: $least:expr,
        greatest: $greatest:expr,
        |$a:ident, $b:ident|
        sum: $sum:expr,
        min: $min:expr,
        max: $max:expr
    ) => {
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
        kind!(
            $float as $float,
            least: <$float>::NEG_INFINITY,
            greatest: <$float>::INFINITY,
            |a, b|
            sum: a + b,
            min: {
                // These differ only for a NaN or for zeros of either sign. Joining their bits keeps the NaN and -0.
                let one_way = if a < b { a } else { b };
                let other_way = if b < a { b } else { a };
                <$float>::from_bits(one_way.to_bits() | other_way.to_bits())
            },
            max: -<Self as Kind>::min(-a, -b)
        );
    )*};
}

/// Halves are stored as their bits. Each operation widens them to `f32`, and rounds its result.
macro_rules! half {
    ($half:ident, widen: $widen:ident, narrow: $narrow:ident, like: $like:ty) => {
        struct $half;

        kind!(
            $half as u16,
            least: <$like>::NEG_INFINITY.to_bits(),
            greatest: <$like>::INFINITY.to_bits(),
            |a, b|
            sum: $narrow($widen(a) + $widen(b)),
            min: $narrow(<f32 as Kind>::min($widen(a), $widen(b))),
            max: $narrow(<f32 as Kind>::max($widen(a), $widen(b)))
        );
    };
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        kind!(
            $integer as $integer,
            least: <$integer>::MIN,
            greatest: <$integer>::MAX,
            |a, b|
            sum: a.wrapping_add(b),
            min: Ord::min(a, b),
            max: Ord::max(a, b)
        );
    )*};
}

floats!(f64, f32);
half!(F16, widen: f16_to_f32, narrow: f32_to_f16, like: half::f16);
half!(Bf16, widen: bf16_to_f32, narrow: f32_to_bf16, like: half::bf16);
integers!(i32, i64, u32, u64, u8);

// Any byte but 0 is true, and each result is 0 or 1.
kind!(
    bool as u8,
    least: 0,
    greatest: 1,
    |a, b|
    sum: u8::from(a | b != 0),
    min: u8::from(Ord::min(a, b) != 0),
    max: u8::from(a | b != 0)
);
