//! Long arrays that are in a table, in a program with `taylor`. Only the numbers that are used are loaded.

use std::rc::Rc;

use super::boundary::Layout;
use super::value::Value;
use super::{Flow, Lowering};
use crate::graph::{Compare, Id, Op};
use crate::hir::Type;

#[derive(Clone, PartialEq)]
pub struct Passed {
    pub element: Layout,
    pub length: usize,
    /// The table's entry, and which array of this layout it is there. `None` if its elements are the entries.
    pub place: Option<[Id; 2]>,
}

impl Lowering<'_> {
    /// A value of type `ty`, from one that has tables in place of some of its arrays. Those must have the arrays' lengths.
    pub(super) fn with_arrays(&mut self, value: &Value, ty: &Type) -> Flow {
        match (value, ty, ty.fields()) {
            (Value::Table(table), &Type::Array(_, length), _) => {
                let (declared, name) = (self.graph.constant(length), &table.name);
                let fits = self.graph.compare(Compare::Eq, table.len, declared);
                self.require(fits, |_| format!("`{name}` must have the length that it is declared with, {length}"))?;
                let array = Value::Passed(Rc::new(Passed { element: table.entry.clone(), length, place: None }));
                if self.memory.short.long_layout(ty).is_some() {
                    Ok(array)
                } else {
                    self.parts(&array).map(Value::list)
                }
            }
            (Value::List(parts), _, Some(fields)) => {
                let part = |(part, (_, ty)): (_, &(_, Type))| self.with_arrays(part, ty);
                parts.iter().zip(&fields).map(part).collect::<Flow<_>>().map(Value::list)
            }
            _ => Ok(value.clone()),
        }
    }

    pub(super) fn passed_element(&mut self, array: &Passed, index: Id) -> Flow {
        match array.place {
            Some([entry, position]) => {
                let position = self.row_major(position, array.length, index);
                self.in_entry(&array.element, entry, position)
            }
            None => self.entry(&array.element, index),
        }
    }

    /// One entry of a table, in any program.
    pub(super) fn entry(&mut self, layout: &Layout, entry: Id) -> Flow {
        let first = self.graph.constant(0usize);
        self.in_entry(layout, entry, first)
    }

    fn in_entry(&mut self, layout: &Layout, entry: Id, position: Id) -> Flow {
        Ok(match layout {
            Layout::Field(field, ty) => {
                self.spend(1)?;
                Value::Scalar(self.graph.add(Op::Load(*field as u32), *ty, &[entry, position]))
            }
            Layout::Parts(parts) => {
                Value::list(parts.iter().map(|part| self.in_entry(part, entry, position)).collect::<Flow<_>>()?)
            }
            Layout::Array(element, length) => {
                let array = Passed { element: Layout::clone(element), length: *length, place: Some([entry, position]) };
                let array = Value::Passed(Rc::new(array));
                if self.memory.allowed && self.memory.short.is_long(layout) {
                    array
                } else {
                    Value::list(self.parts(&array)?)
                }
            }
            Layout::Table(..) => Value::unit(),
        })
    }
}
