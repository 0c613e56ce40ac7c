//! That kernels are vector code on x86-64. This package is always optimised, and disassembles its own executable.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::process::Command;

use rowjet_codegen::{Declarations, Number, Target};
use rowjet_runtime::__private::{Compiled, CpuFn, Kernel};
use rowjet_runtime::{CpuPath, Device, Error, Policy};

rowjet_runtime::include_programs!();

/// A function whose address is known both in the file and in memory.
#[unsafe(no_mangle)]
extern "C" fn rowjet_landmark() {}

fn kernels() -> [&'static Kernel; 12] {
    [
        plain::kernels::order2::Code::kernel(),
        interleaved::kernels::order2::Code::kernel(),
        many_outputs::kernels::order1::Code::kernel(),
        own_index::kernels::order0_f64::Code::kernel(),
        own_index::kernels::order1_f64::Code::kernel(),
        own_index::kernels::order1_f32::Code::kernel(),
        divergent::kernels::order0::Code::kernel(),
        taped::kernels::order0::Code::kernel(),
        taped::kernels::order1::Code::kernel(),
        in_memory::kernels::order0::Code::kernel(),
        in_memory::kernels::order1::Code::kernel(),
        long::kernels::order0::Code::kernel(),
    ]
}

#[test]
#[ignore = "needs objdump"]
fn all_arithmetic_is_on_whole_vectors() {
    for kernel in kernels() {
        for (path, function) in [("AVX2", kernel.cpu.avx2), ("AVX-512", kernel.cpu.avx512)] {
            let (vector, scalar): (Vec<_>, Vec<_>) = arithmetic(function).into_iter().partition(|it| is_vector(it));
            assert!(scalar.is_empty(), "{} has scalar arithmetic for {path}: {scalar:#?}", kernel.name);
            assert!(!vector.is_empty(), "{} has no arithmetic of its own for {path}", kernel.name);
        }
    }
}

#[test]
#[ignore = "needs objdump"]
fn one_lane_is_seen_to_be_scalar_and_has_fused_multiply_adds() {
    let kernel = taped::kernels::order1::Code::kernel();
    assert!(!kernel.signature.extents.is_empty(), "it keeps a tape");
    let instructions = arithmetic(kernel.cpu_one_lane.expect("a kernel with loops has code for one lane").avx2);
    assert!(instructions.iter().any(|instruction| instruction.starts_with("vfmadd") && !is_vector(instruction)));
}

#[test]
#[ignore = "needs objdump"]
fn one_row_has_vectors_along_its_loops() {
    let instructions = arithmetic(along::kernels::order1::Code::kernel().cpu.avx2);
    // Only the loop with `tanh` and the one with `exp` have a polynomial.
    let fused = instructions.iter().filter(|instruction| instruction.starts_with("vfmadd") && is_vector(instruction));
    assert!(fused.count() >= 40);
}

#[test]
fn strips_have_the_bits_of_the_interpreter() {
    let declarations = declarations();
    let kernel = declarations.program("along").unwrap().highest_order();
    for (len, shift) in (0..=41).flat_map(|len| [0, 1, 3, 7, 8, 9, 20].map(|shift| (len, shift))) {
        let x: Vec<f64> = (0..len).map(|at| f64::from(at * at + len).sin()).collect();
        let wanted = kernel.evaluate(&[numbers(&x), vec![Number::from(shift)]]).unwrap();
        for (path, device) in devices() {
            let got = along::Inputs { x: &x, shift }.order1(&device).unwrap();
            assert_eq!([numbers(&got.gradient_x), numbers(&got.value)], wanted[..], "{len}, {shift}, {path}");
        }
    }
}

#[test]
fn a_row_in_parts_has_the_bits_of_the_interpreter() {
    let declarations = declarations();
    let program = declarations.program("long").unwrap();
    assert!(program.emit(Target::Rust).matches(".apart(").count() > 3);

    let x: Vec<f64> = (0..21).map(|row| f64::from(row) / 10.0 - 1.0).collect();
    let steps: Vec<u8> = (0..21).map(|row| row * 7 % 5).collect();
    let interpret = |(&x, &steps)| program.highest_order().evaluate(&[[Number::from(x)], [Number::from(steps)]]);
    let wanted: Vec<Number> = x.iter().zip(&steps).map(|row| interpret(row).unwrap()[0][0]).collect();
    for (path, device) in devices() {
        let got = long::Inputs { x: &x, steps: &steps }.order0(&device).unwrap();
        assert_eq!(numbers(&got.value), wanted, "{path}");
    }
}

