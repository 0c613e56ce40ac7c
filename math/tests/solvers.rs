//! The values of roots and integrals, against closed forms. Their derivatives are tested with the generator.

use std::f64::consts::{LN_2, PI, SQRT_2};
use std::panic::{UnwindSafe, catch_unwind};

use rowjet_math::special::{find_root, find_root_between, grad, integrate, ln_gamma, sigmoid};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let error = (found - expected).abs();
    assert!(error <= tolerance * expected.abs(), "{found} is not {expected}: the error is {:e}", error / expected);
}

#[track_caller]
fn assert_refused(cause: &str, solve: impl FnOnce() -> f64 + UnwindSafe) {
    let panic = catch_unwind(solve).expect_err("it should be refused");
    let message = panic.downcast_ref::<&str>().expect("a fixed message");
    assert!(message.contains(cause), "{message}");
}

fn beta(a: f64, b: f64) -> f64 {
    (ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)).exp()
}

#[test]
fn smooth_integrals() {
    assert_close(integrate(f64::sin, 0.0, PI), 2.0, 1e-14);
    assert_close(integrate(f64::exp, 3.0, -2.0), (-2f64).exp() - 3f64.exp(), 1e-14);
    assert_close(integrate(|x: f64| 1.0 / (1.0 + 25.0 * x * x), -1.0, 1.0), 0.4 * 5f64.atan(), 1e-13);
    assert_close(integrate(|x: f64| (1000.0 * x).sin(), 0.0, 1.0), (1.0 - 1000f64.cos()) / 1000.0, 1e-10);
    assert_close(integrate(|x: f64| x / x.exp_m1(), 0.0, INFINITY), PI * PI / 6.0, 1e-13);
    assert_close(integrate(|x: f64| x / (x.exp() - 1.0), 0.0, INFINITY), PI * PI / 6.0, 1e-12);
    assert_close(integrate(|x: f64| x - 1e6, 1e6, 1e6 + 0.25), 1.0 / 32.0, 1e-8);
    assert_eq!(integrate(|x: f64| 1.0 / x, 0.0, 0.0), 0.0);
    assert_eq!(integrate(|_| 0.0, -INFINITY, INFINITY), 0.0);
    assert!(integrate(f64::sin, -2.0, 2.0).abs() < 1e-15);
    assert_close(integrate(f32::exp, 0.0, 1.0).into(), 1f64.exp_m1(), 2e-7);
}

#[test]
fn infinite_limits() {
    let root_of_2_pi = (2.0 * PI).sqrt();
    for (mean, sd) in [(0.0, 1.0), (50.0, 1.0), (-1000.0, 1.0), (0.0, 1e-5), (3.0, 1e5), (0.3, 0.01), (1e5, 1e3)] {
        let density = |x: f64| (-0.5 * ((x - mean) / sd).powi(2)).exp();
        assert_close(integrate(density, -INFINITY, INFINITY), root_of_2_pi * sd, 1e-11);
    }
    let bell = |x: f64| (-0.5 * x * x).exp();
    assert_close(integrate(|x| bell(x) + bell(x - 40.0), -INFINITY, INFINITY), 2.0 * root_of_2_pi, 1e-12);
    assert_close(integrate(bell, -INFINITY, 1e6), root_of_2_pi, 1e-9);
    assert_close(integrate(bell, -1e3, 2e3), root_of_2_pi, 1e-12);
    assert_close(integrate(|x: f64| 1.0 / (1.0 + x * x), -INFINITY, INFINITY), PI, 1e-13);
    assert_close(integrate(|x: f64| x.powf(-1.1), 1.0, INFINITY), 10.0, 1e-12);
    assert_close(integrate(|x: f64| x.powi(10) * (-x).exp(), 0.0, INFINITY), 3_628_800.0, 1e-13);
    assert_close(integrate(|x: f64| x.exp() / (1.0 + x.exp()).powi(2), -INFINITY, INFINITY), 1.0, 1e-13);
    assert_close(integrate(|x: f64| (x - x.exp()).exp(), -INFINITY, INFINITY), 1.0, 1e-13);
    for rate in [1e-8, 1e-3, 1.0, 1e3, 1e8] {
        assert_close(integrate(|x: f64| (-rate * x).exp(), 0.0, INFINITY), 1.0 / rate, 1e-13);
    }
    assert_close(integrate(|x: f32| (-x * x).exp(), f32::NEG_INFINITY, f32::INFINITY).into(), PI.sqrt(), 5e-7);
}

