//! Symbolic values: trees whose leaves are nodes of the graph.

use std::rc::Rc;

use super::boundary::Layout;
use crate::graph::{Graph, Id};

#[derive(Clone)]
pub enum Value {
    Scalar(Id),
    /// An array, tuple or struct.
    List(Rc<Vec<Value>>),
    Table(Rc<Table>),
}

pub struct Table {
    pub name: String,
    pub len: Id,
    pub entry: Layout,
}

impl Value {
    pub fn list(parts: Vec<Value>) -> Value {
        Value::List(Rc::new(parts))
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

    pub fn parts(&self) -> &[Value] {
        match self {
            Value::List(parts) => parts,
            _ => &[],
        }
    }

    /// The numbers in the value, depth first.
    pub fn leaves(&self) -> Vec<Id> {
        fn collect(value: &Value, leaves: &mut Vec<Id>) {
            match value {
                Value::Scalar(id) => leaves.push(*id),
                _ => value.parts().iter().for_each(|part| collect(part, leaves)),
            }
        }
        let mut leaves = Vec::new();
        collect(self, &mut leaves);
        leaves
    }

    /// The same shape with each number replaced, depth first.
    pub fn map(&self, replace: &mut impl FnMut(Id) -> Id) -> Value {
        match self {
            Value::Scalar(id) => Value::Scalar(replace(*id)),
            Value::List(parts) => Value::list(parts.iter().map(|part| part.map(replace)).collect()),
            Value::Table(_) => self.clone(),
        }
    }

    /// The same shape with these numbers.
    pub fn with_leaves(&self, leaves: impl IntoIterator<Item = Id>) -> Value {
        let mut leaves = leaves.into_iter();
        self.map(&mut |old| leaves.next().unwrap_or(old))
    }

    /// Whether two values of one type can be merged. Slices of different lengths, and different tables, cannot.
    pub fn is_like(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Scalar(_), Value::Scalar(_)) => true,
            (Value::List(a), Value::List(b)) => {
                Rc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.is_like(b)))
            }
            (Value::Table(a), Value::Table(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// `if condition { self } else { other }`, for values that are alike. Counts the parts that it visits.
    pub fn select(&self, graph: &mut Graph, condition: Id, other: &Value, visited: &mut usize) -> Value {
        *visited += 1;
        match (self, other) {
            (Value::Scalar(a), Value::Scalar(b)) if a != b => Value::Scalar(graph.select(condition, *a, *b)),
            (Value::List(a), Value::List(b)) if !Rc::ptr_eq(a, b) => {
                Value::list(a.iter().zip(&**b).map(|(a, b)| a.select(graph, condition, b, visited)).collect())
            }
            _ => self.clone(),
        }
    }
}
