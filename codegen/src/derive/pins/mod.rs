//! Zeros and infinities from data.
//!
//! A node is *pinned* in a row where data makes it constant near the row's variables. `t / scale` is pinned at `t = 0`,
//! `hi - mu` at `hi = ∞`, and so is any function of those. The chain rule would multiply its zero derivatives by an infinite
//! slope, or its infinite ones by a zero slope, and give NaN.
//!
//! An edge to or from a pinned node contributes nothing, so its slope may be anything. An infinite one is *mended*: it is
//! replaced by 1, or the edge gets a guard. Then a finite pinned node has derivatives of exactly 0. An infinite one has
//! finite derivatives that mean nothing, which the zero slope of whatever saturates on it removes. A replaced slope takes
//! one select however many directions and orders there are, and it leaves sums and loops as they were. Where many
//! slopes lead to one sum or call, they share a test (`sharing`).

mod conditions;
mod excluded;
mod ranges;
mod scope;
mod sharing;
mod survey;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Deriver;
use super::algebra::Term;
use super::functions::{Call, Kind};
use crate::graph::{Binary, Graph, Id, Op, Unary};
use conditions::{At, Holder};
pub use scope::{InnerScope, Scope};
use sharing::{GuardTest, Summand};
use survey::Survey;

#[derive(Clone)]
pub struct Pins {
    survey: Rc<Survey>,
    /// The conditions that have been asked for.
    conditions: FxHashMap<(Id, At), Id>,
    /// For a loop variable or an array, the number of another that says where it is pinned.
    flags: FxHashMap<(Holder, At), u32>,
    /// Those whose flags have no values yet.
    unfilled: Vec<(Holder, At)>,
    /// For each select that replaces an infinite slope, that slope.
    replacements: FxHashMap<Id, Id>,
    /// The slopes that have been replaced.
    replaced: FxHashSet<Id>,
    /// The nodes with a mended edge.
    mended: FxHashSet<Id>,
}

impl Pins {
    pub fn new(graph: &Graph, scope: Scope) -> Pins {
        Pins {
            survey: Rc::new(Survey::new(graph, scope)),
            conditions: FxHashMap::default(),
            flags: FxHashMap::default(),
            unfilled: Vec::new(),
            replacements: FxHashMap::default(),
            replaced: FxHashSet::default(),
            mended: FxHashSet::default(),
        }
    }

    /// The slope that a node replaces, if it replaces one. It has that slope's derivatives, which are finite.
    pub fn replaced_by(&self, id: Id) -> Option<Id> {
        self.replacements.get(&id).copied()
    }

    /// The terms of a sum whose edges lead straight to their factors. Any other node has none.
    pub fn summands(&self, id: Id) -> &[Summand] {
        self.survey.inner_products.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Whether a node has a mended edge, which a copy of it would lack.
    pub fn is_mended(&self, id: Id) -> bool {
        self.mended.contains(&id)
    }
}

impl Deriver {
    /// The factors of the edge from the node `id` to `source`, mended. `None` if the edge is zero.
    pub(super) fn mend(&mut self, id: Id, source: Id, mut factors: Vec<Term>) -> Option<Vec<Term>> {
        if let Some(&test) = self.pins.survey.guards.get(&id) {
            let is_infinite = match test {
                GuardTest::Pinned => self.pinned(source, At::Infinity),
                GuardTest::Value => self.algebra.graph.is_infinite(source),
            };
            factors = self.guarded(id, factors, is_infinite)?;
        }
        let graph = &self.algebra.graph;
        let call = Call::of(graph, id);
        let is_arithmetic = match &call {
            None => true,
            // Its slope is a quotient, or itself.
            Some(call) => match call.kind {
                Kind::Logarithm => factors.len() > 1,
                _ => call.kind == Kind::Exponential && factors[0].core() == id,
            },
        };
        let guarded_by = match &call {
            None => self.pins_beside_steep_operands(id),
            Some(_) if is_arithmetic => Vec::new(),
            Some(call) => self.pins_of_call(id, call, source),
        };

        if is_arithmetic && (self.may_be_absorbed(id) || graph.node(id).op == Op::Unary(Unary::Sqrt)) {
            for factor in &mut factors {
                *factor = self.with_finite_core(id, factor);
            }
        }
        for (pin, at) in guarded_by {
            if self.data_may_pin(pin, at) {
                let is_pinned = self.pinned(pin, at);
                factors = self.guarded(id, factors, is_pinned)?;
            }
        }
        Some(factors)
    }

    /// A derivative of `output`, or NaN where that is infinite. Mending has then left a finite number that means nothing.
    pub(super) fn unless_infinite(&mut self, output: Id, derivative: Id) -> Id {
        if self.pins.mended.is_empty() || !self.data_may_pin(output, At::Infinity) {
            return derivative;
        }
        let graph = &mut self.algebra.graph;
        let is_infinite = graph.is_infinite(output);
        let nan = graph.float(graph.ty(derivative), f64::NAN);
        graph.select(is_infinite, nan, derivative)
    }

