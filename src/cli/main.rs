//! The `rowjet` command.

mod by_argument;
mod check;
mod eval;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};
use rowjet_codegen::{Declarations, Program, Target};

/// Checks, prints and evaluates row declarations.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check declarations, and report each program's operation count and sparsity
    Check {
        #[command(flatten)]
        files: Files,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print generated source
    Emit {
        #[command(flatten)]
        files: Files,
        /// One program, instead of all
        program: Option<String>,
        /// The language to print
        #[arg(long)]
        target: Language,
    },
    /// Evaluate one row with the interpreter
    Eval {
        #[command(flatten)]
        files: Files,
        /// The program to evaluate
        program: String,
        #[command(flatten)]
        options: eval::Options,
    },
    /// Show the CPU path, GPUs, driver and NVRTC that were found
    Devices,
}

#[derive(Args)]
struct Files {
    /// A file of declarations, or a folder of them
    file: PathBuf,
    /// Another file or folder, whose helpers FILE uses
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Cuda,
    CudaHeader,
    Ptx,
    Rust,
}

/// The text for standard output if a command succeeds, and for standard error if it fails.
type Outcome = Result<String, String>;

fn main() -> ExitCode {
    let written = run(Cli::parse().command).and_then(|text| match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("error: cannot write the output: {error}")),
        _ => Ok(()),
    });
    written.map(|()| ExitCode::SUCCESS).unwrap_or_else(|message| {
        // `eprintln!` would panic if this pipe is closed too, and there is nowhere left to say so.
        let _ = writeln!(std::io::stderr(), "{message}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Check { files, json } => Ok(check::report(&files.read()?, json)),
        Command::Emit { files, program, target } => {
            let declarations = files.read()?;
            let target = match target {
                Language::Cuda => Target::Cuda,
                Language::CudaHeader => Target::CudaHeader,
                Language::Ptx => Target::Ptx,
                Language::Rust => Target::Rust,
            };
            emit(&declarations, program.as_deref(), target)
        }
        Command::Eval { files, program, options } => eval::run(find(&files.read()?, &program)?, &options),
        Command::Devices => devices(),
    }
}

fn emit(declarations: &Declarations, name: Option<&str>, target: Target) -> Outcome {
    let chosen = name.map(|name| find(declarations, name)).transpose()?;
    let programs = chosen.map_or(declarations.programs(), std::slice::from_ref);
    // It is an error only if no program has PTX. Otherwise each one that has none is printed as a comment.
    if target == Target::Ptx
        && !programs.iter().any(Program::has_ptx)
        && let Some(first) = programs.first()
    {
        let name = first.name();
        return Err(format!(
            "error: `{name}` has no PTX: a program with a block, slices or records needs NVRTC; use `--target cuda`"
        ));
    }
    Ok(chosen.map_or_else(|| declarations.emit(target), |program| program.emit(target)))
}

fn devices() -> Outcome {
    use rowjet::runtime::{Device, Error, devices};
    // Only a bad setting is an error here. If a GPU is required and missing, the report says why.
    match Device::from_env() {
        Err(error @ Error::InvalidSetting { .. }) => Err(format!("error: {error}")),
        _ => Ok(format!("{}\n", devices().to_string().trim_end())),
    }
}

impl Files {
    fn read(&self) -> Result<Declarations, String> {
        Declarations::read([&self.file].into_iter().chain(&self.with)).map_err(|error| error.to_string())
    }
}

fn find<'d>(declarations: &'d Declarations, name: &str) -> Result<&'d Program, String> {
    let names = declarations.programs().iter().map(Program::name);
    declarations.program(name).ok_or_else(|| unknown("program", name, names))
}

/// The error for a name that is not among `known`.
fn unknown<'n>(kind: &str, name: &str, known: impl Iterator<Item = &'n str>) -> String {
    let known = known.collect::<Vec<_>>().join(", ");
    let choices = if known.is_empty() { "there are none".into() } else { format!("the {kind}s are {known}") };
    format!("error: there is no {kind} named `{name}`; {choices}")
}
