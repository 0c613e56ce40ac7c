//! Where the user wrote the things that warnings are about.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Doubt, Lowering};
use crate::base::diagnostic::Span;
use crate::graph::Id;
use crate::hir::Role;

/// What the user's own code has given rise to. The math library adds nothing here.
#[derive(Default)]
pub struct Origins {
    pub loops: Vec<LoopOrigin>,
    /// Each test of whether two floats are equal, exactly or within a tolerance, with the node that compares them.
    pub equalities: Vec<(Id, Span)>,
    /// Every comparison of floats.
    pub comparisons: FxHashSet<Id>,
    pub integrands: Vec<IntegrandOrigin>,
    /// What has been found in the closures that inner derivatives are taken of.
    pub inner_doubts: Vec<Doubt>,
}

/// One call of an integrand whose derivatives are wanted.
pub struct IntegrandOrigin {
    pub span: Span,
    pub point: Id,
    pub value: Id,
}

/// One loop, once calls are expanded.
pub struct LoopOrigin {
    /// `None` for one in the standard library, until the user's call of that returns.
    pub span: Option<Span>,
    /// Its number in the graph; `None` if it is unrolled.
    pub number: Option<u32>,
    /// The numbers of the nodes that were made in it.
    pub nodes: Range<usize>,
    /// The conditions under which a row leaves it by `break` or `return`. In a kept loop they belong to its body.
    pub exits: Vec<Id>,
}

impl Lowering<'_> {
    /// Notes a loop whose body has just been lowered. Its exits are those from position `first_exit` on.
    pub(super) fn note_loop(&mut self, span: Span, number: Option<u32>, first_node: usize, first_exit: usize) {
        let role = self.frame.function.role;
        if matches!(role, Role::User | Role::Standard) {
            let span = (role == Role::User).then_some(span);
            let exits = self.frame.exits[first_exit..].iter().map(|exit| exit.condition).collect();
            self.origins.loops.push(LoopOrigin { span, number, nodes: first_node..self.graph.len(), exits });
        }
    }

    /// After a call at `span`, puts there the standard library's loops from position `first` on, such as that of `sum`.
    pub(super) fn place_standard_loops(&mut self, first: usize, span: Span) {
        let role = self.frame.function.role;
        if role == Role::Standard {
            return;
        }
        let mut loops = self.origins.loops.split_off(first);
        if role == Role::User {
            loops.iter_mut().for_each(|origin| origin.span = origin.span.or(Some(span)));
        }
        self.origins.loops.extend(loops.into_iter().filter(|origin| origin.span.is_some()));
    }

    /// Notes any comparison, of which `operand` is one side. One in a method of the standard library counts too.
    pub(super) fn note_comparison(&mut self, comparison: Id, operand: Id) {
        if matches!(self.frame.function.role, Role::User | Role::Standard) && self.graph.ty(operand).is_float() {
            self.origins.comparisons.insert(comparison);
        }
    }

    /// Notes `==`, `!=` or a test against a tolerance, of which `operand` is one side.
    pub(super) fn note_equality(&mut self, comparison: Id, operand: Id, span: Span) {
        if self.frame.function.role == Role::User && self.graph.ty(operand).is_float() {
            self.origins.equalities.push((comparison, span));
        }
    }
}
