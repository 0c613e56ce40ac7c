//! Calling a declaration that rustc compiled as it stands, with a kernel's flat arguments.

use std::collections::VecDeque;

use rowjet_codegen::Number;
use rowjet_runtime::half::{bf16, f16};

use crate::batch::Row;

/// Calls a function with a row's arguments. Gives the fields of its result, of its updates, and of its records.
pub fn call<Signature>(function: impl Function<Signature>, row: &Row) -> Row {
    let mut unread: Vec<VecDeque<Number>> = row.iter().cloned().map(VecDeque::from).collect();
    let mut written = Written::default();
    function.apply(&mut &mut unread[..], &mut written);
    [written.result, written.updates, written.records].concat()
}

/// What a call gives, by field.
#[derive(Default)]
pub struct Written {
    result: Row,
    updates: Row,
    records: Row,
}

/// The arguments that no parameter has taken yet.
type Unread<'a> = &'a mut [VecDeque<Number>];

/// Reads a value from the first arguments, and moves past them.
fn take<T: Fields>(unread: &mut Unread<'_>) -> T {
    T::read(unread.split_off_mut(..T::COUNT).expect("an argument for each field"))
}

/// The fields of some values, each with its numbers of one value after another.
fn fields_of<T: Fields>(values: &[T]) -> Row {
    let mut fields = vec![Vec::new(); T::COUNT];
    values.iter().for_each(|value| value.write(&mut fields));
    fields
}

/// The type of a parameter. `Kind` keeps the three implementations from overlapping, and is inferred.
pub trait Parameter<Kind> {
    /// What the caller owns during the call.
    type Held;
    /// The parameter's type, for a borrow of any length.
    type Passed<'a>;

    fn hold(unread: &mut Unread<'_>) -> Self::Held;
    fn pass(held: &mut Self::Held) -> Self::Passed<'_>;
    fn finish(held: Self::Held, written: &mut Written);
}

pub struct ByValue;
pub struct Updated;
pub struct Pushed;

impl<T: Fields> Parameter<ByValue> for T {
    type Held = Option<T>;
    type Passed<'a> = T;

    fn hold(unread: &mut Unread<'_>) -> Option<T> {
        Some(take(unread))
    }

    fn pass(held: &mut Option<T>) -> T {
        held.take().expect("it is passed once")
    }

    fn finish(_: Option<T>, _: &mut Written) {}
}

impl<T: Fields + 'static> Parameter<Updated> for &mut T {
    type Held = T;
    type Passed<'a> = &'a mut T;

    fn hold(unread: &mut Unread<'_>) -> T {
        take(unread)
    }

    fn pass(held: &mut T) -> &mut T {
        held
    }

    fn finish(held: T, written: &mut Written) {
        written.updates.extend(fields_of(&[held]));
    }
}

impl<T: Fields + 'static> Parameter<Pushed> for &mut Vec<T> {
    type Held = Vec<T>;
    type Passed<'a> = &'a mut Vec<T>;

    fn hold(_: &mut Unread<'_>) -> Vec<T> {
        Vec::new()
    }

    fn pass(held: &mut Vec<T>) -> &mut Vec<T> {
        held
    }

    fn finish(held: Vec<T>, written: &mut Written) {
        written.records = fields_of(&held);
    }
}

/// A type as the boundary of a program splits it: a field for each scalar that is not inside an array's other elements.
pub trait Fields: Sized {
    /// How many fields it has.
    const COUNT: usize;

    /// Takes one value from the fronts of the first [`Fields::COUNT`] lists.
    fn read(fields: &mut [VecDeque<Number>]) -> Self;

    /// Appends one value to them.
    fn write(&self, fields: &mut [Vec<Number>]);

    /// The count of the type that `part` picks, for a macro that knows a field's name alone.
    fn count_of<Part: Fields>(_part: fn(&Self) -> &Part) -> usize {
        Part::COUNT
    }
}

/// Implements [`Fields`] for a struct, given the names of its fields and, if any is split further, how many they make.
#[macro_export]
macro_rules! fields {
    ($name:ident { $($field:tt),* }) => {
        $crate::fields!($name { $($field),* } = [$(stringify!($field)),*].len());
    };
    ($name:ident { $($field:tt),* } = $count:expr) => {
        impl $crate::Fields for $name {
            const COUNT: usize = $count;

            fn read(fields: &mut [::std::collections::VecDeque<::rowjet_codegen::Number>]) -> Self {
                let mut end = 0;
                let mut start = |count| { end += count; end - count };
                $name { $($field: $crate::Fields::read(&mut fields[start(Self::count_of(|whole| &whole.$field))..])),* }
            }

            fn write(&self, fields: &mut [Vec<::rowjet_codegen::Number>]) {
                let mut end = 0;
                let mut start = |count| { end += count; end - count };
                $($crate::Fields::write(&self.$field, &mut fields[start(Self::count_of(|whole| &whole.$field))..]);)*
            }
        }
    };
}

