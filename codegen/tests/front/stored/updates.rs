//! An array that is updated in place may be read and written at the same addresses.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Number, Target};

use super::{evaluate, kernel};

/// Each new number is ready before the old ones have all been read.
fn rotation(n: usize) -> String {
    format!(
        "#[row] fn rotate(x: &mut [f64; {n}], total: &mut f64) -> f64 {{
            let old = *x;
            for i in 0..{n} {{ x[i] = old[(i + 1) % {n}] + 1.0; }}
            *total += old[0];
            old[1]
        }}"
    )
}

#[test]
fn every_read_comes_before_the_first_store() {
    for (n, storage) in [(4, Storage::Unrolled), (40, Storage::Unrolled), (40, Storage::Long)] {
        let declarations = testing::parse_with(&rotation(n), storage).unwrap();
        let x: Vec<Number> = (0..n).map(|i| Number::from(10.0 * i as f64)).collect();
        let rotated = (0..n).map(|i| 10.0 * ((i + 1) % n) as f64 + 1.0);
        let wanted: Vec<f64> = [10.0].into_iter().chain(rotated).chain([0.5]).collect();
        assert_eq!(evaluate(kernel(&declarations, "order0"), &[&x, &[0.5.into()]]), wanted);

        // The row function reads `x(..)` and writes `x_2(..)`.
        let cuda = declarations.emit(Target::Cuda);
        assert!(cuda.rfind(" x(").unwrap().max(cuda.rfind("(x(").unwrap_or(0)) < cuda.find(" x_2(").unwrap(), "{cuda}");
        assert!(!declarations.emit(Target::Ptx).contains("ld.global.nc"));
    }
}
