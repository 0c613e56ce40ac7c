//! A kernel that cannot have such a NaN pays nothing.

use rowjet_codegen::Target;
use rowjet_codegen::testing::Choices;

use super::compiled;

/// How many tests for an infinity the derivatives of a program add.
fn tests_added(body: &str) -> isize {
    let [value, slopes] = [0, 1].map(|order| {
        let source = compiled(body, order, Choices::default()).emit(Target::Rust);
        source.matches("INFINITY").count().cast_signed()
    });
    slopes - 2 * value
}

#[test]
fn data_is_tested_only_if_it_can_be_infinite_in_a_finite_row() {
    assert!(tests_added("1.0 / (1.0 + (t - a) * b)") > 0);
    let untested = [
        "(t - a) * b",
        "let mut s = 0.0; for i in 0..x.len() { s += x[i] * a; } softplus(s) - t * s",
        "let mut s = 0.0; let mut loss = 0.0; for x in x { let e = x - s; loss += e * e; s = (s * a + e * b).tanh(); } loss",
        "assert!(t.is_finite()); let mut s = t; for _ in x { s = (s * a + b).tanh(); } s",
        "let z = (t - a) * b; 1.0 / (1.0 + z) + z * z",
        "let mut s = 0.0; for i in 0..x.len() { let z = x[i] * a; s += b / z + z; } s",
    ];
    for body in untested {
        assert_eq!(tests_added(body), 0, "{body}");
    }
}

#[test]
fn a_state_is_not_tested_if_its_infinity_would_make_the_result_infinite() {
    let [from_data, from_constant] = ["t", "1.0"].map(|start| {
        tests_added(&format!(
            "let mut h: f64 = {start}; let mut loss = 0.0;
            for x in x {{ loss += h.ln() + x * x / h; h = a * x * x + b * h; }} loss"
        ))
    });
    assert_eq!(from_data, from_constant);
}

#[test]
fn an_inner_product_takes_one_test_however_long_it_is() {
    let tests = [4, 8].map(|length| {
        let terms: Vec<String> = (0..length).map(|i| format!("x[{i}] * (a + {i}.0 * b)")).collect();
        tests_added(&format!("sigmoid({})", terms.join(" + ")))
    });
    assert_eq!(tests, [tests_added("sigmoid(t * a + b)"); 2]);
}