#[test]
fn an_interleaved_row_has_the_bits_of_the_interpreter() {
    let declarations = declarations();
    let program = declarations.program("interleaved").unwrap();
    assert!(program.emit(Target::Rust).contains(".in_order("));

    let edges = [0.0, -0.0, 40.0, 1e300, f64::INFINITY, f64::NEG_INFINITY];
    let x: Vec<f64> = (0..31).map(|row| f64::from(row) / 5.0 - 1.0).chain(edges).collect();
    let y: Vec<f64> = (0..x.len()).map(|row| 0.1 + (row % 7) as f64).collect();
    let z: Vec<f32> = (0..x.len()).map(|row| (row % 5) as f32 - 2.0).collect();
    let scale = -0.7;
    let bits = |number: f64| if number.is_nan() { None } else { Some(number.to_bits()) };
    for (path, device) in devices() {
        let got = interleaved::Inputs { x: &x, y: &y, z: &z, scale }.order2(&device).unwrap();
        for row in 0..x.len() {
            let arguments: [Number; 4] = [x[row].into(), y[row].into(), z[row].into(), scale.into()];
            let wanted = program.highest_order().evaluate(&arguments.map(|number| [number])).unwrap().concat();
            let gradient = (0..2).map(|entry| got.gradient[[row, entry]]);
            let hessian = (0..3).map(|entry| got.hessian[[row, entry]]);
            let numbers = [got.value[row]].into_iter().chain(gradient).chain(hessian);
            assert!(numbers.map(bits).eq(wanted.iter().map(|number| bits(number.to_f64()))), "row {row}, {path}");
        }
        let refused = interleaved::Inputs { x: &x, y: &x, z: &z, scale }.order2(&device);
        assert!(matches!(refused, Err(Error::Refused { row: 0, .. })), "{path}");
    }
}

fn declarations() -> Declarations {
    Declarations::parse([("declarations.rs", include_str!("declarations.rs"))]).unwrap()
}

fn devices() -> impl Iterator<Item = (CpuPath, Device)> {
    let device = |path| Device::builder().policy(Policy::Off).cpu_path(path).threads(1).build().unwrap();
    CpuPath::available().iter().map(move |&path| (path, device(path)))
}

fn numbers<'a>(floats: impl IntoIterator<Item = &'a f64>) -> Vec<Number> {
    floats.into_iter().map(|&float| Number::from(float)).collect()
}

/// Whether an instruction is packed, in registers of at least 32 bytes.
fn is_vector(instruction: &str) -> bool {
    let (mnemonic, operands) = instruction.split_once(' ').unwrap_or_default();
    (mnemonic.ends_with("pd") || mnemonic.ends_with("ps")) && (operands.contains("ymm") || operands.contains("zmm"))
}

/// The floating-point arithmetic in a function and its parts, with a line for each instruction.
fn arithmetic(function: CpuFn) -> Vec<String> {
    const OPERATIONS: [&str; 9] = ["vadd", "vsub", "vmul", "vdiv", "vsqrt", "vfmadd", "vfmsub", "vfnmadd", "vfnmsub"];
    let symbols = symbols();
    let landmark = symbols.iter().find(|symbol| symbol.name == "rowjet_landmark").expect("the landmark is linked");
    let shift = (rowjet_landmark as extern "C" fn() as usize).wrapping_sub(landmark.address);
    let instructions = instructions((function as usize).wrapping_sub(shift), &symbols).into_iter();
    instructions.filter(|instruction| OPERATIONS.iter().any(|operation| instruction.starts_with(operation))).collect()
}

/// The instructions of the function at an address of the file, and of each part that it calls.
fn instructions(start: usize, symbols: &[Symbol]) -> Vec<String> {
    let size = symbols.iter().find(|symbol| symbol.address == start).expect("a function has a symbol").size;
    let range = [format!("--start-address={start}"), format!("--stop-address={}", start + size)];
    let listing = objdump(&["--disassemble", "--no-show-raw-insn", &range[0], &range[1]]);

    let mut found = Vec::new();
    for (_, instruction) in listing.lines().filter_map(|line| line.split_once(":\t")) {
        match instruction.strip_prefix("call").filter(|target| target.contains("apart")) {
            Some(target) => found.extend(instructions(hexadecimal(target.trim()).expect("a direct call"), symbols)),
            None => found.push(instruction.to_owned()),
        }
    }
    found
}

/// The number that a text starts with.
fn hexadecimal(text: &str) -> Option<usize> {
    usize::from_str_radix(text.split(' ').next()?, 16).ok()
}

struct Symbol {
    name: String,
    address: usize,
    size: usize,
}

/// The functions of this executable. A line reads `ADDRESS FLAGS .text<tab>SIZE NAME`.
fn symbols() -> Vec<Symbol> {
    let symbol = |line: &str| {
        let (address, rest) = line.split_once(" F .text\t")?;
        Some(Symbol { name: rest.rsplit(' ').next()?.into(), address: hexadecimal(address)?, size: hexadecimal(rest)? })
    };
    objdump(&["--syms"]).lines().filter_map(symbol).collect()
}

fn objdump(arguments: &[&str]) -> String {
    let executable = std::env::current_exe().unwrap();
    let output = Command::new("objdump").args(arguments).arg(executable).output().expect("objdump is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
