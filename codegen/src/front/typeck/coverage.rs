//! Deciding whether some patterns match every value of a type.
//!
//! The patterns are the rows of a matrix, with a column for each part of the value that is still to be looked at. The
//! first column is split into the cases that its patterns tell apart, and each case keeps the rows that match it.

use super::body::Body;
use super::finish::Literal;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::{Number, Scalar};
use crate::graph::Compare;
use crate::hir::{Pattern, Struct, Type};

/// The patterns of one row, with the first column last.
type Row<'p> = Vec<&'p Pattern>;
/// A value for each column as it would be written, with the first column last; `None` if the rows cover all values.
type Witness = Option<Vec<String>>;

struct Search<'b, 'c, 'a> {
    body: &'b Body<'c, 'a>,
    steps: usize,
    depth: usize,
}

/// The search is past its limit.
struct TooComplex;

impl Body<'_, '_> {
    /// A value of type `ty` that none of the patterns matches, as it would be written.
    pub fn uncovered(&self, patterns: &[&Pattern], ty: &Type, span: Span) -> Result<Option<String>, Diagnostic> {
        let rows = patterns.iter().map(|&pattern| vec![pattern]).collect();
        match (Search { body: self, steps: 0, depth: 0 }).witness(rows, vec![ty.clone()]) {
            Ok(witness) => Ok(witness.and_then(|mut values| values.pop())),
            Err(TooComplex) => {
                Err(Diagnostic::new(span, "these patterns are too many to check that they cover every value")
                    .help("end with an arm `_ => ..`"))
            }
        }
    }
}

