//! What is known about the ranges of integers, which spares checks of indices that cannot fail.

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::base::number::Number;
use crate::graph::{Binary, Compare, Id, Op};

/// How many parts of an asserted condition are looked at.
const MOST_PARTS: usize = 64;
/// How many operations deep an interval is worked out.
const DEEPEST_INTERVAL: usize = 8;
/// How many inequalities a proof may chain, as in `k < j`, `j < n` and `n <= len`.
const LONGEST_PROOF: usize = 5;
/// No array in Rust is longer.
const LONGEST_TABLE: u64 = isize::MAX as u64;

#[derive(Default)]
pub struct Ranges {
    /// The range of each variable of a kept loop.
    pub variables: FxHashMap<Id, Bounds>,
    /// For each integer, the table lengths that an `assert!` on every row's path has said it does not exceed.
    asserted_within: FxHashMap<Id, Vec<Id>>,
}

/// A loop's range, as it is written.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: Id,
    pub end: Id,
    pub inclusive: bool,
}

/// The rows in which something must hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    /// Even those that have been refused or are on a side not taken. Only then may memory be accessed without a clamp.
    All,
    /// Enough to spare a check, which could not be the first to fail.
    NotRefused,
}

/// An integer as `base + offset`, which does not wrap.
struct Offset {
    base: Id,
    offset: i128,
}

/// An unsigned integer is at least `least` and at most `greatest`.
#[derive(Clone, Copy)]
struct Interval {
    least: u64,
    greatest: u64,
}

impl Bounds {
    pub fn exclusive_end(self) -> Option<Id> {
        (!self.inclusive).then_some(self.end)
    }
}

impl Ranges {
    /// Whether an `assert!` has said that this integer does not exceed some table's length.
    pub fn is_within_a_table(&self, integer: Id) -> bool {
        self.asserted_within.contains_key(&integer)
    }
}

