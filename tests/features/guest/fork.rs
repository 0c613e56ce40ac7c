//! A forked child, whose parent has threads in calls of their own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rowjet_runtime::ndarray::arr0;
use rowjet_runtime::{Cancel, Device, Policy, Reduce};

use crate::{numbers, slow};

/// A child that hangs is ended after so many seconds.
const PATIENCE: u32 = 120;

/// Runs `body` in a forked child, and fails unless it returns.
pub fn in_child(body: impl FnOnce()) {
    // SAFETY: the child leaves without running its parent's destructors, and the parent waits for it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(PATIENCE);
            libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        assert_eq!(status, 0, "the child failed or hung");
    }
}

fn threads_of_this_process() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn a_child_has_all_its_threads_and_the_same_bits() {
    let device = Device::builder().policy(Policy::Auto).threads(3).build().unwrap();
    let x: Vec<f64> = numbers(5000, 1).into_iter().map(f64::fract).collect();
    let sum = || slow::Inputs { x: &x, steps: 100 }.order0_reduced(&device, Reduce::SUM).unwrap().value[[]];
    let expected = sum();
    // The global pool is now one that a child would wait for in vain.
    rayon::join(|| (), || ());

    let cancel = Cancel::new();
    let endless = || {
        let x = arr0(0.5);
        let inputs = slow::Inputs { x: x.broadcast(1 << 36).unwrap(), steps: 20 };
        inputs.order0_reduced(&device.without_streaming().with_cancel(&cancel), Reduce::SUM).unwrap_err()
    };
    let child = || {
        assert_eq!(sum(), expected);
        assert!(threads_of_this_process() >= 3);
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| assert_eq!(sum(), expected))).map(drop));
    };
    std::thread::scope(|scope| {
        scope.spawn(endless);
        scope.spawn(endless);
        std::thread::sleep(std::time::Duration::from_millis(20));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            (0..3).for_each(|_| in_child(child));
            in_child(|| in_child(child));
        }));
        cancel.cancel();
        outcome.unwrap();
    });
}
