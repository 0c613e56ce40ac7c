//! Symbolic values: trees whose leaves are nodes of the graph.

use std::rc::Rc;

use super::arrays::{InputArray, Stored, Threshold, UnwrittenVec};
use super::boundary::Layout;
use super::references::Reference;
use crate::graph::{Graph, Id};
use crate::hir::Adaptor;

/// What an expression gives. `Input` and `Stored` occur only where arrays are in memory.
#[derive(Clone)]
pub enum Value {
    Scalar(Id),
    /// An array, tuple or struct, with a value for each part.
    List(Rc<Vec<Value>>),
    Table(Rc<Table>),
    /// A long array that the caller passed.
    Input(Rc<InputArray>),
    /// A long array or a `Vec` in scratch memory, or a part of one that has not been read yet.
    Stored(Rc<Stored>),
    /// A `Vec` that no changing local holds, and that so needs no memory.
    Unwritten(Rc<UnwrittenVec>),
    /// `if condition { a } else { b }` of long arrays or `Vec`s. The choice is made for each part that is read.
    Either(Id, Rc<[Value; 2]>),
    /// A closure, an iterator or a `&mut`.
    Object(Rc<Object>),
    /// A field of an enum's other variant that has no zero, such as a slice. No row reads it.
    Absent,
}

/// A value that is used up while lowering, and leaves nothing of its own in the graph.
pub struct Object {
    pub kind: ObjectKind,
    pub parts: Vec<Value>,
}

#[derive(Clone, PartialEq)]
pub enum ObjectKind {
    /// One of the closures of a function. The parts are what it has captured.
    Closure {
        function: usize,
        closure: usize,
    },
    /// `if condition { a } else { b }` of two different closures. The parts are those three.
    ChosenClosure,
    Iterator(Adaptor),
    /// The parts are the indices that are known only at run time.
    Reference(Reference),
}

/// A table, or the part of one that is a row's ragged slice.
pub struct Table {
    pub name: String,
    /// The entry of the operand at which a ragged slice starts.
    pub start: Option<Id>,
    pub len: Id,
    pub entry: Layout,
}

/// Consecutive elements of an array, a slice or a `Vec`.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: Id,
    pub length: Id,
}

/// What a choice between two long lists becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum LongLists {
    /// A list with a select for each number.
    Merge,
    /// A [`Value::Either`].
    Defer,
}

impl Value {
    pub fn list(parts: Vec<Value>) -> Value {
        Value::List(Rc::new(parts))
    }

    pub fn object(kind: ObjectKind, parts: Vec<Value>) -> Value {
        Value::Object(Rc::new(Object { kind, parts }))
    }

    pub fn unit() -> Value {
        Value::list(Vec::new())
    }

    pub fn id(&self) -> Id {
        match self {
            Value::Scalar(id) => *id,
            _ => unreachable!("the checker found a scalar here"),
        }
    }

    /// The elements of an array, or the fields of a tuple or struct. The length of a `Vec` is a node, and not this.
    pub fn len(&self) -> usize {
        match self {
            Value::List(parts) => parts.len(),
            Value::Stored(stored) => match &stored.layout {
                Layout::Array(_, length) => *length,
                Layout::Parts(parts) => parts.len(),
                _ => 0,
            },
            Value::Input(array) => array.length,
            Value::Either(_, sides) => sides[0].len(),
            _ => 0,
        }
    }

    pub fn is_closure(&self) -> bool {
        let Value::Object(object) = self else { return false };
        matches!(object.kind, ObjectKind::Closure { .. } | ObjectKind::ChosenClosure)
    }

    /// Whether it is a `Vec`, or a slice that may be of one.
    pub fn is_vec(&self) -> bool {
        match self {
            Value::Stored(stored) => stored.shape.is_some(),
            Value::Unwritten(_) => true,
            Value::Either(_, sides) => sides.iter().any(Value::is_vec),
            _ => false,
        }
    }

