//! Finding, before any row is seen, which nodes can be pinned and at which values.
//!
//! Whatever this misses keeps a NaN derivative, and whatever it includes needlessly costs time. Neither makes a
//! derivative wrong.

use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Call, Kind};
use super::ranges::Range;
use super::{Scope, excluded};
use crate::graph::{self, Binary, Graph, Id, Op, Unary};

/// What is known of one node.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Facts {
    /// The values at which it may be pinned.
    range: Range,
    /// Whether data has a part in that. A zero that the declaration spells out has a guard already.
    pub is_from_data: bool,
    /// Whether it is a solver's estimate: a number that changes with the variables, though no derivative passes through it.
    is_held: bool,
    /// Whether it may have an infinite derivative where it is finite.
    pub is_steep: bool,
    /// Whether a pin may come to it through a loop variable or an array in memory.
    pub is_kept: bool,
}

#[derive(Default)]
pub struct Survey {
    /// Of each node that was in the graph, from the `first` on.
    facts: Vec<Facts>,
    first: usize,
    /// The values that some nodes are taken not to have.
    excluded: FxHashMap<Id, Range>,
    /// The nodes that may be infinite in a row with a finite result, because a function or a quotient saturates on them.
    absorbed: FxHashSet<Id>,
    /// How many writes each array had. A sweep may add more.
    pub writes: Vec<usize>,
}

impl Facts {
    fn data(range: Range) -> Facts {
        Facts { range, is_from_data: true, ..Facts::default() }
    }

    pub fn range(self) -> Range {
        if self.is_held { Range::EMPTY } else { self.range }
    }

    /// Those of a node that may be either.
    fn or(self, other: Facts) -> Facts {
        Facts {
            range: self.range | other.range,
            is_from_data: self.is_from_data || other.is_from_data,
            is_held: self.is_held || other.is_held,
            is_steep: self.is_steep || other.is_steep,
            is_kept: self.is_kept || other.is_kept,
        }
    }
}

impl Survey {
    pub fn new(graph: &Graph, scope: Scope) -> Survey {
        let first = scope.start.nodes;
        let is_inside = |id: Id| graph.is_active(id) && id.index() >= first && !scope.variables.contains(&id);
        let used = graph::reachable(graph.len(), scope.outputs.iter().copied(), |id, next| {
            if is_inside(id) {
                next.extend(graph.varies_with(id));
            }
        });
        let saturating = used.iter().filter(|&&id| is_inside(id)).flat_map(|&id| saturated_on(graph, id));
        let absorbed = graph::reachable(graph.len(), saturating, |id, next| {
            if is_inside(id) {
                next.extend(graph.varies_with(id));
                next.extend(irregular_partials(graph, id));
            }
        });

        let mut survey = Survey {
            facts: vec![Facts::default(); graph.len() - first],
            first,
            excluded: FxHashMap::default(),
            absorbed: absorbed.into_iter().collect(),
            writes: graph.arrays.iter().map(|array| array.writes.len()).collect(),
        };
        let has_roots = used.iter().any(|&id| is_inside(id) && is_root(graph, id));
        if has_roots || !survey.absorbed.is_empty() {
            survey.excluded = excluded::values(graph, &used, scope);
            survey.find_facts(graph, scope);
        }
        survey
    }

    /// Those of any node. Of the nodes that differentiation has added, only a reciprocal is ever taken to be pinned.
    pub fn facts(&self, graph: &Graph, id: Id) -> Facts {
        let Some(position) = id.index().checked_sub(self.first) else { return older_facts(graph, id) };
        if let Some(&facts) = self.facts.get(position) {
            return facts;
        }
        let node = graph.node(id);
        match (node.op, node.operands()) {
            (Op::Const(_), _) => self.work_out(graph, id),
            (Op::Binary(Binary::Div), &[a, _]) if graph.as_constant(a).is_some() => self.work_out(graph, id),
            _ => Facts::default(),
        }
    }

    pub fn is_absorbed(&self, id: Id) -> bool {
        self.absorbed.contains(&id)
    }

    /// Goes through the graph until loop variables and arrays have learnt all that they are given.
    fn find_facts(&mut self, graph: &Graph, scope: Scope) {
        let has_cycles = !(graph.carries.is_empty() && graph.arrays.is_empty());
        loop {
            let mut has_changed = false;
            for id in (self.first..graph.len()).map(Id::new).filter(|&id| !scope.is_free(graph, id)) {
                let mut facts = self.work_out(graph, id);
                facts.range = facts.range.without(self.excluded.get(&id).copied().unwrap_or_default());
                has_changed |= self.learn(id, facts);
                // An array's node comes before its writes. Telling it at once saves a round for each array in a series.
                if let Op::Write(access) = graph.node(id).op
                    && access.array >= scope.start.arrays
                {
                    self.learn(graph.arrays[access.array as usize].node, facts);
                }
            }
            if !(has_changed && has_cycles) {
                return;
            }
        }
    }

