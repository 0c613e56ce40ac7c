//! A random program means the same with its arrays unrolled and with them in memory.

use rayon::prelude::*;
use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Kernel, Number, Scalar};
use rowjet_conformance::{Batch, Numbers, Row, describe, interpret, same};
use rowjet_random_programs::{self as random, Feature};

#[test]
fn arrays_in_memory_agree_with_unrolled_ones() {
    let in_memory: usize = crate::seeds(100).into_par_iter().map(compare).sum();
    assert!(in_memory > 0, "no program had an array in memory");
}

/// Gives how many of a program's kernels had arrays in memory.
fn compare(seed: u64) -> usize {
    let program = random::program(seed);
    if program.features.contains(&Feature::Taylor) {
        return 0;
    }
    let [unrolled, compact] =
        [Storage::Unrolled, Storage::Compact].map(|storage| testing::parse_with(&program.source, storage).unwrap());
    let kernels = unrolled.programs()[0].kernels().iter().zip(compact.programs()[0].kernels());
    for (unrolled, compact) in kernels.clone() {
        for numbers in [Numbers::Ordinary, Numbers::Hostile] {
            for row in Batch::random(unrolled, 12, numbers, seed).rows {
                let context = || format!("{unrolled:?} at {}", describe(&row));
                match (interpret(unrolled, &row), interpret(compact, &row)) {
                    (Ok(wanted), Ok(got)) => {
                        assert!(same(&values(unrolled, &wanted), &values(compact, &got)), "{}", context());
                        if numbers == Numbers::Ordinary {
                            compare_derivatives((unrolled, &wanted), (compact, &got), &context());
                        }
                    }
                    (wanted, got) => assert_eq!(wanted.err(), got.err(), "{}", context()),
                }
            }
        }
    }
    kernels.filter(|(_, compact)| testing::memory(compact) > 0).count()
}

/// The results that are not derivatives, with the records.
fn values(kernel: &Kernel, results: &Row) -> Row {
    let outputs = kernel.outputs().iter().chain(kernel.record_outputs()).zip(results);
    let values = outputs.filter(|(output, _)| output.entries().is_none() && output.by().is_empty());
    values.map(|(_, numbers)| numbers.clone()).collect()
}

/// Each derivative in memory is the unrolled one to rounding, or zero if unrolling found it to be always zero.
fn compare_derivatives((unrolled, wanted): (&Kernel, &Row), (compact, got): (&Kernel, &Row), context: &str) {
    let all_wanted = || wanted.iter().flatten().filter(|number| number.ty().is_float()).map(|number| number.to_f64());
    if !all_wanted().all(f64::is_finite) {
        return;
    }
    let scale = all_wanted().fold(1.0, |largest, number| number.abs().max(largest));
    for (position, (output, reference)) in compact.outputs().iter().zip(unrolled.outputs()).enumerate() {
        if !output.by().is_empty() {
            assert_eq!(got[position].len(), wanted[position].len(), "{context}");
            let mut pairs = got[position].iter().zip(&wanted[position]);
            assert!(pairs.all(|(&got, wanted)| is_near(got, wanted.to_f64(), scale)), "{context}: {output:?}");
        }
        let (Some(entries), Some(stored)) = (output.entries(), reference.entries()) else { continue };
        assert!(
            stored.iter().all(|entry| entries.contains(entry) || is_zero(entry, stored, &wanted[position])),
            "{context}"
        );
        for (entry, got) in entries.iter().zip(&got[position]) {
            let found = stored.iter().position(|other| other == entry);
            let wanted = found.map_or(0.0, |column| wanted[position][column].to_f64());
            assert!(is_near(*got, wanted, scale), "{context}: {entry:?} is {got}, not {wanted}");
        }
    }
}

fn is_near(got: Number, wanted: f64, scale: f64) -> bool {
    // Any program may compute some of its terms in `f32`.
    let tolerance = if got.ty() == Scalar::F32 { 1e-3 } else { 1e-4 };
    (got.to_f64() - wanted).abs() <= tolerance * scale
}

fn is_zero(entry: &rowjet_codegen::Entry, entries: &[rowjet_codegen::Entry], numbers: &[Number]) -> bool {
    entries.iter().zip(numbers).any(|(other, number)| other == entry && number.to_f64() == 0.0)
}
