//! Finding each node's guard: the condition outside which a branch has made it zero, together with all its derivatives.
//!
//! A product takes on the guards of its factors, and is differentiated again behind them. So a guard that covered the
//! value alone would lose the derivatives of a value that only happens to be zero.

use super::algebra::Algebra;
use super::guard::Guard;
use crate::base::number::Scalar;
use crate::graph::{Binary, Carry, Id, Op, Slope, Unary};

/// How many operations deep a rule is read. Past that it is taken to be other than zero.
const DEEPEST_RULE: usize = 5;

impl Algebra {
    /// The guard of a node. Guards are found in the order of the nodes, so that this never recurses far.
    pub(super) fn guard(&mut self, id: Id) -> Guard {
        let Some(position) = id.index().checked_sub(self.start.nodes) else { return Guard::default() };
        while self.guards.len() <= position {
            let guard = self.find_guard(Id::new(self.start.nodes + self.guards.len()), DEEPEST_RULE);
            self.guards.push(guard);
        }
        self.guards[position].clone()
    }

    /// Adds a carried guard to each of the user's loop variables that may start as zero, and lists those variables.
    ///
    /// One that leaves zero only by a branch then has the guard that it would have if its loop were unrolled.
    pub(super) fn open_carried_guards(&mut self) -> Vec<u32> {
        let may_start_as_zero = |&carry: &u32| {
            let init = self.graph.carries[carry as usize].init;
            let is_computed = !matches!(self.graph.node(init).op, Op::Const(_) | Op::Input { .. });
            self.graph.ty(init).is_float() && (self.is_zero(init) || is_computed)
        };
        let carries: Vec<u32> =
            (self.start.carries..self.graph.carries.len() as u32).filter(may_start_as_zero).collect();
        let always = self.graph.constant(true);
        for &carry in &carries {
            let guard = self.graph.carry(self.graph.carries[carry as usize].owner, always);
            self.carried_guards.insert(carry, guard);
        }
        carries
    }

    /// Fills in the first and next values of those guards, and drops any that always holds after an iteration.
    pub(super) fn close_carried_guards(&mut self, carries: Vec<u32>) {
        self.guards.clear();
        let always = self.graph.constant(true);
        let mut useful = Vec::new();
        for carry in carries {
            let guard = self.fill_carried_guard(carry);
            if guard.init == always || guard.next == always {
                self.carried_guards.remove(&carry);
            } else {
                useful.push(carry);
            }
        }
        // The rest may refer to guards that were dropped. More may now be useless too, but they are still right.
        self.guards.clear();
        for carry in useful {
            self.fill_carried_guard(carry);
        }
    }

    fn fill_carried_guard(&mut self, carry: u32) -> Carry {
        let value = self.graph.carries[carry as usize];
        let init = self.guard_node(value.init);
        let next = self.guard_node(value.next);
        let guard = &mut self.graph.carries[self.carried_guards[&carry] as usize];
        guard.init = init;
        guard.next = next;
        *guard
    }

    /// A node's guard as a `bool` node, which is false for a constant zero.
    pub(super) fn guard_node(&mut self, id: Id) -> Id {
        if self.is_zero(id) { self.graph.constant(false) } else { self.guard(id).node(&mut self.graph) }
    }

    /// The guard of a node that may come after those whose guards are known, as the nodes of a rule come after its call.
    /// Such a node is searched only to this depth.
    fn read_guard(&mut self, id: Id, depth: usize) -> Guard {
        let Some(position) = id.index().checked_sub(self.start.nodes) else { return Guard::default() };
        match self.guards.get(position) {
            Some(known) => known.clone(),
            None if depth == 0 => Guard::default(),
            None => self.find_guard(id, depth - 1),
        }
    }

    fn find_guard(&mut self, id: Id, depth: usize) -> Guard {
        let node = self.graph.node(id);
        match (node.op, node.operands()) {
            _ if !node.ty.is_float() => Guard::default(),
            (Op::Unary(Unary::Neg | Unary::Abs) | Op::Cast, &[a]) | (Op::Binary(Binary::Div), &[a, _]) => {
                self.read_guard(a, depth)
            }
            (Op::CustomDerivative(_), &[value]) => self.custom_guard(id, value, depth),
            (Op::Binary(Binary::Mul), &[a, b]) => self.product_guard(a, b, depth),
            (Op::Binary(_), &[a, b]) if self.is_zero(a) => self.read_guard(b, depth),
            (Op::Binary(_), &[a, b]) => {
                let guard = self.read_guard(a, depth);
                self.sum_guard(guard, b, depth)
            }
            (Op::Fma { .. }, &[a, b, c]) => {
                let guard = self.product_guard(a, b, depth);
                self.sum_guard(guard, c, depth)
            }
            (Op::Select, &[condition, a, b]) => {
                let sides = [(true, a), (false, b)]
                    .map(|(taken, side)| (!self.is_zero(side)).then(|| (taken, self.read_guard(side, depth))));
                if sides.iter().all(|side| side.as_ref().is_some_and(|(_, guard)| guard.always())) {
                    return Guard::default();
                }
                let graph = &mut self.graph;
                let side_guard = |(taken, guard): (bool, Guard)| {
                    let condition = if taken { condition } else { graph.not(condition) };
                    Guard::of(graph, condition).and(graph, &guard)
                };
                let guards: Vec<Guard> = sides.into_iter().flatten().map(side_guard).collect();
                guards.into_iter().reduce(|a, b| a.or(graph, &b)).unwrap_or_default()
            }
            (Op::Carried(carry) | Op::Final(carry), _) => {
                let Some(&guard) = self.carried_guards.get(&carry) else { return Guard::default() };
                let op = if node.op == Op::Carried(carry) { Op::Carried(guard) } else { Op::Final(guard) };
                let condition = self.graph.add(op, Scalar::Bool, &[]);
                Guard::of(&self.graph, condition)
            }
            (Op::Read(access), _) => self.stored_guard(id, access),
            _ => Guard::default(),
        }
    }

    fn product_guard(&mut self, a: Id, b: Id, depth: usize) -> Guard {
        let a = self.read_guard(a, depth);
        let b = self.read_guard(b, depth);
        a.and(&mut self.graph, &b)
    }

    fn sum_guard(&mut self, guard: Guard, addend: Id, depth: usize) -> Guard {
        if guard.always() || self.is_zero(addend) {
            return guard;
        }
        let other = self.read_guard(addend, depth);
        guard.or(&mut self.graph, &other)
    }

    /// The branches in a function's body say where its value is zero. Only its rule says where its slopes are.
    fn custom_guard(&mut self, id: Id, value: Id, depth: usize) -> Guard {
        // A call in a loop that was unrolled after all may be left without its rule.
        let Some(rule) = self.graph.rules.get(&id).cloned() else { return Guard::default() };
        let mut guard = self.read_guard(value, depth);
        for &Slope { source, partial } in &rule.slopes {
            let Some(partial) = partial.filter(|&partial| self.graph.is_active(source) && !self.is_zero(partial))
            else {
                continue;
            };
            if !guard.always() {
                let slope = self.product_guard(source, partial, depth);
                guard = guard.or(&mut self.graph, &slope);
            }
        }
        guard
    }
}
