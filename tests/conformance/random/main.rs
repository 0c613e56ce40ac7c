//! Random programs against the reference, and on every target.
//!
//! | Variable | Sets | Default |
//! |---|---|---|
//! | `ROWJET_FIRST_SEED` | Where each batch starts | 0 |
//! | `ROWJET_COMPILED_PROGRAMS` | The batch that rustc and NVRTC compile; read at build time | 16 |
//! | `ROWJET_RANDOM_PROGRAMS` | Every other batch | 60 to 200 |
//!
//! A failure names `program7`, say; `cargo run -p rowjet-random-programs --example random_program 7` prints it.

mod branches;
mod reference;
mod storage;

use rayon::prelude::*;
use rowjet_abi::{Signature, Streaming};
use rowjet_codegen::testing;
use rowjet_conformance::{Compiled, Coverage, Numbers, Suite, cpu_devices, gpu_devices};
use rowjet_random_programs::{self as random, Feature, Forcing};

#[allow(warnings, arithmetic_overflow, overflowing_literals, unconditional_panic, clippy::all)]
mod written {
    use rowjet_runtime::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/random_written.rs"));
}

fn compiled() -> Vec<Suite> {
    include!(concat!(env!("OUT_DIR"), "/random_suites.rs"))
}

fn seeds(default: u64) -> Vec<u64> {
    random::seeds("ROWJET_RANDOM_PROGRAMS", default).collect()
}

/// Runs a check on groups of programs, since reading the math library costs more than one program does.
fn in_groups<T: Send>(seeds: &[u64], check: impl Fn(&[random::Program], Suite) -> T + Sync) -> Vec<T> {
    const GROUP: usize = 20;
    let group = |programs: &[random::Program]| {
        let source: String = programs.iter().map(|program| &*program.source).collect();
        check(programs, Suite::forced(&source, programs[0].forcing, Vec::new()))
    };
    let programs = || seeds.iter().map(|&seed| random::program(seed));
    let alike: Vec<Vec<_>> =
        Forcing::all().map(|forcing| programs().filter(|it| it.forcing == forcing).collect()).collect();
    alike.par_iter().flat_map(|programs| programs.par_chunks(GROUP)).map(group).collect()
}

#[test]
fn the_default_batches_have_every_feature_and_every_pair() {
    let programs: Vec<random::Program> = (0..200).map(random::program).collect();
    for &feature in Feature::ALL {
        let mut compiled = programs.iter().take(16);
        let is_checked = |program: &random::Program| program.exact || feature == Feature::Solvers;
        assert!(compiled.any(|program| is_checked(program) && program.features.contains(&feature)), "{feature:?}");
        for &other in Feature::ALL.iter().filter(|&&other| feature.goes_with(other)) {
            let has_both = |program: &random::Program| [feature, other].iter().all(|it| program.features.contains(it));
            assert!(programs.iter().any(has_both), "{feature:?} with {other:?}");
        }
    }
}

#[test]
fn some_compiled_programs_keep_derivatives_in_scratch_memory() {
    let suites = compiled();
    let mut kernels = suites.iter().flat_map(Suite::kernels);
    assert!(kernels.any(|kernel| kernel.name() == "order1" && testing::memory(kernel) > 0));
}

#[test]
fn some_compiled_programs_have_tapes_and_each_kind_of_streamed_output() {
    let suites = compiled();
    let any = |test: fn(Signature<'_>) -> bool| {
        suites.iter().flat_map(Suite::kernels).any(|kernel| testing::with_signature(kernel, test))
    };
    assert!(any(|signature| !signature.extents.is_empty()));
    assert!(any(|signature| signature.outputs.iter().any(|it| it.streaming == Some(Streaming::Emit))));
    assert!(any(|signature| signature
        .outputs
        .iter()
        .any(|it| matches!(it.streaming, Some(Streaming::Scatter { .. })))));
}

#[test]
fn optimised_rust_agrees_with_the_interpreter() {
    compiled().iter().map(|suite| suite.check_devices(&cpu_devices())).sum::<Coverage>().assert_nearly_complete();
}

#[test]
fn values_agree_with_rustc() {
    let is_exact = |name: &str| random::program(name["program".len()..].parse().unwrap()).exact;
    compiled().iter().for_each(|suite| suite.check_against_rustc(is_exact, None));
}

#[test]
fn values_are_the_same_at_every_order() {
    in_groups(&seeds(100), |_, suite| suite.check_value_at_every_order());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    compiled().iter().for_each(Suite::check_nvrtc);
}

#[test]
#[ignore = "needs g++"]
fn cuda_on_the_host_agrees_with_the_interpreter() {
    in_groups(&seeds(60), |_, suite| suite.check_cuda_on_host()).into_iter().sum::<Coverage>().assert_nearly_complete();
}

/// A process compiles one kernel at a time, so the batch is dealt to several tests, which can run in a process each.
macro_rules! gpu_agrees_with_the_interpreter {
    ($($part:literal $name:ident)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            check_on_the_gpu($part);
        }
    )*};
}

gpu_agrees_with_the_interpreter!(0 gpu_agrees_0 1 gpu_agrees_1 2 gpu_agrees_2 3 gpu_agrees_3 4 gpu_agrees_4 5 gpu_agrees_5);

fn check_on_the_gpu(part: usize) {
    let devices = gpu_devices();
    let check = |suite: Suite| -> Coverage {
        // Each program's last kernel has its highest derivatives. A Taylor program's takes only basis vectors.
        let last_kernels = suite.declarations.programs().iter().map(|program| program.kernels().last().unwrap());
        let kernels = last_kernels.chain(suite.kernels().into_iter().filter(|kernel| kernel.name() == "taylor"));
        kernels.map(|kernel| Compiled::for_gpu_only(kernel).check(kernel, Numbers::Hostile, &devices)).sum()
    };
    if let Some(miscompiled) = MISCOMPILED.get(part) {
        check(Suite::new(&[("miscompiled.rs", miscompiled)], Vec::new())).assert_complete();
    }
    let seeds: Vec<u64> = seeds(200).into_iter().skip(part).step_by(6).collect();
    in_groups(&seeds, |_, suite| check(suite)).into_iter().sum::<Coverage>().assert_nearly_complete();
}

/// Programs that NVIDIA's compilers once got wrong: a chain of equal predicates, and a select between zeros.
const MISCOMPILED: [&str; 2] =
    [include_str!("miscompiled/program1247.rs.txt"), include_str!("miscompiled/program1973.rs.txt")];
