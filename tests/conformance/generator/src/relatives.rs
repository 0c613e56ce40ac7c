//! The less common builtins. Each takes the place of a common one, and brings its arguments into its own domain.

use crate::{Code, Writer};

/// How many in a hundred calls of one argument, and of two, are replaced.
const SHARE_OF_ONE: u8 = 30;
const SHARE_OF_TWO: u8 = 60;

impl Writer {
    /// Perhaps a function of one argument. Those whose bits Rust does not define come last.
    pub(super) fn relative(&mut self, ty: &'static str, x: &Code) -> Option<Code> {
        let function = |name, argument| Code::function(ty, name, vec![argument]);
        let method = |name, argument| Code::method(ty, name, vec![argument]);
        let x = x.clone();
        let code = match self.relatives.u8(..if self.choices.exact { 10 } else { 15 }) {
            0 => function("ndtri", between(ty, x, 0.05, 0.95)),
            1 => function("erfinv", between(ty, x, -0.9, 0.9)),
            2 => function("logit", between(ty, x, 0.05, 0.95)),
            3 => function("trigamma", above(ty, x, 0.5)),
            4 => function("exprel", between(ty, x, -3.0, 3.0)),
            5 => function("ln_1p_rel", between(ty, x, -0.75, 8.0)),
            6 => function("sinc", x),
            7 => function("log1m_exp", between(ty, x, -8.0, -0.125)),
            8 => method("trunc", x),
            9 => method("fract", x),
            10 => method("asin", between(ty, x, -0.9, 0.9)),
            11 => method("acos", between(ty, x, -0.9, 0.9)),
            12 => method("atanh", between(ty, x, -0.9, 0.9)),
            13 => method("acosh", above(ty, x, 1.25)),
            _ => method("asinh", x),
        };
        (self.relatives.u8(..100) < SHARE_OF_ONE).then_some(code)
    }

    /// The same for two arguments.
    pub(super) fn relative_of_two(&mut self, ty: &'static str, a: &Code, b: &Code) -> Option<Code> {
        let function = |name, a, b| Code::function(ty, name, vec![a, b]);
        let [a, b] = [a.clone(), b.clone()];
        let code = match self.relatives.u8(..if self.choices.exact { 6 } else { 7 }) {
            0 => function("ln_beta", above(ty, a, 0.5), above(ty, b, 0.5)),
            1 => function("ln_poch", above(ty, a, 1.5), between(ty, b, -1.0, 8.0)),
            2 => function("log_diff_exp", between(ty, a, 0.25, 8.0), between(ty, b, -8.0, 0.0)),
            3 => function("log_ndtr_diff", between(ty, a, -3.0, 0.0), between(ty, b, 0.25, 3.0)),
            4 => Code::binary(ty, a, "%", above(ty, b, 0.3)),
            5 => Code::method(ty, "rem_euclid", vec![a, above(ty, b, 0.3)]),
            _ => Code::method(ty, "log", vec![above(ty, a, 0.5), above(ty, b, 1.5)]),
        };
        (self.relatives.u8(..100) < SHARE_OF_TWO).then_some(code)
    }
}

fn between(ty: &str, x: Code, least: f64, greatest: f64) -> Code {
    Code::method(ty, "clamp", vec![x, Code::float(ty, least), Code::float(ty, greatest)])
}

fn above(ty: &str, x: Code, least: f64) -> Code {
    Code::binary(ty, Code::method(ty, "abs", vec![x]), "+", Code::float(ty, least))
}
