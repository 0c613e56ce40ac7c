//! How functions behave at zeros and infinities, which their rules do not tell.
//!
//! A builtin need not be listed. It is then [`Kind::Unknown`], as a user's function is, which only costs a guard.

use crate::graph::{Graph, Id};

/// A call of a function with rules.
pub struct Call {
    pub kind: Kind,
    /// One node for each number among the arguments.
    pub arguments: Vec<Id>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It is one of its arguments, and its slope by any other is an exact zero.
    Choice,
    /// It and its slopes are finite everywhere.
    Bounded,
    /// Its slopes are finite everywhere, and it is infinite only where an argument is.
    BoundedSlopes,
    /// Its slopes are finite wherever it is.
    Regular,
    /// It is regular, not finite where its argument is not, and finite at positive numbers.
    Unbounded,
    /// It is regular: 0 at −∞, and +∞ at +∞.
    Exponential,
    /// It is regular: −∞ at 0, and +∞ at +∞.
    Logarithm,
    /// A power with this exponent.
    FixedPower(f64),
    /// A power whose exponent is the second argument.
    Power,
    /// A derivative of such a power.
    PowerSlope,
    /// It has an infinite slope at some point where it is finite.
    Steep,
    /// `x * ln(y)`.
    ScaledLogarithm,
    /// The angle of a point.
    Angle,
    Unknown,
}

impl Call {
    pub fn of(graph: &Graph, id: Id) -> Option<Call> {
        let rule = graph.rules.get(&id)?;
        let arguments: Vec<Id> = rule.slopes.iter().map(|slope| slope.source).collect();
        let exponent = arguments.get(1).and_then(|&second| graph.as_constant(second)).map(|number| number.to_f64());
        let kind = match rule.builtin_family() {
            Some(name) => Kind::of_builtin(name, exponent),
            // No function has this rule. It is how a solver gives a number the derivatives of an equal one.
            None if rule.parameters.is_empty() && arguments.len() == 1 => Kind::Choice,
            None => Kind::Unknown,
        };
        Some(Call { kind, arguments })
    }
}

impl Kind {
    fn of_builtin(name: &str, exponent: Option<f64>) -> Kind {
        match (name, exponent) {
            ("min" | "max" | "clamp", _) => Kind::Choice,
            ("ndtr" | "erf" | "erfc" | "sigmoid" | "tanh" | "atan" | "signum", _) => Kind::Bounded,
            ("softplus" | "log_add_exp" | "log_odds" | "copysign" | "floor" | "ceil" | "round" | "trunc", _) => {
                Kind::BoundedSlopes
            }
            ("powi" | "powf", Some(exponent)) => Kind::FixedPower(exponent),
            ("exp_m1" | "times_exp2" | "log_ndtr" | "erfcx" | "powi" | "monomial", _) => Kind::Regular,
            ("ln_1p" | "sinh" | "cosh" | "sin" | "cos" | "tan" | "ln_gamma" | "digamma", _) => Kind::Unbounded,
            ("exp" | "exp2", _) => Kind::Exponential,
            ("ln" | "log2" | "log10", _) => Kind::Logarithm,
            ("powf", _) => Kind::Power,
            ("powf_partial", _) => Kind::PowerSlope,
            ("cbrt" | "asin" | "acos" | "acosh", _) => Kind::Steep,
            ("xlogy", _) => Kind::ScaledLogarithm,
            ("atan2", _) => Kind::Angle,
            _ => Kind::Unknown,
        }
    }

    /// Whether it is never finite where its first argument is not.
    pub fn is_unbounded(self) -> bool {
        match self {
            Kind::FixedPower(exponent) => exponent > 0.0,
            _ => matches!(self, Kind::Unbounded | Kind::Logarithm),
        }
    }

    /// Whether it is a power that may have an infinite derivative at a base of 0, where it is finite.
    pub fn is_fractional_power(self) -> bool {
        match self {
            Kind::FixedPower(exponent) => exponent.fract() != 0.0,
            _ => matches!(self, Kind::Power | Kind::PowerSlope),
        }
    }

    /// Whether any of its slopes may be infinite or NaN at any point.
    pub fn is_irregular(self) -> bool {
        matches!(self, Kind::Steep | Kind::ScaledLogarithm | Kind::Angle | Kind::Unknown)
    }
}
