//! The derivative of each operation, as edges that both forward and reverse accumulation follow.

use std::rc::Rc;

use super::Deriver;
use super::algebra::Term;
use super::forward::Zeros;
use super::poles;
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Id, Op, RuleParameter, Slope, Unary};

/// How many single-input steps a denominator is followed back.
const LONGEST_CHAIN: usize = 8;
/// How many operations of a denominator reverse accumulation looks through for calls.
const WIDEST_DENOMINATOR: usize = 256;
/// How far a product under a logarithm is taken apart. Each factor costs a division.
const DEEPEST_PRODUCT: usize = 3;

/// How a node changes with one thing that it depends on.
#[derive(Clone)]
pub struct Edge {
    pub source: Id,
    /// Multiplied in one at a time: their product may overflow where the derivative does not.
    factors: Vec<Term>,
}

/// What an operation in a denominator is to [`Deriver::reverse_edges`].
#[derive(Clone, Copy, PartialEq)]
enum Denominator {
    Polynomial,
    Call,
    Other,
}

impl Edge {
    pub fn new(source: Id, slope: Term) -> Edge {
        Edge { source, factors: vec![slope] }
    }

    /// The node at the core of each factor.
    pub fn factor_nodes(&self) -> impl Iterator<Item = Id> {
        self.factors.iter().map(Term::core)
    }

    /// The same edge with each factor replaced. `None` if one becomes zero.
    pub fn with_factors(&self, replace: impl FnMut(&Term) -> Option<Term>) -> Option<Edge> {
        Some(Edge { source: self.source, factors: self.factors.iter().map(replace).collect::<Option<_>>()? })
    }
}

impl Deriver {
    /// The edges from a node to the active nodes that it depends on. Loop variables and memory have none.
    pub(super) fn edges(&mut self, id: Id) -> Result<Rc<[Edge]>, Diagnostic> {
        if let Some(Some(edges)) = self.edges.get(id.index()) {
            return Ok(edges.clone());
        }
        let edges: Rc<[Edge]> = self.differentiate(id)?.into();
        self.edges.resize(self.edges.len().max(id.index() + 1), None);
        self.edges[id.index()] = Some(edges.clone());
        Ok(edges)
    }

    /// The edges for reverse accumulation.
    ///
    /// For a quotient q = a/b, with r = 1/b, the product q·r can underflow where the derivative does not. So its edges
    /// skip the sums and products of its denominator, and the calls in them, and lead straight to those calls' arguments.
    /// In 1/(eˣ + eʸ), each eˣ·r is then formed first, and is of ordinary size.
    pub(super) fn reverse_edges(&mut self, id: Id) -> Result<Rc<[Edge]>, Diagnostic> {
        let edges = self.edges(id)?;
        let node = self.algebra.graph.node(id);
        let (Op::Binary(Binary::Div), Some((last, others))) = (node.op, edges.split_last()) else { return Ok(edges) };
        let [relative, minus_q] = &*last.factors else { return Ok(edges) };
        if !self.has_calls_to_skip(last.source, node.ty)? {
            return Ok(edges);
        }
        let mut spread = others.to_vec();
        let mut pending = vec![(last.source, relative.clone())];
        while let Some((source, relative)) = pending.pop() {
            let part = self.part_of_denominator(source, node.ty);
            if part == Denominator::Other {
                spread.push(Edge { source, factors: vec![relative, minus_q.clone()] });
                continue;
            }
            for edge in self.edges(source)?.iter() {
                match self.follow(edge, &relative, node.ty) {
                    Some(relative) if part == Denominator::Polynomial => pending.push((edge.source, relative)),
                    Some(relative) => {
                        spread.push(Edge { source: edge.source, factors: vec![relative, minus_q.clone()] })
                    }
                    None => {}
                }
            }
        }
        Ok(spread.into())
    }

