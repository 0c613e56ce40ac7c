//! The types of random programs, and their literals.

use std::fmt;

use serde_json::{Value, json};

use crate::{Code, Writer};

pub const FLOATS: [&str; 2] = ["f64", "f32"];
pub const HALVES: [&str; 2] = ["f16", "bf16"];
pub const INTEGERS: [&str; 6] = ["i32", "i64", "u8", "u32", "u64", "usize"];

#[derive(Clone, PartialEq)]
pub enum Type {
    Scalar(&'static str),
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
    Struct(String, Vec<Type>),
    Table(Box<Type>),
}

impl Type {
    /// How many numbers in it can be differentiated by.
    pub fn floats(&self) -> usize {
        match self {
            Type::Scalar(name) => usize::from(name.contains('f')),
            Type::Array(element, length) => length * element.floats(),
            Type::Tuple(parts) | Type::Struct(_, parts) => parts.iter().map(Type::floats).sum(),
            Type::Table(_) => 0,
        }
    }

    /// Whether it is `wanted`, or has a part that is.
    pub fn holds(&self, wanted: &Type) -> bool {
        self == wanted
            || match self {
                Type::Scalar(_) => false,
                Type::Array(element, _) | Type::Table(element) => element.holds(wanted),
                Type::Tuple(parts) | Type::Struct(_, parts) => parts.iter().any(|part| part.holds(wanted)),
            }
    }

    pub fn tree(&self) -> Value {
        match self {
            Type::Scalar(name) => json!(["scalar", name]),
            Type::Array(element, length) => json!(["array", element.tree(), length]),
            Type::Tuple(parts) | Type::Struct(_, parts) => {
                json!(["parts", parts.iter().map(Type::tree).collect::<Value>()])
            }
            Type::Table(entry) => json!(["table", entry.tree()]),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(name) => f.write_str(name),
            Type::Array(element, length) => write!(f, "[{element}; {length}]"),
            Type::Tuple(parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Type::Struct(name, _) => f.write_str(name),
            Type::Table(entry) => write!(f, "&[{entry}]"),
        }
    }
}

impl Writer {
    pub(super) fn value_type(&mut self) -> Type {
        match self.rng.u8(..100) {
            0..15 => Type::Array(Box::new(self.entry_type()), self.rng.usize(1..4)),
            15..25 => self.pair_type(),
            25..30 if self.features.narrow => Type::Scalar(self.pick(&HALVES)),
            _ => Type::Scalar(self.scalar_type()),
        }
    }

    /// The type of an element of an array or a table.
    pub(super) fn entry_type(&mut self) -> Type {
        match self.rng.u8(..100) {
            0..15 => Type::Array(Box::new(Type::Scalar(self.scalar_type())), 2),
            15..30 => self.pair_type(),
            _ => Type::Scalar(self.scalar_type()),
        }
    }

    pub(super) fn scalar_type(&mut self) -> &'static str {
        match self.rng.u8(..100) {
            0..18 => self.pick(&INTEGERS),
            18..25 => "bool",
            _ => self.float_type(),
        }
    }

    fn pair_type(&mut self) -> Type {
        let parts = vec![Type::Scalar(self.float_type()), Type::Scalar(self.scalar_type())];
        if self.rng.bool() {
            return Type::Tuple(parts);
        }
        let name = self.item("Pair");
        self.source +=
            &format!("#[derive(Clone, Copy)]\npub struct {name} {{ pub a: {}, pub b: {} }}\n", parts[0], parts[1]);
        self.structs.push(name.clone());
        Type::Struct(name, parts)
    }

    /// A value of any type but a table, written out number by number.
    pub(super) fn build(&mut self, ty: &Type, number: &mut dyn FnMut(&mut Self, &'static str) -> Code) -> Code {
        let types = match ty {
            Type::Scalar(name) => return number(self, name),
            Type::Array(element, length) => vec![(**element).clone(); *length],
            Type::Tuple(parts) | Type::Struct(_, parts) => parts.clone(),
            Type::Table(_) => unreachable!("a table is only ever an argument"),
        };
        let (texts, trees) = Code::unzip(types.iter().map(|part| self.build(part, number)).collect());
        let rust = match ty {
            Type::Struct(name, _) => format!("({name} {{ a: {}, b: {} }})", texts[0], texts[1]),
            Type::Tuple(_) => format!("({})", texts.join(", ")),
            _ => format!("[{}]", texts.join(", ")),
        };
        Code { rust, tree: json!(["list", trees]) }
    }

    pub(super) fn literal(&mut self, ty: &'static str) -> Code {
        if ty == "bool" {
            let value = self.rng.bool();
            return Code { rust: value.to_string(), tree: json!(["exact", value]) };
        }
        if FLOATS.contains(&ty) {
            let any = f64::from(self.rng.i32(-300..300)) / 100.0;
            let value = self.pick(&[0.0, 1.0, -1.0, 0.5, 2.0, any, any, any, any, any]);
            return Code::float(ty, value);
        }
        let bits = ty[1..].parse().unwrap_or(64);
        let (least, greatest): (i128, i128) =
            if ty.starts_with('i') { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let value = match self.rng.u8(..10) {
            0 => self.pick(&[least, greatest]),
            1 => self.rng.i128(least..=greatest),
            _ => self.rng.i128(least.max(-4)..9),
        };
        Code::integer(ty, value)
    }
}
