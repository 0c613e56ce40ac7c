//! Models whose rows read slices or keep long arrays.

use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Binding, Device, Error, Model};

use crate::{crowded, declarations, numbers, offsets, visits};

on_every_device!(a_model_reads_slices, a_model_keeps_a_long_array, a_refused_slice_names_its_row);

const WIDTH: usize = 3;
const COEFFICIENTS: [f64; WIDTH] = [1.0, -2.0, 1.0];

/// Compares every pass with the chain rule, given a loss `(row, eta)` that is quadratic in `eta = x · coefficients`.
fn assert_passes(device: &Device, model: &Model<'_>, x: &Array2<f64>, loss: impl Fn(usize, f64) -> f64) {
    let mut value = 0.0;
    let mut gradient = Array1::<f64>::zeros(WIDTH);
    let mut hessian = Array2::<f64>::zeros((WIDTH, WIDTH));
    for (row, own) in x.rows().into_iter().enumerate() {
        let eta: f64 = own.iter().zip(COEFFICIENTS).map(|(x, coefficient)| x * coefficient).sum();
        let [below, at, above] = [eta - 1.0, eta, eta + 1.0].map(|eta| loss(row, eta));
        value += at;
        gradient.scaled_add((above - below) / 2.0, &own);
        hessian += &Array2::from_shape_fn((WIDTH, WIDTH), |(i, j)| (above - 2.0 * at + below) * own[i] * own[j]);
    }
    assert_eq!(model.order0(device, &COEFFICIENTS).unwrap().value, value);
    assert_eq!(model.order1(device, &COEFFICIENTS).unwrap().gradient, gradient);
    assert_eq!(model.order2(device, &COEFFICIENTS).unwrap().hessian, hessian);
    assert_eq!(model.hessian_vector(device, &COEFFICIENTS, &[0.0, 1.0, 0.0]).unwrap().product, hessian.column(1));
}

fn a_model_reads_slices(device: &Device) {
    for rows in [2, 70, 3100] {
        let x = numbers((rows, WIDTH), 1);
        let weights = numbers((rows, 4), 2);
        let offsets = offsets(rows, 3);
        let targets = numbers(offsets[rows], 4).to_vec();
        let loss = |row: usize, eta| {
            declarations::visits(eta, &weights.row(row).to_vec(), &targets[offsets[row]..offsets[row + 1]])
        };
        let eta = Binding::linear(&x, 0);
        let bindings = visits::Bindings { eta, weights: &weights, targets: &targets, targets_offsets: &offsets };
        assert_passes(device, &bindings.model().unwrap(), &x, loss);
        if rowjet_test_support::is_gpu(device) {
            let resident = visits::Bindings {
                eta: Binding::linear(device.upload(&x).unwrap(), 0),
                weights: device.upload(&weights).unwrap(),
                targets: device.upload(&targets).unwrap(),
                targets_offsets: device.upload(&offsets).unwrap(),
            };
            assert_passes(device, &resident.model().unwrap(), &x, loss);
        }
    }
}

fn a_model_keeps_a_long_array(device: &Device) {
    let rows = 2100;
    let x = numbers((rows, WIDTH), 5);
    let seed: Vec<u32> = (0..rows as u32).collect();
    let model = crowded::Bindings { eta: Binding::linear(&x, 0), seed: &seed }.model().unwrap();
    assert_passes(device, &model, &x, |row, eta| declarations::crowded(eta, seed[row]));
}

fn a_refused_slice_names_its_row(device: &Device) {
    let eta = Binding::free(0);
    let bindings = visits::Bindings { eta, weights: [1.0], targets: [1.0, 2.0], targets_offsets: [0, 1, 2, 3] };
    let refusal = bindings.model().unwrap().order2(device, &[0.0]).unwrap_err();
    assert!(matches!(refusal, Error::Refused { row: 2, message: "an offset is past the end of `targets`", .. }));
}

#[test]
fn a_program_that_is_no_model_says_why() {
    let source = include_str!("declarations.rs");
    let declarations = rowjet_codegen::Declarations::parse([("declarations.rs", source)]).unwrap();
    let reason = |name| declarations.program(name).unwrap().why_not_a_model();
    assert_eq!(reason("visits"), None);
    assert!(reason("total").unwrap().contains("`wrt(eta)`"));
    assert!(reason("reverse").unwrap().contains("`&mut`"));
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_passes_with_slices_and_scratch() {
    use rowjet_runtime::__private::{Hardware, compile_cuda, pass_modules};

    let x = numbers((2, WIDTH), 1);
    let eta = || Binding::linear(&x, 0);
    let sliced = visits::Bindings { eta: eta(), weights: [[1.0], [2.0]], targets: [1.0], targets_offsets: [0, 1, 1] };
    let long = crowded::Bindings { eta: eta(), seed: 1 };
    for model in [sliced.model(), long.model()] {
        let hardware = Hardware { shared_memory: 227 << 10, tensor_cores: true };
        for source in pass_modules(&model.unwrap(), hardware).unwrap().concat() {
            compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{error}"));
        }
    }
}
