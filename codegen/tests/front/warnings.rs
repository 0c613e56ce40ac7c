//! What is accepted with a warning.

use crate::accepted;

#[test]
fn a_slow_build_is_warned_of_and_its_remedy_works() {
    let terms: String = (0..8000).map(|term| format!(" + (x - {term}.5).exp()")).collect();
    let written_out = accepted(&format!("#[row]\npub fn sum(x: f64) -> f64 {{\n    x{terms}\n}}"));
    let [warning] = written_out.programs()[0].warnings() else { panic!("there is not exactly one warning") };
    assert!(warning.starts_with("warning: rustc may take"), "{warning}");
    assert!(warning.contains("--> a.rs:2:8") && warning.contains("a loop over a table"), "{warning}");

    let looped =
        "#[row] fn sum(x: f64, t: &[f64]) -> f64 { let mut s = x; for i in 0..t.len() { s += (x - t[i]).exp(); } s }";
    assert!(accepted(looped).programs()[0].warnings().is_empty());
}
