//! A hot loop of reductions into the caller's buffers allocates nothing.

use rowjet_runtime::Reduce;

use crate::programs::update;
use crate::reference::random;

#[test]
fn a_warm_reduction_allocates_nothing() {
    let device = rowjet_test_support::cpu_with_threads(1);
    let mut r = random::<f64>(&[3000, 8], 1);
    let ap = random::<f64>(&[3000, 8], 2);
    let alpha = random::<f64>(&[8], 3);
    let mut out = update::Order0::zeros(&[8]).unwrap();
    let mut inputs = update::Inputs { r: &mut r, ap: &ap, weight: 1.0, alpha: &alpha, active: true };
    let mut round = || {
        for reduce in [Reduce::SUM, Reduce::MIN, Reduce::SUM.strict()] {
            inputs.order0_reduced_into(&device, reduce.per_column(), &mut out).unwrap();
        }
    };
    round();
    assert_eq!(allocation_counter::measure(round).count_total, 0);
}
