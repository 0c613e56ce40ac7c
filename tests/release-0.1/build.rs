//! Generates one file in each of the two ways.
#![allow(warnings, clippy::all)]

use rowjet_codegen::{Build, Error};

fn main() -> Result<(), Error> {
    rowjet_codegen::build("programs");
    Build::new()
        .name("more")
        .path("more/device.rs")
        .path("more/helpers.rs")
        .cuda_template("cuda/slopes.cu")
        .cuda_header("more.cuh")
        .run()
}
