//! Finding the places where a derivative, although it is that of the code, is probably not the one that is meant.

mod loops;
pub mod tolerance;

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::origins::{IntegrandOrigin, LoopOrigin, Origins};
use super::{Lowered, Lowering};
use crate::base::diagnostic::Span;

use crate::derive::reached_from;
use crate::graph::{self, Compare, Graph, Id, Mark, Op, Unary};
use crate::hir::{Function, Options, Warning};

/// The builtins whose first derivative jumps, and those whose value does.
const KINKS: [&str; 3] = ["min", "max", "clamp"];
const JUMPS: [&str; 7] = ["floor", "ceil", "round", "trunc", "rem", "signum", "copysign"];

/// One such place.
#[derive(Clone, PartialEq)]
pub struct Doubt {
    pub cause: Cause,
    pub file: usize,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Iteration,
    Equality,
    /// A variable that is only compared.
    ComparisonOnly,
    /// A loop that only compares, though the variables may have other ways to the result.
    Bisection,
    MovingKink,
}

impl Doubt {
    fn new(cause: Cause, span: Span) -> Doubt {
        Doubt { cause, file: span.file, bytes: span.bytes() }
    }

    /// The name by which it is allowed.
    pub fn warning(&self) -> Warning {
        match self.cause {
            Cause::Iteration => Warning::Iteration,
            Cause::Equality => Warning::Equality,
            Cause::ComparisonOnly | Cause::Bisection => Warning::ComparisonOnly,
            Cause::MovingKink => Warning::MovingKink,
        }
    }
}

impl Lowered {
    /// The doubts about the program's derivatives. Its activity must have been refined.
    pub fn doubts(&self, function: &Function, options: &Options) -> Vec<Doubt> {
        let mut doubts = self.origins.inner_doubts.clone();
        if options.depth() == 0 {
            return doubts;
        }
        let graph = &self.graph;
        let pushes = self.records.iter().flat_map(|records| &records.pushes).flat_map(|push| &push.numbers);
        let numbers = self.results.iter().map(|(_, numbers)| numbers).chain(pushes).flatten().copied();
        let results: Vec<Id> = numbers.filter(|&id| graph.ty(id).is_float()).collect();
        let varies = |id: Id| graph.is_active(id);
        let differentiated = Differentiated::new(graph, &varies, &results, options.depth());
        doubts.extend(differentiated.doubts(&self.origins));

        // A table or a long array has no node for each number, so it is judged as a whole.
        let argument_of = |id: Id| match graph.node(id).op {
            Op::Input { argument, .. } | Op::InputAt(argument) | Op::Load(argument) => Some(argument as usize),
            _ => None,
        };
        let passed: FxHashSet<usize> = differentiated.passed().filter_map(argument_of).collect();
        let compared = differentiated.only_compared().filter_map(argument_of);
        for argument in compared.filter(|argument| !passed.contains(argument)) {
            let group = self.wrt_groups.iter().find(|&&(_, own)| own == argument).map(|&(group, _)| group);
            let param = group.and_then(|group| options.wrt.get(group)).map(|&position| &function.params[position]);
            doubts.extend(param.map(|param| Doubt::new(Cause::ComparisonOnly, param.span)));
        }
        if doubts.iter().any(|doubt| doubt.cause == Cause::ComparisonOnly) {
            doubts.retain(|doubt| doubt.cause != Cause::Bisection);
        }
        doubts
    }
}

impl Lowering<'_> {
    /// Notes the doubts about the derivatives of a closure's `results`, which has been lowered since `start`.
    pub(super) fn note_inner_doubts(&mut self, start: Mark, inputs: &[Id], results: &[Id]) {
        let has_new_loop = self.origins.loops.last().is_some_and(|origin| origin.nodes.start >= start.nodes);
        let has_new_equality = self.origins.equalities.last().is_some_and(|(id, _)| id.index() >= start.nodes);
        if has_new_loop || has_new_equality {
            let reached = reached_from(&self.graph, start.nodes, inputs.iter().copied());
            let varies = |id: Id| reached.binary_search(&id).is_ok();
            let doubts = Differentiated::new(&self.graph, &varies, results, 1).doubts(&self.origins);
            self.origins.inner_doubts.extend(doubts);
        }
    }
}

