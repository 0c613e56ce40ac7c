//! Random statements and blocks.

use serde_json::json;

use crate::types::{FLOATS, INTEGERS, Type};
use crate::{Code, Helper, Local, Writer};

impl Writer {
    /// The body of a function: statements while the fuel lasts, and a value that most of their work goes into.
    pub(super) fn body(&mut self, result: &Type) -> Code {
        let (outer, float) = (self.locals.len(), Type::Scalar(self.float_type()));
        let mut statements = vec![self.binding(float, true)];
        while self.fuel > 0 {
            statements.push(self.statement(3));
        }
        statements.push(self.build(result, &mut |writer, ty| writer.summary(ty, outer)));
        self.locals.truncate(outer);
        Code::block(statements)
    }

    /// A number made from the locals from position `first` on.
    fn summary(&mut self, ty: &'static str, first: usize) -> Code {
        let mut total = self.scalar(ty, 0);
        if !FLOATS.contains(&ty) {
            return total;
        }
        for position in first..self.locals.len() {
            let Local { code, ty: whole, .. } = self.locals[position].clone();
            let Some(part) = FLOATS.iter().chain(&INTEGERS).find(|part| whole.holds(&Type::Scalar(part))) else {
                continue;
            };
            let number = self.part(code, &whole, &Type::Scalar(part));
            let number = if FLOATS.contains(part) { number } else { number.below(7) };
            let number = if *part == ty { number } else { number.cast(ty) };
            total = Code::binary(ty, total, self.pick(&["+", "+", "-", "*"]), number);
        }
        total
    }

    /// `count` statements, then a value if `result` asks for one.
    pub(super) fn block(&mut self, count: u8, depth: u32, result: Option<&Type>) -> Code {
        let outer = self.locals.len();
        let mut statements: Vec<Code> = (0..count).map(|_| self.statement(depth)).collect();
        statements.extend(result.map(|ty| self.value(ty, 2)));
        self.locals.truncate(outer);
        Code::block(statements)
    }

    fn statement(&mut self, depth: u32) -> Code {
        self.spend(1);
        let nests = depth > 0 && self.fuel > 0;
        let inside = self.loops > 0 || depth < 3;
        let drawn = match self.rng.u8(..100) {
            0..22 if nests && self.features.loops => Some(self.repetition(depth - 1)),
            22..34 if nests => Some(self.branch(depth - 1)),
            34..37 if nests => {
                let choice = self.selection(&mut |writer| writer.block(1, depth - 1, None));
                Some(Code { rust: format!("{};", choice.rust), ..choice })
            }
            37..44 => self.exit(),
            44..50 if self.features.checks => Some(self.assertion()),
            50..55 => self.swap(),
            55..65 => self.update(),
            65..80 => self.assignment(),
            _ if inside && self.chance(80) => self.assignment(),
            _ => None,
        };
        drawn.unwrap_or_else(|| {
            let (ty, mutable) = (self.value_type(), self.chance(70));
            self.binding(ty, mutable)
        })
    }

    fn binding(&mut self, ty: Type, mutable: bool) -> Code {
        let value = self.value(&ty, 3);
        self.bind(value, ty, mutable)
    }

    fn bind(&mut self, value: Code, ty: Type, mutable: bool) -> Code {
        let name = self.declare(ty, mutable);
        let rust = format!("let {}{name} = {};", if mutable { "mut " } else { "" }, value.rust);
        Code { rust, tree: json!(["let", name, value.tree]) }
    }

    /// The type of a mutable local or of an element of one, if there is any.
    fn mutable_type(&mut self) -> Option<Type> {
        let types: Vec<Type> = self.locals.iter().filter(|local| local.mutable).map(|local| local.ty.clone()).collect();
        let mut ty = (!types.is_empty()).then(|| self.pick(&types))?;
        while self.chance(80) {
            ty = match ty {
                Type::Array(element, _) => *element,
                Type::Tuple(parts) | Type::Struct(_, parts) => self.pick(&parts),
                _ => break,
            };
        }
        Some(ty)
    }

    fn assignment(&mut self) -> Option<Code> {
        let ty = self.mutable_type()?;
        let (place, mut value) = (self.place(&ty, true)?, self.value(&ty, 2));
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
        let rust = format!("{} {operator}= {};", place.rust, value.rust);
        Some(Code { rust, tree: json!(["assign", name, operator, place.tree, value.tree]) })
    }

