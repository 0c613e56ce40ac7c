//! Splices the program into `newton.cu`, and writes the header that `plain.cu` includes.

fn main() {
    let build = rowjet_codegen::Build::new().path("programs.rs").cuda_template("newton.cu").cuda_header("programs.cuh");
    if let Err(error) = build.run() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
