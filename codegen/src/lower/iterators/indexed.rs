//! Iterators that can give any item by its position.

use super::{is_bounded, open};
use crate::base::diagnostic::Span;
use crate::base::number::{Number, Scalar};
use crate::graph::{self, Binary, Compare, Id};
use crate::hir::Adaptor;
use crate::lower::arrays::Wanted;
use crate::lower::loops::Repetition;
use crate::lower::places::Projection;
use crate::lower::ranges::{Bounds, Rows};
use crate::lower::references::as_reference;
use crate::lower::value::{Value, Window};
use crate::lower::{Flow, Lowering, Stop};

use super::sequential::{Sink, Site};

impl<'m> Lowering<'m> {
    pub(super) fn is_indexed(&self, iterator: &Value) -> bool {
        let (adaptor, parts) = open(iterator);
        match adaptor {
            Adaptor::Range { .. } | Adaptor::RangeFrom | Adaptor::Rev => true,
            Adaptor::Elements | Adaptor::Windows | Adaptor::Chunks | Adaptor::ChunksExact => true,
            Adaptor::Zip => parts.iter().all(|part| self.is_indexed(part)),
            Adaptor::Enumerate | Adaptor::Skip | Adaptor::Take | Adaptor::StepBy => self.is_indexed(&parts[0]),
            // A closure that changes a variable must see even the items that are skipped.
            Adaptor::Map => self.cells(&parts[1]).is_empty() && self.is_indexed(&parts[0]),
            _ => false,
        }
    }

    /// Gives each item of an indexed iterator to `sink`, in one loop.
    pub(super) fn run_indexed(&mut self, iterator: &Value, site: Site<'m>, sink: &mut Sink<'_, 'm>) -> Flow<()> {
        let is_open_ended = !is_bounded(iterator);
        let count = match is_open_ended {
            true => self.graph.constant(graph::Loop::OPEN_ENDED),
            false => self.most_items(iterator, site.span)?,
        };
        let mut source = iterator;
        while let (Adaptor::Map, [inner, _]) = open(source) {
            source = inner;
        }
        let bounds = match open(source) {
            (Adaptor::Range { inclusive, .. }, [start, end]) => Bounds { start: start.id(), end: end.id(), inclusive },
            _ => Bounds { start: self.graph.constant(0usize), end: count, inclusive: false },
        };
        let repetition = Repetition {
            body: site.body,
            span: site.span,
            changed: self.frame.changed_by(&[]),
            count,
            most: self.zipped_array_length(iterator),
            bounds,
            is_open_ended,
        };
        self.repeat(&repetition, &mut |this, position, rows| {
            let item = this.item(iterator, position, rows, site.span)?;
            sink(this, item)
        })?;
        if is_open_ended { Err(Stop::Returned) } else { Ok(()) }
    }

    /// The length of an array in registers that the iterator walks, and so cannot be longer than.
    fn zipped_array_length(&self, iterator: &Value) -> Option<u64> {
        match open(iterator) {
            (Adaptor::Elements, [Value::List(elements)]) => Some(elements.len() as u64),
            (Adaptor::Zip, parts) => parts.iter().filter_map(|part| self.zipped_array_length(part)).min(),
            (Adaptor::Map | Adaptor::Enumerate | Adaptor::Take, [inner, ..]) => self.zipped_array_length(inner),
            _ => None,
        }
    }

