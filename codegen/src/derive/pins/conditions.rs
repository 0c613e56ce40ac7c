//! The conditions under which a row has a node pinned.
//!
//! One may fail to hold where its node is pinned, which leaves a NaN. It must never hold where the node changes with a
//! variable, unless the node is NaN there.

use super::ranges::{self, Range};
use crate::base::number::Scalar;
use crate::derive::Deriver;
use crate::derive::functions::{Call, Kind};
use crate::graph::{Access, Binary, Compare, Id, Op, Write};

/// Where a node is pinned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum At {
    Zero,
    Infinity,
    AnyValue,
}

/// A loop variable or an array in memory, by its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Carry(u32),
    Array(u32),
}

/// A condition, in terms of those of a node's sources.
enum Test {
    Pinned(Id, At),
    Holds(Id),
    All(Vec<Test>),
    Any(Vec<Test>),
}

use Test::{All, Any, Holds, Pinned};

impl At {
    pub fn range(self) -> Range {
        match self {
            At::Zero => Range::ZERO,
            At::Infinity => Range::INFINITE,
            At::AnyValue => Range::ALL,
        }
    }

    fn reciprocal(self) -> At {
        match self {
            At::Zero => At::Infinity,
            At::Infinity => At::Zero,
            At::AnyValue => self,
        }
    }
}

impl Deriver {
    /// The condition that a node is pinned.
    pub(super) fn pinned(&mut self, id: Id, at: At) -> Id {
        let condition = self.find_condition(id, at);
        while let Some((holder, at)) = self.pins.unfilled.pop() {
            self.fill(holder, at);
        }
        condition
    }

    /// It has a stack of its own, since a chain of nodes may be as long as the program.
    fn find_condition(&mut self, id: Id, at: At) -> Id {
        let mut pending = vec![(id, at)];
        while let Some(&(id, at)) = pending.last() {
            if self.pins.conditions.contains_key(&(id, at)) {
                pending.pop();
                continue;
            }
            let test = self.test(id, at);
            if let Some(condition) = self.evaluate(&test, &mut pending) {
                self.pins.conditions.insert((id, at), condition);
            }
        }
        self.pins.conditions[&(id, at)]
    }

    /// A test as a node, or `None` after adding to `missing` what must be found first.
    fn evaluate(&mut self, test: &Test, missing: &mut Vec<(Id, At)>) -> Option<Id> {
        let (op, parts) = match *test {
            _ if !self.may_hold(test) => return Some(self.algebra.graph.constant(false)),
            Holds(condition) => return Some(condition),
            Pinned(id, at) => {
                let known = self.pins.conditions.get(&(id, at)).copied();
                missing.extend(known.is_none().then_some((id, at)));
                return known;
            }
            All(ref parts) => (Binary::And, parts),
            Any(ref parts) => (Binary::Or, parts),
        };
        let conditions: Vec<Option<Id>> = parts.iter().map(|part| self.evaluate(part, missing)).collect();
        let graph = &mut self.algebra.graph;
        let neutral = graph.constant(op == Binary::And);
        conditions.into_iter().try_fold(neutral, |so_far, condition| Some(graph.binary(op, so_far, condition?)))
    }

    fn may_hold(&self, test: &Test) -> bool {
        match test {
            Pinned(id, at) => self.pinned_range(*id).meets(at.range()),
            Holds(_) => true,
            All(parts) => parts.iter().all(|part| self.may_hold(part)),
            Any(parts) => parts.iter().any(|part| self.may_hold(part)),
        }
    }

    fn pinned_range(&self, id: Id) -> Range {
        self.pins.survey.facts(&self.algebra.graph, id).range()
    }

