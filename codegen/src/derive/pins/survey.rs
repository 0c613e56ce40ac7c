//! Finding, before any row is seen, which nodes can be pinned and at which values.
//!
//! Whatever this misses keeps a NaN derivative, and whatever it includes needlessly costs time. Neither makes a
//! derivative wrong.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::At;
use super::ranges::{self, Range};
use super::sharing::{self, GuardTest, InfiniteSlopes, Summand};
use super::{Scope, excluded};
use crate::derive::functions::{Call, Kind};
use crate::derive::poles;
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
    /// Whether the variables may make it infinite, at a pole.
    pub may_be_at_pole: bool,
    pub infinite_slopes: InfiniteSlopes,
    /// Whether an infinity may come to it from a loop or an array that is incomplete, through which no pin can be followed.
    pub is_incomplete: bool,
}

#[derive(Default)]
pub struct Survey {
    /// Of each node that was in the graph, if it has been looked at. It is empty if no pin can matter.
    facts: Vec<Option<Facts>>,
    /// The values that some nodes are taken not to have.
    excluded: FxHashMap<Id, Range>,
    /// The nodes that may be infinite in a row with a finite result, because a function or a quotient saturates on them.
    absorbed: FxHashSet<Id>,
    /// The calls that have a guard against an infinite argument, which then needs no finite derivatives.
    pub guards: FxHashMap<Id, GuardTest>,
    /// The sums that are tested in place of their factors.
    pub inner_products: FxHashMap<Id, Vec<Summand>>,
    /// The loop variables and the numbers in memory that are incomplete.
    pub incomplete: FxHashSet<Id>,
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

    pub fn data_may_pin(self, at: At) -> bool {
        self.is_from_data && self.range().meets(at.range())
    }

    /// Those of a node that may be either.
    fn or(self, other: Facts) -> Facts {
        Facts {
            range: self.range | other.range,
            is_from_data: self.is_from_data || other.is_from_data,
            is_held: self.is_held || other.is_held,
            is_steep: self.is_steep || other.is_steep,
            is_kept: self.is_kept || other.is_kept,
            may_be_at_pole: self.may_be_at_pole || other.may_be_at_pole,
            infinite_slopes: self.infinite_slopes.max(other.infinite_slopes),
            is_incomplete: self.is_incomplete || other.is_incomplete,
        }
    }
}

impl Survey {
    pub fn new(graph: &Graph, scope: Scope) -> Survey {
        let is_inside = |id: Id| scope.contains(graph, id);
        let used = graph::reachable(graph.len(), scope.outputs.iter().copied(), |id, next| {
            if is_inside(id) {
                next.extend(graph.varies_with(id));
            }
        });
        let mut survey =
            Survey { writes: graph.arrays.iter().map(|array| array.writes.len()).collect(), ..Survey::default() };
        let inside: Vec<Id> = used.iter().copied().filter(|&id| is_inside(id)).collect();
        let saturated: Vec<Id> = inside.iter().flat_map(|&id| saturated_on(graph, id)).collect();
        let roots = inside.iter().filter(|&&id| is_root(graph, id));
        let radicands: Vec<Id> = roots.map(|&root| graph.varies_with(root)[0]).collect();
        if saturated.is_empty() && radicands.is_empty() {
            return survey;
        }
        survey.excluded = excluded::values(graph, &used, scope, saturated.into_iter().chain(radicands));
        survey.find_facts(graph, scope);

        survey.guards =
            inside.iter().filter_map(|&id| Some((id, sharing::guard(&survey, graph, scope, id)?))).collect();
        let is_unguarded = |id: Id| !survey.guards.contains_key(&id);
        let saturated = inside.iter().filter(|&&id| is_unguarded(id)).flat_map(|&id| saturated_on(graph, id));
        let absorbed = graph::reachable(graph.len(), saturated, |id, next| {
            if is_inside(id) && is_unguarded(id) && !survey.is_finite(graph, id) {
                next.extend(graph.varies_with(id));
                next.extend(irregular_partials(graph, id));
            }
        });
        survey.absorbed = absorbed.into_iter().filter(|&id| !survey.is_finite(graph, id)).collect();
        survey.inner_products = sharing::inner_products(&survey, graph, &inside);
        survey
    }

    /// Whether a node is finite in every row that has a finite result.
    fn is_finite(&self, graph: &Graph, id: Id) -> bool {
        Range::INFINITE.without(self.excluded(graph, id)).is_empty()
    }

    fn excluded(&self, graph: &Graph, id: Id) -> Range {
        let promised = if graph.is_known_finite(id) { Range::INFINITE } else { Range::EMPTY };
        promised | self.excluded.get(&id).copied().unwrap_or_default()
    }

