//! Zeros and infinities from data, in the interpreter. Each program is held to what is left of it once its data is put in.

mod costs;
mod loops;
mod operations;
mod poles;
mod random;
mod steep;

use std::collections::BTreeMap;

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{Declarations, Kernel, Number};

const INF: f64 = f64::INFINITY;
/// The variables `a` and `b`.
const POINT: [f64; 2] = [0.3, 1.5];

/// A partial, by its variables in ascending order. The value has none.
type Partials = BTreeMap<Vec<usize>, f64>;

/// A program of the variables `a` and `b`, the number `t` and the table `x`. Anything before a `;;` is a helper.
#[track_caller]
fn compiled(body: &str, order: usize, choices: Choices) -> Declarations {
    let (helpers, body) = body.split_once(";;").unwrap_or(("", body));
    let signature = "pub fn f(a: f64, b: f64, t: f64, x: &[f64]) -> f64";
    let source = format!("{helpers}\n#[row(wrt(a, b), order = {order})]\n{signature} {{\n{body}\n}}");
    testing::parse_choosing(&source, choices).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

fn partials(kernel: &Kernel, t: f64, x: &[f64]) -> Partials {
    partials_at(kernel, POINT, t, x).unwrap()
}

fn partials_at(kernel: &Kernel, point: [f64; 2], t: f64, x: &[f64]) -> Result<Partials, String> {
    let numbers = |numbers: &[f64]| numbers.iter().map(|&number| Number::from(number)).collect();
    let arguments: [Vec<Number>; 4] = [&point[..1], &point[1..], &[t], x].map(numbers);
    let mut partials = Partials::new();
    for (output, numbers) in
        kernel.outputs().iter().zip(kernel.evaluate(&arguments).map_err(|refusal| refusal.to_string())?)
    {
        match output.entries() {
            Some(entries) => {
                let pairs = entries.iter().zip(numbers);
                partials.extend(pairs.map(|(entry, number)| (entry.variables().to_vec(), number.to_f64())));
            }
            None => drop(partials.insert(Vec::new(), numbers[0].to_f64())),
        }
    }
    Ok(partials)
}

/// Each way to form derivatives, with the order to which it is tested.
fn methods() -> [(Choices, usize); 3] {
    let swept = Choices { storage: Some(Storage::Compact), method: Some(Method::Reverse) };
    let looped = Choices { storage: Some(Storage::Compact), method: Some(Method::Looped) };
    [(Choices::default(), 4), (swept, 3), (looped, 2)]
}

/// Checks that `body` has, at each `t` and with the table `x`, the value and the derivatives of the closed form beside it.
#[track_caller]
fn assert_same_with(body: &str, x: &[f64], closed_forms: &[(f64, &str)]) {
    let programs = methods().map(|(choices, order)| (choices, compiled(body, order, choices)));
    for &(t, closed_form) in closed_forms {
        let reference = compiled(&format!("0.0 * a + ({closed_form})"), 4, Choices::default());
        let expected = partials(reference.programs()[0].highest_order(), t, x);
        for (choices, declarations) in &programs {
            for (order, kernel) in declarations.programs()[0].kernels().iter().enumerate() {
                let found = partials(kernel, t, x);
                for variables in expected.keys().chain(found.keys()).filter(|variables| variables.len() <= order) {
                    let [found, right] = [&found, &expected].map(|all| all.get(variables).copied().unwrap_or(0.0));
                    assert!(
                        (found - right).abs() <= 1e-11 * right.abs().max(1.0),
                        "{body}\nat t = {t}, in order{order} with {choices:?}: {variables:?} is {found}, not {right}"
                    );
                }
            }
        }
    }
}

#[track_caller]
fn assert_same(body: &str, closed_forms: &[(f64, &str)]) {
    assert_same_with(body, &[], closed_forms);
}

/// Checks that no method gives `body` a finite slope by `a`, at `t = 0` and with the table `x`.
#[track_caller]
fn assert_no_slope(body: &str, x: &[f64]) {
    for (choices, _) in methods() {
        let slope = partials(compiled(body, 1, choices).programs()[0].highest_order(), 0.0, x)[&vec![0]];
        assert!(!slope.is_finite(), "{body} with {choices:?} has slope {slope}");
    }
}
