//! Random statements and blocks.

use serde_json::json;

use crate::code::Range;
use crate::types::{FLOATS, INTEGERS, Type};
use crate::{Code, Feature, Local, Writer};

impl Writer {
    /// The body of a helper: random statements, and a value that most of their work goes into.
    pub(super) fn body(&mut self, result: &Type) -> Code {
        let first_local = self.locals.len();
        let mut statements = self.statements_while_fuel_lasts(first_local);
        statements.push(self.summary(result, first_local));
        self.locals.truncate(first_local);
        Code::block(statements)
    }

    /// They end by adding up the long arrays and `Vec`s from `first_local` on, so that most elements bear on a summary.
    pub(super) fn statements_while_fuel_lasts(&mut self, first_local: usize) -> Vec<Code> {
        let float = Type::Scalar(self.float_type());
        let mut statements = vec![self.binding(float, true)];
        while self.fuel > 0 {
            statements.push(self.statement(3));
            if self.has(Feature::Nests) && self.loops == 0 && self.chance(8) {
                statements.extend(self.nest());
            }
        }
        let arrays: Vec<Local> =
            self.locals[first_local..].iter().filter(|local| local.ty.is_swept()).cloned().collect();
        for array in &arrays {
            if self.chance(70) {
                statements.extend(self.fold(array));
            }
        }
        statements
    }

    /// A value whose floats are each made from all the locals from `first_local` on.
    pub(super) fn summary(&mut self, ty: &Type, first_local: usize) -> Code {
        self.build(ty, &mut |writer, ty| {
            let mut total = writer.scalar(ty, 0);
            let locals = if FLOATS.contains(&ty) { writer.locals[first_local..].to_vec() } else { Vec::new() };
            for local in &locals {
                if let Some(number) = writer.number_from(local, ty) {
                    total = Code::binary(ty, total, writer.pick(&["+", "+", "-", "*"]), number);
                }
            }
            total
        })
    }

    /// One of a local's floats, integers or `bool`s, as a small number of type `ty`. There is none if `ty` is a `bool`.
    pub(super) fn number_from(&mut self, local: &Local, ty: &'static str) -> Option<Code> {
        let mut types = FLOATS.iter().chain(&INTEGERS).chain(&["bool"]);
        let &own = types.find(|&own| ty != "bool" && local.ty.holds(&Type::Scalar(own)))?;
        let number = self.part(local.code.clone(), &local.ty, &Type::Scalar(own));
        let number = if FLOATS.contains(&own) { number } else { number.below(7) };
        Some(if own == ty && FLOATS.contains(&own) { number } else { number.cast(ty) })
    }

    /// `count` statements, then a value if `result` asks for one.
    pub(super) fn block(&mut self, count: u8, depth: u32, result: Option<&Type>) -> Code {
        let outer = self.locals.len();
        let mut statements: Vec<Code> = (0..count).map(|_| self.statement(depth)).collect();
        statements.extend(result.map(|ty| self.value(ty, 2)));
        self.locals.truncate(outer);
        Code::block(statements)
    }

    pub(super) fn statement(&mut self, depth: u32) -> Code {
        self.spend(1);
        if let Some(statement) = self.feature_statement(depth) {
            return statement;
        }
        let nests = depth > 0 && self.fuel > 0;
        let inside = self.loops > 0 || depth < 3;
        let drawn = match self.rng.u8(..100) {
            0..22 if nests && self.choices.loops => Some(self.repetition(depth - 1)),
            22..34 if nests => Some(self.branch(depth - 1)),
            34..37 if nests => {
                let choice = self.selection(&mut |writer| writer.block(1, depth - 1, None));
                Some(Code { rust: format!("{};", choice.rust), ..choice })
            }
            37..44 => self.exit(),
            44..50 if self.choices.checks => Some(self.assertion()),
            50..55 => self.swap(),
            55..65 => self.update(),
            65..80 => self.assignment(),
            _ if inside && self.chance(80) => self.assignment(),
            _ => None,
        };
        drawn.unwrap_or_else(|| {
            let ty = self.local_type();
            let mutable = self.chance(70);
            self.binding(ty, mutable)
        })
    }

