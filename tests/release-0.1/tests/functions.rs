//! docs/functions.md: each builtin, in a program and in the prelude.

use std::f64::consts::{LN_2, LN_10, PI};

use rowjet_runtime::prelude::{Float, Real, bf16, f16, sigmoid};

use crate::programs::{elementary, exact, special};
use crate::{Outcome, assert_all_close, assert_within, builtins};

implements!(f32: Real + Float);
implements!(f64: Real + Float);
implements!(f16: rowjet_runtime::Element);
implements!(bf16: rowjet_runtime::Element);

#[test]
fn elementary_functions_match_std_and_their_slopes() -> Outcome {
    let x = 0.5_f64;
    let y = 1.5_f64;
    let values = builtins::elementary(x, y);
    let slopes = [
        0.5 / x.sqrt(),
        -1.0 / (x * x),
        x.cbrt() / (3.0 * x),
        3.0 * x * x,
        y * x.powf(y - 1.0),
        x.exp(),
        LN_2 * x.exp2(),
        x.exp(),
        1.0 / x,
        1.0 / (1.0 + x),
        1.0 / (x * LN_2),
        1.0 / (x * LN_10),
        x.cos(),
        -x.sin(),
        x.cos().powi(-2),
        1.0 / (1.0 + x * x),
        y / (x * x + y * y),
        x / x.hypot(y),
        x.cosh(),
        x.sinh(),
        x.cosh().powi(-2),
    ];
    let double = elementary::row::order1(x, y)?;
    assert_all_close(&double.value, &values);
    assert_all_close(&double.dense_jacobian(), &slopes);

    let single = elementary::row::order1(x as f32, y as f32)?;
    for at in 0..values.len() {
        assert_within(1e-5, single.value[at].into(), values[at]);
        assert_within(1e-5, single.jacobian(at, 0).into(), slopes[at]);
    }
    Ok(())
}

#[test]
fn special_functions_have_their_tabulated_values() -> Outcome {
    const ERF: f64 = 0.5204998778130465;
    const NDTR: f64 = 0.6914624612740131;
    const EULER: f64 = 0.5772156649015329;
    let x = 0.5_f64;
    let y = 1.5_f64;
    let expected = [
        ERF,
        1.0 - ERF,
        (x * x).exp() * (1.0 - ERF),
        NDTR,
        NDTR.ln(),
        0.5 * PI.ln(),
        -EULER - 2.0 * LN_2,
        1.0 / (1.0 + (-x).exp()),
        x.exp().ln_1p(),
        (x.exp() + y.exp()).ln(),
        x * y.ln(),
    ];
    assert_all_close(&special::row::order0(x, y)?.value, &expected);
    assert_all_close(&builtins::special(x, y), &expected);
    assert_eq!(sigmoid::<f32>(0.0), 0.5);
    Ok(())
}

#[test]
fn exact_functions_are_exact() -> Outcome {
    let out = exact::row::order0(-2.5, 1.0)?;
    assert_eq!(out.value_0, [2.5, -1.0, -2.5, 1.0, -1.0, -3.0, -2.0, -3.0, 2.5, -4.0]);
    assert_eq!(out.value_1, [false, true]);
    let out = exact::row::order0(-2.5, -f64::NAN)?;
    assert_eq!(out.value_0[2..4], [-2.5, -2.5]);
    assert_eq!(out.value_0[8], 2.5);
    assert_eq!(out.value_1, [true, false]);
    Ok(())
}

#[test]
fn real_has_the_constants_and_methods_of_a_float() {
    macro_rules! compare {
        ($module:path: $($name:ident)*) => {{
            use $module as own;
            $(assert_eq!(<f64 as Real>::$name.to_bits(), own::$name.to_bits());)*
        }};
    }
    compare!(std::primitive::f64: INFINITY NEG_INFINITY EPSILON MAX MIN MIN_POSITIVE);
    compare!(std::f64::consts: PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_SQRT_2);
    compare!(std::f64::consts: FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI);

    fn exact<T: Real>(mut x: T, y: T) -> [T; 10] {
        assert!(T::NAN.is_nan() && x.is_finite() && x < y, "{x:?}");
        x += y;
        x -= y;
        x *= y;
        x /= y;
        let sum = x.mul_add(T::of(2.0), y);
        [x.abs(), x.signum(), x.min(y), x.max(y), x.clamp(-y, y), x.floor(), x.ceil(), x.round(), x.copysign(y), sum]
    }
    assert_eq!(exact(-2.5, 1.0), builtins::exact(-2.5, 1.0).0);
}
