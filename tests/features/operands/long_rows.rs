//! Few rows with long loops, which a GPU gives a warp each.

use rowjet_runtime::__private::{Compiled, Kernel};
use rowjet_runtime::ndarray::{Array2, ArrayD};
use rowjet_runtime::{Device, Error};
use rowjet_test_support::{cpu, gpu, gpu_with_warp_rows};

use crate::{declarations, long_choice, long_halvings, long_stencil, long_sums, numbers};

/// Lengths on either side of a whole number of strips.
const LENGTHS: [usize; 7] = [1, 7, 31, 32, 33, 64, 201];
const ROWS: usize = 5;

fn kernels() -> [&'static Kernel; 7] {
    [
        long_sums::kernels::order0::Code::kernel(),
        long_sums::kernels::order1::Code::kernel(),
        long_stencil::kernels::order0::Code::kernel(),
        long_stencil::kernels::order1::Code::kernel(),
        long_halvings::kernels::order0::Code::kernel(),
        long_choice::kernels::order0::Code::kernel(),
        long_choice::kernels::order1::Code::kernel(),
    ]
}

/// Every output of those kernels, for rows of this length. Each value is held to rustc's.
fn results(device: &Device, len: usize) -> Result<Vec<ArrayD<f64>>, Error> {
    let x: Array2<f64> = numbers((ROWS, len), len as u64) / 7.0;
    let assert_values = |values: &ArrayD<f64>, right: &dyn Fn(usize, &[f64]) -> f64| {
        for (row, value) in values.iter().enumerate() {
            let right = right(row, x.row(row).as_slice().unwrap());
            assert!((value - right).abs() <= 1e-11 * right.abs().max(1.0), "{value} is not {right} at length {len}");
        }
    };
    let mut results = Vec::new();

    // Row r has all but r of the responses.
    let mut y_offsets = vec![0];
    (0..ROWS).for_each(|row| y_offsets.push(y_offsets[row] + len.saturating_sub(row)));
    let y: Vec<u8> = (0..y_offsets[ROWS]).map(|at| (at * at % 5) as u8).collect();
    let sums = long_sums::Inputs { x: &x, shift: 0.25, y: &y, y_offsets: &y_offsets };
    let value = sums.order0(device)?.into_inner().value;
    assert_values(&value, &|row, x| declarations::long_sums(x, 0.25, &y[y_offsets[row]..y_offsets[row + 1]]));
    let slopes = sums.order1(device)?.into_inner();
    results.extend([value, slopes.value, slopes.gradient_x, slopes.gradient_shift]);

    let lags = [0, 1, 31, 32, 40];
    let stencil = long_stencil::Inputs { x: &x, lag: &lags };
    let value = stencil.order0(device)?.into_inner().value;
    assert_values(&value, &|row, x| declarations::long_stencil(x, lags[row]));
    results.extend([value, stencil.order1(device)?.into_inner().gradient_x]);

    let value = long_halvings::Inputs { x: &x }.order0(device)?.into_inner().value;
    assert_values(&value, &|_, x| declarations::long_halvings(x));
    results.push(value);

    let weights = x.row(0).to_vec();
    let choice = long_choice::Inputs { x: &x, first: &lags, weights: &weights };
    let value = choice.order0(device)?.into_inner().value;
    assert_values(&value, &|row, x| declarations::long_choice(x, lags[row], &weights));
    results.extend([value, choice.order1(device)?.into_inner().gradient_x]);
    Ok(results)
}

#[test]
fn each_kernel_has_code_for_a_warp() {
    for kernel in kernels() {
        assert!(kernel.cuda.by_warps.is_some(), "{}", kernel.name);
    }
}

#[test]
fn the_cpu_has_the_values_of_rustc() {
    for len in LENGTHS {
        assert!(!results(&cpu(), len).unwrap().is_empty());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_warp_has_the_bits_of_the_cpu() {
    let bits = |device: &Device, len| -> Vec<ArrayD<u64>> {
        results(device, len).unwrap().iter().map(|result| result.mapv(f64::to_bits)).collect()
    };
    for device in [gpu(), gpu_with_warp_rows()] {
        for len in LENGTHS {
            assert_eq!(bits(&device, len), bits(&cpu(), len), "at length {len}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_warp_names_its_refused_row() {
    let x = Array2::<f64>::zeros((3, 40));
    let y = vec![0u8; 200];
    let error =
        long_sums::Inputs { x: &x, shift: 0.0, y: &y, y_offsets: &[0, 40, 81, 200] }.order1(&gpu()).unwrap_err();
    assert!(matches!(error, Error::Refused { row: 1, message: "there are more responses than predictors", .. }));
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_code_for_a_warp() {
    for kernel in kernels() {
        let source = kernel.cuda.common.text() + &kernel.cuda.by_warps.unwrap().source.text();
        rowjet_runtime::__private::compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{error}"));
    }
}
