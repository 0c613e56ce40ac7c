//! The declarations as rustc compiles them, against the generated code.

use crate::{assert_near, declarations, spread};
use crate::{cube_root, logarithm, power_integral, round_trip, slope, time_of, weighted_sigmoid};

const POINTS: usize = 20;
const A_FEW_ULPS: f64 = 8.0 * f64::EPSILON;

#[test]
fn roots_agree_to_a_few_ulps() {
    for a in spread(POINTS, 2.0, 900.0, 1) {
        assert_near(declarations::logarithm(a), logarithm::row::order0(a).unwrap().value, A_FEW_ULPS);
        assert_near(declarations::cube_root(-a), cube_root::row::order0(-a).unwrap().value, A_FEW_ULPS);
        let generated = time_of::row::order0(&[0.3], 0.8, 0, a).unwrap().value;
        assert_near(declarations::time_of(&[0.3], 0.8, 0, a), generated, A_FEW_ULPS);
    }
}

#[test]
fn integrals_agree_to_the_bit() {
    for (p, t) in spread(POINTS, 0.3, 6.0, 2).into_iter().zip(spread(POINTS, 0.1, 4.0, 3)) {
        assert_eq!(declarations::weighted_sigmoid(p, t), weighted_sigmoid::row::order0(p, t).unwrap().value);
        // Under rustc, `powf` is the standard library's.
        assert_near(declarations::power_integral(p, t), power_integral::row::order0(p, t).unwrap().value, A_FEW_ULPS);
    }
}

#[test]
fn an_inner_derivative_agrees_to_nine_digits() {
    for x in spread(POINTS, -3.0, 3.0, 4) {
        assert_near(declarations::slope(0.7, x), slope::row::order0(0.7, x).unwrap().value, 1e-9);
    }
}

#[test]
fn a_rule_that_names_its_result_compiles() {
    for x in spread(POINTS, 0.5, 2.0, 5) {
        assert_near(declarations::round_trip(x), round_trip::row::order0(x).unwrap().value, A_FEW_ULPS);
    }
}