impl Lowering<'_> {
    /// Notes what an asserted condition says about the lengths of tables. A load is safe whatever its index, so this
    /// only spares checks that could not be the first to fail.
    pub(super) fn learn(&mut self, condition: Id) {
        let live = self.live();
        if self.checks.are_dropped || !self.loops.open.is_empty() || self.graph.as_bool(live) != Some(true) {
            return;
        }
        let mut pending = vec![condition];
        for _ in 0..MOST_PARTS {
            let Some(part) = pending.pop() else { return };
            let node = self.graph.node(part);
            match (node.op, node.operands()) {
                (Op::Binary(Binary::And), parts) => pending.extend(parts),
                (Op::Compare(Compare::Lt | Compare::Le | Compare::Eq), &[low, length])
                | (Op::Compare(Compare::Gt | Compare::Ge), &[length, low])
                    if matches!(self.graph.node(length).op, Op::Len(_)) =>
                {
                    self.ranges.asserted_within.entry(low).or_default().push(length);
                }
                _ => {}
            }
        }
    }

    /// Whether `index` is known to be below `length`, from the bounds of the loops around it.
    pub(super) fn is_below(&self, index: Id, length: Id, rows: Rows) -> bool {
        self.is_at_most(index, 1, length, rows, LONGEST_PROOF)
    }

    /// Whether `low + gap <= high` is known, for unsigned integers and with a sum that does not wrap.
    fn is_at_most(&self, low: Id, gap: i128, high: Id, rows: Rows, steps: usize) -> bool {
        let (Some(low_values), Some(high_values)) =
            (self.interval(low, DEEPEST_INTERVAL), self.interval(high, DEEPEST_INTERVAL))
        else {
            return false;
        };
        if i128::from(low_values.greatest) + gap <= i128::from(high_values.least) {
            return true;
        }
        let Offset { base: low, offset: low_offset } = self.without_offset(low);
        let Offset { base: high, offset: high_offset } = self.without_offset(high);
        let gap = gap + low_offset - high_offset;
        if low == high {
            return gap <= 0;
        }
        let Some(steps) = steps.checked_sub(1) else { return false };
        // Each of these bounds `low` from above: `low + margin <= limit`.
        let follows = |limit: Id, margin: i128| self.is_at_most(limit, gap - margin, high, rows, steps);
        if let Some(bounds) = self.ranges.variables.get(&low) {
            return follows(bounds.end, i128::from(!bounds.inclusive));
        }
        let asserted = self.ranges.asserted_within.get(&low).filter(|_| rows == Rows::NotRefused);
        if asserted.is_some_and(|lengths| lengths.iter().any(|&length| follows(length, 0))) {
            return true;
        }
        self.operands_of_min(low).is_some_and(|operands| operands.into_iter().any(|operand| follows(operand, 0)))
    }

    /// Takes constant terms and widening casts off an unsigned integer, as far as none of them can wrap.
    fn without_offset(&self, id: Id) -> Offset {
        let mut found = Offset { base: id, offset: 0 };
        // A loop's variable is a sum too, but its bounds say more.
        while !self.ranges.variables.contains_key(&found.base) && self.cannot_wrap(found.base) {
            let node = self.graph.node(found.base);
            let constant = node.operands().get(1).and_then(|&term| self.graph.as_constant(term)).map(Number::to_i128);
            found.offset += match (node.op, constant) {
                (Op::Cast, _) => 0,
                (Op::Binary(Binary::Add), Some(term)) => term,
                (Op::Binary(Binary::Sub), Some(term)) => -term,
                _ => break,
            };
            found.base = node.operands()[0];
        }
        found
    }

    fn cannot_wrap(&self, id: Id) -> bool {
        let (_, greatest) = self.graph.ty(id).range();
        let exact = self.interval_without_wrapping(id, DEEPEST_INTERVAL);
        exact.is_some_and(|exact| i128::from(exact.greatest) <= greatest)
    }

    /// The two integers of which a node is the lesser, if it is that.
    fn operands_of_min(&self, id: Id) -> Option<[Id; 2]> {
        let node = self.graph.node(id);
        let (Op::Select, &[condition, a, b]) = (node.op, node.operands()) else { return None };
        let test = self.graph.node(condition);
        (matches!(test.op, Op::Compare(Compare::Lt | Compare::Le)) && test.operands() == [a, b]).then_some([a, b])
    }

    /// Whether `index` is below `length` in every row, even one that has been refused.
    pub(super) fn is_always_below(&self, index: Id, length: usize) -> bool {
        self.interval(index, DEEPEST_INTERVAL).is_some_and(|interval| interval.greatest < length as u64)
    }

    /// `None` if the node is not an unsigned integer.
    fn interval(&self, id: Id, depth: usize) -> Option<Interval> {
        let ty = self.graph.ty(id);
        if !ty.is_integer() || ty.is_signed() {
            return None;
        }
        let (_, greatest) = ty.range();
        let whole_type = Interval { least: 0, greatest: greatest as u64 };
        let exact = depth.checked_sub(1).and_then(|depth| self.interval_without_wrapping(id, depth));
        Some(exact.filter(|exact| exact.greatest <= whole_type.greatest).unwrap_or(whole_type))
    }

    fn interval_without_wrapping(&self, id: Id, depth: usize) -> Option<Interval> {
        let interval = |operand: Id| self.interval(operand, depth);
        if let Some(bounds) = self.ranges.variables.get(&id) {
            let greatest = interval(bounds.end)?.greatest.checked_sub(u64::from(!bounds.inclusive))?;
            return Some(Interval { least: interval(bounds.start)?.least.min(greatest), greatest });
        }
        let node = self.graph.node(id);
        match (node.op, node.operands()) {
            (Op::Const(number), _) => Some(Interval::of(number)),
            (Op::Len(_), _) => Some(Interval { least: 0, greatest: LONGEST_TABLE }),
            (Op::Cast, &[a]) => interval(a),
            (Op::Binary(op), &[a, b]) => interval(a)?.combine(op, interval(b)?),
            (Op::Select, &[_, a, b]) => Some(interval(a)?.union(interval(b)?)),
            _ => None,
        }
    }
}

impl Interval {
    fn of(number: Number) -> Interval {
        Interval { least: number.to_bits(), greatest: number.to_bits() }
    }

    fn union(self, other: Interval) -> Interval {
        Interval { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// `None` if the operation may wrap, or nothing is known of it.
    fn combine(self, op: Binary, other: Interval) -> Option<Interval> {
        let (least, greatest) = match op {
            Binary::Add => (self.least.checked_add(other.least), self.greatest.checked_add(other.greatest)),
            Binary::Sub => (self.least.checked_sub(other.greatest), self.greatest.checked_sub(other.least)),
            Binary::Mul => (self.least.checked_mul(other.least), self.greatest.checked_mul(other.greatest)),
            Binary::Div => (self.least.checked_div(other.greatest), self.greatest.checked_div(other.least)),
            Binary::Rem => (Some(0), other.greatest.checked_sub(1)),
            Binary::And => (Some(0), Some(self.greatest.min(other.greatest))),
            _ => return None,
        };
        Some(Interval { least: least?, greatest: greatest? })
    }
}
