//! Generates the programs under test, with the example's and those in files that Windows saved.

use rowjet_codegen::{Build, Error};

const EXAMPLE: &str = "../../examples/own-kernels";

fn main() -> Result<(), Error> {
    Build::new().path("programs").cuda_template("cuda/kernels.cu").cuda_header("kinds.cuh").run()?;
    let example = Build::new().name("example").path(format!("{EXAMPLE}/programs.rs"));
    example.cuda_template(format!("{EXAMPLE}/newton.cu")).cuda_header("programs.cuh").run()?;
    let saved = Build::new().name("saved programs").path("saved files");
    saved.cuda_template("saved files/größe 1.cu").cuda_header("saved programs.cuh").run()
}
