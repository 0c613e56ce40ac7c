//! The zeros and infinities that data cannot have, because the row would be refused or its result would not be finite.
//!
//! An observation is seldom infinite in a row that has a likelihood. Seeing that keeps most kernels free of any test.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use super::ranges::Range;
use crate::base::number::Number;
use crate::derive::functions::{Call, Kind};
use crate::graph::{Binary, Compare, Graph, Id, Op, Unary};

/// No more data is tried after this many nodes have been visited, to bound the generator's time.
const MOST_VISITS: usize = 1 << 18;
/// How many nodes are searched for a pattern in a loop.
const WIDEST_SEARCH: usize = 256;

/// The excluded values of data among the `used` nodes, and of some `others` that are not data.
pub fn values(graph: &Graph, used: &[Id], scope: Scope, others: impl Iterator<Item = Id>) -> FxHashMap<Id, Range> {
    let mut excluded = scope.check.map(|check| refused(graph, check)).unwrap_or_default();
    let mut users: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    for &id in used.iter().filter(|&&id| scope.contains(graph, id)) {
        for source in graph.varies_with(id).into_iter().chain(just_written(graph, id)) {
            users.entry(source).or_default().push(id);
        }
    }
    let results: Vec<Id> = scope.outputs.iter().map(|&output| varying_side(graph, output)).collect();
    // To an inner derivative, that includes what changes only with the variables of the program.
    let is_data = |&&id: &&Id| !scope.contains(graph, id) && graph.ty(id).is_float() && graph.as_constant(id).is_none();

    let others: BTreeSet<Id> = others.filter(|&id| scope.contains(graph, id)).collect();

    let mut visits = 0;
    for &data in used.iter().filter(is_data).chain(&others) {
        for (range, value) in [(Range::INFINITE, Value::NotFinite), (Range::ZERO, Value::Zero)] {
            let mut trial = Trial { graph, data, values: [(data, value)].into_iter().collect() };
            visits += trial.run(&users);
            if results.iter().all(|&result| trial.value(result) == Some(Value::NotFinite)) {
                let known = excluded.entry(data).or_default();
                *known = *known | range;
            }
        }
        if visits > MOST_VISITS {
            break;
        }
    }
    excluded
}

/// The number that a read finds, if the write before it plainly put it there.
fn just_written(graph: &Graph, read: Id) -> Option<Id> {
    let node = graph.node(read);
    let Op::Read(access) = node.op else { return None };
    let writes = &graph.arrays[access.array as usize].writes;
    let &latest = writes[..writes.partition_point(|&write| graph.time(write) < access.time)].last()?;
    let (_, write) = graph.write_parts(latest);
    let is_same_place = write.position == node.operands()[0] && graph.scope(latest) == graph.scope(read);
    (is_same_place && graph.as_bool(write.reached) == Some(true)).then_some(write.number)
}

/// A result, without the branches that return early with a constant.
fn varying_side(graph: &Graph, mut id: Id) -> Id {
    loop {
        let node = graph.node(id);
        id = match (node.op, node.operands()) {
            (Op::Select, &[_, a, b]) if !graph.is_active(a) => b,
            (Op::Select, &[_, a, b]) if !graph.is_active(b) => a,
            _ => return id,
        };
    }
}

/// The values that the checks of every row refuse. `check` is the number of the first to fail.
fn refused(graph: &Graph, mut check: Id) -> FxHashMap<Id, Range> {
    // Conditions, with the value that each has in a row that passes.
    let mut known = Vec::new();
    let is_failure = |id: Id| graph.as_constant(id).is_some_and(|number| number.to_bits() != 0);
    while let (Op::Select, &[condition, a, b]) = (graph.node(check).op, graph.node(check).operands()) {
        if !is_failure(a) && !is_failure(b) {
            break;
        }
        known.push((condition, !is_failure(a)));
        check = if is_failure(a) { b } else { a };
    }

    let mut refused: FxHashMap<Id, Range> = FxHashMap::default();
    let mut seen = FxHashSet::default();
    while let Some((condition, holds)) = known.pop() {
        let node = graph.node(condition);
        match (node.op, node.operands(), holds) {
            _ if !seen.insert(condition) => {}
            (Op::Unary(Unary::Not), &[a], _) => known.push((a, !holds)),
            (Op::Binary(Binary::And), parts, true) | (Op::Binary(Binary::Or), parts, false) => {
                known.extend(parts.iter().map(|&part| (part, holds)));
            }
            (Op::Compare(op), &[a, b], _) => {
                if let Some((data, range)) = failing(graph, op, [a, b], holds) {
                    let known = refused.entry(data).or_default();
                    *known = *known | range;
                }
            }
            _ => {}
        }
    }
    refused
}

/// Where some data or its magnitude is compared with a constant: the data, and values at which the outcome is not `holds`.
fn failing(graph: &Graph, op: Compare, [a, b]: [Id; 2], holds: bool) -> Option<(Id, Range)> {
    let bound = graph.as_constant(b)?.to_f64();
    let node = graph.node(a);
    let is_magnitude = node.op == Op::Unary(Unary::Abs);
    let fails = |number: f64| {
        let sides = [if is_magnitude { number.abs() } else { number }, bound].map(Number::from);
        Op::Compare(op).apply(node.ty, &sides) != Some(holds.into())
    };
    // Only a comparison with 0 treats all the numbers of one sign alike.
    let decided = if bound == 0.0 { Range::ALL } else { Range::ALL.without(Range::ORDINARY) };
    let data = if is_magnitude { node.operands()[0] } else { a };
    (!graph.is_active(data)).then(|| (data, decided.filter(fails)))
}