    /// Now and then a statement that belongs to a feature, where there is something to do it with.
    fn feature_statement(&mut self, depth: u32) -> Option<Code> {
        let nests_an_idiom = self.has(Feature::Idioms) && depth > 0 && self.loops < 2 && self.fuel > 0;
        match self.rng.u8(..100) {
            0..25 => self.push(),
            25..35 if depth > 0 && self.loops == 0 => self.sweep(),
            35..42 => self.swap_vecs(),
            42..57 => self.jump(),
            57..75 if nests_an_idiom => self.iteration(depth - 1),
            75..82 if nests_an_idiom => Some(self.changing_closure()),
            _ => None,
        }
    }

    fn push(&mut self) -> Option<Code> {
        let ty = self.records.clone()?;
        let Type::Records(record) = &ty else { unreachable!("it is the type of the `Vec`") };
        Some(self.mutable_place(&ty, &mut Vec::new())?.push(self.value(record, 2)))
    }

    pub(super) fn binding(&mut self, ty: Type, mutable: bool) -> Code {
        let value = self.value(&ty, 3);
        self.bind(value, ty, mutable)
    }

    pub(super) fn bind(&mut self, value: Code, ty: Type, mutable: bool) -> Code {
        let name = self.declare(ty, mutable);
        let rust = format!("let {}{name} = {};", if mutable { "mut " } else { "" }, value.rust);
        Code { rust, tree: json!(["let", name, value.tree]) }
    }

    /// The type of a mutable local or of an element of one, if there is any.
    fn mutable_type(&mut self) -> Option<Type> {
        let is_assignable = |local: &&Local| local.mutable && !matches!(local.ty, Type::Records(_));
        let types: Vec<Type> = self.locals.iter().filter(is_assignable).map(|local| local.ty.clone()).collect();
        let mut ty = (!types.is_empty()).then(|| self.pick(&types))?;
        while matches!(ty, Type::Table(_)) || self.chance(80) {
            ty = match ty {
                Type::Array(element, _) | Type::Table(element) | Type::Vec(element) => *element,
                Type::Tuple(parts) | Type::Struct(_, parts) => self.pick(&parts),
                _ => break,
            };
        }
        Some(ty)
    }

    fn assignment(&mut self) -> Option<Code> {
        let ty = self.mutable_type()?;
        let mut earlier = Vec::new();
        let place = self.mutable_place(&ty, &mut earlier)?;
        let mut value = self.value(&ty, 2);
        let (name, operators): (_, &[&str]) = match ty {
            Type::Scalar(name) if FLOATS.contains(&name) => (name, &["+", "+", "-", "*"]),
            Type::Scalar(name) if INTEGERS.contains(&name) => (name, &["+", "-", "*", "^", "|", ">>"]),
            _ => ("", &[]),
        };
        // Repeated squaring would leave no digits to compare.
        if self.loops > 0 && FLOATS.contains(&name) && self.chance(70) {
            value = Code::method(name, "clamp", vec![value, Code::float(name, -2.0), Code::float(name, 1.5)]);
        }
        let operator = if operators.is_empty() || self.chance(35) { "" } else { self.pick(operators) };
        Some(Code::assignment(name, place, operator, value).after(earlier))
    }

    fn swap(&mut self) -> Option<Code> {
        let ty = self.mutable_type()?;
        let mut earlier = Vec::new();
        let a = self.mutable_place(&ty, &mut earlier)?;
        let b = self.mutable_place(&ty, &mut earlier)?;
        let other = if self.rng.bool() { a.clone().copied(&ty) } else { self.value(&ty, 1) };
        let rust = format!("({}, {}) = ({}, {});", a.rust, b.rust, b.clone().copied(&ty).rust, other.rust);
        Some(Code { rust, tree: json!(["unpack", [a.tree, b.tree], [b.tree, other.tree]]) }.after(earlier))
    }

