//! Closures, loops, enums and iterators mean what rustc makes of the same source.

mod closures;
mod costs;
#[allow(clippy::filter_map_bool_then, reason = "each spelling is a case")]
mod iterators;
#[allow(clippy::needless_range_loop, reason = "each spelling is a case")]
mod loops;
mod programs;
#[allow(clippy::unnecessary_lazy_evaluations, reason = "each spelling is a case")]
mod types;

use std::panic::catch_unwind;

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{EvaluationError, Number};

/// A function of `x`, a table and two sizes, as rustc compiled it.
type Compiled = fn(f64, &[f64], usize, usize) -> f64;

/// Makes a test of the listed functions of each module.
macro_rules! cases {
    ($($module:ident: $($name:ident)*;)*) => {$(
        #[test]
        fn $module() {
            let source = include_str!(concat!(stringify!($module), ".rs"));
            let faults = [$(compare(source, stringify!($name), $module::$name).err()),*];
            let faults: Vec<String> = faults.into_iter().flatten().collect();
            assert!(faults.is_empty(), "{}", faults.join("\n"));
        }
    )*};
}

cases! {
    closures: captures moved inferred inferred_late returned nested changing changing_in_a_helper changing_a_parameter
        references listed chosen;
    loops: counted with_a_value returning skipping unrolled labels block given_in_a_loop nested with_memory
        endless_range refusing;
    types: methods operators generic variants fieldless options tested unwrapped optional_slice changed_in_place
        slice_patterns optional_vec integers;
    iterators: dot long_array empty_sum indexed filtered stopping chained windows flattened scanned collected searched
        extremes in_place copied partitioned counting_calls nested_rows sorted rotated successive;
}

/// Lengths on both sides of the first capacity, so that some rows are short at first.
const SIZES: [(usize, usize); 8] = [(0, 0), (1, 1), (2, 3), (5, 0), (7, 2), (12, 5), (64, 4), (70, 1)];
const X: f64 = 0.41;
const STEP: f64 = 1e-6;

/// Holds a function's value to rustc's bits, and its slope to a difference of those, however it is compiled.
fn compare(source: &str, name: &str, compiled: Compiled) -> Result<(), String> {
    let program = format!("#[row(wrt(x))] fn g(x: f64, t: &[f64], n: usize, m: usize) -> f64 {{ {name}(x, t, n, m) }}");
    let mut computed = 0;
    let storages = [Storage::Unrolled, Storage::Long, Storage::Compact];
    for (storage, method) in storages.into_iter().flat_map(|it| [(it, None), (it, Some(Method::Looped))]) {
        let parsed = testing::parse_choosing(&format!("{source}{program}"), Choices { storage: Some(storage), method });
        let declarations = parsed.map_err(|error| format!("{name}, {storage:?}: {error}"))?;
        for (n, m) in SIZES {
            let table: Vec<f64> = (0..n).map(|i| (0.7 * i as f64).sin()).collect();
            let numbers = table.iter().map(|&entry| Number::from(entry)).collect();
            let arguments = [vec![X.into()], numbers, vec![n.into()], vec![m.into()]];
            let got = declarations.programs()[0].highest_order().evaluate(&arguments);
            let at = |x: f64| compiled(x, &table, n, m);
            let fault =
                |expected: String| format!("{name}, {storage:?}, {method:?}, {n}, {m}: {got:?}, not {expected}");
            match (catch_unwind(|| at(X)), &got) {
                (Err(_), Err(EvaluationError::Refused(_))) => {}
                (Ok(value), Ok(outputs)) if outputs[0][0].to_f64().to_bits() == value.to_bits() => {
                    let slope = outputs[1].first().map_or(0.0, |slope| slope.to_f64());
                    let difference = (at(X + STEP) - at(X - STEP)) / (2.0 * STEP);
                    let is_near = (slope - difference).abs() <= 1e-6 * (slope.abs() + value.abs());
                    if !is_near {
                        return Err(fault(format!("a slope of {difference}")));
                    }
                    computed += 1;
                }
                (expected, _) => return Err(fault(format!("{:?}", expected.ok()))),
            }
        }
    }
    if computed >= 12 { Ok(()) } else { Err(format!("{name} refuses nearly every row")) }
}
