//! Arithmetic on derivatives, in which a zero that comes from a branch absorbs whatever multiplies it.
//!
//! A [`Term`] keeps its scale and its guard apart from its value. Products move both outwards, so a guard is applied
//! after the last multiplication, by a select, and an infinity or NaN from a side not taken never meets a zero.

use rustc_hash::FxHashMap;

use super::forward::Zeros;
use super::guard::Guard;
use super::stored::StoredGuard;
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Graph, Id, Mark, Op, Unary};

/// The largest scale, and the reciprocal of the smallest. Applying a scale late is exact, and moves the edges of the
/// range by no more than this.
const LARGEST_SCALE: f64 = 16.0;

/// `if guard { scale * core } else { 0 }`. A derivative that is zero everywhere is `None` instead.
#[derive(Clone)]
pub struct Term {
    guard: Guard,
    /// A small power of two, of either sign. The halves and twos of `0.5 * x * x` cancel here.
    scale: f64,
    core: Id,
}

fn is_scale(value: f64) -> bool {
    const SIGN_AND_EXPONENT_BITS: u32 = 12;
    let is_power_of_two = value.to_bits() << SIGN_AND_EXPONENT_BITS == 0;
    is_power_of_two && (1.0 / LARGEST_SCALE..=LARGEST_SCALE).contains(&value.abs())
}

impl Term {
    pub fn core(&self) -> Id {
        self.core
    }

    pub fn is_unscaled(&self) -> bool {
        self.scale == 1.0
    }

    pub fn has_guard_of(&self, other: &Term) -> bool {
        self.guard == other.guard
    }
}

#[derive(Clone)]
pub struct Algebra {
    pub graph: Graph,
    /// What was in the graph before this is not searched for guards.
    pub(super) start: Mark,
    /// For each node so far from `start` on, the guard outside which it is zero because of a branch.
    pub(super) guards: Vec<Guard>,
    /// For a loop variable, the `bool` loop variable that carries its guard.
    pub carried_guards: FxHashMap<u32, u32>,
    /// For an array in memory, how to find the guard of one of its numbers.
    pub(super) stored_guards: FxHashMap<u32, StoredGuard>,
    /// Whether the lanes are directions at one point, and so take the same branches.
    pub lanes_share_guards: bool,
    /// The work so far, which is limited.
    pub products: usize,
}

impl Algebra {
    /// With `guards_stored_values`, a zero that a branch has made is still known for one after it has been in memory.
    pub fn new(graph: Graph, start: Mark, guards_stored_values: bool) -> Algebra {
        let mut algebra = Algebra {
            graph,
            start,
            guards: Vec::new(),
            carried_guards: FxHashMap::default(),
            stored_guards: FxHashMap::default(),
            lanes_share_guards: false,
            products: 0,
        };
        let carries = algebra.open_carried_guards();
        let arrays = if guards_stored_values { algebra.open_stored_guards() } else { Vec::new() };
        algebra.close_carried_guards(carries);
        algebra.close_stored_guards(&arrays);
        algebra
    }

    /// A node as a term, with its signs, its small powers of two and its selects against zero peeled off. `None` for zero.
    pub fn term(&mut self, id: Id) -> Option<Term> {
        let mut term = Term { guard: Guard::default(), scale: 1.0, core: id };
        loop {
            let node = self.graph.node(term.core);
            let fits = |factor: f64| is_scale(factor) && is_scale(term.scale * factor);
            match (node.op, node.operands(), node.operands().last().and_then(|&last| self.value(last))) {
                (Op::Const(number), ..) => {
                    let value = number.to_f64();
                    let factor = if fits(value) { value } else { 1f64.copysign(value) };
                    let core = self.graph.float(node.ty, value / factor);
                    return (value != 0.0).then_some(Term { scale: term.scale * factor, core, ..term });
                }
                (Op::Unary(Unary::Neg), &[a], _) => term = Term { scale: -term.scale, core: a, ..term },
                (Op::Binary(Binary::Mul), &[a, _], Some(factor)) if fits(factor) => {
                    term = Term { scale: term.scale * factor, core: a, ..term };
                }
                (Op::Select, &[condition, a, _], Some(0.0)) => term = self.when(condition, Term { core: a, ..term })?,
                (Op::Select, &[condition, a, b], _) if self.is_zero(a) => {
                    let otherwise = self.graph.not(condition);
                    term = self.when(otherwise, Term { core: b, ..term })?;
                }
                _ => return Some(term),
            }
        }
    }

