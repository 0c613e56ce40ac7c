//! Cancelling. Each long call here would take hours, so a test that ends has stopped it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rowjet_runtime::ndarray::arr0;
use rowjet_runtime::{Binding, Cancel, Device, Error, Reduce};
use rowjet_test_support::{cpu_with_threads, is_gpu};

use crate::slow;

on_every_device!(long_calls_stop, a_cancelled_device_starts_nothing);

/// Cancels when it is asked for the second time, and so in the course of a call.
fn during_a_call() -> Cancel {
    let asker = std::thread::current().id();
    let questions = Arc::new(AtomicUsize::new(0));
    Cancel::asking(move || {
        assert_eq!(std::thread::current().id(), asker);
        questions.fetch_add(1, Relaxed) > 0
    })
}

fn long_calls_stop(device: &Device) {
    let x = arr0(0.5);
    let x = x.broadcast(1 << 36).unwrap();
    let steps: u32 = if is_gpu(device) { 100_000 } else { 20 };
    let reduced = slow::Inputs { x, steps }.order0_reduced(&device.with_cancel(&during_a_call()), Reduce::SUM);
    assert_eq!(reduced.unwrap_err(), Error::Cancelled);
    let model = slow::Bindings { x: Binding::free(0).offset(x), steps }.model().unwrap();
    assert_eq!(model.order1(&device.with_cancel(&during_a_call()), &[0.0]).unwrap_err(), Error::Cancelled);

    let (rows, steps) = if is_gpu(device) { (1 << 25, 1_000_000_u32) } else { (1 << 24, 20_000) };
    let x = x.slice(rowjet_runtime::ndarray::s![..rows]);
    let stored = slow::Inputs { x, steps }.order0(&device.with_cancel(&during_a_call()));
    assert_eq!(stored.map(drop), Err(Error::Cancelled));

    assert_eq!(slow::Inputs { x: 1.0, steps: 1 }.order0(device).unwrap().value[[]], 0.75);
}

fn a_cancelled_device_starts_nothing(device: &Device) {
    let cancel = Cancel::new();
    let device = device.with_cancel(&cancel);
    let inputs = slow::Inputs { x: 1.0, steps: 1 };
    assert_eq!(inputs.order0(&device).unwrap().value[[]], 0.75);
    cancel.cancel();
    assert_eq!(inputs.order0(&device).unwrap_err(), Error::Cancelled);
}

#[test]
fn another_thread_stops_calls_that_run_at_once() {
    let cancel = Cancel::new();
    let device = cpu_with_threads(3).with_cancel(&cancel);
    let x = arr0(0.5);
    let inputs = slow::Inputs { x: x.broadcast(1 << 36).unwrap(), steps: 20 };
    std::thread::scope(|scope| {
        let calls = [(); 2].map(|()| scope.spawn(|| inputs.order0_reduced(&device, Reduce::SUM).unwrap_err()));
        std::thread::sleep(std::time::Duration::from_millis(20));
        cancel.cancel();
        calls.into_iter().for_each(|call| assert_eq!(call.join().unwrap(), Error::Cancelled));
    });
}
