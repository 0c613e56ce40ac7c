//! The builtins as rustc compiles them, and a reader for the tables of `scripts/math_tables.py`.

use rowjet_math as m;
use std::path::PathBuf;

/// A builtin in both types. Every argument and result fits in an `f64`.
pub struct Builtin {
    pub name: &'static str,
    pub arity: usize,
    pub double: fn(&[f64]) -> f64,
    /// Absent where the double-precision result is rounded instead.
    pub single: Option<fn(&[f64]) -> f32>,
}

impl Builtin {
    pub fn evaluate(&self, kind: Kind, arguments: &[f64]) -> f64 {
        match (kind, self.single) {
            (Kind::F32, Some(single)) => f64::from(single(arguments)),
            _ => kind.round((self.double)(arguments)),
        }
    }
}

macro_rules! builtin {
    ($name:ident $arguments:tt) => { builtin!(@ $name $arguments, None) };
    ($name:ident $arguments:tt, $single:ident) => {
        builtin!(@ $name $arguments, Some(|x| builtin!(@call $single $arguments x)))
    };
    (@call $name:ident ($($index:literal),*) $x:ident) => { m::$name($($x[$index] as _),*) };
    (@ $name:ident ($($index:literal),*), $single:expr) => {
        Builtin {
            name: stringify!($name),
            arity: [$($index),*].len(),
            double: |x| builtin!(@call $name ($($index),*) x),
            single: $single,
        }
    };
}

/// The builtins that have tables.
pub const SMOOTH: &[Builtin] = &[
    Builtin { name: "sqrt", arity: 1, double: |x| x[0].sqrt(), single: None },
    builtin!(recip(0), recip_f32),
    builtin!(cbrt(0)),
    builtin!(powi(0, 1), powi_f32),
    builtin!(powf(0, 1)),
    builtin!(exp(0), exp_f32),
    builtin!(exp2(0), exp2_f32),
    builtin!(exp_m1(0), exp_m1_f32),
    builtin!(ln(0), ln_f32),
    builtin!(ln_1p(0), ln_1p_f32),
    builtin!(log2(0), log2_f32),
    builtin!(log10(0), log10_f32),
    builtin!(sin(0)),
    builtin!(cos(0)),
    builtin!(tan(0)),
    builtin!(atan(0)),
    builtin!(atan2(0, 1)),
    builtin!(hypot(0, 1)),
    builtin!(sinh(0)),
    builtin!(cosh(0)),
    builtin!(tanh(0), tanh_f32),
    builtin!(erf(0)),
    builtin!(erfc(0)),
    builtin!(erfcx(0)),
    builtin!(ndtr(0)),
    builtin!(log_ndtr(0)),
    builtin!(ln_gamma(0)),
    builtin!(digamma(0)),
    builtin!(sigmoid(0), sigmoid_f32),
    builtin!(softplus(0), softplus_f32),
    builtin!(log_add_exp(0, 1)),
    builtin!(xlogy(0, 1)),
    builtin!(asin(0)),
    builtin!(acos(0)),
    builtin!(asinh(0)),
    builtin!(acosh(0)),
    builtin!(atanh(0)),
    builtin!(ndtri(0)),
    builtin!(erfinv(0)),
    builtin!(logit(0)),
    builtin!(trigamma(0)),
    builtin!(exprel(0)),
    builtin!(ln_1p_rel(0)),
    builtin!(sinc(0)),
    builtin!(log1m_exp(0)),
    builtin!(log(0, 1)),
    builtin!(log_diff_exp(0, 1)),
    builtin!(ln_beta(0, 1)),
    builtin!(ln_poch(0, 1)),
    builtin!(log_ndtr_diff(0, 1)),
];

/// The builtins that round at most once, and so have the bits of std's.
pub const EXACT: &[Builtin] = &[
    Builtin { name: "abs", arity: 1, double: |x| x[0].abs(), single: None },
    builtin!(signum(0), signum_f32),
    builtin!(floor(0), floor_f32),
    builtin!(ceil(0), ceil_f32),
    builtin!(round(0), round_f32),
    builtin!(trunc(0), trunc_f32),
    builtin!(fract(0), fract_f32),
    builtin!(rem(0, 1)),
    builtin!(rem_euclid(0, 1)),
    builtin!(copysign(0, 1), copysign_f32),
    builtin!(min(0, 1), min_f32),
    builtin!(max(0, 1), max_f32),
    builtin!(clamp(0, 1, 2), clamp_f32),
];