    pub fn one(&mut self, ty: Scalar) -> Term {
        Term { guard: Guard::default(), scale: 1.0, core: self.graph.float(ty, 1.0) }
    }

    /// A term as a node.
    pub fn node(&mut self, term: &Term) -> Id {
        let scaled = self.scaled(term.core, term.scale);
        self.gate(&term.guard, scaled)
    }

    /// The part of a term that is worth naming, if it has one.
    pub fn named_part(term: &Term) -> Option<Id> {
        term.is_unscaled().then_some(term.core)
    }

    /// The condition under which a term may be other than zero.
    pub fn guard_of(&mut self, term: &Term) -> Id {
        let implied = self.guard(term.core);
        term.guard.and(&mut self.graph, &implied).node(&mut self.graph)
    }

    /// The part of that condition which the term's core does not already meet by being zero.
    pub(super) fn explicit_guard(&mut self, term: &Term) -> Id {
        term.guard.node(&mut self.graph)
    }

    /// A derivative of type `ty` as a node, and the condition under which it may be other than zero.
    pub fn node_and_guard(&mut self, term: Option<&Term>, ty: Scalar) -> (Id, Id) {
        match term {
            Some(term) => (self.node(term), self.guard_of(term)),
            None => (self.graph.float(ty, 0.0), self.graph.constant(false)),
        }
    }

    /// A term's core, and every condition outside which the term is zero.
    pub fn take_apart(&mut self, term: &Term) -> (Id, Vec<Id>) {
        let implied = self.guard(term.core);
        (term.core, term.guard.and(&mut self.graph, &implied).conditions().to_vec())
    }

    /// A term with the scale of `like`, and with this core and these conditions.
    pub fn put_together(&mut self, like: &Term, core: Id, conditions: &[Id]) -> Option<Term> {
        let term = Term { guard: Guard::default(), scale: like.scale, core };
        conditions.iter().try_fold(term, |term, &condition| self.when(condition, term))
    }

    /// `sum + term`. The guard chooses between the two sums, which leaves a product free to be fused into one.
    pub fn accumulate(&mut self, sum: Id, term: &Term) -> Id {
        let more = self.add_unguarded(sum, term);
        let condition = self.explicit_guard(term);
        self.graph.select(condition, more, sum)
    }

    /// `sum + term`, wherever the term's guard holds.
    pub(super) fn add_unguarded(&mut self, sum: Id, term: &Term) -> Id {
        if self.is_zero(sum) {
            return self.scaled(term.core, term.scale);
        }
        let magnitude = self.scaled(term.core, term.scale.abs());
        self.graph.binary(if term.scale < 0.0 { Binary::Sub } else { Binary::Add }, sum, magnitude)
    }

    /// The term where `condition` holds, and zero elsewhere.
    pub fn when(&mut self, condition: Id, term: Term) -> Option<Term> {
        let guard = Guard::of(&self.graph, condition).and(&mut self.graph, &term.guard);
        (!guard.never(&self.graph)).then_some(Term { guard, ..term })
    }

    /// A term with another core, which is zero wherever a branch has made the first so.
    pub fn with_core(&mut self, term: &Term, core: Id) -> Term {
        Term { core, ..self.within_guard_of(term.core, term.clone()) }
    }

    pub fn convert(&mut self, term: Term, to: Scalar) -> Term {
        Term { core: self.graph.cast(term.core, to), ..term }
    }

    /// The same number, with its guard applied to its core.
    pub fn gated(&mut self, term: &Term) -> Term {
        Term { guard: Guard::default(), scale: term.scale, core: self.gate(&term.guard, term.core) }
    }

    /// A derivative of `node`, with the guard outside which that is zero.
    pub fn within_guard_of(&mut self, node: Id, term: Term) -> Term {
        let guard = self.guard(node);
        Term { guard: term.guard.and(&mut self.graph, &guard), ..term }
    }

    /// The term where its core is not 0.
    pub fn unless_zero(&mut self, term: Term) -> Option<Term> {
        let zero = self.graph.float(self.graph.ty(term.core), 0.0);
        let is_not_zero = self.graph.compare(Compare::Ne, term.core, zero);
        self.when(is_not_zero, term)
    }

