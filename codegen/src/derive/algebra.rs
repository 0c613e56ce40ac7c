//! Arithmetic on derivatives, in which a zero that comes from a branch absorbs whatever multiplies it.
//!
//! A [`Term`] keeps its sign and its guard apart from its value. Products move both outwards, so a guard is applied
//! after the last multiplication, by a select, and an infinity or NaN from a side not taken never meets a zero.

use rustc_hash::FxHashMap;

use super::guard::Guard;
use crate::graph::{Binary, Graph, Id, Op, Unary};
use crate::number::Scalar;

/// `if guard { ±core } else { 0 }`. A derivative that is zero everywhere is `None` instead.
#[derive(Clone)]
pub struct Term {
    guard: Guard,
    negative: bool,
    core: Id,
}

pub struct Algebra {
    pub graph: Graph,
    /// For each node so far, a guard outside which it is zero because of a branch.
    supports: Vec<Guard>,
    /// The same for loop variables, whose guards travel with them.
    pub carried_supports: FxHashMap<u32, u32>,
    pub products: usize,
}

impl Algebra {
    pub fn new(graph: Graph) -> Algebra {
        Algebra { graph, supports: Vec::new(), carried_supports: FxHashMap::default(), products: 0 }
    }

    /// A node as a term.
    pub fn term(&mut self, id: Id) -> Option<Term> {
        let mut term = Term { guard: Guard::default(), negative: false, core: id };
        loop {
            let node = self.graph.node(term.core);
            let (condition, core) = match (node.op, node.operands()) {
                (Op::Const(number), _) if number.to_f64() == 0.0 => return None,
                (Op::Const(number), _) if number.to_f64() < 0.0 => (None, self.graph.unary(Unary::Neg, term.core)),
                (Op::Unary(Unary::Neg), &[a]) => (None, a),
                (Op::Select, &[condition, a, b]) if self.is_zero(b) => (Some(condition), a),
                (Op::Select, &[condition, a, b]) if self.is_zero(a) => (Some(self.graph.not(condition)), b),
                _ => return Some(term),
            };
            term.core = core;
            match condition {
                Some(condition) => term = self.when(condition, term)?,
                None => term.negative ^= true,
            }
        }
    }

    pub fn one(&mut self, ty: Scalar) -> Term {
        Term { guard: Guard::default(), negative: false, core: self.graph.float(ty, 1.0) }
    }

    /// A term as a node.
    pub fn node(&mut self, term: &Term) -> Id {
        let signed = if term.negative { self.graph.unary(Unary::Neg, term.core) } else { term.core };
        self.gate(&term.guard, signed)
    }

    /// The part of a term that is worth naming, if it has one.
    pub fn core(term: &Term) -> Option<Id> {
        (!term.negative).then_some(term.core)
    }

    /// Where a term may be other than zero.
    pub fn support_of(&mut self, term: &Term) -> Id {
        let implied = self.support(term.core);
        term.guard.and(&mut self.graph, &implied).node(&mut self.graph)
    }

    /// The term where `condition` holds, and zero elsewhere.
    pub fn when(&mut self, condition: Id, term: Term) -> Option<Term> {
        let guard = Guard::of(&self.graph, condition).and(&mut self.graph, &term.guard);
        (!guard.never(&self.graph)).then_some(Term { guard, ..term })
    }

    pub fn convert(&mut self, term: Term, to: Scalar) -> Term {
        Term { core: self.graph.cast(term.core, to), ..term }
    }

    pub fn multiply(&mut self, a: &Term, b: &Term) -> Option<Term> {
        self.products += 1;
        let mut guard = a.guard.and(&mut self.graph, &b.guard);
        let constants = [a.core, b.core].map(|core| self.graph.as_constant(core).map(|number| number.to_f64()));
        for (factor, other) in [(a.core, constants[1]), (b.core, constants[0])] {
            // A zero times a finite constant needs no help.
            if !other.is_some_and(f64::is_finite) {
                let implied = self.support(factor);
                guard = guard.and(&mut self.graph, &implied);
            }
        }
        let core = match constants {
            [Some(1.0), _] => b.core,
            [_, Some(1.0)] => a.core,
            _ => self.product(a.core, b.core),
        };
        (!guard.never(&self.graph)).then_some(Term { guard, negative: a.negative != b.negative, core })
    }

