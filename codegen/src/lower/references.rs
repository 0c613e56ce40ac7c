//! `&mut` as a value: the items of `iter_mut`, a `&mut` subslice, and what a closure changes.
//!
//! A reference names a local of some frame, its *cell*, and a path into it. A call that is given a reference gets a
//! local of its own for the cell, whose last value goes back to the caller. While a reference is in scope, every
//! branch and every loop of the frame takes its cell to be assigned.

use super::places::{Place, Projection};
use super::value::{ObjectKind, Value, Window};
use super::{Flow, Frame, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};

/// A local of one frame.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    frame: usize,
    local: usize,
}

/// What is known of a `&mut` before the program runs. Its other indices, and then its window, are its object's parts.
#[derive(Clone, PartialEq)]
pub struct Reference {
    cell: Cell,
    /// Each field's number and each constant index.
    path: Vec<Option<usize>>,
    has_window: bool,
}

impl Frame<'_> {
    /// The local that holds a cell's value in this frame.
    pub(super) fn local_of(&self, cell: Cell) -> Option<usize> {
        let borrowed = || self.borrowed.iter().find(|(known, _)| *known == cell).map(|&(_, local)| local);
        (cell.frame == self.number).then_some(cell.local).or_else(borrowed)
    }

    fn cell_of(&self, local: usize) -> Cell {
        let borrowed = self.borrowed.iter().find(|(_, known)| *known == local);
        borrowed.map_or(Cell { frame: self.number, local }, |&(cell, _)| cell)
    }

    /// Gives this new frame a local for a cell that its caller can reach.
    pub(super) fn borrow_from(&mut self, caller: &Frame, cell: Cell) {
        let (Some(theirs), None) = (caller.local_of(cell), self.local_of(cell)) else { return };
        let ours = self.add_local(caller.locals[theirs].clone());
        self.backing.extend(caller.backing.get(&theirs).map(|backing| (ours, backing.clone())));
        self.borrowed.push((cell, ours));
        self.shared.push(ours);
    }
}

impl<'m> Lowering<'m> {
    /// `&mut place`.
    pub(super) fn reference(&mut self, place: &Place) -> Value {
        self.has_references = true;
        let known = |step: &Projection| self.graph.as_constant(step.index).map(|index| index.to_bits() as usize);
        let unknown = place.path.iter().filter(|step| known(step).is_none()).map(|step| step.index);
        let window = place.window.iter().flat_map(|window| [window.start, window.length]);
        let reference = Reference {
            cell: self.frame.cell_of(place.local),
            path: place.path.iter().map(known).collect(),
            has_window: place.window.is_some(),
        };
        Value::object(ObjectKind::Reference(reference), unknown.chain(window).map(Value::Scalar).collect())
    }

    /// The place that a `&mut` refers to.
    pub(super) fn referent(&mut self, value: &Value, span: Span) -> Flow<Place<'m>> {
        if matches!(value, Value::Absent) {
            return Err(Stop::Returned);
        }
        let reference = as_reference(value).expect("the checker found a `&mut` here");
        let Some(local) = self.frame.local_of(reference.cell) else {
            let error = Diagnostic::new(span, "this variable is changed after its function has returned");
            return Err(error.help("keep it in the caller, and pass it as `&mut`").into());
        };
        let mut nodes = value.leaves().into_iter();
        let mut next = || nodes.next().expect("a reference has a node for each index that is not known");
        let project = |known: &Option<usize>| Projection {
            index: known.map_or_else(&mut next, |index| self.graph.constant(index)),
            base: "",
            span,
        };
        let path = reference.path.iter().map(project).collect();
        let window = reference.has_window.then(|| Window { start: next(), length: next() });
        Ok(Place { local, span, path, window })
    }

    /// The cells that can be changed through a value.
    pub(super) fn cells(&self, value: &Value) -> Vec<Cell> {
        let mut cells = Vec::new();
        if self.has_references {
            value.walk(&mut |part| cells.extend(as_reference(part).map(|reference| reference.cell)));
        }
        cells
    }

    /// Notes that until the block ends, any code may change what `value` refers to.
    pub(super) fn share(&mut self, value: &Value) {
        for cell in self.cells(value) {
            self.frame.shared.extend(self.frame.local_of(cell));
        }
    }

    /// Runs `code`, and then forgets what it has shared.
    pub(super) fn in_block<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let shared = self.frame.shared.len();
        let result = code(self);
        self.frame.shared.truncate(shared);
        result
    }
}

pub fn as_reference(value: &Value) -> Option<&Reference> {
    let Value::Object(object) = value else { return None };
    if let ObjectKind::Reference(reference) = &object.kind { Some(reference) } else { None }
}