    fn test(&mut self, id: Id, at: At) -> Test {
        let range = self.pinned_range(id);
        let graph = &mut self.algebra.graph;
        let node = graph.node(id);
        if !range.meets(at.range()) || self.pins.survey.incomplete.contains(&id) {
            return Any(Vec::new());
        }
        if !graph.is_active(id) {
            return self.has_value(id, at);
        }
        if let Some(call) = Call::of(graph, id) {
            return self.test_of_call(id, &call, at);
        }
        match (node.op, node.operands()) {
            (Op::Unary(_) | Op::Cast, &[a]) => Pinned(a, at),
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => {
                let ranges = [a, b].map(|term| self.pinned_range(term));
                self.test_of_sum(id, at, ranges, |at| [Pinned(a, at), Pinned(b, at)])
            }
            (Op::Binary(Binary::Mul), &[a, b]) => self.test_of_product([a, b], at, |at| at),
            (Op::Binary(Binary::Div), &[a, b]) => self.test_of_product([a, b], at, At::reciprocal),
            (Op::Fma { .. }, &[a, b, c]) => {
                let ranges = [ranges::product(self.pinned_range(a), self.pinned_range(b)), self.pinned_range(c)];
                let [first, second] = [a, b].map(|factor| self.pinned_range(factor));
                let terms = |at| [product([a, b], [first, second], at, |at| at), Pinned(c, at)];
                self.test_of_sum(id, at, ranges, terms)
            }
            (Op::Select, &[condition, a, b]) => {
                let sides = [(condition, a), (graph.not(condition), b)];
                Any(sides.map(|(is_taken, side)| All(vec![Holds(is_taken), Pinned(side, at)])).into())
            }
            (Op::Carried(carry), _) => {
                let flag = self.flags(Holder::Carry(carry), at);
                Holds(self.algebra.graph.carried(flag))
            }
            (Op::Final(carry), _) => {
                let flag = self.flags(Holder::Carry(carry), at);
                Holds(self.algebra.graph.add(Op::Final(flag), Scalar::Bool, &[]))
            }
            (Op::Read(access), _) => {
                let flags = self.flags(Holder::Array(access.array), at);
                let flag = self.algebra.read_beside(id, access, flags);
                let zero = self.algebra.graph.integer(Scalar::U8, 0);
                Holds(self.algebra.graph.compare(Compare::Ne, flag, zero))
            }
            _ => Any(Vec::new()),
        }
    }

    /// `terms` gives the tests of the two terms, which may be pinned in these `ranges`.
    fn test_of_sum(&mut self, id: Id, at: At, ranges: [Range; 2], terms: impl Fn(At) -> [Test; 2]) -> Test {
        let may_cancel = ranges.iter().all(|range| range.meets(Range::ORDINARY));
        match at {
            At::Infinity => Any(terms(at).into()),
            At::Zero if may_cancel => All(vec![All(terms(At::AnyValue).into()), self.has_value(id, at)]),
            At::Zero => All(terms(at).into()),
            At::AnyValue => Any(vec![Any(terms(At::Infinity).into()), All(terms(at).into())]),
        }
    }

    fn test_of_product(&self, factors: [Id; 2], at: At, of_second: fn(At) -> At) -> Test {
        product(factors, factors.map(|factor| self.pinned_range(factor)), at, of_second)
    }

    fn test_of_call(&mut self, id: Id, call: &Call, at: At) -> Test {
        let extreme = |id: Id| Any(vec![Pinned(id, At::Zero), Pinned(id, At::Infinity)]);
        let by_all = All(call.arguments.iter().map(|&argument| Pinned(argument, At::AnyValue)).collect());
        match (call.kind, &call.arguments[..], at) {
            (Kind::Logarithm, &[x], At::Infinity) => extreme(x),
            (Kind::Exponential, &[x], At::Zero | At::Infinity) => {
                All(vec![Pinned(x, At::Infinity), self.has_value(id, at)])
            }
            (Kind::FixedPower(exponent), &[base, _], At::Zero | At::Infinity) => {
                Pinned(base, if exponent > 0.0 { at } else { at.reciprocal() })
            }
            (.., At::Zero | At::Infinity) => All(vec![Pinned(id, At::AnyValue), self.has_value(id, at)]),
            (Kind::Power, &[base, exponent], _) => {
                // 0⁰, ∞⁰ and 1^∞ are 1, but the powers beside them are not.
                let saturates = Any(vec![extreme(base), Pinned(exponent, At::Infinity)]);
                Any(vec![
                    by_all,
                    All(vec![saturates, self.compared(Compare::Ne, id, 1.0)]),
                    All(vec![Pinned(base, At::AnyValue), self.compared(Compare::Eq, base, 1.0)]),
                    Pinned(exponent, At::Zero),
                ])
            }
            (Kind::ScaledLogarithm, &[x, _], _) => Any(vec![by_all, Pinned(x, At::Zero)]),
            (Kind::Angle, &[y, x], _) => {
                // The angle of a point on an axis changes only where the point passes the origin.
                let on_axis = [(y, x), (x, y)]
                    .map(|(across, along)| All(vec![Pinned(across, At::Zero), self.compared(Compare::Ne, along, 0.0)]));
                Any(vec![by_all, Any(on_axis.into()), Pinned(y, At::Infinity), Pinned(x, At::Infinity)])
            }
            (Kind::Choice, ..) => {
                let rule = self.algebra.graph.rules[&id].clone();
                let has_no_effect = rule.slopes.iter().map(|slope| {
                    let is_chosen = slope.partial.map(|partial| self.algebra.guard_node(partial));
                    let is_left = is_chosen.map(|is_chosen| Holds(self.algebra.graph.not(is_chosen)));
                    Any(is_left.into_iter().chain([Pinned(slope.source, At::AnyValue)]).collect())
                });
                All(has_no_effect.collect())
            }
            _ => by_all,
        }
    }

