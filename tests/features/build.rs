//! Generates each test target's programs into a file of its own, so that a target compiles no other's.

use rowjet_codegen::{Build, Error};

/// Each of these has its programs in `TARGET/declarations.rs`, and brings them in with `include_programs!("TARGET")`.
#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "arrays",
    "costs",
    "masks",
    "models",
    "operands",
    "records",
    "reductions",
    "taylor",
];

const EXAMPLE: &str = "../../examples/own-kernels";

fn main() {
    if let Err(error) = generate() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn generate() -> Result<(), Error> {
    for &target in TARGETS {
        Build::new().name(target).path(format!("{target}/declarations.rs")).run()?;
    }
    generate_usage()
}

/// The sets of `usage`, which come with CUDA of their own: its programs, the example's, and files that Windows saved.
fn generate_usage() -> Result<(), Error> {
    let own = Build::new().name("usage").path("usage/declarations");
    own.cuda_template("usage/cuda/kernels.cu").cuda_header("kinds.cuh").run()?;
    let example = Build::new().name("example").path(format!("{EXAMPLE}/programs.rs"));
    example.cuda_template(format!("{EXAMPLE}/newton.cu")).cuda_header("programs.cuh").run()?;
    let saved = Build::new().name("saved programs").path("usage/saved files");
    saved.cuda_template("usage/saved files/größe 1.cu").cuda_header("saved programs.cuh").run()
}