impl Search<'_, '_, '_> {
    fn witness(&mut self, rows: Vec<Row>, mut types: Vec<Type>) -> Result<Witness, TooComplex> {
        if rows.iter().any(|row| row.iter().all(|pattern| matches_anything(pattern))) {
            return Ok(None);
        }
        let (false, Some(ty)) = (rows.is_empty(), types.last().map(|ty| self.body.infer.referent(ty))) else {
            return Ok(Some(vec!["_".into(); types.len()]));
        };
        self.steps += rows.len() * types.len();
        if self.steps > limits::COVERAGE_STEPS || self.depth > limits::EXPANDED_NESTING {
            return Err(TooComplex);
        }
        types.pop();
        let mut split = Vec::new();
        for mut row in rows {
            let head = row.pop().expect("a row has a pattern for each type");
            add_cases(head, &row, &mut split);
        }
        self.depth += 1;
        let witness = self.split_column(&split, &ty, types);
        self.depth -= 1;
        witness
    }

    /// Each of the `rows` has its pattern for the first column, whose type is `ty`, beside those for the `rest`.
    fn split_column(&mut self, rows: &[(&Pattern, Row)], ty: &Type, rest: Vec<Type>) -> Result<Witness, TooComplex> {
        match (ty, self.body.infer.scalar(ty)) {
            (Type::Error | Type::Never, _) => Ok(None),
            (Type::Slice(_) | Type::Vec(_), _) if !rows.iter().all(|(head, _)| matches_anything(head)) => {
                self.split_lengths(rows, ty, &rest)
            }
            _ if rows.iter().all(|(head, _)| matches_anything(head)) => {
                let witness = self.witness(rows.iter().map(|(_, row)| row.clone()).collect(), rest)?;
                Ok(witness.map(|values| [values, vec!["_".into()]].concat()))
            }
            (_, Some(scalar)) => self.split_numbers(rows, scalar, &rest),
            (Type::Struct(declared), _) if declared.is_enum() => self.split_variants(rows, declared, &rest),
            (Type::Array(element, length), _) => {
                let parts = (0..*length).map(|position| (position, (**element).clone())).collect();
                self.split_parts(rows, parts, &rest, |values| format!("[{values}]"))
            }
            _ => {
                let parts = ty.fields().unwrap_or_default().into_iter().map(|(_, ty)| ty).enumerate().collect();
                let name = if let Type::Struct(declared) = ty { &declared.name } else { "" };
                self.split_parts(rows, parts, &rest, |values| format!("{name}({values})"))
            }
        }
    }

    fn split_numbers(&mut self, rows: &[(&Pattern, Row)], ty: Scalar, rest: &[Type]) -> Result<Witness, TooComplex> {
        let (least, greatest) = ty.range();
        let intervals: Vec<_> = rows.iter().map(|(head, _)| self.interval(head, least, greatest)).collect();
        // If some value is not covered, then neither is the least value, or one just after an interval.
        let mut values: Vec<i128> =
            intervals.iter().map(|interval| interval.end().saturating_add(1)).chain([least]).collect();
        values.retain(|value| (least..=greatest).contains(value));
        values.sort_unstable();
        values.dedup();
        for value in values {
            let matching = rows.iter().zip(&intervals).filter(|(_, interval)| interval.contains(&value));
            if let Some(mut witness) =
                self.witness(matching.map(|((_, row), _)| row.clone()).collect(), rest.to_vec())?
            {
                witness.push(Number::integer(ty, value).to_string());
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    /// The numbers that a pattern matches.
    fn interval(&self, pattern: &Pattern, mut low: i128, mut high: i128) -> std::ops::RangeInclusive<i128> {
        let bounds = if let Pattern::Compared(bounds) = pattern { bounds.as_slice() } else { &[] };
        for &(comparison, literal) in bounds {
            let bound = match self.body.literals[literal].literal {
                Literal::Integer(bound) => bound,
                Literal::Exact(bound) => i128::from(bound.to_bits()),
                Literal::Float(_) => unreachable!("no pattern is a float"),
            };
            low = if comparison == Compare::Le { low } else { bound };
            high = if comparison == Compare::Ge { high } else { bound };
        }
        low..=high
    }

    fn split_variants(
        &mut self,
        rows: &[(&Pattern, Row)],
        declared: &Struct,
        rest: &[Type],
    ) -> Result<Witness, TooComplex> {
        for variant in &declared.variants {
            let is_other =
                |head: &Pattern| matches!(head, Pattern::Variant(other, _) if *other != variant.discriminant);
            let matching: Vec<_> = rows.iter().filter(|(head, _)| !is_other(head)).cloned().collect();
            let parts = variant.positions().map(|position| (position, declared.fields[position].1.clone())).collect();
            let describe = |values: String| match variant.fields.first().map(String::as_str) {
                None => variant.name.clone(),
                Some("0") => format!("{}({values})", variant.name),
                Some(_) => format!("{} {{ .. }}", variant.name),
            };
            if let Some(witness) = self.split_parts(&matching, parts, rest, describe)? {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    /// Tries a slice at each length, up to one that is longer than any pattern.
    fn split_lengths(&mut self, rows: &[(&Pattern, Row)], slice: &Type, rest: &[Type]) -> Result<Witness, TooComplex> {
        let element = self.body.item_type(slice).unwrap_or(Type::Error);
        let count = |head: &Pattern| if let Pattern::Slice { elements, .. } = head { elements.len() } else { 0 };
        for length in 0..=rows.iter().map(|(head, _)| count(head) + 1).max().unwrap_or(0) {
            let fits = |head: &Pattern| match head {
                Pattern::Slice { is_whole: true, .. } => count(head) == length,
                _ => count(head) <= length,
            };
            let matching: Vec<_> = rows.iter().filter(|(head, _)| fits(head)).cloned().collect();
            let parts = (0..length).map(|position| (position, element.clone())).collect();
            if let Some(witness) = self.split_parts(&matching, parts, rest, |values| format!("[{values}]"))? {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    /// Replaces the first column by one for each of its `parts`. `describe` writes a value, given those of the parts.
    fn split_parts(
        &mut self,
        rows: &[(&Pattern, Row)],
        parts: Vec<(usize, Type)>,
        rest: &[Type],
        describe: impl FnOnce(String) -> String,
    ) -> Result<Witness, TooComplex> {
        let widened = rows.iter().map(|(head, row)| {
            let part = |(position, _): &(usize, Type)| part_of(head, *position).unwrap_or(&Pattern::Ignore);
            row.iter().copied().chain(parts.iter().rev().map(part)).collect()
        });
        let types = rest.iter().chain(parts.iter().rev().map(|(_, ty)| ty)).cloned().collect();
        Ok(self.witness(widened.collect(), types)?.map(|mut values| {
            let own: Vec<String> = values.drain(rest.len()..).rev().collect();
            values.push(describe(own.join(", ")));
            values
        }))
    }
}

/// Whether a pattern matches any value, as far as can be seen without its type.
fn matches_anything(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Ignore | Pattern::Bind(_) => true,
        Pattern::Named(_, inner) => matches_anything(inner),
        Pattern::Parts(parts) => parts.iter().all(|(_, part)| matches_anything(part)),
        _ => false,
    }
}

/// What a pattern asks of the part at a position.
fn part_of(pattern: &Pattern, position: usize) -> Option<&Pattern> {
    match pattern {
        Pattern::Slice { elements, .. } => elements.get(position),
        Pattern::Parts(parts) | Pattern::Variant(_, parts) => {
            parts.iter().find(|(known, _)| *known == position).map(|(_, part)| part)
        }
        _ => None,
    }
}

/// Adds a row for each case of `a | b`, or one for any other pattern.
fn add_cases<'p>(head: &'p Pattern, rest: &Row<'p>, rows: &mut Vec<(&'p Pattern, Row<'p>)>) {
    match head {
        Pattern::Named(_, inner) => add_cases(inner, rest, rows),
        Pattern::Any(cases) => cases.iter().for_each(|case| add_cases(case, rest, rows)),
        _ => rows.push((head, rest.clone())),
    }
}
