//! `check` finds faults that no declaration can have. Each is planted in the CPU code of the value of `square`.

use rowjet_runtime::__private::{self as rt, Compiled};
use rowjet_runtime::{Binding, CheckError, Checked};

use crate::square::kernels::{order0, order1, order2};
use crate::square::{Order1, Order2, VARIABLES};

const RIGHT: &rt::Kernel = match order0::Code::STEPS[0] {
    rt::Step::Compute(kernel) => kernel,
    _ => panic!("the plan is one kernel"),
};

/// One ulp too great where `x` is 2.
unsafe fn one_ulp_off(rows: &rt::CpuRows<'_>) -> Result<(), rt::Refusal> {
    // SAFETY: the rows are for this kernel, whose one input and one output are `f64`.
    unsafe {
        (RIGHT.cpu.portable)(rows)?;
        for row in (0..rows.count).filter(|&row| *rows.inputs[0].address.cast::<f64>().add(row) == 2.0) {
            *rows.outputs[0].address.cast::<u64>().add(row) += 1;
        }
    }
    Ok(())
}

/// Adds to its output instead of setting it. That is right in new arrays, and wrong in the buffers that reductions reuse.
unsafe fn accumulates(rows: &rt::CpuRows<'_>) -> Result<(), rt::Refusal> {
    for row in 0..rows.count {
        // SAFETY: as above; and the runtime's buffers are initialised.
        unsafe {
            *rows.outputs[0].address.cast::<f64>().add(row) +=
                rows.inputs[0].address.cast::<f64>().add(row).read().powi(2)
        };
    }
    Ok(())
}

/// Declares a type whose kernel is the right one with other CPU code, and without any for a GPU.
macro_rules! broken {
    ($name:ident, $cpu:expr) => {
        struct $name;

        // SAFETY: the code has the signature of the right kernel, and writes only that kernel's output.
        unsafe impl Compiled for $name {
            const STEPS: &'static [rt::Step] = &[rt::Step::Compute(&rt::Kernel {
                cpu: $cpu,
                cuda: rt::GpuCode { common: rt::SourceText(&[]), map: None, count: None, grid: None, ..RIGHT.cuda },
                ptx: None,
                ..*RIGHT
            })];

            type Words = [u64; 0];

            fn kernel() -> &'static rt::Kernel {
                rt::Plan::of::<Self>().last()
            }

            fn prepare(_: &[u64]) -> [u64; 0] {
                []
            }

            fn tile<S: rt::vector::Simd, const N: usize>(simd: S, tile: &rt::Tile<'_, N>) -> [u32; N] {
                order0::Code::tile(simd, tile)
            }
        }
    };
}

broken!(WrongInVectors, rt::CpuCode { avx2: one_ulp_off, avx512: one_ulp_off, ..RIGHT.cpu });
broken!(WrongEverywhere, rt::CpuCode { portable: one_ulp_off, avx2: one_ulp_off, avx512: one_ulp_off, ..RIGHT.cpu });
broken!(Accumulating, rt::CpuCode { lanes: 1, portable: accumulates, avx2: accumulates, avx512: accumulates });

fn check_rows<K: Compiled>() -> Result<Checked, CheckError> {
    let check = rt::Check {
        program: "square",
        kernels: &[rt::TestedKernel::of::<K>(rt::Purpose::Order(0), &[])],
        variables: &[],
        vector: None,
        rounds: false,
        inputs: &[rt::view::<f64, _>(&[1.0, 3.0, 2.0, 2.0])],
        tables: &[],
        uniforms: &[],
    };
    check.run()
}

/// Checks a model of one row, in which `x` is 2, with `K` for its value.
fn check_model<K: Compiled>() -> Result<Checked, CheckError> {
    let orders: &[(rt::Plan, &[_])] = const {
        &[
            (rt::Plan::of::<K>(), &[]),
            (rt::Plan::of::<order1::Code>(), &[Order1::GRADIENT]),
            (rt::Plan::of::<order2::Code>(), &[Order2::GRADIENT, Order2::HESSIAN]),
        ]
    };
    let code =
        rt::ModelCode { name: "square", variables: &VARIABLES, orders, contractions: [None; 2], has_groups: false };
    let assembly = rt::Assembly::new(&code);
    assembly.bound(&[0], [Binding::free(0)]).finish()?.check(&[2.0])
}

#[test]
fn a_device_that_disagrees_is_named() {
    assert_eq!(
        check_rows::<WrongInVectors>().unwrap_err().to_string(),
        "square::order0: in row 2, `value` is 4.0 on CPU (portable, 1 thread) but 4.000000000000001 on CPU (AVX2, 1 thread)"
    );
}

#[test]
fn a_reduction_that_is_not_that_of_the_rows_is_named() {
    // A reduction takes its rows in several steps, which share a buffer.
    let message = check_rows::<Accumulating>().unwrap_err().to_string();
    assert!(message.starts_with("square::order0: with `Reduce::SUM`, `value` is "), "{message}");
    assert!(message.ends_with(" on CPU (portable, 1 thread), but the stored rows give 37.0"), "{message}");
}

#[test]
fn a_pass_that_differs_between_devices_is_named() {
    assert_eq!(
        check_model::<WrongInVectors>().unwrap_err().to_string(),
        "square: in the pass order0, `value` is 4.0 on CPU (portable, 1 thread) but 4.000000000000001 on CPU (AVX2, 1 thread)"
    );
}

#[test]
fn a_pass_whose_value_is_not_the_sum_of_the_rows_is_named() {
    assert_eq!(
        check_model::<WrongEverywhere>().unwrap_err().to_string(),
        "square: in the pass order1, `value` is 4.0, but the rows add up to 4.000000000000001"
    );
}