#[test]
fn singularities_at_a_limit() {
    for power in [0.01, 0.1, 0.5, 0.9, 1.5] {
        assert_close(integrate(|x: f64| x.powf(power - 1.0), 0.0, 1.0), 1.0 / power, 1e-12);
        let gamma = integrate(|x: f64| x.powf(power - 1.0) * (-x).exp(), 0.0, INFINITY);
        assert_close(gamma, ln_gamma(power).exp(), 1e-12);
    }
    assert_close(integrate(f64::ln, 0.0, 1.0), -1.0, 1e-13);
    assert_close(integrate(|x: f64| x.ln() / x.sqrt(), 0.0, 1.0), -4.0, 1e-13);
    assert_close(integrate(|x: f64| (1.0 - x).ln(), 0.0, 1.0), -1.0, 1e-12);
    assert_close(integrate(|x: f64| (1.0 - x * x).sqrt(), -1.0, 1.0), PI / 2.0, 1e-13);
    assert_close(integrate(|x: f64| 1.0 / x, 1e-10, 1.0), 10.0 * 10f64.ln(), 1e-13);
    assert_close(integrate(|x: f32| 1.0 / x.sqrt(), 0.0, 1.0).into(), 2.0, 1e-6);

    // Beside any limit but 0, floats are too far apart to show all of a singularity.
    assert_close(integrate(|x: f64| 1.0 / (1.0 - x * x).sqrt(), -1.0, 1.0), PI, 1e-11);
    for (b, tolerance) in [(0.9, 1e-12), (0.7, 1e-12), (0.5, 1e-11), (0.3, 1e-9), (0.15, 1e-8)] {
        assert_close(integrate(|x: f64| x.powf(1.5) * (1.0 - x).powf(b - 1.0), 0.0, 1.0), beta(2.5, b), tolerance);
    }
}

#[test]
fn jumps_and_kinks_anywhere() {
    for step in 1..400 {
        let knot = (f64::from(step) * (SQRT_2 - 1.0)).fract().powi(step % 7 + 1);
        let jump = integrate(|x| if x < knot { 1.0 } else { 3.0 }, 0.0, 1.0);
        assert_close(jump, 3.0 - 2.0 * knot, 2e-11);
        let kink = integrate(|x: f64| (x - knot).max(0.0), 0.0, 1.0);
        assert_close(kink, 0.5 * (1.0 - knot).powi(2), 2e-10);
    }
}

#[test]
fn integrals_that_do_not_exist_are_refused() {
    assert_refused("diverges", || integrate(|x| 1.0 / x, 0.0, 1.0));
    assert_refused("diverges", || integrate(|x| 1.0 / x, 1.0, INFINITY));
    assert_refused("diverges", || integrate(|x| 1.0 / (1.0 - x), 0.0, 1.0));
    assert_refused("diverges", || integrate(|x| 1.0 / (x * x), 0.0, 1.0));
    assert_refused("diverges", || integrate(|_| 1.0, 0.0, INFINITY));
    assert_refused("diverges", || integrate(f64::exp, 0.0, INFINITY));
    assert_refused("diverge", || integrate(|x: f64| 1.0 / (x * x.ln()), 2.0, INFINITY));
    assert_refused("diverge", || integrate(|x| 1.0 / x, -1.0, 1.0));
    assert_refused("diverge", || integrate(|x| 1.0 / (x - 0.3), 0.0, 1.0));
    assert_refused("diverge", || integrate(f64::sin, 0.0, INFINITY));
    assert_refused("not finite", || integrate(f64::sqrt, -1.0, 1.0));
    assert_refused("NaN", || integrate(f64::sin, 0.0, f64::NAN));
}