    /// `a * b`, where powers of two that cancel are dropped, as in the derivative of `0.5 * x * x`.
    fn product(&mut self, a: Id, b: Id) -> Id {
        for (scale, other) in [(a, b), (b, a)] {
            let node = self.graph.node(other);
            let value = |id: Id| self.graph.as_constant(id).map(|number| number.to_f64());
            match (value(scale), node.op, node.operands()) {
                (Some(0.5), Op::Binary(Binary::Add), &[x, y]) if x == y => return x,
                (Some(outer), Op::Binary(Binary::Mul), &[x, inner])
                    if matches!((outer, value(inner)), (0.5, Some(2.0)) | (2.0, Some(0.5))) =>
                {
                    return x;
                }
                _ => {}
            }
        }
        self.graph.binary(Binary::Mul, a, b)
    }

    pub fn add(&mut self, a: Option<Term>, b: Option<Term>) -> Option<Term> {
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        let guard = a.guard.common(&b.guard);
        let (only_a, only_b) = (a.guard.without(&guard), b.guard.without(&guard));
        if !only_a.always() && only_a.excludes(&self.graph, &only_b) {
            let negative = a.negative && b.negative;
            let mut signed = |term: &Term| {
                self.node(&Term { guard: Guard::default(), negative: term.negative != negative, ..*term })
            };
            let (a, b) = (signed(&a), signed(&b));
            let condition = only_a.node(&mut self.graph);
            return Some(Term { guard, negative, core: self.graph.select(condition, a, b) });
        }
        let (x, y) = (self.gate(&only_a, a.core), self.gate(&only_b, b.core));
        let (negative, core) = match (a.negative, b.negative) {
            (false, true) => (false, self.graph.binary(Binary::Sub, x, y)),
            (true, false) => (false, self.graph.binary(Binary::Sub, y, x)),
            (negative, _) if x == y && self.graph.as_constant(x).is_none() => {
                let two = self.graph.float(self.graph.ty(x), 2.0);
                (negative, self.product(x, two))
            }
            (negative, _) => (negative, self.graph.binary(Binary::Add, x, y)),
        };
        let sum = if self.graph.as_constant(core).is_some() {
            self.term(core)?
        } else {
            Term { guard: Guard::default(), negative: false, core }
        };
        Some(Term { guard, negative: negative != sum.negative, core: sum.core })
    }

    fn gate(&mut self, guard: &Guard, value: Id) -> Id {
        if guard.always() {
            return value;
        }
        let (condition, zero) = (guard.node(&mut self.graph), self.graph.float(self.graph.ty(value), 0.0));
        self.graph.select(condition, value, zero)
    }

    fn is_zero(&self, id: Id) -> bool {
        self.graph.as_constant(id).is_some_and(|number| number.to_f64() == 0.0)
    }

    fn support(&mut self, id: Id) -> Guard {
        while self.supports.len() <= id.index() {
            let support = self.next_support();
            self.supports.push(support);
        }
        self.supports[id.index()].clone()
    }

    fn next_support(&mut self) -> Guard {
        let node = self.graph.node(Id::new(self.supports.len()));
        let of = |id: Id| self.supports[id.index()].clone();
        match (node.op, node.operands()) {
            _ if !node.ty.is_float() => Guard::default(),
            (Op::Unary(Unary::Neg | Unary::Abs) | Op::Cast | Op::Ruled(_), &[a])
            | (Op::Binary(Binary::Div), &[a, _]) => of(a),
            (Op::Binary(Binary::Mul), &[a, b]) => of(a).and(&mut self.graph, &of(b)),
            (Op::Binary(_), &[a, b]) => of(a).or(&mut self.graph, &of(b)),
            (Op::Select, &[condition, a, b]) => {
                let sides =
                    [(true, a), (false, b)].map(|(taken, side)| (!self.is_zero(side)).then(|| (taken, of(side))));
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
            _ => Guard::default(),
        }
    }
}
