//! Giving a reverse loop the value that a node had in the same iteration of the forward loop.
//!
//! The node is computed again if that is cheaper than a tape, and to the same bits, so that a branch goes the same way.
//!
//! A row may go through a reverse loop that it has no use for, beside other rows. What it then reads from a tape may never
//! have been written. So a position that depends on a tape is forced into range again, and no divisor may depend on one.

use rustc_hash::FxHashSet;

use super::Sweep;
use crate::base::number::Scalar;
use crate::derive::algebra::Term;
use crate::derive::rules::Edge;
use crate::graph::{Access, Binary, Compare, Id, Op, Unary};

/// Costs are in quarters of a floating-point operation.
const INDEXING: usize = 1;
const OPERATION: usize = 4;
const LOAD: usize = 2 * OPERATION;
const DIVISION: usize = 10 * OPERATION;
/// Writing a number to a tape and reading it back. That is between a CPU's cost and a GPU's, where it is much more.
const TAPE: usize = 24 * OPERATION;

impl Sweep<'_> {
    /// The same edge with recalled factors. `None` if one of them is zero.
    pub(super) fn recall_edge(&mut self, edge: &Edge) -> Option<Edge> {
        edge.with_factors(|factor| self.recall_term(factor))
    }

    fn recall_term(&mut self, term: &Term) -> Option<Term> {
        if self.frames.len() == 1 {
            return Some(term.clone());
        }
        // A number on a tape no longer shows what has made it zero, so that is recalled beside it.
        let (core, conditions) = self.deriver.algebra.take_apart(term);
        let core = self.recall(core);
        let conditions: Vec<Id> = conditions.into_iter().map(|condition| self.recall(condition)).collect();
        self.deriver.algebra.put_together(term, core, &conditions)
    }

    /// A position in an argument, or in one of its entries.
    pub(super) fn recall_column(&mut self, argument: u32, column: Id) -> Id {
        let recalled = self.recall(column);
        self.below(recalled, self.deriver.arguments[argument as usize].field.count())
    }

    /// A position in an array in memory.
    pub(super) fn recall_position(&mut self, array: u32, position: Id) -> Id {
        let recalled = self.recall(position);
        if !self.from_tape.contains(&recalled) {
            return recalled;
        }
        let within = self.deriver.algebra.graph.within(array, recalled);
        self.from_tape.insert(within);
        within
    }

    fn below(&mut self, position: Id, count: usize) -> Id {
        if !self.from_tape.contains(&position) {
            return position;
        }
        let graph = &mut self.deriver.algebra.graph;
        let last = graph.constant(count - 1);
        let within = graph.lesser(position, last);
        self.from_tape.insert(within);
        within
    }

    pub(super) fn recall(&mut self, id: Id) -> Id {
        let Some(depth) = self.depth_of(id) else { return id };
        if let Some(&known) = self.frames[depth].recalled.get(&id) {
            return known;
        }
        let is_cheap = !self.deriver.is_taped(id) && self.cost(id, TAPE, &mut FxHashSet::default()).is_some();
        let recalled = if is_cheap { self.compute_again(id, depth) } else { self.read_from_tape(id, depth) };

        let graph = &mut self.deriver.algebra.graph;
        if let Some(name) = graph.name(id).map(Into::into) {
            graph.suggest_name(recalled, || name);
        }
        self.frames[depth].recalled.insert(id, recalled);
        recalled
    }

    /// The position of the frame that a node belongs to, unless it is outside any loop.
    fn depth_of(&self, id: Id) -> Option<usize> {
        let block = self.deriver.algebra.graph.block(id)?;
        let depth = self.frames.iter().position(|frame| frame.forward == Some(block));
        Some(depth.expect("a node is used only inside its own loop"))
    }

    /// What it adds to compute a node again, if that can be done for no more than `budget`. `counted` has the nodes that
    /// are paid for already.
    fn cost(&self, id: Id, budget: usize, counted: &mut FxHashSet<Id>) -> Option<usize> {
        let mut cost = self.own_cost(id).filter(|&cost| cost <= budget)?;
        for &operand in self.deriver.algebra.graph.node(id).operands() {
            let is_at_hand =
                self.depth_of(operand).is_none_or(|depth| self.frames[depth].recalled.contains_key(&operand));
            if is_at_hand || self.plan.factors.contains(&operand) || !counted.insert(operand) {
                continue;
            }
            // A tape for an operand may serve its other users too.
            let uses = self.plan.uses.get(operand.index()).map_or(1, |&uses| uses.max(1) as usize);
            let taped = if self.own_cost(operand).is_none() { TAPE / uses } else { TAPE };
            cost += self.cost(operand, (budget - cost).min(taped), counted).unwrap_or(taped);
            if cost > budget {
                return None;
            }
        }
        Some(cost)
    }

    /// The cost of a node's own operation. `None` if it cannot be done again.
    fn own_cost(&self, id: Id) -> Option<usize> {
        let graph = &self.deriver.algebra.graph;
        let node = graph.node(id);
        let is_outside = |&operand: &Id| graph.block(operand).is_none();
        match node.op {
            Op::Counter(_) => Some(0),
            _ if self.future.is_differentiated && self.deriver.pins.is_mended(id) => None,
            // It has a rule, which a copy would lack.
            Op::CustomDerivative(_) => {
                let has_derivatives = graph.is_active(id) || graph.is_active(node.operands()[0]);
                (!self.future.is_differentiated || !has_derivatives).then_some(INDEXING)
            }
            Op::Read(access) => self.is_in_memory(id, access).then_some(LOAD),
            Op::Load(_) | Op::InputAt(_) => Some(LOAD),
            Op::Lookup(_) => node.operands().iter().all(|&at| self.is_from_counters(at)).then_some(LOAD),
            Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt) if node.ty.is_float() => Some(DIVISION),
            Op::Binary(Binary::Div | Binary::Rem) => {
                let is_safe = is_outside(&node.operands()[1]) && (!node.ty.is_signed() || self.is_from_counters(id));
                is_safe.then_some(DIVISION)
            }
            Op::Binary(Binary::Shl | Binary::Shr) => is_outside(&node.operands()[1]).then_some(INDEXING),
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Fma { .. } | Op::Select | Op::Cast | Op::Bitcast => {
                Some(if node.ty.is_float() { OPERATION } else { INDEXING })
            }
            _ => None,
        }
    }

    /// Whether a node is a short expression in counters and in nodes outside loops, and so is never taped.
    fn is_from_counters(&self, id: Id) -> bool {
        const MOST_OPERATIONS: usize = 16;

        let graph = &self.deriver.algebra.graph;
        let mut pending = vec![id];
        for _ in 0..MOST_OPERATIONS {
            pending.retain(|&id| graph.block(id).is_some() && !matches!(graph.node(id).op, Op::Counter(_)));
            let Some(next) = pending.pop() else { return true };
            let node = graph.node(next);
            let is_light = matches!(
                node.op,
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::Compare(_) | Op::Select | Op::Cast
            );
            if !is_light || node.ty.is_float() || self.deriver.is_taped(next) {
                return false;
            }
            pending.extend(node.operands());
        }
        false
    }

    /// Whether an array holds again, at this point of the sweep, what a read of it found.
    fn is_in_memory(&self, read: Id, access: Access) -> bool {
        let graph = &self.deriver.algebra.graph;
        let writes = &graph.arrays[access.array as usize].writes;
        if !self.is_undone(access.array) {
            return writes.last().is_none_or(|&last| !graph.may_follow(last, read));
        }
        let reversed_from = self.frames[self.depth_of(read).unwrap_or(0)].reversed_from;
        let writes_before = |time: u32| writes.partition_point(|&write| graph.time(write) < time);
        writes_before(access.time) == writes_before(reversed_from)
    }

    fn compute_again(&mut self, id: Id, depth: usize) -> Id {
        let node = self.deriver.algebra.graph.node(id);
        let scope = self.frames[depth].reverse;
        let operands: Vec<Id> = match (node.op, node.operands()) {
            (Op::Counter(_), _) => return self.deriver.algebra.graph.counter(scope.expect("a counter is in a loop")),
            (Op::CustomDerivative(_), &[value]) => return self.recall(value),
            (Op::Read(access), &[position]) => vec![self.recall_position(access.array, position)],
            (Op::InputAt(argument), &[column]) => vec![self.recall_column(argument, column)],
            (Op::Load(table), &[entry, column]) => vec![self.recall(entry), self.recall_column(table, column)],
            (_, operands) => operands.iter().map(|&operand| self.recall(operand)).collect(),
        };

        // A read for an outer loop comes before the inner loop that needs it.
        let time = self.frames.get(depth + 1).map_or(self.time, |inner| inner.time_before);
        let graph = &mut self.deriver.algebra.graph;
        let again = match (node.op, &operands[..]) {
            (Op::Read(access), &[position]) => graph.read(Access { time, ..access }, scope, position),
            (Op::Binary(op), &[a, b]) => graph.binary(op, a, b),
            (op, operands) => graph.add(op, node.ty, operands),
        };
        graph.keep_as_written(again);

        // An array that is being restored has had its numbers from a tape too.
        if matches!(node.op, Op::Read(_)) || operands.iter().any(|operand| self.from_tape.contains(operand)) {
            self.from_tape.insert(again);
        }
        again
    }

    pub(super) fn read_from_tape(&mut self, id: Id, depth: usize) -> Id {
        let forward = self.frames[depth].forward.expect("a tape belongs to a loop");
        let reverse = self.frames[depth].reverse.expect("a tape belongs to a loop");
        let array = self.deriver.tape(id, forward, &self.plan.differs);
        let start = self.deriver.numbering(forward, &self.plan.differs).start;
        let start = self.recall(start);

        let graph = &mut self.deriver.algebra.graph;
        let counter = graph.counter(reverse);
        let mut position = graph.plus(start, counter);
        if graph.arrays[array as usize].size.extent.is_some() || self.from_tape.contains(&start) {
            position = graph.within(array, position);
        }

        let mut number = graph.read(Access { array, time: self.time }, Some(reverse), position);
        if graph.ty(id) == Scalar::Bool {
            let zero = graph.integer(Scalar::U8, 0);
            number = graph.compare(Compare::Ne, number, zero);
        }
        self.from_tape.insert(number);
        number
    }
}
