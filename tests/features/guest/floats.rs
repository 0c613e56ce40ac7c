//! The same bits when another library has changed the floating-point mode.

use std::arch::asm;

use rowjet_runtime::{Binding, Device, Merge, Reduce};
use rowjet_test_support::{bits, cpu_with_threads, cpus};

use crate::{advance, numbers, slow};

/// MXCSR with flush-to-zero, with denormals-are-zero, and rounding down, up and towards zero.
const MODES: [u32; 5] = [0x9f80, 0x1fc0, 0x3f80, 0x5f80, 0x7f80];
const STANDARD: u32 = 0x1f80;
const EXCEPTION_FLAGS: u32 = 0x3f;

/// Sets this thread's mode, and gives the one that it had.
fn replace_mode(mode: u32) -> u32 {
    let mut old = 0_u32;
    // SAFETY: no reserved bit is set, and the tests do no arithmetic of their own in another mode.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode) };
    old & !EXCEPTION_FLAGS
}

/// Ordinary numbers and subnormal ones.
fn data() -> [Vec<f64>; 2] {
    [1.0, 1e-312].map(|scale| numbers(20_000, 1).into_iter().map(|x| x * scale).collect())
}

/// The bits of every kind of call.
#[inline(never)]
fn results(device: &Device, data: &[Vec<f64>; 2]) -> Vec<u64> {
    let mut found = Vec::new();
    // The square of the second scale is subnormal, and is computed on the host.
    for (by, scale) in [(&data[0], 0.3), (&data[0], 1e-160), (&data[1], 0.3)] {
        let mut x = data[1].clone();
        let mut inputs = advance::Inputs { x: &mut x, by, scale };
        found.extend(bits(&inputs.order0(device).unwrap().value));
        let mut part = inputs.order0_part(device, Reduce::SUM, 0).unwrap().into_inner();
        part.join(inputs.order0_part(device, Reduce::SUM, by.len() as u64).unwrap().into_inner()).unwrap();
        found.extend(bits(&part.finish(2 * by.len() as u64).unwrap().output::<f64>("value").unwrap()));
        advance::row::order0(&mut x[0], by[0], scale).unwrap();
        found.extend(bits(&x));

        let mut merge = Merge::<f64>::new(Reduce::SUM).unwrap();
        by.chunks(100).take(7).for_each(|chunk| merge.push(1, chunk).unwrap());
        found.extend(bits(&merge.finish().unwrap()));
        let model = slow::Bindings { x: Binding::free(0).offset(by), steps: 0 }.model().unwrap();
        found.push(model.order1(device, &[0.0]).unwrap().value.to_bits());

        let offsets: Vec<usize> = (0..=100).collect();
        let x = Binding::sparse(offsets, [0; 100], &data[0][..100], 1, 0).offset(&by[..100]);
        let model = slow::Bindings { x, steps: 2 }.model().unwrap();
        found.extend(bits(&model.order2_sparse(device, &[0.0]).unwrap().hessian.values));
    }
    found
}

#[test]
fn the_callers_mode_changes_no_bit_and_is_kept() {
    let data = data();
    let expected = results(&cpu_with_threads(1), &data);
    for (device, mode) in cpus().iter().cycle().zip(MODES) {
        replace_mode(mode);
        let found = results(device, &data);
        assert_eq!(replace_mode(STANDARD), mode);
        assert!(found == expected, "mode {mode:#x}");
    }
}

#[test]
fn so_does_that_of_a_pools_threads() {
    let data = data();
    let device = cpu_with_threads(3);
    let expected = results(&device, &data);
    let mode = MODES.into_iter().fold(0, |all, mode| all | mode);
    let builder = rayon::ThreadPoolBuilder::new().num_threads(3).start_handler(move |_| _ = replace_mode(mode));
    let pool = builder.build().unwrap();
    assert!(pool.install(|| results(&device, &data)) == expected);
    assert_eq!(pool.broadcast(|_| replace_mode(STANDARD)), [mode; 3]);
}
