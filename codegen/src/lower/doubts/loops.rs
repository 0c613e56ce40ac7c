//! Recognising the loops that solve an equation or sum a series.

use rustc_hash::FxHashMap;

use super::{Differentiated, tolerance};
use crate::graph::{self, Id, Op};
use crate::lower::origins::LoopOrigin;

/// How many operations may lead from the bounds of a bisection to the point between them, as in `lo + 0.5 * (hi - lo)`.
const MIDPOINT_DEPTH: usize = 3;

impl Differentiated<'_> {
    /// Whether a loop ends, or stops changing a variable, because of something that it computes and that derivatives pass through.
    pub(super) fn stops_on_its_own_result(&self, origin: &LoopOrigin) -> bool {
        let graph = self.graph;
        let has_tolerance = origin.nodes.clone().any(|index| tolerance::test(graph, Id::new(index)).is_some());
        if origin.exits.is_empty() && !has_tolerance {
            return false;
        }
        let is_a_small_term = |id: Id| {
            let test = tolerance::test(graph, id).filter(|test| (self.varies)(test.number));
            test.is_some_and(|test| self.passed_behind(origin, &[test.number]).next().is_some())
        };
        if has_tolerance && self.parts_of(origin.exits.iter().copied()).into_iter().any(is_a_small_term) {
            return true;
        }
        let Some(owner) = origin.number else {
            // Where the loop is unrolled, a later exit then rests on more of its work than an earlier one.
            let (earlier, later) = origin.exits.split_at(origin.exits.len() / 2);
            let work = |&exit: &Id| self.passed_behind(origin, &[exit]).count();
            let most = |exits: &[Id]| exits.iter().rev().take(2).map(work).max();
            return most(earlier).is_some_and(|work| most(later) > Some(work));
        };

        let is_carried =
            |id: Id| matches!(graph.node(id).op, Op::Carried(carry) if graph.carries[carry as usize].owner == owner);
        // A variable may keep its value once a tolerance is met, while the loop runs on.
        let keeping = self
            .selects(origin)
            .filter(|&(id, [_, a, b])| self.passed.contains(&id) && (is_carried(a) || is_carried(b)));
        let mut stops = self.parts_of(keeping.map(|(_, [condition, ..])| condition));
        stops.retain(|&id| tolerance::test(graph, id).is_some());
        stops.extend(&origin.exits);
        self.passed_behind(origin, &stops).any(|id| match graph.node(id).op {
            // Moving numbers about, as a sort does, approaches no limit.
            Op::Write(_) => !matches!(graph.node(graph.write_parts(id).1.number).op, Op::Read(_)),
            _ => is_carried(id),
        })
    }

    /// Whether a loop replaces one bound or the other by a point between them, as a varying comparison says.
    pub(super) fn bisects(&self, origin: &LoopOrigin) -> bool {
        // For a condition and a point, the bound that it replaces where the condition holds.
        let replaced: FxHashMap<(Id, Id), Id> =
            self.selects(origin).map(|(_, [condition, point, bound])| ((condition, point), bound)).collect();
        self.selects(origin).any(|(id, [condition, bound, point])| {
            let is_between =
                |&other: &Id| [bound, other].iter().all(|&it| self.is_made_from(point, it, MIDPOINT_DEPTH));
            self.used.contains(&id)
                && replaced.get(&(condition, point)).is_some_and(is_between)
                && self.parts_of([condition].into_iter()).into_iter().any(|part| self.is_a_threshold(part))
        })
    }

    fn is_made_from(&self, id: Id, source: Id, depth: usize) -> bool {
        let leads_there = |&operand: &Id| operand == source || self.is_made_from(operand, source, depth - 1);
        depth > 0 && self.graph.node(id).operands().iter().any(leads_there)
    }

    /// A loop's choices between floats, with their operands.
    fn selects(&self, origin: &LoopOrigin) -> impl Iterator<Item = (Id, [Id; 3])> {
        origin.nodes.clone().map(Id::new).filter_map(|id| {
            let node = self.graph.node(id);
            let (Op::Select, &[condition, a, b]) = (node.op, node.operands()) else { return None };
            node.ty.is_float().then_some((id, [condition, a, b]))
        })
    }

    /// The nodes of a loop that `roots` depend on, and that derivatives pass through.
    fn passed_behind(&self, origin: &LoopOrigin, roots: &[Id]) -> impl Iterator<Item = Id> {
        let graph = self.graph;
        let nodes = graph::reachable(graph.len(), roots.iter().copied(), |id, next| {
            if id.index() >= origin.nodes.start || matches!(graph.node(id).op, Op::Stored(_)) {
                next.extend(graph.varies_with(id));
            }
        });
        nodes.into_iter().filter(|id| origin.nodes.contains(&id.index()) && self.passed.contains(id))
    }
}