    pub fn multiply(&mut self, a: &Term, b: &Term) -> Option<Term> {
        self.product(a, b, Zeros::Guarded)
    }

    /// A derivative times a slope. Unless its `zeros` are guarded, the guard that its core implies is left out.
    pub fn product(&mut self, a: &Term, b: &Term, zeros: Zeros) -> Option<Term> {
        if self.graph.ty(a.core) != self.graph.ty(b.core) {
            // A rule may lead from one type of float to the other.
            let [a, b] = [a, b].map(|term| self.convert(term.clone(), Scalar::F64));
            return self.product(&a, &b, zeros);
        }
        self.products += 1;
        let mut guard = a.guard.and(&mut self.graph, &b.guard);
        let constants = [self.value(a.core), self.value(b.core)];
        let factors = [(a.core, constants[1]), (b.core, constants[0])];
        for (factor, other) in factors.into_iter().skip(usize::from(zeros == Zeros::Compared)) {
            // A zero times a finite constant needs no help.
            if !other.is_some_and(f64::is_finite) {
                let implied = self.guard(factor);
                guard = guard.and(&mut self.graph, &implied);
            }
        }
        let core = match constants {
            [Some(1.0), _] => b.core,
            [_, Some(1.0)] => a.core,
            _ => self.graph.binary(Binary::Mul, a.core, b.core),
        };
        (!guard.never(&self.graph)).then(|| self.bounded(guard, a.scale * b.scale, core))
    }

    pub fn add(&mut self, a: Option<Term>, b: Option<Term>) -> Option<Term> {
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        if a.core == b.core && a.guard == b.guard && a.scale != -b.scale {
            return Some(self.bounded(a.guard, a.scale + b.scale, a.core));
        }
        let guard = a.guard.common(&b.guard);
        let only_a = a.guard.without(&guard);
        let only_b = b.guard.without(&guard);
        let magnitude = if a.scale.abs() == b.scale.abs() { a.scale.abs() } else { 1.0 };
        let scale = if a.scale < 0.0 && b.scale < 0.0 { -magnitude } else { magnitude };
        if !only_a.always() && only_a.excludes(&self.graph, &only_b) {
            let x = self.scaled(a.core, a.scale / scale);
            let y = self.scaled(b.core, b.scale / scale);
            let condition = only_a.node(&mut self.graph);
            return Some(Term { guard, scale, core: self.graph.select(condition, x, y) });
        }
        let [x, y] = [(&a, &only_a), (&b, &only_b)].map(|(term, only)| {
            let scaled = self.scaled(term.core, term.scale.abs() / magnitude);
            self.gate(only, scaled)
        });
        let core = match (a.scale < 0.0, b.scale < 0.0) {
            (false, true) => self.graph.binary(Binary::Sub, x, y),
            (true, false) => self.graph.binary(Binary::Sub, y, x),
            _ => self.graph.binary(Binary::Add, x, y),
        };
        match self.value(core) {
            Some(_) => self.term(core).map(|sum| self.bounded(guard, scale * sum.scale, sum.core)),
            None => Some(Term { guard, scale, core }),
        }
    }

    /// A term with any scale. One that is not a small power of two is multiplied into the core.
    fn bounded(&mut self, guard: Guard, scale: f64, core: Id) -> Term {
        match is_scale(scale) {
            true => Term { guard, scale, core },
            false => Term { guard, scale: scale.signum(), core: self.scaled(core, scale.abs()) },
        }
    }

    fn scaled(&mut self, id: Id, scale: f64) -> Id {
        match scale {
            1.0 => id,
            -1.0 => self.graph.unary(Unary::Neg, id),
            _ => {
                let scale = self.graph.float(self.graph.ty(id), scale);
                self.graph.binary(Binary::Mul, id, scale)
            }
        }
    }

    fn value(&self, id: Id) -> Option<f64> {
        self.graph.as_constant(id).map(|number| number.to_f64())
    }

    /// `if guard { value } else { 0 }`.
    fn gate(&mut self, guard: &Guard, value: Id) -> Id {
        if guard.always() {
            return value;
        }
        let condition = guard.node(&mut self.graph);
        let zero = self.graph.float(self.graph.ty(value), 0.0);
        self.graph.select(condition, value, zero)
    }

    pub(super) fn is_zero(&self, id: Id) -> bool {
        self.value(id) == Some(0.0)
    }
}