    fn has_value(&mut self, id: Id, at: At) -> Test {
        let graph = &mut self.algebra.graph;
        match at {
            At::AnyValue => All(Vec::new()),
            At::Zero => self.compared(Compare::Eq, id, 0.0),
            At::Infinity if !graph.ty(id).is_float() => Any(Vec::new()),
            At::Infinity => Holds(graph.is_infinite(id)),
        }
    }

    fn compared(&mut self, op: Compare, id: Id, constant: f64) -> Test {
        let graph = &mut self.algebra.graph;
        let ty = if graph.ty(id).is_float() { graph.ty(id).computed() } else { Scalar::F64 };
        let number = graph.cast(id, ty);
        let constant = graph.float(ty, constant);
        Holds(graph.compare(op, number, constant))
    }

    /// The `bool` loop variable, or the array of bytes, that says whether the numbers in another are pinned.
    fn flags(&mut self, holder: Holder, at: At) -> u32 {
        let graph = &mut self.algebra.graph;
        *self.pins.flags.entry((holder, at)).or_insert_with(|| {
            self.pins.unfilled.push((holder, at));
            match holder {
                Holder::Carry(carry) => {
                    let never = graph.constant(false);
                    graph.carry(graph.carries[carry as usize].owner, never)
                }
                Holder::Array(array) => {
                    let name = format!("pinned_{}", graph.name(graph.arrays[array as usize].node).unwrap_or_default());
                    graph.array_like(array, Scalar::U8, &name)
                }
            }
        })
    }

    /// Gives those flags their values.
    fn fill(&mut self, holder: Holder, at: At) {
        let flags = self.pins.flags[&(holder, at)];
        match holder {
            Holder::Carry(carry) => {
                let carry = self.algebra.graph.carries[carry as usize];
                self.algebra.graph.carries[flags as usize].init = self.find_condition(carry.init, at);
                self.algebra.graph.carries[flags as usize].next = self.find_condition(carry.next, at);
            }
            Holder::Array(array) => {
                let writes = self.algebra.graph.writes_to(array);
                for &(id, access, write) in &writes[..self.pins.survey.writes[array as usize]] {
                    let condition = self.find_condition(write.number, at);
                    let graph = &mut self.algebra.graph;
                    let number = graph.cast(condition, Scalar::U8);
                    graph.write(Access { array: flags, ..access }, graph.scope(id), Write { number, ..write });
                }
            }
        }
    }
}

/// The test of a product or a quotient. `of_second` says where the second operand is pinned if it alone pins the result.
fn product([a, b]: [Id; 2], ranges: [Range; 2], at: At, of_second: fn(At) -> At) -> Test {
    let by_either = |at: At| Any(vec![Pinned(a, at), Pinned(b, of_second(at))]);
    if at != At::AnyValue {
        return by_either(at);
    }
    let may_be_ordinary = ranges.iter().all(|range| range.meets(Range::ORDINARY));
    let by_both = may_be_ordinary.then(|| All(vec![Pinned(a, at), Pinned(b, at)]));
    Any([by_either(At::Zero), by_either(At::Infinity)].into_iter().chain(by_both).collect())
}
