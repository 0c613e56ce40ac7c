//! Denominators that are infinite, at a pole or by overflow.

use super::{POINT, assert_no_slope, assert_same_with};

#[test]
fn a_pole_is_not_taken_for_an_overflow() {
    // Each has a pole at `z = 0`, and a true slope there that is not 0.
    let denominators = [
        "1.0 + z.powi(-1)",
        "1.0 + (2.0 / z).powf(1.0 + t)",
        "z.ln()",
        "1.0 + (z.exp() - 1.0).powi(-1)",
        "1.0 + z.exp_m1().powf(t - 1.0)",
        "1.0 + z.sinh().powi(-1)",
        "1.0 + (-z.ln()).exp()",
        "1.0 + (-(z * b).ln() * (1.0 + t)).exp()",
        "1.0 + (1.0 / z).ln().exp()",
        "1.0 + (-logit(z)).exp()",
        "1.0 + (-(z - 1.0).atanh()).exp()",
        "1.0 + ln_gamma(z).exp()",
        "1.0 + (b.exp() / z).max(1.0)",
        "1.0 + (b.exp() + 1.0 / z).powi(1)",
        "{ let u: Vec<f64> = x.iter().map(|x| 1.0 / z + x).collect(); u[t as usize] }",
        "{ let u: Vec<f64> = x.iter().map(|x| (b * x).exp() / z).collect(); 1.0 + u[t as usize] }",
        "{ let u: Vec<f64> = x.iter().map(|x| (x - z.ln()).exp()).collect(); 1.0 + u[t as usize] }",
        "{ let mut s = b.exp(); for x in x { s += x / z; } 1.0 + s.powi(1) }",
    ];
    for denominator in denominators {
        assert_no_slope(&format!("let z = a - x[0]; b / ({denominator})"), &[POINT[0]]);
    }
}

#[test]
fn a_quotient_is_flat_where_its_denominator_overflows() {
    let denominators = [
        "1.0 + (t * a).exp()",
        "1.0 + ((t - a) / b).exp()",
        "1.0 + (t * b.ln()).exp()",
        "1.0 + (t * (b / a).ln()).cosh()",
        "1.0 + (-t * a).exp().powi(-1)",
        "(1.0 + (t * a).exp()).ln()",
    ];
    for denominator in denominators {
        assert_same_with(&format!("a + b / ({denominator})"), &[], &[(1e4, "a")]);
    }
    let in_memory = "let u: Vec<f64> = x.iter().map(|x| ((x - a) / b).exp()).collect(); a + b / (1.0 + u[t as usize])";
    assert_same_with(in_memory, &[1e4], &[(0.0, "a")]);
}
