//! Each form of expression, as Rust and as a tree.

use serde_json::{Value, json};

use crate::types::Type;

/// An expression or statement. The text of an expression binds tighter than any operator.
#[derive(Clone)]
pub struct Code {
    pub rust: String,
    pub tree: Value,
}

/// What a `for` loop counts through.
pub struct Range {
    pub start: Code,
    pub end: Code,
    pub inclusive: bool,
    pub reversed: bool,
}

impl Range {
    pub fn upward(start: Code, end: Code) -> Range {
        Range { start, end, inclusive: false, reversed: false }
    }
}

impl Code {
    pub fn local(name: &str) -> Code {
        Code { rust: name.into(), tree: json!(["local", name]) }
    }

    /// What a parameter that is a reference points to.
    pub fn referent(name: &str) -> Code {
        Code { rust: format!("(*{name})"), ..Code::local(name) }
    }

    pub fn float(ty: &str, value: f64) -> Code {
        let rounded = if ty == "f32" { f64::from(value as f32) } else { value };
        Code { rust: format!("({value:?}{ty})"), tree: json!(["float", rounded]) }
    }

    pub fn integer(ty: &str, value: i128) -> Code {
        Code { rust: format!("({value}{ty})"), tree: json!(["integer", value.to_string()]) }
    }

    /// An operator on operands of type `ty`.
    pub fn binary(ty: &str, a: Code, operator: &str, b: Code) -> Code {
        let rust = format!("({} {operator} {})", a.rust, b.rust);
        Code { rust, tree: json!(["apply", ty, operator, [a.tree, b.tree]]) }
    }

    pub fn unary(ty: &str, operator: &str, a: Code) -> Code {
        let name = if operator == "-" { "neg" } else { "not" };
        Code { rust: format!("({operator}{})", a.rust), tree: json!(["apply", ty, name, [a.tree]]) }
    }

    pub fn method(ty: &str, name: &str, operands: Vec<Code>) -> Code {
        let (texts, trees) = Code::unzip(operands);
        Code {
            rust: format!("{}.{name}({})", texts[0], texts[1..].join(", ")),
            tree: json!(["apply", ty, name, trees]),
        }
    }

    /// A free function of the prelude.
    pub fn function(ty: &str, name: &str, operands: Vec<Code>) -> Code {
        let (texts, trees) = Code::unzip(operands);
        Code { rust: format!("{name}({})", texts.join(", ")), tree: json!(["apply", ty, name, trees]) }
    }

    pub fn call(name: &str, arguments: Vec<Code>) -> Code {
        let (texts, trees) = Code::unzip(arguments);
        Code { rust: format!("{name}({})", texts.join(", ")), tree: json!(["call", name, trees]) }
    }

    /// A call of this closure.
    pub fn invoke(self, argument: Code) -> Code {
        Code { rust: format!("{}({})", self.rust, argument.rust), tree: json!(["invoke", self.tree, argument.tree]) }
    }

    pub fn cast(self, to: &str) -> Code {
        Code { rust: format!("({} as {to})", self.rust), tree: json!(["cast", to, self.tree]) }
    }

    /// An integer as a `usize` below `limit`.
    pub fn below(self, limit: usize) -> Code {
        Code::binary("usize", self.cast("usize"), "%", Code::integer("usize", limit as i128))
    }

    pub fn len(self) -> Code {
        Code { rust: format!("{}.len()", self.rust), tree: json!(["len", self.tree]) }
    }

    pub fn index(self, index: Code) -> Code {
        Code { rust: format!("{}[{}]", self.rust, index.rust), tree: json!(["part", self.tree, index.tree]) }
    }

    pub fn field(self, name: &str, position: usize) -> Code {
        Code { rust: format!("{}.{name}", self.rust), tree: json!(["part", self.tree, ["exact", position]]) }
    }

    pub fn choice(condition: Code, a: Code, b: Code) -> Code {
        let rust = format!("(if {} {{ {} }} else {{ {} }})", condition.rust, a.rust, b.rust);
        Code { rust, tree: json!(["if", condition.tree, a.tree, b.tree]) }
    }

    /// An array of `length` copies.
    pub fn repeated(self, length: usize) -> Code {
        Code { rust: format!("[{}; {length}]", self.rust), tree: json!(["repeat", self.tree, length]) }
    }

    /// A `Vec` of `length` copies.
    pub fn filled(self, length: Code) -> Code {
        Code { rust: format!("vec![{}; {}]", self.rust, length.rust), tree: json!(["filled", self.tree, length.tree]) }
    }

    /// The value at a place of this type, which stays there.
    pub fn copied(self, ty: &Type) -> Code {
        if matches!(ty, Type::Vec(_)) { Code { rust: format!("{}.clone()", self.rust), ..self } } else { self }
    }

    /// `place = value`, or with an `operator` on numbers of type `ty`, `place += value` and the like.
    pub fn assignment(ty: &str, place: Code, operator: &str, value: Code) -> Code {
        let rust = format!("{} {operator}= {};", place.rust, value.rust);
        Code { rust, tree: json!(["assign", ty, operator, place.tree, value.tree]) }
    }

    pub fn push(self, record: Code) -> Code {
        Code { rust: format!("{}.push({});", self.rust, record.rust), tree: json!(["push", self.tree, record.tree]) }
    }

    pub fn only_if(condition: Code, statement: Code) -> Code {
        let rust = format!("if {} {{ {} }};", condition.rust, statement.rust);
        Code { rust, tree: json!(["if", condition.tree, statement.tree, ["block", []]]) }
    }

    pub fn repetition(counter: &str, Range { start, end, inclusive, reversed }: Range, body: Code) -> Code {
        let range = format!("{}..{}{}", start.rust, if inclusive { "=" } else { "" }, end.rust);
        let range = if reversed { format!("({range}).rev()") } else { range };
        let tree = json!(["for", counter, start.tree, end.tree, inclusive, reversed, body.tree]);
        Code { rust: format!("for {counter} in {range} {};", body.rust), tree }
    }

    /// This statement, after some others in the same scope.
    pub fn after(self, mut earlier: Vec<Code>) -> Code {
        earlier.push(self);
        let (texts, trees) = Code::unzip(earlier);
        Code { rust: texts.join(" "), tree: json!(["block", trees]) }
    }

    pub fn block(statements: Vec<Code>) -> Code {
        let (texts, trees) = Code::unzip(statements);
        let lines: String = texts.join("\n").lines().map(|line| format!("    {line}\n")).collect();
        Code { rust: format!("{{\n{lines}}}"), tree: json!(["block", trees]) }
    }

    pub fn unzip(parts: Vec<Code>) -> (Vec<String>, Vec<Value>) {
        parts.into_iter().map(|part| (part.rust, part.tree)).unzip()
    }
}
