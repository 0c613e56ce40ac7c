//! The survey: a small host function that guesses a row's cost, and the need of each extent.
//!
//! It is the row's own integer arithmetic, on the uniform words, the lengths, and the row's integer inputs. Floats and the
//! contents of memory are unknown. Where they choose between two counts, the survey takes the greater.
//!
//! A loop is sampled at no more than four iterations: the first, the last, and two between that stand for all the others.
//! So a greatest value is exact if it is at either end, and a sum is exact if its terms are linear in the counter.

use rustc_hash::FxHashMap;

use super::computation::Computation;
use super::cost::{self, Functions};
use super::{Carried, Loop, Operand, Schedule, Step, order};
use crate::base::number::Scalar;
use crate::graph::{self, Binary, Compare, Graph, Id, Op, Unary};

const SAMPLES: usize = 4;
/// The inner samples lie this fraction of the way in from each end, which is near Gauss's points.
const INSET_FRACTION: usize = 5;
/// What every capacity is taken to be, so that no row is short.
const AMPLE: usize = 1 << 30;

pub struct Survey {
    /// The operation of the row that each word of its argument stands for: a `Word`, a `Len` or an `Input`.
    pub facts: Vec<Op>,
    /// Its results are the cost, and then the needs.
    pub schedule: Schedule,
}

/// The survey of a row whose needs are the roots from `first_need` on. `None` if it would add nothing to [`cost::of`].
pub fn of(row: &Schedule, first_need: usize, functions: &impl Functions) -> Option<Survey> {
    let mut has_unknown_length = false;
    row.walk(&mut |step| has_unknown_length |= matches!(step, Step::Loop(inner) if inner.length.is_none()));
    if !has_unknown_length && row.extents.is_empty() {
        return None;
    }

    let mut graph = Graph::default();
    let needs = vec![graph.constant(0usize); row.extents.len()];
    let guesses = vec![Guess::Unknown; row.variables.len()];
    let mut surveyor = Surveyor { row, functions, graph, guesses, first_need, needs };
    let cost = surveyor.block(&row.steps, None);
    let Surveyor { mut graph, needs, .. } = surveyor;
    let roots = [vec![graph.cast(cost, Scalar::U64)], needs].concat();

    let mut computation = Computation::new(&graph, &roots, Vec::new());
    let mut facts = Vec::new();
    for id in computation.live() {
        if let op @ (Op::Word(_) | Op::Len(_) | Op::Input { .. }) = graph.node(id).op {
            computation.replace(id, Op::Word(facts.len() as u32), &[]);
            facts.push(op);
        }
    }
    (!facts.is_empty() || !row.extents.is_empty()).then(|| Survey { facts, schedule: order::schedule(&computation) })
}

/// What the survey has for one of the row's variables.
#[derive(Clone, Copy)]
enum Guess {
    Unknown,
    /// An integer. It is not exact if something unknown has chosen it.
    Integer {
        value: Id,
        is_exact: bool,
    },
    /// A `bool`: whether it is surely true, and whether it may be.
    Truth {
        surely: Id,
        maybe: Id,
    },
}

struct Surveyor<'a, F> {
    row: &'a Schedule,
    functions: &'a F,
    /// The survey's own.
    graph: Graph,
    /// For each of the row's variables.
    guesses: Vec<Guess>,
    first_need: usize,
    needs: Vec<Id>,
}

/// Which iteration of a loop a sample is.
struct Sample {
    counter: Id,
    /// Twice the number of iterations that it stands for.
    double_weight: Id,
}

