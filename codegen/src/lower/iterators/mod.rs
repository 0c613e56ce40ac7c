//! Lowering iterators, and `for`. Every consumer, such as `sum`, is a `for` loop in `front/standard`.
//!
//! An iterator is a tree of adaptors, and computes nothing until a loop runs it. One that can give any item by its
//! position is *indexed*, and is one loop over those positions (`indexed`). Any other adaptor adds a few statements to
//! the body of the loop that runs the iterator inside it (`sequential`).

mod indexed;
mod sequential;

use super::value::{ObjectKind, Value};
use super::{Flow, Lowering};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::{Binary, Compare, Id};
use crate::hir::{Adaptor, For, Primitive};

/// The position of an `Option`'s value among its fields.
const SOME: usize = 1;

/// The kind of an iterator, and its parts.
fn open(iterator: &Value) -> (Adaptor, &[Value]) {
    if let Value::Object(object) = iterator
        && let ObjectKind::Iterator(adaptor) = object.kind
    {
        return (adaptor, &object.parts);
    }
    unreachable!("the checker found an iterator here")
}

fn make(adaptor: Adaptor, parts: Vec<Value>) -> Value {
    Value::object(ObjectKind::Iterator(adaptor), parts)
}

impl<'m> Lowering<'m> {
    pub(super) fn for_loop(&mut self, written: &'m For, span: Span) -> Flow {
        let iterator = self.expr(&written.iterator)?;
        self.in_block(|this| {
            this.share(&iterator);
            this.frame.shared.extend(&written.assigned);
            this.run_iterator(&iterator, sequential::Site { body: &written.body, span }, &mut |this, item| {
                this.in_block(|this| {
                    this.bind(&written.pattern, Some(&item))?;
                    this.expr(&written.body).map(drop)
                })
            })
        })?;
        Ok(Value::unit())
    }

    /// Makes an iterator from its parts.
    pub(super) fn iterator(&mut self, adaptor: Adaptor, mut parts: Vec<Value>, span: Span) -> Flow {
        match adaptor {
            Adaptor::Rev => return self.reversed(&parts[0], span),
            Adaptor::Windows | Adaptor::Chunks | Adaptor::ChunksExact | Adaptor::StepBy => {
                let one = self.graph.constant(1usize);
                let size = parts[1].id();
                let is_positive = self.graph.compare(Compare::Ge, size, one);
                self.require(is_positive, |_| "a step, a window or a chunk has size 0".into())?;
                parts[1] = Value::Scalar(self.graph.select(is_positive, size, one));
            }
            _ => {}
        }
        self.counted_object(ObjectKind::Iterator(adaptor), parts)
    }

    fn reversed(&mut self, iterator: &Value, span: Span) -> Flow {
        let (adaptor, parts) = open(iterator);
        Ok(match adaptor {
            Adaptor::Range { inclusive, reversed } => {
                make(Adaptor::Range { inclusive, reversed: !reversed }, parts.to_vec())
            }
            Adaptor::Rev => parts[0].clone(),
            Adaptor::Optional => iterator.clone(),
            Adaptor::Map | Adaptor::FilterMap => make(adaptor, vec![self.reversed(&parts[0], span)?, parts[1].clone()]),
            Adaptor::Chain => make(adaptor, vec![self.reversed(&parts[1], span)?, self.reversed(&parts[0], span)?]),
            _ if self.is_indexed(iterator) => make(Adaptor::Rev, vec![iterator.clone()]),
            _ => {
                let error = Diagnostic::new(span, "this iterator cannot be reversed");
                return Err(error.help("call `rev` earlier in the chain, or `collect` the items first").into());
            }
        })
    }

    /// Answers one of the primitives that ask how many items an iterator has.
    pub(super) fn measure(&mut self, asked: Primitive, iterator: &Value, span: Span) -> Flow<Id> {
        let is_exact = has_length(iterator);
        if asked == Primitive::HasLength {
            return Ok(self.graph.constant(is_exact));
        }
        if !is_bounded(iterator) || (asked == Primitive::Items && !is_exact) {
            let error = Diagnostic::new(span, "the length of this iterator is not known before it runs");
            return Err(error.help("bound it with `take(n)`, or fill a `vec![0.0; n]` in a `for` loop").into());
        }
        self.most_items(iterator, span)
    }

