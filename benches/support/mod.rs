//! Timing and reporting, alike in every benchmark. `benches/peers/figures.py` is the same for the Python peers.
//!
//! Scripts read what [`report`] prints, so a figure's name says the case and who ran it, and is unique in its benchmark.

use std::time::Instant;

/// Median seconds of 9 calls, after one to warm up.
pub fn median(mut call: impl FnMut()) -> f64 {
    medians([&mut call])[0]
}

/// The same for several calls, taken in turn so that a change in the machine's load falls on all alike.
pub fn medians<const N: usize>(mut calls: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut time = |position: usize| {
        let start = Instant::now();
        calls[position]();
        start.elapsed().as_secs_f64()
    };
    let rounds: Vec<[f64; N]> = (0..10).map(|_| std::array::from_fn(&mut time)).skip(1).collect();
    std::array::from_fn(|position| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[position]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

/// Prints one figure as `name<TAB>value<TAB>unit`.
pub fn report(name: impl std::fmt::Display, value: f64, unit: &str) {
    println!("{name}\t{value:.3}\t{unit}");
}

/// Whether the command line asks for a part of the benchmark: it does if it names none.
pub fn wanted(part: &str) -> bool {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    named.is_empty() || named.iter().any(|name| name == part)
}
