//! That these programs are what the other tests take them for, and that NVIDIA's compilers accept them.

use std::process::Command;

use rowjet_codegen::{Declarations, Target, testing};

fn parsed() -> Declarations {
    Declarations::parse([("declarations.rs", include_str!("declarations.rs"))]).unwrap()
}

#[test]
fn every_kernel_has_arrays_in_memory_and_runs_its_lanes_side_by_side() {
    for program in parsed().programs() {
        for kernel in program.kernels() {
            assert!(testing::memory(kernel) > 0 && kernel.operations() < 1000, "{kernel:?}");
        }
        // A program with records runs one lane at a time.
        if program.highest_order().records().is_empty() {
            let rust = program.emit(Target::Rust);
            assert_eq!(rust.matches("vectors::<Code>()").count(), program.kernels().len(), "{}", program.name());
        }
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_and_the_header() {
    use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};

    let declarations = parsed();
    let programs = declarations.programs().iter().map(|program| program.emit(Target::Cuda));
    let (_, reduction) = grid_modules(crate::programs::histogram::kernels::order0::Code::kernel()).remove(0);
    let user = "extern \"C\" __global__ void own(double* p) { *p = rowjet::binomial::order2(*p, 9, 4).hessian[0]; }";
    for source in programs.chain([reduction, declarations.emit(Target::CudaHeader) + user]) {
        compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_accepts_the_kernels() {
    let ptxas = std::env::var_os("ROWJET_PTXAS").unwrap_or("ptxas".into());
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("program.ptx");
    for program in parsed().programs().iter().filter(|program| program.has_ptx()) {
        std::fs::write(&source, program.emit(Target::Ptx)).unwrap();
        let mut command = Command::new(&ptxas);
        command.args(["--gpu-name=sm_90", "--warning-as-error", "-o"]).arg(source.with_extension("cubin")).arg(&source);
        let output = command.output().expect("ptxas is on PATH, or named by ROWJET_PTXAS");
        assert!(output.status.success(), "{}: {}", program.name(), String::from_utf8_lossy(&output.stderr));
    }
}
