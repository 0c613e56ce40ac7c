//! A hot loop with caller-owned outputs allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rowjet_runtime::ndarray::{Array2, ArrayD};
use rowjet_runtime::{Device, Policy};

use crate::kernels::*;
use crate::process::alone;
use crate::scenarios::wide_case;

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

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// This thread's allocations in many rounds, after one to warm up.
pub fn allocations_when_hot(mut round: impl FnMut()) -> usize {
    round();
    let before = ALLOCATIONS.get();
    (0..100).for_each(|_| round());
    ALLOCATIONS.get() - before
}

#[test]
fn a_hot_loop_allocates_nothing() {
    alone(&[], || {
        for (policy, threads) in [(Policy::Off, 1), (Policy::Off, 3), (Policy::Auto, 2)] {
            let device = Device::builder().policy(policy).threads(threads).build().unwrap();
            let (a, mut value) =
                (ArrayD::<f64>::ones(&[3, 2, 3, 2, 3, 2, 3, 5][..]), ArrayD::zeros(&[5, 3, 2, 3, 2, 3, 2, 3][..]));
            let (a, (x, table, mut y), z) = (a.t(), wide_case(101), Array2::<f32>::ones((10, 10)));
            let round = || {
                axpy_into(&device, &a, 1.0, &mut value).unwrap();
                wide_into(&device, &x, &table, &mut y).unwrap();
                count_less(&device, &z, 2.0).unwrap();
            };
            assert_eq!(allocations_when_hot(round), 0, "{device:?}");
        }
    });
}
