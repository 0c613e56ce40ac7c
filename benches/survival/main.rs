//! The survival row's value, gradient and Hessian: `cargo bench --bench survival [cpu threads gpu host first]`.
//!
//! `benches/peers/survival_torch.py` is the peer on the GPU.

#[path = "../../examples/survival/cohort.rs"]
#[allow(dead_code)]
mod cohort;
mod scalar;
#[path = "../support/mod.rs"]
mod support;

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use cohort::{Cohort, SCALE};
use rowjet::marginal_slope::{self, Order2};
use rowjet::runtime::{CpuPath, DeviceBuilder, KernelFormat};
use rowjet::{Device, Policy};
use support::{median, medians, report, wanted};

/// Set in the child process that times a first call.
const CHILD: &str = "ROWJET_BENCH_FIRST_CALL";

fn main() {
    if std::env::var_os(CHILD).is_some() {
        return first_call();
    }
    let has_gpu = Device::new(Policy::Required).inspect_err(|error| eprintln!("skipping the GPU: {error}")).is_ok();
    let parts: [(&str, bool, fn()); 5] = [
        ("cpu", true, one_core),
        ("threads", true, threads),
        ("gpu", has_gpu, resident),
        ("host", has_gpu, host),
        ("first", has_gpu, first_calls),
    ];
    parts.into_iter().filter(|&(name, possible, _)| possible && wanted(name)).for_each(|(.., run)| run());
}

fn cpu(threads: usize) -> DeviceBuilder {
    Device::builder().policy(Policy::Off).threads(threads)
}

/// Calls with host data, repeated to about four million rows so that waking threads does not show.
fn calls(cohort: &Cohort, device: DeviceBuilder) -> impl FnMut() {
    let device = device.build().unwrap();
    let mut out = Order2::zeros(&[cohort.len()]).unwrap();
    move || (0..repeats(cohort)).for_each(|_| _ = cohort.inputs().order2_into(&device, black_box(&mut out)).unwrap())
}

fn repeats(cohort: &Cohort) -> usize {
    4_000_000usize.div_ceil(cohort.len())
}

fn per_row(cohort: &Cohort, seconds: f64) -> f64 {
    seconds * 1e9 / (repeats(cohort) * cohort.len()) as f64
}

fn one_core() {
    for rows in [4096, 1_000_000] {
        let cohort = Cohort::simulate(rows);
        let mut theirs = vec![[0.0; 11]; rows];
        for &path in CpuPath::available().iter().filter(|&&path| path != CpuPath::Portable || path == CpuPath::best()) {
            let mut peer = || {
                for _ in 0..repeats(&cohort) {
                    for (row, out) in black_box(&mut theirs).iter_mut().enumerate() {
                        *out = scalar::row(cohort.0.each_ref().map(|column| column[row]), SCALE);
                    }
                }
            };
            let [peer, ours] = medians([&mut peer, &mut calls(&cohort, cpu(1).cpu_path(path))]);
            report(format_args!("{rows} rows, one core, scalar libm"), per_row(&cohort, peer), "ns/row");
            report(format_args!("{rows} rows, one core, {path}"), per_row(&cohort, ours), "ns/row");
            report(format_args!("{rows} rows, one core, {path} over scalar libm"), peer / ours, "x");
        }
        let ours = cohort.inputs().order2(&cpu(1).build().unwrap()).unwrap();
        for (row, theirs) in theirs.iter().enumerate() {
            let ours = [ours.value[row]]
                .into_iter()
                .chain((0..4).map(|k| ours.gradient[[row, k]]))
                .chain((0..6).map(|k| ours.hessian[[row, k]]));
            assert!(
                ours.zip(theirs).all(|(a, b)| (a - b).abs() < 1e-11 * (1.0 + b.abs())),
                "the peer computes the same"
            );
        }
    }
}

