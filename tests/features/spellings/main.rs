//! Valid Rust must keep its meaning: `declarations.rs` is compiled by rustc and interpreted, and the bits compared.

#[allow(clippy::all, unused)]
mod declarations;

use rowjet_codegen::{Declarations, Kernel, Number};

fn parse() -> Declarations {
    Declarations::parse([("declarations.rs", include_str!("declarations.rs"))])
        .unwrap_or_else(|error| panic!("{error}"))
}

fn value(kernel: &Kernel, arguments: &[Number]) -> Number {
    kernel.evaluate(&arguments.iter().map(|&number| [number]).collect::<Vec<_>>()).unwrap()[0][0]
}

macro_rules! named {
    ($($name:ident)*) => { [$((stringify!($name), declarations::$name as fn(f64, i32) -> f64)),*] };
}

#[test]
fn the_generator_and_rustc_agree() {
    let parsed = parse();
    let functions = named! {
        literals shadowing imports constants patterns references updates late_values destructuring early_returns
        generics conversions loops attributes ruled
    };
    assert_eq!(functions.len() + 1, parsed.programs().len());
    for (name, function) in functions {
        let kernel = parsed.program(name).unwrap().highest_order();
        for (x, n) in [-2.5, 0.0, 0.1, 7.0].into_iter().flat_map(|x| (-3..=6).map(move |n| (x, n))) {
            assert_eq!(value(kernel, &[x.into(), n.into()]), function(x, n).into(), "{name}({x}, {n})");
        }
    }
}

#[test]
fn a_generic_program_means_the_same_for_each_real() {
    let parsed = parse();
    let [single, _, double, _] = parsed.program("real").unwrap().kernels() else { panic!("two orders of two types") };
    for x in [-2.5, 0.0, 0.1, 7.0] {
        assert_eq!(value(double, &[x.into()]), declarations::real::<f64>(x).into());
        assert_eq!(value(single, &[(x as f32).into()]), declarations::real(x as f32).into());
    }
}