    /// Whether a denominator is a short polynomial in which there is a call.
    fn has_calls_to_skip(&mut self, denominator: Id, ty: Scalar) -> Result<bool, Diagnostic> {
        let mut pending = vec![denominator];
        let mut has_calls = false;
        for _ in 0..WIDEST_DENOMINATOR {
            let Some(id) = pending.pop() else { return Ok(has_calls) };
            match self.part_of_denominator(id, ty) {
                Denominator::Call => has_calls = true,
                Denominator::Polynomial => pending.extend(self.edges(id)?.iter().map(|edge| edge.source)),
                Denominator::Other => {}
            }
        }
        Ok(false)
    }

    fn part_of_denominator(&self, id: Id, ty: Scalar) -> Denominator {
        let node = self.algebra.graph.node(id);
        match node.op {
            _ if node.ty != ty => Denominator::Other,
            // The variable of an inner derivative is such a node too, with nothing behind it that varies.
            Op::Call(_) | Op::CustomDerivative(_) if self.has_varying_source(id) => Denominator::Call,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::Unary(Unary::Neg) | Op::Fma { .. } => {
                Denominator::Polynomial
            }
            _ => Denominator::Other,
        }
    }

    fn has_varying_source(&self, id: Id) -> bool {
        self.algebra.graph.varies_with(id).into_iter().any(|source| self.varies(source))
    }

    /// Carries a derivative along an edge, in either direction, to a node of type `to`.
    pub(super) fn follow(&mut self, edge: &Edge, term: &Term, to: Scalar) -> Option<Term> {
        let mut term = term.clone();
        for factor in &edge.factors {
            term = self.algebra.multiply(&term, factor)?;
        }
        Some(self.algebra.convert(term, to.computed()))
    }

    /// Carries a derivative whose zeros are [compared](Zeros::Compared) forwards along an edge of the node `to`.
    pub(super) fn follow_compared(&mut self, edge: &Edge, term: &Term, to: Id) -> Option<Term> {
        let graph = &self.algebra.graph;
        let node = graph.node(to);
        let is_variable = |factor: &Term| graph.as_constant(factor.core()).is_none();
        let may_be_infinite = edge.factors.iter().any(is_variable);
        let is_product = matches!(node.op, Op::Binary(Binary::Mul) | Op::Fma { .. });
        // One select before a loop serves all the products in it.
        let enters_a_loop = graph.block(edge.source).is_none() && graph.block(to).is_some();

        let mut term = term.clone();
        if may_be_infinite && !is_product {
            term = self.algebra.unless_zero(term)?;
        } else if is_product && enters_a_loop {
            term = self.algebra.gated(&term);
        }
        if is_product {
            // Both halves of a product's derivative then have the product's own guard, which is applied only once.
            term = self.algebra.within_guard_of(edge.source, term);
        }
        for factor in &edge.factors {
            term = self.algebra.product(&term, factor, Zeros::Compared)?;
        }
        Some(self.algebra.convert(term, node.ty.computed()))
    }

    fn differentiate(&mut self, id: Id) -> Result<Vec<Edge>, Diagnostic> {
        if let Some(slope) = self.pins.replaced_by(id) {
            return Ok(self.varies(slope).then_some(Edge { source: slope, factors: Vec::new() }).into_iter().collect());
        }
        let node = self.algebra.graph.node(id);
        let ty = node.ty.computed();
        let graph = &mut self.algebra.graph;
        let one = graph.float(ty, 1.0);
        let minus_one = graph.float(ty, -1.0);
        let zero = graph.float(ty, 0.0);
        let summands = self.pins.summands(id);
        // Each source, with the factors of the partial by it.
        let table: Vec<(Id, Vec<Id>)> = match (node.op, node.operands()) {
            _ if !summands.is_empty() => summands.iter().flat_map(|summand| summand.partials(minus_one)).collect(),
            (Op::Cast, &[a]) => vec![(a, vec![])],
            (Op::Unary(Unary::Neg), &[a]) => vec![(a, vec![minus_one])],
            (Op::Binary(Binary::Add), &[a, b]) => vec![(a, vec![]), (b, vec![])],
            (Op::Binary(Binary::Sub), &[a, b]) => vec![(a, vec![]), (b, vec![minus_one])],
            (Op::Binary(Binary::Mul), &[a, b]) => vec![(a, vec![b]), (b, vec![a])],
            (Op::Fma { .. }, &[a, b, c]) => vec![(a, vec![b]), (b, vec![a]), (c, vec![])],
            (Op::Binary(Binary::Div), &[a, b]) => return self.quotient(id, a, b),
            (Op::Unary(Unary::Sqrt), &[a]) => vec![(a, vec![graph.float(ty, 0.5), graph.binary(Binary::Div, one, id)])],
            (Op::Unary(Unary::Abs), &[a]) => {
                let negative = graph.compare(Compare::Lt, a, zero);
                let level = graph.compare(Compare::Eq, a, zero);
                let sign = graph.select(negative, minus_one, one);
                vec![(a, vec![graph.select(level, zero, sign)])]
            }
            (Op::Select, &[condition, a, b]) => {
                vec![(a, vec![graph.select(condition, one, zero)]), (b, vec![graph.select(condition, zero, one)])]
            }
            (Op::Call(_) | Op::CustomDerivative(_), _) => match &*self.declared(id)? {
                [(source, factors)] if self.is_reciprocal(factors[0], *source) => self.logarithmic(*source),
                table => table.to_vec(),
            },
            _ => Vec::new(),
        };
        Ok(table.into_iter().filter_map(|(source, factors)| self.edge(id, source, &factors)).collect())
    }

