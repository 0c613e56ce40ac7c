//! The cases in the JSON files of `tests/data`, whose right values were computed by mpmath.

use serde_json::Value;

/// A declaration of `f`, one row, and what it must give.
pub struct Case(pub Value);

/// Every case whose arguments are single numbers, in the order of the file.
pub fn all() -> Vec<Case> {
    parse(include_str!("../../data/derivatives.json"))
}

/// Every case with a zero or an infinity in its data, in the order of the file.
pub fn at_the_edges() -> Vec<Case> {
    parse(include_str!("../../data/edges.json"))
}

/// Every case that differentiates by a table or a slice, in the order of the file.
pub fn with_tables() -> Vec<Case> {
    parse(include_str!("../../data/tables.json"))
}

/// Every case that is written with loops, closures, iterators or enums, in the order of the file.
pub fn in_ordinary_rust() -> Vec<Case> {
    parse(include_str!("../../data/ordinary.json"))
}

/// Every case with a root, an integral or an inner derivative, in the order of the file.
pub fn with_solvers() -> Vec<Case> {
    parse(include_str!("../../data/solves.json"))
}

/// Every case of a special function, in the order of the file.
pub fn of_special_functions() -> Vec<Case> {
    parse(include_str!("../../data/functions.json"))
}

fn parse(text: &str) -> Vec<Case> {
    let cases: Vec<Value> = serde_json::from_str(text).expect("a list of cases");
    assert!(!cases.is_empty());
    cases.into_iter().map(Case).collect()
}

/// A number, or one of `"inf"`, `"-inf"` and `"nan"`.
pub fn number(value: &Value) -> f64 {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).unwrap_or_else(|| panic!("{value} is no number"))
}

impl Case {
    /// The argument of this name.
    pub fn input(&self, name: &str) -> f64 {
        number(&self.0["inputs"][name])
    }

    /// The numbers of the table or the slice of this name, or the one number of any other argument.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        match self.0["inputs"][name].as_str() {
            Some(list) => list.split(',').map(|item| number(&item.into())).collect(),
            None => vec![self.input(name)],
        }
    }

    /// Panics unless the value is right, and each derivative, which is asked for by a key such as `x,y`.
    pub fn check(&self, target: &str, value: f64, derivative: impl Fn(&str) -> f64) {
        let wanted = self.0["derivatives"].as_object().into_iter().flatten();
        let derivatives = wanted.map(|(key, want)| (&**key, derivative(key), want));
        for (what, got, want) in [("the value", value, &self.0["value"])].into_iter().chain(derivatives) {
            let want = number(want);
            let close =
                want.is_finite() && (got - want).abs() <= number(&self.0["abs"]) + number(&self.0["rel"]) * want.abs();
            let right = close || got == want || (got.is_nan() && want.is_nan());
            assert!(right, "{}, on {target}: {what} is {got:e}, not {want:e}", self.0["name"]);
        }
    }
}
