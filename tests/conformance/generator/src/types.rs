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
    /// `&[T]`, or as a helper's last parameter `&mut [T]`.
    Table(Box<Type>),
    /// A local `Vec`.
    Vec(Box<Type>),
    /// An enum of this name that may hold a float, or without a name an `Option`.
    Optional {
        float: &'static str,
        name: Option<String>,
    },
    /// The `Vec` that records are pushed to.
    Records(Box<Type>),
}

/// An array of more elements than this is long, and the generator keeps it in memory.
const LONGEST_SHORT: usize = 32;
/// The most entries that the tests give a table or a slice.
const LONGEST_TABLE: usize = 4;

impl Type {
    pub fn unit() -> Type {
        Type::Tuple(Vec::new())
    }

    pub fn array(element: Type, length: usize) -> Type {
        Type::Array(Box::new(element), length)
    }

    pub fn table(entry: Type) -> Type {
        Type::Table(Box::new(entry))
    }

    pub fn vec(element: Type) -> Type {
        Type::Vec(Box::new(element))
    }

    /// The type of what an index gives.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Array(element, _) | Type::Table(element) | Type::Vec(element) => Some(element),
            _ => None,
        }
    }

    /// Whether its length is known only at run time.
    pub fn is_unsized(&self) -> bool {
        matches!(self, Type::Table(_) | Type::Vec(_))
    }

    /// Whether it takes a loop to change or to use all of it.
    pub fn is_swept(&self) -> bool {
        self.is_long() || self.is_unsized()
    }

    pub fn is_long(&self) -> bool {
        matches!(self, Type::Array(_, length) if *length > LONGEST_SHORT)
    }

    /// Whether it is an array of `f32` or `f64`, or of such arrays.
    pub fn is_array_of_floats(&self) -> bool {
        let Type::Array(element, _) = self else { return false };
        FLOATS.iter().any(|&float| **element == Type::Scalar(float)) || element.is_array_of_floats()
    }

    /// How many numbers in it can be differentiated by, at most.
    pub fn floats(&self) -> usize {
        match self {
            Type::Scalar(name) => usize::from(name.contains('f')),
            Type::Array(element, length) => length * element.floats(),
            Type::Tuple(parts) | Type::Struct(_, parts) => parts.iter().map(Type::floats).sum(),
            Type::Table(entry) => LONGEST_TABLE * entry.floats(),
            Type::Vec(_) | Type::Optional { .. } | Type::Records(_) => 0,
        }
    }

    /// Whether it is `wanted`, or has a part that is.
    pub fn holds(&self, wanted: &Type) -> bool {
        self == wanted
            || match self {
                Type::Scalar(_) | Type::Records(_) => false,
                Type::Optional { float, .. } => *wanted == Type::Scalar(float),
                Type::Array(element, _) | Type::Table(element) | Type::Vec(element) => element.holds(wanted),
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
            Type::Table(entry) | Type::Vec(entry) => json!(["table", entry.tree()]),
            Type::Optional { .. } => unreachable!("it is only ever a local"),
            Type::Records(record) => json!(["records", record.tree()]),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(name) => f.write_str(name),
            Type::Array(element, length) => write!(f, "[{element}; {length}]"),
            Type::Tuple(parts) => write!(f, "({})", parts.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")),
            Type::Struct(name, _) | Type::Optional { name: Some(name), .. } => f.write_str(name),
            Type::Optional { float, name: None } => write!(f, "Option<{float}>"),
            Type::Table(entry) => write!(f, "&[{entry}]"),
            Type::Vec(element) | Type::Records(element) => write!(f, "Vec<{element}>"),
        }
    }
}

impl Writer {
    /// The type of a local, or of a helper's parameter or result.
    pub(super) fn local_type(&mut self) -> Type {
        match (self.vec.clone(), self.optional.clone()) {
            (Some(vec), _) if self.chance(25) => vec,
            (_, Some(optional)) if self.chance(20) => optional,
            _ => self.value_type(),
        }
    }

    /// The element type of the program's `Vec`s, which is often that of its tables too.
    pub(super) fn vec_element_type(&mut self) -> Type {
        match self.vec.clone() {
            Some(Type::Vec(element)) if self.chance(70) => *element,
            _ if self.chance(60) => Type::Scalar(self.float_type()),
            _ => self.entry_type(),
        }
    }

    /// The type of a program's parameter.
    pub(super) fn value_type(&mut self) -> Type {
        match self.long_array.clone() {
            Some(long) if self.chance(15) => long,
            _ => self.short_type(),
        }
    }

    pub(super) fn long_array_type(&mut self) -> Type {
        let element = if self.chance(60) { Type::Scalar(self.float_type()) } else { self.entry_type() };
        Type::array(element, LONGEST_SHORT + self.rng.usize(1..9))
    }

    /// The type of a value that holds no long array.
    pub(super) fn short_type(&mut self) -> Type {
        match self.rng.u8(..100) {
            0..15 => Type::array(self.entry_type(), self.rng.usize(1..4)),
            15..25 => self.pair_type(),
            25..30 if self.choices.narrow => Type::Scalar(self.pick(&HALVES)),
            _ => Type::Scalar(self.scalar_type()),
        }
    }

    /// The type of an element of an array or a table.
    pub(super) fn entry_type(&mut self) -> Type {
        match self.rng.u8(..100) {
            0..15 => Type::array(Type::Scalar(self.scalar_type()), 2),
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

    pub(super) fn pair_type(&mut self) -> Type {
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

    /// A value of any type but a table, written out number by number. A long array repeats one element.
    pub(super) fn build(&mut self, ty: &Type, number: &mut dyn FnMut(&mut Self, &'static str) -> Code) -> Code {
        let types = match ty {
            Type::Scalar(name) => return number(self, name),
            Type::Array(element, length) if ty.is_long() => return self.build(element, number).repeated(*length),
            Type::Array(element, length) => vec![(**element).clone(); *length],
            Type::Tuple(parts) | Type::Struct(_, parts) => parts.clone(),
            Type::Vec(element) => return self.new_vec(element, number),
            Type::Optional { float, name } => {
                let held = number(self, float);
                return self.optional(float, name.as_deref(), held);
            }
            Type::Table(_) | Type::Records(_) => unreachable!("it is only ever an argument"),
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
