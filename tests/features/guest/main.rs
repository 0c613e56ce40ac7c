//! Running within another program: as one part of a whole, under a cancel, in another floating-point mode, and forked.

#[macro_use]
extern crate rowjet_test_support;

mod cancel;
#[cfg(feature = "cuda")]
mod contexts;
#[cfg(target_arch = "x86_64")]
mod floats;
#[cfg(target_os = "linux")]
mod fork;
mod models;
mod reductions;
mod stored;
mod structured;

use std::ops::Range;

use rowjet_runtime::{Error, Part, PartError, Whole};
#[cfg(feature = "cuda")]
use rowjet_test_support::gpu;

rowjet_runtime::include_programs!("guest");

/// Numbers of many sizes, so that a sum in another order has other bits. The files in `stored/` depend on them.
fn numbers(count: usize, seed: u64) -> Vec<f64> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let number = |state: u64| (state as f64 / u64::MAX as f64 - 0.5) * f64::from(1 << ((state >> 20) % 12));
    std::iter::successors(next(&seed), next).take(count).map(number).collect()
}

/// Cuts rows into ranges, of which some are empty and some short.
fn cut(rows: usize, random: &mut fastrand::Rng) -> Vec<Range<usize>> {
    let mut bounds = vec![0, rows];
    for _ in 0..random.usize(..5) {
        let bound = random.usize(..=rows);
        bounds.extend([bound, rows.min(bound + random.usize(..4))]);
    }
    bounds.sort_unstable();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Joins parts two at a time in a random order, and each by way of its bytes.
fn join(mut parts: Vec<Part>, rows: usize, random: &mut fastrand::Rng) -> Whole {
    while parts.len() > 1 {
        random.shuffle(&mut parts);
        let sent = parts.pop().unwrap().to_bytes();
        parts[0].join(Part::from_bytes(&sent).unwrap()).unwrap();
    }
    parts.remove(0).finish(rows as u64).unwrap()
}

#[track_caller]
fn cause<T: std::fmt::Debug>(outcome: Result<T, Error>) -> PartError {
    match outcome {
        Err(Error::Part { cause }) => cause,
        other => panic!("expected an error about parts, and found {other:?}"),
    }
}