    /// How many items an iterator has, if it [`has_length`], and otherwise a number that it does not exceed.
    fn most_items(&mut self, iterator: &Value, span: Span) -> Flow<Id> {
        let (adaptor, parts) = open(iterator);
        let zero = self.graph.constant(0usize);
        let one = self.graph.constant(1usize);
        let inner = match adaptor {
            Adaptor::Range { inclusive, .. } => return Ok(self.range_length(parts[0].id(), parts[1].id(), inclusive)),
            Adaptor::RangeFrom | Adaptor::FlatMap => return Ok(self.graph.constant(usize::MAX)),
            Adaptor::Optional => return Ok(one),
            Adaptor::Elements | Adaptor::Windows | Adaptor::Chunks | Adaptor::ChunksExact => {
                self.sequence_length(&parts[0], span)?
            }
            _ => self.most_items(&parts[0], span)?,
        };
        Ok(match adaptor {
            Adaptor::Zip => {
                let other = self.most_items(&parts[1], span)?;
                self.shorter(inner, other)
            }
            Adaptor::Chain => {
                let other = self.most_items(&parts[1], span)?;
                let room = self.graph.constant(usize::MAX);
                let room = self.graph.binary(Binary::Sub, room, inner);
                let added = if is_bounded(iterator) { other } else { self.shorter(room, other) };
                self.graph.binary(Binary::Add, inner, added)
            }
            Adaptor::Take => self.shorter(inner, parts[1].id()),
            Adaptor::Skip => self.range_length(parts[1].id(), inner, false),
            Adaptor::Windows => {
                let overlap = self.graph.binary(Binary::Sub, parts[1].id(), one);
                self.range_length(overlap, inner, false)
            }
            Adaptor::ChunksExact => self.graph.binary(Binary::Div, inner, parts[1].id()),
            Adaptor::Chunks | Adaptor::StepBy => {
                let last = self.graph.binary(Binary::Sub, inner, one);
                let others = self.graph.binary(Binary::Div, last, parts[1].id());
                let all = self.graph.binary(Binary::Add, others, one);
                let is_empty = self.graph.compare(Compare::Eq, inner, zero);
                self.graph.select(is_empty, zero, all)
            }
            _ => inner,
        })
    }

    /// The lesser of two counts, where the greatest `usize` stands for no end.
    fn shorter(&mut self, a: Id, b: Id) -> Id {
        let endless = self.graph.constant(usize::MAX);
        if a == endless || a == b {
            return b;
        }
        if b == endless {
            return a;
        }
        let is_less = self.graph.compare(Compare::Lt, a, b);
        self.graph.select(is_less, a, b)
    }
}

/// Whether the number of items is known before the iterator runs.
fn has_length(iterator: &Value) -> bool {
    let (adaptor, parts) = open(iterator);
    match adaptor {
        Adaptor::Range { .. } | Adaptor::RangeFrom => true,
        Adaptor::Elements | Adaptor::Windows | Adaptor::Chunks | Adaptor::ChunksExact => true,
        Adaptor::Zip | Adaptor::Chain => parts.iter().all(has_length),
        Adaptor::Rev | Adaptor::Enumerate | Adaptor::Skip | Adaptor::Take | Adaptor::StepBy | Adaptor::Map => {
            has_length(&parts[0])
        }
        _ => false,
    }
}

/// Whether some number of items is known not to be exceeded.
fn is_bounded(iterator: &Value) -> bool {
    let (adaptor, parts) = open(iterator);
    match adaptor {
        Adaptor::RangeFrom | Adaptor::FlatMap => false,
        Adaptor::Range { .. } | Adaptor::Optional | Adaptor::Take => true,
        Adaptor::Elements | Adaptor::Windows | Adaptor::Chunks | Adaptor::ChunksExact => true,
        Adaptor::Zip => parts.iter().any(is_bounded),
        Adaptor::Chain => parts.iter().all(is_bounded),
        _ => is_bounded(&parts[0]),
    }
}
