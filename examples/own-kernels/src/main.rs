//! Runs the hand-written kernel in `newton.cu`, which calls the program in `programs.rs`.

use std::process::ExitCode;

use rowjet_runtime::{Device, Error, KernelArgument, Launch, Policy};

rowjet_runtime::include_programs!();

const PRECISION: f64 = 0.1;

fn main() -> ExitCode {
    println!("The header for plain.cu is {}/programs.cuh", env!("OUT_DIR"));
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Error::NoGpu { cause }) => eprintln!("This example needs a GPU: {cause}"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

fn run() -> Result<(), Error> {
    let device = Device::new(Policy::Required)?;
    let counts = [0.0, 1.0, 4.0, 9.0];
    for (count, eta) in counts.into_iter().zip(modes(&device, &counts)?) {
        let slope = poisson::row::order1(eta, count, PRECISION)?.gradient(0);
        println!("count {count}: the mode is {eta:.6}, where the CPU finds a slope of {slope:.1e}");
    }
    if let Err(refused) = modes(&device, &[2.0, -1.0]) {
        println!("{refused}");
    }
    Ok(())
}

fn modes(device: &Device, counts: &[f64]) -> Result<Vec<f64>, Error> {
    let n = counts.len();
    let count = device.upload(counts)?;
    let mut eta = device.upload(&vec![0.0; n])?;
    let arguments = [
        KernelArgument::value(n),
        KernelArgument::input(&count),
        KernelArgument::value(PRECISION),
        KernelArgument::output(&mut eta),
        KernelArgument::status(),
    ];
    // SAFETY: the kernel touches only the first `n` numbers of each array.
    unsafe { NEWTON_CU.launch(device, "modes", Launch::rows(n), arguments) }?;
    Ok(eta.to_host()?.into_iter().collect())
}
