//! Long local arrays, in a row's scratch memory.
//!
//! A local that changes has a *backing array* for each long array in it. Assigning to the local writes there, in the
//! rows that reach the assignment. So branches and loops have nothing to merge or to carry.
//!
//! Using such an array as a value gives a *view* of its backing array, not a copy. A view is *stale* once the backing
//! array has been written again. If a stale view is read, the program is lowered again, and this time the expression
//! that gave the view makes a copy.

use std::rc::Rc;

use super::Arrays;
use super::vecs::{Shape, UnwrittenVec};
use crate::base::number::Scalar;
use crate::graph::{Access, Compare, Id, Role, Size, Write};
use crate::hir::{Expr, Kind, Type};
use crate::lower::boundary::Layout;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// A backing array, or a part of one.
#[derive(Clone, PartialEq)]
pub struct Stored {
    /// The number of the backing array.
    pub backing: usize,
    /// Each field of the layout is one array of the graph. For a `Vec` it is the layout of the innermost elements.
    pub layout: Layout,
    /// Its row-major position among the parts of the backing array that have this layout.
    pub position: Id,
    /// `None` where the backing array's own local holds it, and may write to it.
    pub view: Option<View>,
    /// `None` unless it is a `Vec`.
    pub shape: Option<Shape>,
}

impl Stored {
    /// Whether it is a `Vec`, and not a view of one.
    pub fn is_own_vec(&self) -> bool {
        self.shape.is_some() && self.view.is_none()
    }
}

/// When a view was made, and by which expression.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    time: u32,
    expr: *const Expr,
}

/// A read of a backing array through a view.
pub struct ViewRead {
    backing: usize,
    view: View,
}

impl Arrays {
    fn note_read(&mut self, stored: &Stored) {
        if let Some(view) = stored.view {
            self.view_reads.push(ViewRead { backing: stored.backing, view });
            self.note_stale_views(self.view_reads.len() - 1, self.time);
        }
    }

    /// Looks at the reads from position `first_read` on whose views were made no later than the time `made_by`, and
    /// notes those whose backing array has been written since.
    ///
    /// Each read is looked at when it is made, and again at the end of each loop around it: a write late in one
    /// iteration comes before a read early in the next.
    pub(super) fn note_stale_views(&mut self, first_read: usize, made_by: u32) {
        for read in &self.view_reads[first_read..] {
            if read.view.time <= made_by && read.view.time < self.last_writes[read.backing] {
                self.new_exceptions.copying.insert(read.view.expr);
            }
        }
    }
}