    /// The item at a position. `rows` says where that is known to be below the number of items.
    pub(super) fn item(&mut self, iterator: &Value, position: Id, rows: Rows, span: Span) -> Flow {
        let (adaptor, parts) = open(iterator);
        if !matches!(adaptor, Adaptor::Range { .. } | Adaptor::RangeFrom | Adaptor::Map) && is_bounded(iterator) {
            let bounds =
                Bounds { start: self.graph.constant(0usize), end: self.most_items(iterator, span)?, inclusive: false };
            self.note_bounds(position, bounds, rows);
        }
        match adaptor {
            Adaptor::Range { inclusive, reversed } => {
                let bounds = Bounds { start: parts[0].id(), end: parts[1].id(), inclusive };
                let variable = self.range_item(bounds, reversed, position);
                self.note_bounds(variable, bounds, rows);
                Ok(Value::Scalar(variable))
            }
            Adaptor::RangeFrom => {
                let offset = self.graph.cast(position, self.graph.ty(parts[0].id()));
                Ok(Value::Scalar(self.graph.binary(Binary::Add, parts[0].id(), offset)))
            }
            Adaptor::Elements if as_reference(&parts[0]).is_some() => {
                let whole = self.referent(&parts[0], span)?;
                let element = self.projected(whole, Projection { index: position, base: "", span });
                Ok(self.reference(&element))
            }
            Adaptor::Elements => {
                let wanted = if rows == Rows::All { Wanted::Always } else { Wanted::Perhaps };
                self.vec_element(&parts[0], position, wanted).and_then(|element| self.load(element))
            }
            Adaptor::Windows => self.sequence_part(&parts[0], Window { start: position, length: parts[1].id() }, span),
            Adaptor::Chunks | Adaptor::ChunksExact => {
                let mut length = parts[1].id();
                let start = self.graph.binary(Binary::Mul, position, length);
                if adaptor == Adaptor::Chunks {
                    let whole = self.sequence_length(&parts[0], span)?;
                    let rest = self.graph.binary(Binary::Sub, whole, start);
                    length = self.shorter(rest, length);
                }
                self.sequence_part(&parts[0], Window { start, length }, span)
            }
            Adaptor::Map => {
                let item = self.item(&parts[0], position, rows, span)?;
                self.apply(&parts[1], &[item], span)
            }
            Adaptor::Zip => {
                parts.iter().map(|part| self.item(part, position, rows, span)).collect::<Flow<_>>().map(Value::list)
            }
            Adaptor::Enumerate => {
                Ok(Value::list(vec![Value::Scalar(position), self.item(&parts[0], position, rows, span)?]))
            }
            _ => {
                let position = self.inner_position(adaptor, parts, position, span)?;
                self.item(&parts[0], position, rows, span)
            }
        }
    }

    /// Which item of the iterator inside it an adaptor gives at a position.
    fn inner_position(&mut self, adaptor: Adaptor, parts: &[Value], position: Id, span: Span) -> Flow<Id> {
        Ok(match adaptor {
            Adaptor::Take => position,
            Adaptor::Skip => self.graph.binary(Binary::Add, parts[1].id(), position),
            Adaptor::StepBy => self.graph.binary(Binary::Mul, position, parts[1].id()),
            Adaptor::Rev => {
                let start = self.graph.constant(0usize);
                let end = self.most_items(&parts[0], span)?;
                self.range_item(Bounds { start, end, inclusive: false }, true, position)
            }
            _ => unreachable!("no other adaptor is indexed"),
        })
    }

    /// Notes that a number is within bounds, if it is in all rows. The first bounds to be noted are the narrowest.
    fn note_bounds(&mut self, number: Id, bounds: Bounds, rows: Rows) {
        if rows == Rows::All && self.graph.as_constant(number).is_none() {
            self.ranges.variables.entry(number).or_insert(bounds);
        }
    }

    pub(super) fn range_length(&mut self, start: Id, end: Id, inclusive: bool) -> Id {
        let graph = &mut self.graph;
        let ty = graph.ty(start);
        let wide_start = graph.cast(start, Scalar::Usize);
        let wide_end = graph.cast(end, Scalar::Usize);
        let distance = graph.binary(Binary::Sub, wide_end, wide_start);
        let extra = graph.constant(usize::from(inclusive));
        let count = graph.binary(Binary::Add, distance, extra);
        if !ty.is_signed() && graph.as_constant(start) == Some(Number::zero(ty)) {
            return count;
        }
        let ordered = graph.compare(Compare::Le, start, end);
        let zero = graph.constant(0usize);
        graph.select(ordered, count, zero)
    }

    fn range_item(&mut self, bounds: Bounds, reversed: bool, position: Id) -> Id {
        let graph = &mut self.graph;
        let ty = graph.ty(bounds.start);
        let offset = graph.cast(position, ty);
        if !reversed {
            return graph.binary(Binary::Add, bounds.start, offset);
        }
        let excluded = graph.integer(ty, i128::from(!bounds.inclusive));
        let last = graph.binary(Binary::Sub, bounds.end, excluded);
        graph.binary(Binary::Sub, last, offset)
    }

    /// The length of an array, a slice or a `Vec`, or of one that a `&mut` refers to.
    pub(super) fn sequence_length(&mut self, sequence: &Value, span: Span) -> Flow<Id> {
        if as_reference(sequence).is_none() {
            return Ok(self.length(sequence));
        }
        let place = self.referent(sequence, span)?;
        let referent = self.find(&place)?;
        Ok(self.length(&referent))
    }

    /// A subslice of the same.
    fn sequence_part(&mut self, sequence: &Value, window: Window, span: Span) -> Flow {
        if as_reference(sequence).is_none() {
            return Ok(self.subslice(sequence, window));
        }
        let whole = self.referent(sequence, span)?;
        let part = self.narrowed(whole, window);
        Ok(self.reference(&part))
    }
}