/// What a node is sure to be. Each includes NaN.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Zero,
    NotFinite,
    ZeroOrNotFinite,
}

/// What follows if one node has a value: in some iteration of each loop that it changes in, and in all those of others.
struct Trial<'g> {
    graph: &'g Graph,
    data: Id,
    values: FxHashMap<Id, Value>,
}

impl Trial<'_> {
    /// Gives how many nodes were visited.
    fn run(&mut self, users: &FxHashMap<Id, Vec<Id>>) -> usize {
        let users_of = |id: Id| users.get(&id).into_iter().flatten().copied().filter(move |&user| user > id);
        let mut pending: BTreeSet<Id> = users_of(self.data).collect();
        let mut visits = 0;
        while let Some(id) = pending.pop_first() {
            visits += 1;
            if let Some(value) = self.work_out(id) {
                self.values.insert(id, value);
                pending.extend(users_of(id));
            }
        }
        visits
    }

    fn value(&self, id: Id) -> Option<Value> {
        let is_zero = self.graph.as_constant(id).is_some_and(|number| number.to_f64() == 0.0);
        if is_zero { Some(Value::Zero) } else { self.values.get(&id).copied() }
    }

    fn work_out(&self, id: Id) -> Option<Value> {
        if let Some(Call { kind, arguments, .. }) = Call::of(self.graph, id) {
            return match (kind, self.value(*arguments.first()?)?) {
                (Kind::Logarithm, _) => Some(Value::NotFinite),
                (Kind::Exponential, Value::NotFinite) => Some(Value::ZeroOrNotFinite),
                (Kind::FixedPower(_), value) if kind.is_unbounded() => Some(value),
                (_, value) => (kind.is_unbounded() && value == Value::NotFinite).then_some(value),
            };
        }
        let node = self.graph.node(id);
        match (node.op, node.operands()) {
            (Op::Unary(_) | Op::Cast, &[a]) => self.value(a),
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => sum(self.value(a), self.value(b)),
            (Op::Binary(Binary::Mul), &[a, b]) => product(self.value(a), self.value(b)),
            (Op::Binary(Binary::Div), &[a, b]) => product(self.value(a), self.value(b).map(reciprocal)),
            (Op::Fma { .. }, &[a, b, c]) => sum(product(self.value(a), self.value(b)), self.value(c)),
            (Op::Select, &[_, a, b]) => Some(either(self.value(a)?, self.value(b)?)),
            (Op::Read(_), _) => self.value(just_written(self.graph, id)?),
            (Op::Final(carry), _) => self.after_loop(carry),
            _ => None,
        }
        .or_else(|| self.with_start_of_sum(id))
    }

    /// A loop variable that starts at 0 plus a term, where the term has its value in every iteration.
    fn with_start_of_sum(&self, id: Id) -> Option<Value> {
        let node = self.graph.node(id);
        let (Op::Binary(Binary::Add), &[a, b]) = (node.op, node.operands()) else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(so_far, term)| {
            let Op::Carried(carry) = self.graph.node(so_far).op else { return None };
            let carry = self.graph.carries[carry as usize];
            let value = sum(self.value(carry.init), self.value(term))?;
            (carry.next == id && !self.changes_in(carry.owner)).then_some(value)
        })
    }

    fn after_loop(&self, number: u32) -> Option<Value> {
        let carry = self.graph.carries[number as usize];
        let is_lost = [carry.init, carry.next].iter().any(|&id| self.value(id) == Some(Value::NotFinite));
        if is_lost && self.accumulates(number) {
            return Some(Value::NotFinite);
        }
        self.value(carry.next).filter(|_| !self.changes_in(carry.owner))
    }

    /// Whether a loop variable is a term or a factor of its next value, so that it never becomes finite again.
    fn accumulates(&self, number: u32) -> bool {
        let graph = self.graph;
        let mut pending = BTreeSet::from([graph.carries[number as usize].next]);
        for _ in 0..WIDEST_SEARCH {
            let Some(node) = pending.pop_first().map(|id| graph.node(id)) else { return false };
            match node.op {
                Op::Carried(carry) if carry == number => return true,
                Op::Final(inner) => pending.extend([graph.carries[inner as usize].init]),
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::Fma { .. } => pending.extend(node.operands()),
                _ => {}
            }
        }
        false
    }

    /// Whether the data may differ between the iterations of a loop.
    fn changes_in(&self, owner: u32) -> bool {
        let graph = self.graph;
        let mut pending = vec![self.data];
        for _ in 0..WIDEST_SEARCH {
            pending.retain(|&id| graph.loops_from(graph.scope(id)).any(|around| around == owner));
            let Some(id) = pending.pop() else { return false };
            if graph.node(id).op == Op::Counter(owner) || graph.indirect_sources(id).is_some() {
                return true;
            }
            pending.extend(graph.node(id).operands());
        }
        true
    }
}

fn either(a: Value, b: Value) -> Value {
    if a == b { a } else { Value::ZeroOrNotFinite }
}

fn sum(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    if [a, b].contains(&Some(Value::NotFinite)) { Some(Value::NotFinite) } else { Some(either(a?, b?)) }
}

fn product(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    [Value::NotFinite, Value::Zero, Value::ZeroOrNotFinite].into_iter().find(|&value| [a, b].contains(&Some(value)))
}

fn reciprocal(value: Value) -> Value {
    match value {
        Value::Zero => Value::NotFinite,
        Value::NotFinite => Value::Zero,
        Value::ZeroOrNotFinite => value,
    }
}
