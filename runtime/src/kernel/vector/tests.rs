//! Every operation of every instruction set that this processor has, against scalar Rust.

use std::array::from_fn;
use std::fmt::Debug;

use super::{Element, Float, Integer, Mask, OneLane, Operations, Simd, Strips, Twice, Vector};

/// Bits that are awkward as integers of either width, or as floats.
const BITS: [u64; 19] = [
    0,
    1,
    2,
    0xff,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    0x1_7f80_0000,
    0x3ff0_0000_3f80_0001,
    0xc009_21fb_c049_0fdb,
    0x0020_0000_0000_0001,
    0x7ff0_0000_0000_0000,
    0x7ff8_0000_7fc0_0000,
    0x7fff_ffff_ffff_ffff,
    0x8000_0000_0000_0000,
    0x8000_0000_0000_0401,
    0xfff0_0000_ff80_0000,
    0xffff_ffff_ffff_fbff,
    u64::MAX,
];

#[test]
fn every_instruction_set_agrees_with_scalar_rust() {
    // SAFETY: it asks nothing of the processor.
    check_both::<OneLane, 1, 2>(unsafe { OneLane::new() });
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 processor has NEON.
    check_both::<_, 4, 8>(unsafe { super::Baseline::new() });
    #[cfg(target_arch = "x86_64")]
    for path in crate::base::CpuPath::available() {
        use crate::base::CpuPath;
        match path {
            // SAFETY: the processor has this path.
            CpuPath::Avx2 => check_both::<_, 8, 16>(unsafe { super::Avx2::new() }),
            // SAFETY: the processor has this path.
            CpuPath::Avx512 => check_both::<_, 8, 16>(unsafe { super::Avx512::new() }),
            CpuPath::Portable => {}
        }
    }
}

fn check_both<S: Simd, const N: usize, const TWICE: usize>(simd: S) {
    check::<S, N>(simd);
    // SAFETY: `simd` exists.
    check::<_, TWICE>(unsafe { Twice::<S>::new() });
}

fn check<S: Simd, const N: usize>(simd: S) {
    for first in 0..BITS.len() {
        for second in 0..BITS.len() {
            let a: [u64; N] = from_fn(|lane| BITS[(first + lane) % BITS.len()]);
            let b: [u64; N] = from_fn(|lane| BITS[(second + 3 * lane) % BITS.len()]);
            arithmetic(simd, a, b);
            conversions(simd, a);
            memory(simd, a, b);
        }
    }
}

/// Compares as text, which tells the zeros apart and takes every NaN for the same.
#[track_caller]
fn expect<S: Simd, T: Element + Debug, const N: usize>(simd: S, got: T::Vector<S>, wanted: [T; N]) {
    assert_eq!(format!("{:?}", simd.to_array::<T, N>(got)), format!("{wanted:?}"));
}

#[track_caller]
fn expect_mask<S: Simd, const N: usize>(simd: S, got: S::Mask, wanted: [bool; N]) {
    assert_eq!(from_fn(|lane| got.bits() >> lane & 1 != 0), wanted);
    assert_eq!(got.any(), wanted.contains(&true));
    expect(simd, got.keep(simd.f64(1.0)), wanted.map(f64::from));
    expect(simd, got.keep(simd.u32(1)), wanted.map(u32::from));
    expect(simd, got.select(simd.u64(1), simd.u64(0)), wanted.map(u64::from));
    expect(simd, got.select(simd.u32(1), simd.u32(0)), wanted.map(u32::from));
    expect(simd, got.select(simd.f64(1.0), simd.f64(0.0)), wanted.map(f64::from));
    expect(simd, got.select(simd.f32(1.0), simd.f32(0.0)), wanted.map(f32::from));
}

