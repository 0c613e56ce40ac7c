//! Random programs with infinite data, held to differences of their own values.

use fastrand::Rng;
use rowjet_codegen::Kernel;

use super::{INF, POINT, compiled, methods, partials_at};

const PROGRAMS: u64 = 24;
const STEP: f64 = 1e-5;

/// Functions of `U` that are finite at one infinity or both.
const SATURATING: [&str; 9] = [
    "sigmoid(U)",
    "ndtr(U)",
    "(U).tanh()",
    "(U).atan()",
    "softplus(-(U))",
    "log_ndtr(U)",
    "(-(U).exp()).exp()",
    "(b / (0.1 * (U)).exp())",
    "(a / (1.0 + (U).powi(2)))",
];

/// Expressions that data may make infinite, in terms of a `U` that it may and an `F` that is finite.
const UNBOUNDED: [&str; 10] = [
    "(U) * b",
    "(U) / b + F",
    "(U) - a * b",
    "x[0] * a + x[1] * b - x[2] * (F) + x[3] * (a * b)",
    "x[0].mul_add(a, x[1].mul_add(b, x[2] * (a + b))) + t * a + F",
    "{ let mut s = F; for x in x { s += x * (a + b); } s }",
    "{ let mut s = U; for x in x { s = s * a + x * b + a * b; } s }",
    "{ let u = U; (b * u + a).mul_add(u, a * b) }",
    "{ let u: Vec<f64> = x.iter().map(|x| x * a + b).collect(); u.iter().map(|u| u * b).sum::<f64>() }",
    "(if a < b { U } else { F })",
];

/// Finite expressions. `S` is a function that saturates on `u`.
const FINITE: [&str; 9] = [
    "{ let u = U; S }",
    "{ let u = U; S } * (F)",
    "{ let u = U; S } + x[0].min(1.0).max(-1.0) * a * (F)",
    "{ let v = U; let mut s = b; for j in 0..x.len() { let u = v * a + j as f64 * b; s += S * a; } s }",
    "{ let mut s = a * b; for x in x { let u = s * a + x * b; s = S; } s }",
    "{ let v = U; let (value, slope) = value_and_grad(|w: f64| { let u = (v * w + w) * w; S * w }, a);
       assert!(slope.is_finite() || !value.is_finite(), \"an inner derivative is NaN\"); slope }",
    "{ let v = U; integrate(|z: f64| { let u = (v + z) * b; S * z }, 0.0, a) }",
    "{ let v = U; find_root(|z: f64| { let u = v * b + z * 0.01; z * b - S * 0.1 }, 0.0) }",
    "{ let mut s = a; for j in 0..x.len() { let mut u = s * b; for x in x { u += x * a; } s += S; } s }",
];

/// Replaces the placeholders of a pattern.
fn expanded(rng: &mut Rng, pattern: &str, depth: usize) -> String {
    let expand = |letter: char| match (letter, depth) {
        ('S', _) => rng.choice(SATURATING).unwrap().replace('U', "u"),
        ('U', 0) => rng.choice(["t * a", "(t - a) / b", "x[1] * b", "a * b"]).unwrap().to_owned(),
        ('F', 0) => rng.choice(["a", "b", "a * b"]).unwrap().to_owned(),
        ('U' | 'F', _) => {
            let pattern = if letter == 'U' { rng.choice(UNBOUNDED) } else { rng.choice(FINITE) };
            format!("({})", expanded(rng, pattern.unwrap(), depth - 1))
        }
        _ => letter.to_string(),
    };

    pattern.chars().map(expand).collect()
}

/// Checks each partial against differences of the one before it. Gives whether the value was finite.
fn assert_agrees(kernel: &Kernel, t: f64, x: &[f64], body: &str) -> bool {
    let found = match partials_at(kernel, POINT, t, x) {
        Ok(found) => found,
        Err(refusal) => {
            assert!(refusal.contains("the function is not finite"), "{body}\nat t = {t} and x = {x:?}: {refusal}");
            return false;
        }
    };
    if !found[&vec![]].is_finite() {
        return false;
    }
    for (variables, &partial) in &found {
        let Some((&last, lower)) = variables.split_last() else { continue };
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut point = POINT;
            point[last] += step;
            partials_at(kernel, point, t, x).unwrap().get(lower).copied().unwrap_or(0.0)
        });
        let slope = (above - below) / (2.0 * STEP);
        assert!(
            (partial - slope).abs() <= 1e-4 * (1.0 + slope.abs() + above.abs()),
            "{body}\nat t = {t} and x = {x:?}: {variables:?} is {partial}, not {slope}"
        );
    }
    true
}

#[test]
fn a_finite_value_has_its_true_derivatives() {
    let mut finite_rows = 0;
    for seed in 0..PROGRAMS {
        let mut rng = Rng::with_seed(seed);
        let body = expanded(&mut rng, "F", 3);
        for (choices, _) in methods() {
            let declarations = compiled(&body, 2, choices);
            for (position, infinity) in (0..5).flat_map(|position| [(position, INF), (position, -INF)]) {
                let mut data = [0.2, -0.3, 0.4, 0.1, 0.5];
                data[position] = infinity;
                let kernel = declarations.programs()[0].highest_order();
                finite_rows += u64::from(assert_agrees(kernel, data[4], &data[..4], &body));
            }
        }
    }
    assert!(finite_rows > 10 * PROGRAMS, "only {finite_rows} rows had a finite value");
}
