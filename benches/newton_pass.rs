//! The passes of a Weibull regression: `cargo bench --bench newton_pass [gpu streamed cpu]`.
//!
//! The peer is `benches/peers/newton_jax.py`. It makes the same inputs, and both check their results against
//! `benches/peers/newton_sums.txt`.

#[allow(dead_code)]
mod support;

use std::time::Instant;

use rayon::prelude::*;
use rowjet::ndarray::{Array1, ArrayView2};
use rowjet::runtime::{Binding, Input, Model};
use rowjet::{Device, Error, Policy, weibull};
use support::{median, medians, report, wanted};

/// Numbers in the design matrix on the GPU.
const NUMBERS: usize = 1 << 28;

/// Rows, columns, the loss, and the sums of the absolute values in the gradient, the Hessian and its product.
const SUMS: &str = include_str!("peers/newton_sums.txt");

fn main() -> Result<(), Error> {
    if wanted("gpu") || wanted("streamed") {
        match Device::new(Policy::Required) {
            Ok(gpu) => on_the_gpu(&gpu)?,
            Err(error) => eprintln!("skipping the gpu: {error}"),
        }
    }
    if wanted("cpu") {
        let cpu = Device::new(Policy::Off)?;
        let x = uniform(0, 160_000_000);
        for (rows, width) in [(1_000_000, 16), (1_000_000, 17), (10_000_000, 16), (100_000, 128), (25_000, 512)] {
            let (x, [log_time, event]) = (matrix(&x, rows, width), response(rows));
            measure("row-major", &cpu, &model(x, width, &log_time, &event)?)?;
            if rows <= 1_000_000 {
                let by_column = x.t().as_standard_layout().into_owned();
                measure("column-major", &cpu, &model(by_column.t(), width, &log_time, &event)?)?;
            }
        }
    }
    Ok(())
}

fn on_the_gpu(gpu: &Device) -> Result<(), Error> {
    let numbers = uniform(0, NUMBERS);
    for width in [16, 32, 128, 512] {
        let rows = NUMBERS / width;
        let (x, [log_time, event]) = (matrix(&numbers, rows, width), response(rows));
        if wanted("gpu") {
            let log_time = gpu.upload(&log_time)?;
            let event = gpu.upload(&event)?;
            measure("resident row-major", gpu, &model(gpu.upload(&x)?, width, &log_time, &event)?)?;
            measure("resident column-major", gpu, &model(gpu.upload_columns(&x, 1)?, width, &log_time, &event)?)?;
        }
        if wanted("streamed") && width <= 128 {
            let (model, [at, _]) = (model(x, width, &log_time, &event)?, point(width));
            let cpu = Device::new(Policy::Off)?;
            let auto = Device::new(Policy::Auto)?;
            let model = &model;
            let at = &at;
            let [mut a, mut b, mut c] =
                [gpu, &cpu, &auto].map(|device| move || drop(model.order2(device, at).unwrap()));
            for (policy, time) in ["Required", "Off", "Auto"].into_iter().zip(medians([&mut a, &mut b, &mut c])) {
                report(format_args!("{rows} x {width} on the host, order2, {policy}"), 1e3 * time, "ms");
            }
        }
    }
    Ok(())
}

fn model<'a>(
    x: impl Input<f64> + Send + Sync + 'a,
    width: usize,
    log_time: &'a (impl Input<f64> + Sync),
    event: &'a (impl Input<f64> + Sync),
) -> Result<Model<'a>, Error> {
    weibull::Bindings { eta: Binding::linear(x, 0), log_scale: Binding::free(width), log_time, event }.model()
}

fn measure(layout: &str, device: &Device, model: &Model<'_>) -> Result<(), Error> {
    let rows = model.rows();
    let width = model.coefficients() - 1;
    let ([at, u], start) = (point(width), Instant::now());
    let whole = model.order2(device, &at)?;
    let first_call = start.elapsed().as_secs_f64();
    let product = model.hessian_vector(device, &at, &u)?.into_inner().product;
    let found = [whole.value, whole.gradient.abs().sum(), whole.hessian.abs().sum(), product.abs().sum()];
    let line = SUMS.lines().find_map(|line| line.strip_prefix(&format!("{rows} {width} "))).expect("the case has sums");
    for (found, expected) in found.into_iter().zip(line.split(' ').map(|sum| sum.parse::<f64>().unwrap())) {
        assert!((found / expected - 1.0).abs() < 1e-10, "{rows} x {width}: {found} should be {expected}");
    }

    let case = format!("{rows} x {width}, {layout}, {}", whole.placement());
    let time = |name: &str, call: &dyn Fn()| report(format_args!("{case}, {name}"), 1e3 * median(call), "ms");
    time("order2", &|| drop(model.order2(device, &at).unwrap()));
    time("order1", &|| drop(model.order1(device, &at).unwrap()));
    time("order0", &|| assert_eq!(model.order0(device, &at).unwrap().value, whole.value));
    time("hessian_vector", &|| drop(model.hessian_vector(device, &at, &u).unwrap()));
    report(format_args!("{case}, first order2"), 1e3 * first_call, "ms");
    Ok(())
}

fn matrix(numbers: &[f64], rows: usize, width: usize) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((rows, width), &numbers[..rows * width]).unwrap()
}

/// The log times, and the events: two rows in three.
fn response(rows: usize) -> [Vec<f64>; 2] {
    [uniform(1, rows), (0..rows).map(|row| f64::from(row % 3 != 0)).collect()]
}

/// The coefficients, with the log scale last, and a direction.
fn point(width: usize) -> [Array1<f64>; 2] {
    [Array1::from(uniform(2, width + 1)) / (width as f64).sqrt(), Array1::from(uniform(3, width + 1))]
}

/// Numbers between -1 and 1, each a hash of its stream and its position.
fn uniform(stream: u64, len: usize) -> Vec<f64> {
    let number = |position: usize| {
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mix(mix(mix((stream << 40) + position as u64 + 1))) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
    };
    (0..len).into_par_iter().map(number).collect()
}
