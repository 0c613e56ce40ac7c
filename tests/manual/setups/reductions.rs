use crate::language::weibull;
use crate::support::*;

include_programs!();

#[test]
fn sums_and_maxima() -> Outcome {
    let device = cpu();
    let inputs = weibull::Inputs { eta: [[0.0, 1.0]; 3], log_scale: 0.0, log_time: 0.0, event: 0.0 };
    let mut out = weibull::Order0::zeros(&[2])?;
    example!("Reduce::MAX");
    assert_near(total.value.sum(), 3.0 + 3.0 * f64::exp(-1.0));
    assert_eq!(worst.value.sum(), 1.0);
    assert_eq!(out.value[0], 3.0);
    Ok(())
}

#[test]
fn summed_derivatives() -> Outcome {
    let device = cpu();
    let Cohort { x, log_time: y, .. } = Cohort::new(20);
    let rows = x.nrows();
    let w = [0.1, 0.2];
    example!("loss::Inputs");
    Ok(())
}

#[test]
fn merging_chunks() -> Outcome {
    let device = cpu();
    let a = vec![0.1; (1 << 20) + 5];
    let b = vec![3.0; a.len()];
    example!("Merge::<f64>");
    assert_eq!(total, product::Inputs { a, b }.order0_reduced(&device, Reduce::SUM)?.value);
    Ok(())
}

#[test]
fn deferred_calls() -> Outcome {
    defer_on(cpu(), Location::Host)
}

#[test]
#[ignore = "needs a GPU"]
fn deferred_calls_on_the_gpu() -> Outcome {
    defer_on(gpu(), Location::Device)
}

fn defer_on(device: Device, location: Location) -> Outcome {
    let iterations = 2;
    let mut x = Array::copy_of(&device, location, &[[3.0], [4.0]])?;
    let mut norms = square::Order0 { value: Array::zeros(&device, location, &[1])? };
    example!("device.deferred");
    assert_near(x.into_host()?[[0, 0]], 0.6);
    Ok(())
}
