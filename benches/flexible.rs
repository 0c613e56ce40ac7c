//! The flexible survival row, with 10 coefficients in each spline. `peers/flexible_jax.py` is the same row in JAX.
//!
//! The parts are `cpu` and `gpu`; name one to run it alone. Both check their results against `peers/flexible_means.txt`.

#[path = "support/splines.rs"]
mod splines;
mod support;

use std::error::Error;
use std::time::Instant;

use rowjet::cells::{Index, Subjects};
use rowjet::flexible_survival::{Order0, Order1, Order2};
use rowjet::ndarray::{Array1, ArrayD};
use rowjet::{Device, Policy};
use splines::{FUNCTIONS, b_splines};
use support::{median, medians, report, wanted};

/// The distinct subjects, which a larger batch repeats.
const SUBJECTS: usize = 256;
const GPU_ROWS: usize = 1 << 15;

/// For the value, the gradient and the Hessian, the mean over the rows of the sum of its entries' magnitudes.
const MEANS: &str = include_str!("peers/flexible_means.txt");

type Column = Array1<f64>;
type Cohort = Subjects<Column, Column, Column, Column, Column, Column, f64, Column, Column>;

fn main() -> Result<(), Box<dyn Error>> {
    let index = Index::new(0.7, Some(&b_splines(-2.0, 0.6, false)), Some(&b_splines(-2.5, 0.7, false)))?;
    if wanted("cpu") {
        on_one_core(&index)?;
    }
    if wanted("gpu") {
        on_the_gpu(&index)?;
    }
    Ok(())
}

/// Subjects spread evenly over ordinary ranges, by a formula that the peer shares. A third of them are events.
fn cohort(rows: usize) -> Cohort {
    let subjects = Array1::from_shape_fn(rows, |row| row % SUBJECTS);
    let column = |prime: f64, low: f64, high: f64| {
        subjects.mapv(|subject| low + (high - low) * ((subject + 1) as f64 * prime.sqrt()).fract())
    };
    let coefficients = |first: usize| Array1::from_shape_fn(FUNCTIONS, |k| 0.2 * ((first + k) as f64).sin());
    Subjects {
        q0: column(2.0, -2.0, 0.0),
        q1: column(2.0, -2.0, 0.0) + column(3.0, 0.2, 2.0),
        qd: column(5.0, 0.5, 1.5),
        b: column(7.0, 0.3, 1.5) * subjects.mapv(|subject| if subject % 4 == 0 { -1.0 } else { 1.0 }),
        h: coefficients(1),
        w: coefficients(1 + FUNCTIONS),
        weight: 1.0,
        event: subjects.mapv(|subject| f64::from(subject % 3 == 0)),
        z: column(11.0, -2.0, 2.0),
    }
}

fn on_one_core(index: &Index) -> Result<(), Box<dyn Error>> {
    let device = Device::builder().policy(Policy::Off).threads(1).build()?;
    let inputs = index.survival(cohort(SUBJECTS))?;
    let mut value = inputs.order0(&device)?.into_inner();
    let mut gradient = inputs.order1(&device)?.into_inner();
    let mut hessian = inputs.order2(&device)?.into_inner();
    check(&value, &gradient, &hessian);
    let seconds = medians([
        &mut || _ = inputs.order0_into(&device, &mut value).unwrap(),
        &mut || _ = inputs.order1_into(&device, &mut gradient).unwrap(),
        &mut || _ = inputs.order2_into(&device, &mut hessian).unwrap(),
    ]);
    report_rates("one core", SUBJECTS, seconds);
    Ok(())
}

