//! Generates Rust for a batch of random programs.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Declarations, Target};
use rowjet_random_programs as random;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=ROWJET_FIRST_SEED");
    println!("cargo::rerun-if-env-changed=ROWJET_COMPILED_PROGRAMS");
    let programs: Vec<random::Program> = random::compiled_seeds().map(random::program).collect();
    let sources = random::Sources::of(&programs);
    let as_chosen = Declarations::parse([("random.rs", sources.as_chosen)])?.emit(Target::Rust);
    let in_memory = testing::parse_with(&sources.in_memory, Storage::Long)?.emit(Target::Rust);
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("programs.rs"), as_chosen + &in_memory)?)
}
