//! Recognising a test against a tolerance, such as `step.abs() < 1e-9 * x`.

use crate::graph::{Binary, Compare, Graph, Id, Op, Unary};

/// A positive constant up to this size is taken to be a tolerance.
const GREATEST: f64 = 1e-4;

/// A comparison of a number with a tolerance.
pub struct Test {
    pub number: Id,
    /// The outcome where the number is within the tolerance.
    pub when_small: bool,
}

/// The test that a node is, if it is one.
pub fn test(graph: &Graph, id: Id) -> Option<Test> {
    let node = graph.node(id);
    let (Op::Compare(op), &[a, b]) = (node.op, node.operands()) else { return None };
    let is_less = match op {
        Compare::Lt | Compare::Le => true,
        Compare::Gt | Compare::Ge => false,
        Compare::Eq | Compare::Ne => return None,
    };
    let is_tiny = |id: Id| graph.as_constant(id).is_some_and(|it| it.to_f64() > 0.0 && it.to_f64() <= GREATEST);
    let is_tolerance = |id: Id| {
        let node = graph.node(id);
        is_tiny(id) || (node.op == Op::Binary(Binary::Mul) && node.operands().iter().any(|&factor| is_tiny(factor)))
    };
    match (is_tolerance(a), is_tolerance(b)) {
        (false, true) => Some(Test { number: a, when_small: is_less }),
        (true, false) => Some(Test { number: b, when_small: !is_less }),
        _ => None,
    }
}

/// The same for a test of a magnitude, with the number inside its `abs`.
pub fn nearly_zero(graph: &Graph, id: Id) -> Option<Test> {
    let test = test(graph, id)?;
    let magnitude = graph.node(test.number);
    (magnitude.op == Op::Unary(Unary::Abs)).then(|| Test { number: magnitude.operands()[0], ..test })
}