    /// The factors of an edge of the node `id` that is zero where a condition holds.
    fn guarded(&mut self, id: Id, mut factors: Vec<Term>, is_pinned: Id) -> Option<Vec<Term>> {
        self.pins.mended.insert(id);
        let is_free = self.algebra.graph.not(is_pinned);
        let last = factors.pop().unwrap_or_else(|| self.algebra.one(self.algebra.graph.ty(id).computed()));
        factors.push(self.algebra.when(is_free, last)?);
        Some(factors)
    }

    /// A factor of an edge of the node `id`, with 1 in place of an infinity at which it is pinned.
    fn with_finite_core(&mut self, id: Id, factor: &Term) -> Term {
        let slope = factor.core();
        let is_constant = self.algebra.graph.as_constant(slope).is_some_and(|number| number.to_f64().is_infinite());
        if !is_constant && !self.data_may_pin(slope, At::Infinity) {
            return factor.clone();
        }
        let is_infinite = if self.pins.survey.inner_products.contains_key(&id) {
            self.algebra.graph.is_infinite(id)
        } else if self.needs_no_proof(slope) {
            self.algebra.graph.is_infinite(slope)
        } else {
            self.pinned(slope, At::Infinity)
        };
        let graph = &mut self.algebra.graph;
        let one = graph.float(graph.ty(slope), 1.0);
        let first_new = graph.len();
        let finite = graph.select(is_infinite, one, slope);
        // The declaration may have the same select, which must keep its own derivatives.
        if finite.index() >= first_new {
            self.pins.replacements.insert(finite, slope);
        }
        self.pins.replaced.insert(slope);
        self.pins.mended.insert(id);
        self.algebra.with_core(factor, finite)
    }

    /// Whether a slope is replaced wherever it is infinite. That saves following its pins through loops and memory.
    ///
    /// It may then have overflowed, which leaves it as constant as a pin does. Or a variable has met a pole, where the slope is
    /// a reciprocal or a rule's. Those are mended only where they are pinned, so the derivative stays NaN.
    fn needs_no_proof(&self, slope: Id) -> bool {
        let graph = &self.algebra.graph;
        let is_quotient = graph.node(slope).op == Op::Binary(Binary::Div);
        let is_reciprocal = is_quotient && graph.as_constant(graph.node(slope).operands()[0]).is_some();
        self.pins.survey.facts(graph, slope).is_kept && !is_reciprocal
    }

    /// The pins at which a function's slope by `source` may not be finite.
    fn pins_of_call(&self, id: Id, call: &Call, source: Id) -> Vec<(Id, At)> {
        let mut pins = Vec::new();
        if call.kind.is_irregular() {
            pins.push((source, At::AnyValue));
        }
        if call.kind.is_fractional_power() && source == call.arguments[0] {
            pins.extend([(source, At::Zero), (source, At::Infinity)]);
        }
        if !call.kind.has_bounded_slopes() && self.may_be_absorbed(id) && !self.pins.survey.guards.contains_key(&id) {
            pins.push((id, At::Infinity));
        }
        pins
    }

    /// The pins of one operand that make a node constant, where the other may have an infinite derivative.
    fn pins_beside_steep_operands(&self, id: Id) -> Vec<(Id, At)> {
        let graph = &self.algebra.graph;
        let node = graph.node(id);
        // The steep operand, the other, and where that pins a finite node and an infinite one.
        let cases = match (node.op, node.operands()) {
            (Op::Binary(Binary::Mul), &[a, b]) => {
                vec![(a, b, Some(At::Zero), At::Infinity), (b, a, Some(At::Zero), At::Infinity)]
            }
            (Op::Binary(Binary::Div), &[a, b]) => {
                vec![(a, b, Some(At::Infinity), At::Zero), (b, a, Some(At::Zero), At::Infinity)]
            }
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => {
                vec![(a, b, None, At::Infinity), (b, a, None, At::Infinity)]
            }
            _ => Vec::new(),
        };
        let mut pins = Vec::new();
        for (steep, other, to_finite, to_infinite) in cases {
            if steep != other && self.pins.survey.facts(graph, steep).is_steep {
                let to_infinite = self.may_be_absorbed(id).then_some(to_infinite);
                pins.extend([to_finite, to_infinite].into_iter().flatten().map(|at| (other, at)));
            }
        }
        pins
    }

    fn data_may_pin(&self, id: Id, at: At) -> bool {
        self.pins.survey.facts(&self.algebra.graph, id).data_may_pin(at)
    }

    /// Whether a node's derivatives must be finite where it is not.
    fn may_be_absorbed(&self, id: Id) -> bool {
        self.pins.survey.is_absorbed(id) || self.pins.replaced.contains(&id)
    }
}