    /// An edge of the node `id`. `None` if the source is not active, or a factor is zero.
    fn edge(&mut self, id: Id, source: Id, factors: &[Id]) -> Option<Edge> {
        if !self.varies(source) {
            return None;
        }
        let factors = factors.iter().map(|&factor| self.algebra.term(factor)).collect::<Option<_>>()?;
        Some(Edge { source, factors: self.mend(id, source, factors)? })
    }

    /// Each active source of a call, with the partial that its rule gives as the only factor.
    fn declared(&mut self, id: Id) -> Result<Vec<(Id, Vec<Id>)>, Diagnostic> {
        let rule = self.algebra.graph.rules[&id].clone();
        let ty = self.algebra.graph.ty(id).computed();
        let mut table = Vec::new();
        for (position, &Slope { source, partial }) in rule.slopes.iter().enumerate() {
            match partial {
                _ if !self.varies(source) => {}
                Some(partial) => table.push((source, vec![self.algebra.graph.cast(partial, ty)])),
                None if self.ignores_missing_rules => {}
                None => {
                    let later = rule.parameters.partition_point(|parameter| parameter.first <= position);
                    let RuleParameter { name, span: declared, .. } = &rule.parameters[later - 1];
                    let title = format!("`{}` has no derivative rule for `{name}`", rule.function);
                    return Err(Diagnostic::new(rule.span, title)
                        .label(format!("`{name}` depends on `wrt` in this call"))
                        .also(*declared, "this has no rule")
                        .help(format!("add `{name} = ..` to `#[derivative(..)]`; `{name} = 0.0` holds it fixed")));
                }
            }
        }
        Ok(table)
    }

    fn is_reciprocal(&self, id: Id, of: Id) -> bool {
        let graph = &self.algebra.graph;
        let node = self.algebra.graph.node(id);
        let is_one = |id| graph.as_constant(id).is_some_and(|number| number.to_f64() == 1.0);
        matches!((node.op, node.operands()), (Op::Binary(Binary::Div), &[a, b]) if is_one(a) && b == of)
    }

    /// The edges of ln x. For a product they are those of a sum of logarithms, whose mixed partials are exactly zero
    /// instead of the difference of two large terms.
    fn logarithmic(&mut self, x: Id) -> Vec<(Id, Vec<Id>)> {
        let Some(whole) = self.algebra.term(x) else { return Vec::new() };
        let guard = self.algebra.guard_of(&whole);
        let graph = &mut self.algebra.graph;
        let [one, minus_one, zero] = [1.0, -1.0, 0.0].map(|value| graph.float(graph.ty(x), value));
        let mut table = Vec::new();
        let mut pending = vec![(x, false, 0)];
        while let Some((factor, divides, depth)) = pending.pop() {
            let node = graph.node(factor);
            match (node.op, node.operands()) {
                (Op::Binary(op @ (Binary::Mul | Binary::Div)), &[a, b]) if depth < DEEPEST_PRODUCT => {
                    pending.extend([(a, divides, depth + 1), (b, divides != (op == Binary::Div), depth + 1)]);
                }
                _ => {
                    // A product that a branch has made zero has no derivative.
                    let sign = graph.select(guard, if divides { minus_one } else { one }, zero);
                    table.push((factor, vec![graph.binary(Binary::Div, one, factor), sign]));
                }
            }
        }
        table
    }

