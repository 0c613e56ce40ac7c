//! The methods and free functions that every declaration can use.

use crate::base::number::Scalar;

/// A method or a free function.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// How many arguments it takes, not counting a method's receiver.
    pub arity: usize,
}

const fn builtin(name: &'static str, arity: usize) -> Builtin {
    Builtin { name, arity }
}

/// Shorter names of functions often differ by one letter, as `exp_m1` and `exp_1` would.
const LONG_NAME: usize = 7;

/// Methods of `f32` and `f64`.
const FLOAT_METHODS: [Builtin; 42] = [
    builtin("abs", 0),
    builtin("signum", 0),
    builtin("sqrt", 0),
    builtin("cbrt", 0),
    builtin("recip", 0),
    builtin("powi", 1),
    builtin("powf", 1),
    builtin("exp", 0),
    builtin("exp2", 0),
    builtin("exp_m1", 0),
    builtin("ln", 0),
    builtin("ln_1p", 0),
    builtin("log2", 0),
    builtin("log10", 0),
    builtin("log", 1),
    builtin("sin", 0),
    builtin("cos", 0),
    builtin("sin_cos", 0),
    builtin("tan", 0),
    builtin("asin", 0),
    builtin("acos", 0),
    builtin("atan", 0),
    builtin("atan2", 1),
    builtin("sinh", 0),
    builtin("cosh", 0),
    builtin("tanh", 0),
    builtin("asinh", 0),
    builtin("acosh", 0),
    builtin("atanh", 0),
    builtin("hypot", 1),
    builtin("mul_add", 2),
    builtin("min", 1),
    builtin("max", 1),
    builtin("clamp", 2),
    builtin("floor", 0),
    builtin("ceil", 0),
    builtin("round", 0),
    builtin("trunc", 0),
    builtin("fract", 0),
    builtin("rem_euclid", 1),
    builtin("copysign", 1),
    builtin("to_bits", 0),
];

/// Methods of every floating-point type, halves included.
const STORAGE_METHODS: [Builtin; 4] =
    [builtin("is_nan", 0), builtin("is_finite", 0), builtin("to_f32", 0), builtin("to_f64", 0)];

const SIGNED_METHODS: [Builtin; 2] = [builtin("abs", 0), builtin("signum", 0)];

const INTEGER_METHODS: [Builtin; 7] = [
    builtin("min", 1),
    builtin("max", 1),
    builtin("clamp", 2),
    builtin("wrapping_add", 1),
    builtin("wrapping_sub", 1),
    builtin("wrapping_mul", 1),
    builtin("wrapping_neg", 0),
];

pub const FREE_FUNCTIONS: [Builtin; 23] = [
    builtin("erf", 1),
    builtin("erfc", 1),
    builtin("erfcx", 1),
    builtin("ndtr", 1),
    builtin("log_ndtr", 1),
    builtin("ln_gamma", 1),
    builtin("digamma", 1),
    builtin("sigmoid", 1),
    builtin("softplus", 1),
    builtin("log_add_exp", 2),
    builtin("xlogy", 2),
    builtin("ndtri", 1),
    builtin("erfinv", 1),
    builtin("logit", 1),
    builtin("trigamma", 1),
    builtin("ln_beta", 2),
    builtin("ln_poch", 2),
    builtin("exprel", 1),
    builtin("ln_1p_rel", 1),
    builtin("sinc", 1),
    builtin("log1m_exp", 1),
    builtin("log_diff_exp", 2),
    builtin("log_ndtr_diff", 2),
];

/// Generic functions of the math library. A call of one is checked against its signature, as a call of a helper is.
///
/// Where the library has `name_of_array` too, that is the one for a last argument that is an array.
pub const GENERIC_FUNCTIONS: [&str; 12] = [
    "find_root",
    "find_root_between",
    "integrate",
    "grad",
    "value_and_grad",
    "log_gammainc",
    "log_gammaincc",
    "log_betainc",
    "log_stdtr",
    "log_bessel_i",
    "log_bessel_k",
    "log_ndtr2",
];

/// The methods of a scalar type.
pub fn methods(ty: Scalar) -> impl Iterator<Item = Builtin> {
    let tables: [&[_]; 2] = match ty {
        Scalar::F32 | Scalar::F64 => [&FLOAT_METHODS, &STORAGE_METHODS],
        Scalar::F16 | Scalar::Bf16 => [&STORAGE_METHODS, &[]],
        Scalar::Bool => [&[], &[]],
        _ if ty.is_signed() => [&INTEGER_METHODS, &SIGNED_METHODS],
        _ => [&INTEGER_METHODS, &[]],
    };
    tables.into_iter().flatten().copied()
}

/// Whether `ty::name(..)` is a call that the checker knows by itself.
pub fn is_function_of(ty: Scalar, name: &str) -> bool {
    matches!(name, "from" | "of" | "from_f32" | "from_bits") || methods(ty).any(|method| method.name == name)
}