    fn swap(&mut self) -> Option<Code> {
        let ty = self.mutable_type()?;
        let (a, b) = (self.place(&ty, true)?, self.place(&ty, true)?);
        let other = if self.rng.bool() { a.clone() } else { self.value(&ty, 1) };
        let rust = format!("({}, {}) = ({}, {});", a.rust, b.rust, b.rust, other.rust);
        Some(Code { rust, tree: json!(["unpack", [a.tree, b.tree], [b.tree, other.tree]]) })
    }

    /// A call of any helper, with or without a `&mut` parameter.
    fn update(&mut self) -> Option<Code> {
        let helpers: Vec<Helper> = self.helpers.clone();
        let helper = (!helpers.is_empty() && self.fuel > 0).then(|| self.pick(&helpers))?;
        let place = helper.updated.as_ref().map(|ty| self.place(ty, true).ok_or(ty));
        let mut arguments = self.arguments(&helper);
        match place {
            Some(Err(missing)) => return Some(self.binding(missing.clone(), true)),
            Some(Ok(place)) => arguments.push(Code { rust: format!("&mut {}", place.rust), ..place }),
            None => {}
        }
        Some(self.bind(Code::call(&helper.name, arguments), helper.result, false))
    }

    fn branch(&mut self, depth: u32) -> Code {
        let (condition, counts) = (self.scalar("bool", 2), [self.rng.u8(1..3), self.rng.u8(..2)]);
        let [then, otherwise] = counts.map(|count| self.block(count, depth, None));
        let rest = if counts[1] == 0 { String::new() } else { format!(" else {}", otherwise.rust) };
        let rust = format!("if {} {}{rest};", condition.rust, then.rust);
        Code { rust, tree: json!(["if", condition.tree, then.tree, otherwise.tree]) }
    }

    fn exit(&mut self) -> Option<Code> {
        let result = self.result.clone()?;
        let (condition, value) = (self.scalar("bool", 2), self.value(&result, 2));
        let condition = Code::binary("bool", condition, "&&", self.rarely());
        let rust = format!("if {} {{ return {}; }};", condition.rust, value.rust);
        Some(Code { rust, tree: json!(["if", condition.tree, ["return", value.tree], ["block", []]]) })
    }

    fn assertion(&mut self) -> Code {
        let spared = Code::unary("bool", "!", self.rarely());
        let (condition, message) = (Code::binary("bool", spared, "||", self.scalar("bool", 2)), self.item("check"));
        Code {
            rust: format!("assert!({}, \"{message}\");", condition.rust),
            tree: json!(["assert", condition.tree, message]),
        }
    }

    /// A condition that holds in some rows, or in some iterations.
    fn rarely(&mut self) -> Code {
        Code::binary("usize", self.counter().below(3), "==", Code::integer("usize", 2))
    }

    /// A loop that is short, long, as long as a table, or bounded by the row.
    fn repetition(&mut self, depth: u32) -> Code {
        let table = self.locals.iter().find(|local| matches!(local.ty, Type::Table(_))).map(|local| local.code.clone());
        let mut ty = self.pick(&INTEGERS);
        let mut start = Code::integer(ty, self.rng.i128(if ty.starts_with('i') { -1 } else { 0 }..2));
        let end = match (self.rng.u8(..10), table) {
            (0..2, _) => Code::integer(ty, self.rng.i128(0..4)),
            (2..4, _) if self.loops == 0 => Code::integer(ty, self.rng.i128(18..21)),
            (4..6, Some(table)) => {
                (ty, start) = ("usize", Code::integer("usize", self.rng.i128(0..2)));
                table.len()
            }
            (6, _) => {
                start = self.counter().below(3).cast(ty);
                Code::integer(ty, 3)
            }
            _ => self.counter().below(5).cast(ty),
        };
        let (inclusive, reversed, count) = (self.chance(20), self.chance(20), self.rng.u8(1..4));
        let name = self.declare(Type::Scalar(ty), false);
        self.loops += 1;
        // A loop that used up the fuel before its body would be empty of work.
        self.fuel = self.fuel.max(24 / self.loops as i32);
        let body = self.block(count, depth, None);
        self.loops -= 1;
        self.locals.pop();
        let range = format!("{}..{}{}", start.rust, if inclusive { "=" } else { "" }, end.rust);
        let range = if reversed { format!("({range}).rev()") } else { range };
        let tree = json!(["for", name, start.tree, end.tree, inclusive, reversed, body.tree]);
        Code { rust: format!("for {name} in {range} {};", body.rust), tree }
    }
}
