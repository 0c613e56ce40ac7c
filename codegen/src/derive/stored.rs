//! Derivatives in a row's memory. An array has one more for each direction, read and written where it is, and that has
//! an array of bytes for its supports.

use super::algebra::{Algebra, Term};
use super::guard::Guard;
use crate::base::number::Scalar;
use crate::graph::{Access, Compare, Id};

impl Algebra {
    /// Adds an array for the derivatives of another along the direction `label`.
    pub fn derived_array(&mut self, array: u32, label: &str) -> u32 {
        let (graph, node) = (&self.graph, self.graph.arrays[array as usize].node);
        let (len, name) = (graph.arrays[array as usize].len, format!("{}_d_{label}", graph.name(node).unwrap_or("")));
        let derived = self.graph.array(self.graph.ty(node).computed(), len, &name);
        self.stored_supports.insert(derived, self.graph.array(Scalar::U8, len, &format!("has_{name}")));
        derived
    }

    /// The number of `array` at the place and time of `read`.
    pub fn read_beside(&mut self, read: Id, access: Access, array: u32) -> Id {
        let graph = &mut self.graph;
        graph.read(Access { array, ..access }, graph.scope(read), graph.node(read).operands()[0])
    }

    pub fn stored_support(&mut self, read: Id, access: Access) -> Guard {
        let Some(&supports) = self.stored_supports.get(&access.array) else { return Guard::default() };
        let (byte, zero) = (self.read_beside(read, access, supports), self.graph.integer(Scalar::U8, 0));
        let holds = self.graph.compare(Compare::Ne, byte, zero);
        Guard::of(&self.graph, holds)
    }

    /// Stores in the array `derived` the derivative of the number that `write` stores.
    pub fn write_beside(&mut self, write: Id, access: Access, derived: u32, derivative: Option<&Term>) {
        let (node, scope) = (self.graph.node(write), self.graph.scope(write));
        let zero = (self.graph.float(node.ty.computed(), 0.0), self.graph.constant(false));
        let (number, support) = derivative.map_or(zero, |term| (self.node(term), self.support_of(term)));
        let byte = self.graph.cast(support, Scalar::U8);
        for (array, number) in [(derived, number), (self.stored_supports[&derived], byte)] {
            self.graph.write(Access { array, ..access }, scope, [node.operands()[0], number, node.operands()[2]]);
        }
    }
}
