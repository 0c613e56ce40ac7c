//! Random floating-point arithmetic, with every builtin.

use serde_json::json;

use crate::types::{HALVES, INTEGERS};
use crate::{Code, Feature, Writer};

/// Where a function's argument should lie for it to have an ordinary value.
#[derive(Clone, Copy)]
enum Domain {
    Any,
    Positive,
    Small,
}

/// Methods whose bits Rust defines.
const EXACT: [(&str, Domain); 9] = [
    ("abs", Domain::Any),
    ("abs", Domain::Any),
    ("signum", Domain::Any),
    ("sqrt", Domain::Positive),
    ("sqrt", Domain::Positive),
    ("recip", Domain::Positive),
    ("floor", Domain::Any),
    ("ceil", Domain::Any),
    ("round", Domain::Any),
];

const ROUNDED: [(&str, Domain); 15] = [
    ("cbrt", Domain::Positive),
    ("exp", Domain::Small),
    ("exp2", Domain::Small),
    ("exp_m1", Domain::Small),
    ("ln", Domain::Positive),
    ("ln_1p", Domain::Positive),
    ("log2", Domain::Positive),
    ("log10", Domain::Positive),
    ("sin", Domain::Any),
    ("cos", Domain::Any),
    ("tan", Domain::Any),
    ("atan", Domain::Any),
    ("sinh", Domain::Small),
    ("cosh", Domain::Small),
    ("tanh", Domain::Any),
];

const FREE: [(&str, Domain); 9] = [
    ("erf", Domain::Any),
    ("erfc", Domain::Any),
    ("erfcx", Domain::Small),
    ("ndtr", Domain::Any),
    ("log_ndtr", Domain::Any),
    ("ln_gamma", Domain::Positive),
    ("digamma", Domain::Positive),
    ("sigmoid", Domain::Any),
    ("softplus", Domain::Any),
];

impl Writer {
    pub(super) fn float(&mut self, ty: &'static str, depth: u32) -> Code {
        if self.has(Feature::Idioms) && self.loops < 2 && self.chance(20) {
            self.spend(2);
            let chain = self.chance(70).then(|| self.consumed_chain(ty)).flatten();
            return chain.unwrap_or_else(|| self.closure_calls(ty, depth));
        }
        if self.has(Feature::Solvers) && !self.bars_solvers && self.loops < 2 && self.chance(8) {
            return self.solved(depth).cast(ty);
        }
        let rounded = !self.choices.exact;
        match self.rng.u8(..100) {
            0..8 => self.within(ty, Domain::Positive, depth, |writer, divisor| {
                Code::binary(ty, writer.scalar(ty, depth), "/", divisor)
            }),
            8..11 => Code::unary(ty, "-", self.scalar(ty, depth)),
            11..14 => Code::method(ty, "mul_add", (0..3).map(|_| self.scalar(ty, depth)).collect()),
            14..22 => self.bounded(ty, depth),
            22..29 => self.conversion(ty, depth),
            29..37 => self.builtin(ty, &EXACT, Code::method, depth),
            37..42 => self.builtin(ty, &FREE, Code::function, depth),
            42..43 => {
                let [a, b] = [self.scalar(ty, depth), self.scalar(ty, depth)];
                self.relative_of_two(ty, &a, &b).unwrap_or_else(|| Code::function(ty, "log_add_exp", vec![a, b]))
            }
            43..44 => self.within(ty, Domain::Positive, depth, |writer, y| {
                let x = writer.scalar(ty, depth);
                writer.relative_of_two(ty, &x, &y).unwrap_or_else(|| Code::function(ty, "xlogy", vec![x, y]))
            }),
            44..58 if rounded => self.builtin(ty, &ROUNDED, Code::method, depth),
            58..61 if rounded => {
                let name = self.pick(&["atan2", "hypot"]);
                let [a, b] = [self.scalar(ty, depth), self.scalar(ty, depth)];
                self.relative_of_two(ty, &a, &b).unwrap_or_else(|| Code::method(ty, name, vec![a, b]))
            }
            61..63 if rounded => {
                let fixed = Code::integer("i32", self.rng.i128(-2..6));
                let exponent = if self.chance(25) { self.counter().below(4).cast("i32") } else { fixed };
                Code::method(ty, "powi", vec![self.scalar(ty, depth), exponent])
            }
            63..65 if rounded => self.within(ty, Domain::Positive, depth, |writer, x| {
                Code::method(ty, "powf", vec![x, writer.scalar(ty, 0)])
            }),
            _ => Code::binary(ty, self.scalar(ty, depth), self.pick(&["+", "-", "*", "*"]), self.scalar(ty, depth)),
        }
    }

