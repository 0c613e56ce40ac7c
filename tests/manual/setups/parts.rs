use std::sync::mpsc::channel;

use crate::language::weibull;
use crate::reductions::product;
use crate::support::*;

#[test]
fn a_reduction_in_parts() -> Outcome {
    let device = cpu();
    let (sender, receiver) = channel();
    let send = |bytes: Vec<u8>| sender.send(bytes).unwrap();
    let receive = || receiver.try_recv().unwrap();
    send(product::Inputs { a: [1.0], b: [2.0] }.order0_part(&device, Reduce::SUM, 0)?.to_bytes());

    let [a, b] = [[3.0, 4.0], [5.0, 6.0]];
    let [first_row, total_rows] = [1, 3];
    example!("order0_part");
    assert_eq!(total.sum(), 41.0);
    Ok(())
}

#[test]
fn a_model_in_parts() -> Outcome {
    let device = cpu();
    let coefficients = [0.1, 0.2];
    let Cohort { log_time, .. } = Cohort::new(1500);
    let model_of = |log_time| {
        weibull::Bindings { eta: Binding::free(0), log_scale: Binding::free(1), log_time, event: 1.0 }.model()
    };
    let [first_row, second_row, total_rows] = [0, 1000, 1500];
    let (ours, theirs) = log_time.split_at(second_row as usize);
    let model = model_of(ours)?;

    // What the other worker sends.
    let other = model_of(theirs)?;
    let (sender, receiver) = channel();
    sender.send(other.edge(second_row)?.to_bytes())?;
    sender.send(other.share(second_row, total_rows, &[])?.order2(&device, &coefficients)?.to_bytes())?;
    let send = |bytes: Vec<u8>| {};
    let receive = || receiver.try_recv().unwrap();

    example!("model.share");
    assert_eq!(sums.hessian, model_of(&log_time)?.order2(&device, &coefficients)?.hessian);
    Ok(())
}
