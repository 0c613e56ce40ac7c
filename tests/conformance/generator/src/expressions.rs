//! Random expressions of a given type.

use serde_json::json;

use crate::types::{FLOATS, HALVES, INTEGERS, Type};
use crate::{Code, Helper, Local, Writer};

const COMPARISONS: [&str; 8] = ["<", "<=", ">", ">=", "<", ">", "==", "!="];

impl Writer {
    pub(super) fn value(&mut self, ty: &Type, depth: u32) -> Code {
        if depth == 0 || self.fuel <= 0 {
            return self.leaf(ty);
        }
        self.spend(1);
        let mut helpers = self.callable_helpers();
        helpers.retain(|helper| helper.result == *ty && helper.updated.is_none());
        match (self.rng.u8(..100), ty) {
            (0..10, _) => {
                Code::choice(self.scalar("bool", depth), self.value(ty, depth - 1), self.value(ty, depth - 1))
            }
            (10..13, _) => self.selection(&mut |writer| writer.value(ty, depth - 1)),
            (13..15, _) => self.block_value(ty),
            (15..30, _) if !helpers.is_empty() && self.fuel > 8 => {
                let helper = self.pick(&helpers);
                Code::call(&helper.name, self.arguments(&helper))
            }
            (30..40, _) => self.leaf(ty),
            (_, Type::Scalar("bool")) => self.condition(depth - 1),
            (_, Type::Scalar(name)) if FLOATS.contains(name) => self.float(name, depth - 1),
            (_, Type::Scalar(name)) if HALVES.contains(name) => self.half(name, depth - 1),
            (_, Type::Scalar(name)) => self.integer(name, depth - 1),
            _ => self.build(ty, &mut |writer, scalar| writer.scalar(scalar, depth - 1)),
        }
    }

    pub(super) fn scalar(&mut self, ty: &'static str, depth: u32) -> Code {
        self.value(&Type::Scalar(ty), depth)
    }

    pub(super) fn callable_helpers(&self) -> Vec<Helper> {
        self.helpers.iter().filter(|helper| self.loops == 0 || !helper.has_sweep).cloned().collect()
    }

    pub(super) fn arguments(&mut self, helper: &Helper) -> Vec<Code> {
        self.has_sweep |= helper.has_sweep;
        self.spend(helper.cost / 2);
        let argument = |ty: &Type| match ty {
            Type::Table(element) => self.slice_argument(element, helper.updated.is_some()),
            _ => self.value(ty, 1),
        };
        helper.params.iter().map(argument).collect()
    }

    /// A `match` on an integer, with arms from `arm`.
    pub(super) fn selection(&mut self, arm: &mut dyn FnMut(&mut Self) -> Code) -> Code {
        let subject = self.scalar("i32", 1);
        let mut texts = String::new();
        let mut trees = Vec::new();
        for _ in 0..self.rng.u8(1..3) {
            let low = self.rng.i32(-3..4);
            let other = self.rng.i32(1..4);
            let (pattern, values) = match self.rng.u8(..3) {
                0 => (low.to_string(), vec![low]),
                1 => (format!("{low} | {}", low + other), vec![low, low + other]),
                _ => (format!("{low}..={}", low + other), (low..=low + other).collect()),
            };
            let guard = self.chance(20).then(|| self.scalar("bool", 1));
            let test = guard.as_ref().map_or(String::new(), |guard| format!(" if {}", guard.rust));
            let value = arm(self);
            texts += &format!("{pattern}{test} => {}, ", value.rust);
            trees.push(json!([values, guard.map_or(json!(["exact", true]), |guard| guard.tree), value.tree]));
        }
        let rest = arm(self);
        let rust = format!("(match {} {{ {texts}_ => {} }})", subject.rust, rest.rust);
        Code { rust, tree: json!(["match", subject.tree, trees, rest.tree]) }
    }

