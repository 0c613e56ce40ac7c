//! Flexible cells, with 8 knots in each spline, beside the rate of a plain copy. Counting and scanning are in the time.
//!
//! The parts are `cpu` and `gpu`; name one to run it alone.

#[path = "support/splines.rs"]
mod splines;
mod support;

use rowjet::cells::{Error, Index, Partition, Rows, Slots};
use rowjet::ndarray::{Array1, Array2, s};
use rowjet::runtime::Input;
use rowjet::{Device, Policy};
use splines::{FUNCTIONS, b_splines};
use support::{median, report, wanted};

const ROWS: usize = 1_000_000;
const CELL_BYTES: usize = 18 * 8;

/// The rows of the partition on the CPU: 600 MB of cells.
const CPU_ROWS: usize = 250_000;

/// The rows of the partials: 61 GB of them on a GPU, and 1 GB on the host.
const GPU_PARTIAL_ROWS: usize = 500_000;
const CPU_PARTIAL_ROWS: usize = 8_000;

fn main() -> Result<(), Error> {
    let data = Data::new();
    if wanted("cpu") {
        let all = Device::new(Policy::Off)?;
        on_the_cpu(&data, &Device::builder().policy(Policy::Off).threads(1).build()?)?;
        on_the_cpu(&data, &all)?;
    }
    if wanted("gpu") {
        on_the_gpu(&data, &Device::new(Policy::Required)?)?;
    }
    Ok(())
}

struct Data {
    /// Cubic B-splines, of which four are not zero on each span; and a basis in which all ten are not.
    local: Index,
    dense: Index,
    a: Array1<f64>,
    b: Array1<f64>,
    h: Array2<f64>,
    w: Array2<f64>,
    /// a, b and the coefficients of both splines.
    slots: Slots,
}

impl Data {
    fn new() -> Self {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut uniform = |low: f64, high: f64| low + (high - low) * rng.f64();
        let index = |dense| Index::new(0.7, Some(&b_splines(-2.0, 0.6, dense)), Some(&b_splines(-2.5, 0.7, dense)));
        Self {
            local: index(false).unwrap(),
            dense: index(true).unwrap(),
            a: Array1::from_shape_simple_fn(ROWS, || uniform(-1.0, 1.0)),
            b: Array1::from_shape_simple_fn(ROWS, || uniform(0.3, 1.5).copysign(uniform(-1.0, 1.0))),
            h: Array2::from_shape_simple_fn((ROWS, FUNCTIONS), || uniform(-0.2, 0.2)),
            w: Array2::from_shape_simple_fn((ROWS, FUNCTIONS), || uniform(-0.2, 0.2)),
            slots: Slots::new(2 + 2 * FUNCTIONS, 1).h(2..2 + FUNCTIONS).w(2 + FUNCTIONS..2 + 2 * FUNCTIONS),
        }
    }
}

fn on_the_cpu(data: &Data, device: &Device) -> Result<(), Error> {
    let (Data { local, a, b, h, w, slots, .. }, threads) = (data, device.threads());
    let (a, b) = (a.slice(s![..CPU_ROWS]), b.slice(s![..CPU_ROWS]));
    let (h, w) = (h.slice(s![..CPU_ROWS, ..]), w.slice(s![..CPU_ROWS, ..]));
    let mut out = Partition::zeros(&[CPU_ROWS], CPU_ROWS * local.most_cells())?;
    let (shared_h, shared_w) = (h.row(0), w.row(0));
    let cases: [(&str, &dyn Input<f64>, &dyn Input<f64>); 2] = [("shared", &shared_h, &shared_w), ("per-row", &h, &w)];
    for (name, h, w) in cases {
        let (rows, mut cells) = (Rows::new(a, b).h(h).w(w), 0);
        let seconds = median(|| cells = *local.partition_into(device, &rows, &mut out).unwrap());
        let name = format!("partition, {name} coefficients, CPU, {threads} threads");
        report(&name, seconds * 1e9 / CPU_ROWS as f64, "ns/row");
        report(&name, (cells * CELL_BYTES) as f64 / seconds / 1e9, "GB/s");
    }
    let (a, b) = (a.slice(s![..CPU_PARTIAL_ROWS]), b.slice(s![..CPU_PARTIAL_ROWS]));
    let rows = Rows::new(a, b).h(shared_h).w(shared_w);
    let partition = local.partition(device, &rows)?;
    let mut out = local.partials(device, &rows, &partition, slots)?.into_inner();
    let seconds = median(|| _ = local.partials_into(device, &rows, &partition, slots, &mut out).unwrap());
    let name = format!("partials, 22 parameters, CPU, {threads} threads");
    report(&name, seconds * 1e9 / out.shape()[0] as f64, "ns/cell");
    report(&name, (8 * out.len()) as f64 / seconds / 1e9, "GB/s");
    Ok(())
}

