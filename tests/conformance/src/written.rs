//! Calling a declaration that rustc compiled as it stands, with a kernel's flat arguments.

use std::collections::VecDeque;

use rowjet_codegen::Number;
use rowjet_runtime::half::{bf16, f16};

use crate::batch::Row;

/// Calls a function with a row's arguments, and gives the fields of its result.
pub fn call<Arguments: Fields, Result: Fields>(function: impl Function<Arguments, Result>, row: &Row) -> Row {
    let mut unread: Vec<VecDeque<Number>> = row.iter().cloned().map(VecDeque::from).collect();
    let mut fields = vec![Vec::new(); Result::COUNT];
    function.apply(Arguments::read(&mut unread)).write(&mut fields);
    fields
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

/// A function of any number of arguments, taken as a tuple.
pub trait Function<Arguments, Result> {
    fn apply(self, arguments: Arguments) -> Result;
}

macro_rules! tuples {
    () => {};
    ($first:ident $value:ident $($rest:ident $values:ident)*) => {
        impl<$first: Fields, $($rest: Fields),*> Fields for ($first, $($rest),*) {
            const COUNT: usize = $first::COUNT $(+ $rest::COUNT)*;

            fn read(fields: &mut [VecDeque<Number>]) -> Self {
                let (first, ($($values,)*)) = ($first::read(fields), Fields::read(&mut fields[$first::COUNT..]));
                (first, $($values),*)
            }

            fn write(&self, fields: &mut [Vec<Number>]) {
                let (($value, $($values),*), mut end) = (self, 0);
                let mut start = |count| { end += count; end - count };
                $value.write(&mut fields[start($first::COUNT)..]);
                $($values.write(&mut fields[start($rest::COUNT)..]);)*
            }
        }

        impl<$first, $($rest,)* R, Z: Fn($first, $($rest),*) -> R> Function<($first, $($rest),*), R> for Z {
            fn apply(self, ($value, $($values),*): ($first, $($rest),*)) -> R {
                self($value, $($values),*)
            }
        }

        tuples!($($rest $values)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j);

impl Fields for () {
    const COUNT: usize = 0;

    fn read(_: &mut [VecDeque<Number>]) {}

    fn write(&self, _: &mut [Vec<Number>]) {}
}
