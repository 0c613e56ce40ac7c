//! An iterator chain costs no more than the loop that it stands for.

use crate::accepted;

/// The operations in each kernel of a program with this body.
fn operations(body: &str) -> Vec<usize> {
    let signature = "fn f(x: f64, w: [f64; 4], t: &[f64], u: &[f64], n: usize) -> f64";
    let declarations = accepted(&format!("#[row(wrt(x, w), order = 2)] {signature} {{ {body} }}"));
    declarations.programs()[0].kernels().iter().map(|kernel| kernel.operations()).collect()
}

const CHAINS_AND_LOOPS: [(&str, &str); 10] = [
    ("w.iter().map(|w| w * x).sum()", "let mut s = -0.0; for i in 0..4 { s += w[i] * x; } s"),
    ("t.iter().map(|y| (y * x).exp()).sum()", "let mut s = -0.0; for i in 0..t.len() { s += (t[i] * x).exp(); } s"),
    (
        "t.iter().zip(u).map(|(a, b)| a * b * x).sum()",
        "let mut s = -0.0; for i in 0..t.len().min(u.len()) { s += t[i] * u[i] * x; } s",
    ),
    (
        "t.iter().rev().fold(0.0, |s, c| s * x + c)",
        "let mut s = 0.0; for i in (0..t.len()).rev() { s = s * x + t[i]; } s",
    ),
    (
        "t.iter().enumerate().skip(n).map(|(i, y)| y * x * i as f64).sum()",
        "let mut s = -0.0; for i in n..t.len() { s += t[i] * x * i as f64; } s",
    ),
    (
        "t.iter().filter(|&&y| y > 0.0).map(|y| y * x).product()",
        "let mut s = 1.0; for i in 0..t.len() { if t[i] > 0.0 { s *= t[i] * x; } } s",
    ),
    (
        "t.windows(2).map(|p| p[1] - x * p[0]).sum()",
        "let mut s = -0.0; for i in 1..t.len() { s += t[i] - x * t[i - 1]; } s",
    ),
    (
        "t.iter().take_while(|&&y| y > 0.0).map(|y| y * x).sum()",
        "let mut s = -0.0; for i in 0..t.len() { if !(t[i] > 0.0) { break; } s += t[i] * x; } s",
    ),
    (
        "let mut v = w; v.iter_mut().for_each(|v| *v *= x); v.map(f64::exp).iter().sum()",
        "let mut s = -0.0; for i in 0..4 { s += (w[i] * x).exp(); } s",
    ),
    ("t.get(n).map_or(x, |y| y * x * x)", "if n < t.len() { t[n] * x * x } else { x }"),
];

#[test]
fn a_chain_has_the_operations_of_its_loop() {
    let counts = CHAINS_AND_LOOPS.map(|(chain, by_hand)| (chain, operations(chain), operations(by_hand)));
    let is_dearer = |(_, chain, by_hand): &&(_, Vec<_>, Vec<_>)| chain.iter().zip(by_hand).any(|(a, b)| a > b);
    let dearer: Vec<_> = counts.iter().filter(is_dearer).collect();
    assert!(dearer.is_empty(), "{dearer:?}");
}
