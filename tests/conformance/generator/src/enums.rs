//! Values that may hold a float: an `Option`, or an enum of the program's own with a method and an operator.
//!
//! In the tree, such a value is a `bool` and a float.

use serde_json::json;

use crate::types::Type;
use crate::{Code, Writer};

impl Writer {
    pub(super) fn optional_type(&mut self) -> Type {
        let float = self.float_type();
        if self.rng.bool() {
            return Type::Optional { float, name: None };
        }
        let name = self.item("Choice");
        self.source += &format!(
            "#[derive(Clone, Copy)]\n\
             enum {name} {{ Empty, Plain({float}), Halved {{ twice: {float} }} }}\n\
             impl {name} {{\n    \
                 fn unwrap_or(self, other: {float}) -> {float} {{\n        \
                     match self {{ Self::Empty => other, Self::Plain(x) => x, Self::Halved {{ twice }} => twice * 0.5 }}\n    \
                 }}\n\
             }}\n\
             impl std::ops::Neg for {name} {{\n    \
                 type Output = Self;\n    \
                 fn neg(self) -> Self {{ if let Self::Plain(x) = self {{ Self::Plain(-x) }} else {{ self }} }}\n\
             }}\n"
        );
        Type::Optional { float, name: Some(name) }
    }

    /// A value of that type, which in some rows holds `number`.
    pub(super) fn optional(&mut self, float: &'static str, name: Option<&str>, number: Code) -> Code {
        let (rust, tree) = match (name, self.rng.bool()) {
            (None, _) => (format!("Some({})", number.rust), number.tree),
            (Some(name), true) => (format!("(-{name}::Plain({}))", number.rust), Code::unary(float, "-", number).tree),
            (Some(name), false) => {
                let rust = format!("({name}::Halved {{ twice: {} }})", number.rust);
                (rust, Code::binary(float, number, "*", Code::float(float, 0.5)).tree)
            }
        };
        let full = Code { rust, tree: json!(["list", [["exact", true], tree]]) };
        let rust = name.map_or(format!("None::<{float}>"), |name| format!("{name}::Empty"));
        let empty = Code { rust, tree: json!(["list", [["exact", false], ["float", 0.0]]]) };
        Code::choice(self.scalar("bool", 1), full, empty)
    }

    /// The float that such a value holds, or else a literal.
    pub(super) fn unwrapped(&mut self, whole: Code, float: &'static str, is_option: bool) -> Code {
        let other = self.literal(float);
        let [value, otherwise] = [&whole.rust, &other.rust];
        let rust = match self.rng.u8(..4) {
            0 if is_option => format!("(match {value} {{ Some(held) => held, None => {otherwise} }})"),
            1 if is_option => format!("(if let Some(held) = {value} {{ held }} else {{ {otherwise} }})"),
            2 if is_option => format!("{value}.map_or({otherwise}, |held| held)"),
            _ => format!("{value}.unwrap_or({otherwise})"),
        };
        Code { rust, ..Code::choice(whole.clone().field("", 0), whole.field("", 1), other) }
    }
}
