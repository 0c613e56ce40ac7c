//! Long arrays that the caller passes, as arguments or in tables. They are read where they are, a number at a time.

use std::rc::Rc;

use crate::graph::{Compare, Id, Op};
use crate::hir::{Function, Param, Type};
use crate::lower::boundary::Layout;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// An array in the caller's memory.
#[derive(Clone, PartialEq)]
pub struct InputArray {
    /// Each field of this layout is an argument of the kernel.
    pub element: Layout,
    pub length: usize,
    pub origin: Origin,
}

/// Where an array is. A `position` is row-major, and counts the arrays of the same layout that come before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Its elements are the entries of a table.
    Table,
    /// It is inside one entry of a table.
    Entry { entry: Id, position: Id },
    /// It is, or is inside, an argument that is per row or uniform.
    Argument { position: Id },
}

impl Origin {
    /// The nodes that it is made of, in the order that [`Origin::map`] visits them.
    pub fn nodes(self) -> Vec<Id> {
        match self {
            Origin::Table => Vec::new(),
            Origin::Entry { entry, position } => vec![entry, position],
            Origin::Argument { position } => vec![position],
        }
    }

    pub fn map(self, replace: &mut impl FnMut(Id) -> Id) -> Origin {
        match self {
            Origin::Table => Origin::Table,
            Origin::Entry { entry, position } => Origin::Entry { entry: replace(entry), position: replace(position) },
            Origin::Argument { position } => Origin::Argument { position: replace(position) },
        }
    }
}

impl Lowering<'_> {
    /// What a program's function is given for a parameter. `input` has an `Input` node for each of its numbers.
    ///
    /// A parameter that is updated works on a copy of its long arrays in scratch memory.
    pub fn program_argument(&mut self, function: &Function, param: &Param, input: &Value) -> Flow {
        if !self.arrays.use_memory() {
            return Ok(input.clone());
        }
        let value = self.with_input_arrays(input, &param.ty);
        if !param.updated {
            return Ok(value);
        }
        let backing = self.allocate(&param.ty, &function.name_of(param));
        self.overwrite(&backing, &value)
    }

    /// Replaces each long list of `Input` nodes by an array that can be indexed at run time. A list of variables stays
    /// as it is, if each variable must be a node of its own.
    fn with_input_arrays(&mut self, input: &Value, ty: &Type) -> Value {
        let Value::List(parts) = input else { return input.clone() };
        if let Some(fields) = ty.fields() {
            return Value::list(
                parts.iter().zip(&fields).map(|(part, (_, ty))| self.with_input_arrays(part, ty)).collect(),
            );
        }
        let is_data = |id: Id| {
            matches!(self.graph.node(id).op, Op::Input { .. }) && (self.indexes_variables || !self.graph.is_active(id))
        };
        if self.arrays.long_layout(ty).is_none() || input.is_indirect() || !input.leaves().into_iter().all(is_data) {
            return input.clone();
        }
        let Layout::Array(element, length) = self.argument_layout(input, ty) else { return input.clone() };
        let origin = Origin::Argument { position: self.graph.constant(0usize) };
        Value::Input(Rc::new(InputArray { element: *element, length, origin }))
    }

    /// Which argument of the kernel holds each part of a value that is made of `Input` nodes.
    fn argument_layout(&self, input: &Value, ty: &Type) -> Layout {
        match (input, ty) {
            (Value::Scalar(id), _) => match self.graph.node(*id).op {
                Op::Input { argument, .. } => Layout::Field(argument as usize, self.graph.ty(*id)),
                _ => unreachable!("every number of the value is an input"),
            },
            (Value::List(parts), Type::Array(element, length)) if *length > 0 => {
                Layout::Array(Box::new(self.argument_layout(&parts[0], element)), *length)
            }
            (Value::List(parts), _) => {
                let fields = ty.fields().unwrap_or_default();
                Layout::Parts(parts.iter().zip(&fields).map(|(part, (_, ty))| self.argument_layout(part, ty)).collect())
            }
            _ => unreachable!("an array of tables is never long"),
        }
    }

    /// A value of type `ty`, from one that has tables in place of some of its arrays. A row is refused unless each such
    /// table has its array's length.
    pub fn with_arrays(&mut self, value: &Value, ty: &Type) -> Flow {
        match (value, ty, ty.fields()) {
            (Value::Table(table), &Type::Array(_, length), _) => {
                let declared = self.graph.constant(length);
                let fits = self.graph.compare(Compare::Eq, table.len, declared);
                let name = &table.name;
                self.require(fits, |_| format!("`{name}` must have the length that it is declared with, {length}"))?;
                let array = InputArray { element: table.entry.clone(), length, origin: Origin::Table };
                self.load_unless_long(array, self.arrays.long_layout(ty).is_some())
            }
            (Value::List(parts), _, Some(fields)) => {
                let field = |(part, (_, ty)): (_, &(_, Type))| self.with_arrays(part, ty);
                parts.iter().zip(&fields).map(field).collect::<Flow<_>>().map(Value::list)
            }
            _ => Ok(value.clone()),
        }
    }

    /// An element, by an index that is in range.
    pub fn input_element(&mut self, array: &InputArray, index: Id) -> Flow {
        let origin = match array.origin {
            Origin::Table => return self.table_entry(&array.element, index),
            Origin::Entry { entry, position } => {
                Origin::Entry { entry, position: self.row_major(position, array.length, index) }
            }
            Origin::Argument { position } => {
                Origin::Argument { position: self.row_major(position, array.length, index) }
            }
        };
        self.load_input(&array.element, origin)
    }

    /// One entry of a table.
    pub fn table_entry(&mut self, layout: &Layout, entry: Id) -> Flow {
        let position = self.graph.constant(0usize);
        self.load_input(layout, Origin::Entry { entry, position })
    }

    /// Loads a value of this layout, except for the long arrays in it.
    fn load_input(&mut self, layout: &Layout, origin: Origin) -> Flow {
        match layout {
            Layout::Field(field, ty) => {
                self.spend(1)?;
                Ok(Value::Scalar(match origin {
                    Origin::Entry { entry, position } => {
                        self.graph.add(Op::Load(*field as u32), *ty, &[entry, position])
                    }
                    Origin::Argument { position } => self.graph.input_at(*field as u32, *ty, position),
                    Origin::Table => unreachable!("a number is inside an entry of its table"),
                }))
            }
            Layout::Parts(parts) => {
                parts.iter().map(|part| self.load_input(part, origin)).collect::<Flow<_>>().map(Value::list)
            }
            Layout::Array(element, length) => {
                let array = InputArray { element: Layout::clone(element), length: *length, origin };
                self.load_unless_long(array, self.arrays.is_long(layout))
            }
            Layout::Table(..) => Ok(Value::unit()),
        }
    }

    fn load_unless_long(&mut self, array: InputArray, is_long: bool) -> Flow {
        let array = Value::Input(Rc::new(array));
        if is_long { Ok(array) } else { self.parts(&array).map(Value::list) }
    }
}
