//! What every setup has in scope: the names that the manual's blocks leave unimported, and ways to compare them.

pub use rowjet_runtime::ndarray::{Array1, Array2, Array3, ArrayD, Axis, Slice, array, s};
pub use rowjet_runtime::*;
pub use rowjet_test_support::{cpu, gpu};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Asserts that a block is a whole file of the repository.
#[track_caller]
pub fn assert_is_file(block: &str, path: &str) {
    assert_eq!(block, read(path), "the block differs from {path}");
}

/// Asserts that a file of the repository has a block's lines, in order and at any indentation.
#[track_caller]
pub fn assert_quotes(block: &str, path: &str) {
    let file = read(path);
    let mut lines = file.lines().map(str::trim);
    for quoted in block.lines().map(str::trim).filter(|line| !line.is_empty()) {
        assert!(lines.any(|line| line == quoted), "{path} lacks `{quoted}`");
    }
}

/// Asserts that a block is this output, in which `..` may stand for any text.
#[track_caller]
pub fn assert_shows(block: &str, output: impl std::fmt::Display) {
    let output = output.to_string();
    let mut pieces = block.trim_end().split("..");
    let after_first = output.trim_end().strip_prefix(pieces.next().unwrap());
    let rest = pieces.fold(after_first, |rest, piece| match piece {
        "" => rest.and(Some("")),
        _ => rest?.split_once(piece).map(|(_, after)| after),
    });
    assert!(rest == Some(""), "the manual has\n{block}but the output is\n{output}");
}

#[track_caller]
pub fn assert_near(got: f64, wanted: f64) {
    assert!((got - wanted).abs() <= 1e-9 * wanted.abs().max(1.0), "{got} is not {wanted}");
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(crate::pages::root().join(path)).expect(path)
}

/// Right-censored times whose logarithms rise with an age.
pub struct Cohort {
    /// An intercept and the age.
    pub x: Array2<f64>,
    pub log_time: Vec<f64>,
    pub event: Vec<f64>,
}

impl Cohort {
    pub fn new(rows: usize) -> Cohort {
        let age = |row: usize| (row % 7) as f64 / 7.0;
        Cohort {
            x: Array2::from_shape_fn((rows, 2), |(row, column)| [1.0, age(row)][column]),
            log_time: (0..rows).map(|row| 0.5 * age(row) + (row as f64).sin()).collect(),
            event: (0..rows).map(|row| f64::from(row % 5 != 0)).collect(),
        }
    }
}
