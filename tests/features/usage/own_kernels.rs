//! The device functions in users' own CUDA, spliced and included, against the CPU's bits.

use std::process::Command;

use rowjet_codegen::{Declarations, Target};
use rowjet_runtime::__private::{compile_cuda, template_module};
use rowjet_runtime::half::f16;
use rowjet_runtime::{Device, DeviceArray, Error, KernelArgument as Argument, KernelFormat, Launch};

use crate::*;

mod example {
    rowjet_runtime::include_programs!("example");
}

macro_rules! generated {
    ($($name:literal),*) => { [$(($name, include_str!(concat!(env!("OUT_DIR"), "/", $name)))),*] };
}

const HEADERS: [(&str, &str); 3] = generated!("kinds.cuh", "programs.cuh", "saved programs.cuh");
const KERNELS: &str = include_str!("cuda/kernels.cu");

fn rows() -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..37).map(|_| random.f64() * 3.0 + 0.1).collect()
}

/// What `every_kind` should write, from the functions for one row on the CPU.
fn expected(x: &[f64]) -> Result<Vec<u64>, Error> {
    let mut all = Vec::new();
    for (row, &a) in x.iter().enumerate() {
        let b = x[(row + 1) % x.len()];
        let odd = row % 2;
        let first = [x[0], x[1]];
        let third = weibull::row::order3(a, 0.25, b, odd == 1)?;
        all.extend([third.value, third.gradient(1), third.hessian(0, 1), third.third(0, odd, 1)]);
        all.push(weibull::row::hessian_vector(a, 0.25, b, true, [a, b])?.product(1));
        all.push(weibull::row::fourth_contracted(a, 0.25, b, true, [a, b], first)?.matrix(1, 1));
        let chosen = sparse_orders::row::partials(a, b)?;
        all.extend([&[0, 1][..], &[0, 0, 1]].map(|entry| chosen.partial(entry).unwrap()));
        let wide = logistic::row::order2(first, [a, b])?;
        let narrow = logistic::row::order2([0.5, b as f32], [a as f32, 2.0])?;
        all.extend([wide.value_0, wide.value_1.into(), wide.hessian(1, 0, 1), 0.0]);
        all.extend([narrow.value_2[0], narrow.hessian(0, 0, 1)].map(f64::from));
        all.extend([product::row::order1(0, 2, &[1, 0], &[a, b], &[x[1], x[4]], a)?.gradient(0), 1.0]);
        all.push(polynomial::row::hessian_vector(a, &x[..5], b, [a, b])?.product(0, 1));
        all.push(polynomial::row::dense(a, &x[..5], b)?.partials[2][0]);
        let mut level = a;
        let mut steps = row as u32;
        all.extend([decay::row::order1(&mut level, &mut steps, b)?.gradient(0), level, steps.into()]);
        let halved = halve::row::order0(f16::from_bits(0x3c00 + row as u16), -(row as i32))?;
        all.extend([halved.value_0.to_bits().into(), halved.value_1.into(), 1.0 + b, odd as f64, b't'.into()]);
    }
    Ok(all.into_iter().map(f64::to_bits).collect())
}

fn compile_error(source: &str) -> String {
    compile_cuda(source, "sm_90").unwrap_err().to_string()
}

