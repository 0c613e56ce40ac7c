//! What only a GPU has: resident data, every way of sharing out the work, and a compiler.

use rowjet_runtime::__private::{Hardware, compile_cuda, pass_modules};
use rowjet_runtime::model::LEAF_ROWS;
use rowjet_runtime::ndarray::{Axis, Slice};
use rowjet_runtime::{Binding, Device, Error, Input, KernelFormat, Model, Policy};

use crate::programs::{choice, entry, weibull};
use crate::reference::{column, events, matrix, passes, point};
use crate::sums::weibull_model;

const HOPPER: Hardware = Hardware { shared_memory: 227 << 10, tensor_cores: true };
const TURING: Hardware = Hardware { shared_memory: 64 << 10, tensor_cores: false };

type Any<'a, T> = &'a (dyn Input<T> + Sync);

fn bind<'a>(x: Any<'a, f64>, width: usize, offset: Any<'a, f64>, event: Any<'a, f64>) -> Model<'a> {
    let eta = Binding::linear(x, 0).offset(offset);
    let log_scale = Binding::free(width);
    weibull::Bindings { eta, log_scale, log_time: 0.25, event }.model().unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn resident_and_mixed_data() {
    let devices = crate::gpus();
    let rows = 17 * LEAF_ROWS + 5;
    let width = 6;
    let gpu = &devices[1];
    let offset = column(rows, 6);
    let event = events(rows);
    let x = matrix(rows, width, 5);
    let padded = |x| gpu.upload(&x).unwrap();
    let by_row = gpu.upload(&x).unwrap();
    let by_column = gpu.upload_columns(&x, 1).unwrap();
    // One number too far for loads of two, and upside down.
    let mut shifted = matrix(rows, width + 2, 1);
    shifted.slice_axis_mut(Axis(1), Slice::from(1..=width)).assign(&x.slice_axis(Axis(0), Slice::new(0, None, -1)));
    let shifted = padded(shifted);
    let shifted = shifted.view().slice_axis(1, Slice::from(1..=width)).unwrap().invert_axis(0).unwrap();
    let own_offset = gpu.upload(&offset).unwrap();
    let own_event = gpu.upload(&event).unwrap();

    let expected = passes(&bind(&x, width, &offset, &event), &devices[0]);
    let cases: [(Any<'_, f64>, Any<'_, f64>, Any<'_, f64>); 5] = [
        (&by_row, &own_offset, &own_event),
        (&by_column, &own_offset, &own_event),
        (&shifted, &own_offset, &event),
        (&by_row, &offset, &own_event),
        (&x, &own_offset, &own_event),
    ];
    for (case, (x, offset, event)) in cases.into_iter().enumerate() {
        let model = bind(x, width, offset, event);
        let [at, _] = point(width + 1);
        assert!(devices[1..].iter().all(|device| passes(&model, device) == expected), "case {case}");
        assert!(model.order0(&Device::new(Policy::Auto).unwrap(), &at).unwrap().placement().is_gpu());
        assert!(matches!(model.order0(&devices[0], &at), Err(Error::NoGpu { .. })));
    }
}

/// A GPU that keeps to plain fused multiply-adds, as those without suitable tensor cores do.
fn plain_gpu() -> Device {
    Device::builder().policy(Policy::Required).__without_tensor_cores().build().unwrap()
}

/// Each edge of a tile, and a leaf that takes several blocks.
#[test]
#[ignore = "needs a GPU"]
fn widths() {
    let devices = crate::gpus();
    let plain = plain_gpu();
    for (width, rows) in [(1, 2100), (16, 4200), (33, 1100), (221, 70)] {
        let x = matrix(rows, width, 5);
        let model = weibull_model(x.view());
        let [at, u] = point(width + 1);
        let order2 = |device| model.order2(device, &at).unwrap().into_inner();
        assert!(order2(&devices[1]) == order2(&devices[0]) && order2(&plain) == order2(&devices[0]), "{width}");
        if width > 100 {
            let product = |device| model.hessian_vector(device, &at, &u).unwrap().into_inner();
            assert_eq!(product(&devices[1]), product(&devices[0]));
        }
    }
}

/// Copies without `cp.async`, and rows so wide that 48 KiB hold only one stage.
#[test]
#[ignore = "needs a GPU"]
fn an_older_gpu() {
    let cpu = rowjet_test_support::cpu();
    let older = Device::builder().policy(Policy::Required).__as_an_older_gpu().build().unwrap();
    for (width, rows) in [(16, 4200), (131, 1100), (600, 70)] {
        let x = matrix(rows, width, 5);
        let model = weibull_model(x.view());
        assert!(passes(&model, &older) == passes(&model, &cpu), "{width}");
    }
}

/// Passes that are split, with matrices that end within a tile, in every layout, and with a short last leaf.
#[test]
#[ignore = "needs a GPU"]
fn split_passes() {
    let cpu = rowjet_test_support::cpu();
    let gpu = rowjet_test_support::gpu();
    let rows = 2 * LEAF_ROWS + 37;
    for widths in [[180, 1, 2], [75, 130, 49], [16, 17, 300]] {
        let x = widths.map(|width| matrix(rows, width, width as u64));
        let by_row = x.each_ref().map(|x| gpu.upload(x).unwrap());
        let by_column = x.each_ref().map(|x| gpu.upload_columns(x, 1).unwrap());
        let order2 = |x: [Any<'_, f64>; 3], device| {
            let [q0, q1, qd] = [(0, 0), (1, 3), (2, 140)].map(|(k, first)| Binding::linear(x[k], first));
            let bindings = entry::Bindings { q0, q1, qd, slope: Binding::free(5), z: 0.3, event: true, scale: 0.7 };
            let model = bindings.model().unwrap();
            model.order2(device, &point(model.coefficients())[0]).unwrap().into_inner()
        };
        let expected = order2([&x[0], &x[1], &x[2]], &cpu);
        assert!(order2([&by_row[0], &by_row[1], &by_row[2]], &gpu) == expected, "{widths:?}");
        assert!(order2([&by_column[0], &x[1], &by_column[2]], &gpu) == expected, "{widths:?}");
    }
}

/// Products of very different sizes show the order of a sum, and those that are subnormal or overflow its rounding.
#[test]
#[ignore = "needs a GPU"]
fn tensor_cores_add_in_the_order_of_the_rows() {
    let devices = crate::gpus();
    let plain = plain_gpu();
    let mut random = fastrand::Rng::with_seed(1);
    for (exponents, rows) in [(-30..30, 1500), (-545..-520, 100), (-1074..-1000, 8), (500..513, 9)] {
        let mut x = matrix(rows, 16, 5).mapv(|x| x * f64::from(random.i32(exponents.clone())).exp2());
        x.column_mut(3).fill(-0.0);
        x.column_mut(9).assign(&matrix(rows, 1, 6).column(0));
        x[[rows - 2, 12]] = 1e300;
        let model = weibull_model(x.view());
        let bits = |device| {
            let out = model.order2(device, &[0.0; 17]).unwrap();
            out.gradient.iter().chain(&out.hessian).map(|x| (!x.is_nan()).then_some(x.to_bits())).collect::<Vec<_>>()
        };
        assert!(bits(&devices[1]) == bits(&devices[0]) && bits(&plain) == bits(&devices[0]), "{exponents:?}");
    }
}

/// Wide models, in several chunks for want of scratch memory; and a long one, through every level of the tree.
#[test]
#[ignore = "needs a GPU"]
fn large_models() {
    let cpu = rowjet_test_support::cpu();
    let gpu = rowjet_test_support::gpu();
    for (rows, width) in [(70_000, 512), (1100, 4090), (4_300_000, 2)] {
        let x = matrix(rows, width, 5);
        let event = events(rows);
        let resident = (gpu.upload(&x).unwrap(), gpu.upload(&event).unwrap());
        let expected = passes(&bind(&x, width, &0.0, &event), &cpu);
        assert!(passes(&bind(&resident.0, width, &0.0, &resident.1), &gpu) == expected, "{rows} x {width}");
        assert!(passes(&bind(&x, width, &0.0, &event), &gpu) == expected, "{rows} x {width}, streamed");
    }
    let x = [7, 8, 9].map(|seed| matrix(3000, 512, seed));
    let [q0, q1, qd] = [0, 1, 2].map(|k| Binding::linear(&x[k], 0));
    let bindings = entry::Bindings { q0, q1, qd, slope: Binding::free(512), z: 0.3, event: true, scale: 0.7 };
    let model = bindings.model().unwrap();
    assert!(passes(&model, &gpu) == passes(&model, &cpu));
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_gpu_cannot_do_is_an_error() {
    let gpu = rowjet_test_support::gpu();
    let x = matrix(10, 2, 1);
    let [at, _] = point(3);
    let driver_only = rowjet_test_support::gpu_with_format(KernelFormat::Ptx);
    let model = weibull_model(x.view());
    assert!(matches!(model.order2(&driver_only, &at).unwrap_err(), Error::NoPtx { kernel: "weibull::order2", .. }));
    assert!(matches!(model.order0(&gpu, &gpu.upload(&at).unwrap()), Err(Error::InvalidView { .. })));
    let eta = Binding::free(0);
    let log_scale = Binding::fixed(gpu.upload(&0.5).unwrap());
    let bindings = weibull::Bindings { eta, log_scale, log_time: 0.0, event: 1.0 };
    assert!(matches!(bindings.model(), Err(Error::InvalidBinding { argument: "log_scale", .. })));
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kind_of_pass_compiles() {
    let x = matrix(2, 9, 1);
    let wide = matrix(2, 100, 1);
    let weights = matrix(1, 2, 1);
    let eta = [Binding::fixed(0.0), Binding::linear(&x, 0).offset([0.0, 1.0]), Binding::free(2)];
    let arrays = choice::Bindings { eta, counts: [1.0_f32; 3], group: 0_u32, weights }.model().unwrap();
    let arrays = pass_modules(&arrays, HOPPER).unwrap();
    let wide = pass_modules(&weibull_model(wide.view()), TURING).unwrap();
    let tree = &arrays[0][1];
    let order2 = &arrays[2][0];
    let product = &arrays[3][0];
    assert!(order2.contains("rj_warp_tiles<rj_model>"));
    let log =
        |module: &str, architecture| compile_cuda(module, architecture).unwrap_or_else(|error| panic!("{error}")).1;
    for log in [log(order2, "sm_90"), log(product, "sm_80")] {
        assert!(log.contains(" 0 bytes stack frame"), "a row stays in registers: {log}");
    }
    // The tree keeps its unfinished subtrees in a small stack, as in any reduction.
    assert!(log(tree, "sm_90").contains(" 0 bytes spill stores"));
    log(&wide[2][0], "sm_75");
    let split = pass_modules(&weibull_model(matrix(2, 300, 1).view()), HOPPER).unwrap();
    for module in [&split[2][0], &split[2][2]] {
        let log = log(module, "sm_90");
        assert!(log.contains(" 0 bytes stack frame"), "a split pass stays in registers: {log}");
    }
}

#[test]
fn a_row_must_fit_in_shared_memory() {
    let x = matrix(1, 300, 1);
    assert_eq!(
        pass_modules(&weibull_model(x.view()), Hardware { shared_memory: 2048, ..TURING }).unwrap_err().to_string(),
        "weibull: the model has 312 numbers in a row on this GPU, and the limit is 246"
    );
}
