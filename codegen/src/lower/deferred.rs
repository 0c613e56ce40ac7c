//! Long arrays that a loop fills one element at a time, in a program with `taylor`.
//!
//! Such an array would need memory in every row, or its loop unrolled. Instead it is never built: its elements are
//! `Deferred` nodes, and reading one lowers the loop's body again for that iteration alone. That is right only if the
//! iteration needs nothing from the others, so whatever they could give it is *unknown*, a `Deferred` node that cannot
//! be read. An iteration is taken to write the element at its own number; if it writes another, that is noted and
//! lowering starts again. If any `Deferred` node ends up mattering, or there is an error, the program is lowered again without them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::loops::Range;
use super::placing::Placing;
use super::value::{Value, Window};
use super::{Flow, Frame, Lowered, Lowering};
use crate::graph::{self, Binary, Compare, Id, Op};
use crate::hir::For;
use crate::number::Scalar;

/// An array is long with more elements than this, or with more than a few that hold more numbers than that in all. Any
/// other is cheap enough to unroll, which computes each element once.
const LONG: usize = 128;
const FEW: usize = 16;
const LARGE: usize = 1024;

const UNKNOWN: Op = Op::Deferred(u32::MAX);

#[derive(Default)]
pub struct Deferred<'m> {
    pub allowed: bool,
    pub arrays: Vec<Rc<Array<'m>>>,
    /// What earlier attempts found of the element that each loop writes in each local.
    pub placings: FxHashMap<Site, Placing>,
    /// An element by its array and index, and by the condition and the loop in which it was read.
    elements: FxHashMap<(u32, Id, Id, Option<u32>), Vec<Id>>,
}

/// A loop by its address, and a local that it assigns.
pub type Site = (*const For, usize);

/// A local after a loop that writes to it.
pub struct Array<'m> {
    local: usize,
    repetition: &'m For,
    range: Range,
    /// The function's state before the loop.
    frame: Frame<'m>,
}

impl<'m> Lowering<'m> {
    /// Before the body of the loop `owner` is lowered, narrows each long array that it assigns to the element that
    /// an iteration writes. Gives what those locals are after the loop.
    pub(super) fn defer(&mut self, repetition: &'m For, range: &Range, owner: u32) -> Flow<Vec<(usize, Value)>> {
        let mut after = Vec::new();
        if !self.deferred.allowed {
            return Ok(after);
        }
        let (frame, counter) = (self.frame.clone(), self.graph.add(Op::Counter(owner), Scalar::Usize, &[]));
        let variable = self.variable(range, counter);
        for &local in &repetition.assigned {
            let Some(before) = frame.locals[local].as_ref().filter(|value| is_long(value)) else { continue };
            let op = Op::Deferred(self.deferred.arrays.len() as u32);
            self.deferred.arrays.push(Rc::new(Array { local, repetition, range: *range, frame: frame.clone() }));
            let element = |(index, part): (usize, &Value)| {
                let (index, mut columns) = (self.graph.constant(index), 0_usize..);
                part.map(&mut |id| {
                    let column = self.graph.constant(columns.next().unwrap_or_default());
                    self.graph.add(op, self.graph.ty(id), &[index, column])
                })
            };
            after.push((local, Value::list(before.parts().iter().enumerate().map(element).collect())));
            self.frame.locals[local] = Some(self.window(before, (repetition, local), variable, None)?);
        }
        Ok(after)
    }

    /// The number that a node stands for, if it is a deferred element.
    pub(super) fn force(&mut self, id: Id) -> Flow<Id> {
        let node = self.graph.node(id);
        let (Op::Deferred(array), &[index, column]) = (node.op, node.operands()) else { return Ok(id) };
        let key = (array, index, self.running(), self.open_loops.last().copied());
        let leaves = match self.deferred.elements.get(&key) {
            Some(leaves) => leaves.clone(),
            None => self.recompute(&self.deferred.arrays[array as usize].clone(), index)?.leaves(),
        };
        self.deferred.elements.insert(key, leaves.clone());
        self.choose(&leaves, column)
    }

    /// A value with no window and no deferred element in it.
    pub(super) fn settle(&mut self, value: &Value) -> Flow {
        Ok(match value {
            _ if self.deferred.arrays.is_empty() => value.clone(),
            Value::Scalar(id) => Value::Scalar(self.force(*id)?),
            Value::Table(_) => value.clone(),
            _ => Value::list(value.parts().iter().map(|part| self.settle(part)).collect::<Flow<_>>()?),
        })
    }

    /// Notes that a loop writes `index` of a window's array, unless an earlier attempt has noted another.
    pub(super) fn note_placing(&mut self, window: &Window, index: Id) {
        if let Some(placing) = Placing::between(&self.graph, window.variable, index) {
            self.deferred.placings.entry(window.site).or_insert(placing);
        }
    }

    fn placing(&self, repetition: &For, local: usize) -> Placing {
        self.deferred.placings.get(&(repetition, local)).copied().unwrap_or_default()
    }

