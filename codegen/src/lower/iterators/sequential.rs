//! Adaptors that must see the items of the iterator inside them one after another.

use super::{SOME, open};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::{Binary, Compare, Id};
use crate::hir::{Adaptor, Expr, Struct};
use crate::lower::exits::Target;
use crate::lower::places::Place;
use crate::lower::ranges::Rows;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// The `for` loop that runs an iterator.
#[derive(Clone, Copy)]
pub struct Site<'m> {
    pub body: &'m Expr,
    pub span: Span,
}

/// Lowers what is done with one item.
pub type Sink<'a, 'm> = dyn FnMut(&mut Lowering<'m>, Value) -> Flow<()> + 'a;

impl<'m> Lowering<'m> {
    /// Gives each item of an iterator to `sink`. Every local that `sink` assigns must be shared.
    pub(super) fn run_iterator(&mut self, iterator: &Value, site: Site<'m>, sink: &mut Sink<'_, 'm>) -> Flow<()> {
        self.counted(|this| {
            if this.is_indexed(iterator) {
                this.run_indexed(iterator, site, sink)?;
            } else {
                this.in_block(|this| this.run_sequential(iterator, site, sink))?;
            }
            Ok(Value::unit())
        })?;
        Ok(())
    }

    fn run_sequential(&mut self, iterator: &Value, site: Site<'m>, sink: &mut Sink<'_, 'm>) -> Flow<()> {
        let (adaptor, parts) = open(iterator);
        let inner = &parts[0];
        let span = site.span;
        match adaptor {
            Adaptor::Optional => self.give_if_some(inner, None, span, sink),
            Adaptor::Chain => parts.iter().try_for_each(|part| self.run_iterator(part, site, sink)),
            Adaptor::Map | Adaptor::FilterMap | Adaptor::FlatMap => {
                self.run_iterator(inner, site, &mut |this, item| {
                    let mapped = this.apply(&parts[1], &[item], span)?;
                    match adaptor {
                        Adaptor::Map => sink(this, mapped),
                        Adaptor::FilterMap => this.give_if_some(&mapped, None, span, sink),
                        _ => this.in_block(|this| {
                            this.share(&mapped);
                            this.run_iterator(&mapped, site, sink)
                        }),
                    }
                })
            }
            Adaptor::MapWhile | Adaptor::Scan => {
                let state = parts.get(2).map(|first| self.state_of_scan(first, span)).transpose()?;
                self.until_stopped(span, |this, end| {
                    this.run_iterator(inner, site, &mut |this, item| {
                        let arguments: Vec<Value> = state.iter().cloned().chain([item]).collect();
                        let mapped = this.apply(&parts[1], &arguments, span)?;
                        this.give_if_some(&mapped, Some(end), span, sink)
                    })
                })
            }
            Adaptor::SkipWhile => {
                let always = Value::Scalar(self.graph.constant(true));
                let is_skipping = self.new_state(always);
                self.run_iterator(inner, site, &mut |this, item| {
                    let ask = |this: &mut Self| this.apply(&parts[1], std::slice::from_ref(&item), span);
                    let never = Value::Scalar(this.graph.constant(false));
                    let skips = this.branch(this.state(is_skipping), &[], span, ask, |_| Ok(never))?;
                    let gives = this.graph.not(skips.id());
                    this.frame.locals[is_skipping] = Some(skips);
                    this.only_if(gives, span, |this| sink(this, item))
                })
            }
            Adaptor::Enumerate | Adaptor::Skip | Adaptor::StepBy => {
                self.run_counting(inner, site, &mut |this, position, item| {
                    let gives = match adaptor {
                        Adaptor::Enumerate => return sink(this, Value::list(vec![Value::Scalar(position), item])),
                        Adaptor::Skip => this.graph.compare(Compare::Ge, position, parts[1].id()),
                        _ => {
                            let remainder = this.graph.binary(Binary::Rem, position, parts[1].id());
                            this.is_at(remainder, 0)
                        }
                    };
                    this.only_if(gives, span, |this| sink(this, item))
                })
            }
            Adaptor::Take => self.run_at_most(inner, parts[1].id(), site, &mut |this, _, item| sink(this, item)),
            Adaptor::Zip => self.run_zipped(parts, site, sink),
            _ => unreachable!("the other adaptors are indexed"),
        }
    }

    /// Runs the one of two zipped iterators that is not indexed, and takes the items of the other by position.
    fn run_zipped(&mut self, parts: &[Value], site: Site<'m>, sink: &mut Sink<'_, 'm>) -> Flow<()> {
        let Some(indexed) = parts.iter().position(|part| self.is_indexed(part)) else {
            let error = Diagnostic::new(site.span, "cannot zip two iterators that both filter, chain or keep a state");
            return Err(error.help("`collect` one of them first").into());
        };
        let length = self.most_items(&parts[indexed], site.span)?;
        self.run_at_most(&parts[1 - indexed], length, site, &mut |this, position, item| {
            let mut pair = vec![item];
            pair.insert(indexed, this.item(&parts[indexed], position, Rows::NotRefused, site.span)?);
            sink(this, Value::list(pair))
        })
    }

    /// Gives `sink` each item with its position.
    fn run_counting(&mut self, iterator: &Value, site: Site<'m>, sink: &mut CountingSink<'_, 'm>) -> Flow<()> {
        let zero = Value::Scalar(self.graph.constant(0usize));
        let seen = self.new_state(zero);
        self.run_iterator(iterator, site, &mut |this, item| {
            let position = this.state(seen);
            let one = this.graph.constant(1usize);
            this.frame.locals[seen] = Some(Value::Scalar(this.graph.binary(Binary::Add, position, one)));
            sink(this, position, item)
        })
    }

    /// The same for at most `limit` items. As in Rust, the item after them is never computed.
    fn run_at_most(
        &mut self,
        iterator: &Value,
        limit: Id,
        site: Site<'m>,
        sink: &mut CountingSink<'_, 'm>,
    ) -> Flow<()> {
        let one = self.graph.constant(1usize);
        let last = self.graph.binary(Binary::Sub, limit, one);
        let has_any = self.graph.compare(Compare::Ge, limit, one);
        self.only_if(has_any, site.span, |this| {
            this.until_stopped(site.span, |this, end| {
                this.run_counting(iterator, site, &mut |this, position, item| {
                    sink(this, position, item)?;
                    let is_last = this.graph.compare(Compare::Eq, position, last);
                    this.only_if(is_last, site.span, |this| Err(this.leave(end, Value::unit())))
                })
            })
        })
    }

    /// Gives the value of an `Option` to `sink`. Without one, a row goes on, or leaves for `end` if that is given.
    fn give_if_some(&mut self, option: &Value, end: Option<Target>, span: Span, sink: &mut Sink<'_, 'm>) -> Flow<()> {
        let is_some = self.field(option, Struct::DISCRIMINANT)?.id();
        let item = self.field(option, SOME)?;
        let give = |this: &mut Self| sink(this, item).map(|()| Value::unit());
        let skip = |this: &mut Self| end.map_or(Ok(Value::unit()), |end| Err(this.leave(end, Value::unit())));
        self.branch(is_some, &[], span, give, skip).map(drop)
    }

    fn only_if(&mut self, condition: Id, span: Span, code: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.branch(condition, &[], span, |this| code(this).map(|()| Value::unit()), |_| Ok(Value::unit())).map(drop)
    }

    /// Lowers `code`, which may leave for the target that it is given.
    fn until_stopped(&mut self, span: Span, code: impl FnOnce(&mut Self, Target) -> Flow<()>) -> Flow<()> {
        let end = Target::Adaptor(self.frame.labels.len());
        self.labelled(end, &[], span, |this| code(this, end).map(|()| Value::unit())).map(drop)
    }

    /// A local in which an adaptor keeps something from one item to the next.
    fn new_state(&mut self, first: Value) -> usize {
        let local = self.frame.add_local(Some(first));
        self.frame.shared.push(local);
        local
    }

    fn state(&self, local: usize) -> Id {
        self.frame.locals[local].as_ref().expect("a state starts with a value").id()
    }

    /// The `&mut` that the closure of `scan` is given.
    fn state_of_scan(&mut self, first: &Value, span: Span) -> Flow {
        let mut has_vec = false;
        first.walk(&mut |part| has_vec |= part.is_vec());
        if has_vec {
            let error = Diagnostic::new(span, "the state of `scan` cannot hold a `Vec` or a subslice");
            return Err(error.help("keep it in a `let mut` that the closure changes").into());
        }
        let first = self.load_all(first)?;
        let local = self.new_state(first);
        Ok(self.reference(&Place { local, span, path: Vec::new(), window: None }))
    }
}

/// Lowers what is done with one item, which comes after its position.
type CountingSink<'a, 'm> = dyn FnMut(&mut Lowering<'m>, Id, Value) -> Flow<()> + 'a;
