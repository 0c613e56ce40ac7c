//! Which element of a deferred array each iteration of a loop writes: `y[i]`, `y[i - 1]`, `y[N - 1 - i]`.

use crate::graph::{Binary, Graph, Id, Op};
use crate::number::Scalar;

/// The index `offset + i`, or `offset - i` if it is mirrored, in wrapping arithmetic.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Placing {
    mirrored: bool,
    offset: usize,
}

impl Placing {
    /// How `index` follows from `variable`, if it does so by adding and subtracting constants.
    pub fn between(graph: &Graph, variable: Id, index: Id) -> Option<Placing> {
        let ((base, from), (other, to)) = (split(graph, variable), split(graph, index));
        (base == other).then(|| to.after(from.inverse()))
    }

    /// Whether two indices are sure to be equal.
    pub fn same(graph: &Graph, a: Id, b: Id) -> bool {
        split(graph, a) == split(graph, b)
    }

    pub fn inverse(self) -> Placing {
        if self.mirrored { self } else { Placing { offset: self.offset.wrapping_neg(), ..self } }
    }

    pub fn apply(self, graph: &mut Graph, variable: Id) -> Id {
        let offset = graph.constant(self.offset);
        graph.binary(if self.mirrored { Binary::Sub } else { Binary::Add }, offset, variable)
    }

    fn after(self, inner: Placing) -> Placing {
        let moved = if self.mirrored { inner.offset.wrapping_neg() } else { inner.offset };
        Placing { mirrored: self.mirrored != inner.mirrored, offset: self.offset.wrapping_add(moved) }
    }
}

/// A `usize` as a placing of some node that is not one itself.
fn split(graph: &Graph, mut id: Id) -> (Id, Placing) {
    const MOST_STEPS: usize = 64;
    let mut placing = Placing::default();
    let constant = |id: Id| graph.as_constant(id).map(|number| number.to_bits() as usize);
    for _ in 0..MOST_STEPS {
        let node = graph.node(id);
        let (Op::Binary(op), &[a, b], Scalar::Usize) = (node.op, node.operands(), node.ty) else { break };
        let (inner, mirrored, offset) = match (op, constant(a), constant(b)) {
            (Binary::Add, _, Some(offset)) => (a, false, offset),
            (Binary::Sub, _, Some(offset)) => (a, false, offset.wrapping_neg()),
            (Binary::Sub, Some(offset), _) => (b, true, offset),
            _ => break,
        };
        (id, placing) = (inner, placing.after(Placing { mirrored, offset }));
    }
    (id, placing)
}