impl Lowering<'_> {
    /// A value with the shape of a type: a new backing array for each long array and each `Vec`, and placeholders for
    /// the rest.
    pub fn allocate(&mut self, ty: &Type, name: &str) -> Value {
        self.allocate_for(ty, name, None)
    }

    /// The same, where the first value that it will be given may be known.
    pub fn allocate_for(&mut self, ty: &Type, name: &str, first: Option<&Value>) -> Value {
        if let Some(layout) = self.arrays.long_layout(ty) {
            return self.new_backing_array(&layout, name);
        }
        match (ty, ty.fields()) {
            (Type::Vec(_), _) => self.allocate_vec(ty, name, first),
            (_, Some(fields)) => {
                let parts = if let Some(Value::List(parts)) = first { parts.as_slice() } else { &[] };
                let field =
                    |(position, (_, ty)): (usize, &(String, Type))| self.allocate_for(ty, name, parts.get(position));
                Value::list(fields.iter().enumerate().map(field).collect())
            }
            (Type::Array(..), _) => shape(ty, &self.placeholder()),
            _ => self.placeholder(),
        }
    }

    fn new_backing_array(&mut self, layout: &Layout, name: &str) -> Value {
        Value::Stored(Rc::new(self.new_stored(layout, None, name)))
    }

    /// A new backing array with one value of a layout, or with one for each entry of an extent.
    pub(super) fn new_stored(&mut self, layout: &Layout, extent: Option<u32>, name: &str) -> Stored {
        let backing = self.arrays.last_writes.len();
        self.arrays.last_writes.push(0);
        let position = self.graph.constant(0usize);
        Stored { backing, layout: self.new_graph_arrays(layout, 1, extent, name), position, view: None, shape: None }
    }

    /// The same layout with a new array of the graph for each field, long enough for `count` values of the layout.
    fn new_graph_arrays(&mut self, layout: &Layout, count: usize, extent: Option<u32>, name: &str) -> Layout {
        match layout {
            Layout::Field(_, ty) => {
                // Memory that was never written may hold any byte, which a `bool` must not.
                let stored_as = if *ty == Scalar::Bool { Scalar::U8 } else { *ty };
                let size = Size { numbers: count, extent };
                Layout::Field(self.graph.array(stored_as, size, Role::Local, name) as usize, *ty)
            }
            Layout::Parts(parts) => {
                Layout::Parts(parts.iter().map(|part| self.new_graph_arrays(part, count, extent, name)).collect())
            }
            Layout::Array(element, length) => {
                Layout::Array(Box::new(self.new_graph_arrays(element, count * length, extent, name)), *length)
            }
            Layout::Table(..) => unreachable!("an array of tables is never long"),
        }
    }

    /// An element or a field, by an index that is in range. It is not read yet.
    pub fn stored_part(&mut self, whole: &Stored, index: Id) -> Value {
        let (layout, position) = match &whole.layout {
            Layout::Array(element, length) => (&**element, self.row_major(whole.position, *length, index)),
            Layout::Parts(parts) => (&parts[self.field_number(index)], whole.position),
            _ => unreachable!("a number has no parts"),
        };
        Value::Stored(Rc::new(Stored { layout: layout.clone(), position, shape: None, ..*whole }))
    }

    /// Reads a part of a backing array, except for the long arrays in it. Any other value is left as it is.
    pub fn load(&mut self, value: Value) -> Flow {
        let Value::Stored(stored) = &value else { return Ok(value) };
        match stored.layout {
            _ if value.is_vec() => Ok(value),
            Layout::Field(array, ty) => self.read_number(stored, array as u32, ty).map(Value::Scalar),
            _ if self.arrays.is_long(&stored.layout) => Ok(value),
            _ => self.parts(&value).map(Value::list),
        }
    }

    fn read_number(&mut self, stored: &Stored, array: u32, ty: Scalar) -> Flow<Id> {
        self.spend(1)?;
        self.arrays.note_read(stored);
        let access = Access { array, time: self.arrays.time };
        let number = self.graph.read(access, self.loops.innermost(), stored.position);
        if ty != Scalar::Bool {
            return Ok(number);
        }
        let zero = self.graph.integer(Scalar::U8, 0);
        Ok(self.graph.compare(Compare::Ne, number, zero))
    }

    /// The same value with a node for every number, those of long arrays too.
    pub fn load_all(&mut self, value: &Value) -> Flow {
        if !value.is_indirect() {
            return Ok(value.clone());
        }
        let parts = self.parts(value)?;
        parts.iter().map(|part| self.load_all(part)).collect::<Flow<_>>().map(Value::list)
    }

    /// A program's result, or the last value of an updated argument, with a node for every number.
    ///
    /// A long array that is not in scratch memory is copied there first. The schedule turns reads of consecutive
    /// positions there into one loop, so neither step takes code for each element.
    pub fn read_result(&mut self, value: &Value, ty: &Type) -> Flow {
        match (value, self.arrays.long_layout(ty), ty.fields()) {
            (Value::Stored(_), ..) => self.load_all(value),
            (_, Some(layout), _) if value.is_indirect() => {
                let copy = self.new_backing_array(&layout, "result");
                self.copy(&copy, value)?;
                self.load_all(&copy)
            }
            (Value::List(parts), _, Some(fields)) => {
                let read_field = |(part, (_, ty)): (&Value, &(String, Type))| self.read_result(part, ty);
                parts.iter().zip(&fields).map(read_field).collect::<Flow<_>>().map(Value::list)
            }
            _ => self.load_all(value),
        }
    }

    /// The value of `expr`, with a view in place of each backing array, or a copy if an earlier attempt found it
    /// needed.
    ///
    /// An element of a view becomes a view of its own. If it goes stale, only that element is copied.
    pub fn view(&mut self, value: &Value, expr: &Expr) -> Flow {
        let stored = match value {
            Value::Stored(stored) if stored.view.is_none() || matches!(expr.kind, Kind::Index(..)) => stored,
            Value::List(parts) => {
                return parts.iter().map(|part| self.view(part, expr)).collect::<Flow<_>>().map(Value::list);
            }
            Value::Unwritten(vec) => {
                let UnwrittenVec::Part { source, window } = &**vec else { return Ok(value.clone()) };
                let part = UnwrittenVec::Part { source: self.view(source, expr)?, window: *window };
                return Ok(Value::Unwritten(Rc::new(part)));
            }
            _ => return Ok(value.clone()),
        };
        self.arrays.note_read(stored);
        let mut stored = Stored::clone(stored);
        if self.arrays.exceptions.copying.contains(&std::ptr::from_ref(expr)) {
            let empty = match &stored.shape {
                Some(shape) => self.new_vec(&stored.layout, shape.lengths.len(), "copy", Some(value)),
                None => self.new_backing_array(&stored.layout, "copy"),
            };
            let Value::Stored(copy) = self.overwrite(&empty, value)? else { unreachable!("a backing array is stored") };
            stored = Stored::clone(&copy);
        }
        Ok(Value::Stored(Rc::new(Stored { view: Some(View { time: self.arrays.time, expr }), ..stored })))
    }

    /// Assigns `value` to a place that now holds `old`, and gives what the place then holds. Its backing arrays are
    /// written to and stay, and all its other parts are replaced.
    pub fn overwrite(&mut self, old: &Value, value: &Value) -> Flow {
        match old {
            Value::Stored(stored) if stored.is_own_vec() => self.overwrite_vec(stored, value),
            Value::Stored(stored) if stored.view.is_none() => {
                self.copy(old, value)?;
                Ok(old.clone())
            }
            Value::List(old_parts) if old_parts.len() == value.len() && (old.is_indirect() || value.is_indirect()) => {
                let parts = self.parts(value)?;
                let overwrite = |(old, part): (&Value, &Value)| self.overwrite(old, part);
                old_parts.iter().zip(&parts).map(overwrite).collect::<Flow<_>>().map(Value::list)
            }
            _ => Ok(value.clone()),
        }
    }

    /// Writes `value` to `target`, which is part of a backing array.
    pub(super) fn copy(&mut self, target: &Value, value: &Value) -> Flow<()> {
        let Value::Stored(stored) = target else { unreachable!("each part of a backing array is stored") };
        // A helper gives back the very backing array that it took as `&mut`.
        if matches!(value, Value::Stored(same) if same == stored) {
            return Ok(());
        }
        let copy_part = |this: &mut Self, index: Id| {
            let target = this.stored_part(stored, index);
            let part = this.pick(value, index)?;
            this.copy(&target, &part)
        };
        match stored.layout {
            _ if target.is_vec() => self.copy_vec(stored, value),
            Layout::Field(array, _) => self.write_number(stored, array as u32, value),
            Layout::Array(_, length) if self.arrays.is_long(&stored.layout) => self.for_each_index(length, copy_part),
            _ => (0..target.len()).try_for_each(|index| {
                let index = self.graph.constant(index);
                copy_part(self, index)
            }),
        }
    }

    fn write_number(&mut self, target: &Stored, array: u32, value: &Value) -> Flow<()> {
        self.spend(1)?;
        let number = self.load(value.clone())?.id();
        let number = self.graph.cast(number, self.graph.array_type(array));
        let write = Write { position: target.position, number, reached: self.live() };
        let time = self.arrays.time + 1;
        self.graph.write(Access { array, time }, self.loops.innermost(), write);
        self.arrays.last_writes[target.backing] = time;
        self.arrays.time = time + 1;
        Ok(())
    }
}

/// Lists as a type has them, with `leaf` for each number and each slice.
fn shape(ty: &Type, leaf: &Value) -> Value {
    match (ty, ty.fields()) {
        (Type::Array(element, length), _) => Value::list(vec![shape(element, leaf); *length]),
        (_, Some(fields)) => Value::list(fields.iter().map(|(_, ty)| shape(ty, leaf)).collect()),
        _ => leaf.clone(),
    }
}
