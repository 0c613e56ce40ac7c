//! Lowering `push`.
//!
//! The graph is pure, so the stores hang on a *token*: a zero that each of them takes and gives back. That orders
//! them, keeps them inside their loops, and leaves them out of any kernel that does not ask for the last token. A push
//! carries the condition under which it is reached, so a branch has nothing to merge.

use super::boundary::{self, Layout};
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::base::signature::{ArgumentKind, Field};
use crate::graph::{Binary, Id, Op};
use crate::hir::{Function, Pattern, Type};

/// What a row has pushed so far.
#[derive(Clone, Copy)]
pub struct Pushed {
    pub count: Id,
    pub token: Id,
}

/// How a program's records are split into fields.
#[derive(Default)]
pub struct Records {
    pub fields: Vec<Field>,
    /// The field of each number of a record, and its position there.
    places: Vec<(u32, u32)>,
}

impl Lowering<'_> {
    /// Starts with no records, if the program has a `Vec`.
    pub(super) fn open_records(&mut self, function: &Function) -> Result<(), Diagnostic> {
        for param in &function.params {
            let (Type::Records(record), &Pattern::Bind(local)) = (&param.ty, &param.pattern) else { continue };
            let mut fields = Vec::new();
            let layout = Layout::new(record, boundary::blank(&function.locals[local]), ArgumentKind::Row, &mut fields);
            boundary::validate_fields(&fields, param.span)?;
            layout.build(0, &mut |leaf, element| {
                if let Layout::Field(field, _) = leaf {
                    self.records.places.push((*field as u32, element as u32));
                }
                Value::unit()
            });
            self.records.fields = fields.into_iter().map(|argument| argument.field).collect();
            self.pushed = Some(Pushed { count: self.graph.constant(0usize), token: self.graph.constant(0u32) });
        }
        Ok(())
    }

    pub(super) fn push(&mut self, record: &Value) -> Flow {
        let live = self.live();
        let Some(Pushed { count, mut token }) = self.pushed else { return Ok(Value::unit()) };
        self.spend(self.records.places.len())?;
        for (&(field, element), number) in self.records.places.iter().zip(record.leaves()) {
            token = self.graph.add(Op::Put { field, element }, Scalar::U32, &[token, number]);
        }
        for field in 0..self.records.fields.len() as u32 {
            token = self.graph.add(Op::Push(field), Scalar::U32, &[token, live]);
        }
        let added = self.graph.cast(live, Scalar::Usize);
        self.pushed = Some(Pushed { count: self.graph.binary(Binary::Add, count, added), token });
        Ok(Value::unit())
    }

    /// Makes what is pushed two variables of a loop, and gives their numbers.
    pub(super) fn carry_pushed(&mut self, owner: u32) -> Option<[u32; 2]> {
        let Pushed { count, token } = self.pushed?;
        let carries = [count, token].map(|init| self.graph.carry(owner, init));
        let count = self.graph.add(Op::Carried(carries[0]), Scalar::Usize, &[]);
        self.pushed = Some(Pushed { count, token: self.graph.add(Op::Carried(carries[1]), Scalar::U32, &[]) });
        Some(carries)
    }

    pub(super) fn close_pushed(&mut self, carries: Option<[u32; 2]>) {
        if let (Some([count, token]), Some(next)) = (carries, self.pushed) {
            self.pushed = Some(Pushed { count: self.close(count, next.count), token: self.close(token, next.token) });
        }
    }
}

/// The results, the offsets and the records are fields of one generated struct.
pub fn vet_names(function: &Function, results: &[(Field, Vec<Id>)], records: &[Field]) -> Result<(), Diagnostic> {
    let names = || results.iter().map(|(field, _)| field).chain(records).map(|field| &*field.name);
    let repeated = |name: &&str| *name == "offsets" || names().filter(|other| other == name).count() > 1;
    let Some(name) = names().find(repeated).filter(|_| !records.is_empty()) else { return Ok(()) };
    let error = Diagnostic::new(function.span, format!("two fields of the generated struct would be named `{name}`"));
    Err(error.help("rename one: it holds the result, the records and their `offsets`"))
}