fn on_the_gpu(index: &Index) -> Result<(), Box<dyn Error>> {
    let device = Device::new(Policy::Required)?;
    let host = cohort(GPU_ROWS);
    let inputs = index.survival(Subjects {
        q0: device.upload(&host.q0)?,
        q1: device.upload(&host.q1)?,
        qd: device.upload(&host.qd)?,
        b: device.upload(&host.b)?,
        h: device.upload(&host.h)?,
        w: device.upload(&host.w)?,
        weight: host.weight,
        event: device.upload(&host.event)?,
        z: device.upload(&host.z)?,
    })?;
    let mut value = Order0::resident(&device, &[GPU_ROWS])?;
    let mut gradient = Order1::resident(&device, &[GPU_ROWS], FUNCTIONS, FUNCTIONS)?;
    let mut hessian = Order2::resident(&device, &[GPU_ROWS], FUNCTIONS, FUNCTIONS)?;
    first_call("value", || inputs.order0_into(&device, &mut value))?;
    first_call("gradient", || inputs.order1_into(&device, &mut gradient))?;
    let value_seconds = median(|| _ = inputs.order0_into(&device, &mut value).unwrap());
    let gradient_seconds = median(|| _ = inputs.order1_into(&device, &mut gradient).unwrap());
    report_rates("the GPU", GPU_ROWS, [value_seconds, gradient_seconds]);

    // A Hessian of so many rows takes seconds, so it is timed once.
    first_call("Hessian", || inputs.order2_into(&device, &mut hessian))?;
    let start = Instant::now();
    inputs.order2_into(&device, &mut hessian)?;
    report("Hessian, the GPU", GPU_ROWS as f64 / start.elapsed().as_secs_f64(), "rows/s");
    check(&value.to_host()?, &gradient.to_host()?, &hessian.to_host()?);
    Ok(())
}

/// Reports the time of a call that compiles its kernel, unless that is cached.
fn first_call<T>(kernel: &str, call: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = call();
    report(format!("{kernel}, the GPU, first call"), start.elapsed().as_secs_f64(), "s");
    result
}

fn report_rates<const KERNELS: usize>(device: &str, rows: usize, seconds: [f64; KERNELS]) {
    for (kernel, seconds) in ["value", "gradient", "Hessian"].into_iter().zip(seconds) {
        report(format!("{kernel}, {device}"), rows as f64 / seconds, "rows/s");
    }
    report(format!("gradient over value, {device}"), seconds[1] / seconds[0], "times");
}

fn check(zeroth: &Order0, first: &Order1, second: &Order2) {
    let size = |blocks: &[&ArrayD<f64>]| blocks.iter().copied().flatten().map(|entry| entry.abs()).sum::<f64>();
    #[rustfmt::skip]
    let gradient = size(&[
        &first.gradient_q0, &first.gradient_q1, &first.gradient_qd, &first.gradient_b, &first.gradient_h, &first.gradient_w,
    ]);
    #[rustfmt::skip]
    let diagonal = size(&[
        &second.hessian_q0_q0, &second.hessian_q1_q1, &second.hessian_qd_qd, &second.hessian_b_b, &second.hessian_h_h,
        &second.hessian_w_w,
    ]);
    #[rustfmt::skip]
    let above = size(&[
        &second.hessian_q0_q1, &second.hessian_q0_qd, &second.hessian_q0_b, &second.hessian_q0_h, &second.hessian_q0_w,
        &second.hessian_q1_qd, &second.hessian_q1_b, &second.hessian_q1_h, &second.hessian_q1_w,
        &second.hessian_qd_b, &second.hessian_qd_h, &second.hessian_qd_w,
        &second.hessian_b_h, &second.hessian_b_w,
        &second.hessian_h_w,
    ]);
    let found = [size(&[&zeroth.value]), gradient, diagonal + 2.0 * above].map(|sum| sum / zeroth.value.len() as f64);
    let expected: Vec<f64> = MEANS.lines().map(|line| line.parse().unwrap()).collect();
    let agree = (0..found.len()).all(|order| (found[order] / expected[order] - 1.0).abs() < 1e-12);
    assert!(agree, "the means are {found:?}, and should be {expected:?}");
}