    /// A block inside an expression changes no outer local: neither a skipped condition nor a borrowed one may.
    fn block_value(&mut self, ty: &Type) -> Code {
        let outer = self.locals.clone();
        self.locals.iter_mut().for_each(|local| local.mutable = false);
        let block = self.block(1, 1, Some(ty));
        self.locals = outer;
        Code { rust: format!("({})", block.rust), ..block }
    }

    fn leaf(&mut self, ty: &Type) -> Code {
        let found = self.chance(88).then(|| self.place(ty)).flatten().map(|place| place.copied(ty));
        found.unwrap_or_else(|| match ty {
            Type::Scalar(name) if HALVES.contains(name) => self.half(name, 0),
            Type::Scalar("bool") => self.comparison(0),
            Type::Scalar(name) if INTEGERS.contains(name) && *name != "i32" && self.rng.bool() => {
                self.scalar("i32", 0).cast(name)
            }
            Type::Scalar(name) => self.literal(name),
            _ => self.build(ty, &mut |writer, scalar| writer.scalar(scalar, 0)),
        })
    }

    /// A local of this type, or such a part of one.
    fn place(&mut self, wanted: &Type) -> Option<Code> {
        let local = self.local_holding(wanted, false)?;
        Some(self.part(local.code, &local.ty, wanted))
    }

    /// The same, for a statement that changes it.
    ///
    /// Rust does not let the index of a `Vec` that is being changed read that `Vec`. So the index is bound first, by a
    /// statement that is added to `earlier`.
    pub(super) fn mutable_place(&mut self, wanted: &Type, earlier: &mut Vec<Code>) -> Option<Code> {
        let Local { code, ty, .. } = self.local_holding(wanted, true)?;
        match &ty {
            Type::Vec(element) if ty != *wanted => {
                let index = self.unsized_index(&code);
                earlier.push(self.bind(index, Type::Scalar("usize"), false));
                let index = self.locals.pop().expect("it was just bound").code;
                Some(self.part(code.index(index), element, wanted))
            }
            _ => Some(self.part(code, &ty, wanted)),
        }
    }

    /// Recent locals are the likelier, so that work builds on work.
    fn local_holding(&mut self, wanted: &Type, mutable: bool) -> Option<Local> {
        let can_change =
            |local: &Local| local.mutable && (local.ty == *wanted || !matches!(local.ty, Type::Optional { .. }));
        let fits = |local: &&Local| local.ty.holds(wanted) && (!mutable || can_change(local));
        let locals: Vec<&Local> = self.locals.iter().filter(fits).collect();
        let last = locals.len().checked_sub(1)?;
        Some(locals[self.rng.usize(..=last).max(self.rng.usize(..=last))].clone())
    }

    /// An index into a table or a `Vec`, which is in range unless the program has checks.
    fn unsized_index(&mut self, whole: &Code) -> Code {
        let counter = self.counter();
        match self.choices.checks && self.chance(12) {
            true => counter.below(4),
            false => Code::binary("usize", counter.cast("usize"), "%", whole.clone().len()),
        }
    }

    pub(super) fn part(&mut self, whole: Code, ty: &Type, wanted: &Type) -> Code {
        match ty {
            _ if ty == wanted => whole,
            Type::Array(element, length) => {
                let index = match (self.rng.u8(..10), self.unknown.clone()) {
                    (0, Some(unknown)) if self.choices.checks => unknown.below(length + 1),
                    (0..4, _) => self.counter().below(*length),
                    _ => Code::integer("usize", self.rng.usize(..length) as i128),
                };
                self.part(whole.index(index), element, wanted)
            }
            Type::Table(entry) | Type::Vec(entry) => {
                let index = self.unsized_index(&whole);
                self.part(whole.index(index), entry, wanted)
            }
            Type::Tuple(parts) | Type::Struct(_, parts) => {
                let position = usize::from(!parts[0].holds(wanted) || (parts[1].holds(wanted) && self.rng.bool()));
                let names = if matches!(ty, Type::Tuple(_)) { ["0", "1"] } else { ["a", "b"] };
                self.part(whole.field(names[position], position), &parts[position], wanted)
            }
            Type::Optional { float, name } => self.unwrapped(whole, float, name.is_none()),
            Type::Scalar(_) | Type::Records(_) => unreachable!("the type holds the one that is wanted"),
        }
    }

