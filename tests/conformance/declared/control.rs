//! Derivatives through loops and branches, against closed forms.

use rowjet_runtime::Error;
use rowjet_test_support::cpu_paths;

use crate::generated::*;
use crate::{assert_close, refusal, suite};

#[test]
fn a_loop_bounded_by_the_row_is_differentiated() -> Result<(), Error> {
    for terms in [0, 1, 2, 5, 100] {
        let out = geometric::row::order3(0.9, terms)?;
        for (order, got) in (0..).zip([out.value, out.gradient(0), out.hessian(0, 0), out.third(0, 0, 0)]) {
            let term = |k: i32| (0..order).map(|j| f64::from(k - j)).product::<f64>() * 0.9_f64.powi(k - order);
            assert_close(got, (0..terms as i32).map(term).sum());
        }
    }
    Ok(())
}

#[test]
fn a_long_loop_stays_a_loop() -> Result<(), Error> {
    let out = compound::row::order2(0.5, 3.0)?;
    let factor = 1.0005_f64;
    assert_close(out.gradient(0), 3.0 * factor.powi(999));
    assert_close(out.hessian(0, 0), 3.0 * 0.999 * factor.powi(998));
    assert_close(out.hessian(0, 1), factor.powi(999));
    assert_eq!(compound::Order2::HESSIAN.column(&[1, 1]), None);
    assert!(suite().declarations.program("compound").unwrap().highest_order().operations() < 50);
    Ok(())
}

#[test]
fn a_return_leaves_a_loop_with_its_derivatives() -> Result<(), Error> {
    let out = heron::row::order2(9.0)?;
    assert!((2..10).contains(&out.value_1));
    assert_close(out.value_0, 3.0);
    assert_close(out.gradient(0), 1.0 / 6.0);
    assert_close(out.hessian(0, 0), -1.0 / 108.0);
    assert_eq!(refusal(heron::row::order2(-1.0)).1, "assertion failed: a > 0.0 && a < 1e6");
    Ok(())
}

#[test]
fn loop_variables_swap_at_once() -> Result<(), Error> {
    assert_eq!(fibonacci::row::order1(1.0, 1.0, 0)?.gradient, [1.0, 0.0]);
    assert_eq!(fibonacci::row::order1(1.0, 1.0, 11)?.gradient, [55.0, 89.0]);
    let out = rotate::row::order1([1.0, 2.0, 3.0], 2)?;
    assert_eq!(
        (out.value, out.jacobian(0, 1), out.jacobian(2, 0), out.jacobian(0, 0)),
        ([2.0, 3.0, 1.0], 1.0, 1.0, 0.0)
    );
    Ok(())
}

#[test]
fn nested_loops_end_at_the_first_return_or_failed_check() -> Result<(), Error> {
    let out = first_pair_above::row::order2(5.0, &[1.0, 3.0, 0.0, 2.0])?;
    assert_eq!((out.value, out.gradient, out.hessian), (75.0, [30.0], [6.0]));
    assert_eq!(first_pair_above::row::order2(9.0, &[1.0, 3.0, 2.0])?.gradient, [-1.0]);
    assert_eq!(refusal(first_pair_above::row::order2(9.0, &[1.0, 1.0, 0.0])).1, "a zero entry");
    assert_eq!(refusal(first_pair_above::row::order2(9.0, &[0.0, 1.0, 1.0])).1, "a repeated entry");
    Ok(())
}

#[test]
fn each_arm_of_a_match_has_its_own_derivatives() -> Result<(), Error> {
    for (x, kind, want) in
        [(2.0, 0, [1.0, 0.0]), (2.0, 3, [4.0, 2.0]), (2.0, -4, [-0.25, 0.25]), (0.0, -4, [-4.0, 0.0])]
    {
        let out = link::row::order2(x, kind)?;
        assert_eq!([out.gradient(0), out.hessian(0, 0)], want);
    }
    Ok(())
}

#[test]
fn a_wild_bound_costs_nothing_where_its_loop_is_not_reached() -> Result<(), Error> {
    assert_eq!(hoisted_loop::row::order1(1.0, 2.0, 10)?.gradient, [1024.0]);
    assert_eq!(refusal(hoisted_loop::row::order1(1.0, 2.0, u32::MAX)).1, "too many steps");
    assert_eq!(loop_not_reached::row::order0(u64::MAX - 1)?.value, 0);
    Ok(())
}

#[test]
fn the_lowest_refused_row_is_named() {
    let mut terms = vec![1; 200_000];
    for bad in [199_999, 130_001, 77, 0] {
        terms[bad] = u32::MAX;
        for device in cpu_paths() {
            let result = geometric::Inputs { x: 0.5, terms: &terms }.order1(&device);
            assert_eq!(refusal(result), (bad as u64, "too many terms"));
        }
    }
}
