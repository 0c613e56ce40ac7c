//! How functions behave at zeros and infinities, which their rules do not tell.
//!
//! A builtin need not be listed. It is then [`Kind::Unknown`], as a user's function is, which only costs a guard.

use crate::graph::{Graph, Id};

/// A call of a function with rules.
pub struct Call {
    pub kind: Kind,
    pub growth: Growth,
    /// One node for each number among the arguments.
    pub arguments: Vec<Id>,
}

/// What a function and its slopes are at zeros and infinities.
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

/// How an operation becomes infinite where its operands are finite.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    /// Not at all, even where they are infinite.
    Bounded,
    /// Only by leaving the range of floats, as any product may.
    Polynomial,
    Exponential,
    /// Where a divisor or a base is 0. The exponential of such a pole overflows on the way to it.
    Reciprocal,
    /// In either of those two ways, by its exponent.
    Power,
    /// Where its argument is 0.
    Logarithm,
    /// At poles that are not known here.
    Unknown,
}

impl Call {
    pub fn of(graph: &Graph, id: Id) -> Option<Call> {
        let rule = graph.rules.get(&id)?;
        let arguments: Vec<Id> = rule.slopes.iter().map(|slope| slope.source).collect();
        let exponent = arguments.get(1).and_then(|&second| graph.as_constant(second)).map(|number| number.to_f64());
        let (kind, growth) = match rule.builtin_family() {
            Some(name) => of_builtin(name, exponent),
            // No function has this rule. It is how a solver gives a number the derivatives of an equal one.
            None if rule.parameters.is_empty() && arguments.len() == 1 => (Kind::Choice, Growth::Polynomial),
            None => (Kind::Unknown, Growth::Unknown),
        };
        Some(Call { kind, growth, arguments })
    }
}

fn of_builtin(name: &str, exponent: Option<f64>) -> (Kind, Growth) {
    match (name, exponent) {
        ("min" | "max" | "clamp", _) => (Kind::Choice, Growth::Polynomial),
        ("ndtr" | "erf" | "erfc" | "sigmoid" | "tanh" | "atan" | "signum", _) => (Kind::Bounded, Growth::Bounded),
        ("softplus" | "log_add_exp" | "log_odds" | "copysign" | "floor" | "ceil" | "round" | "trunc", _) => {
            (Kind::BoundedSlopes, Growth::Polynomial)
        }
        ("powi" | "powf", Some(exponent @ 0.0..)) => (Kind::FixedPower(exponent), Growth::Polynomial),
        ("powi" | "powf", Some(exponent)) => (Kind::FixedPower(exponent), Growth::Reciprocal),
        ("powi", None) => (Kind::Regular, Growth::Power),
        ("powf", None) => (Kind::Power, Growth::Power),
        ("powf_partial", _) => (Kind::PowerSlope, Growth::Unknown),
        ("exp" | "exp2", _) => (Kind::Exponential, Growth::Exponential),
        ("exp_m1" | "erfcx", _) => (Kind::Regular, Growth::Exponential),
        ("exprel", _) => (Kind::Unknown, Growth::Exponential),
        ("sinh" | "cosh", _) => (Kind::Unbounded, Growth::Exponential),
        ("ln" | "log2" | "log10", _) => (Kind::Logarithm, Growth::Logarithm),
        ("log_ndtr", _) => (Kind::Regular, Growth::Polynomial),
        ("times_exp2" | "monomial", _) => (Kind::Regular, Growth::Unknown),
        ("sin" | "cos", _) => (Kind::Unbounded, Growth::Bounded),
        ("ln_1p" | "tan" | "ln_gamma" | "digamma", _) => (Kind::Unbounded, Growth::Unknown),
        ("cbrt" | "acosh", _) => (Kind::Steep, Growth::Polynomial),
        ("asin" | "acos", _) => (Kind::Steep, Growth::Unknown),
        ("hypot" | "asinh", _) => (Kind::Unknown, Growth::Polynomial),
        ("xlogy", _) => (Kind::ScaledLogarithm, Growth::Unknown),
        ("atan2", _) => (Kind::Angle, Growth::Bounded),
        _ => (Kind::Unknown, Growth::Unknown),
    }
}

impl Kind {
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

    pub fn has_bounded_slopes(self) -> bool {
        matches!(self, Kind::Choice | Kind::Bounded | Kind::BoundedSlopes)
    }

    /// Whether its slopes are finite wherever it is, and it may be finite where its argument is not.
    pub fn is_regular(self) -> bool {
        matches!(self, Kind::Bounded | Kind::BoundedSlopes | Kind::Regular | Kind::Exponential)
    }

    /// Whether any of its slopes may be infinite or NaN at any point.
    pub fn is_irregular(self) -> bool {
        matches!(self, Kind::Steep | Kind::ScaledLogarithm | Kind::Angle | Kind::Unknown)
    }
}
