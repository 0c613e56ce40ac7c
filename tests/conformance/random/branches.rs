//! Skipping work changes no bit of a random program's results.

use rayon::prelude::*;
use rowjet_codegen::Target;
use rowjet_conformance::{Batch, Numbers, Suite, describe, interpret, same};
use rowjet_random_programs::{self as random, Forcing};

#[test]
fn every_possible_branch_keeps_the_bits() {
    let changed = crate::seeds(100).into_par_iter().filter(|&seed| compare(seed)).count();
    assert!(changed > 0, "no program gained a branch");
}

/// Gives whether the program gained a branch.
fn compare(seed: u64) -> bool {
    let program = random::program(seed);
    let compile = |branches| Suite::forced(&program.source, Forcing { branches, ..program.forcing }, Vec::new());
    let [usual, eager] = [false, true].map(|branches| compile(branches).declarations);
    for (usual, eager) in usual.programs()[0].kernels().iter().zip(eager.programs()[0].kernels()) {
        for numbers in [Numbers::Ordinary, Numbers::Hostile] {
            for row in Batch::random(usual, 12, numbers, seed).rows {
                match (interpret(usual, &row), interpret(eager, &row)) {
                    (Ok(wanted), Ok(got)) => assert!(same(&wanted, &got), "{usual:?} at {}", describe(&row)),
                    (wanted, got) => assert_eq!(wanted.err(), got.err(), "{usual:?} at {}", describe(&row)),
                }
            }
        }
    }
    usual.emit(Target::Cuda) != eager.emit(Target::Cuda)
}