    /// With r = 1/b, the quotient q = a/b changes by da·r − (db·r)·q: never by way of b², which overflows early.
    fn quotient(&mut self, q: Id, a: Id, b: Id) -> Result<Vec<Edge>, Diagnostic> {
        let graph = &mut self.algebra.graph;
        let one = graph.float(graph.ty(q), 1.0);
        let r = graph.binary(Binary::Div, one, b);
        let minus_q = graph.unary(Unary::Neg, q);
        let mut edges: Vec<Edge> = self.edge(q, a, &[r]).into_iter().collect();
        if let Some(mut edge) = self.edge(q, b, &[r, minus_q])
            && self.shorten(&mut edge, q)?
        {
            edges.push(edge);
        }
        Ok(edges)
    }

    /// Follows a denominator back through steps that have one active input, forming its logarithmic derivative first.
    ///
    /// Reverse accumulation would otherwise form q·r alone, which underflows in 1/(1 + exp(400)); and for a
    /// denominator that is its own derivative, as an exponential is, the factor cancels. False if the edge is zero.
    fn shorten(&mut self, edge: &mut Edge, q: Id) -> Result<bool, Diagnostic> {
        let b = edge.source;
        let ty = self.algebra.graph.ty(q);
        let mut steps = Vec::<Term>::new();
        let mut chain = vec![b];
        let mut through_call = false;
        for step in 0..LONGEST_CHAIN {
            let op = self.algebra.graph.node(edge.source).op;
            // Stopping at a quotient keeps this from recursing down a continued fraction.
            if matches!(op, Op::Binary(Binary::Div) | Op::Cast) {
                break;
            }
            let edges = self.edges(edge.source)?;
            let [only] = &*edges else { break };
            if self.algebra.graph.ty(only.source) != ty {
                break;
            }
            edge.source = only.source;
            chain.push(only.source);
            through_call |= matches!(op, Op::Call(_));
            if let (0, [factor]) = (step, &*only.factors)
                && factor.is_unscaled()
                && self.pins.replaced_by(factor.core()).unwrap_or(factor.core()) == b
            {
                let one = self.algebra.graph.float(ty, 1.0);
                let guard = self.algebra.with_core(factor, one);
                edge.factors = self.algebra.multiply(&guard, &edge.factors[1]).into_iter().collect();
                return Ok(!edge.factors.is_empty());
            }
            steps.extend(only.factors.iter().cloned());
        }
        // The reciprocal comes first. It cancels a large slope before another factor can make that overflow.
        let mut factors = [edge.factors[0].clone()].into_iter().chain(steps);
        let one = self.algebra.one(ty);
        let mut relative = factors.try_fold(one, |product, factor| self.algebra.multiply(&product, &factor));
        let is_from_memory = matches!(self.algebra.graph.node(edge.source).op, Op::Read(_));
        if (through_call || is_from_memory)
            && let Some(is_at_pole) = poles::is_at_pole(&mut self.algebra.graph, &chain)
        {
            // An exponential overflows together with its slope, where the quotient has long been flat. A number that is
            // read from an array in memory may be one.
            let r = self.algebra.node(&edge.factors[0]);
            let graph = &mut self.algebra.graph;
            let zero = graph.float(ty, 0.0);
            let finite = graph.compare(Compare::Ne, r, zero);
            let is_not_flat = graph.or(finite, is_at_pole);
            relative = relative.and_then(|relative| self.algebra.when(is_not_flat, relative));
        }
        let Some(relative) = relative else { return Ok(false) };
        edge.factors[0] = relative;
        Ok(true)
    }
}
