//! `grad`, roots and integrals, in the interpreter. Each is held to a closed form that has none of them.

mod gradients;
mod integrals;
mod refusals;
mod roots;
mod special;
mod warnings;

use std::collections::BTreeMap;

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{Declarations, Kernel, Number};

/// A partial, by its variables in ascending order. The value has none.
type Partials = BTreeMap<Vec<usize>, f64>;

#[track_caller]
fn compiled(source: &str, choices: Choices) -> Declarations {
    testing::parse_choosing(source, choices).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

/// A program of `a` and `b` with this body. Anything before a `;;` in it is a helper.
fn program(body: &str, order: usize) -> String {
    let (helpers, body) = body.split_once(";;").unwrap_or(("", body));
    format!("{helpers}\n#[row(wrt(a, b), order = {order})]\npub fn f(a: f64, b: f64) -> f64 {{\n{body}\n}}")
}

fn partials(kernel: &Kernel, point: &[f64]) -> Result<Partials, String> {
    let arguments: Vec<Vec<Number>> = point.iter().map(|&number| vec![Number::from(number)]).collect();
    let outputs = kernel.evaluate(&arguments).map_err(|refusal| refusal.to_string())?;
    let mut partials = Partials::new();
    for (output, numbers) in kernel.outputs().iter().zip(outputs) {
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

/// Checks every kernel of `body`, by every method, against the derivatives of `closed_form`.
#[track_caller]
fn assert_same(body: &str, closed_form: &str, order: usize, points: &[[f64; 2]], tolerance: f64) {
    let reference = compiled(&program(closed_form, order), Choices::default());
    let swept = Choices { storage: None, method: Some(Method::Reverse) };
    let looped = Choices { storage: Some(Storage::Compact), method: Some(Method::Looped) };
    for (choices, order) in [(Choices::default(), order), (swept, order.min(2)), (looped, order.min(2))] {
        let declarations = compiled(&program(body, order), choices);
        let program = &declarations.programs()[0];
        assert_eq!(program.warnings(), [] as [String; 0], "{body}");
        for point in points {
            let expected = partials(reference.programs()[0].highest_order(), point).unwrap();
            let mut values = Vec::new();
            for (order, kernel) in program.kernels().iter().enumerate() {
                let place = format!("{body}\nat {point:?}, in order{order} with {choices:?}");
                let found = partials(kernel, point).unwrap_or_else(|refusal| panic!("{place}: {refusal}"));
                values.push(found[&Vec::new()].to_bits());
                for variables in expected.keys().chain(found.keys()).filter(|variables| variables.len() <= order) {
                    let [found, right] = [&found, &expected].map(|all| all.get(variables).copied().unwrap_or(0.0));
                    let alike = expected.iter().filter(|(other, _)| other.len() <= variables.len());
                    let size = alike.map(|(_, number)| number.abs()).fold(0.0, f64::max);
                    assert!(
                        (found - right).abs() <= tolerance * size,
                        "{place}: {variables:?} is {found}, not {right}"
                    );
                }
            }
            assert!(
                values.iter().all(|&bits| bits == values[0]),
                "{body}\nthe value depends on the order: {values:x?}"
            );
        }
    }
}