#[test]
#[ignore = "needs NVRTC"]
fn headers_compile_together() {
    let folder = |path| Declarations::read([format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))]).unwrap();
    let others =
        ["../../programs", "../conformance/declared/written"].map(|path| folder(path).emit(Target::CudaHeader));
    let others = others
        .iter()
        .zip(0..)
        .map(|(text, n)| format!("#undef ROWJET_NAMESPACE\n#define ROWJET_NAMESPACE n{n}\n{text}"));
    let ours = HEADERS.map(|header| header.1).concat();
    let (_, log) = compile_cuda(&[&ours, &ours, KERNELS, &others.collect::<String>()].concat(), "sm_90").unwrap();
    assert!(log.contains("every_kind") && !log.contains("warning"), "{log}");

    let every_type =
        "#[row(types(bool, u8, u32, u64, usize, i32, i64, f16, bf16, f32, f64))] fn same<T>(x: T) -> T { x }";
    let header = Declarations::parse([("a.rs", every_type)]).unwrap().emit(Target::CudaHeader);
    compile_cuda(&(header + "__global__ void k(bool* x) { *x = rowjet::same::bool_::order0(*x).value; }"), "sm_90")
        .unwrap();

    let stored = "#[row(taylor(x))] fn f(x: &[f64; 99]) -> f64 { let mut y = *x; y[x[0] as usize] = 0.0; y[9] }";
    let header = Declarations::parse([("a.rs", stored)]).unwrap().emit(Target::CudaHeader);
    compile_cuda(&(header + "__global__ void k(double* x) { *x = rowjet::f::order0(x, 99).value; }"), "sm_90").unwrap();

    let namesake = Declarations::parse([("a.rs", "#[row] fn decay(x: f64) -> f64 { x }")]).unwrap();
    assert!(compile_error(&(ours + &namesake.emit(Target::CudaHeader))).contains("already been defined"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launch_must_match_its_kernel() {
    let x = [0.0_f64];
    let ints = [0_i32];
    let module = |kernel, arguments: &[Argument]| template_module(&example::NEWTON_CU, kernel, arguments).unwrap();
    let with = |position: usize, argument: Option<Argument>| {
        let mut eta = [0.0_f64];
        let n = Argument::value(1_usize);
        let precision = Argument::value(1.0_f64);
        let mut all = vec![n, Argument::input(&x), precision, Argument::output(&mut eta), Argument::status()];
        all.splice(position..(position + 1).min(5), argument);
        module("modes", &all)
    };
    let (_, log) = compile_cuda(&with(5, None), "sm_90").unwrap();
    assert!(log.contains(" 0 bytes stack frame") && !log.contains("warning"), "{log}");
    for (source, message) in [
        (with(4, None), "it is given 4 arguments"),
        (with(0, Some(Argument::value(1_u32))), "argument 0 needs a parameter like `uint32_t`"),
        (with(1, Some(Argument::input(&ints))), "argument 1 needs a parameter like `const uint32_t*`"),
        (with(2, Some(Argument::value(1_u64))), "argument 2 needs a parameter like `uint64_t`"),
        (with(3, Some(Argument::input(&x))), "argument 3 needs a parameter like `const double*`"),
        (with(4, Some(Argument::value(1_u64))), "argument 4 needs"),
        (module("missing", &[]), "no \"missing\""),
        (example::NEWTON_CU.source().replace("row >= n", "row >= m"), "newton.cu(7): error"),
    ] {
        assert!(compile_error(&source).contains(message), "{message}: {}", compile_error(&source));
    }
    let mut out = [0.0_f64];
    let arguments = [Argument::value(1), Argument::input(&x), Argument::output(&mut out)];
    compile_cuda(&template_module(&KERNELS_CU, "every_kind", &arguments).unwrap(), "sm_90").unwrap();
}

#[test]
fn a_launch_needs_a_gpu() {
    // SAFETY: no block is launched.
    let outcome = unsafe { KERNELS_CU.launch(&rowjet_test_support::cpu(), "mangled", Launch::rows(0), []) };
    assert!(matches!(outcome, Err(Error::NoGpu { .. })), "{outcome:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn spliced_programs_give_the_bits_of_the_cpu() {
    let device = rowjet_test_support::gpu();
    let x = rows();
    let expected = expected(&x).unwrap();
    let resident = device.upload(&x).unwrap();
    let mut out = DeviceArray::<f64>::zeros(&device, &[expected.len()]).unwrap();
    let arguments = [Argument::value(x.len() as i32), Argument::input(&resident), Argument::output(&mut out)];
    // SAFETY: each row reads within `x`, and writes as many numbers as `expected` has for it.
    assert!(unsafe { KERNELS_CU.launch(&device, "every_kind", Launch::rows(x.len()), arguments) }.unwrap().is_gpu());
    assert_eq!(out.to_host().unwrap().iter().map(|number| number.to_bits()).collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_has_typed_errors() {
    let device = rowjet_test_support::gpu();
    let positions: Vec<i32> = (0..64).map(|row| if row < 40 { row % 2 } else { 2 }).collect();
    let resident = device.upload(&positions).unwrap();
    let launch = |device: &Device, at: Argument, time: f64, blocks| {
        let launch = Launch::grid([1, blocks, 1], [32, 1, 1]).shared_bytes(50_000);
        // SAFETY: each of at most 64 threads reads its own position.
        unsafe { KERNELS_CU.launch(device, "refusals", launch, [at, Argument::value(time), Argument::status()]) }
    };
    let refused = |row, message| Err(Error::Refused { kernel: "refusals", row, message });
    assert_eq!(launch(&device, Argument::input(&resident), 0.0, 2), refused(40, "the position is too great"));
    assert_eq!(launch(&device, Argument::input(&resident), 1e302, 2), refused(0, "the time is too long"));
    assert!([0, 1].into_iter().all(|blocks| launch(&device, Argument::input(&resident), 0.0, blocks).is_ok()));
    let on_host = launch(&device, Argument::input(&positions), 0.0, 1);
    assert!(matches!(on_host, Err(Error::HostArgument { kernel: "refusals", position: 0, .. })));
    assert!(matches!(launch(&device, Argument::value(1), 0.0, 1), Err(Error::Compile { .. })));
    let ptx = rowjet_test_support::gpu_with_format(KernelFormat::Ptx);
    assert!(matches!(launch(&ptx, Argument::input(&resident), 0.0, 1), Err(Error::NoPtx { kernel: "refusals", .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_must_have_a_c_name() {
    // SAFETY: the kernel does nothing.
    let outcome = unsafe { KERNELS_CU.launch(&rowjet_test_support::gpu(), "mangled", Launch::rows(1), []) };
    assert!(outcome.unwrap_err().to_string().contains("extern \"C\""));
}

/// Builds a program beside the headers, and gives what it prints.
fn with_nvcc(source: &str, flags: &[&str], arguments: &[String]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in HEADERS.into_iter().chain([("kernels.cu", KERNELS), ("main.cu", source)]) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let output = |command: &mut Command| {
        let output = command.current_dir(&folder).output().expect("nvcc is on PATH");
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    output(Command::new("nvcc").args(["-arch=native", "-Werror=all-warnings", "main.cu", "-o", "main"]).args(flags));
    output(Command::new(folder.path().join("main")).args(arguments))
}

#[test]
#[ignore = "needs a GPU, and nvcc"]
fn included_programs_give_the_bits_of_the_cpu_whatever_the_flags() {
    let x = &rows();
    let source = include_str!("cuda/host.cu");
    std::thread::scope(|scope| {
        for flags in [&["-O3"][..], &["--fmad=false", "-G"], &["--use_fast_math", "-std=c++14"]] {
            scope.spawn(move || {
                let printed = with_nvcc(source, flags, &x.iter().map(f64::to_string).collect::<Vec<_>>());
                let bits: Vec<u64> = printed.lines().map(|line| line.parse().unwrap()).collect();
                assert_eq!(bits, expected(x).unwrap(), "{flags:?}");
            });
        }
    });
}

#[test]
#[ignore = "needs a GPU, and nvcc"]
fn the_plain_example_prints_the_numbers_of_the_cpu() {
    let printed = with_nvcc(include_str!("../../../examples/own-kernels/plain.cu"), &[], &[]);
    let lines: Vec<&str> = printed.lines().collect();
    for (line, count) in lines.iter().zip([0.0, 4.0]) {
        let out = example::poisson::row::order2(0.3, count, 0.1).unwrap();
        let numbers: Vec<f64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        assert_eq!(numbers, [out.value, out.gradient(0), out.hessian(0, 0)]);
    }
    assert_eq!(lines[2..], ["a count cannot be negative"]);
}
