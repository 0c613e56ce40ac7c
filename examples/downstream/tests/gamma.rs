use rowjet_runtime::{CheckError, Device, Error, Policy, Reduce};

rowjet_runtime::include_programs!();

#[test]
fn derivatives_and_devices_agree() -> Result<(), CheckError> {
    let checked = gamma::Inputs { shape: 2.0, rate: 1.5, time: [0.01, 1.1, 40.0] }.check()?;
    assert_eq!(checked.unconfirmed(), 0);
    Ok(())
}

#[test]
fn results_keep_their_bits() -> Result<(), Error> {
    let inputs = gamma::Inputs { shape: 2.0, rate: 1.5, time: [0.4, 1.1, 3.2] };
    let total = inputs.order1_reduced(&Device::new(Policy::Auto)?, Reduce::SUM)?;
    insta::assert_snapshot!(total.value, @"4.275039093615164");
    insta::assert_snapshot!(total.gradient, @"[-0.2902125767649424, 0.7000000000000004]");
    Ok(())
}