fn on_the_gpu(data: &Data, device: &Device) -> Result<(), Error> {
    let Data { local, dense, slots, .. } = data;
    let copy = copy_rate(device, ROWS * local.most_cells() * CELL_BYTES);
    report("device-to-device copy, read and written", copy, "GB/s");
    let rates = |name: &str, bytes: usize, seconds: f64| {
        report(name, seconds * 1e3, "ms");
        report(name, bytes as f64 / seconds / 1e9, "GB/s");
        report(name, 100.0 * bytes as f64 / seconds / 1e9 / copy, "% of the copy");
    };

    let (a, b) = (device.upload(&data.a)?, device.upload(&data.b)?);
    let shared = (device.upload(&data.h.row(0))?, device.upload(&data.w.row(0))?);
    let columns = (device.upload_columns(&data.h, 1)?, device.upload_columns(&data.w, 1)?);
    let row_major = (device.upload(&data.h)?, device.upload(&data.w)?);
    let mut out = Partition::resident(device, &[ROWS], ROWS * local.most_cells())?;
    for (basis, index) in [("B-splines", local), ("dense basis", dense)] {
        for (name, (h, w)) in [("shared", &shared), ("per-row", &columns), ("row-major per-row", &row_major)] {
            let (rows, mut cells) = (Rows::new(&a, &b).h(h).w(w), 0);
            let seconds = median(|| cells = *index.partition_into(device, &rows, &mut out).unwrap());
            rates(&format!("partition, {basis}, {name} coefficients, GPU"), cells * CELL_BYTES, seconds);
        }
    }

    let (a, b) = (a.view().slice_axis(0, ..GPU_PARTIAL_ROWS)?, b.view().slice_axis(0, ..GPU_PARTIAL_ROWS)?);
    let rows = Rows::new(a, b).h(&shared.0).w(&shared.1);
    let partition = local.partition_resident(device, &rows)?;
    let mut out = local.partials_resident(device, &rows, &partition, slots)?.into_inner();
    let seconds = median(|| _ = local.partials_into(device, &rows, &partition, slots, &mut out).unwrap());
    rates(&format!("partials, 22 parameters, {GPU_PARTIAL_ROWS} rows, GPU"), 8 * out.len(), seconds);
    Ok(())
}

/// The bytes that the driver's own copy reads and writes in a nanosecond.
#[cfg(feature = "cuda")]
fn copy_rate(device: &Device, bytes: usize) -> f64 {
    let stream = device.stream().unwrap();
    let (from, mut to) = (stream.alloc_zeros::<u8>(bytes).unwrap(), stream.alloc_zeros::<u8>(bytes).unwrap());
    2.0 * bytes as f64
        / median(|| stream.memcpy_dtod(&from, &mut to).and_then(|()| stream.synchronize()).unwrap())
        / 1e9
}

#[cfg(not(feature = "cuda"))]
fn copy_rate(_: &Device, _: usize) -> f64 {
    unreachable!("there is no GPU device without the `cuda` feature")
}
