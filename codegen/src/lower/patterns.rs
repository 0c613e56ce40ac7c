//! Patterns and enums.
//!
//! An enum has its discriminant and the fields of every variant side by side. Those of the other variants are zeros,
//! and code that reads them is on a side not taken.

use super::arrays::{UnwrittenVec, Wanted};
use super::budget::COPIED_PER_STEP;
use super::places::Projection;
use super::references::as_reference;
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::Span;
use crate::base::number::{Number, Scalar};
use crate::graph::{Compare, Id, Op};
use crate::hir::{Operator, Pattern, Struct, Type};

/// How many selects deep a discriminant is looked into.
const DEEPEST_DISCRIMINANT: usize = 4;

impl Lowering<'_> {
    /// The condition that a value matches a pattern.
    pub(super) fn test(&mut self, pattern: &Pattern, value: &Value) -> Flow<Id> {
        let mut matches = self.graph.constant(!matches!(value, Value::Absent));
        let parts = match pattern {
            _ if matches!(value, Value::Absent) => return Ok(matches),
            Pattern::Ignore | Pattern::Bind(_) => return Ok(matches),
            _ if as_reference(value).is_some() => {
                let place = self.referent(value, self.frame.function.span)?;
                let referent = self.read(&place)?;
                return self.test(pattern, &referent);
            }
            Pattern::Slice { elements, is_whole } => return self.test_slice(elements, *is_whole, value),
            Pattern::Named(_, inner) => return self.test(inner, value),
            Pattern::Any(cases) => {
                let never = self.graph.constant(false);
                let add = |any, case| self.test(case, value).map(|matches| self.graph.or(any, matches));
                return cases.iter().try_fold(never, add);
            }
            Pattern::Compared(bounds) => {
                for &(comparison, literal) in bounds {
                    let bound = self.graph.constant(self.frame.function.literals[literal]);
                    let holds = match self.graph.as_bool(bound) {
                        Some(true) => value.id(),
                        Some(false) => self.graph.not(value.id()),
                        None => self.graph.compare(comparison, value.id(), bound),
                    };
                    matches = self.graph.and(matches, holds);
                }
                return Ok(matches);
            }
            Pattern::Variant(discriminant, parts) => {
                matches = self.is_variant(value, *discriminant)?;
                parts
            }
            Pattern::Parts(parts) => parts,
        };
        for (position, pattern) in parts {
            let part = self.field(value, *position)?;
            let part_matches = self.test(pattern, &part)?;
            matches = self.graph.and(matches, part_matches);
        }
        Ok(matches)
    }

    fn test_slice(&mut self, elements: &[Pattern], is_whole: bool, slice: &Value) -> Flow<Id> {
        let length = self.length(slice);
        let count = self.graph.constant(elements.len());
        let mut matches = self.graph.compare(if is_whole { Compare::Eq } else { Compare::Ge }, length, count);
        for (position, pattern) in elements.iter().enumerate() {
            if self.graph.as_bool(matches) != Some(false) {
                let element = self.part_to_bind(slice, position, true)?;
                let element_matches = self.test(pattern, &element)?;
                matches = self.graph.and(matches, element_matches);
            }
        }
        Ok(matches)
    }

    /// A field or an element, or a `&mut` to it if `value` is a `&mut`. A slice may be too short to have it.
    fn part_to_bind(&mut self, value: &Value, position: usize, is_slice: bool) -> Flow {
        let span = self.frame.function.span;
        if as_reference(value).is_none() && !is_slice {
            return self.field(value, position);
        }
        let index = self.graph.constant(position);
        if as_reference(value).is_none() {
            return self.vec_element(value, index, Wanted::Perhaps).and_then(|element| self.load(element));
        }
        let whole = self.referent(value, span)?;
        let part = self.projected(whole, Projection { index, base: "", span });
        Ok(self.reference(&part))
    }

    /// Declares the locals of a pattern. Their values matter only in the rows that match it.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Option<&Value>) -> Flow<()> {
        match (pattern, value) {
            (Pattern::Ignore, _) => Ok(()),
            // No row has this variant.
            (_, Some(Value::Absent)) => Err(Stop::Returned),
            (Pattern::Compared(_), _) | (Pattern::Any(_), None) => Ok(()),
            (Pattern::Bind(local), _) => self.declare_local(*local, value),
            (Pattern::Named(local, inner), _) => {
                self.declare_local(*local, value)?;
                self.bind(inner, value)
            }
            (Pattern::Parts(parts) | Pattern::Variant(_, parts), _) => parts.iter().try_for_each(|(at, pattern)| {
                let part = value.map(|value| self.part_to_bind(value, *at, false)).transpose()?;
                self.bind(pattern, part.as_ref())
            }),
            (Pattern::Slice { elements, .. }, _) => elements.iter().enumerate().try_for_each(|(at, pattern)| {
                let element = value.map(|value| self.part_to_bind(value, at, true)).transpose()?;
                self.bind(pattern, element.as_ref())
            }),
            (Pattern::Any(cases), Some(value)) => self.bind_first_match(cases, value),
        }
    }

    /// Binds the locals of `a | b` as the first case that matches does.
    fn bind_first_match(&mut self, cases: &[Pattern], value: &Value) -> Flow<()> {
        let locals = cases[0].locals();
        if locals.is_empty() {
            return Ok(());
        }
        let mut later: Option<Vec<Option<Value>>> = None;
        for case in cases.iter().rev() {
            let matches = self.test(case, value)?;
            if self.graph.as_bool(matches) == Some(false) {
                continue;
            }
            self.bind(case, Some(value))?;
            for (&local, other) in locals.iter().zip(later.unwrap_or_default()) {
                if let (Some(own), Some(other)) = (self.frame.locals[local].clone(), other) {
                    self.frame.locals[local] =
                        Some(self.merge_local(matches, &own, &other, self.frame.function.span)?);
                }
            }
            later = Some(locals.iter().map(|&local| self.frame.locals[local].clone()).collect());
        }
        later.map(drop).ok_or(Stop::Returned)
    }

    fn declare_local(&mut self, local: usize, value: Option<&Value>) -> Flow<()> {
        let function = self.frame.function;
        if let Some(ty) = &function.changing[local]
            && self.arrays.use_memory()
            && function.role.is_like_users()
        {
            let backing = self.allocate_for(ty, &function.locals[local], value);
            self.frame.backing.insert(local, backing);
        }
        self.frame.locals[local] = None;
        let Some(value) = value else { return Ok(()) };
        self.share(value);
        self.set(local, value)
    }

    /// A field or an element at a known position, read if it is not long.
    pub(super) fn field(&mut self, value: &Value, position: usize) -> Flow {
        self.part(value, position).and_then(|part| self.load(part))
    }

    /// The condition that an enum has this discriminant.
    fn is_variant(&mut self, value: &Value, discriminant: i32) -> Flow<Id> {
        let found = self.field(value, Struct::DISCRIMINANT)?.id();
        Ok(match self.graph.ty(found) {
            Scalar::Bool if discriminant == 0 => self.graph.not(found),
            Scalar::Bool => found,
            _ => self.is_discriminant(found, discriminant, DEEPEST_DISCRIMINANT),
        })
    }

    /// `found == wanted`. After `if c { A } else { B }`, the test for `A` is `c` itself.
    fn is_discriminant(&mut self, found: Id, wanted: i32, depth: usize) -> Id {
        let node = self.graph.node(found);
        if let (Op::Select, &[condition, a, b], 1..) = (node.op, node.operands(), depth)
            && self.graph.as_constant(a).is_some()
        {
            let [a, b] = [a, b].map(|side| self.is_discriminant(side, wanted, depth - 1));
            if self.graph.as_bool(a) == Some(true) {
                return self.graph.or(condition, b);
            }
            let otherwise = self.graph.not(condition);
            return self.graph.and(otherwise, b);
        }
        let wanted = self.graph.constant(wanted);
        self.graph.compare(Compare::Eq, found, wanted)
    }

    /// What fills a field of a variant that an enum does not have.
    pub(super) fn zero(&mut self, ty: &Type) -> Flow {
        let parts = match (ty, ty.fields()) {
            (Type::Scalar(ty), _) => return Ok(Value::Scalar(self.graph.constant(Number::zero(*ty)))),
            (Type::Vec(element), _) => {
                return Ok(UnwrittenVec::filled(self.zero(element)?, self.graph.constant(0usize)));
            }
            (Type::Array(element, length), _) => {
                self.spend(length / COPIED_PER_STEP)?;
                vec![self.zero(element)?; *length]
            }
            (_, Some(fields)) => fields.iter().map(|(_, ty)| self.zero(ty)).collect::<Flow<_>>()?,
            _ => return Ok(Value::Absent),
        };
        let is_absent = !ty.is_enum() && parts.iter().any(|part| matches!(part, Value::Absent));
        Ok(if is_absent { Value::Absent } else { Value::list(parts) })
    }

    /// `a == b`, as `#[derive(PartialEq)]` defines it.
    pub(super) fn equal(&mut self, ty: &Type, a: &Value, b: &Value, span: Span) -> Flow<Id> {
        let types = match (ty, ty.fields()) {
            (Type::Array(element, length), _) => vec![(**element).clone(); *length],
            (_, Some(fields)) => fields.into_iter().map(|(_, ty)| ty).collect(),
            _ => {
                let equal = self.operate(a.id(), Operator::Compare(Compare::Eq), b.id())?;
                self.note_equality(equal, a.id(), span);
                return Ok(equal);
            }
        };
        self.spend(types.len())?;
        let variants = if let Type::Struct(item) = ty { item.variants.as_slice() } else { &[] };
        let mut all = self.graph.constant(true);
        for (position, ty) in types.iter().enumerate() {
            let a_part = self.field(a, position)?;
            let b_part = self.field(b, position)?;
            let mut equal = self.equal(ty, &a_part, &b_part, span)?;
            if let Some(variant) = variants.iter().find(|variant| variant.positions().contains(&position)) {
                let is_present = self.is_variant(a, variant.discriminant)?;
                let is_absent = self.graph.not(is_present);
                equal = self.graph.or(is_absent, equal);
            }
            all = self.graph.and(all, equal);
        }
        Ok(all)
    }

    /// Refuses the rows in which an enum in the argument `name` has a discriminant that no variant has.
    pub(super) fn check_discriminants(&mut self, value: &Value, ty: &Type, name: &str) -> Flow<()> {
        if !ty.contains(&Type::is_enum) {
            return Ok(());
        }
        if let Type::Array(element, _) = ty {
            return self.parts(value)?.iter().try_for_each(|part| self.check_discriminants(part, element, name));
        }
        let Some(fields) = ty.fields() else { return Ok(()) };
        let variants = if let Type::Struct(item) = ty { item.variants.as_slice() } else { &[] };
        if let Type::Struct(item) = ty
            && item.is_enum()
            && item.fields[Struct::DISCRIMINANT].1 != Type::BOOL
        {
            let never = self.graph.constant(false);
            let mut is_known = never;
            for variant in variants {
                let is_this = self.is_variant(value, variant.discriminant)?;
                is_known = self.graph.or(is_known, is_this);
            }
            self.require(is_known, |_| format!("`{name}` has a number that is no variant of `{}`", item.name))?;
        }
        for (position, (_, ty)) in fields.iter().enumerate() {
            let is_present = match variants.iter().find(|variant| variant.positions().contains(&position)) {
                Some(variant) => self.is_variant(value, variant.discriminant)?,
                None => self.graph.constant(true),
            };
            let part = self.field(value, position)?;
            self.side(is_present, |this| this.check_discriminants(&part, ty, name).map(|()| Value::unit()))?;
        }
        Ok(())
    }
}