/// Some results that are differentiated: a program's, or those of a closure.
struct Differentiated<'a> {
    graph: &'a Graph,
    /// Whether a variable reaches a node.
    varies: &'a dyn Fn(Id) -> bool,
    order: usize,
    /// The nodes that derivatives pass through.
    passed: FxHashSet<Id>,
    /// Those, and all else that the results' values depend on, up to any rule.
    used: FxHashSet<Id>,
}

impl<'a> Differentiated<'a> {
    fn new(graph: &'a Graph, varies: &'a dyn Fn(Id) -> bool, results: &[Id], order: usize) -> Self {
        let passed = graph::reachable(graph.len(), results.iter().copied(), |id, next| {
            if varies(id) {
                next.extend(graph.varies_with(id));
                let slopes = graph.rules.get(&id).filter(|rule| order > 1 && !rule.builtin).map(|rule| &rule.slopes);
                next.extend(slopes.into_iter().flatten().filter_map(|slope| slope.partial));
            }
        });
        let used = graph::reachable(graph.len(), results.iter().copied(), |id, next| match graph.node(id).op {
            Op::CustomDerivative(_) => {
                next.extend(graph.rules.get(&id).into_iter().flat_map(|rule| &rule.slopes).map(|slope| slope.source));
            }
            _ => graph.sources(id, |source| next.push(source)),
        });
        let passed = passed.into_iter().filter(|&id| varies(id)).collect();
        Differentiated { graph, varies, order, passed, used: used.into_iter().collect() }
    }

    /// The doubts about the user's loops, equalities and integrands.
    fn doubts(&self, origins: &Origins) -> Vec<Doubt> {
        let cause_of = |origin: &LoopOrigin| {
            let iteration = self.stops_on_its_own_result(origin).then_some(Cause::Iteration);
            iteration.or_else(|| self.bisects(origin).then_some(Cause::Bisection))
        };
        let loops: Vec<(&LoopOrigin, Cause)> =
            origins.loops.iter().filter_map(|origin| Some((origin, cause_of(origin)?))).collect();
        // The test that ends such a loop needs no warning of its own.
        let is_told = |id: Id| loops.iter().any(|(origin, _)| origin.nodes.contains(&id.index()));
        let choosers = if origins.equalities.is_empty() { FxHashSet::default() } else { self.choosers() };
        let equalities = origins.equalities.iter().filter(|&&(id, _)| {
            choosers.contains(&id) && self.is_a_threshold(id) && !is_told(id) && self.is_a_shortcut(id)
        });
        let integrands =
            origins.integrands.iter().filter(|origin| self.has_a_moving_kink(origin, &origins.comparisons));
        loops
            .iter()
            .filter_map(|&(origin, cause)| Some(Doubt::new(cause, origin.span?)))
            .chain(equalities.map(|&(_, span)| Doubt::new(Cause::Equality, span)))
            .chain(integrands.map(|origin| Doubt::new(Cause::MovingKink, origin.span)))
            .collect()
    }

    /// The varying nodes that the results depend on through comparisons, and that no derivative passes through.
    fn only_compared(&self) -> impl Iterator<Item = Id> {
        let graph = self.graph;
        let comparisons = self.used.iter().copied().filter(|&id| self.is_a_threshold(id));
        let compared = graph::reachable(graph.len(), comparisons, |id, next| {
            next.extend(graph.varies_with(id).into_iter().filter(|&source| (self.varies)(source)));
        });
        compared.into_iter().filter(|id| !self.passed.contains(id))
    }

    /// The nodes that derivatives pass through.
    fn passed(&self) -> impl Iterator<Item = Id> {
        self.passed.iter().copied()
    }

