//! The same bits on every device.

use rowjet_runtime::{CpuPath, Device, Directions, Input, Policy};

use crate::programs::{histogram, path, rosenbrock};
use crate::{cpu, matrix};

/// Every result of a program, as text that shows every bit.
macro_rules! everything {
    ($inputs:expr, $device:expr, $directions:expr, $diagonal:expr) => {{
        let inputs = $inputs;
        let device = $device;
        let mut all = vec![format!("{:?}", inputs.hessian_diagonal(device).unwrap().as_slice())];
        for directions in [Directions::given($directions), Directions::rademacher(3, 1001)] {
            let out = inputs.taylor(device, &directions).unwrap();
            all.push(format!("{:?}", [&out.c0, &out.c1, &out.c2].map(|c| c.as_slice())));
            all.push(format!("{:?}", *inputs.laplacian(device, &directions).unwrap()));
            all.push(format!("{:?}", *inputs.laplacian_with_control(device, &directions, $diagonal).unwrap()));
        }
        all
    }};
}

fn of_rosenbrock<T: rosenbrock::Element>(device: &Device, x: &impl Input<T>, v: &impl Input<T>) -> Vec<String> {
    everything!(rosenbrock::Inputs { x }, device, v, x)
}

fn on_the_host(device: &Device) -> Vec<String> {
    let x = matrix(1, 1, 30).row(0).to_owned();
    let v = matrix(2, 203, 30);
    let narrow_x = x.mapv(|x| x as f32);
    let narrow_v = v.mapv(|v| v as f32);
    let points = narrow_x.abs().into_shape_with_order((15, 2)).unwrap();
    let of_path = everything!(path::Inputs { points }, device, &narrow_v, &narrow_x);
    let of_histogram = everything!(histogram::Inputs { x: &x }, device, &v, &x);
    [of_rosenbrock::<f64>(device, &x, &v), of_rosenbrock::<f32>(device, &narrow_x, &narrow_v), of_path, of_histogram]
        .concat()
}

#[test]
fn every_cpu_path_and_thread_count_agrees() {
    let want = on_the_host(&cpu());
    for (&path, threads) in CpuPath::available().iter().zip([7, 1, 3]) {
        let device = Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap();
        assert!(on_the_host(&device) == want, "{path}");
    }
}

