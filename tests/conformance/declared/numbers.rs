//! Types other than `f64`. Their values are held to rustc's in `main.rs`.

use rowjet_runtime::Error;
use rowjet_runtime::half::{bf16, f16};

use crate::generated::*;
use crate::{cpu, refusal};

#[test]
fn integer_division_is_checked() -> Result<(), Error> {
    let out = division::row::order0(-7, 2, 9, 0)?;
    assert_eq!((out.value_0, out.value_1, out.value_3), (-3, -1, 0));
    assert_eq!(refusal(division::row::order0(1, 0, 0, 0)).1, "attempt to divide by zero");
    assert_eq!(refusal(division::row::order0(i32::MIN, -1, 0, 0)).1, "attempt to divide with overflow");
    Ok(())
}

#[test]
fn derivatives_pass_through_casts() -> Result<(), Error> {
    let out = mixed_precision::row::order2(3.0, 5.0)?;
    assert_eq!((out.gradient, out.hessian), ([30.0_f64, 9.0], [10.0, 6.0]));
    Ok(())
}

#[test]
fn derivatives_of_halves_are_single() -> Result<(), Error> {
    let out = halves::row::order2(f16::from_f32(2047.0), bf16::from_f32(255.0), f16::ONE)?;
    assert_eq!((out.value_0, out.value_1.to_f32(), out.value_2), (f16::INFINITY, 522240.0, 521986.0));
    assert_eq!(out.jacobian, [255.0_f32, 2047.0, 255.0, 2047.0, 255.0, 2047.0]);
    assert_eq!(out.hessian, [1.0; 3]);
    Ok(())
}

#[test]
fn one_declaration_serves_several_types() -> Result<(), Error> {
    assert_eq!(logistic::Inputs { x: [0.0_f32], slope: 3.0_f32 }.order2::<f32>(&cpu())?.gradient(0)[0], 1.5);
    assert_eq!(logistic::row::order1(0.0_f64, 5.0)?.gradient, [2.5]);
    assert_eq!(smaller::row::order0(bf16::ONE, bf16::NEG_ONE)?.value, bf16::NEG_ONE);
    assert_eq!(smaller::row::order0(i64::MIN, 3)?.value, i64::MIN);
    Ok(())
}