    /// Gives whether any of it was new.
    fn learn(&mut self, id: Id, facts: Facts) -> bool {
        let known = &mut self.facts[id.index() - self.first];
        let before = std::mem::replace(known, known.or(facts));
        before != *known
    }

    /// The facts of a node, from those of its sources.
    fn work_out(&self, graph: &Graph, id: Id) -> Facts {
        let node = graph.node(id);
        let is_active = graph.is_active(id);
        let held = Facts { is_held: !is_active, ..Facts::default() };
        let call = matches!(node.op, Op::Call(_) | Op::CustomDerivative(_)).then(|| Call::of(graph, id)).flatten();
        let sources = match (node.op, node.operands(), &call) {
            (Op::Const(number), ..) => return Facts { range: Range::of(number.to_f64()), ..Facts::default() },
            _ if !node.ty.is_float() => return Facts::data(Range::FINITE),
            (Op::Lookup(_), ..) => return Facts::data(Range::FINITE),
            (Op::Input { .. } | Op::InputAt(_) | Op::Load(_), ..) => return older_facts(graph, id),
            (.., Some(call)) => call.arguments.clone(),
            (Op::Bitcast, ..) => return held,
            (Op::CustomDerivative(_), &[value], _) if is_active || graph.is_active(value) => return held,
            (Op::Select, &[_, a, b], _) => vec![a, b],
            (_, operands, _) => graph.indirect_sources(id).unwrap_or_else(|| operands.to_vec()),
        };

        let mut facts = Facts::default();
        let mut ranges = Vec::with_capacity(sources.len());
        for &source in &sources {
            let known = self.facts(graph, source);
            ranges.push(known.range());
            let may_be_pinned = !known.range().is_empty();
            let is_from_data = known.is_from_data && may_be_pinned;
            facts = facts.or(Facts { is_from_data, is_kept: known.is_kept && may_be_pinned, ..known });
        }
        facts.is_from_data |= is_pinned_by_constant(graph, id);
        facts.is_kept = is_active && (facts.is_kept || matches!(node.op, Op::Carried(_) | Op::Final(_) | Op::Read(_)));
        facts.is_held &= !is_active;
        facts.is_steep = is_active && (facts.is_steep || (is_root(graph, id) && may_be_zero(graph, sources[0])));
        facts.range = call.map_or_else(|| range_of_operation(node.op, &ranges), |it| range_of_call(it.kind, &ranges));
        facts
    }
}

/// The facts of an argument, or of a node that is older than the part that is differentiated.
fn older_facts(graph: &Graph, id: Id) -> Facts {
    let node = graph.node(id);
    match node.op {
        Op::Const(number) => Facts { range: Range::of(number.to_f64()), ..Facts::default() },
        _ if graph.is_active(id) => Facts::default(),
        Op::CustomDerivative(_) if graph.is_active(node.operands()[0]) => Facts { is_held: true, ..Facts::default() },
        _ => Facts::data(Range::ALL),
    }
}

/// Whether a constant pins a node. It then counts as data, as in a helper that is given `0.0`.
fn is_pinned_by_constant(graph: &Graph, id: Id) -> bool {
    let node = graph.node(id);
    let pinning = match node.op {
        Op::Binary(Binary::Mul | Binary::Div) => Range::ZERO | Range::INFINITE,
        Op::Binary(_) | Op::Fma { .. } | Op::Select => Range::INFINITE,
        Op::Carried(_) | Op::Final(_) | Op::Write(_) => Range::INFINITE,
        _ => return false,
    };
    let sources = graph.indirect_sources(id).unwrap_or_else(|| node.operands().to_vec());
    sources.iter().filter_map(|&id| graph.as_constant(id)).any(|it| pinning.meets(Range::of(it.to_f64())))
}

fn range_of_operation(op: Op, operands: &[Range]) -> Range {
    match (op, operands) {
        (Op::Unary(Unary::Neg), &[a]) => a.map(|a| -a),
        (Op::Unary(Unary::Abs), &[a]) => a.map(f64::abs),
        (Op::Unary(Unary::Sqrt), &[a]) => a.map(f64::sqrt),
        (Op::Binary(Binary::Add), &[a, b]) => sum(a, b),
        (Op::Binary(Binary::Sub), &[a, b]) => sum(a, b.map(|b| -b)),
        (Op::Binary(Binary::Mul), &[a, b]) => product(a, b),
        (Op::Binary(Binary::Div), &[a, b]) => product(a, b.map(f64::recip)),
        (Op::Fma { .. }, &[a, b, c]) => sum(either_sign(product(a, b)), either_sign(c)),
        (Op::Call(_), _) => range_of_call(Kind::Unknown, operands),
        _ => union(operands),
    }
}

