use rowjet_runtime::{Device, Error, Policy, Reduce};

rowjet_runtime::include_programs!();

fn main() -> Result<(), Error> {
    let device = Device::new(Policy::Auto)?;
    let inputs = gamma::Inputs { shape: 2.0, rate: 1.5, time: vec![0.4, 1.1, 3.2] };

    let rows = inputs.order2(&device)?;
    println!("each row: {:.4}, on {}", rows.value, rows.placement());

    let total = inputs.order2_reduced(&device, Reduce::SUM)?;
    println!("total: {:.4}\ngradient: {:.4}\nHessian:\n{:.4}", total.value, total.gradient, total.dense_hessian());
    Ok(())
}
