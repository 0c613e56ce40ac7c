//! What derivatives through loops cost: `cargo bench -p rowjet-test-features --bench gradients [gpu cpu hessians growth]`.
//!
//! The peer is `benches/peers/gradients_jax.py`. It makes the same inputs, and both check their results against
//! `benches/peers/gradients_sums.txt`. The other gradients are checked against a central difference.

mod cases;
#[allow(dead_code)]
#[path = "../../../benches/support/mod.rs"]
mod support;

mod programs {
    rowjet_runtime::include_programs!("benchmark");
}

use std::process::Command;
use std::time::Instant;

use cases::{Case, Total};
use rowjet_runtime::{Device, Error, Policy};
use support::{median, medians, report, wanted};

/// Each case's name, and then its value and the sum of the absolute values of its highest derivatives.
const SUMS: &str = include_str!("../../../benches/peers/gradients_sums.txt");

/// A case with one of its sizes multiplied by a factor.
type Scaled = fn(usize) -> Case;

/// The sizes that grow.
const GROWING: [(&str, Scaled); 3] = [
    ("parameters", |factor| cases::long_logistic(cases::series(128, 10_000 * factor))),
    ("steps", |factor| cases::filter(cases::series(4096, 100 * factor))),
    ("rows", |factor| cases::filter(cases::series(4096 * factor, 100))),
];

/// A process keeps memory from one call to the next, so each peak is measured in a new one. This variable tells it which,
/// as in `steps 10`.
const PEAK_OF: &str = "GRADIENTS_PEAK_OF";

fn main() -> Result<(), Error> {
    let one_thread = Device::builder().policy(Policy::Off).threads(1).build()?;
    if let Ok(which) = std::env::var(PEAK_OF) {
        print_peak_bytes(&one_thread, &which);
        return Ok(());
    }
    if wanted("gpu") {
        match Device::new(Policy::Required) {
            Ok(gpu) => on_the_gpu(&gpu)?,
            Err(error) => eprintln!("skipping the gpu: {error}"),
        }
    }
    let cpu = Device::new(Policy::Off)?;
    if wanted("cpu") {
        on_the_cpu(&cpu);
    }
    if wanted("hessians") {
        for case in [cases::hmm(1000, 100), cases::kalman(1000, 100)] {
            check_against_the_peer(&case, &measure(&cpu, &case));
        }
    }
    if wanted("growth") {
        GROWING.into_iter().for_each(|(size, case)| growth(&one_thread, size, case));
    }
    Ok(())
}

fn on_the_gpu(gpu: &Device) -> Result<(), Error> {
    let filter = cases::filter(gpu.upload_columns(&cases::series(1 << 18, 100), 1)?);
    let mixture = cases::mixture(gpu.upload_columns(&cases::points(1 << 22), 1)?);
    for case in [filter, mixture] {
        check_against_the_peer(&case, &measure(gpu, &case));
    }
    let rows = 1 << 24;
    let factor = |levels| Ok::<_, Error>(cases::factor(gpu.upload(&cases::levels(rows, levels))?, rows, levels));
    let logistic = cases::long_logistic(gpu.upload_columns(&cases::series(1 << 18, 1000), 1)?);
    for case in [logistic, factor(100)?, factor(100_000)?] {
        check_against_a_difference(gpu, &case, &measure(gpu, &case));
    }
    Ok(())
}

fn on_the_cpu(cpu: &Device) {
    for case in [cases::filter(cases::series(4096, 100)), cases::mixture(cases::points(1 << 16))] {
        check_against_the_peer(&case, &measure(cpu, &case));
    }
    // Each is made when its turn comes, since some take hundreds of megabytes.
    let others: [fn() -> Case; 7] = [
        || cases::stencil(16_384),
        || cases::long_stencil(16, 100_000),
        || cases::logistic(cases::series(100_000, 100)),
        || cases::long_logistic(cases::series(128, 100_000)),
        || cases::factor(cases::levels(1_000_000, 100_000), 1_000_000, 100_000),
        || cases::cholesky(4096),
        || cases::long_cholesky(16, 300),
    ];
    for case in others.into_iter().map(|make| make()) {
        check_against_a_difference(cpu, &case, &measure(cpu, &case));
    }
}

/// Reports the times of a case's value and derivatives, and gives the derivatives.
fn measure(device: &Device, case: &Case) -> Total {
    let start = Instant::now();
    let total = case.derivatives(device);
    let first_call = start.elapsed().as_secs_f64();

    let mut value = || assert_eq!((case.value)(device, &case.parameters), total.value);
    let [value, derivatives] = medians([&mut value, &mut || drop(case.derivatives(device))]);
    let name = format!("{}, {}", case.name, total.placement);
    let order = format!("order{}", case.order);
    report(format_args!("{name}, order0"), 1e3 * value, "ms");
    report(format_args!("{name}, {order}"), 1e3 * derivatives, "ms");
    report(format_args!("{name}, {order} over order0"), derivatives / value, "times");
    report(format_args!("{name}, first {order}"), 1e3 * first_call, "ms");
    total
}

/// Reports how a gradient's time and memory grow when one size is ten times as great.
fn growth(device: &Device, size: &str, case: Scaled) {
    let peak_bytes = |factor: usize| -> f64 {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.env(PEAK_OF, format!("{size} {factor}")).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().parse().expect("the child prints its peak")
    };
    let time = |case: &Case| median(|| drop(case.derivatives(device)));
    let small = case(1);
    let name = format!("{}, with ten times the {size}", small.name);
    report(format_args!("{name}, memory"), peak_bytes(10) / peak_bytes(1), "times");
    report(format_args!("{name}, time"), time(&case(10)) / time(&small), "times");
}

/// Prints the most memory that one gradient allocates.
fn print_peak_bytes(device: &Device, which: &str) {
    let (size, factor) = which.split_once(' ').expect("a size and a factor");
    let (_, case) = GROWING.into_iter().find(|&(name, _)| name == size).expect("a size that grows");
    let case = case(factor.parse().expect("a factor"));
    println!("{}", allocation_counter::measure(|| drop(case.derivatives(device))).bytes_max);
}

fn check_against_the_peer(case: &Case, total: &Total) {
    let line = SUMS.lines().find_map(|line| line.strip_prefix(&format!("{}\t", case.name))).expect("the case has sums");
    let found = [total.value, total.derivatives.abs().sum()];
    for (found, expected) in found.into_iter().zip(line.split('\t').map(|sum| sum.parse::<f64>().unwrap())) {
        assert!((found / expected - 1.0).abs() < 1e-10, "{}: {found} should be {expected}", case.name);
    }
}

/// The sum of a gradient is the slope as all the parameters move together.
fn check_against_a_difference(device: &Device, case: &Case, total: &Total) {
    const STEP: f64 = 1e-6;
    let value = |step: f64| (case.value)(device, &(&case.parameters + step));
    let expected = (value(STEP) - value(-STEP)) / (2.0 * STEP);
    let found = total.derivatives.sum();
    assert!((found - expected).abs() < 1e-5 * total.derivatives.abs().sum(), "{}: {found}, not {expected}", case.name);
}