impl<F: Functions> Surveyor<'_, F> {
    /// Follows some steps within the survey's loop `scope`, and gives their cost as an `f64`.
    fn block(&mut self, steps: &[Step], scope: Option<u32>) -> Id {
        let straight = steps.iter().filter(|step| !matches!(step, Step::Loop(_)));
        let mut total = self.graph.constant(cost::of(straight, self.functions, 0) as f64);
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    let ty = self.row.variables[*target].ty;
                    self.guesses[*target] = self.operation(*op, ty, operands).unwrap_or(Guess::Unknown);
                }
                Step::Store { root, value, .. } => {
                    if let Some(extent) = root.checked_sub(self.first_need) {
                        self.needs[extent] = self.integer(*value).unwrap_or(self.needs[extent]);
                    }
                }
                Step::Loop(inner) => {
                    let cost = self.repeat(inner, scope);
                    total = self.graph.binary(Binary::Add, total, cost);
                }
            }
        }
        total
    }

    /// Follows a loop, which is taken not to stop early, and gives its cost.
    fn repeat(&mut self, inner: &Loop, scope: Option<u32>) -> Id {
        let usual = self.graph.constant(inner.length.unwrap_or(cost::USUAL_LENGTH) as usize);
        let count = self.integer(inner.count).unwrap_or(usual);
        let open_ended = self.graph.constant(graph::Loop::OPEN_ENDED);
        let is_open_ended = self.graph.compare(Compare::Eq, count, open_ended);
        let count = self.graph.select(is_open_ended, usual, count);
        let most = self.graph.constant(SAMPLES);
        let samples = self.graph.lesser(count, most);
        let owner = self.graph.add_loop(graph::Loop::new(scope, samples));
        let sample = self.sample(owner, count, inner.descending);
        self.guesses[inner.counter] = self.exact(sample.counter);

        let carries: Vec<Option<u32>> = inner.carried.iter().map(|carried| self.open(owner, carried)).collect();
        let body = self.block(&inner.body, Some(owner));
        for (carried, carry) in inner.carried.iter().zip(carries) {
            let Some(carry) = carry else { continue };
            let weight = is_sum(self.row, inner, carried).then_some(sample.double_weight);
            self.guesses[carried.variable] = match self.close(carry, carried, weight) {
                // Only running it shows how long an open-ended loop is. Guesses for a nest of them would multiply, and tapes that large
                // would leave memory for few rows at a time.
                Guess::Integer { value, .. } if inner.stop.is_some() && inner.length.is_none() => {
                    let zero = self.graph.integer(self.graph.ty(value), 0);
                    Guess::Integer { value: self.graph.select(is_open_ended, zero, value), is_exact: false }
                }
                after => after,
            };
        }

        let graph = &mut self.graph;
        if graph.scope(body) != Some(owner) {
            let count = graph.cast(count, Scalar::F64);
            return graph.binary(Binary::Mul, count, body);
        }
        let half = graph.constant(0.5);
        let double_weight = graph.cast(sample.double_weight, Scalar::F64);
        let weight = graph.binary(Binary::Mul, double_weight, half);
        let term = graph.binary(Binary::Mul, weight, body);
        let zero = graph.constant(0.0);
        let carry = graph.carry(owner, zero);
        let so_far = graph.carried(carry);
        let next = graph.binary(Binary::Add, so_far, term);
        graph.close(carry, next)
    }

    /// The sample that an iteration of the survey's loop `owner` takes, from a loop of `count` iterations.
    fn sample(&mut self, owner: u32, count: Id, descending: bool) -> Sample {
        let graph = &mut self.graph;
        let [one, two, most, fraction] = [1, 2, SAMPLES, INSET_FRACTION].map(|number| graph.constant(number));
        let number = graph.counter(owner);
        let last = graph.binary(Binary::Sub, count, one);
        let early = graph.binary(Binary::Div, count, fraction);
        let late = graph.binary(Binary::Sub, last, early);

        let is_first_half = graph.compare(Compare::Lt, number, two);
        let is_second = graph.compare(Compare::Eq, number, one);
        let is_third = graph.compare(Compare::Eq, number, two);
        let in_first_half = graph.select(is_second, early, number);
        let in_second_half = graph.select(is_third, late, last);
        let spread = graph.select(is_first_half, in_first_half, in_second_half);
        let is_sampled = graph.compare(Compare::Gt, count, most);
        let ascending = graph.select(is_sampled, spread, number);
        let counter = if descending { graph.binary(Binary::Sub, last, ascending) } else { ascending };

        let is_inner = graph.or(is_second, is_third);
        let stands_for_others = graph.and(is_sampled, is_inner);
        let inner_iterations = graph.binary(Binary::Sub, count, two);
        Sample { counter, double_weight: graph.select(stands_for_others, inner_iterations, two) }
    }

    /// Has the survey carry a variable too, if its first value is known.
    fn open(&mut self, owner: u32, carried: &Carried) -> Option<u32> {
        self.guesses[carried.variable] = Guess::Unknown;
        let init = match self.guess(carried.init) {
            Guess::Integer { value, .. } => value,
            Guess::Truth { surely, maybe } if surely == maybe => surely,
            _ => return None,
        };
        let carry = self.graph.carry(owner, init);
        let inside = self.graph.carried(carry);
        self.guesses[carried.variable] = self.exact(inside);
        Some(carry)
    }

    /// A carried variable after its loop. If it is a sum, each term counts half of `double_weight` times.
    fn close(&mut self, carry: u32, carried: &Carried, double_weight: Option<Id>) -> Guess {
        let before = self.graph.carried(carry);
        match self.guess(carried.next) {
            Guess::Unknown => Guess::Unknown,
            Guess::Integer { value: mut next, is_exact } => {
                let is_exact = is_exact && self.is_exact(carried.init);
                let graph = &mut self.graph;
                if let Some(double_weight) = double_weight {
                    let [one, two] = [1, 2].map(|number| graph.integer(graph.ty(next), number));
                    let double_weight = graph.cast(double_weight, graph.ty(next));
                    let term = graph.binary(Binary::Sub, next, before);
                    let doubled = graph.times(term, double_weight);
                    let rounded_up = graph.plus(doubled, one);
                    let terms = graph.binary(Binary::Div, rounded_up, two);
                    next = graph.plus(before, terms);
                }
                Guess::Integer { value: graph.close(carry, next), is_exact }
            }
            Guess::Truth { surely, maybe } if surely == maybe => {
                let after = self.graph.close(carry, surely);
                self.exact(after)
            }
            Guess::Truth { .. } => Guess::Unknown,
        }
    }

    fn operation(&mut self, op: Op, ty: Scalar, operands: &[Operand]) -> Option<Guess> {
        if ty.is_float() {
            return None;
        }
        let known = match op {
            Op::Word(_) | Op::Len(_) | Op::Input { .. } => self.graph.add(op, ty, &[]),
            Op::Capacity(_) => self.graph.constant(AMPLE),
            Op::Rehearsal => self.graph.constant(false),
            // Some row is taken to need whatever this one may.
            Op::Any { .. } => self.truth(operands[0]).1,
            Op::Unary(Unary::Copy) => return Some(self.guess(operands[0])),
            Op::Select => return self.select(ty, operands),
            Op::Unary(Unary::Not) | Op::Binary(Binary::And | Binary::Or) if ty == Scalar::Bool => {
                return Some(self.logic(op, operands));
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast => return self.arithmetic(op, ty, operands),
            _ => return None,
        };
        Some(self.exact(known))
    }

    fn arithmetic(&mut self, op: Op, ty: Scalar, operands: &[Operand]) -> Option<Guess> {
        let mut values: Vec<Id> = operands.iter().map(|&operand| self.integer(operand)).collect::<Option<_>>()?;
        let is_exact = operands.iter().all(|&operand| self.is_exact(operand));
        let is_constant = matches!(operands.last(), Some(Operand::Constant(_)));
        match op {
            // What made these safe in the row may have been guessed wrongly here.
            Op::Binary(Binary::Div | Binary::Rem) if !is_constant => {
                let one = self.graph.integer(ty, 1);
                values[1] = self.graph.greater(values[1], one);
            }
            Op::Binary(Binary::Shl | Binary::Shr) if !is_constant => {
                let ty = self.graph.ty(values[1]);
                let mask = self.graph.integer(ty, 8 * ty.size() as i128 - 1);
                values[1] = self.graph.binary(Binary::And, values[1], mask);
            }
            Op::Compare(Compare::Eq | Compare::Ne) if !is_exact => return None,
            _ => {}
        }
        let value = self.graph.add(op, ty, &values);
        Some(if ty == Scalar::Bool { self.exact(value) } else { Guess::Integer { value, is_exact } })
    }

    fn logic(&mut self, op: Op, operands: &[Operand]) -> Guess {
        let (surely, maybe) = self.truth(operands[0]);
        let Op::Binary(op) = op else {
            return Guess::Truth { surely: self.graph.not(maybe), maybe: self.graph.not(surely) };
        };
        let (other_surely, other_maybe) = self.truth(operands[1]);
        Guess::Truth {
            surely: self.graph.binary(op, surely, other_surely),
            maybe: self.graph.binary(op, maybe, other_maybe),
        }
    }

    fn select(&mut self, ty: Scalar, operands: &[Operand]) -> Option<Guess> {
        let (surely, maybe) = self.truth(operands[0]);
        let a = self.integer(operands[1])?;
        let b = self.integer(operands[2])?;
        let is_exact = surely == maybe && self.is_exact(operands[1]) && self.is_exact(operands[2]);
        if ty == Scalar::Bool {
            let value = is_exact.then(|| self.graph.select(surely, a, b))?;
            return Some(self.exact(value));
        }
        let mut otherwise = b;
        if surely != maybe {
            let greater = self.graph.greater(b, a);
            otherwise = self.graph.select(maybe, greater, b);
        }
        Some(Guess::Integer { value: self.graph.select(surely, a, otherwise), is_exact })
    }

    fn exact(&self, value: Id) -> Guess {
        match self.graph.ty(value) {
            Scalar::Bool => Guess::Truth { surely: value, maybe: value },
            _ => Guess::Integer { value, is_exact: true },
        }
    }

    fn guess(&mut self, operand: Operand) -> Guess {
        match operand {
            Operand::Variable(variable) => self.guesses[variable],
            Operand::Constant(number) if number.ty().is_float() => Guess::Unknown,
            Operand::Constant(number) => {
                let value = self.graph.constant(number);
                self.exact(value)
            }
        }
    }

    /// The value of an integer, or of a `bool` that is known.
    fn integer(&mut self, operand: Operand) -> Option<Id> {
        match self.guess(operand) {
            Guess::Integer { value, .. } => Some(value),
            Guess::Truth { surely, maybe } => (surely == maybe).then_some(surely),
            Guess::Unknown => None,
        }
    }

    fn is_exact(&mut self, operand: Operand) -> bool {
        !matches!(self.guess(operand), Guess::Integer { is_exact: false, .. })
    }

    /// Whether a `bool` is surely true, and whether it may be.
    fn truth(&mut self, operand: Operand) -> (Id, Id) {
        match self.guess(operand) {
            Guess::Truth { surely, maybe } => (surely, maybe),
            _ => (self.graph.constant(false), self.graph.constant(true)),
        }
    }
}

