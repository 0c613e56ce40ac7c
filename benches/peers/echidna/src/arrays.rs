//! Laplacians of programs with a local array of 10,000 numbers, in µs for each seeded direction.
//!
//! On the CPU the diffusion is also timed in echidna. Arguments choose among `cpu` and `gpu`.

#[path = "../../../support/mod.rs"]
mod support;

use std::error::Error;

use echidna::{BReverse, stde};
use rowjet_runtime::ndarray::Array2;
use rowjet_runtime::{Device, Directions, Policy};
use support::{median, report, wanted};

rowjet_runtime::include_programs!();

const VARIABLES: usize = 10_000;
const STEPS: u32 = 10;
const CPU_DIRECTIONS: usize = 512;
const GPU_DIRECTIONS: usize = 1 << 17;

fn main() -> Result<(), Box<dyn Error>> {
    let x: Vec<f64> = (0..VARIABLES).map(|j| 0.9 * (j as f64).sin()).collect();
    if wanted("cpu") {
        let one = Device::builder().policy(Policy::Off).threads(1).build()?;
        beside_echidna(&one, &x);
        time("cpu, 1 thread", &one, &x, CPU_DIRECTIONS);
    }
    if wanted("gpu") {
        match Device::new(Policy::Required) {
            Ok(gpu) => time("gpu", &gpu, &x, GPU_DIRECTIONS),
            Err(error) => eprintln!("passing over the GPU: {error}"),
        }
    }
    Ok(())
}

fn per_direction(name: &str, count: usize, mut estimate: impl FnMut() -> f64) -> f64 {
    let mut got = 0.0;
    report(name, 1e6 * median(|| got = estimate()) / count as f64, "µs");
    got
}

fn time(place: &str, device: &Device, x: &[f64], count: usize) {
    let v = &Directions::rademacher(1, count);
    let time = |name, estimate: &dyn Fn() -> f64| per_direction(&format!("{name}, {place}"), count, estimate);
    time("diffusion", &|| diffusion::Inputs { x, steps: STEPS }.laplacian(device, v).unwrap().estimate);
    let stored = time("stored", &|| stored::Inputs { x }.laplacian(device, v).unwrap().estimate);
    let recomputed = time("recomputed", &|| recomputed::Inputs { x }.laplacian(device, v).unwrap().estimate);
    assert!((stored - recomputed).abs() <= 1e-12 * stored.abs(), "{stored} against {recomputed}");
}

fn beside_echidna(device: &Device, x: &[f64]) {
    const COUNT: usize = 32;
    let function = |x: &[BReverse<f64>]| {
        let mut u = x.to_vec();
        let constant = BReverse::constant;
        for _ in 0..STEPS {
            let mut left = u[0];
            for i in 1..VARIABLES - 1 {
                let here = u[i];
                u[i] = here + constant(0.2) * (left - constant(2.0) * here + u[i + 1]) * (constant(1.0) + here * here);
                left = here;
            }
        }
        u.iter().map(|&u| u * u).reduce(|sum, square| sum + square).unwrap()
    };
    let (mut tape, _) = echidna::record(function, x);
    tape.optimize();
    let signs = Array2::from_shape_fn((COUNT, VARIABLES), |(k, j)| (((k + 1) * j * j) as f64).cos().signum());
    let rows: Vec<&[f64]> = signs.as_slice().unwrap().chunks(VARIABLES).collect();
    let want = per_direction("diffusion, cpu, echidna", COUNT, || stde::laplacian_with_stats(&tape, x, &rows).estimate);
    let inputs = diffusion::Inputs { x, steps: STEPS };
    let estimate = || inputs.laplacian(device, &Directions::given(&signs)).unwrap().estimate;
    let got = per_direction("diffusion, cpu, given, 1 thread", COUNT, estimate);
    assert!((got - want).abs() <= 1e-11 * want.abs(), "{got} against {want}");
}
