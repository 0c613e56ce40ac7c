//! Long arrays in a row's own memory, in a program with `taylor`. Loops over them stay loops.
//!
//! A local that changes has a *home* for each long array in it, and assigning to the local writes there, in the rows that
//! get that far. So branches and loops have nothing to merge or to carry.
//!
//! Using such an array as a value gives a *view* of its home, not a copy. If the home has changed by the time that a view is
//! read, the program is lowered again, and the expression that gave the view makes a copy after all.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::boundary::Layout;
use super::length::Short;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::number::Scalar;
use crate::graph::{Access, Compare, Id};
use crate::hir::{Expr, Kind, Type};

#[derive(Default)]
pub struct Memory {
    pub allowed: bool,
    pub short: Short,
    /// The time of the next read. It moves on around each write, and at both ends of a loop.
    pub time: u32,
    /// The time of the last write to each home.
    changed: Vec<u32>,
    /// The home and the view of each read through a view.
    viewed: Vec<(usize, View)>,
    /// The expressions that copy, and those that this attempt has found should.
    pub copying: FxHashSet<*const Expr>,
    pub outdated: Vec<*const Expr>,
}

/// Some part of a home. Each field of its layout is an array of the graph.
#[derive(Clone, PartialEq)]
pub struct Stored {
    pub home: usize,
    pub layout: Layout,
    /// Which it is, of the parts that have this layout.
    pub position: Id,
    pub view: Option<View>,
}

/// When a view was made, and by which expression.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    time: u32,
    expr: *const Expr,
}

impl Memory {
    /// How many reads have gone through views.
    pub fn reads(&self) -> usize {
        self.viewed.len()
    }

    fn note_read(&mut self, stored: &Stored) {
        if let Some(view) = stored.view {
            self.viewed.push((stored.home, view));
            self.review(self.reads() - 1, self.time);
        }
    }

    /// Of the reads from number `first` on, notes the views that were made by the time `latest` and have been outdated.
    ///
    /// This is asked again at the end of a loop: what it reads early in one iteration, it may have changed late in the last.
    pub fn review(&mut self, first: usize, latest: u32) {
        let is_outdated = |&&(home, view): &&(usize, View)| view.time <= latest && view.time < self.changed[home];
        self.outdated.extend(self.viewed[first..].iter().filter(is_outdated).map(|(_, view)| view.expr));
    }
}

