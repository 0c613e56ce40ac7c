//! Symbolic values: trees whose leaves are nodes of the graph.

use std::rc::Rc;

use super::boundary::Layout;
use super::deferred::Site;
use crate::graph::{Graph, Id};

#[derive(Clone)]
pub enum Value {
    Scalar(Id),
    /// An array, tuple or struct.
    List(Rc<Vec<Value>>),
    Table(Rc<Table>),
    Window(Box<Window>),
}

/// A long array as one iteration of a loop sees it. Its numbers are those of the one element that is known.
#[derive(Clone)]
pub struct Window {
    pub site: Site,
    /// The loop's variable as a `usize`, and the index that follows from it.
    pub variable: Id,
    pub at: Id,
    pub element: Value,
    /// What is read at any other index. Copies of a window share it, and nothing else does.
    pub others: Rc<[Value]>,
}

pub struct Table {
    pub name: String,
    pub len: Id,
    pub entry: Layout,
}

impl Window {
    fn with(&self, element: Value) -> Value {
        Value::Window(Box::new(Window { element, others: self.others.clone(), ..*self }))
    }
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
            Value::Window(window) => &window.others,
            _ => &[],
        }
    }

    /// The numbers in the value, depth first.
    pub fn leaves(&self) -> Vec<Id> {
        fn collect(value: &Value, leaves: &mut Vec<Id>) {
            match value {
                Value::Scalar(id) => leaves.push(*id),
                Value::Window(window) => collect(&window.element, leaves),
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
            Value::Window(window) => window.with(window.element.map(replace)),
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
            (Value::Window(a), Value::Window(b)) => Rc::ptr_eq(&a.others, &b.others) && a.element.is_like(&b.element),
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
            (Value::Window(a), Value::Window(b)) => a.with(a.element.select(graph, condition, &b.element, visited)),
            _ => self.clone(),
        }
    }
}
