//! A hot loop with caller-owned outputs allocates nothing.

use rowjet_runtime::ndarray::{Array2, ArrayD};
use rowjet_runtime::{Device, Policy};

use crate::kernels::*;
use crate::process::alone;
use crate::scenarios::wide_case;

/// This thread's allocations in many rounds, after one to warm up.
pub fn allocations_when_hot(mut round: impl FnMut()) -> u64 {
    round();
    allocation_counter::measure(|| (0..100).for_each(|_| round())).count_total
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
