//! Lowering reads of array elements and of tables.

use std::rc::Rc;

use super::arrays::{UnwrittenVec, Wanted};
use super::budget::MERGED_PER_STEP;
use super::control::require_alike;
use super::ranges::Rows;
use super::value::{LongLists, Value, Window};
use super::{ConstantTable, Flow, Lowering};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Number;
use crate::graph::{Binary, Compare, Id, Op};

/// The operands of a load from a table.
const ENTRY: usize = 0;
const COLUMN: usize = 1;

impl Lowering<'_> {
    /// `value[index]`. `base` is the name of the local that holds `value`, or empty.
    pub(super) fn element(&mut self, value: &Value, index: Id, base: &str, span: Span) -> Flow {
        if let Value::Table(table) = value {
            self.in_bounds(index, table.len, |_| format!("index out of range for the table `{}`", table.name))?;
            return self.pick(value, index);
        }
        if value.is_vec() {
            let length = self.length(value);
            let is_part = matches!(value, Value::Unwritten(vec) if matches!(**vec, UnwrittenVec::Part { .. }));
            self.in_bounds(index, length, |_| out_of_range(if is_part { "slice" } else { "`Vec`" }, base))?;
            return self.pick(value, index);
        }
        let is_in_memory = !matches!(value, Value::List(_));
        if is_in_memory && self.is_always_below(index, value.len()) {
            return self.pick(value, index);
        }
        let index = self.array_index(index, value.len(), base, span)?;
        if let (Value::List(parts), None) = (value, self.graph.as_constant(index)) {
            parts.iter().try_for_each(|part| require_alike(&parts[0], part, span))?;
        }
        self.pick(value, index)
    }

    /// The elements of `value` in a window. Any window is safe, even one that reaches past the end.
    pub(super) fn subslice(&mut self, value: &Value, window: Window) -> Value {
        let known = |id: Id| self.graph.as_constant(id).map(|number| number.to_bits() as usize);
        if let (Value::List(parts), Some(start), Some(length)) = (value, known(window.start), known(window.length))
            && let Some(part) = parts.get(start..start.saturating_add(length))
        {
            return Value::list(part.to_vec());
        }
        let is_empty = matches!(value, Value::List(parts) if parts.is_empty());
        if is_empty || (known(window.start) == Some(0) && window.length == self.length(value)) {
            return value.clone();
        }
        Value::Unwritten(Rc::new(UnwrittenVec::Part { source: value.clone(), window }))
    }

    /// A field, or an element at a known position.
    pub(super) fn part(&mut self, value: &Value, position: usize) -> Flow {
        if let Value::List(parts) = value {
            return Ok(parts[position].clone());
        }
        let index = self.graph.constant(position);
        self.pick(value, index)
    }

    /// Every field or element, read if it is not long.
    pub(super) fn parts(&mut self, value: &Value) -> Flow<Vec<Value>> {
        (0..value.len()).map(|position| self.part(value, position).and_then(|part| self.load(part))).collect()
    }

    /// The number of a field, which is a constant.
    pub(super) fn field_number(&self, index: Id) -> usize {
        self.graph.as_constant(index).expect("a field is chosen by a constant").to_bits() as usize
    }

    /// `value[index]`. If it is in memory it is not yet read. An array's index must be in range, and that of a table or
    /// a `Vec` must be in the rows that get here and are not refused.
    pub(super) fn pick(&mut self, value: &Value, index: Id) -> Flow {
        let parts = match value {
            Value::List(parts) => parts,
            _ if value.is_vec() => return self.vec_element(value, index, Wanted::Always),
            Value::Table(table) => {
                let entry = table.start.map_or(index, |start| self.graph.binary(Binary::Add, start, index));
                return self.table_entry(&table.entry, entry);
            }
            Value::Input(array) => return self.input_element(array, index),
            Value::Stored(stored) => return Ok(self.stored_part(stored, index)),
            Value::Either(condition, sides) => {
                self.spend(1)?;
                let [a, b] = sides.each_ref().map(|side| self.pick(side, index).and_then(|part| self.load(part)));
                return self.select(*condition, &a?, &b?, LongLists::Defer);
            }
            _ => unreachable!("the checker found an array here"),
        };
        if let Some(known) = self.graph.as_constant(index) {
            return Ok(parts[known.to_bits() as usize].clone());
        }
        let span = self.frame.function.span;
        if let Some(unlike) = parts.iter().find(|part| !parts[0].is_like(part)) {
            self.prefer_unrolled(index, parts.len())?;
            require_alike(&parts[0], unlike, span)?;
        }
        let mut has_absent_parts = false;
        value.walk(&mut |part| has_absent_parts |= matches!(part, Value::Absent));
        if value.is_indirect() || has_absent_parts {
            return parts.iter().enumerate().skip(1).try_fold(parts[0].clone(), |others, (position, part)| {
                let here = self.is_at(index, position);
                self.spend(1)?;
                require_alike(part, &others, span)?;
                self.select(here, part, &others, LongLists::Defer)
            });
        }
        let rows: Vec<Vec<Id>> = parts.iter().map(Value::leaves).collect();
        self.spend(rows.len() * rows[0].len() / MERGED_PER_STEP)?;
        if rows.iter().all(|row| *row == rows[0]) {
            return Ok(parts[0].clone());
        }
        // One table for a whole constant matrix lets a second index choose the column.
        if let Some(entry) = self.look_up(&rows.concat(), rows[0].len(), index) {
            return Ok(parts[0].with_leaves(entry));
        }
        let column = |position: usize| self.choose(&rows.iter().map(|row| row[position]).collect::<Vec<_>>(), index);
        Ok(parts[0].with_leaves((0..rows[0].len()).map(column).collect::<Flow<Vec<Id>>>()?))
    }

    /// The position of an element, given that of its array among others of the same length.
    pub(super) fn row_major(&mut self, array: Id, length: usize, index: Id) -> Id {
        let length = self.graph.constant(length);
        let first = self.graph.binary(Binary::Mul, array, length);
        self.graph.binary(Binary::Add, first, index)
    }

    /// Checks an index into an array, and gives one that is in range even in a refused row.
    pub(super) fn array_index(&mut self, index: Id, length: usize, base: &str, span: Span) -> Flow<Id> {
        let known = self.graph.as_constant(index).map(Number::to_bits);
        if known.is_some_and(|known| known < length as u64) {
            return Ok(index);
        }
        let live = self.live();
        if length == 0 || (known.is_some() && self.graph.as_bool(live) == Some(true)) {
            let index = known.map_or(String::new(), |known| format!(" but the index is {known}"));
            return Err(Diagnostic::new(span, format!("index out of bounds: the length is {length}{index}")).into());
        }
        let length = self.graph.constant(length);
        let zero = self.graph.constant(0usize);
        let inside = self.in_bounds(index, length, |_| out_of_range("array", base))?;
        Ok(self.graph.select(inside, index, zero))
    }

    /// Refuses the rows in which `index` is not below `length`, and gives the condition that it is.
    pub(super) fn in_bounds(&mut self, index: Id, length: Id, message: impl FnOnce(&Self) -> String) -> Flow<Id> {
        if self.is_below(index, length, Rows::All) {
            return Ok(self.graph.constant(true));
        }
        let inside = self.graph.compare(Compare::Lt, index, length);
        if !self.is_below(index, length, Rows::NotRefused) {
            self.check_index(index, length, inside, message)?;
        }
        Ok(inside)
    }

    /// `choices[index]`, by the cheapest means.
    pub(super) fn choose(&mut self, choices: &[Id], index: Id) -> Flow<Id> {
        if let Some(known) = self.graph.as_constant(index) {
            return Ok(choices[known.to_bits() as usize]);
        }
        if let Some(entry) = self.look_up(choices, 1, index) {
            return Ok(entry[0]);
        }
        for varying in [COLUMN, ENTRY] {
            if let Some(load) = self.load_chosen(choices, index, varying) {
                return Ok(load);
            }
        }
        self.prefer_unrolled(index, choices.len())?;
        self.spend(choices.len() - 1)?;
        let mut chosen = choices[0];
        for (position, &choice) in choices.iter().enumerate().skip(1) {
            let here = self.is_at(index, position);
            chosen = self.graph.select(here, choice, chosen);
        }
        Ok(chosen)
    }

    /// The condition that `index` is this position.
    pub(super) fn is_at(&mut self, index: Id, position: usize) -> Id {
        let position = self.graph.constant(position);
        self.graph.compare(Compare::Eq, index, position)
    }

    /// Row `index` of a matrix, if it holds constants of one type.
    fn look_up(&mut self, matrix: &[Id], width: usize, index: Id) -> Option<Vec<Id>> {
        let ty = self.graph.ty(*matrix.first()?);
        let constant = |&id: &Id| self.graph.as_constant(id).filter(|number| number.ty() == ty);
        let table = ConstantTable { width, numbers: matrix.iter().map(constant).collect::<Option<_>>()? };
        let has_infinity = table.numbers.iter().any(|number| number.to_f64().is_infinite());
        let number = table.add_to(self.tables);
        self.graph.infinite_tables.extend(has_infinity.then_some(number));
        let column = |column: usize| {
            let column = self.graph.constant(column);
            self.graph.add(Op::Lookup(number), ty, &[index, column])
        };
        Some((0..width).map(column).collect())
    }

    /// One load in place of a choice among loads from one table, if their addresses differ only in the operand
    /// `varying`, and that is an evenly spaced series of constants.
    fn load_chosen(&mut self, choices: &[Id], index: Id, varying: usize) -> Option<Id> {
        let mut load = self.graph.node(choices[0]);
        let fixed = ENTRY + COLUMN - varying;
        let offset_of = |id: Id| {
            let node = self.graph.node(id);
            let is_load = matches!(node.op, Op::Load(_) | Op::Lookup(_)) && !node.operands().is_empty();
            if !is_load || node.op != load.op || node.operands()[fixed] != load.operands()[fixed] {
                return None;
            }
            self.graph.as_constant(node.operands()[varying]).map(Number::to_bits)
        };
        let offsets: Vec<u64> = choices.iter().map(|&id| offset_of(id)).collect::<Option<_>>()?;
        let step = offsets.get(1)?.wrapping_sub(offsets[0]);
        if offsets.windows(2).any(|pair| pair[1].wrapping_sub(pair[0]) != step) {
            return None;
        }
        let step = self.graph.constant(step as usize);
        let offset = self.graph.binary(Binary::Mul, index, step);
        load.operands_mut()[varying] = self.graph.binary(Binary::Add, load.operands()[varying], offset);
        Some(self.graph.add(load.op, load.ty, load.operands()))
    }
}

/// The message for a bad index into what `noun` says. `name` may be empty.
pub fn out_of_range(noun: &str, name: &str) -> String {
    match name {
        "" | "self" if noun == "array" => "index out of range for an array".into(),
        "" | "self" => format!("index out of range for a {noun}"),
        _ => format!("index out of range for the {noun} `{name}`"),
    }
}