#[cfg(feature = "cuda")]
mod on_the_gpu {
    use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};
    use rowjet_runtime::ndarray::s;
    use rowjet_runtime::{Error, KernelFormat, Taylor};
    use rowjet_test_support::gpu_with_format;

    use super::*;
    use crate::programs::{diffusion, gaussian, network};
    use crate::uniform;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_estimates_compile_and_do_not_spill() {
        let kernels = [
            rosenbrock::kernels::laplacian_f32::Code::kernel(),
            rosenbrock::kernels::laplacian_seeded_f64::Code::kernel(),
            gaussian::kernels::laplacian_seeded::Code::kernel(),
            diffusion::kernels::laplacian_seeded_f64::Code::kernel(),
            histogram::kernels::laplacian::Code::kernel(),
        ];
        for (symbol, module) in kernels.into_iter().flat_map(grid_modules).filter(|it| it.0.ends_with("sum_plain")) {
            let (_, log) = compile_cuda(&module, "sm_90").unwrap_or_else(|error| panic!("{symbol}: {error}"));
            assert!(log.contains(" 0 bytes spill stores") && !log.contains("warning"), "{log}");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn host_and_resident_data_agree_with_the_cpu() {
        let gpu = rowjet_test_support::gpu();
        assert!(on_the_host(&gpu) == on_the_host(&cpu()));

        let x = uniform(4, 30);
        let v = matrix(5, 203, 30);
        let resident_x = gpu.upload(&x).unwrap();
        let resident_v = gpu.upload(&v).unwrap();
        assert!(of_rosenbrock::<f64>(&gpu, &resident_x, &resident_v) == of_rosenbrock(&cpu(), &x, &v));

        let inputs = rosenbrock::Inputs { x: &x };
        let mut out = Taylor::resident(&gpu, &[203]).unwrap();
        inputs.taylor_into::<f64>(&gpu, &Directions::given(&resident_v), &mut out).unwrap();
        assert_eq!(out.to_host().unwrap(), *inputs.taylor(&cpu(), &Directions::given(&v)).unwrap());
        let by_column = gpu.upload_columns(&v, 1).unwrap();
        assert!(matches!(inputs.taylor::<f64>(&gpu, &Directions::given(&by_column)), Err(Error::TableLayout { .. })));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn stored_arrays_agree_with_the_cpu_in_both_formats() {
        let x = uniform(11, 30);
        let directions = Directions::rademacher(12, 333);
        let layers = network::Inputs { x: &x, first: matrix(13, 30, 48), inner: matrix(14, 48, 48) };
        let bins = histogram::Inputs { x: &x };
        let all = |device: &Device| {
            let coefficients = [layers.taylor(device, &directions), bins.taylor(device, &directions)];
            let diagonals = [layers.hessian_diagonal(device), bins.hessian_diagonal(device)];
            let value = layers.order0(device).unwrap().into_inner().value;
            (coefficients.map(|it| it.unwrap().into_inner()), diagonals.map(|it| it.unwrap().into_inner()), value)
        };
        let in_chunks = rowjet_test_support::gpu_in_chunks(2048);
        let want = all(&cpu());
        assert!(
            [gpu_with_format(KernelFormat::Cuda), gpu_with_format(KernelFormat::Ptx), in_chunks]
                .iter()
                .all(|device| all(device) == want)
        );
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn large_arrays_in_more_directions_than_fit_agree_with_the_cpu() {
        // Each direction takes most of a megabyte, so that they fill an H100's share several times.
        let inputs = diffusion::Inputs { start: uniform(15, 10_000), steps: 2 };
        let directions = Directions::<f64>::rademacher(16, 50_001);
        let coefficients = |device: &Device| inputs.taylor(device, &directions).unwrap().into_inner();
        let want = coefficients(&cpu());
        std::thread::scope(|scope| {
            for format in [KernelFormat::Cuda, KernelFormat::Ptx] {
                let want = &want;
                scope.spawn(move || assert!(coefficients(&gpu_with_format(format)) == *want));
            }
        });
        let estimate = |device: &Device| *inputs.laplacian(device, &directions).unwrap();
        assert_eq!(estimate(&gpu_with_format(KernelFormat::Cuda)), estimate(&cpu()));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_large_vector_and_many_chunks_agree_with_the_cpu() {
        let wide = gaussian::Inputs { x: uniform(6, 10_000), seed: 40.0 };
        let narrow = rosenbrock::Inputs { x: uniform(7, 5) };
        let few = Directions::rademacher(8, 100);
        let many = Directions::<f64>::rademacher(9, 600_001);
        let stored = |device: &Device| {
            let coefficients = [wide.taylor(device, &few), narrow.taylor(device, &many)];
            (wide.hessian_diagonal(device).unwrap().into_inner(), coefficients.map(|out| out.unwrap().into_inner()))
        };
        // A table of several transfers, in reverse.
        let table = matrix(10, 500_001, 5);
        let given = |device: &Device| {
            narrow.taylor::<f64>(device, &Directions::given(&table.slice(s![..;-1, ..]))).unwrap().into_inner()
        };
        assert!(given(&gpu_with_format(KernelFormat::Cuda)) == given(&cpu()));
        let want = stored(&cpu());
        assert!(
            stored(&gpu_with_format(KernelFormat::Cuda)) == want && stored(&gpu_with_format(KernelFormat::Ptx)) == want
        );
        let estimates =
            |device: &Device| [wide.laplacian(device, &few), narrow.laplacian(device, &many)].map(|it| *it.unwrap());
        assert_eq!(estimates(&gpu_with_format(KernelFormat::Cuda)), estimates(&cpu()));
    }
}
