//! Derivatives in a row's memory: each array has one more for each direction, read and written where it is.
//!
//! A derivative's guard travels in its own bits. Where the guard fails it is stored as −0, and any other zero as +0.

use super::algebra::{Algebra, Term};
use crate::graph::{Access, Binary, Compare, Id, Op};
use crate::number::Scalar;

impl Algebra {
    /// The derivative of the number that `read` gives, from the array `derived`.
    pub fn read_derivative(&mut self, read: Id, access: Access, derived: u32) -> Option<Term> {
        let graph = &mut self.graph;
        let number = graph.read(Access { array: derived, ..access }, graph.scope(read), graph.node(read).operands()[0]);
        let unsigned = if graph.ty(number) == Scalar::F32 { Scalar::U32 } else { Scalar::U64 };
        let absent = graph.float(graph.ty(number), -0.0);
        let [bits, absent] = [number, absent].map(|id| graph.add(Op::Bitcast, unsigned, &[id]));
        let present = graph.compare(Compare::Ne, bits, absent);
        self.term(number).and_then(|term| self.when(present, term))
    }

    /// Stores in the array `derived` the derivative of the number that `write` stores.
    pub fn write_derivative(&mut self, write: Id, access: Access, derived: u32, derivative: Option<&Term>) {
        let (node, scope) = (self.graph.node(write), self.graph.scope(write));
        let [absent, zero] = [-0.0, 0.0].map(|zero| self.graph.float(node.ty.computed(), zero));
        let number = derivative.map_or(absent, |term| {
            let (number, present) = (self.unguarded(term), self.support_of(term));
            let number = self.graph.binary(Binary::Add, number, zero);
            self.graph.select(present, number, absent)
        });
        let (access, operands) = (Access { array: derived, ..access }, node.operands());
        self.graph.write(access, scope, [operands[0], number, operands[2]]);
    }
}
