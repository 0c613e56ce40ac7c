//! What is known about the ranges of integers, which spares checks of indices that cannot fail.

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::base::number::Number;
use crate::graph::{Binary, Compare, Id, Op};

/// How many parts of an asserted condition are looked at.
const MOST_PARTS: usize = 64;
/// How many operations deep an interval is worked out.
const DEEPEST_INTERVAL: usize = 8;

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

    /// Whether `index` is the variable of a loop whose end is known not to exceed `length`.
    pub(super) fn loops_within(&mut self, index: Id, length: Id) -> bool {
        let Some(end) = self.ranges.variables.get(&index).and_then(|bounds| bounds.exclusive_end()) else {
            return false;
        };
        let fits = self.graph.compare(Compare::Le, end, length);
        let is_asserted = self.ranges.asserted_within.get(&end).is_some_and(|lengths| lengths.contains(&length));
        end == length || self.graph.as_bool(fits) == Some(true) || is_asserted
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
