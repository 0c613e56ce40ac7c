//! Long arrays that are a program's arguments, results and records.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Argument, Number, Scalar, Target};

use super::kernel;

const TYPES: &str = "
    struct Cell { at: [f32; 2], alive: bool, hits: u8 }
    struct Grid { scale: f64, cells: [Cell; N], heights: [[f64; 3]; N] }";

const PROGRAMS: &[&str] = &[
    "#[row] fn f(x: [f64; N], k: usize) -> [f64; N] { x }",
    "#[row] fn f(x: [f64; N], y: [f64; N], k: usize) -> ([f64; N], f64) { (if k > 2 { x } else { y }, x[k]) }",
    "#[row(uniform(x))] fn f(x: [f64; N], k: usize) -> f64 { x[k] + x[1] }",
    "#[row(uniform(x, y, c))] fn f(x: [i32; N], c: f64, y: [f16; N], k: usize) -> f64 {
        let mut s = 0; for i in 0..N { s += x[i]; } s as f64 * c + y[k].to_f32() as f64 }",
    "#[row] fn f(mut grid: Grid, k: usize) -> Grid {
        for i in 1..N { grid.cells[i].alive ^= grid.cells[i - 1].hits > 2; grid.heights[i][k % 3] *= grid.scale; }
        grid.cells[k].at = grid.cells[0].at;
        grid }",
    "#[row(uniform(grid))] fn f(grid: Grid, k: usize) -> (Cell, [f64; 3]) { (grid.cells[k], grid.heights[k / 2]) }",
    "#[row] fn f(x: [[[u32; 2]; N]; 3], k: usize) -> [[u32; 2]; N] { x[k % 3] }",
    "#[row] fn f(x: [f64; N], k: usize) -> ([f64; N], [f64; N]) { let mut y = x; y[k] = 0.0; (y, y) }",
    "#[row(per_row(x), per_column(y))] fn f(x: [f64; N], y: [f64; N], k: usize) -> f64 { x[k] * y[k / 2] }",
    "#[row] fn f(x: [f64; N], k: usize, found: &mut Vec<f64>) -> [f64; N] {
        let mut y = x; for i in 1..N { y[i] += y[i - 1]; if y[i] > y[k] { found.push(y[i]); } } y }",
];

fn source(n: usize, program: &str) -> String {
    format!("const N: usize = {n}; {TYPES} {program}")
}

/// Small whole numbers, of the argument's type.
fn numbers(position: usize, argument: &Argument) -> Vec<Number> {
    let field = argument.field();
    let number = |at: usize| {
        let whole = (at * at + 3 * position + 4) % 7;
        let text = if field.ty() == Scalar::Bool { (whole > 2).to_string() } else { whole.to_string() };
        Number::parse(field.ty(), &text).unwrap()
    };
    (0..field.count()).map(number).collect()
}

#[track_caller]
fn agrees_with_unrolled(source: &str) {
    let [in_memory, unrolled] = [Storage::Long, Storage::Unrolled].map(|it| testing::parse_with(source, it).unwrap());
    let [got, wanted] = [&in_memory, &unrolled].map(|declarations| kernel(declarations, "order0"));
    assert_eq!(format!("{:?}", got.arguments()), format!("{:?}", wanted.arguments()), "{source}");
    assert_eq!(format!("{:?}", got.outputs()), format!("{:?}", wanted.outputs()), "{source}");
    let arguments: Vec<_> = got.arguments().iter().enumerate().map(|(at, argument)| numbers(at, argument)).collect();
    assert_eq!(got.evaluate(&arguments).unwrap(), wanted.evaluate(&arguments).unwrap(), "{source}");
}

#[test]
fn they_keep_their_interface_and_their_values() {
    for program in PROGRAMS {
        agrees_with_unrolled(&source(40, program));
    }
}

#[test]
fn a_long_array_can_be_pushed() {
    let program = "#[row] fn f(x: [f64; N], k: usize, found: &mut Vec<([f64; N], usize)>) {
        let mut y = x; for step in 0..k { y[step] += 1.0; found.push((y, step)); } found.push((x, 0)); }";
    agrees_with_unrolled(&source(40, program));
}

#[test]
fn copying_them_takes_no_code_for_each_element() {
    for program in PROGRAMS {
        for target in [Target::Rust, Target::Cuda, Target::Ptx] {
            let lines =
                |n| testing::parse_with(&source(n, program), Storage::Long).unwrap().emit(target).lines().count();
            assert!(lines(250).abs_diff(lines(150)) < 50, "{program} in {target:?}");
        }
    }
}

#[test]
fn uniform_results_that_do_not_fit_beside_an_indexed_array_are_computed_in_the_row() {
    let program = "#[row(uniform(x, c))] fn f(x: [f64; N], c: f64, k: usize) -> [f64; 4] {
        [x[k] * (c + 1.0), x[k] * (c + 2.0), x[k] * (x[5] + c), x[k] * x[6]] }";
    agrees_with_unrolled(&source(2047, program));
    let declarations = testing::parse_with(&source(2047, program), Storage::Long).unwrap();
    let zeros = [Number::from(0.0); 2047];
    assert_eq!(testing::words(kernel(&declarations, "order0"), &[&zeros, &zeros[..1], &[0_usize.into()]]).len(), 2048);
}
