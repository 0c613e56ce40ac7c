//! Each operator against Rust's own, on the cross product of special values.

use rowjet::ndarray::{Array1, Array2, ArrayD, arr0};
use rowjet::runtime::half::{bf16, f16};
use rowjet::runtime::{Element, Error};
use rowjet::{Device, and, eq, ge, gt, le, lt, mask, ne, not, or, select, xor};

/// The declarations as rustc compiles them.
#[path = "../../../programs/masks.rs"]
mod declared;

in_every_format!(comparisons_match_rust, logic_takes_any_byte, select_keeps_every_bit);

trait Special: Element + PartialOrd {
    fn specials() -> Vec<Self>;
    fn bytes(self) -> Vec<u8>;
}

macro_rules! floats {
    ($($ty:ident),*) => {$(
        impl Special for $ty {
            fn specials() -> Vec<Self> {
let normal = $ty::MIN_POSITIVE.to_bits();
let infinity = $ty::INFINITY.to_bits();
let epsilon = $ty::EPSILON.to_bits();
let nan = $ty::NAN.to_bits();
                let bits = [0, 1, 2, normal - 1, normal, epsilon, epsilon + 1, infinity - 1, infinity, infinity + 1, nan];
                bits.map($ty::from_bits).into_iter().flat_map(|x| [x, -x]).collect()
            }

            fn bytes(self) -> Vec<u8> {
                self.to_le_bytes().into()
            }
        }
    )*};
}

/// Neighbours on both sides of each power of two at which a float, or a narrower integer, would confuse them.
macro_rules! integers {
    ($($ty:ident: $powers:expr),*) => {$(
        impl Special for $ty {
            fn specials() -> Vec<Self> {
                let near = $powers.into_iter().flat_map(|power: u32| [1 << power, (1 << power) + 1]);
                near.chain([$ty::MAX - 1, $ty::MAX]).flat_map(|x: $ty| [x, -x]).chain([0, $ty::MIN]).collect()
            }

            fn bytes(self) -> Vec<u8> {
                self.to_le_bytes().into()
            }
        }
    )*};
}

floats!(f32, f64, f16, bf16);
integers!(i32: [0, 16, 24], i64: [0, 24, 31, 32, 53]);

macro_rules! each_type {
    ($check:ident($device:expr)) => {{
        $check::<f32>($device);
        $check::<f64>($device);
        $check::<f16>($device);
        $check::<bf16>($device);
        $check::<i32>($device);
        $check::<i64>($device);
    }};
}

fn table<T: Copy, U>(values: &[T], operator: impl Fn(T, T) -> U) -> Array2<U> {
    Array2::from_shape_fn((values.len(), values.len()), |(i, j)| operator(values[i], values[j]))
}

/// Checks a program of `a` and `b` on whole tables, which are contiguous, and on a column against a row, which are not.
macro_rules! check_pairs {
    ($device:expr, $program:ident, $values:expr, $expected:expr) => {{
        let name = stringify!($program);
        let expected = $expected;
        let a = table($values, |a, _| a);
        let b = table($values, |_, b| b);
        let narrow = (a.slice(rowjet::ndarray::s![.., ..1]), b.slice(rowjet::ndarray::s![..1, ..]));
        for (a, b) in [(a.view(), b.view()), narrow] {
            let inputs = $program::Inputs { a, b };
            let mut bytes = Array2::from_elem(expected.dim(), 7_u8);
            inputs.order0_into($device, &mut $program::Order0 { value: &mut bytes }).unwrap();
            assert_eq!(bytes, expected.mapv(u8::from), "{name} of {:?}", $values);
            let count = expected.iter().filter(|&&value| value).count();
            assert_eq!(*inputs.count($device).unwrap(), count as u64, "{name} of {:?}", $values);
        }
    }};
}

fn comparisons_match_rust(device: &Device) {
    macro_rules! check {
        ($($program:ident: $operator:tt),*) => {$({
            fn check<T: Special + $program::Element>(device: &Device) {
let values = T::specials();
let operator = |a: T, b: T| a $operator b;
                assert_eq!(table(&values, declared::$program), table(&values, operator));
                check_pairs!(device, $program, &values, table(&values, operator));
            }
            each_type!(check(device));
        })*};
    }
    check!(eq: ==, ne: !=, lt: <, le: <=, gt: >, ge: >=);
}

fn logic_takes_any_byte(device: &Device) {
    let bytes: Vec<u8> = (0..=255).chain([0; 17]).collect();
    macro_rules! check {
        ($($program:ident: $operator:tt),*) => {$(
            let expected = table(&bytes, |a, b| (a != 0) $operator (b != 0));
            assert_eq!(table(&bytes, |a, b| declared::$program(a != 0, b != 0)), expected);
            check_pairs!(device, $program, &bytes, expected);
        )*};
    }
    check!(and: &, or: |, xor: ^);

    let mut same = vec![7_u8; bytes.len()];
    let mut opposite = vec![7_u8; bytes.len()];
    mask::Inputs { mask: &bytes }.order0_into(device, &mut mask::Order0 { value: &mut same }).unwrap();
    not::Inputs { mask: &bytes }.order0_into(device, &mut not::Order0 { value: &mut opposite }).unwrap();
    for (at, &byte) in bytes.iter().enumerate() {
        assert_eq!((same[at], opposite[at]), (u8::from(byte != 0), u8::from(byte == 0)));
        assert_eq!((declared::mask(byte != 0), declared::not(byte != 0)), (byte != 0, byte == 0));
    }
}

fn select_keeps_every_bit(device: &Device) {
    fn check<T: Special + select::Element>(device: &Device) {
        let values = T::specials();
        let a = table(&values, |a, _| a);
        let b = table(&values, |_, b| b);
        let mixed = ArrayD::from_shape_fn(a.shape(), |at| [0_u8, 1, 0, 2, 255][(at[0] + at[1]) % 5]);
        for mask in [mixed, arr0(0).into_dyn(), arr0(128).into_dyn()] {
            let chosen = select::Inputs { mask: &mask, a: &a, b: &b }.order0(device).unwrap();
            for (at, &byte) in mask.broadcast(a.dim()).unwrap().indexed_iter() {
                let expected = if byte != 0 { a[at] } else { b[at] };
                assert_eq!(chosen.value[[at.0, at.1]].bytes(), expected.bytes());
                assert_eq!(declared::select(byte != 0, a[at], b[at]).bytes(), expected.bytes());
            }
        }
    }
    each_type!(check(device));
}

#[test]
fn the_element_type_is_inferred() -> Result<(), Error> {
    fn below<T: lt::Element>(device: &Device, a: &[T], limit: T) -> Result<u64, Error> {
        Ok(*lt::Inputs { a, b: limit }.count(device)?)
    }
    let device = &Device::new(rowjet::Policy::Off)?;
    let singles = vec![0.25_f32, 0.75];
    let integers = Array1::from(vec![1_i64 << 53, (1 << 53) + 1]);
    assert_eq!(lt::Inputs { a: &singles, b: 0.5 }.order0(device)?.value.as_slice(), Some(&[true, false][..]));
    assert_eq!(*eq::Inputs { a: &integers, b: 1 << 53 }.count(device)?, 1);
    assert_eq!(below(device, &[f16::ZERO, f16::ONE], f16::ONE)?, 1);
    assert!(lt::row::order0(1, 2)?.value);
    Ok(())
}