/// A method of `f64`.
pub fn method(name: &str) -> Option<Builtin> {
    methods(Scalar::F64).find(|known| known.name == name)
}

pub fn free_function(name: &str) -> Option<Builtin> {
    FREE_FUNCTIONS.into_iter().find(|known| known.name == name)
}

pub fn is_free_function(name: &str) -> bool {
    free_function(name).is_some() || GENERIC_FUNCTIONS.contains(&name)
}

/// The builtin that `name` is a slip of the fingers for. It has the same letters but for their order, their case or a
/// doubled one, or a long name has lost one from its middle. A name that is merely near, as `sech` is to `sinh`, is
/// likely to mean another function.
pub fn misspelled(name: &str) -> Option<Builtin> {
    let letters = |name: &str| {
        let mut letters: Vec<char> = name.to_lowercase().chars().filter(|&letter| letter != '_').collect();
        letters.dedup();
        letters.sort_unstable();
        letters
    };
    let wanted = letters(name);
    let has_lost_one = |full: &str| {
        full.len() >= LONG_NAME && (1..full.len() - 1).any(|lost| name == [&full[..lost], &full[lost + 1..]].concat())
    };
    methods(Scalar::F64)
        .chain(FREE_FUNCTIONS)
        .find(|builtin| letters(builtin.name) == wanted || has_lost_one(builtin.name))
}

/// How to write a call of the function `name`, which may also be what C, NumPy or R calls it. It is for help messages,
/// which put it between backticks.
pub fn spelling(name: &str) -> Option<String> {
    let ours = match name {
        "log" => "ln",
        "log1p" => "ln_1p",
        "expm1" => "exp_m1",
        "fabs" => "abs",
        "fma" => "mul_add",
        "fmax" | "maximum" => "max",
        "fmin" | "minimum" => "min",
        "clip" => "clamp",
        "isnan" => "is_nan",
        "isfinite" => "is_finite",
        "arcsin" => "asin",
        "arccos" => "acos",
        "arcsinh" => "asinh",
        "arccosh" => "acosh",
        "arctanh" => "atanh",
        "sincos" => "sin_cos",
        "arctan" => "atan",
        "arctan2" => "atan2",
        "lgamma" | "gammaln" | "loggamma" | "log_gamma" => "ln_gamma",
        "psi" => "digamma",
        "expit" | "logistic" | "plogis" | "inv_logit" => "sigmoid",
        "log1pexp" | "log1p_exp" => "softplus",
        "logaddexp" => "log_add_exp",
        "logsumexp" | "log_sum_exp" => return Some("x.iter().copied().fold(f64::NEG_INFINITY, log_add_exp)".into()),
        "pnorm" | "norm_cdf" | "normal_cdf" | "Phi" => "ndtr",
        "qnorm" | "norm_ppf" | "inv_Phi" => "ndtri",
        "erf_inv" => "erfinv",
        "qlogis" => "logit",
        "betaln" | "lbeta" | "log_beta" => "ln_beta",
        "log_rising_factorial" => "ln_poch",
        "log1mexp" => "log1m_exp",
        "logdiffexp" => "log_diff_exp",
        "fmod" => return Some("x % y".into()),
        "pow" | "power" => return Some("x.powi(n)` or `x.powf(y)".into()),
        "gammainc" | "gammaincc" => return Some(format!("log_{name}(a, x).exp()")),
        "betainc" => return Some("log_betainc(a, b, x).exp()".into()),
        "stdtr" => return Some("log_stdtr(df, t).exp()".into()),
        "square" => return Some("x * x".into()),
        "gamma" | "tgamma" => return Some("ln_gamma(x).exp()` for a positive `x".into()),
        "is_infinite" => return Some("x.abs() == f64::INFINITY".into()),
        "is_sign_negative" => return Some("1.0_f64.copysign(x) < 0.0".into()),
        "is_sign_positive" => return Some("1.0_f64.copysign(x) > 0.0".into()),
        "to_radians" => return Some("x * (std::f64::consts::PI / 180.0)".into()),
        "to_degrees" => return Some("x * (180.0 / std::f64::consts::PI)".into()),
        "midpoint" => return Some("0.5 * (x + y)".into()),
        name => name,
    };
    let arguments = ["x", "y", "z"];
    if let Some(Builtin { name, arity }) = method(ours) {
        return Some(format!("x.{name}({})", arguments[1..=arity].join(", ")));
    }
    free_function(ours).map(|Builtin { name, arity }| format!("{name}({})", arguments[..arity].join(", ")))
}

/// Whether an unknown `name` after `f64::` is more likely to be a method's than a constant's, such as `pi` or `infinity`.
pub fn may_mean_a_method(name: &str) -> bool {
    name == "total_cmp" || spelling(name).is_some()
}