macro_rules! scalars {
    ($($ty:ty = $from_bits:expr),*) => {$(
        impl Fields for $ty {
            const COUNT: usize = 1;

            fn read(fields: &mut [VecDeque<Number>]) -> Self {
                $from_bits(fields[0].pop_front().expect("a number for each scalar").to_bits())
            }

            fn write(&self, fields: &mut [Vec<Number>]) {
                fields[0].push((*self).into());
            }
        }
    )*};
}

scalars!(f64 = f64::from_bits, f32 = |bits| f32::from_bits(bits as u32), bool = |bits| bits != 0);
scalars!(f16 = |bits| f16::from_bits(bits as u16), bf16 = |bits| bf16::from_bits(bits as u16));
scalars!(i32 = |bits| bits as i32, i64 = |bits| bits as i64, usize = |bits| bits as usize);
scalars!(u8 = |bits| bits as u8, u32 = |bits| bits as u32, u64 = u64::from);

impl<T: Fields, const N: usize> Fields for [T; N] {
    const COUNT: usize = T::COUNT;

    fn read(fields: &mut [VecDeque<Number>]) -> Self {
        std::array::from_fn(|_| T::read(fields))
    }

    fn write(&self, fields: &mut [Vec<Number>]) {
        self.iter().for_each(|element| element.write(fields));
    }
}

impl<T: Fields> Fields for &[T] {
    const COUNT: usize = T::COUNT;

    fn read(fields: &mut [VecDeque<Number>]) -> Self {
        std::iter::from_fn(|| (!fields[0].is_empty()).then(|| T::read(fields))).collect::<Vec<T>>().leak()
    }

    fn write(&self, fields: &mut [Vec<Number>]) {
        self.iter().for_each(|entry| entry.write(fields));
    }
}

impl<T: Fields, const N: usize> Fields for &[T; N] {
    const COUNT: usize = T::COUNT;

    fn read(fields: &mut [VecDeque<Number>]) -> Self {
        Box::leak(Box::new(Fields::read(fields)))
    }

    fn write(&self, fields: &mut [Vec<Number>]) {
        (**self).write(fields);
    }
}

/// A function of any number of parameters. `Signature` lists their types and kinds, and is inferred.
pub trait Function<Signature> {
    fn apply(self, unread: &mut Unread<'_>, written: &mut Written);
}

/// Implements [`Fields`] for tuples and [`Function`] for functions, of this many parts and of any fewer.
macro_rules! of_each_length {
    () => {};
    (($($first:ident)*) $($rest:tt)*) => {
        of_this_length!(($($first)*) $($rest)*);
        of_each_length!($($rest)*);
    };
}

macro_rules! of_this_length {
    ($(($ty:ident $kind:ident $value:ident))*) => {
        impl<$($ty: Fields),*> Fields for ($($ty,)*) {
            const COUNT: usize = 0 $(+ $ty::COUNT)*;

            fn read(mut fields: &mut [VecDeque<Number>]) -> Self {
                ($(take::<$ty>(&mut fields),)*)
            }

            fn write(&self, mut fields: &mut [Vec<Number>]) {
                let ($($value,)*) = self;
                $($value.write(fields.split_off_mut(..$ty::COUNT).expect("a list for each field"));)*
            }
        }

        // The first bound on `Z` lets the parameters' types be inferred, and the second lets it borrow from this call.
        impl<$($ty: Parameter<$kind>, $kind,)* R: Fields, Z> Function<(R, $($ty, $kind),*)> for Z
        where
            Z: Fn($($ty),*) -> R + Fn($($ty::Passed<'_>),*) -> R,
        {
            fn apply(self, unread: &mut Unread<'_>, written: &mut Written) {
                #[allow(clippy::too_many_arguments)]
                fn call<$($ty,)* R>(function: impl Fn($($ty),*) -> R, $($value: $ty),*) -> R {
                    function($($value),*)
                }
                $(let mut $value = $ty::hold(unread);)*
                written.result = fields_of(&[call(self, $($ty::pass(&mut $value)),*)]);
                $($ty::finish($value, written);)*
            }
        }
    };
}

of_each_length! {
    (A AKind a) (B BKind b) (C CKind c) (D DKind d) (E EKind e) (F FKind f) (G GKind g) (H HKind h) (I IKind i)
    (J JKind j) (K KKind k) (L LKind l) (M MKind m) (N NKind n) (O OKind o) (P PKind p) (Q QKind q)
}

impl Fields for () {
    const COUNT: usize = 0;

    fn read(_: &mut [VecDeque<Number>]) {}

    fn write(&self, _: &mut [Vec<Number>]) {}
}