pub fn builtin(name: &str) -> &'static Builtin {
    SMOOTH.iter().chain(EXACT).find(|builtin| builtin.name == name).unwrap_or_else(|| panic!("no builtin {name}"))
}

/// Whether it is one of the free functions, which the contract allows 8 ulp.
pub fn is_special(name: &str) -> bool {
    let names = "erf erfc erfcx ndtr log_ndtr ln_gamma digamma sigmoid softplus log_add_exp xlogy ndtri erfinv logit \
        trigamma exprel ln_1p_rel sinc log1m_exp log_diff_exp ln_beta ln_poch log_ndtr_diff";
    names.split(' ').any(|known| known == name)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    F64,
    F32,
}

impl Kind {
    pub const BOTH: [Kind; 2] = [Kind::F64, Kind::F32];

    pub fn name(self) -> &'static str {
        if self == Kind::F64 { "f64" } else { "f32" }
    }

    pub fn round(self, x: f64) -> f64 {
        if self == Kind::F64 { x } else { f64::from(x as f32) }
    }

    pub fn parse(self, text: &str) -> f64 {
        if self == Kind::F64 { text.parse().unwrap() } else { f64::from(text.parse::<f32>().unwrap()) }
    }

    pub fn least_normal(self) -> f64 {
        if self == Kind::F64 { f64::MIN_POSITIVE } else { f64::from(f32::MIN_POSITIVE) }
    }

    /// Zeros, infinities, NaN, the ends of the range, and small whole and half numbers, with both signs.
    pub fn landmarks(self) -> Vec<f64> {
        let (tiny, huge, odd) = match self {
            Kind::F64 => (f64::from_bits(1), f64::MAX, 2.0 / f64::EPSILON - 1.0),
            Kind::F32 => (f32::from_bits(1).into(), f32::MAX.into(), (2.0 / f32::EPSILON - 1.0).into()),
        };
        let below_half = self.round(0.5 - 0.5 / (odd + 1.0));
        let ends = [0.0, tiny, self.least_normal(), odd / 2.0, odd, huge, f64::INFINITY, f64::NAN];
        ends.into_iter().chain([below_half, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 7.0]).flat_map(|x| [x, -x]).collect()
    }
}

/// Every allowed choice of landmarks for the builtin's arguments.
pub fn landmark_arguments(builtin: &Builtin, kind: Kind) -> Vec<Vec<f64>> {
    let mut rows = vec![Vec::new()];
    for position in 0..builtin.arity {
        let choices = if (builtin.name, position) == ("powi", 1) {
            (-6..7).chain([31, 32, 33, -31, -32, -33, i32::MIN, i32::MAX]).map(f64::from).collect()
        } else {
            kind.landmarks()
        };
        rows = rows.iter().flat_map(|row| choices.iter().map(move |&x| [row.as_slice(), &[x]].concat())).collect();
    }
    rows.retain(|row| builtin.name != "clamp" || row[1] <= row[2]);
    rows
}

/// The arguments and remaining columns of each row of this type, from `directory` or from `ROWJET_MATH_TABLES`.
pub fn table(directory: &str, builtin: &Builtin, kind: Kind) -> Vec<(Vec<f64>, Vec<String>)> {
    let committed = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(directory);
    let directory = std::env::var_os("ROWJET_MATH_TABLES").map_or(committed, PathBuf::from);
    let path = directory.join(builtin.name).with_extension("txt");
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let row = |line: &str| {
        let mut columns = line.split_whitespace();
        let mut argument = |position| {
            let kind = if (builtin.name, position) == ("powi", 1) { Kind::F64 } else { kind };
            kind.parse(columns.next().unwrap())
        };
        let arguments = (0..builtin.arity).map(&mut argument).collect();
        (arguments, columns.map(String::from).collect())
    };
    let rows: Vec<_> = text.lines().filter_map(|line| line.strip_prefix(kind.name())).map(row).collect();
    assert!(!rows.is_empty(), "{} has no {} rows", path.display(), kind.name());
    rows
}

/// The same bits, where any NaN equals any NaN.
pub fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
