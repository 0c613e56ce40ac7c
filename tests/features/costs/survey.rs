//! Threads follow the lengths of loops, and needs that follow from lengths are known before any row runs.

use rowjet_runtime::__private::{Compiled, Fact};
use rowjet_runtime::model::LEAF_ROWS;
use rowjet_runtime::ndarray::Array2;
use rowjet_runtime::{Binding, Device, Error, Evaluated, Placement};
use rowjet_test_support::cpu_with_threads;

use crate::{iterate, iterate_all, own_polynomial, pairs, polynomial, ragged_polynomial, windows};

const ROWS: usize = 64;
const X: [f64; ROWS] = [0.5; ROWS];
const LONG: usize = 20_000;

/// A call has one thread if its loop is short, and both if it is long.
#[track_caller]
fn threads_follow<T>(long: usize, call: impl Fn(&Device, usize) -> Result<Evaluated<T>, Error>) {
    let device = cpu_with_threads(2);
    let threads = |length| match call(&device, length).unwrap().placement() {
        Placement::Cpu { threads, .. } => threads,
        other => panic!("it ran on {other}"),
    };
    assert_eq!([threads(2), threads(long)], [1, 2]);
}

#[test]
fn threads_follow_the_length_of_a_loop() {
    threads_follow(LONG, |device, steps| iterate_all::Inputs { x: &X, steps: steps as u32 }.order0(device));
    threads_follow(LONG, |device, steps| iterate::Inputs { x: &X, steps: steps as u32 }.order0(device));
    threads_follow(LONG, |device, len| polynomial::Inputs { x: &X, coefficients: &vec![1.0; len] }.order0(device));
    threads_follow(LONG, |device, len| {
        own_polynomial::Inputs { x: &X, coefficients: &Array2::<f64>::ones((ROWS, len)) }.order0(device)
    });
    threads_follow(LONG, |device, len| {
        let offsets: Vec<usize> = (0..=ROWS).map(|row| row * len).collect();
        let coefficients = vec![1.0; ROWS * len];
        ragged_polynomial::Inputs { x: &X, coefficients: &coefficients, coefficients_offsets: &offsets }.order0(device)
    });
}

#[test]
fn rows_are_sampled_from_the_whole_batch() {
    threads_follow(LONG, |device, long| {
        let steps: Vec<u32> = (0..ROWS).map(|row| if row < ROWS / 2 { 0 } else { long as u32 }).collect();
        iterate::Inputs { x: &X, steps: &steps }.order0(device)
    });
}

#[test]
fn a_model_is_surveyed_too() {
    threads_follow(1000, |device, steps| {
        let steps = vec![steps as u32; 2 * LEAF_ROWS];
        iterate::Bindings { x: Binding::free(0), steps: &steps }.model()?.order0(device, &[0.5])
    });
}

/// The cost and the needs that a kernel guesses from the length of its one table.
fn guesses<K: Compiled>(length: u64) -> Vec<u64> {
    let kernel = K::kernel();
    let survey = kernel.survey.unwrap();
    assert!(matches!(survey.facts, [Fact::Length(_)]), "{:?}", survey.facts);
    let mut guesses = vec![0; 1 + kernel.signature.extents.len()];
    (survey.guess)(&[length], &mut guesses);
    guesses
}

#[test]
fn the_cost_of_a_triangle_of_loops_is_quadratic() {
    let [small, large] = [1_000, 10_000].map(|length| guesses::<pairs::kernels::order0::Code>(length)[0]);
    assert!((500_000..10_000_000).contains(&small), "{small}");
    assert!((95 * small..=100 * small).contains(&large), "{small} and {large}");
}

#[test]
fn a_need_that_follows_from_a_length_is_exact() {
    for length in [1, 2, 3, 4, 5, 6, 1000, 1_000_001] {
        let needs = &guesses::<windows::kernels::order0::Code>(length)[1..];
        assert_eq!(needs.iter().max(), Some(&(3 * (length - 1) + 5)), "{length}");
    }
}
