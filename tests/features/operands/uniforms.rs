//! More uniforms than an old driver can pass.

use rowjet_runtime::ndarray::Array1;
use rowjet_runtime::{Binding, Device, KernelFormat, Policy, Reduce};

use crate::{declarations, many_uniforms, numbers};

const ROWS: usize = 5000;

#[test]
#[ignore = "needs a GPU"]
fn large_parameters_reach_an_older_gpu() {
    let older = |format| {
        let builder = Device::builder().policy(Policy::Required).kernel_format(format).chunk_bytes(16 << 10);
        builder.__as_an_older_gpu().build().unwrap()
    };
    let eta = numbers(ROWS, 1);
    let choice = Array1::from_shape_fn(ROWS, |row| (row * 7 % 600) as u32);
    for seed in [2, 3] {
        let weights: [f64; 600] = numbers(600, seed).to_vec().try_into().unwrap();
        let row = |eta: f64, row: usize| declarations::many_uniforms(eta, choice[row], weights);
        let expected = Array1::from_shape_fn(ROWS, |at| row(eta[at], at));
        let inputs = many_uniforms::Inputs { eta: &eta, choice: &choice, weights };
        let broadcast = many_uniforms::Inputs { eta: 2.0, choice: &choice, weights };
        for format in [KernelFormat::Cuda, KernelFormat::Ptx] {
            assert_eq!(inputs.order0(&older(format)).unwrap().value, expected.view().into_dyn(), "{format}");
            assert_eq!(broadcast.order0(&older(format)).unwrap().value[ROWS - 1], row(2.0, ROWS - 1), "{format}");
        }

        let device = older(KernelFormat::Cuda);
        assert_eq!(inputs.order0_reduced(&device, Reduce::SUM).unwrap().value.sum(), expected.sum());
        let model = many_uniforms::Bindings { eta: Binding::free(0).offset(&eta), choice: &choice, weights };
        assert_eq!(model.model().unwrap().order0(&device, &[0.0]).unwrap().value, expected.sum());
    }
}