    /// A call of any helper, with or without a `&mut` parameter.
    fn update(&mut self) -> Option<Code> {
        let helpers = self.callable_helpers();
        let helper = (!helpers.is_empty() && self.fuel > 0).then(|| self.pick(&helpers))?;
        let mut earlier = Vec::new();
        let place = helper.updated.as_ref().map(|ty| self.mutable_place(ty, &mut earlier).ok_or(ty));
        let mut arguments = self.arguments(&helper);
        match place {
            Some(Err(Type::Records(_))) => return None,
            Some(Err(missing)) => return Some(self.binding(missing.clone(), true)),
            Some(Ok(place)) => arguments.push(Code { rust: format!("&mut {}", place.rust), ..place }),
            None => {}
        }
        Some(self.bind(Code::call(&helper.name, arguments), helper.result, false).after(earlier))
    }

    fn branch(&mut self, depth: u32) -> Code {
        let condition = self.scalar("bool", 2);
        let counts = [self.rng.u8(1..3), self.rng.u8(..2)];
        let [then, otherwise] = counts.map(|count| self.block(count, depth, None));
        let rest = if counts[1] == 0 { String::new() } else { format!(" else {}", otherwise.rust) };
        let rust = format!("if {} {}{rest};", condition.rust, then.rust);
        Code { rust, tree: json!(["if", condition.tree, then.tree, otherwise.tree]) }
    }

    pub(super) fn exit(&mut self) -> Option<Code> {
        let result = self.result.clone()?;
        let value = self.value(&result, 2);
        let condition = Code::binary("bool", self.scalar("bool", 2), "&&", self.rarely());
        let leave = Code { rust: format!("return {};", value.rust), tree: json!(["return", value.tree]) };
        Some(Code::only_if(condition, leave))
    }

    fn assertion(&mut self) -> Code {
        let spared = Code::unary("bool", "!", self.rarely());
        let condition = Code::binary("bool", spared, "||", self.scalar("bool", 2));
        let message = self.item("check");
        Code {
            rust: format!("assert!({}, \"{message}\");", condition.rust),
            tree: json!(["assert", condition.tree, message]),
        }
    }

    /// A condition that holds in some rows, or in some iterations.
    pub(super) fn rarely(&mut self) -> Code {
        Code::binary("usize", self.counter().below(3), "==", Code::integer("usize", 2))
    }

    /// A loop that is short, long, as long as a table, or bounded by the row.
    fn repetition(&mut self, depth: u32) -> Code {
        let tables: Vec<Local> =
            self.locals.iter().filter(|local| matches!(local.ty, Type::Table(_))).cloned().collect();
        let table = (!tables.is_empty()).then(|| self.pick(&tables).code);
        let mut ty = self.pick(&INTEGERS);
        let mut start = Code::integer(ty, self.rng.i128(if ty.starts_with('i') { -1 } else { 0 }..2));
        let end = match (self.rng.u8(..10), table) {
            (0..2, _) => Code::integer(ty, self.rng.i128(0..4)),
            (2..4, _) if self.loops == 0 => Code::integer(ty, self.rng.i128(18..21)),
            (4..6, Some(table)) => {
                ty = "usize";
                start = Code::integer(ty, self.rng.i128(0..2));
                table.len()
            }
            (6, _) => {
                start = self.counter().below(3).cast(ty);
                Code::integer(ty, 3)
            }
            _ => self.counter().below(5).cast(ty),
        };
        let range = Range { start, end, inclusive: self.chance(20), reversed: self.chance(20) };
        let count = self.rng.u8(1..4);
        let name = self.declare(Type::Scalar(ty), false);
        self.loops += 1;
        // A loop that used up the fuel before its body would be empty of work.
        self.fuel = self.fuel.max(24 / self.loops as i32);
        let written = self.counted_loop(&name, range, |writer| writer.block(count, depth, None));
        self.loops -= 1;
        self.locals.pop();
        written
    }
}
