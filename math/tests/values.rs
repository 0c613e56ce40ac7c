//! The library's values against mpmath, and its special values against C99's. `--nocapture` shows the errors.

mod common;

use common::{EXACT, Kind, SMOOTH, builtin, is_special, landmark_arguments, same, table};
use rowjet_math::special;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn values_are_within_their_bounds() {
    let mut failures = Vec::new();
    for builtin in SMOOTH {
        for kind in Kind::BOTH {
            let rows = table("tests/values", builtin, kind);
            let errors = rows.iter().map(|(arguments, columns)| {
                let nearest = kind.parse(&columns[0]);
                let offset = columns[1].parse().unwrap();
                let error = ulps(kind, builtin.evaluate(kind, arguments), nearest, offset);
                let unit = ulp(kind, nearest.abs().max(cancelling_size(builtin.name, arguments)));
                (if nearest.is_finite() { error * (ulp(kind, nearest) / unit) } else { error }, arguments)
            });
            let (error, arguments) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let report = format!("{} {} {arguments:?}: {error:.2} ulp", builtin.name, kind.name());
            println!("{report}");
            if error > bound(builtin.name) {
                failures.push(report);
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn special_values_of_elementary_functions_match_std() {
    for builtin in SMOOTH.iter().filter(|builtin| !is_special(builtin.name)) {
        for kind in Kind::BOTH {
            for arguments in landmark_arguments(builtin, kind) {
                let got = builtin.evaluate(kind, &arguments);
                let expected = kind.round(std(builtin.name, &arguments));
                // Where std's result is an ordinary number it has an error of its own.
                let ordinary = expected.is_finite() && expected != 0.0 && got != 0.0;
                let close = ordinary && ulps(kind, got, expected, 0.0) <= 3.0;
                assert!(
                    same(got, expected) || close,
                    "{} {kind:?} {arguments:?}: {got:?}, not {expected:?}",
                    builtin.name
                );
            }
        }
    }
}

#[test]
fn exact_functions_match_std() {
    for builtin in EXACT {
        for kind in Kind::BOTH {
            for arguments in landmark_arguments(builtin, kind) {
                let got = builtin.evaluate(kind, &arguments);
                let expected = kind.round(std(builtin.name, &arguments));
                assert!(same(got, expected), "{} {kind:?} {arguments:?}: {got:?}, not {expected:?}", builtin.name);
            }
        }
    }
}

#[test]
fn remainders_are_exact_for_any_quotient() {
    let mut state = 1_u64;
    let mut draw = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state ^ (state >> 29)
    };
    let fraction = (1 << 52) - 1;
    for round in 0..100_000 {
        let x = f64::from_bits(draw());
        let y = f64::from_bits(match round % 5 {
            0 => draw(),
            1 => (draw() | fraction) - (draw() & 7),
            2 => (draw() & !fraction) + (draw() & 7),
            3 => draw() >> (12 + draw() % 52),
            _ => x.to_bits().wrapping_sub(draw() >> 6),
        });
        assert!(same(rowjet_math::rem(x, y), x % y), "{x:e} % {y:e}");
    }
}

#[test]
fn special_functions_take_their_limits() {
    type Limit<'a> = (&'a [f64], f64);
    let cases: &[(&str, &[Limit])] = &[
        ("erf", &[(&[0.0], 0.0), (&[-0.0], -0.0), (&[INF], 1.0), (&[-INF], -1.0)]),
        ("erfc", &[(&[0.0], 1.0), (&[INF], 0.0), (&[-INF], 2.0)]),
        ("erfcx", &[(&[0.0], 1.0), (&[INF], 0.0), (&[-INF], INF), (&[-30.0], INF)]),
        ("ndtr", &[(&[0.0], 0.5), (&[-0.0], 0.5), (&[INF], 1.0), (&[-INF], 0.0)]),
        ("log_ndtr", &[(&[INF], 0.0), (&[-INF], -INF)]),
        ("ln_gamma", &[(&[0.0], INF), (&[-0.0], INF), (&[1.0], 0.0), (&[2.0], 0.0), (&[-3.0], INF), (&[-1e30], INF)]),
        ("ln_gamma", &[(&[INF], INF), (&[-INF], INF)]),
        ("digamma", &[(&[0.0], -INF), (&[-0.0], INF), (&[-3.0], NAN), (&[-1e30], NAN), (&[INF], INF), (&[-INF], NAN)]),
        ("sigmoid", &[(&[0.0], 0.5), (&[INF], 1.0), (&[-INF], 0.0)]),
        ("softplus", &[(&[INF], INF), (&[-INF], 0.0)]),
        ("ndtri", &[(&[0.0], -INF), (&[0.5], 0.0), (&[1.0], INF)]),
        ("erfinv", &[(&[-1.0], -INF), (&[0.0], 0.0), (&[-0.0], -0.0), (&[1.0], INF)]),
        ("logit", &[(&[0.0], -INF), (&[0.5], 0.0), (&[1.0], INF)]),
        ("trigamma", &[(&[0.0], INF), (&[-2.0], INF), (&[INF], 0.0)]),
        ("exprel", &[(&[0.0], 1.0), (&[INF], INF), (&[-INF], 0.0)]),
        ("ln_1p_rel", &[(&[0.0], 1.0), (&[INF], 0.0), (&[-1.0], INF)]),
        ("sinc", &[(&[0.0], 1.0), (&[INF], 0.0), (&[-INF], 0.0)]),
        ("log1m_exp", &[(&[0.0], -INF), (&[-INF], 0.0)]),
        ("log_diff_exp", &[(&[2.0, 2.0], -INF), (&[2.0, -INF], 2.0), (&[-INF, -INF], -INF), (&[INF, 2.0], INF)]),
        ("ln_beta", &[(&[0.0, 2.0], INF), (&[INF, 2.0], -INF), (&[INF, INF], -INF)]),
        ("ln_poch", &[(&[0.0, 0.0], 0.0), (&[INF, 0.0], 0.0), (&[0.0, 2.0], -INF), (&[2.0, -2.0], INF)]),
        ("ln_poch", &[(&[INF, 2.0], INF), (&[INF, -2.0], -INF), (&[2.0, INF], INF)]),
        ("log_ndtr_diff", &[(&[-INF, INF], 0.0), (&[2.0, 2.0], -INF), (&[INF, INF], -INF), (&[-INF, -INF], -INF)]),
        ("log_add_exp", &[(&[-INF, -INF], -INF), (&[INF, INF], INF), (&[INF, -INF], INF), (&[-INF, 0.75], 0.75)]),
        (
            "xlogy",
            &[(&[0.0, 0.0], 0.0), (&[0.0, INF], 0.0), (&[0.0, -1.0], 0.0), (&[2.0, 0.0], -INF), (&[2.0, -1.0], NAN)],
        ),
    ];
    for kind in Kind::BOTH {
        for &(name, rows) in cases {
            for &(arguments, expected) in rows {
                let got = builtin(name).evaluate(kind, arguments);
                assert!(same(got, expected), "{name} {kind:?} {arguments:?}: {got:?}, not {expected:?}");
            }
        }
    }
}

#[test]
fn special_functions_are_nan_only_outside_their_domain() {
    for builtin in SMOOTH.iter().filter(|builtin| is_special(builtin.name)) {
        for kind in Kind::BOTH {
            for x in landmark_arguments(builtin, kind) {
                let undefined = match builtin.name {
                    _ if x.iter().any(|x| x.is_nan()) => true,
                    "digamma" => x[0] < 0.0 && x[0] == x[0].floor(),
                    "xlogy" => x[0] != 0.0 && (x[0] * x[1].ln()).is_nan(),
                    "trigamma" => x[0] == -INF,
                    "ndtri" | "logit" => !(0.0..=1.0).contains(&x[0]),
                    "erfinv" => x[0].abs() > 1.0,
                    "ln_1p_rel" => x[0] < -1.0,
                    "log1m_exp" => x[0] > 0.0,
                    "log_diff_exp" => x[0] < x[1] || x[1] == INF,
                    "ln_beta" => x[0] < 0.0 || x[1] < 0.0,
                    "ln_poch" => x[0] < 0.0 || x[0] + x[1] < 0.0 || x[1] == -INF,
                    "log_ndtr_diff" => x[0] > x[1],
                    _ => false,
                };
                assert_eq!(builtin.evaluate(kind, &x).is_nan(), undefined, "{} {kind:?} {x:?}", builtin.name);
            }
        }
    }
}

#[test]
fn representable_results_are_exact() {
    for kind in Kind::BOTH {
        let check = |name, arguments: &[f64], expected: f64| {
            assert_eq!(builtin(name).evaluate(kind, arguments), kind.round(expected), "{name} {kind:?} {arguments:?}");
        };
        for n in (-149..128).map(f64::from) {
            let power = f64::from_bits(((n + 1023.0) as u64) << 52);
            check("exp2", &[n], power);
            check("log2", &[power], n);
            check("powf", &[2.0, n], power);
            check("powi", &[2.0, n], power);
        }
        for n in 0..=10 {
            let power = 10_u64.pow(n) as f64;
            check("log10", &[power], n.into());
            check("powf", &[10.0, n.into()], power);
            check("powi", &[10.0, n.into()], power);
        }
        for n in (1..200).map(f64::from) {
            check("cbrt", &[n * n * n], n);
            check("hypot", &[3.0 * n, 4.0 * n], 5.0 * n);
        }
    }
}

#[test]
fn the_generic_functions_are_the_builtins() {
    macro_rules! check {
        ($($name:ident($($index:literal),*))*) => {$(
            let builtin = common::builtin(stringify!($name));
            for (x, _) in table("tests/values", builtin, Kind::F64) {
                assert!(same(special::$name($(x[$index]),*), builtin.evaluate(Kind::F64, &x)));
            }
            for (x, _) in table("tests/values", builtin, Kind::F32) {
                assert!(same(special::$name($(x[$index] as f32),*).into(), builtin.evaluate(Kind::F32, &x)));
            }
        )*};
    }
    check!(erf(0) erfc(0) erfcx(0) ndtr(0) log_ndtr(0) ln_gamma(0) digamma(0) sigmoid(0) softplus(0));
    check!(ndtri(0) erfinv(0) logit(0) trigamma(0) exprel(0) ln_1p_rel(0) sinc(0) log1m_exp(0));
    check!(log_add_exp(0, 1) xlogy(0, 1) log_diff_exp(0, 1) ln_beta(0, 1) ln_poch(0, 1) log_ndtr_diff(0, 1));
}

/// The reference is the double-precision version, whose error is a billionth of the unit here.
#[test]
#[ignore = "takes minutes, in release mode"]
fn every_61st_single_precision_argument() {
    for builtin in SMOOTH.iter().filter(|builtin| builtin.arity == 1 && builtin.single.is_some()) {
        let errors = (0..=u32::MAX).step_by(61).map(|bits| {
            let x = [f64::from(f32::from_bits(bits))];
            let exact = (builtin.double)(&x);
            let nearest = Kind::F32.round(exact);
            let offset = (exact - nearest) / ulp(Kind::F32, nearest);
            (ulps(Kind::F32, builtin.evaluate(Kind::F32, &x), nearest, offset), x)
        });
        let (error, x) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{} f32 {x:?}: {error:.2} ulp", builtin.name);
        assert!(error <= bound(builtin.name));
    }
}

fn bound(name: &str) -> f64 {
    if is_special(name) { 8.0 } else { 2.0 }
}

/// Where a function crosses zero as a difference of terms, their size. Smaller results are judged in its ulps.
fn cancelling_size(name: &str, x: &[f64]) -> f64 {
    match name {
        "ln_gamma" if x[0] < -2.0 => 1.0,
        "digamma" if x[0] < 0.0 => 1.0,
        "log_add_exp" => (-x[0].max(x[1])).clamp(0.0, std::f64::consts::LN_2),
        "log_diff_exp" => x[0].max(0.0),
        "ln_beta" => (-x[0].min(x[1]).ln()).max(2.0),
        "ln_poch" if x[0].min(x[0] + x[1]) < 4.0 => 2.0 * x[1].abs(),
        _ => 0.0,
    }
}

/// The distance from `nearest` + `offset` ulps. Only an infinity is close to an infinity, and only NaN to NaN.
fn ulps(kind: Kind, got: f64, nearest: f64, offset: f64) -> f64 {
    if got.is_finite() && nearest.is_finite() {
        ((got - nearest) / ulp(kind, nearest) - offset).abs()
    } else if same(got, nearest) {
        0.0
    } else {
        INF
    }
}

fn ulp(kind: Kind, x: f64) -> f64 {
    let binade = f64::from_bits(x.abs().max(kind.least_normal()).to_bits() >> 52 << 52);
    binade * if kind == Kind::F64 { f64::EPSILON } else { f64::from(f32::EPSILON) }
}

/// std's result, and the library's documented choice where std leaves one open.
fn std(name: &str, arguments: &[f64]) -> f64 {
    match (name, arguments) {
        ("abs", &[x]) => x.abs(),
        ("signum", &[x]) => x.signum(),
        ("floor", &[x]) => x.floor(),
        ("ceil", &[x]) => x.ceil(),
        ("round", &[x]) => x.round(),
        ("copysign", &[x, sign]) => x.copysign(if sign.is_nan() { 1.0 } else { sign }),
        ("min" | "max", &[a, b]) if a == b => a,
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        ("clamp", &[x, low, high]) => x.clamp(low, high),
        ("sqrt", &[x]) => x.sqrt(),
        ("recip", &[x]) => x.recip(),
        ("cbrt", &[x]) => x.cbrt(),
        ("powi" | "powf", &[x, p]) => x.powf(p),
        ("exp", &[x]) => x.exp(),
        ("exp2", &[x]) => x.exp2(),
        ("exp_m1", &[x]) => x.exp_m1(),
        ("ln", &[x]) => x.ln(),
        ("ln_1p", &[x]) => x.ln_1p(),
        ("log2", &[x]) => x.log2(),
        ("log10", &[x]) => x.log10(),
        ("sin", &[x]) => x.sin(),
        ("cos", &[x]) => x.cos(),
        ("tan", &[x]) => x.tan(),
        ("atan", &[x]) => x.atan(),
        ("atan2", &[y, x]) => y.atan2(x),
        ("hypot", &[x, y]) => x.hypot(y),
        ("sinh", &[x]) => x.sinh(),
        ("cosh", &[x]) => x.cosh(),
        ("tanh", &[x]) => x.tanh(),
        ("asin", &[x]) => x.asin(),
        ("acos", &[x]) => x.acos(),
        // std's own formulas overflow or lose digits at the ends of the range.
        ("asinh" | "acosh", &[x]) if x > 1e30 => x.ln() + std::f64::consts::LN_2,
        ("asinh", &[x]) if x < 0.0 => -std(name, &[-x]),
        ("asinh", &[x]) => x.asinh(),
        ("acosh", &[x]) => x.acosh(),
        ("atanh", &[x]) => x.abs().atanh().copysign(x),
        ("log", &[x, base]) => x.log(base),
        ("trunc", &[x]) => x.trunc(),
        ("fract", &[x]) => x.fract(),
        ("rem", &[x, y]) => x % y,
        ("rem_euclid", &[x, y]) => x.rem_euclid(y),
        _ => panic!("std has no {name}"),
    }
}
