//! docs/contract.md: values as written, derivatives at the edges, and the same bits everywhere.

use rowjet_runtime::{CpuPath, Device, KernelFormat, Placement, Policy};

use crate::programs::{edges, unfused, weibull};
use crate::{Outcome, cpu};

fn sample() -> weibull::Inputs<Vec<f64>, f64, f64> {
    let eta = (0..1000).map(|row| f64::from(row) / 300.0).collect();
    weibull::Inputs { eta, log_scale: 0.1, log_time: 0.3, event: 1.0 }
}

#[test]
fn values_are_computed_as_written() -> Outcome {
    let small = 2.0_f64.powi(-30);
    assert_eq!(unfused::row::order0(1.0 + small, 1.0 - small, -1.0)?.value, [0.0, -small * small, 0.0]);
    assert!(unfused::row::order0(f64::INFINITY, 1.0, 0.0)?.value[2].is_nan());
    assert_eq!(unfused::row::order0(f64::MIN_POSITIVE, 0.5, 0.0)?.value[0], f64::MIN_POSITIVE / 2.0);
    assert_eq!(sample().order0(&cpu())?.value, sample().order2(&cpu())?.value);
    Ok(())
}

#[test]
fn a_side_not_taken_adds_zero_and_a_tie_adds_half() -> Outcome {
    let out = edges::row::order1(0.0)?;
    assert_eq!([0, 1, 2, 3].map(|output| out.jacobian(output, 0)), [0.0, 0.0, 0.5, 0.0]);
    Ok(())
}

#[test]
fn every_cpu_path_gives_the_same_bits() -> Outcome {
    let expected = sample().order2(&cpu())?;
    for &path in CpuPath::available() {
        let device = Device::builder().policy(Policy::Off).cpu_path(path).threads(3).build()?;
        assert_eq!(*sample().order2(&device)?, *expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_and_ptx_give_the_same_bits() -> Outcome {
    for asked in [KernelFormat::Cuda, KernelFormat::Ptx] {
        let device = Device::builder().policy(Policy::Required).gpu(0).kernel_format(asked).build()?;
        let out = sample().order2(&device)?;
        assert!(matches!(out.placement(), Placement::Gpu { ordinal: 0, format, .. } if format == asked));
        assert_eq!(*out, *sample().order2(&cpu())?);
    }
    Ok(())
}
