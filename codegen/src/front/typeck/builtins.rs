//! The methods and free functions that every declaration can use.

use crate::base::number::Scalar;

/// Float methods and their argument counts, without the receiver.
const FLOAT_METHODS: [(&str, usize); 32] = [
    ("abs", 0),
    ("signum", 0),
    ("sqrt", 0),
    ("cbrt", 0),
    ("recip", 0),
    ("powi", 1),
    ("powf", 1),
    ("exp", 0),
    ("exp2", 0),
    ("exp_m1", 0),
    ("ln", 0),
    ("ln_1p", 0),
    ("log2", 0),
    ("log10", 0),
    ("sin", 0),
    ("cos", 0),
    ("tan", 0),
    ("atan", 0),
    ("atan2", 1),
    ("sinh", 0),
    ("cosh", 0),
    ("tanh", 0),
    ("hypot", 1),
    ("mul_add", 2),
    ("min", 1),
    ("max", 1),
    ("clamp", 2),
    ("floor", 0),
    ("ceil", 0),
    ("round", 0),
    ("copysign", 1),
    ("to_bits", 0),
];

/// Methods of every floating-point type, halves included.
const STORAGE_METHODS: [(&str, usize); 4] = [("is_nan", 0), ("is_finite", 0), ("to_f32", 0), ("to_f64", 0)];

const SIGNED_METHODS: [(&str, usize); 2] = [("abs", 0), ("signum", 0)];

const INTEGER_METHODS: [(&str, usize); 7] = [
    ("min", 1),
    ("max", 1),
    ("clamp", 2),
    ("wrapping_add", 1),
    ("wrapping_sub", 1),
    ("wrapping_mul", 1),
    ("wrapping_neg", 0),
];

pub const FREE_FUNCTIONS: [(&str, usize); 11] = [
    ("erf", 1),
    ("erfc", 1),
    ("erfcx", 1),
    ("ndtr", 1),
    ("log_ndtr", 1),
    ("ln_gamma", 1),
    ("digamma", 1),
    ("sigmoid", 1),
    ("softplus", 1),
    ("log_add_exp", 2),
    ("xlogy", 2),
];

/// The methods of a scalar type.
pub fn methods(ty: Scalar) -> impl Iterator<Item = (&'static str, usize)> {
    let tables: [&[_]; 2] = match ty {
        Scalar::F32 | Scalar::F64 => [&FLOAT_METHODS, &STORAGE_METHODS],
        Scalar::F16 | Scalar::Bf16 => [&STORAGE_METHODS, &[]],
        Scalar::Bool => [&[], &[]],
        _ if ty.is_signed() => [&INTEGER_METHODS, &SIGNED_METHODS],
        _ => [&INTEGER_METHODS, &[]],
    };
    tables.into_iter().flatten().copied()
}

/// A method of `f64`.
pub fn method(name: &str) -> Option<(&'static str, usize)> {
    methods(Scalar::F64).find(|(known, _)| *known == name)
}

pub fn free_function(name: &str) -> Option<(&'static str, usize)> {
    FREE_FUNCTIONS.into_iter().find(|(known, _)| *known == name)
}

/// How to write here what `name` means here or in another language.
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
        "sign" => "signum",
        "isnan" => "is_nan",
        "isfinite" => "is_finite",
        "arctan" => "atan",
        "arctan2" => "atan2",
        "lgamma" | "gammaln" | "loggamma" | "log_gamma" => "ln_gamma",
        "psi" => "digamma",
        "expit" | "logistic" | "plogis" | "inv_logit" => "sigmoid",
        "log1pexp" | "log1p_exp" => "softplus",
        "logaddexp" | "logsumexp" | "log_sum_exp" => "log_add_exp",
        "pnorm" | "norm_cdf" | "normal_cdf" | "Phi" => "ndtr",
        "pow" | "power" => return Some("x.powi(n)` or `x.powf(y)".into()),
        "square" => return Some("x * x".into()),
        "gamma" | "tgamma" => return Some("ln_gamma(x).exp()".into()),
        "is_infinite" => return Some("x.abs() == f64::INFINITY".into()),
        "trunc" => return Some("x.abs().floor().copysign(x)".into()),
        "asin" => return Some("x.atan2(((1.0 - x) * (1.0 + x)).sqrt())".into()),
        "acos" => return Some("((1.0 - x) * (1.0 + x)).sqrt().atan2(x)".into()),
        "atanh" => return Some("0.5 * (x.ln_1p() - (-x).ln_1p())".into()),
        "sin_cos" => return Some("(x.sin(), x.cos())".into()),
        name => name,
    };
    let arguments = ["x", "y", "z"];
    let as_method = method(ours).map(|(name, count)| format!("x.{name}({})", arguments[1..=count].join(", ")));
    as_method.or(free_function(ours).map(|(name, count)| format!("{name}({})", arguments[..count].join(", "))))
}