    fn unknown(&mut self, like: &Value) -> Value {
        like.map(&mut |id| self.graph.add(UNKNOWN, self.graph.ty(id), &[]))
    }

    /// An array as the iteration for `variable` sees it. It starts with the element at `index`, or else at its own place.
    fn window(&mut self, array: &Value, (repetition, local): (&For, usize), variable: Id, index: Option<Id>) -> Flow {
        let variable = self.graph.cast(variable, Scalar::Usize);
        let at = self.placing(repetition, local).apply(&mut self.graph, variable);
        let unchecked = std::mem::replace(&mut self.unchecked, true);
        // Its place may be outside the array, in an iteration that does not touch it.
        let (length, first) = (self.graph.constant(array.parts().len()), self.graph.constant(0usize));
        let inside = self.graph.compare(Compare::Lt, at, length);
        let index = index.unwrap_or_else(|| self.graph.select(inside, at, first));
        let element = self.element(array, index, &repetition.body, repetition.body.span);
        self.unchecked = unchecked;
        let element = self.settle(&element?)?;
        self.spend(array.parts().len() / 16)?;
        Ok(Value::Window(Box::new(Window {
            site: (repetition, local),
            variable,
            at,
            others: vec![self.unknown(&element); array.parts().len()].into(),
            element,
        })))
    }

    /// Runs the one iteration that writes an element. Its checks were made by the loop itself.
    fn recompute(&mut self, array: &Array<'m>, index: Id) -> Flow {
        let Array { local, repetition, range, frame } = array;
        let length = frame.locals[*local].as_ref().map_or(0, |value| value.parts().len());
        let inverse = self.placing(repetition, *local).inverse();
        let ends = [0, length - 1].map(|end| self.graph.constant(end));
        let [first, last, here] = [ends[0], ends[1], index].map(|index| {
            let variable = inverse.apply(&mut self.graph, index);
            (variable, self.takes(range, variable))
        });
        let everywhere = self.graph.and(first.1, last.1);
        let written = if self.graph.as_bool(everywhere) == Some(true) { everywhere } else { here.1 };
        let (variable, reached) = (self.graph.cast(here.0, self.graph.ty(range.first)), self.live());
        let (branch, returned) = (self.graph.constant(true), self.graph.constant(false));
        let caller =
            std::mem::replace(&mut self.frame, Frame { reached, branch, exits: Vec::new(), returned, ..frame.clone() });
        let unchecked = std::mem::replace(&mut self.unchecked, true);
        let element = self.iterate_alone(repetition, (*local, index), variable, written);
        (self.frame, self.unchecked) = (caller, unchecked);
        element
    }

    fn iterate_alone(&mut self, repetition: &'m For, (local, index): (usize, Id), variable: Id, written: Id) -> Flow {
        for &assigned in &repetition.assigned {
            self.frame.locals[assigned] = match self.frame.locals[assigned].take() {
                Some(value) if is_long(&value) => {
                    Some(self.window(&value, (repetition, assigned), variable, (assigned == local).then_some(index))?)
                }
                value => value.map(|value| self.unknown(&value)),
            };
        }
        let Some(before) = self.frame.locals[local].clone() else { unreachable!("the array had a value") };
        self.bind(&repetition.pattern, Some(&Value::Scalar(variable)));
        let completes = self.side(written, |this| this.expr(&repetition.body))?.is_some();
        match self.frame.locals[local].take() {
            Some(after) if completes && after.is_like(&before) => {
                self.merge(written, &after, &before, repetition.body.span)
            }
            _ => Ok(self.unknown(&before)),
        }
    }

    /// Whether a loop's variable, as a `usize`, takes this value.
    fn takes(&mut self, range: &Range, value: Id) -> Id {
        let first = self.graph.cast(range.first, Scalar::Usize);
        let (from, to) = if range.step == Binary::Add { (first, value) } else { (value, first) };
        let iteration = self.graph.binary(Binary::Sub, to, from);
        self.graph.compare(Compare::Lt, iteration, range.count)
    }
}

fn is_long(value: &Value) -> bool {
    let Value::List(parts) = value else { return false };
    parts.len() > LONG || (parts.len() > FEW && parts.len() * parts[0].leaves().len() > LARGE)
}

/// Whether the results, their derivatives or the checks depend on a node that was left deferred.
pub fn matters(lowered: &Lowered) -> bool {
    let graph = &lowered.graph;
    let roots = lowered.results.iter().flat_map(|(_, ids)| ids.iter().copied()).chain(lowered.check);
    let needed = graph::reachable(graph.len(), roots, |id, next| {
        graph.needs(id, |id| next.push(id));
        let partials = graph.rules.get(&id).into_iter().flat_map(|rule| &rule.partials);
        next.extend(partials.flat_map(|&(source, partial)| [source].into_iter().chain(partial)));
    });
    needed.into_iter().any(|id| matches!(graph.node(id).op, Op::Deferred(_)))
}
