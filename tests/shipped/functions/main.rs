//! Every builtin through the generator: the value against the library as rustc compiles it, and the partials to order 4
//! against mpmath. `--nocapture` shows the errors.

#[path = "../../../math/tests/common/mod.rs"]
mod common;

use std::sync::{Arc, LazyLock};

use common::{Builtin, EXACT, Kind, SMOOTH, builtin, is_special, landmark_arguments, same, table};
use rowjet_codegen::{Declarations, Number};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn values_have_the_bits_of_the_library() {
    for builtin in SMOOTH.iter().chain(EXACT) {
        for kind in Kind::BOTH {
            let program = Program::of(builtin.name, kind);
            let mut rows = landmark_arguments(builtin, kind);
            if SMOOTH.iter().any(|smooth| smooth.name == builtin.name) {
                rows.extend(table("math/tests/values", builtin, kind).into_iter().map(|row| row.0));
            }
            for x in rows {
                let got = program.run(0, &x).0;
                let expected = builtin.evaluate(kind, &x);
                assert!(same(got, expected), "{} {kind:?} {x:?}: {got:?}, not {expected:?}", builtin.name);
            }
        }
    }
}

#[test]
fn partials_hold_their_relative_accuracy() {
    let mut failures = Vec::new();
    for builtin in SMOOTH {
        for kind in Kind::BOTH {
            let program = Program::of(builtin.name, kind);
            let mut worst = (0.0, String::new());
            for (x, columns) in table("tests/data/functions", builtin, kind) {
                let (value, partials) = program.run(4, &x);
                assert!(same(value, builtin.evaluate(kind, &x)), "{} {kind:?} {x:?}", builtin.name);
                assert_eq!(partials.len(), columns.len());
                for ((name, got), column) in partials.iter().zip(&columns) {
                    let (expected, nearby) = column.split_once('~').unwrap_or((column, "0"));
                    let error = relative_error(kind, *got, kind.parse(expected), nearby.parse().unwrap());
                    let report = || format!("{} {} {x:?} by {name}: {got:?}, not {column}", builtin.name, kind.name());
                    if error > tolerance(kind) {
                        failures.push(report());
                    }
                    if error >= worst.0 {
                        worst = (error, report());
                    }
                }
            }
            println!("{:.1e} {}", worst.0, worst.1);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn partials_take_their_limits() {
    let flat: &[f64] = &[0.0; 4];
    let cases: &[(&str, &[f64], &[f64])] = &[
        ("sqrt", &[INF], flat),
        ("sqrt", &[0.0], &[INF, -INF, INF, -INF]),
        ("recip", &[INF], flat),
        ("recip", &[0.0], &[-INF, INF, -INF, INF]),
        ("cbrt", &[INF], flat),
        ("cbrt", &[-INF], flat),
        ("cbrt", &[0.0], &[INF, -INF, INF, -INF]),
        ("cbrt", &[-0.0], &[INF; 4]),
        ("exp", &[INF], &[INF; 4]),
        ("exp", &[-INF], flat),
        ("exp2", &[INF], &[INF; 4]),
        ("exp2", &[-INF], flat),
        ("exp_m1", &[INF], &[INF; 4]),
        ("exp_m1", &[-INF], flat),
        ("ln", &[INF], flat),
        ("ln", &[0.0], &[INF, -INF, INF, -INF]),
        ("log2", &[INF], flat),
        ("log2", &[0.0], &[INF, -INF, INF, -INF]),
        ("log10", &[INF], flat),
        ("log10", &[0.0], &[INF, -INF, INF, -INF]),
        ("ln_1p", &[INF], flat),
        ("ln_1p", &[-1.0], &[INF, -INF, INF, -INF]),
        ("atan", &[INF], flat),
        ("atan", &[-INF], flat),
        ("sinh", &[-INF], &[INF, -INF, INF, -INF]),
        ("cosh", &[-INF], &[-INF, INF, -INF, INF]),
        ("tanh", &[INF], flat),
        ("tanh", &[-INF], flat),
        ("erf", &[INF], flat),
        ("erf", &[-INF], flat),
        ("erfc", &[INF], flat),
        ("erfc", &[-INF], flat),
        ("erfcx", &[INF], flat),
        ("erfcx", &[-INF], &[-INF, INF, -INF, INF]),
        ("ndtr", &[INF], flat),
        ("ndtr", &[-INF], flat),
        ("log_ndtr", &[INF], flat),
        ("log_ndtr", &[-INF], &[INF, -1.0, 0.0, 0.0]),
        ("ln_gamma", &[INF], &[INF, 0.0, 0.0, 0.0]),
        ("ln_gamma", &[0.0], &[-INF, INF, -INF, INF]),
        ("ln_gamma", &[-2.0], &[NAN, INF, NAN, INF]),
        ("digamma", &[INF], flat),
        ("digamma", &[0.0], &[INF, -INF, INF, -INF]),
        ("sigmoid", &[INF], flat),
        ("sigmoid", &[-INF], flat),
        ("softplus", &[INF], &[1.0, 0.0, 0.0, 0.0]),
        ("softplus", &[-INF], flat),
        ("powi", &[0.0, 0.0], flat),
        ("powi", &[0.0, 2.0], &[0.0, 2.0, 0.0, 0.0]),
        ("powi", &[INF, 1.0], &[1.0, 0.0, 0.0, 0.0]),
        ("powi", &[INF, -3.0], flat),
        ("powi", &[0.0, -1.0], &[-INF, INF, -INF, INF]),
        ("powf", &[0.0, 5.5], &[0.0; 14]),
        ("powf", &[INF, -0.5], &[0.0; 14]),
        ("powf", &[0.5, INF], &[0.0; 14]),
        ("powf", &[2.0, -INF], &[0.0; 14]),
        ("powf", &[0.0, 1.5], &[0.0, 0.0, INF, 0.0, 0.0, -INF, -INF, 0.0, 0.0, INF, INF, INF, 0.0, 0.0]),
        ("atan2", &[1.0, INF], &[0.0; 14]),
        ("atan2", &[-INF, INF], &[0.0; 14]),
        ("hypot", &[0.0, 0.0], &[0.0; 14]),
        ("hypot", &[-INF, 2.0], &[-1.0]),
        ("log_add_exp", &[0.5, -INF], &[1.0]),
        ("log_add_exp", &[-INF, INF], &[0.0, 1.0]),
        (
            "log_add_exp",
            &[-INF, -INF],
            &[0.5, 0.5, 0.25, -0.25, 0.25, 0., 0., 0., 0., -0.125, 0.125, -0.125, 0.125, -0.125],
        ),
        ("xlogy", &[2.0, INF], &[INF]),
        ("asin", &[1.0], &[INF; 4]),
        ("asinh", &[-INF], flat),
        ("acosh", &[INF], flat),
        ("acosh", &[1.0], &[INF, -INF, INF, -INF]),
        ("atanh", &[-1.0], &[INF, -INF, INF, -INF]),
        ("ndtri", &[0.0], &[INF, -INF, INF, -INF]),
        ("erfinv", &[1.0], &[INF; 4]),
        ("logit", &[1.0], &[INF; 4]),
        ("trigamma", &[INF], flat),
        ("exprel", &[-INF], flat),
        ("exprel", &[INF], &[INF; 4]),
        ("ln_1p_rel", &[INF], flat),
        ("ln_1p_rel", &[-1.0], &[-INF, INF, -INF, INF]),
        ("sinc", &[INF], flat),
        ("log1m_exp", &[-INF], flat),
        ("log1m_exp", &[0.0], &[-INF; 4]),
        ("log_diff_exp", &[0.5, -INF], &[1.0]),
        ("log_diff_exp", &[-INF, -INF], &[1.0]),
        ("log_ndtr_diff", &[-INF, INF], &[0.0; 14]),
        ("trunc", &[1.0], flat),
        ("fract", &[-1.5], &[1.0]),
        ("rem", &[-7.0, 2.0], &[1.0, 3.0]),
        ("rem", &[7.0, INF], &[1.0]),
        ("rem_euclid", &[-7.0, 2.0], &[1.0, 4.0]),
        ("rem_euclid", &[-7.0, -2.0], &[1.0, -4.0]),
        ("abs", &[0.0], flat),
        ("abs", &[-3.0], &[-1.0]),
        ("signum", &[0.0], flat),
        ("floor", &[1.0], flat),
        ("ceil", &[1.5], flat),
        ("round", &[0.5], flat),
        ("copysign", &[-2.0, 3.0], &[-1.0]),
        ("copysign", &[-2.0, -0.0], &[1.0]),
        ("copysign", &[2.0, -NAN], &[1.0]),
        ("copysign", &[0.0, -1.0], &[0.0]),
        ("min", &[1.0, 2.0], &[1.0, 0.0]),
        ("min", &[2.0, 2.0], &[0.5, 0.5]),
        ("min", &[NAN, 2.0], &[0.0, 1.0]),
        ("min", &[2.0, NAN], &[1.0, 0.0]),
        ("max", &[1.0, 2.0], &[0.0, 1.0]),
        ("max", &[0.0, -0.0], &[0.5, 0.5]),
        ("max", &[NAN, 2.0], &[0.0, 1.0]),
        ("max", &[2.0, NAN], &[1.0, 0.0]),
        ("clamp", &[0.0, 1.0, 2.0], &[0.0, 1.0, 0.0]),
        ("clamp", &[1.0, 1.0, 2.0], &[0.5, 0.5, 0.0]),
        ("clamp", &[1.5, 1.0, 2.0], &[1.0, 0.0, 0.0]),
        ("clamp", &[2.0, 1.0, 2.0], &[0.5, 0.0, 0.5]),
        ("clamp", &[3.0, 1.0, 2.0], &[0.0, 0.0, 1.0]),
        ("clamp", &[1.0, 1.0, 1.0], &[0.0, 0.5, 0.5]),
    ];
    let mut failures = Vec::new();
    for &(name, x, expected) in cases {
        for kind in Kind::BOTH {
            failures.extend(Program::of(name, kind).mismatch(x, expected));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// At x = 0 the inner square root has infinite derivatives, which only an exact zero absorbs.
#[test]
fn flat_pieces_absorb_infinite_factors() {
    let flat = [
        "x.sqrt().max(1.0)",
        "x.sqrt().min(-1.0)",
        "x.sqrt().clamp(1.0, 2.0)",
        "x.sqrt().floor() + x.sqrt().ceil() + x.sqrt().round() + x.sqrt().signum()",
        "(y + 1.0).copysign(x.sqrt())",
        "x.sqrt().powi(0)",
        "x.sqrt().powf(y)",
        "x.sqrt().powf(0.0)",
        "xlogy(y, x.sqrt())",
        "xlogy(y, x)",
    ];
    let sources = Kind::BOTH.into_iter().flat_map(|kind| flat.map(|body| Source::new(kind, &["x", "y"], 1, body)));
    let failures: Vec<_> =
        compile(sources).iter().filter_map(|program| program.mismatch(&[0.0, 0.0], &[0.0; 4])).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Each pair is one function in two spellings, of which the first has an infinite bound or needs a fifth derivative.
#[test]
fn equal_functions_have_equal_partials() {
    let pairs = [
        ("log_ndtr_diff((f64::NEG_INFINITY - x) / y, x / y)", "log_ndtr(x / y)"),
        ("log_ndtr_diff(x / y, (f64::INFINITY - x) / y)", "log_ndtr(-x / y)"),
        ("log_diff_exp(x * y, f64::NEG_INFINITY * y)", "x * y"),
        ("grad(digamma, -x * y)", "trigamma(-x * y)"),
        ("grad(trigamma, -x * y)", "grad(trigamma, 1.0 - x * y) + 2.0 / (x * y).powi(3)"),
        ("grad(|t| ln_beta(t, y), x)", "digamma(x) - digamma(x + y)"),
        ("grad(|t| t * exprel(t), x * y)", "(x * y).exp()"),
        ("grad(|t| t * ln_1p_rel(t), x * y)", "1.0 / (1.0 + x * y)"),
        ("grad(|t| t * sinc(t), x * y)", "(x * y).cos()"),
        ("grad(|t: f64| t.asinh(), x * y)", "1.0 / (x * y).hypot(1.0)"),
        ("{ let (s, c) = x.sin_cos(); s * y + c }", "x.sin() * y + x.cos()"),
        ("{ let mut r = [9.0 * x]; r[0] %= y; r[0] * x }", "(9.0 * x - 5.0 * y) * x"),
        ("{ let mut r = 9.0 * x as f32; r %= y as f32; r as f64 }", "9.0 * x - 5.0 * y"),
    ];
    let bodies = pairs.iter().flat_map(|&(first, second)| [first, second]);
    let programs = compile(bodies.map(|body| Source::new(Kind::F64, &["x", "y"], 2, body)));
    for pair in programs.chunks(2) {
        let [(value, partials), expected] = [0, 1].map(|side| pair[side].run(4, &[0.75, 1.25]));
        let others = partials.iter().zip(&expected.1).map(|(got, expected)| (got.1, expected.1));
        for (got, expected) in others.chain([(value, expected.0)]) {
            let error = relative_error(Kind::F64, got, expected, 1.0);
            assert!(error < 1e-12, "{}: {got:?}, not {expected:?}", pair[0].source.body);
        }
    }
}

/// A constant exponent folds most of `powi` and `powf` away, which must change no result.
#[test]
fn constant_exponents_agree_with_variable_ones() {
    let mut failures = Vec::new();
    for kind in Kind::BOTH {
        let whole = [0, 1, 2, 3, 4, 7, 31, 32, -1, -2, -3, -31].map(|n| ("powi", f64::from(n), n.to_string()));
        let real = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, -1.0, -2.5].map(|p: f64| ("powf", p, format!("{p:?}")));
        let cases: Vec<_> = whole.into_iter().chain(real).collect();
        let constants =
            compile(cases.iter().map(|(name, _, text)| Source::new(kind, &["x"], 1, &format!("x.{name}({text})"))));
        let variables =
            compile([Source::new(kind, &["x", "n"], 1, "x.powi(n)"), Source::new(kind, &["x", "y"], 1, "x.powf(y)")]);
        for (&(name, exponent, _), constant) in cases.iter().zip(&constants) {
            for x in [0.0, -0.0, 1e-20, 0.3, -1.5, 7.0, INF, -INF].map(|x| kind.round(x)) {
                let (value, partials) = variables[usize::from(name == "powf")].run(4, &[x, exponent]);
                assert!(same(constant.run(0, &[x]).0, value), "{name} {kind:?} {x} {exponent}");
                failures.extend(constant.mismatch(&[x], &partials.iter().map(|partial| partial.1).collect::<Vec<_>>()));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn powers_of_negative_numbers_have_partials_in_the_base() {
    for kind in Kind::BOTH {
        let program = &compile([Source::new(kind, &["x", "y"], 1, "x.powf(y)")])[0];
        assert_eq!(program.mismatch(&[-1.5, 3.0], &[6.75, -9.0, 6.0, 0.0]), None);
        assert_eq!(program.mismatch(&[-2.0, -2.0], &[0.25, 0.375, 0.75, 1.875]), None);
        // Here p − 1 rounds to p, which is even.
        let p = 2_f64.powi(60);
        assert_eq!(program.mismatch(&[-1.0, p], &[-p, p * p, -p * p * p, p * p * p * p]), None);
    }
}

fn tolerance(kind: Kind) -> f64 {
    if kind == Kind::F64 { 1e-13 } else { 1e-5 }
}

/// Subnormal results are judged against the least normal number, and those next to a zero against the size `nearby`.
fn relative_error(kind: Kind, got: f64, expected: f64, nearby: f64) -> f64 {
    if got.is_finite() && expected.is_finite() {
        (got - expected).abs() / expected.abs().max(nearby).max(kind.least_normal())
    } else if same(got, expected) {
        0.0
    } else {
        INF
    }
}

/// A declaration of order 4, short of its name.
struct Source {
    kind: Kind,
    /// One called `n` is an integer.
    parameters: Vec<&'static str>,
    /// How many leading parameters it is differentiated by.
    variables: usize,
    body: String,
}

impl Source {
    fn new(kind: Kind, parameters: &[&'static str], variables: usize, body: &str) -> Source {
        Source { kind, parameters: parameters.to_vec(), variables, body: body.into() }
    }

    fn of(builtin: &Builtin, kind: Kind) -> Source {
        let name = builtin.name;
        let all = &["x", "y", "z"][..builtin.arity];
        match name {
            "powi" => Source::new(kind, &["x", "n"], 1, "x.powi(n)"),
            "rem" => Source::new(kind, all, 2, "x % y"),
            _ if is_special(name) => Source::new(kind, all, all.len(), &format!("{name}({})", all.join(", "))),
            _ => Source::new(kind, all, all.len(), &format!("x.{name}({})", all[1..].join(", "))),
        }
    }

    fn text(&self, name: &str) -> String {
        let float = self.kind.name();
        let wrt = self.parameters[..self.variables].join(", ");
        let typed: Vec<_> =
            self.parameters.iter().map(|&p| format!("{p}: {}", if p == "n" { "i32" } else { float })).collect();
        format!("#[row(wrt({wrt}), order = 4)] pub fn {name}({}) -> {float} {{ {} }}\n", typed.join(", "), self.body)
    }
}

/// All in one file, so that the generator reads the library once.
fn compile(sources: impl IntoIterator<Item = Source>) -> Vec<Program> {
    let sources: Vec<_> = sources.into_iter().enumerate().collect();
    let text: String = sources.iter().map(|(index, source)| source.text(&format!("f{index}"))).collect();
    let declarations = Arc::new(Declarations::parse([("f.rs", text)]).unwrap_or_else(|error| panic!("{error}")));
    sources.into_iter().map(|(index, source)| Program { source, declarations: declarations.clone(), index }).collect()
}

struct Program {
    source: Source,
    declarations: Arc<Declarations>,
    index: usize,
}

impl Program {
    fn of(name: &str, kind: Kind) -> &'static Program {
        static ALL: LazyLock<Vec<Program>> = LazyLock::new(|| {
            compile(SMOOTH.iter().chain(EXACT).flat_map(|builtin| Kind::BOTH.map(|kind| Source::of(builtin, kind))))
        });
        let body = Source::of(builtin(name), kind).body;
        ALL.iter().find(|program| program.source.kind == kind && program.source.body == body).unwrap()
    }

    /// The value, and the named partials by order: x, y, xx, xy, yy and so on.
    fn run(&self, order: usize, arguments: &[f64]) -> (f64, Vec<(String, f64)>) {
        let number = |(&x, &name): (&f64, &&str)| match self.source.kind {
            _ if name == "n" => [Number::from(x as i32)],
            Kind::F64 => [Number::from(x)],
            Kind::F32 => [Number::from(x as f32)],
        };
        let kernel = &self.declarations.programs()[self.index].kernels()[order];
        let outputs =
            kernel.evaluate(&arguments.iter().zip(&self.source.parameters).map(number).collect::<Vec<_>>()).unwrap();
        let blocks = kernel.outputs().iter().zip(&outputs);
        let stored: Vec<_> =
            blocks.flat_map(|(output, block)| output.entries().unwrap_or(&[]).iter().zip(block)).collect();

        let mut partials = Vec::new();
        let mut level = vec![Vec::new()];
        for _ in 0..order {
            let longer = |path: Vec<usize>| {
                (path.last().copied().unwrap_or(0)..kernel.variables().len())
                    .map(move |next| [&path[..], &[next]].concat())
            };
            level = level.into_iter().flat_map(longer).collect();
            for path in &level {
                let name = path.iter().map(|&variable| kernel.variables()[variable].as_str()).collect();
                let found = stored.iter().find(|(entry, _)| entry.variables() == path);
                partials.push((name, found.map_or(0.0, |(_, number)| number.to_f64())));
            }
        }
        (outputs[0][0].to_f64(), partials)
    }

    /// A report, unless the first partials are `expected` and the rest zero.
    fn mismatch(&self, arguments: &[f64], expected: &[f64]) -> Option<String> {
        let got: Vec<f64> = self.run(4, arguments).1.into_iter().map(|partial| partial.1).collect();
        assert!(got.len() >= expected.len());
        let kind = self.source.kind;
        let mut pairs = got.iter().zip(expected.iter().chain(std::iter::repeat(&0.0)));
        let agree = pairs.all(|(&a, &b)| relative_error(kind, a, kind.round(b), 0.0) <= tolerance(kind));
        (!agree).then(|| format!("{} at {arguments:?}: {got:?}, not {expected:?}", self.source.text("f")))
    }
}
