//! Reversing a loop.
//!
//! The reverse loop carries the adjoint of each variable that the forward loop carries, and a running sum for each active
//! node from outside. Each of those has a guard, which is carried too.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::plan::ActiveCarry;
use super::{Frame, Sweep};
use crate::base::diagnostic::Diagnostic;
use crate::derive::algebra::Term;
use crate::graph::{Id, Loop, Op};

/// After this many attempts every adjoint gets a guard of its own, which is never wrong.
const MOST_ATTEMPTS: usize = 4;

/// Which carried adjoints can share a guard. A sum of products with one guard needs only one select.
///
/// That shows only once the loop's body has been reversed. So a sweep assumes that all adjoints whose guards start alike
/// stay alike, and that one which starts without a guard needs none. Where that proves false, it is made again.
#[derive(Default)]
pub struct GuardClasses {
    /// The class of each forward variable's adjoint, if it is not the first.
    classes: FxHashMap<u32, u32>,
    attempts: usize,
    has_changed: bool,
}

impl GuardClasses {
    /// Whether there must be another attempt.
    pub fn end_attempt(&mut self) -> bool {
        self.attempts += 1;
        std::mem::take(&mut self.has_changed)
    }

    fn class(&self, carry: u32) -> Option<u32> {
        if self.attempts < MOST_ATTEMPTS { self.classes.get(&carry).copied() } else { Some(carry) }
    }
}

/// The adjoints that share a guard.
struct Class {
    /// The variable that carries it, unless it is assumed to hold always.
    guard: Option<u32>,
    members: Vec<CarriedAdjoint>,
}

#[derive(Clone, Copy)]
struct CarriedAdjoint {
    forward: u32,
    reverse: u32,
}