    /// Whether it has a long array or a `Vec` whose numbers are not among its leaves.
    pub fn is_indirect(&self) -> bool {
        match self {
            Value::List(parts) => parts.iter().any(Value::is_indirect),
            Value::Object(object) => object.parts.iter().any(Value::is_indirect),
            _ => matches!(self, Value::Input(_) | Value::Stored(_) | Value::Unwritten(_) | Value::Either(..)),
        }
    }

    /// Whether it has a long array that belongs to something else.
    pub fn borrows_long_arrays(&self) -> bool {
        match self {
            Value::List(parts) => parts.iter().any(Value::borrows_long_arrays),
            Value::Object(object) => object.parts.iter().any(Value::borrows_long_arrays),
            Value::Stored(stored) => stored.view.is_some(),
            _ => matches!(self, Value::Input(_) | Value::Unwritten(_) | Value::Either(..)),
        }
    }

    /// Calls `visit` with this value and with each that it is made of.
    pub fn walk(&self, visit: &mut impl FnMut(&Value)) {
        visit(self);
        let parts = match self {
            Value::List(parts) => parts.as_slice(),
            Value::Object(object) => &object.parts,
            Value::Either(_, sides) => sides.as_slice(),
            Value::Unwritten(vec) => std::slice::from_ref(match &**vec {
                UnwrittenVec::Filled { element, .. } => element,
                UnwrittenVec::CopyOf(source) | UnwrittenVec::Part { source, .. } => source,
            }),
            _ => &[],
        };
        parts.iter().for_each(|part| part.walk(visit));
    }

    /// The tables that it has, or has a part of.
    pub fn tables(&self) -> Vec<Rc<Table>> {
        let mut tables = Vec::new();
        self.walk(&mut |part| {
            if let Value::Table(table) = part {
                tables.push(table.clone());
            }
        });
        tables
    }

    /// The nodes in the value, depth first. For a borrowed long array they say where it is. A local's own backing array
    /// has none, since it never moves. A `Vec` also has those of its shape.
    pub fn leaves(&self) -> Vec<Id> {
        fn collect(value: &Value, leaves: &mut Vec<Id>) {
            match value {
                Value::Scalar(id) => leaves.push(*id),
                Value::List(parts) => parts.iter().for_each(|part| collect(part, leaves)),
                Value::Object(object) => object.parts.iter().for_each(|part| collect(part, leaves)),
                Value::Table(_) | Value::Absent => {}
                Value::Input(array) => leaves.extend(array.origin.nodes()),
                Value::Stored(stored) => {
                    leaves.extend(stored.view.map(|_| stored.position));
                    leaves.extend(stored.shape.iter().flat_map(|shape| shape.nodes()));
                }
                Value::Unwritten(vec) => match &**vec {
                    UnwrittenVec::Filled { element, length } => {
                        collect(element, leaves);
                        leaves.push(*length);
                    }
                    UnwrittenVec::CopyOf(source) => collect(source, leaves),
                    UnwrittenVec::Part { source, window } => {
                        collect(source, leaves);
                        leaves.extend([window.start, window.length]);
                    }
                },
                Value::Either(condition, sides) => {
                    leaves.push(*condition);
                    sides.iter().for_each(|side| collect(side, leaves));
                }
            }
        }
        let mut leaves = Vec::new();
        collect(self, &mut leaves);
        leaves
    }

    /// The same shape with each leaf replaced, depth first.
    pub fn map(&self, replace: &mut impl FnMut(Id) -> Id) -> Value {
        match self {
            Value::Scalar(id) => Value::Scalar(replace(*id)),
            Value::List(parts) => Value::list(parts.iter().map(|part| part.map(replace)).collect()),
            Value::Stored(stored) => {
                let position = if stored.view.is_some() { replace(stored.position) } else { stored.position };
                let shape = stored.shape.as_ref().map(|shape| shape.map(replace));
                Value::Stored(Rc::new(Stored { position, shape, ..Stored::clone(stored) }))
            }
            Value::Unwritten(vec) => Value::Unwritten(Rc::new(match &**vec {
                UnwrittenVec::Filled { element, length } => {
                    UnwrittenVec::Filled { element: element.map(replace), length: replace(*length) }
                }
                UnwrittenVec::CopyOf(source) => UnwrittenVec::CopyOf(source.map(replace)),
                UnwrittenVec::Part { source, window } => UnwrittenVec::Part {
                    source: source.map(replace),
                    window: Window { start: replace(window.start), length: replace(window.length) },
                },
            })),
            Value::Input(array) => {
                Value::Input(Rc::new(InputArray { origin: array.origin.map(replace), ..InputArray::clone(array) }))
            }
            Value::Object(object) => {
                Value::object(object.kind.clone(), object.parts.iter().map(|part| part.map(replace)).collect())
            }
            Value::Table(_) | Value::Absent => self.clone(),
            Value::Either(condition, sides) => {
                Value::Either(replace(*condition), Rc::new(sides.each_ref().map(|side| side.map(replace))))
            }
        }
    }