fn threads() {
    let most = Device::new(Policy::Off).unwrap().threads();
    for &path in CpuPath::available().iter().filter(|&&path| path != CpuPath::Portable) {
        for count in (1..=most.next_power_of_two().ilog2()).map(|doublings| most.min(1 << doublings)) {
            // 4,096 rows for each thread fit in its own cache.
            for (place, alone, together) in [("in cache", 4096, 4096 * count), ("10^6 rows", 1_000_000, 1_000_000)] {
                let alone = Cohort::simulate(alone);
                let together = Cohort::simulate(together);
                let mut one = calls(&alone, cpu(1).cpu_path(path));
                let [one, many] = medians([&mut one, &mut calls(&together, cpu(count).cpu_path(path))]);
                let one = per_row(&alone, one);
                let many = per_row(&together, many);
                report(format_args!("{place}, {path}, {count} threads"), many, "ns/row");
                report(format_args!("{place}, {path}, {count} threads over one"), one / many, "x");
            }
        }
        // What the machine itself allows: as many separate one-thread loops, with nothing shared.
        let cohorts: Vec<Cohort> = (0..most).map(|_| Cohort::simulate(4096)).collect();
        let alone = |cohort| median(calls(cohort, cpu(1).cpu_path(path)));
        let one = alone(&cohorts[0]);
        let rates = std::thread::scope(|scope| {
            let threads: Vec<_> = cohorts.iter().map(|cohort| scope.spawn(move || alone(cohort))).collect();
            threads.into_iter().map(|thread| one / thread.join().unwrap()).sum()
        });
        report(format_args!("{path}, {most} independent loops over one"), rates, "x");
    }
}

fn gpu() -> DeviceBuilder {
    Device::builder().policy(Policy::Required)
}

fn resident() {
    const ROWS: usize = 1 << 24;
    let cohort = Cohort::simulate(ROWS);
    for format in [KernelFormat::Cuda, KernelFormat::Ptx] {
        let device = gpu().kernel_format(format).build().unwrap();
        let cohort = cohort.upload(&device).unwrap();
        let mut out = Order2::resident(&device, &[ROWS]).unwrap();
        if let Err(error) = cohort.inputs().order2_into(&device, &mut out) {
            eprintln!("skipping {format}: {error}");
            continue;
        }
        let seconds = median(|| _ = cohort.inputs().order2_into(&device, &mut out).unwrap());
        report(format_args!("2^24 resident rows, {format}"), seconds * 1e3, "ms");
        report(
            format_args!("2^24 resident rows, {format}, memory traffic"),
            (ROWS * (8 + 11) * 8) as f64 / seconds / 1e9,
            "GB/s",
        );
    }
}

fn host() {
    for threads in [2, Device::new(Policy::Off).unwrap().threads()] {
        for rows in [4096, 65_536, 1 << 22] {
            let cohort = Cohort::simulate(rows);
            let time = |policy| per_row(&cohort, median(calls(&cohort, cpu(threads).policy(policy))));
            let [on_cpu, on_gpu, auto] = [Policy::Off, Policy::Required, Policy::Auto].map(time);
            report(format_args!("{rows} host rows, {threads} threads, CPU"), on_cpu, "ns/row");
            report(format_args!("{rows} host rows, {threads} threads, GPU"), on_gpu, "ns/row");
            report(
                format_args!("{rows} host rows, {threads} threads, Auto over the better"),
                auto / on_cpu.min(on_gpu),
                "x",
            );
        }
    }
}

/// Each first call is in a process of its own, with a cache that starts empty.
fn first_calls() {
    for format in ["cuda", "ptx"] {
        let cache = tempfile::tempdir().unwrap();
        for state in ["cold", "cached"] {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.env(CHILD, "1").env("ROWJET_KERNEL_FORMAT", format);
            let output =
                child.env("ROWJET_CACHE_DIR", cache.path()).env("CUDA_CACHE_PATH", cache.path()).output().unwrap();
            match String::from_utf8_lossy(&output.stdout).trim().parse() {
                Ok(milliseconds) => report(format_args!("first call, {format}, {state}"), milliseconds, "ms"),
                Err(_) => eprintln!("skipping {format}: {}", String::from_utf8_lossy(&output.stderr)),
            }
        }
    }
}

fn first_call() {
    let device = gpu().build().unwrap();
    let cohort = Cohort::simulate(4096).upload(&device).unwrap();
    let mut out = Order2::resident(&device, &[4096]).unwrap();
    let start = Instant::now();
    cohort.inputs().order2_into(&device, &mut out).unwrap();
    println!("{}", start.elapsed().as_secs_f64() * 1e3);
}
