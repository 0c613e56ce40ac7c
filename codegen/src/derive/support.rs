//! Supports: the guard outside which a node is zero because of a branch, together with all its derivatives.
//!
//! A product takes the supports of its factors as guards, and is differentiated again behind them. So a support that
//! covered the value alone would lose the derivatives of a value that happens to be zero.

use super::algebra::Algebra;
use super::guard::Guard;
use crate::base::number::Scalar;
use crate::graph::{Binary, Id, Op, Unary};

/// How many operations deep a rule is read. Past that it is taken to be other than zero.
const DEEPEST_RULE: usize = 5;

impl Algebra {
    pub(super) fn support(&mut self, id: Id) -> Guard {
        while self.supports.len() <= id.index() {
            let support = self.find_support(Id::new(self.supports.len()), DEEPEST_RULE);
            self.supports.push(support);
        }
        self.supports[id.index()].clone()
    }

    /// Gives a support to each of the user's loop variables that starts as zero and leaves it only by a branch, as
    /// it would have if its loop were unrolled.
    pub(super) fn carry_supports(&mut self) {
        let starts_as_zero = |algebra: &Algebra, carry: u32| {
            let init = algebra.graph.carries[carry as usize].init;
            let op = algebra.graph.node(init).op;
            algebra.graph.ty(init).is_float()
                && (algebra.is_zero(init) || !matches!(op, Op::Const(_) | Op::Input { .. }))
        };
        let mut candidates: Vec<u32> =
            (0..self.graph.carries.len() as u32).filter(|&c| starts_as_zero(self, c)).collect();
        let always = self.graph.constant(true);
        for &carry in &candidates {
            let support = self.graph.carry(self.graph.carries[carry as usize].owner, always);
            self.carried_supports.insert(carry, support);
        }
        // Dropping one that is of no use may make others useless, but those stay right: two passes are enough.
        for last in [false, true] {
            self.supports.clear();
            candidates.retain(|&carry| {
                let primal = self.graph.carries[carry as usize];
                let [init, next] = [primal.init, primal.next].map(|id| match self.is_zero(id) {
                    true => self.graph.constant(false),
                    false => self.support(id).node(&mut self.graph),
                });
                let support = &mut self.graph.carries[self.carried_supports[&carry] as usize];
                (support.init, support.next) = (init, next);
                last || (init != always && next != always) || self.carried_supports.remove(&carry).is_none()
            });
        }
    }

    /// A rule comes after its call, so it is read ahead of the supports that are known, to a bounded depth.
    fn read_support(&mut self, id: Id, depth: usize) -> Guard {
        match self.supports.get(id.index()) {
            Some(known) => known.clone(),
            None if depth == 0 => Guard::default(),
            None => self.find_support(id, depth - 1),
        }
    }

    fn find_support(&mut self, id: Id, depth: usize) -> Guard {
        let node = self.graph.node(id);
        match (node.op, node.operands()) {
            _ if !node.ty.is_float() => Guard::default(),
            (Op::Unary(Unary::Neg | Unary::Abs) | Op::Cast, &[a]) | (Op::Binary(Binary::Div), &[a, _]) => {
                self.read_support(a, depth)
            }
            (Op::CustomDerivative(_), &[value]) => self.ruled_support(id, value, depth),
            (Op::Binary(Binary::Mul), &[a, b]) => self.product_support(a, b, depth),
            (Op::Binary(_), &[a, b]) if self.is_zero(a) => self.read_support(b, depth),
            (Op::Binary(_), &[a, b]) => {
                let support = self.read_support(a, depth);
                self.sum_support(support, b, depth)
            }
            (Op::Fma { .. }, &[a, b, c]) => {
                let support = self.product_support(a, b, depth);
                self.sum_support(support, c, depth)
            }
            (Op::Select, &[condition, a, b]) => {
                let sides = [(true, a), (false, b)]
                    .map(|(taken, side)| (!self.is_zero(side)).then(|| (taken, self.read_support(side, depth))));
                if sides.iter().all(|side| side.as_ref().is_some_and(|(_, support)| support.always())) {
                    return Guard::default();
                }
                let graph = &mut self.graph;
                let guard = |(taken, support): (bool, Guard)| {
                    let condition = if taken { condition } else { graph.not(condition) };
                    Guard::of(graph, condition).and(graph, &support)
                };
                let guards: Vec<Guard> = sides.into_iter().flatten().map(guard).collect();
                guards.into_iter().reduce(|a, b| a.or(graph, &b)).unwrap_or_default()
            }
            (Op::Carried(carry) | Op::Final(carry), _) => {
                let Some(&support) = self.carried_supports.get(&carry) else { return Guard::default() };
                let op = if node.op == Op::Carried(carry) { Op::Carried(support) } else { Op::Final(support) };
                let condition = self.graph.add(op, Scalar::Bool, &[]);
                Guard::of(&self.graph, condition)
            }
            (Op::Read(access), _) => self.stored_support(id, access),
            _ => Guard::default(),
        }
    }

    fn product_support(&mut self, a: Id, b: Id, depth: usize) -> Guard {
        let (a, b) = (self.read_support(a, depth), self.read_support(b, depth));
        a.and(&mut self.graph, &b)
    }

    fn sum_support(&mut self, support: Guard, addend: Id, depth: usize) -> Guard {
        if support.always() || self.is_zero(addend) {
            return support;
        }
        let other = self.read_support(addend, depth);
        support.or(&mut self.graph, &other)
    }

    /// The branches in a function's body say where its value is zero. Only its rule says where its slopes are.
    fn ruled_support(&mut self, id: Id, value: Id, depth: usize) -> Guard {
        // A call in a loop that was unrolled after all may be left without its rule.
        let Some(rule) = self.graph.rules.get(&id).cloned() else { return Guard::default() };
        let mut support = self.read_support(value, depth);
        for &(source, partial) in &rule.partials {
            let Some(partial) = partial.filter(|&partial| self.graph.is_active(source) && !self.is_zero(partial))
            else {
                continue;
            };
            if !support.always() {
                let slope = self.product_support(source, partial, depth);
                support = support.or(&mut self.graph, &slope);
            }
        }
        support
    }
}