#[test]
fn roots_near_a_guess() {
    assert_close(find_root(|x: f64| x * x - 2.0, 1.0), SQRT_2, 3e-16);
    assert_close(find_root(|x: f64| x * x - 2.0, 1e8), SQRT_2, 3e-16);
    assert_close(find_root(|x: f64| x * x - 1e-12, 1.0), 1e-6, 3e-16);
    assert_close(find_root(|x: f64| x.exp() - 2.0, -30.0), LN_2, 3e-16);
    assert_close(find_root(|x: f64| x.ln() - 1.0, 20.0), 1f64.exp(), 3e-16);
    assert_close(find_root(|x: f64| (x - 1.0).atan(), 50.0), 1.0, 3e-16);
    assert_close(find_root(|x: f64| (x + 1e5) - 1e5 - 0.1, 0.0), 0.1, 1e-9);
    assert!(find_root(|x: f64| x.exp() - 1.0, 1.0).abs() < 3e-16);
    assert_close(find_root(|x: f32| x * x - 2.0, 1.0).into(), SQRT_2, 2e-7);

    let [x, y, z] =
        find_root(|[x, y, z]: [f64; 3]| [y - 2e6, x * y * z - 6.0, x * x + z * 1e6 - 4.0], [1.2, 1e6, 2e-6]);
    assert_close(y, 2e6, 1e-15);
    assert_close(x * z, 3e-6, 1e-14);
    assert_close(x * x + z * 1e6, 4.0, 1e-14);
}

#[test]
fn roots_that_newton_cannot_find_are_refused() {
    assert_refused("did not converge", || find_root(|x| x * x + 1.0, 0.7));
    assert_refused("did not converge", || find_root(f64::exp, 0.0));
    assert_refused("singular", || find_root(|x| x * x - 2.0, 0.0));
    assert_refused("singular", || find_root(|x| (x - 1.0) * (x - 1.0), 2.0));
    assert_refused("`find_root`", || find_root(|x| sigmoid(x) - 1.0, 0.0));
    assert_refused("singular", || find_root(|[x, y]: [f64; 2]| [x + y - 1.0, 2.0 * (x + y) - 1.0], [0.0, 0.0])[0]);
    assert_refused("not finite", || find_root(f64::ln, -1.0));
}

#[test]
fn roots_between_bounds() {
    assert_close(find_root_between(|x| x * x - 2.0, 0.0, 10.0), SQRT_2, 3e-16);
    assert_close(find_root_between(|x| 2.0 - x * x, 1e100, 0.0), SQRT_2, 3e-16);
    assert_close(find_root_between(|x: f64| x.ln() - 3.0, 0.0, INFINITY), 3f64.exp(), 5e-16);
    assert_close(find_root_between(|x: f64| x.exp() - 2.0, -INFINITY, INFINITY), LN_2, 3e-16);
    assert_close(find_root_between(|x| x - 1e-200, -1.0, 1.0), 1e-200, 3e-16);
    assert_close(find_root_between(|x: f64| (x - 0.3).powi(3), 0.0, 1.0), 0.3, 3e-15);
    assert_close(find_root_between(|x: f32| x * x - 2.0, 0.0, 2.0).into(), SQRT_2, 2e-7);
    assert_eq!(find_root_between(|x| x - 1.0, 1.0, 2.0), 1.0);
    assert_eq!(find_root_between(|x| x - 2.0, 1.0, 2.0), 2.0);

    assert_refused("same sign", || find_root_between(|x| x * x + 1.0, -1.0, 2.0));
    assert_refused("same sign", || find_root_between(|x| x, 1.0, 1.0));
    assert_refused("jump", || find_root_between(|x| if x < 0.3 { -1.0 } else { 1.0 }, 0.0, 1.0));
    assert_refused("NaN", || find_root_between(f64::ln, -1.0, 2.0));
}

#[test]
fn gradients_by_differences() {
    assert_close(grad(f64::exp, 1.0), 1f64.exp(), 1e-12);
    assert_close(grad(f64::ln, 1e-3), 1e3, 1e-4);
    let [by_x, by_y] = grad(|[x, y]: [f64; 2]| x * x * y.sin(), [3.0, 0.5]);
    assert_close(by_x, 6.0 * 0.5f64.sin(), 1e-12);
    assert_close(by_y, 9.0 * 0.5f64.cos(), 1e-12);
}