    /// An integer local of any type, which inside a loop is most often its variable; or the number of records.
    pub(super) fn counter(&mut self) -> Code {
        let records = self.locals.iter().find(|local| matches!(local.ty, Type::Records(_))).map(|it| it.code.clone());
        if let Some(records) = records.filter(|_| self.chance(10)) {
            return records.len();
        }
        let is_integer = |local: &&Local| matches!(local.ty, Type::Scalar(name) if INTEGERS.contains(&name));
        let locals: Vec<Code> = self.locals.iter().filter(is_integer).map(|local| local.code.clone()).collect();
        match locals.last() {
            None => self.literal("u8"),
            Some(last) if self.rng.bool() => last.clone(),
            Some(_) => self.pick(&locals),
        }
    }

    fn condition(&mut self, depth: u32) -> Code {
        match self.rng.u8(..100) {
            0..20 => {
                let operator = self.pick(&["&&", "||", "&&", "||", "&", "|", "^", "==", "<"]);
                Code::binary("bool", self.scalar("bool", depth), operator, self.scalar("bool", depth))
            }
            20..26 => Code::unary("bool", "!", self.scalar("bool", depth)),
            26..31 => {
                let ty = self.float_type();
                let name = self.pick(&["is_nan", "is_finite"]);
                Code::method(ty, name, vec![self.scalar(ty, depth)])
            }
            _ => self.comparison(depth),
        }
    }

    fn comparison(&mut self, depth: u32) -> Code {
        let ty = if self.chance(25) { self.pick(&INTEGERS) } else { self.float_type() };
        let a = self.scalar(ty, depth);
        let operator = self.pick(&COMPARISONS);
        let b = if self.rng.bool() { self.literal(ty) } else { self.scalar(ty, depth) };
        Code::binary(ty, a, operator, b)
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> Code {
        let signed = ty.starts_with('i');
        if self.chance(25) {
            let from = self.scalar_type();
            return self.scalar(from, depth).cast(ty);
        }
        let a = self.scalar(ty, depth);
        match self.rng.u8(..100) {
            0..15 => {
                let mut divisor = self.scalar(ty, depth);
                if !(self.choices.checks && self.chance(30)) {
                    divisor = Code::binary(ty, divisor, "|", Code::integer(ty, 1));
                }
                Code::binary(ty, a, self.pick(&["/", "%"]), divisor)
            }
            15..27 => Code::binary(ty, a, self.pick(&["<<", ">>"]), self.counter()),
            27..32 => Code::unary(ty, "!", a),
            32..36 if signed => Code::unary(ty, "-", a),
            36..42 if signed => Code::method(ty, self.pick(&["abs", "signum"]), vec![a]),
            42..45 => Code::method(ty, "wrapping_neg", vec![a]),
            45..48 => Code::method(ty, "clamp", vec![a, Code::integer(ty, 1), Code::integer(ty, 6)]),
            48..60 => {
                let name = self.pick(&["min", "max", "wrapping_add", "wrapping_sub", "wrapping_mul"]);
                Code::method(ty, name, vec![a, self.scalar(ty, depth)])
            }
            _ => Code::binary(ty, a, self.pick(&["+", "-", "*", "+", "-", "*", "&", "|", "^"]), self.scalar(ty, depth)),
        }
    }

    fn half(&mut self, ty: &'static str, depth: u32) -> Code {
        let single = self.scalar("f32", depth);
        Code { rust: format!("{ty}::from_f32({})", single.rust), tree: json!(["cast", ty, single.tree]) }
    }
}