/// How a variable follows from a carried one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Descent {
    #[default]
    Other,
    Same,
    AddedTo,
}

/// Whether each iteration adds something to an unsigned carried variable.
fn is_sum(row: &Schedule, inner: &Loop, carried: &Carried) -> bool {
    let ty = row.variables[carried.variable].ty;
    if ty.is_signed() || ty == Scalar::Bool {
        return false;
    }
    let mut descents = FxHashMap::from_iter([(carried.variable, Descent::Same)]);
    trace(&inner.body, &mut descents);
    descent(carried.next, &descents) == Descent::AddedTo
}

fn trace(steps: &[Step], descents: &mut FxHashMap<usize, Descent>) {
    for step in steps {
        match step {
            Step::Let {
                target,
                op: op @ (Op::Binary(Binary::Add) | Op::Select | Op::Unary(Unary::Copy)),
                operands,
            } => {
                let closest = operands.iter().map(|&operand| descent(operand, descents)).max().unwrap_or_default();
                if closest != Descent::Other {
                    descents.insert(*target, if *op == Op::Binary(Binary::Add) { Descent::AddedTo } else { closest });
                }
            }
            Step::Loop(inner) => {
                for carried in &inner.carried {
                    descents.insert(carried.variable, descent(carried.init, descents));
                }
                trace(&inner.body, descents);
                for carried in &inner.carried {
                    descents.insert(carried.variable, descent(carried.next, descents));
                }
            }
            _ => {}
        }
    }
}

fn descent(operand: Operand, descents: &FxHashMap<usize, Descent>) -> Descent {
    operand.variable().and_then(|variable| descents.get(&variable)).copied().unwrap_or_default()
}
