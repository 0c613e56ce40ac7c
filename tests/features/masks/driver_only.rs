//! The survival row in a process that cannot load NVRTC.

use std::process::Command;
use std::{env, fs};

use fastrand::Rng;
use rowjet::ndarray::Array2;
use rowjet::runtime::{KernelFormat, Placement};
use rowjet::{Error, marginal_slope};
use rowjet_test_support::{assert_same_bits, cpu, gpu, gpu_with_format};

const CHILD: &str = "ROWJET_TEST_CHILD";
const ROWS: usize = 100_003;

#[test]
#[ignore = "needs a GPU"]
fn the_survival_row_runs_without_nvrtc() {
    if env::var_os(CHILD).is_some() {
        return without_nvrtc();
    }
    let empty = tempfile::tempdir().unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .args(["driver_only::the_survival_row_runs_without_nvrtc", "--exact", "--ignored"])
        .envs([(CHILD, "1"), ("ROWJET_KERNEL_FORMAT", "")])
        .envs([("ROWJET_NVRTC", empty.path()), ("ROWJET_CACHE_DIR", empty.path())])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
}

fn without_nvrtc() {
    let rng = &mut Rng::with_seed(1);
    let mut column = |low: f64, high: f64| (0..ROWS).map(|_| low + (high - low) * rng.f64()).collect::<Vec<_>>();
    let mut inputs = marginal_slope::Inputs {
        q0: column(-3.0, 1.0),
        q1: column(-3.0, 3.0),
        qd: column(0.2, 2.0),
        slope: column(-1.0, 1.0),
        weight: column(0.5, 1.5),
        event: column(0.0, 1.5).into_iter().map(f64::floor).collect::<Vec<_>>(),
        z: column(-2.0, 2.0),
        cov: column(0.4, 1.0),
        scale: 0.7,
    };
    let direction = Array2::from_shape_vec((4, ROWS), [(); 4].map(|()| column(-1.0, 1.0)).concat()).unwrap();
    inputs.q0.iter_mut().step_by(5).for_each(|q0| *q0 = f64::NEG_INFINITY);
    inputs.q1.iter_mut().step_by(7).for_each(|q1| *q1 *= 40.0);
    inputs.weight.iter_mut().step_by(11).for_each(|weight| *weight = 0.0);
    inputs.weight.iter_mut().step_by(13).for_each(|weight| *weight = 1e-310);

    let gpu = gpu();
    let cpu = cpu();
    let found = inputs.order2(&gpu).unwrap();
    let expected = inputs.order2(&cpu).unwrap();
    assert!(matches!(found.placement(), Placement::Gpu { format: KernelFormat::Ptx, .. }));
    assert_same_bits(&found.value, &expected.value);
    assert_same_bits(&found.gradient, &expected.gradient);
    assert_same_bits(&found.hessian, &expected.hessian);

    // Resident directions whose columns are not contiguous take the strided entry.
    let u = gpu.upload(&direction.t()).unwrap();
    let found = inputs.fourth_contracted(&gpu, &u, &u).unwrap();
    let expected = inputs.fourth_contracted(&cpu, direction.t(), direction.t()).unwrap();
    assert_same_bits(&found.matrix, &expected.matrix);

    inputs.cov[ROWS - 3..].fill(-1.0);
    assert_eq!(inputs.order2(&gpu).unwrap_err(), inputs.order2(&cpu).unwrap_err());
    assert!(matches!(inputs.order2(&gpu_with_format(KernelFormat::Cuda)), Err(Error::NoNvrtc { .. })));
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc"));
}