    /// The same shape with these leaves.
    pub fn with_leaves(&self, leaves: impl IntoIterator<Item = Id>) -> Value {
        let mut leaves = leaves.into_iter();
        self.map(&mut |old| leaves.next().unwrap_or(old))
    }

    /// Whether two values of one type can be merged. Slices of different lengths, and different tables, cannot.
    pub fn is_like(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Scalar(_), Value::Scalar(_)) | (Value::Absent, _) | (_, Value::Absent) => true,
            (Value::Object(a), Value::Object(b)) => {
                a.kind == b.kind && a.parts.iter().zip(&b.parts).all(|(a, b)| a.is_like(b))
            }
            (Value::List(a), Value::List(b)) => {
                Rc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.is_like(b)))
            }
            (Value::List(parts), vec) | (vec, Value::List(parts)) if vec.is_vec() => !parts.is_empty(),
            _ if self.is_vec() || other.is_vec() => true,
            (Value::Table(a), Value::Table(b)) => Rc::ptr_eq(a, b),
            (Value::Table(_), _) | (_, Value::Table(_)) => false,
            _ => self.len() == other.len(),
        }
    }

    /// `if condition { self } else { other }`, for values that are alike. Counts the parts that it visits.
    pub fn select(
        &self,
        graph: &mut Graph,
        condition: Id,
        other: &Value,
        long_lists: LongLists,
        visited: &mut usize,
    ) -> Value {
        *visited += 1;
        match (self, other) {
            (Value::Absent, present) | (present, Value::Absent) => present.clone(),
            (Value::Object(a), Value::Object(b)) => {
                let select = |(a, b): (&Value, &Value)| a.select(graph, condition, b, long_lists, visited);
                Value::object(a.kind.clone(), a.parts.iter().zip(&b.parts).map(select).collect())
            }
            (Value::Scalar(a), Value::Scalar(b)) if a != b => Value::Scalar(graph.select(condition, *a, *b)),
            (Value::Scalar(_), _) | (Value::Table(_), Value::Table(_)) => self.clone(),
            (Value::Unwritten(a), Value::Unwritten(b)) if Rc::ptr_eq(a, b) => self.clone(),
            (Value::List(a), Value::List(b)) if Rc::ptr_eq(a, b) => self.clone(),
            (Value::Input(a), Value::Input(b)) if a == b => self.clone(),
            (Value::Stored(a), Value::Stored(b)) if a == b => self.clone(),
            // A local's `Vec` is in the same memory on both sides, where only its shape may differ.
            (Value::Stored(a), Value::Stored(b)) if a.is_own_vec() && b.is_own_vec() && a.backing == b.backing => {
                let pairs = self.leaves().into_iter().zip(other.leaves());
                self.with_leaves(pairs.map(|(a, b)| graph.select(condition, a, b)))
            }
            (Value::List(a), Value::List(b))
                if long_lists == LongLists::Merge || a.len() <= Threshold::USUAL.elements =>
            {
                let select = |(a, b): (&Value, &Value)| a.select(graph, condition, b, long_lists, visited);
                Value::list(a.iter().zip(&**b).map(select).collect())
            }
            _ => match graph.as_bool(condition) {
                Some(true) => self.clone(),
                Some(false) => other.clone(),
                None => Value::Either(condition, Rc::new([self.clone(), other.clone()])),
            },
        }
    }
}