impl Lowering<'_> {
    /// The shape of a value of this type, with a new home for each long array.
    pub(super) fn homes(&mut self, ty: &Type, name: &str) -> Value {
        match (self.memory.short.long_layout(ty), ty.fields()) {
            (Some(layout), _) => self.new_home(&layout, name),
            (None, Some(fields)) => Value::list(fields.iter().map(|(_, ty)| self.homes(ty, name)).collect()),
            (None, None) => shape(ty, self.failed),
        }
    }

    fn new_home(&mut self, layout: &Layout, name: &str) -> Value {
        self.memory.changed.push(0);
        let (home, position) = (self.memory.changed.len() - 1, self.graph.constant(0usize));
        Value::Stored(Rc::new(Stored { home, layout: self.new_arrays(layout, 1, name), position, view: None }))
    }

    fn new_arrays(&mut self, layout: &Layout, count: usize, name: &str) -> Layout {
        match layout {
            Layout::Field(_, ty) => {
                // Memory that was never written may hold any byte, which a `bool` must not.
                let array = self.graph.array(if *ty == Scalar::Bool { Scalar::U8 } else { *ty }, count, name);
                Layout::Field(array as usize, *ty)
            }
            Layout::Parts(parts) => Layout::Parts(parts.iter().map(|it| self.new_arrays(it, count, name)).collect()),
            Layout::Array(element, n) => Layout::Array(Box::new(self.new_arrays(element, count * n, name)), *n),
            Layout::Table(..) => unreachable!("an array of tables is never long"),
        }
    }

    /// An element or a field, by an index that is in range.
    pub(super) fn stored_part(&mut self, whole: &Stored, index: Id) -> Value {
        let (layout, position) = match &whole.layout {
            Layout::Array(element, length) => (&**element, self.row_major(whole.position, *length, index)),
            Layout::Parts(parts) => (&parts[self.position(index)], whole.position),
            _ => unreachable!("a number has no parts"),
        };
        Value::Stored(Rc::new(Stored { layout: layout.clone(), position, ..*whole }))
    }

    /// Reads a part of a home, as far as the long arrays in it.
    pub(super) fn load(&mut self, value: Value) -> Flow {
        let Value::Stored(stored) = &value else { return Ok(value) };
        let Layout::Field(array, ty) = stored.layout else {
            return if self.memory.short.is_long(&stored.layout) {
                Ok(value)
            } else {
                self.parts(&value).map(Value::list)
            };
        };
        self.spend(1)?;
        self.memory.note_read(stored);
        let access = Access { array: array as u32, time: self.memory.time };
        let number = self.graph.read(access, self.open_loops.last().copied(), stored.position);
        Ok(Value::Scalar(if ty == Scalar::Bool {
            let zero = self.graph.integer(Scalar::U8, 0);
            self.graph.compare(Compare::Ne, number, zero)
        } else {
            number
        }))
    }

    /// The value of `expr`, which names something with homes in it, or an element of a view.
    ///
    /// Such an element is a view of its own, so that no more than it is copied if it is outdated.
    pub(super) fn view(&mut self, value: &Value, expr: &Expr) -> Flow {
        let stored = match value {
            Value::Stored(stored) if stored.view.is_none() || matches!(expr.kind, Kind::Index(..)) => stored,
            Value::List(parts) => {
                return parts.iter().map(|it| self.view(it, expr)).collect::<Flow<_>>().map(Value::list);
            }
            _ => return Ok(value.clone()),
        };
        self.memory.note_read(stored);
        let mut stored = Stored::clone(stored);
        if self.memory.copying.contains(&std::ptr::from_ref(expr)) {
            let copy = self.new_home(&stored.layout, "copy");
            let Value::Stored(copy) = self.put(&copy, value)? else { unreachable!("a home stays one") };
            stored = Stored::clone(&copy);
        }
        Ok(Value::Stored(Rc::new(Stored { view: Some(View { time: self.memory.time, expr }), ..stored })))
    }

    /// What `place` is once it has been assigned `value`: its homes, written to, and the rest as given.
    pub(super) fn put(&mut self, place: &Value, value: &Value) -> Flow {
        match place {
            Value::Stored(stored) if stored.view.is_none() => self.copy(place, value).map(|()| place.clone()),
            Value::List(parts) if parts.len() == value.len() && (place.is_indirect() || value.is_indirect()) => {
                let values = self.parts(value)?;
                parts.iter().zip(values).map(|(it, value)| self.put(it, &value)).collect::<Flow<_>>().map(Value::list)
            }
            _ => Ok(value.clone()),
        }
    }

    fn copy(&mut self, place: &Value, value: &Value) -> Flow<()> {
        let Value::Stored(stored) = place else { unreachable!("each part of a home is stored") };
        // A helper gives back the very home that it was lent.
        if matches!(value, Value::Stored(same) if same == stored) {
            return Ok(());
        }
        let copy_part = |this: &mut Self, index: Id| {
            let (place, value) = (this.stored_part(stored, index), this.pick(value, index)?);
            this.copy(&place, &value)
        };
        match stored.layout {
            Layout::Field(array, _) => {
                self.spend(1)?;
                let (number, ty) = (self.load(value.clone())?.id(), self.graph.ty(self.graph.arrays[array].node));
                let operands = [stored.position, self.graph.cast(number, ty), self.live()];
                let access = Access { array: array as u32, time: self.memory.time + 1 };
                self.graph.write(access, self.open_loops.last().copied(), operands);
                (self.memory.changed[stored.home], self.memory.time) = (access.time, access.time + 1);
                Ok(())
            }
            Layout::Array(_, length) if self.memory.short.is_long(&stored.layout) => self.repeat(length, copy_part),
            _ => (0..place.len()).try_for_each(|index| {
                let index = self.graph.constant(index);
                copy_part(self, index)
            }),
        }
    }
}

/// Lists as a type has them, with `leaf` for each number and each slice.
fn shape(ty: &Type, leaf: Id) -> Value {
    match (ty, ty.fields()) {
        (Type::Array(element, length), _) => Value::list(vec![shape(element, leaf); *length]),
        (_, Some(fields)) => Value::list(fields.iter().map(|(_, ty)| shape(ty, leaf)).collect()),
        _ => Value::Scalar(leaf),
    }
}
