//! Integers of a schedule as linear forms, to see how a position moves from one iteration to the next.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Op, Unary};
use crate::schedule::{Loop, Operand, Schedule, Step};

/// Strides past this count as irregular, which keeps products with them far from overflow.
const GREATEST_STRIDE: i64 = 1 << 20;

/// A constant plus multiples of `usize` variables. Like the schedule's own arithmetic, it wraps.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Linear {
    pub constant: i64,
    pub multiples: BTreeMap<usize, i64>,
}

/// A position that is taken to be below a bound in every iteration, so that a clamp of it does nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct Bound {
    pub position: Linear,
    pub bound: Linear,
}

#[derive(Clone, Default)]
pub struct Positions {
    forms: FxHashMap<usize, Linear>,
    /// The counter of the loop that is looked at.
    counter: Option<usize>,
    /// The other variables of that loop. One that has no form moves in no regular way.
    local: FxHashSet<usize>,
    pub bounds: Vec<Bound>,
    /// The comparisons that those bounds make true.
    pub assumed: FxHashSet<usize>,
}

impl Linear {
    fn variable(variable: usize) -> Linear {
        Linear { constant: 0, multiples: BTreeMap::from([(variable, 1)]) }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: &Linear) -> Linear {
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for (&variable, &multiple) in &other.multiples {
            let sum = self.multiples.entry(variable).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(multiple));
        }
        self.multiples.retain(|_, multiple| *multiple != 0);
        self
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.multiples.is_empty().then_some(self.constant)
    }
}

impl Positions {
    /// Learns the form of a step's result, if it has one.
    pub fn note(&mut self, row: &Schedule, step: &Step) {
        if let Step::Let { target, op, operands } = step
            && row.variables[*target].ty == Scalar::Usize
            && let Some(form) = self.apply(*op, operands)
        {
            self.forms.insert(*target, form);
        }
    }

    /// What is known inside a loop, given that its clamps do nothing.
    pub fn in_loop(&self, row: &Schedule, inner: &Loop) -> Positions {
        let local = inner.carried.iter().map(|carried| carried.variable).collect();
        let mut inside = Positions { counter: Some(inner.counter), local, ..self.clone() };
        let is_index = |operand| matches!(operand, Operand::Variable(it) if row.variables[it].ty == Scalar::Usize);
        let mut comparisons = FxHashMap::default();
        for step in &inner.body {
            inside.local.extend(step.defined_variables());
            let Step::Let { target, op, operands } = step else { continue };
            match (op, &operands[..]) {
                (Op::Compare(Compare::Lt), &[position, bound]) if is_index(position) => {
                    comparisons.extend(inside.bound(position, bound).map(|bound| (*target, bound)));
                }
                (Op::Select, &[Operand::Variable(condition), position, _]) if is_index(position) => {
                    if let (Some(bound), Some(form)) = (comparisons.get(&condition), inside.moving(position)) {
                        inside.assume(condition, bound);
                        inside.forms.insert(*target, form);
                    }
                }
                _ => inside.note(row, step),
            }
        }
        inside
    }

    fn bound(&self, position: Operand, bound: Operand) -> Option<Bound> {
        let bound = self.form(bound).filter(|bound| self.stride_of(bound) == 0)?;
        Some(Bound { position: self.moving(position)?, bound })
    }

    fn assume(&mut self, comparison: usize, bound: &Bound) {
        self.assumed.insert(comparison);
        if !self.bounds.contains(bound) {
            self.bounds.push(bound.clone());
        }
    }

    fn apply(&self, op: Op, operands: &[Operand]) -> Option<Linear> {
        let forms = || Some([self.form(operands[0])?, self.form(operands[1])?]);
        match op {
            Op::Unary(Unary::Copy) => self.form(operands[0]),
            Op::Binary(Binary::Add) => forms().map(|[a, b]| a.plus(1, &b)),
            Op::Binary(Binary::Sub) => forms().map(|[a, b]| a.plus(-1, &b)),
            Op::Binary(Binary::Mul) => {
                let [a, b] = forms()?;
                let scaled = |form: &Linear, factor: &Linear| Some(Linear::default().plus(factor.as_constant()?, form));
                scaled(&a, &b).or_else(|| scaled(&b, &a))
            }
            _ => None,
        }
    }

    /// A `usize` in terms of the counter and of variables from outside the loop.
    fn form(&self, operand: Operand) -> Option<Linear> {
        match operand {
            Operand::Constant(number) => Some(Linear { constant: number.to_bits() as i64, ..Linear::default() }),
            Operand::Variable(variable) => match self.forms.get(&variable) {
                None if !self.local.contains(&variable) => Some(Linear::variable(variable)),
                form => form.cloned(),
            },
        }
    }

    /// The form of a position that goes up with the counter.
    pub fn moving(&self, position: Operand) -> Option<Linear> {
        self.form(position).filter(|form| (1..=GREATEST_STRIDE).contains(&self.stride_of(form)))
    }

    /// How far a position moves when the counter goes up by 1; `None` if that is not fixed.
    pub fn stride(&self, position: Operand) -> Option<i64> {
        Some(self.stride_of(&self.form(position)?))
    }

    pub fn stride_of(&self, form: &Linear) -> i64 {
        self.counter.and_then(|counter| form.multiples.get(&counter).copied()).unwrap_or(0)
    }
}
