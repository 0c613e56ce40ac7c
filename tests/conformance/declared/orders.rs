//! Orders 3 and 4, contractions and rules, against closed forms.

use rowjet_runtime::Error;
use rowjet_runtime::ndarray::{Dimension, array};

use crate::generated::*;
use crate::{assert_close, cpu};

const X: [f64; 3] = [0.3, -0.2, 0.5];
const W: [f64; 3] = [1.5, 2.0, -0.7];

#[test]
fn every_partial_to_order_4_is_right() -> Result<(), Error> {
    let out = ridge::row::order4(X, W)?;
    assert_eq!((out.hessian.len(), out.third.len(), out.fourth.len()), (6, 10, 15));
    for tensor in [out.dense_gradient(), out.dense_hessian(), out.dense_third(), out.dense_fourth()] {
        for (entry, &got) in tensor.indexed_iter() {
            assert_close(got, (-0.3_f64).exp() * entry.slice().iter().map(|&i| W[i]).product::<f64>());
        }
    }
    Ok(())
}

#[test]
fn contractions_are_those_of_the_full_tensors() -> Result<(), Error> {
    let u = [[1.0, 2.0, 3.0], [0.0, -1.0, 0.5]];
    let v = [[0.5, 0.25, -4.0], [7.0, 0.0, 1.0]];
    let inputs = ridge::Inputs { x: [X, W], w: W };
    let device = cpu();
    let full = inputs.order4(&device)?;
    let product = inputs.hessian_vector(&device, u)?;
    let third = inputs.third_contracted(&device, u)?;
    let fourth = inputs.fourth_contracted(&device, u, v)?;
    for (row, i, j) in (0..18).map(|at| (at / 9, at / 3 % 3, at % 3)) {
        let along = |direction: [f64; 3], entry: &dyn Fn(usize) -> f64| (0..3).map(|k| direction[k] * entry(k)).sum();
        assert_close(product.product(i)[row], along(u[row], &|k| full.hessian(i, k)[row]));
        assert_close(third.matrix(i, j)[row], along(u[row], &|k| full.third(i, j, k)[row]));
        assert_close(fourth.matrix(i, j)[row], along(u[row], &|k| along(v[row], &|l| full.fourth(i, j, k, l)[row])));
    }
    Ok(())
}

#[test]
fn only_the_chosen_partials_are_stored() -> Result<(), Error> {
    let out = monomial::row::partials(2.0, 3.0, 5.0)?;
    assert_eq!((out.value, out.partials.len()), (360.0, 3));
    let entries: [&[usize]; 4] = [&[0, 0], &[1, 2, 1, 0], &[2], &[0]];
    assert_eq!(entries.map(|entry| out.partial(entry)), [Some(540.0), Some(24.0), Some(72.0), None]);
    Ok(())
}

#[test]
fn a_rule_gives_every_order() -> Result<(), Error> {
    // The inverse of w + w³ at w = 1, whose own derivatives are a, b, c and 0.
    let out = implicit::row::order4(2.0)?;
    let a = 4.0_f64;
    let b = 6.0;
    let c = 6.0;
    assert_close(out.gradient[0], 1.0 / a);
    assert_close(out.hessian[0], -b / a.powi(3));
    assert_close(out.third[0], (3.0 * b * b - a * c) / a.powi(5));
    assert_close(out.fourth[0], (10.0 * a * b * c - 15.0 * b * b * b) / a.powi(7));
    Ok(())
}

#[test]
fn a_rule_holds_inside_a_loop() -> Result<(), Error> {
    let out = rule_in_a_loop::row::order2(2.2, 5)?;
    assert_eq!((out.value, out.gradient, out.hessian), (32.0, [80.0], [160.0]));
    Ok(())
}

#[test]
fn rules_take_and_give_arrays() -> Result<(), Error> {
    let out = rule_of_an_array::row::order4([1.5, 2.0], 3.0)?;
    assert_eq!((out.value, out.gradient), (18.0, [9.0, 12.0, 6.25]));
    assert_eq!(out.dense_hessian(), array![[6.0, 0.0, 3.0], [0.0, 6.0, 4.0], [3.0, 4.0, 0.0]].into_dyn());
    assert_eq!((out.third, out.fourth), ([2.0, 2.0], []));
    let out = rule_of_a_vector::row::order2([1.5, 2.5])?;
    assert_eq!((out.value, out.jacobian, out.hessian), ([3.0, 7.0], [2.5, 1.5, 3.0], [1.0]));
    Ok(())
}

#[test]
fn a_rule_may_lead_from_one_type_of_float_to_the_other() -> Result<(), Error> {
    // (x⁴ + 3x)/2 + x·y⁴, where nothing is lost to the floors.
    let out = rules_between_types::row::order2(2.0, 3.0)?;
    assert_eq!((out.value, out.gradient, out.hessian), (173.0, [98.5, 216.0], [24.0, 108.0, 216.0]));
    Ok(())
}
