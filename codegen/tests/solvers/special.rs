//! The iterative special functions, against the tables of `scripts/iterative_tables.py` and at their edges.

use std::path::PathBuf;

use rowjet_codegen::testing::Choices;
use rowjet_codegen::{Declarations, Number};
use rowjet_math::special;

use crate::{Partials, compiled, partials};

const VALUE_BOUND: f64 = 1e-13;
const PARTIAL_BOUND: f64 = 1e-9;
/// Nothing is judged against less than this, since numbers near the subnormals have fewer digits.
const LEAST_SIZE: f64 = 1e-250;
const INFINITY: f64 = f64::INFINITY;

/// A function, its arguments' names, and rustc's compilation of it.
type Function = (&'static str, &'static [&'static str], fn(&[f64]) -> f64);

const GAMMAINC: Function = ("log_gammainc", &["a", "x"], |p| special::log_gammainc(p[0], p[1]));
const GAMMAINCC: Function = ("log_gammaincc", &["a", "x"], |p| special::log_gammaincc(p[0], p[1]));
const BETAINC: Function = ("log_betainc", &["a", "b", "x"], |p| special::log_betainc(p[0], p[1], p[2]));
const STDTR: Function = ("log_stdtr", &["df", "t"], |p| special::log_stdtr(p[0], p[1]));
const BESSEL_I: Function = ("log_bessel_i", &["nu", "x"], |p| special::log_bessel_i(p[0], p[1]));
const BESSEL_K: Function = ("log_bessel_k", &["nu", "x"], |p| special::log_bessel_k(p[0], p[1]));
const NDTR2: Function = ("log_ndtr2", &["x", "y", "rho"], |p| special::log_ndtr2(p[0], p[1], p[2]));

fn declared((name, arguments, _): Function, ty: &str, order: usize) -> Declarations {
    let parameters: Vec<String> = arguments.iter().map(|argument| format!("{argument}: {ty}")).collect();
    let parameters = parameters.join(", ");
    let list = arguments.join(", ");
    let source = format!("#[row(wrt({list}), order = {order})]\npub fn f({parameters}) -> {ty} {{ {name}({list}) }}");
    compiled(&source, Choices::default())
}

/// A line of a table.
struct Reference {
    point: Vec<f64>,
    /// The unit of each argument, in which partials of one order are compared.
    units: Vec<f64>,
    /// What the value's error is judged against.
    size: f64,
    partials: Partials,
}

impl Reference {
    fn parse(line: &str) -> Reference {
        let numbers = |text: &str| text.split_whitespace().map(|number| number.parse().unwrap()).collect::<Vec<f64>>();
        let [point, units, size, wanted] = line.split('|').map(numbers).collect::<Vec<_>>().try_into().unwrap();
        let mut keys = vec![Vec::new()];
        for position in 0..wanted.len() {
            let key: Vec<usize> = keys[position].clone();
            keys.extend((key.last().copied().unwrap_or(0)..point.len()).map(|next| [&key[..], &[next]].concat()));
        }
        Reference { point, units, size: size[0], partials: keys.into_iter().zip(wanted).collect() }
    }

    /// The error of a partial, over the largest partial of its order.
    fn error(&self, key: &[usize], found: f64) -> f64 {
        let in_units = |key: &[usize], number: f64| key.iter().fold(number.abs(), |size, &by| size * self.units[by]);
        let alike = self.partials.iter().filter(|(other, _)| other.len() == key.len());
        let size = alike.map(|(other, &number)| in_units(other, number)).fold(LEAST_SIZE, f64::max);
        in_units(key, found - self.partials[key]) / size
    }
}

/// Checks the value and all partials in every kernel. `ROWJET_MATH_TABLES` names a folder of larger tables.
fn holds_its_bounds(function: Function) {
    let (name, _, by_rustc) = function;
    let committed = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/solvers/tables");
    let folder = std::env::var_os("ROWJET_MATH_TABLES").map_or_else(committed, PathBuf::from);
    let table = std::fs::read_to_string(folder.join(format!("{name}.txt"))).unwrap();
    let declarations = declared(function, "f64", 4);
    let program = &declarations.programs()[0];
    assert_eq!(program.warnings(), [] as [String; 0]);

    let mut worst_value: f64 = 0.0;
    let mut worst_partial = (0.0, String::new());
    let mut faults = Vec::new();
    for reference in table.lines().map(Reference::parse) {
        let point = &reference.point;
        let value = by_rustc(point);
        let error = (value - reference.partials[&Vec::new()]).abs() / reference.size;
        worst_value = worst_value.max(error);
        if error.is_nan() || error > VALUE_BOUND {
            faults.push(format!("{point:?}: the value {value:e} is off by {error:.1e}"));
        }
        let has_partials = reference.partials.len() > 1;
        for (order, kernel) in program.kernels().iter().enumerate().filter(|_| has_partials) {
            let found = partials(kernel, point).unwrap();
            assert_eq!(found[&Vec::new()].to_bits(), value.to_bits(), "{name}{point:?} in order{order}");
            for key in reference.partials.keys().filter(|key| (1..=order).contains(&key.len())) {
                let error = reference.error(key, found[key]);
                if error > worst_partial.0 {
                    worst_partial = (error, format!("{key:?} at {point:?}"));
                }
                if error.is_nan() || error > PARTIAL_BOUND {
                    faults.push(format!("{point:?}: {key:?} of order{order}, {:e}, is off by {error:.1e}", found[key]));
                }
            }
        }
    }
    println!("{name}: value {worst_value:.1e}, partials {:.1e} ({})", worst_partial.0, worst_partial.1);
    assert!(faults.is_empty(), "{name}\n{}", faults.join("\n"));
}

#[test]
fn lower_gamma_holds_its_bounds() {
    holds_its_bounds(GAMMAINC);
}

#[test]
fn upper_gamma_holds_its_bounds() {
    holds_its_bounds(GAMMAINCC);
}

#[test]
fn beta_holds_its_bounds() {
    holds_its_bounds(BETAINC);
}

#[test]
fn student_holds_its_bounds() {
    holds_its_bounds(STDTR);
}

#[test]
fn bessel_i_holds_its_bounds() {
    holds_its_bounds(BESSEL_I);
}

#[test]
fn bessel_k_holds_its_bounds() {
    holds_its_bounds(BESSEL_K);
}

#[test]
fn bivariate_normal_holds_its_bounds() {
    holds_its_bounds(NDTR2);
}

/// Checks some ends, some points that it refuses, and that NaN gives NaN.
///
/// The partials at an end are 0. One may be NaN instead if the value is infinite, or if it is by the argument that is there.
#[track_caller]
fn assert_edges(function: Function, constant: &[(&[f64], f64)], refused: &[(&[f64], &str)]) {
    let (name, arguments, _) = function;
    let declarations = declared(function, "f64", 1);
    for kernel in declarations.programs()[0].kernels() {
        for &(point, value) in constant {
            let found = partials(kernel, point).unwrap();
            let is_at_end = |argument: usize| [0.0, 1.0, INFINITY].contains(&point[argument].abs());
            let is_right = |(key, &number): (&Vec<usize>, &f64)| match key.is_empty() {
                true => number == value,
                false => number == 0.0 || (number.is_nan() && (value.is_infinite() || is_at_end(key[0]))),
            };
            assert!(found.iter().all(is_right), "{name}{point:?} gives {found:?}");
        }
        for &(point, message) in refused {
            let refusal = partials(kernel, point).unwrap_err();
            assert!(refusal.contains(&format!("`{name}`: {message}")), "{name}{point:?}: {refusal}");
        }
        for position in 0..arguments.len() {
            let mut point = vec![0.5; arguments.len()];
            point[position] = f64::NAN;
            assert!(partials(kernel, &point).unwrap()[&Vec::new()].is_nan(), "{name}{point:?}");
        }
    }
}

#[test]
fn ends_have_their_limits_and_rows_out_of_range_are_refused() {
    let refused: &[(&[f64], &str)] =
        &[(&[0.0, 1.0], "the shape"), (&[INFINITY, 1.0], "the shape"), (&[1.0, -1.0], "x must")];
    assert_edges(GAMMAINC, &[(&[0.5, 0.0], -INFINITY), (&[0.5, INFINITY], 0.0)], refused);
    assert_edges(GAMMAINCC, &[(&[0.5, 0.0], 0.0), (&[0.5, INFINITY], -INFINITY)], refused);
    assert_edges(
        BETAINC,
        &[(&[0.5, 2.0, 0.0], -INFINITY), (&[0.5, 0.5, 1.0], 0.0)],
        &[(&[1.0, -1.0, 0.5], "each shape"), (&[1.0, 1.0, 1.5], "x must")],
    );
    assert_edges(
        STDTR,
        &[(&[3.0, -INFINITY], -INFINITY), (&[3.0, INFINITY], 0.0)],
        &[(&[0.0, 1.0], "df must"), (&[1.0, 1e40], "t must")],
    );
    let refused: &[(&[f64], &str)] = &[(&[-0.5, 1.0], "nu must"), (&[0.5, -1.0], "x must")];
    assert_edges(BESSEL_I, &[(&[1.0, 0.0], -INFINITY), (&[1.0, INFINITY], INFINITY)], refused);
    assert_edges(BESSEL_K, &[(&[1.0, 0.0], INFINITY), (&[1.0, INFINITY], -INFINITY)], refused);
    assert_edges(
        NDTR2,
        &[(&[-INFINITY, 1.0, 0.5], -INFINITY), (&[INFINITY, INFINITY, 0.5], 0.0)],
        &[(&[0.0, 0.0, 1.0], "rho must"), (&[-1e7, 0.0, 0.5], "the result")],
    );
}

#[test]
fn a_partial_at_an_end_is_zero_only_if_that_is_its_limit() {
    // ln Q(a, x) starts as a multiple of x to the power a.
    let declarations = declared(GAMMAINCC, "f64", 3);
    for (shape, zeros) in [(0.5, 0), (1.0, 0), (1.5, 1), (2.0, 1), (2.5, 2), (7.0, 3)] {
        let found = partials(declarations.programs()[0].highest_order(), &[shape, 0.0]).unwrap();
        for order in 1..=3 {
            let by_x = found[&vec![1; order]];
            assert!(if order <= zeros { by_x == 0.0 } else { by_x.is_nan() }, "at shape {shape}: {found:?}");
        }
    }
}

#[test]
fn limits_are_the_functions_that_they_tend_to() {
    let points = [[0.3, -4.0], [0.3, 0.0], [0.3, 2.0]];
    crate::assert_same("log_stdtr(f64::INFINITY, b)", "log_ndtr(b)", 2, &points, 1e-12);
    crate::assert_same("log_ndtr2(f64::INFINITY, b, a)", "log_ndtr(b)", 2, &points, 0.0);
    crate::assert_same("log_bessel_i(0.0, b)", "b * b / 4.0 - b.powi(4) / 64.0", 4, &[[0.0, 0.0]], 1e-15);
}

#[test]
fn identities_hold_in_loops_and_by_every_method() {
    let points = [[2.0, 0.4]];
    let poisson = "let mut sum = 0.0;
        for k in 0..(b * 6.0) as usize { sum += log_gammaincc(a + k as f64, b).exp() * (2.0 * k as f64 - 1.0); }
        sum.ln()";
    let identities = [
        (poisson, "a * b.ln() - b - ln_gamma(a + 1.0)"),
        ("log_betainc(a, 1.0, b) + log_stdtr(1.0, b)", "a * b.ln() + (0.5 + b.atan() / std::f64::consts::PI).ln()"),
        ("log_bessel_i(0.5, a) + log_bessel_k(0.5, b)", "a.sinh().ln() - b - 0.5 * (a * b).ln()"),
        ("grad(|x: f64| log_ndtr2(x, -3.0 * a, 0.0), b)", "grad(|x: f64| log_ndtr(x), b)"),
    ];
    for (body, closed_form) in identities {
        crate::assert_same(body, closed_form, 2, &points, 1e-11);
    }
}

#[test]
fn single_precision_is_double_precision_rounded() {
    for function in [GAMMAINCC, NDTR2] {
        let point = &[0.75_f32, 1.5, -0.25][..function.1.len()];
        let arguments: Vec<Vec<Number>> = point.iter().map(|&number| vec![Number::from(number)]).collect();
        let single = declared(function, "f32", 1).programs()[0].highest_order().evaluate(&arguments).unwrap();
        let point: Vec<f64> = point.iter().map(|&number| number.into()).collect();
        let double = partials(declared(function, "f64", 1).programs()[0].highest_order(), &point).unwrap();
        let rounded: Vec<f64> = double.into_values().map(|number| f64::from(number as f32)).collect();
        assert_eq!(single.into_iter().flatten().map(Number::to_f64).collect::<Vec<_>>(), rounded);
    }
}

/// Every way to choose one number from each list.
fn grid(lists: &[&[f64]]) -> Vec<Vec<f64>> {
    let extend = |points: Vec<Vec<f64>>, list: &&[f64]| {
        points.iter().flat_map(|point| list.iter().map(move |&number| [&point[..], &[number]].concat())).collect()
    };
    lists.iter().fold(vec![Vec::new()], extend)
}

#[test]
fn the_corners_of_each_range_have_finite_values() {
    let shapes = &[1e-10, 1e-3, 0.1, 1.0, 2000.0, 2001.0, 1e15][..];
    let arguments = &[1e-280, 1e-30, 1e-3, 1.0, 2000.0, 1e15, 1e150][..];
    let bounds = &[-30.0, -1.0, 0.0, 0.5, 0.6, 30.0, 1e7, 1e300][..];
    let probabilities = [
        (GAMMAINC, grid(&[shapes, &[arguments, &[1e280]].concat()])),
        (GAMMAINCC, grid(&[shapes, &[arguments, &[1e280]].concat()])),
        (BETAINC, grid(&[shapes, shapes, &[1e-280, 1e-25, 1e-15, 0.5, 1.0 - f64::EPSILON / 2.0]])),
        (STDTR, grid(&[&[1e-3, 1.0, 1e15, 1e100], &[-1e30, -2.0, -1e-300, 0.0, 1.0, 1e30]])),
        (NDTR2, grid(&[bounds, bounds, &[-1.0 + 1e-8, -0.5, 0.0, 1.0 - f64::EPSILON / 2.0]])),
    ];
    for ((name, _, by_rustc), points) in probabilities {
        for point in points {
            let value = by_rustc(&point);
            assert!(value.is_finite() && value <= 0.0, "{name}{point:?} is {value}");
        }
    }
    // The Wronskian of I and K is 1/x.
    for point in grid(&[&[0.0, 1e-10, 0.5, 22.0, 23.5, 1e14], arguments]) {
        let [nu, x] = point[..] else { unreachable!() };
        let products = [[nu, nu + 1.0], [nu + 1.0, nu]].map(|[i, k]| BESSEL_I.2(&[i, x]) + BESSEL_K.2(&[k, x]));
        let error = special::log_add_exp(products[0], products[1]) + x.ln();
        assert!(error.abs() <= VALUE_BOUND * BESSEL_K.2(&[nu + 1.0, x]).abs().max(nu + 1.0), "{point:?}: {error}");
    }
}
