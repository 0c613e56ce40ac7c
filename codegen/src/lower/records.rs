//! Lowering `push`.
//!
//! Lowering only lists the pushes and counts them. Each has the condition under which it is reached, so a branch has
//! nothing to merge. The stores are added once the derivatives of the records are known (`assemble/records.rs`).

use super::boundary::{self, Layout};
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::diagnostic::Diagnostic;
use crate::base::number::{Number, Scalar};
use crate::base::signature::{ArgumentKind, Field};
use crate::graph::{Binary, Id, Op};
use crate::hir::{Function, Pattern, Type};

/// All that a row pushes.
pub struct Records {
    /// The name of the `Vec`.
    pub name: String,
    /// The fields of one record.
    pub fields: Vec<Field>,
    /// In the order of the program. Once lowering is done there is at least one.
    pub pushes: Vec<Push>,
    /// How many records the row has pushed.
    pub count: Id,
    layout: Layout,
}

/// One `push`, after calls have been expanded and loops unrolled.
pub struct Push {
    /// The innermost loop around it.
    pub scope: Option<u32>,
    /// Whether a row gets to it.
    pub reached: Id,
    /// For each field, its numbers in row-major order.
    pub numbers: Vec<Vec<Id>>,
}

/// What had been pushed at some point, so that lowering can go back there.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pushes: usize,
    count: Id,
}

impl Records {
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { pushes: self.pushes.len(), count: self.count }
    }
}

impl Lowering<'_> {
    /// Starts with no records, if the program has a `Vec`.
    pub(super) fn open_records(&mut self, function: &Function) -> Result<(), Diagnostic> {
        for param in &function.params {
            let (Type::Records(record), &Pattern::Bind(local)) = (&param.ty, &param.pattern) else { continue };
            let name = function.locals[local].to_string();
            let mut fields = Vec::new();
            let layout = Layout::new(record, boundary::blank(&name), ArgumentKind::Row, &mut fields);
            boundary::validate_fields(&fields, param.span)?;
            let fields = fields.into_iter().map(|argument| argument.field).collect();
            let count = self.graph.constant(0usize);
            self.records = Some(Records { name, fields, pushes: Vec::new(), count, layout });
        }
        Ok(())
    }

    pub(super) fn push(&mut self, record: &Value) -> Flow {
        let reached = self.live();
        let leaves = record.leaves();
        self.spend(leaves.len())?;
        let Some(records) = &mut self.records else { return Ok(Value::unit()) };
        let mut numbers = vec![Vec::new(); records.fields.len()];
        for (field, number) in records.layout.owners().into_iter().zip(leaves) {
            numbers[field].push(number);
        }
        records.pushes.push(Push { scope: self.loops.innermost(), reached, numbers });
        let added = self.graph.cast(reached, Scalar::Usize);
        records.count = self.graph.binary(Binary::Add, records.count, added);
        Ok(Value::unit())
    }

    /// The length of the `Vec`.
    pub(super) fn record_count(&mut self) -> Id {
        match &self.records {
            Some(records) => records.count,
            None => self.graph.constant(0usize),
        }
    }

    /// Forgets the pushes that have been lowered since a checkpoint.
    pub(super) fn restore_records(&mut self, checkpoint: Option<Checkpoint>) {
        if let (Some(records), Some(checkpoint)) = (&mut self.records, checkpoint) {
            records.pushes.truncate(checkpoint.pushes);
            records.count = checkpoint.count;
        }
    }

    /// Makes the count a carried variable of a loop, and gives that variable's number.
    pub(super) fn carry_record_count(&mut self, owner: u32) -> Option<u32> {
        let records = self.records.as_mut()?;
        let carry = self.graph.carry(owner, records.count);
        records.count = self.graph.add(Op::Carried(carry), Scalar::Usize, &[]);
        Some(carry)
    }

    /// Gives the count its value after the loop that carries it.
    pub(super) fn close_record_count(&mut self, carry: Option<u32>) {
        let Some(carry) = carry else { return };
        let next = self.record_count();
        let after = self.graph.close(carry, next);
        if let Some(records) = &mut self.records {
            records.count = after;
        }
    }

    /// The finished records. A program that never pushes gets one push that no row reaches, so that its records have
    /// derivatives of the usual shape.
    pub(super) fn take_records(&mut self) -> Option<Records> {
        let mut records = self.records.take()?;
        if records.pushes.is_empty() {
            let reached = self.graph.constant(false);
            let zeros = |field: &Field| vec![self.graph.constant(Number::zero(field.ty)); field.count()];
            let numbers = records.fields.iter().map(zeros).collect();
            records.pushes.push(Push { scope: None, reached, numbers });
        }
        Some(records)
    }
}
