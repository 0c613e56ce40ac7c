use crate::language::weibull;
use crate::support::*;

#[test]
fn cancelling() -> Outcome {
    let device = cpu();
    let model = weibull::Bindings { eta: Binding::free(0), log_scale: Binding::free(1), log_time: [0.3], event: 1.0 };
    let model = model.model()?;
    let coefficients = [0.0, 0.0];
    example!("Cancel::new");
    stop.cancel();
    assert!(matches!(model.order2(&device, &coefficients), Err(Error::Cancelled)));
    Ok(())
}
