//! A hot loop of reductions into the caller's buffers allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rowjet_runtime::{Device, Policy, Reduce};

use crate::programs::update;
use crate::reference::random;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_reduction_allocates_nothing() {
    let device = Device::builder().policy(Policy::Off).threads(1).build().unwrap();
    let (mut r, ap) = (random::<f64>(&[3000, 8], 1), random::<f64>(&[3000, 8], 2));
    let (alpha, mut out) = (random::<f64>(&[8], 3), update::Order0::zeros(&[8]).unwrap());
    let mut inputs = update::Inputs { r: &mut r, ap: &ap, weight: 1.0, alpha: &alpha, active: true };
    let mut round = || {
        for reduce in [Reduce::SUM, Reduce::MIN, Reduce::SUM.strict()] {
            inputs.order0_reduced_into(&device, reduce.per_column(), &mut out).unwrap();
        }
        ALLOCATIONS.get()
    };
    assert_eq!(round(), round());
}
