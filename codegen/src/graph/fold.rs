//! Building operations, with the simplifications that leave every bit unchanged.

use super::{Binary, Compare, Graph, Id, Node, Op, Unary};
use crate::base::number::{Number, Scalar};

/// How many levels deep `a | (a | b)` is recognised, and folded to `a | b`. Guards often have this form. The fold is
/// needed, not only cheaper: ptxas 13.0 has been seen to turn a chain of such predicates into `a` alone.
const ABSORBED_DEPTH: usize = 4;

impl Graph {
    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        let node = self.node(a);
        if matches!(op, Unary::Neg | Unary::Not) && node.op == Op::Unary(op) {
            return node.operands[0];
        }
        self.add(Op::Unary(op), node.ty, &[a])
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let ty = self.ty(a);
        // Operands that commute get one order, with a constant last.
        let rank = |id: Id| (self.as_constant(id).is_some(), id);
        let swap = op.commutes() && rank(a) > rank(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if !ty.is_float() {
            let right = self.as_constant(b).map(Number::to_bits);
            match (op, right) {
                (Binary::Mul | Binary::And, Some(0)) => return b,
                (Binary::Mul | Binary::Div, Some(1)) => return a,
                (Binary::And, Some(1)) if ty == Scalar::Bool => return a,
                (Binary::Or, Some(1)) if ty == Scalar::Bool => return b,
                (Binary::Add | Binary::Sub | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr, Some(0)) => {
                    return a;
                }
                (Binary::And | Binary::Or, _) if self.includes(op, a, b, ABSORBED_DEPTH) => return a,
                (Binary::And | Binary::Or, _) if self.includes(op, b, a, ABSORBED_DEPTH) => return b,
                _ => {}
            }
        }
        self.add(Op::Binary(op), ty, &[a, b])
    }

    /// Whether `condition` is plainly one of those that make up `path`.
    pub fn implies(&self, path: Id, condition: Id) -> bool {
        self.includes(Binary::And, path, condition, ABSORBED_DEPTH)
    }

    /// Whether `whole` is `part`, or joins it to something by `op`.
    fn includes(&self, op: Binary, whole: Id, part: Id, depth: usize) -> bool {
        let node = self.node(whole);
        let within = |&operand: &Id| self.includes(op, operand, part, depth - 1);
        whole == part || (whole > part && depth > 0 && node.op == Op::Binary(op) && node.operands().iter().any(within))
    }

    pub fn compare(&mut self, op: Compare, a: Id, b: Id) -> Id {
        if a == b && matches!(op, Compare::Lt | Compare::Gt) {
            return self.constant(false);
        }
        self.add(Op::Compare(op), Scalar::Bool, &[a, b])
    }

    /// The condition that a float is infinite, of either sign.
    pub fn is_infinite(&mut self, a: Id) -> Id {
        let ty = self.ty(a).computed();
        let number = self.cast(a, ty);
        let magnitude = self.unary(Unary::Abs, number);
        let infinity = self.float(ty, f64::INFINITY);
        self.compare(Compare::Eq, magnitude, infinity)
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        self.binary(Binary::Or, a, b)
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.unary(Unary::Not, a)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        if let Some(known) = self.as_bool(condition) {
            return if known { a } else { b };
        }
        let test = self.node(condition);
        match (self.as_bool(a), self.as_bool(b)) {
            _ if a == b || self.is_guarded_load(test, a, b) => a,
            (Some(true), _) => self.or(condition, b),
            (_, Some(false)) => self.and(condition, a),
            _ if test.op == Op::Unary(Unary::Not) => self.select(test.operands[0], b, a),
            _ => self.add(Op::Select, self.ty(a), &[condition, a, b]),
        }
    }

    /// Whether this is `if i < table.len() { table[i] } else { 0 }`, which is what a load does anyway.
    fn is_guarded_load(&self, test: Node, a: Id, b: Id) -> bool {
        let load = self.node(a);
        let [index, len, _] = test.operands;
        let Op::Load(table) = load.op else { return false };
        test.op == Op::Compare(Compare::Lt)
            && self.node(len).op == Op::Len(table)
            && index == load.operands[0]
            && self.as_constant(b).is_some_and(|zero| zero.to_bits() == 0)
    }

    /// A half converts only to and from `f32`, so any other conversion of one goes by way of that.
    pub fn cast(&mut self, a: Id, to: Scalar) -> Id {
        match self.ty(a) {
            from if from == to => a,
            from if from != Scalar::F32 && to != Scalar::F32 && (from.is_half() || to.is_half()) => {
                let single = self.cast(a, Scalar::F32);
                self.cast(single, to)
            }
            _ => self.add(Op::Cast, to, &[a]),
        }
    }
}
