//! Counting the work of lowering, so that a program that expands without end is refused in good time.
//!
//! The unit is one expression. Cheaper work, such as copying a list, counts for a fraction of its length.

use super::value::{ObjectKind, Value};
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::hir::Role;

/// How many items can be copied, and how many merged by a select, in the time of one expression.
pub const COPIED_PER_STEP: usize = 16;
pub const MERGED_PER_STEP: usize = 8;
/// A builtin and its rules take a hundred expressions where the user wrote one, so this many of theirs count as one.
const LIBRARY_EXPRESSIONS_PER_STEP: usize = 3;

/// The work so far.
pub struct Budget {
    /// The program's name, where a limit is reported.
    pub origin: Span,
    steps: usize,
    library_expressions: usize,
    /// How many expressions enclose the current one, through calls.
    depth: usize,
}

impl Budget {
    pub fn new(origin: Span) -> Budget {
        Budget { origin, steps: 0, library_expressions: 0, depth: 0 }
    }
}

impl Lowering<'_> {
    /// Accounts for work, and refuses a program that is past a limit.
    pub(super) fn spend(&mut self, steps: usize) -> Flow<()> {
        self.budget.steps += steps;
        if self.budget.steps > limits::EXPANSION_STEPS {
            Err(self.too_large(limits::EXPANSION_STEPS, "expressions once its calls and loops are expanded"))
        } else if self.graph.len() > limits::NODES {
            Err(self.too_large(limits::NODES, "operations"))
        } else {
            Ok(())
        }
    }

    /// Accounts for one expression, which `lower` lowers.
    pub(super) fn counted(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if self.frame.function.role == Role::User {
            self.spend(1)?;
        } else {
            self.budget.library_expressions += 1;
            self.spend(usize::from(self.budget.library_expressions.is_multiple_of(LIBRARY_EXPRESSIONS_PER_STEP)))?;
        }
        if self.budget.depth == limits::EXPANDED_NESTING {
            return Err(self.too_large(limits::EXPANDED_NESTING, "nested calls and expressions"));
        }
        self.budget.depth += 1;
        let value = lower(self);
        self.budget.depth -= 1;
        value
    }

    /// Makes a closure or an iterator. It may hold another twice over, so its whole size is accounted for.
    pub(super) fn counted_object(&mut self, kind: ObjectKind, parts: Vec<Value>) -> Flow {
        let object = Value::object(kind, parts);
        let mut size = 0;
        object.walk(&mut |part| size += if matches!(part, Value::Object(_)) { COPIED_PER_STEP } else { 1 });
        self.spend(size / COPIED_PER_STEP)?;
        Ok(object)
    }

    pub(super) fn too_large(&self, limit: usize, what: &str) -> Stop {
        Diagnostic::new(self.budget.origin, format!("this program is past the limit of {limit} {what}"))
            .help(
                "every call is expanded, and a loop that indexes an array in `wrt` or an array written out element by \
                 element is unrolled; a loop over a table or a long `let mut` array is not",
            )
            .costly()
            .into()
    }
}