fn arithmetic<S: Simd, const N: usize>(simd: S, first: [u64; N], second: [u64; N]) {
    macro_rules! one_width {
        ($float:ident, $unsigned:ident, $signed:ident) => {
            let a = first.map(|bits| bits as $unsigned);
            let b = second.map(|bits| bits as $unsigned);
            let amounts = b.map(|amount| amount % $unsigned::BITS as $unsigned);
            let [x, y, by] = [a, b, amounts].map(|numbers| simd.load(&numbers));
            expect::<S, _, N>(simd, x + y, from_fn(|at| a[at].wrapping_add(b[at])));
            expect::<S, _, N>(simd, x - y, from_fn(|at| a[at].wrapping_sub(b[at])));
            expect::<S, _, N>(simd, x * y, from_fn(|at| a[at].wrapping_mul(b[at])));
            expect::<S, _, N>(simd, x & y, from_fn(|at| a[at] & b[at]));
            expect::<S, _, N>(simd, x | y, from_fn(|at| a[at] | b[at]));
            expect::<S, _, N>(simd, x ^ y, from_fn(|at| a[at] ^ b[at]));
            expect::<S, _, N>(simd, x.shl(by), from_fn(|at| a[at] << amounts[at]));
            expect::<S, _, N>(simd, x.shr(by), from_fn(|at| a[at] >> amounts[at]));
            expect::<S, _, N>(simd, x.shr_signed(by), from_fn(|at| a[at] as $signed >> amounts[at]));
            expect_mask::<S, N>(simd, x.eq(y), from_fn(|at| a[at] == b[at]));
            expect_mask::<S, N>(simd, x.le(y), from_fn(|at| a[at] <= b[at]));

            let below: [bool; N] = from_fn(|at| a[at] < b[at]);
            let signed: [bool; N] = from_fn(|at| (a[at] as $signed) < b[at] as $signed);
            expect_mask(simd, x.lt(y), below);
            expect_mask(simd, x.lt_signed(y) & simd.mask(true) | simd.mask(false), signed);
            expect_mask(simd, !x.lt(y), below.map(|holds| !holds));
            expect_mask::<S, N>(simd, x.lt(y) & x.lt_signed(y), from_fn(|at| below[at] & signed[at]));
            expect_mask::<S, N>(simd, x.lt(y) | x.lt_signed(y), from_fn(|at| below[at] | signed[at]));
            expect_mask::<S, N>(simd, x.lt(y) ^ x.lt_signed(y), from_fn(|at| below[at] ^ signed[at]));

            let [x, y] = [x, y].map(Integer::to_float);
            expect(simd, x.to_bits(), a);
            expect(simd, (-x).to_bits(), a.map(|bits| (-$float::from_bits(bits)).to_bits()));
            let [a, b] = [a, b].map(|numbers| numbers.map($float::from_bits));
            expect::<S, _, N>(simd, x + y, from_fn(|at| a[at] + b[at]));
            expect::<S, _, N>(simd, x - y, from_fn(|at| a[at] - b[at]));
            expect::<S, _, N>(simd, x * y, from_fn(|at| a[at] * b[at]));
            expect::<S, _, N>(simd, x / y, from_fn(|at| a[at] / b[at]));
            expect::<S, _, N>(simd, x.fma::<S>(y, -(x * y)), from_fn(|at| a[at].mul_add(b[at], -(a[at] * b[at]))));
            expect::<S, _, N>(simd, x.if_less_than(y), from_fn(|at| if a[at] < b[at] { a[at] } else { b[at] }));
            expect::<S, _, N>(simd, x.if_greater_than(y), from_fn(|at| if a[at] > b[at] { a[at] } else { b[at] }));
            expect(simd, x.abs(), a.map($float::abs));
            expect(simd, x.sqrt(), a.map($float::sqrt));
            expect_mask::<S, N>(simd, x.eq(y), from_fn(|at| a[at] == b[at]));
            expect_mask::<S, N>(simd, x.lt(y), from_fn(|at| a[at] < b[at]));
            expect_mask::<S, N>(simd, x.le(y), from_fn(|at| a[at] <= b[at]));
        };
    }
    one_width!(f64, u64, i64);
    one_width!(f32, u32, i32);
}