    /// Whether a node compares something that varies with a finite number. A test for NaN or infinity does not.
    fn is_a_threshold(&self, id: Id) -> bool {
        let node = self.graph.node(id);
        let (Op::Compare(op), &[a, b]) = (node.op, node.operands()) else { return false };
        let is_infinite = |id: Id| self.graph.as_constant(id).is_some_and(|number| number.to_f64().is_infinite());
        let is_nan_test = a == b && matches!(op, Compare::Eq | Compare::Ne);
        ((self.varies)(a) || (self.varies)(b)) && !is_infinite(a) && !is_infinite(b) && !is_nan_test
    }

    /// The conditions, and the parts of conditions, that choose between the nodes that derivatives pass through.
    fn choosers(&self) -> FxHashSet<Id> {
        let graph = self.graph;
        let conditions = self.passed().filter_map(|id| match graph.node(id).op {
            Op::Select => Some(graph.node(id).operands()[0]),
            Op::Write(_) => Some(graph.write_parts(id).1.reached),
            _ => None,
        });
        self.parts_of(conditions).into_iter().collect()
    }

    /// The conditions that `conditions` are made of, themselves included.
    fn parts_of(&self, conditions: impl Iterator<Item = Id>) -> Vec<Id> {
        let graph = self.graph;
        graph::reachable(graph.len(), conditions, |id, next| {
            next.extend(graph.varies_with(id).into_iter().filter(|&source| !graph.ty(source).is_float()));
        })
    }

    /// Whether a test of equality loses a slope. One with a tolerance does if the number that it tests is used on the far side
    /// alone, where a series on the near side would use it too.
    fn is_a_shortcut(&self, comparison: Id) -> bool {
        let graph = self.graph;
        let Some(test) = tolerance::nearly_zero(graph, comparison) else { return true };
        let uses_number = |side: Id| {
            let sources = graph::reachable(graph.len(), [side], |id, next| match graph.node(id).op {
                _ if id <= test.number => {}
                Op::Select => next.extend(&graph.node(id).operands()[1..]),
                _ => next.extend(graph.varies_with(id)),
            });
            sources.contains(&test.number)
        };
        self.passed().any(|id| match (graph.node(id).op, graph.node(id).operands()) {
            (Op::Select, &[condition, a, b]) if condition == comparison => {
                let (near, far) = if test.when_small { (a, b) } else { (b, a) };
                // Choosing the number itself or a floor is a kink, like `max`.
                far != test.number && !uses_number(near) && uses_number(far)
            }
            _ => false,
        })
    }

    /// Whether an integrand has a branch whose position among the points moves with a variable.
    fn has_a_moving_kink(
        &self,
        &IntegrandOrigin { point, value, .. }: &IntegrandOrigin,
        comparisons: &FxHashSet<Id>,
    ) -> bool {
        let graph = self.graph;
        let mut from_point = FxHashSet::from_iter([point]);
        let mut from_variable = FxHashSet::default();
        for id in (point.index() + 1..=value.index()).map(Id::new) {
            let sources = graph.varies_with(id);
            let is_variable = |source: &Id| {
                *source != point && (self.varies)(*source) && (*source < point || from_variable.contains(source))
            };
            let is_argument = matches!(graph.node(id).op, Op::Load(_) | Op::InputAt(_) | Op::Input { .. });
            if sources.iter().any(is_variable) || (is_argument && (self.varies)(id)) {
                from_variable.insert(id);
            }
            if sources.iter().any(|source| from_point.contains(source)) {
                from_point.insert(id);
            }
        }
        let is_rough = |id: Id| match (graph.node(id).op, graph.rules.get(&id).filter(|rule| rule.builtin)) {
            (Op::Unary(Unary::Abs), _) => self.order > 1 && self.passed.contains(&id),
            (_, Some(rule)) => {
                let name = rule.function.trim_end_matches("_f32");
                JUMPS.contains(&name) || (self.order > 1 && KINKS.contains(&name))
            }
            _ => comparisons.contains(&id) && self.is_a_threshold(id),
        };
        from_point.intersection(&from_variable).any(|&id| self.used.contains(&id) && is_rough(id))
    }
}