impl Sweep<'_> {
    pub(super) fn reverse_loop(&mut self, owner: u32) -> Result<(), Diagnostic> {
        let carries = self.plan.carries(owner);
        let final_adjoint = |carry: &ActiveCarry| {
            let result = self.deriver.algebra.graph.find_final(carry.number)?;
            self.take_adjoint(result)
        };
        let adjoints: Vec<Option<Term>> = carries.iter().map(final_adjoint).collect();
        for (carry, adjoint) in carries.iter().zip(&adjoints).filter(|(carry, _)| carry.is_sum) {
            self.contribute(self.deriver.algebra.graph.carries[carry.number as usize].init, adjoint.clone());
        }

        let reverse = self.open_reverse_loop(owner);
        let classes = self.open_adjoints(reverse, carries, adjoints);
        self.reverse_block()?;
        self.store_pending_adjoints();

        let mut leaving = self.close_adjoints(classes);
        for carry in carries.iter().filter(|carry| carry.is_sum) {
            let carried = self.deriver.algebra.graph.carried(carry.number);
            self.frame_mut().adjoints.remove(&carried);
        }
        let inner = self.frames.pop().expect("the loop has a frame");
        leaving.extend(self.sum_over_iterations(reverse, owner, inner.adjoints));

        self.time += 1;
        self.frame_mut().reversed_from = inner.reversed_from;
        for (id, term) in leaving {
            self.contribute(id, term);
        }
        Ok(())
    }

    /// Adds the reverse of a loop and its frame, and returns its number.
    fn open_reverse_loop(&mut self, owner: u32) -> u32 {
        self.store_pending_adjoints();
        let iterations = self.deriver.iterations(owner);
        let count = self.recall(iterations);

        // What is recalled is meaningful only where the loops around this one are reached.
        let mut reached = self.frame().reached;
        if let Some(forward) = self.deriver.algebra.graph.loops[owner as usize].reached {
            let recalled = self.recall(forward);
            reached = self.deriver.algebra.graph.and(reached, recalled);
        }

        let parent = self.frame().reverse;
        let graph = &mut self.deriver.algebra.graph;
        let is_always_reached = graph.as_bool(reached) == Some(true);
        let Loop { full_count, stop, .. } = graph.loops[owner as usize];
        let header = Loop {
            full_count: full_count.filter(|&full| stop.is_none() && graph.block(full).is_none()),
            descending: true,
            reached: (!is_always_reached).then_some(reached),
            ..Loop::new(parent, count)
        };
        let reverse = graph.add_loop(header);
        self.reverse_loops.push(reverse);
        self.frames.push(Frame {
            forward: Some(owner),
            reverse: Some(reverse),
            reached,
            adjoints: FxHashMap::default(),
            recalled: FxHashMap::default(),
            reversed_from: self.frame().reversed_from,
            time_before: self.time,
        });
        self.time += 1;
        reverse
    }

    /// Gives each next value in the forward loop its adjoint. `adjoints` are those of the values after the loop.
    fn open_adjoints(&mut self, reverse: u32, carries: &[ActiveCarry], adjoints: Vec<Option<Term>>) -> Vec<Class> {
        let mut classes: BTreeMap<(Id, Option<u32>), Class> = BTreeMap::new();
        for (&ActiveCarry { number: forward, is_sum }, adjoint) in carries.iter().zip(adjoints) {
            let algebra = &mut self.deriver.algebra;
            let next = algebra.graph.carries[forward as usize].next;
            if is_sum {
                self.contribute(next, adjoint);
                continue;
            }

            let (init, init_guard) = algebra.node_and_guard(adjoint.as_ref(), algebra.graph.ty(next).computed());
            let class = self.classes.class(forward);
            let needs_guard = class.is_some() || algebra.graph.as_bool(init_guard) != Some(true);
            let class = classes.entry((init_guard, class)).or_insert_with(|| Class {
                guard: needs_guard.then(|| algebra.graph.carry(reverse, init_guard)),
                members: Vec::new(),
            });

            let carry = algebra.graph.carry(reverse, init);
            algebra.carried_guards.extend(class.guard.map(|guard| (carry, guard)));
            class.members.push(CarriedAdjoint { forward, reverse: carry });
            let carried = algebra.graph.carried(carry);
            let value = algebra.graph.carried(forward);
            if let Some(name) = algebra.graph.name(value).map(|name| format!("d_{name}")) {
                algebra.graph.suggest_name(carried, || name.into());
            }
            let term = algebra.term(carried);
            self.contribute(next, term);
        }
        classes.into_values().collect()
    }

    /// Fills in the next value of each carried adjoint, and gives the adjoints of the forward loop's first values.
    fn close_adjoints(&mut self, classes: Vec<Class>) -> Vec<(Id, Option<Term>)> {
        let mut first_values = Vec::new();
        for Class { guard, members } in classes {
            // For each next value that a guard has, the forward variables that it belongs to.
            let mut next_guards: BTreeMap<Id, Vec<u32>> = BTreeMap::new();
            for CarriedAdjoint { forward, reverse } in members {
                let carried = self.deriver.algebra.graph.carried(forward);
                let adjoint = self.take_adjoint(carried);

                let algebra = &mut self.deriver.algebra;
                let ty = algebra.graph.ty(carried).computed();
                let (next, next_guard) = algebra.node_and_guard(adjoint.as_ref(), ty);
                algebra.graph.carries[reverse as usize].next = next;
                next_guards.entry(next_guard).or_default().push(forward);

                let last = algebra.graph.add(Op::Final(reverse), ty, &[]);
                first_values.push((algebra.graph.carries[forward as usize].init, algebra.term(last)));
            }

            let graph = &mut self.deriver.algebra.graph;
            let always = graph.constant(true);
            let next = *next_guards.keys().next().expect("a class has a member");
            if let Some(guard) = guard {
                graph.carries[guard as usize].next = next;
            }
            if next_guards.len() > 1 || (guard.is_none() && next != always) {
                self.classes.has_changed = true;
                for (_, alike) in next_guards.into_iter().filter(|&(next, _)| guard.is_some() || next != always) {
                    self.classes.classes.extend(alike.iter().map(|&forward| (forward, alike[0])));
                }
            }
        }
        first_values
    }

    /// Sums over the iterations of the loop `reverse` the adjoints that it has given to nodes outside the loop `owner`.
    fn sum_over_iterations(
        &mut self,
        reverse: u32,
        owner: u32,
        adjoints: FxHashMap<Id, Vec<Term>>,
    ) -> Vec<(Id, Option<Term>)> {
        // For each guard of a term, the variable that says whether it has held in any iteration.
        let mut guards: FxHashMap<Id, u32> = FxHashMap::default();
        let mut sums = Vec::new();
        for (id, terms) in adjoints.into_iter().collect::<BTreeMap<_, _>>() {
            assert!(
                self.deriver.algebra.graph.scope(id) < Some(owner),
                "the sweep passed a node before one of its users"
            );
            let Some(term) = self.total(terms) else { continue };

            let algebra = &mut self.deriver.algebra;
            let holds = algebra.guard_of(&term);
            let graph = &mut algebra.graph;
            let guard = *guards.entry(holds).or_insert_with(|| {
                let never = graph.constant(false);
                let guard = graph.carry(reverse, never);
                let so_far = graph.carried(guard);
                graph.carries[guard as usize].next = graph.or(so_far, holds);
                guard
            });

            let ty = graph.ty(id).computed();
            let zero = graph.float(ty, 0.0);
            let carry = graph.carry(reverse, zero);
            algebra.carried_guards.insert(carry, guard);
            let so_far = algebra.graph.carried(carry);
            if let Some(name) = algebra.graph.name(id).map(|name| format!("d_{name}")) {
                algebra.graph.suggest_name(so_far, || name.into());
            }
            algebra.graph.carries[carry as usize].next = algebra.accumulate(so_far, &term);

            let sum = algebra.graph.add(Op::Final(carry), ty, &[]);
            sums.push((id, algebra.term(sum)));
        }
        sums
    }

    /// Keeps a row that has been refused, or whose tapes were too short, out of the reverse loops.
    pub(super) fn skip_loops_when_void(&mut self) {
        if self.reverse_loops.is_empty() {
            return;
        }
        let is_void = self.deriver.is_void();
        let graph = &mut self.deriver.algebra.graph;
        for &reverse in &self.reverse_loops {
            graph.skip_loops(Some(reverse), is_void);
        }
    }
}