    /// Those of any node. Of the nodes that differentiation has added, only a reciprocal is ever taken to be pinned.
    pub fn facts(&self, graph: &Graph, id: Id) -> Facts {
        if let Some(known) = self.facts.get(id.index()) {
            return known.unwrap_or_else(|| given_facts(graph, id));
        }
        let node = graph.node(id);
        match (node.op, node.operands()) {
            _ if self.facts.is_empty() => Facts::default(),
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
        let nodes = scope.surveyed(graph);
        self.facts = vec![None; graph.len()];
        nodes.iter().for_each(|id| self.facts[id.index()] = Some(Facts::default()));
        if scope.inner.is_some() {
            self.allow_for_incomplete(graph, scope);
        }

        let has_cycles = !(graph.carries.is_empty() && graph.arrays.is_empty());
        loop {
            let mut has_changed = false;
            for &id in &nodes {
                let mut facts = self.work_out(graph, id);
                facts.range = facts.range.without(self.excluded(graph, id));
                facts.is_steep &= scope.contains(graph, id);
                facts.is_incomplete &= facts.data_may_pin(At::Infinity);
                // A guard that later rounds rule out leaves its slopes to be learnt then.
                let may_be_infinite = scope.contains(graph, id) && facts.data_may_pin(At::Infinity);
                facts.infinite_slopes = match may_be_infinite && sharing::guard(self, graph, scope, id).is_none() {
                    true => facts.infinite_slopes.through(graph, id),
                    false => InfiniteSlopes::None,
                };
                has_changed |= self.learn(id, facts);
                // An array's node comes before its writes. Telling it at once saves a round for each array in a series.
                if let Op::Write(access) = graph.node(id).op {
                    self.learn(graph.arrays[access.array as usize].node, facts);
                }
            }
            if !(has_changed && has_cycles) {
                return;
            }
        }
    }

    /// Assumes that data may make any incomplete number infinite. Only its value can show that.
    fn allow_for_incomplete(&mut self, graph: &Graph, scope: Scope) {
        for id in (0..graph.len()).map(Id::new).filter(|&id| graph.is_active(id) && scope.is_incomplete(graph, id)) {
            let range = Range::INFINITE.without(self.excluded(graph, id));
            self.facts[id.index()] = Some(Facts { is_kept: true, is_incomplete: true, ..Facts::data(range) });
            self.incomplete.insert(id);
        }
    }

    /// Gives whether any of it was new.
    fn learn(&mut self, id: Id, facts: Facts) -> bool {
        let known = self.facts[id.index()].get_or_insert_default();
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
            (Op::Lookup(table), ..) if graph.infinite_tables.contains(&table) => return Facts::data(Range::ALL),
            (Op::Lookup(_), ..) => return Facts::data(Range::FINITE),
            (Op::Input { .. } | Op::InputAt(_) | Op::Load(_), ..) => return given_facts(graph, id),
            (.., Some(call)) => call.arguments.clone(),
            (Op::Bitcast, ..) => return held,
            (Op::CustomDerivative(_), &[value], _) if is_active || graph.is_active(value) => return held,
            (Op::Select, &[_, a, b], _) => vec![a, b],
            (_, operands, _) => graph.indirect_sources(id).unwrap_or_else(|| operands.to_vec()),
        };

        let mut facts = Facts::default();
        let mut given = Vec::with_capacity(sources.len());
        for &source in &sources {
            let known = self.facts(graph, source);
            given.push(known.range());
            let may_be_pinned = !known.range().is_empty();
            let is_from_data = known.is_from_data && may_be_pinned;
            facts = facts.or(Facts { is_from_data, is_kept: known.is_kept && may_be_pinned, ..known });
        }
        facts.is_from_data |= is_pinned_by_constant(graph, id);
        facts.is_kept = is_active && (facts.is_kept || matches!(node.op, Op::Carried(_) | Op::Final(_) | Op::Read(_)));
        facts.may_be_at_pole = is_active && poles::passes_on(graph, id, facts.may_be_at_pole);
        facts.is_held &= !is_active;
        let may_be_at_zero = |id: Id| may_be_zero(graph, id) && !self.excluded(graph, id).meets(Range::ZERO);
        facts.is_steep = is_active && (facts.is_steep || (is_root(graph, id) && may_be_at_zero(sources[0])));
        facts.range = call.map_or_else(|| ranges::of_operation(node.op, &given), |it| ranges::of_call(it.kind, &given));
        facts
    }
}

/// The facts of a node whose sources are not looked at, such as an argument.
fn given_facts(graph: &Graph, id: Id) -> Facts {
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
