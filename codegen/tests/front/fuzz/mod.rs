//! Mutants of every declaration in the repository never panic or hang, and what is generated from them compiles.
//!
//! `ROWJET_MUTATIONS=FIRST..LAST` chooses the seeds. The crate that is compiled stays in `target/tmp/mutants`.

mod changes;
mod seeds;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use rowjet_codegen::{Declarations, Target};

use crate::mutations::{exercise, mutate, mutate_operand, range};

const PATIENCE: Duration = Duration::from_secs(120);
/// The compilers get no more mutants than this, and none with more bytes of Rust than that.
const COMPILED: usize = 200;
const LONGEST: usize = 400_000;

#[test]
#[ignore = "takes minutes, and needs NVRTC"]
fn mutants_of_every_declaration() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let originals = seeds::all(root);
    let mut accepted = Vec::new();
    let mut panicked = Vec::new();
    for seed in range(0..2000) {
        let mutant = mutant(&originals, &mut Rng::with_seed(seed));
        let (source, (sender, receiver)) = (mutant.clone(), mpsc::channel());
        std::thread::spawn(move || sender.send(exercise(&source)));
        match receiver.recv_timeout(PATIENCE) {
            Ok(compiled) => accepted.extend(compiled.then_some((seed, mutant))),
            Err(mpsc::RecvTimeoutError::Disconnected) => panicked.push(format!("seed {seed}: {mutant}")),
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("seed {seed} hangs: {mutant}"),
        }
    }
    println!("{} originals, {} mutants accepted", originals.len(), accepted.len());
    let folder = write_crate(root, &accepted);
    assert!(panicked.is_empty(), "{}", panicked.join("\n"));
    let status = Command::new(env!("CARGO")).args(["run", "--quiet"]).current_dir(&folder).status().unwrap();
    assert!(status.success(), "generated code does not compile; its declarations are in {}", folder.display());
}

fn mutant(originals: &[String], random: &mut Rng) -> String {
    // Feature by feature, however many programs use each.
    let feature = *random
        .choice(&["", "", "taylor(", ".push(", "slices(", "dense(", "per_row(", "wrt(", "types(", "&mut "])
        .unwrap();
    let having: Vec<&String> = originals.iter().filter(|source| source.contains(feature)).collect();
    let mut source = random.choice(having).unwrap_or(&originals[0]).clone();
    for _ in 0..random.usize(1..=2) {
        source = match random.u8(..8) {
            0 => mutate(&source, random),
            1 => mutate_operand(&source, random),
            2 | 3 => changes::options(&source, random),
            4 => changes::signature(&source, random),
            5 => changes::statements(&source, random),
            _ => changes::names(&source, random),
        };
    }
    source
}

/// A crate that includes each mutant's Rust, and whose `main` gives each one's CUDA to NVRTC.
fn write_crate(root: &Path, mutants: &[(u64, String)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants");
    let write = |name: &str, text: &str| fs::write(folder.join(name), text).unwrap();
    let _ = fs::remove_dir_all(folder.join("src"));
    fs::create_dir_all(folder.join("src")).unwrap();
    let generate = |(seed, source): &(u64, String)| {
        let declarations = Declarations::parse([("a.rs", source)]).unwrap();
        let rust = Some(declarations.emit(Target::Rust)).filter(|rust| rust.len() < LONGEST)?;
        write(&format!("src/m{seed}.txt"), source);
        write(&format!("src/m{seed}.rs"), &rust);
        write(&format!("src/m{seed}_header.cu"), &declarations.emit(Target::CudaHeader));
        // Kernels take NVRTC far longer than functions that nothing calls.
        if seed % 8 == 0 {
            write(&format!("src/m{seed}.cu"), &declarations.emit(Target::Cuda));
        }
        Some(format!("mod m{seed} {{ include!(\"m{seed}.rs\"); }}\n"))
    };
    let modules: String = mutants.iter().filter_map(generate).take(COMPILED).collect();
    write("src/main.rs", &(include_str!("main.rs.in").to_owned() + &modules));
    let runtime = root.join("runtime");
    let package = "[workspace]\n[package]\nname = 'mutants'\nedition = '2024'\n[profile.dev]\ndebug = false";
    write("Cargo.toml", &format!("{package}\n[dependencies]\nrowjet-runtime.path = {runtime:?}\n"));
    folder
}