    fn builtin(
        &mut self,
        ty: &'static str,
        functions: &[(&str, Domain)],
        spell: fn(&str, &str, Vec<Code>) -> Code,
        depth: u32,
    ) -> Code {
        let (name, domain) = self.pick(functions);
        self.spend(1);
        self.within(ty, domain, depth, |writer, argument| {
            writer.relative(ty, &argument).unwrap_or_else(|| spell(ty, name, vec![argument]))
        })
    }

    /// Applies something to an argument that is mostly kept in its domain: by arithmetic, or by a branch whose other
    /// side then computes an infinity or NaN.
    fn within(
        &mut self,
        ty: &'static str,
        domain: Domain,
        depth: u32,
        apply: impl FnOnce(&mut Self, Code) -> Code,
    ) -> Code {
        let number = |value| Code::float(ty, value);
        let way = self.rng.u8(..100);
        if matches!(domain, Domain::Positive) && way < 40 {
            let argument = self.scalar(ty, 0);
            let inside = Code::binary(ty, argument.clone(), ">", number(0.0));
            return Code::choice(inside, apply(self, argument), self.scalar(ty, depth));
        }
        let any = self.scalar(ty, depth);
        let argument = match domain {
            Domain::Positive if way < 50 => Code::method(ty, "max", vec![any, number(0.25)]),
            Domain::Positive if way < 96 => Code::binary(ty, Code::method(ty, "abs", vec![any]), "+", number(0.5)),
            Domain::Small if way < 60 => Code::method(ty, "clamp", vec![any, number(-3.0), number(3.0)]),
            _ => any,
        };
        apply(self, argument)
    }

    /// Rust leaves open which of two zeros `min` and `max` give, and the sign of a NaN; exact programs hide both.
    fn bounded(&mut self, ty: &'static str, depth: u32) -> Code {
        let name = self.pick(&["min", "max", "min", "max", "clamp", "copysign"]);
        let a = self.scalar(ty, depth);
        let mut b = if self.chance(30) { Code::float(ty, 0.0) } else { self.scalar(ty, depth) };
        if name == "clamp" {
            let high = if self.choices.checks { self.scalar(ty, 0) } else { Code::float(ty, 2.0) };
            return Code::method(ty, name, vec![a, Code::float(ty, -2.0), high]);
        }
        if self.choices.exact && name == "copysign" {
            b = Code::method(ty, "max", vec![b, Code::float(ty, -1.0)]);
        }
        let result = Code::method(ty, name, vec![a, b]);
        if self.choices.exact { Code::binary(ty, result, "+", Code::float(ty, 0.0)) } else { result }
    }

    fn conversion(&mut self, ty: &'static str, depth: u32) -> Code {
        match self.rng.u8(..10) {
            0 => {
                let from = self.pick(&INTEGERS);
                self.scalar(from, depth).cast(ty)
            }
            1 => self.scalar("bool", depth).cast("u8").cast(ty),
            2..5 if self.choices.narrow => {
                let from = self.pick(&HALVES);
                let half = self.scalar(from, depth);
                Code { rust: format!("{}.to_{ty}()", half.rust), tree: json!(["cast", ty, half.tree]) }
            }
            5..9 if self.choices.narrow => self.scalar(if ty == "f32" { "f64" } else { "f32" }, depth).cast(ty),
            _ => self.counter().below(5).cast(ty),
        }
    }
}
