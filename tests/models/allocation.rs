//! Memory beyond the data does not grow with the rows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rowjet_runtime::{Device, Policy};

use crate::reference::{matrix, point};
use crate::sums::weibull_model;

struct Counting;

thread_local! {
    static BYTES: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size());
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
fn ten_times_the_rows_take_only_a_few_more_levels_of_the_tree() {
    let device = Device::builder().policy(Policy::Off).threads(1).build().unwrap();
    let [few, many] = [5_000, 50_000].map(|rows| {
        let (x, [at, _]) = (matrix(rows, 4, 1), point(5));
        let (model, before) = (weibull_model(x.view()), BYTES.get());
        model.order2(&device, &at).unwrap();
        BYTES.get() - before
    });
    assert!(few < 64 << 10 && many < few + 4096, "{few} bytes, and then {many}");
}
