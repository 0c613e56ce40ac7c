//! Telling a denominator that overflows from one that has a pole.
//!
//! A quotient is flat where an exponential in its denominator has overflowed. It is not flat where the denominator has a
//! pole: `1 / (1 + x.powi(-1))` has slope 1 at 0.

use rustc_hash::FxHashSet;

use crate::graph::{Binary, Graph, Id, Op};

const OVERFLOWING: [&str; 6] = ["exp", "exp2", "exp_m1", "sinh", "cosh", "erfcx"];
const WITH_POLES: [&str; 7] = ["ln", "ln_1p", "log2", "log10", "ln_gamma", "digamma", "trigamma"];

/// How many nodes are searched. Past that a denominator is taken to overflow.
const WIDEST_SEARCH: usize = 256;

/// Whether a variable may make a node infinite at a pole, and no exponential can make it overflow.
pub fn has_only_poles(graph: &Graph, denominator: Id) -> bool {
    let mut has_pole = false;
    let mut pending = vec![denominator];
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if !graph.is_active(id) || !seen.insert(id) {
            continue;
        }
        let sources = graph.varies_with(id);
        let name = graph.rules.get(&id).map_or("", |rule| rule.function.trim_end_matches("_f32"));
        if OVERFLOWING.iter().any(|known| name == *known || name.starts_with(&format!("{known}_d")))
            || seen.len() > WIDEST_SEARCH
        {
            return false;
        }
        has_pole |= match (graph.node(id).op, name, &sources[..]) {
            (Op::Binary(Binary::Div), _, &[_, divisor]) => graph.is_active(divisor),
            (_, "powi" | "powf", &[_, exponent]) => graph.as_constant(exponent).is_some_and(|it| it.to_f64() < 0.0),
            _ => WITH_POLES.contains(&name),
        };
        pending.extend(sources);
    }
    has_pole
}
