//! The device functions of programs with tapes, `Vec`s, and results whose shapes are known only at run time.

use rowjet_runtime::__private::compile_cuda;
use rowjet_runtime::{DeviceArray, Error, KernelArgument as Argument, Launch};
use rowjet_test_support::{bits, gpu};

rowjet_runtime::include_programs!("heap");

#[test]
#[ignore = "needs NVRTC"]
fn they_compile_without_warnings() {
    let (_, log) = compile_cuda(KERNELS_CU.source(), "sm_90").unwrap();
    assert!(!log.contains("warning"), "{log}");
}

/// Each row's value and calls.
fn run_lengths(len: &[u64]) -> Result<Vec<f64>, Error> {
    let device = gpu();
    let resident = device.upload(&len)?;
    let mut out = DeviceArray::<f64>::zeros(&device, &[2 * len.len()])?;
    let arguments =
        [Argument::value(len.len() as i32), Argument::input(&resident), Argument::output(&mut out), Argument::status()];
    // SAFETY: each row reads its own length, and writes its own two numbers.
    unsafe { KERNELS_CU.launch(&device, "lengths", Launch::rows(len.len()), arguments) }?;
    Ok(out.to_host()?.into_iter().collect())
}

/// Together they need many times the default heap of 8 MiB.
#[test]
#[ignore = "needs a GPU"]
fn large_rows_wait_for_the_heap() {
    let len: Vec<u64> = (0..3000).map(|row| if row % 3 == 0 { row % 700 } else { 7 * row }).collect();
    let expected = len.iter().flat_map(|len| [0.5 * f64::from(u64::BITS - len.leading_zeros()), 1.0]);
    assert_eq!(run_lengths(&len).unwrap(), expected.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a GPU"]
fn large_rows_that_can_never_fit_are_refused() {
    for too_long in [1 << 30, 1 << 62] {
        let len: Vec<u64> = (0..300).map(|row| if row < 77 { 9000 } else { too_long }).collect();
        let outcome = run_lengths(&len);
        let is_refused = matches!(outcome, Err(Error::Refused { row: 77, message, .. }) if message.contains("heap"));
        assert!(is_refused, "{outcome:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gradients_have_the_bits_of_the_cpu() {
    const ROWS: usize = 20;
    let x: Vec<f64> = (0..ROWS + 12).map(|i| 0.3 * (i as f64).cos()).collect();
    let mut expected = Vec::new();
    for row in 0..ROWS {
        let rates = std::array::from_fn(|k| x[k]);
        expected.extend([recurrence::row::order1(rates, 37 * row, &mut 0).unwrap().gradient(3), 1.0]);
        let effects = effects::row::order1(&x[..5], &x[row..row + 7], row).unwrap();
        expected.extend(effects.gradient_levels.iter().chain(&effects.gradient_x));
    }

    let device = gpu();
    let resident = device.upload(&x).unwrap();
    let mut out = device.upload(&vec![f64::NAN; expected.len()]).unwrap();
    let arguments = [Argument::input(&resident), Argument::output(&mut out)];
    // SAFETY: each row reads within `x`, and writes as many numbers as `expected` has for it.
    unsafe { KERNELS_CU.launch(&device, "gradients", Launch::new(1, ROWS), arguments) }.unwrap();
    assert_eq!(bits(&out.to_host().unwrap()), bits(&expected));
}
