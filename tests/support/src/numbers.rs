//! Comparing floats: by their bits, or within a tolerance.

use rowjet_runtime::ndarray::ArrayD;

/// Whether two numbers have the same bits. Any two NaNs count as the same, since devices give different payloads.
pub fn same_bits(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// The bits of each number, with one pattern for every NaN.
pub fn bits<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Vec<u64> {
    numbers.into_iter().map(|number| if number.is_nan() { u64::MAX } else { number.to_bits() }).collect()
}

/// Panics unless two arrays have the same shape and exactly the same bits, even in a NaN.
#[track_caller]
pub fn assert_same_bits(found: &ArrayD<f64>, expected: &ArrayD<f64>) {
    assert_eq!(found.shape(), expected.shape());
    let differs = |(found, expected): &(&f64, &f64)| found.to_bits() != expected.to_bits();
    assert_eq!(found.iter().zip(expected).find(differs), None);
}

/// Panics unless `got` is within an absolute `tolerance` of `want`.
#[track_caller]
pub fn assert_close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance, "{got:e} is not within {tolerance:e} of {want:e}");
}
