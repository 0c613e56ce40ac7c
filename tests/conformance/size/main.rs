//! How much code and arithmetic the generator makes.

use rowjet_codegen::{Declarations, Kernel, Number, Target};
use rowjet_conformance::Suite;

const CHAIN: &str = "#[row(wrt(x), order = 2)]
    pub fn chain(x: [f64; 200]) -> f64 {
        let mut sum = 0.0;
        for i in 0..199 { sum += (x[i + 1] - x[i]).powi(2); }
        sum
    }";

fn suite(source: &str) -> Suite {
    Suite::new(&[("size.rs", source)], Vec::new())
}

fn kernel(declarations: &Declarations) -> &Kernel {
    declarations.programs()[0].highest_order()
}

/// The sum of (k·x + y)² for k from 1, as one expression.
fn long_sum(terms: u32) -> String {
    let terms: Vec<String> = (1..=terms).map(|k| format!("({k}.0 * x + y).powi(2)")).collect();
    format!("#[row(wrt(x, y), order = 2)] pub fn sum(x: f64, y: f64) -> f64 {{ {} }}", terms.join(" + "))
}

#[test]
fn weibull_takes_at_most_24_operations() {
    let source = "#[row(wrt(eta, s), order = 2)]
        pub fn weibull(eta: f64, s: f64, t: f64, d: f64) -> f64 {
            let z = (t.ln() - eta) / s.exp();
            z.exp() - d * (z - s - t.ln())
        }";
    let operations = kernel(&suite(source).declarations).operations();
    assert!(operations <= 24, "{operations}");
}

#[test]
fn a_repeated_condition_is_absorbed() {
    for join in ["||", "&&"] {
        let source = format!("#[row] pub fn f(a: bool, b: bool) -> bool {{ a {join} (a {join} (b {join} a)) }}");
        assert_eq!(kernel(&suite(&source).declarations).operations(), 1);
    }
}

#[test]
fn log_sum_exp_takes_at_most_300_operations() {
    let source = "#[row(wrt(x), order = 2)]
        pub fn loss(x: [f64; 16], y: [f64; 16]) -> f64 {
let mut sum = 0.0;
let mut dot = 0.0;
            for i in 0..16 { sum += x[i].exp(); dot += y[i] * x[i]; }
            sum.ln() - dot
        }";
    let operations = kernel(&suite(source).declarations).operations();
    assert!(operations <= 300, "{operations}");
}

#[test]
fn a_chain_costs_what_its_non_zeros_do() {
    let declarations = suite(CHAIN).declarations;
    let kernel = kernel(&declarations);
    let x = (0..200).map(|i| Number::from(f64::from(i * i))).collect::<Vec<_>>();
    let entries = kernel.outputs()[2].entries().unwrap();
    let hessian = &kernel.evaluate(&[x]).unwrap()[2];
    assert_eq!(entries.len(), 399);
    for (entry, number) in entries.iter().zip(hessian) {
        let want = match *entry.variables() {
            [0, 0] | [199, 199] => 2.0,
            [i, j] if i == j => 4.0,
            [i, j] if i + 1 == j => -2.0,
            _ => panic!("{entry:?} is structurally zero"),
        };
        assert_eq!(number.to_f64(), want);
    }
    assert!(kernel.operations() < 200 * 8, "{}", kernel.operations());
}

#[test]
fn a_sum_of_ten_thousand_terms_is_ordinary() {
    let declarations = suite(&long_sum(10_000)).declarations;
    let [zeroth, first, second] = [0, 1, 2].map(|power| (1..=10_000).map(|k| f64::from(k).powi(power)).sum::<f64>());
    let wanted = [second + 2.0 * first + zeroth, second + first, first + zeroth, second, first, zeroth];
    let outputs = kernel(&declarations).evaluate(&[[Number::from(1.0)]; 2]).unwrap().concat();
    for (position, (got, want)) in outputs.iter().zip(wanted).enumerate() {
        assert_eq!(got.to_f64(), if position == 0 { want } else { 2.0 * want });
    }
}

/// A long body declares a variable for each value that is alive at once, and a GPU spills them.
#[test]
fn a_long_sum_keeps_few_values_alive() {
    let bindings = suite(&long_sum(1000)).declarations.emit(Target::Cuda).matches("double t").count();
    assert!(bindings < 100, "{bindings}");
}

/// Bodies this long reuse the names of dead values.
#[test]
#[ignore = "needs g++"]
fn long_bodies_keep_their_values_apart() {
    let looped = "#[row(wrt(x), order = 2)]
        pub fn looped(x: [f64; 12], n: u8) -> f64 {
            let mut sum = 0.0;
            for step in 0..n % 4 { for i in 0..12 { sum += x[i] * (sum + step as f64).max(x[(i + 5) % 12]); } }
            sum
        }";
    suite(&[CHAIN, &long_sum(500), looped].join("\n")).check_cuda_on_host().assert_complete();
}