/// A sum is pinned by an infinite term, or by both.
fn sum(a: Range, b: Range) -> Range {
    ((a | b) & Range::INFINITE) | a.combine(b, |a, b| a + b)
}

/// A product is pinned by a factor that is 0 or infinite, or by both.
pub fn product(a: Range, b: Range) -> Range {
    either_sign((a | b).without(Range::ORDINARY)) | a.combine(b, |a, b| a * b)
}

fn either_sign(range: Range) -> Range {
    range | range.map(|number| -number)
}

fn union(ranges: &[Range]) -> Range {
    ranges.iter().fold(Range::EMPTY, |all, &range| all | range)
}

fn range_of_call(kind: Kind, arguments: &[Range]) -> Range {
    let any = union(arguments);
    let first = arguments.first().copied().unwrap_or_default();
    match kind {
        Kind::Choice => any,
        Kind::Power if !any.is_empty() => Range::ALL,
        Kind::ScaledLogarithm if first.meets(Range::ZERO) && arguments[1].is_empty() => Range::ZERO,
        Kind::Angle if any.meets(Range::ZERO | Range::INFINITE) => Range::FINITE,
        _ if arguments.iter().any(|range| range.is_empty()) => Range::EMPTY,
        Kind::Bounded => Range::FINITE,
        Kind::BoundedSlopes => Range::FINITE | (any & Range::INFINITE),
        Kind::Unbounded if first == Range::POSITIVE => Range::FINITE,
        Kind::Exponential => first.map(f64::exp),
        Kind::Logarithm if first.meets(Range::ORDINARY) => first.map(f64::ln) | Range::FINITE,
        Kind::Logarithm => first.map(f64::ln),
        Kind::FixedPower(exponent) => first.map(|base| base.powf(exponent)),
        _ => Range::ALL,
    }
}

/// The operands that may be infinite where a node is finite, and has a slope by them.
fn saturated_on(graph: &Graph, id: Id) -> Vec<Id> {
    let node = graph.node(id);
    let mut operands = match Call::of(graph, id) {
        Some(call) if call.kind == Kind::Choice || call.kind.is_unbounded() => Vec::new(),
        Some(call) => call.arguments,
        None if node.op == Op::Binary(Binary::Div) => vec![node.operands()[1]],
        None => Vec::new(),
    };
    operands.extend(irregular_partials(graph, id));
    operands
}

/// The partials in the rule of an irregular function. They are differentiated by one argument while another is pinned.
fn irregular_partials(graph: &Graph, id: Id) -> Vec<Id> {
    match Call::of(graph, id) {
        Some(call) if call.kind.is_irregular() && call.arguments.len() > 1 => {
            graph.rules[&id].slopes.iter().filter_map(|slope| slope.partial).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a node is a function that, like a square root, is finite at some point where its slope is not.
fn is_root(graph: &Graph, id: Id) -> bool {
    let is_such = |call: Call| call.kind == Kind::Steep || call.kind.is_fractional_power();
    match graph.node(id).op {
        Op::Unary(Unary::Sqrt) => true,
        Op::Call(_) | Op::CustomDerivative(_) => Call::of(graph, id).is_some_and(is_such),
        _ => false,
    }
}

/// Whether some value of the variables is likely to make a node 0. That leaves out `exp(x)` and `1 + c * x * x`.
fn may_be_zero(graph: &Graph, id: Id) -> bool {
    let node = graph.node(id);
    let is_positive = |id: Id| graph.as_constant(id).is_some_and(|number| number.to_f64() > 0.0);
    match (node.op, node.operands()) {
        _ if !graph.is_active(id) => false,
        (Op::Binary(Binary::Add), &[a, b]) => !(is_positive(b) && is_scaled_square(graph, a)),
        _ => Call::of(graph, id).is_none_or(|call| call.kind != Kind::Exponential),
    }
}

fn is_scaled_square(graph: &Graph, mut id: Id) -> bool {
    loop {
        let node = graph.node(id);
        id = match (node.op, node.operands()) {
            (Op::Binary(Binary::Mul), &[a, b]) if a == b => return true,
            (Op::Binary(Binary::Mul), &[a, b]) if !graph.is_active(a) => b,
            (Op::Binary(Binary::Mul), &[a, b]) if !graph.is_active(b) => a,
            _ => return Call::of(graph, id).is_some_and(|call| call.kind == Kind::FixedPower(2.0)),
        };
    }
}