fn conversions<S: Simd, const N: usize>(simd: S, wide: [u64; N]) {
    let narrow = wide.map(|bits| bits as u32);
    let x = simd.load(&wide);
    let y = simd.load(&narrow);
    expect(simd, simd.u64_to_u32(x), narrow);
    expect(simd, simd.u32_to_u64(y), narrow.map(u64::from));
    expect(simd, simd.i32_to_u64(y), narrow.map(|bits| i64::from(bits as i32)));
    expect(simd, simd.u64_to_f64(x), wide.map(|bits| bits as f64));
    expect(simd, simd.i64_to_f64(x), wide.map(|bits| bits as i64 as f64));
    expect(simd, simd.f64_to_f32(x.to_float()), wide.map(|bits| f64::from_bits(bits) as f32));
    expect(simd, simd.f32_to_f64(y.to_float()), narrow.map(|bits| f64::from(f32::from_bits(bits))));
    expect(simd, y, narrow.map(|bits| bits as u8));
    expect(simd, y, narrow.map(|bits| bits as u16));
    expect(simd, simd.load(&narrow.map(|bits| bits as u8)), narrow.map(|bits| bits & 0xff));
    expect(simd, simd.load(&narrow.map(|bits| bits as u16)), narrow.map(|bits| bits & 0xffff));
    expect(simd, simd.map(x, |number: i64| number as f32), wide.map(|bits| bits as i64 as f32));
    assert_eq!(Some(simd.greatest(x) as u64), wide.into_iter().max());
}

/// Most of the positions are far out of range.
fn memory<S: Simd, const N: usize>(simd: S, positions: [u64; N], columns: [u64; N]) {
    macro_rules! one_type {
        ($($ty:ty),*) => {$(
            let at = simd.load(&positions);
            let table: [[$ty; 2]; 3] = from_fn(|entry| from_fn(|column| (1 + 2 * entry + column) as $ty));
            let cell = |lane: usize| table.get(positions[lane] as usize)?.get(columns[lane] as usize).copied();
            expect::<S, _, N>(simd, simd.gather(&table, at, simd.load(&columns)), from_fn(|lane| cell(lane).unwrap_or_default()));
            let shared = positions.map(|position| table[1].get(position as usize).copied().unwrap_or_default());
            expect(simd, simd.read_shared(&table[1], at), shared);

            let long: [[$ty; 2]; 40] = from_fn(|entry| [entry as $ty, (100 + entry) as $ty]);
            let first = positions[0] as usize;
            for stride in [1, 2, 3] {
                let entry = |lane: usize| long.get(first.wrapping_add(lane * stride)).map_or(0 as $ty, |entry| entry[1]);
                expect::<S, _, N>(simd, simd.load_entries(&long, first, stride, 1), from_fn(entry));

                let numbers: [$ty; N] = from_fn(|lane| (1 + lane) as $ty);
                let used = if first % 2 == 0 { N } else { N / 2 };
                let mut written = [0 as $ty; 50];
                simd.store_strip(&mut written, 2, stride, used, simd.load(&numbers));
                assert_eq!(written.iter().filter(|&&number| number != 0 as $ty).count(), used);
                let wanted = numbers.map(|number| if number as usize <= used { number } else { 0 as $ty });
                expect(simd, simd.load_strip(&written, 2, stride), wanted);
            }

            let mut slot: [[$ty; N]; 3] = from_fn(|position| from_fn(|lane| (1 + position * N + lane) as $ty));
            let own = |lane: usize| slot.get(positions[lane] as usize).map_or(0 as $ty, |numbers| numbers[lane]);
            expect::<S, _, N>(simd, simd.read(&slot, at), from_fn(own));

            let mut wanted = slot;
            let new: [$ty; N] = from_fn(|lane| (100 + lane) as $ty);
            for lane in (0..N).filter(|&lane| positions[lane] < 2) {
                wanted[positions[lane] as usize][lane] = new[lane];
                wanted[2][lane] = new[lane];
            }
            let reached = at.lt(simd.u64(2));
            simd.write(reached, &mut slot, at, simd.load(&new));
            simd.store_if(reached, &mut slot[2], simd.load(&new));
            assert_eq!(slot, wanted);
        )*};
    }
    one_type!(f64, f32, usize, i32, u16, u8);
}
