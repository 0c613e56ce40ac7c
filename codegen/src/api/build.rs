//! The only part of the generator that touches files or the environment.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::declarations::Declarations;
use super::template;
use crate::base::error::Error;
use crate::kernel::Program;
use crate::print::{Target, program_list};

/// Generates code for the declarations in a file, or in a folder of `.rs` files. Call it from `build.rs`:
///
/// ```no_run
/// rowjet_codegen::build("programs");
/// ```
///
/// and bring the result into the crate with `rowjet_runtime::include_programs!();`.
///
/// On an error it prints the message and ends the build script. [`Build`] takes several paths, or returns the error.
pub fn build(path: impl AsRef<Path>) {
    if let Err(error) = Build::new().path(path).run() {
        // Cargo shows one line for each of its own errors, and a failed script's standard error in full.
        eprintln!("{error}");
        std::process::exit(1);
    }
}

/// One generated file, from any number of declaration files.
#[derive(Clone, Debug)]
pub struct Build {
    paths: Vec<PathBuf>,
    name: String,
    templates: Vec<PathBuf>,
    header: Option<PathBuf>,
}

impl Default for Build {
    fn default() -> Self {
        Build { paths: Vec::new(), name: "programs".into(), templates: Vec::new(), header: None }
    }
}

impl Build {
    /// A build with no declarations yet.
    pub fn new() -> Self {
        Build::default()
    }

    /// Adds a file, or a folder of `.rs` files.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().into());
        self
    }

    /// Names the generated file, for `include_programs!("name")`, so that one crate can have several.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a CUDA file of your own, in which each marker `/*@name*/` stands for the device functions of that program.
    ///
    /// The generated code then has a `rowjet_runtime::CudaTemplate` named after the file: `SUMS_CU` for `sums.cu`.
    pub fn cuda_template(mut self, path: impl AsRef<Path>) -> Self {
        self.templates.push(path.as_ref().into());
        self
    }

    /// Also writes every program's device functions as a header for CUDA C++. A relative path starts from `OUT_DIR`.
    pub fn cuda_header(mut self, path: impl AsRef<Path>) -> Self {
        self.header = Some(path.as_ref().into());
        self
    }

    /// Writes the file into Cargo's `OUT_DIR` unless it is there already, and tells Cargo what it was made from.
    pub fn run(&self) -> Result<(), Error> {
        self.generate().map(drop)
    }

    /// Like [`run`](Self::run), and gives the declarations, for a build script that makes more from them.
    pub fn generate(&self) -> Result<Declarations, Error> {
        let folder = std::env::var_os("OUT_DIR").ok_or(Error::NotABuildScript)?;
        for path in self.paths.iter().chain(&self.templates) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        let declarations = Declarations::read(&self.paths)?;
        if declarations.programs().is_empty() {
            println!("cargo::warning=rowjet found no programs: mark a function with `#[row]`");
        }
        for warning in declarations.programs().iter().flat_map(Program::warnings) {
            // Cargo takes a line at a time, and starts each with "warning: ".
            warning.trim_start_matches("warning: ").lines().for_each(|line| println!("cargo::warning={line}"));
        }
        let code = declarations.emit(Target::Rust) + &self.template_items(&declarations)?;
        if let Some(header) = &self.header {
            write(Path::new(&folder).join(header), &declarations.emit(Target::CudaHeader))?;
        }
        write(Path::new(&folder).join(format!("{}.list", self.name)), &program_list(declarations.programs()))?;
        write(Path::new(&folder).join(format!("{}.rs", self.name)), &code)?;
        Ok(declarations)
    }

    /// The Rust statics that hold the user's CUDA templates.
    fn template_items(&self, declarations: &Declarations) -> Result<String, Error> {
        let mut names = FxHashSet::default();
        let mut items = String::new();
        for path in &self.templates {
            let text = read_text(path).map_err(unreadable(path))?;
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            let error = |problem| Error::Template { path: path.clone(), problem };
            let name = template::static_name(&file);
            if names.contains(&name) {
                return Err(error(format!("another template is also named `{name}`; rename one of the files")));
            }
            names.insert(name);
            items += &template::item(declarations, &file, &text).map_err(error)?;
        }
        Ok(items)
    }
}

/// Writes a file, unless it has this text already: a new modification time would make Cargo rebuild the crate.
fn write(path: PathBuf, text: &str) -> Result<(), Error> {
    if std::fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    std::fs::write(&path, text).map_err(|source| Error::Write { path, source })
}

/// The name and text of each file that the paths lead to. A file that several of them reach is read once.
pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<(String, String)>, Error> {
    let mut files: Vec<PathBuf> = Vec::new();
    let mut seen = FxHashSet::default();
    for path in paths {
        let path = path.as_ref();
        let found = if path.is_dir() { rust_files(path).map_err(unreadable(path))? } else { vec![path.into()] };
        if found.is_empty() {
            return Err(Error::EmptyFolder { path: path.into() });
        }
        for file in found {
            let is_new = seen.insert(file.canonicalize().unwrap_or(file.clone()));
            if is_new {
                files.push(file);
            }
        }
    }
    files.iter().map(|file| Ok((file.display().to_string(), read_text(file).map_err(unreadable(file))?))).collect()
}

/// Like `std::fs::read_to_string`, but the error for text that is not UTF-8 names the line.
fn read_text(file: &Path) -> std::io::Result<String> {
    String::from_utf8(std::fs::read(file)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        std::io::Error::new(
            std::io::ErrorKind::InvalidData,
            format!("line {line} is not UTF-8; save the file as UTF-8"),
        )
    })
}

fn rust_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    // Editors and archivers leave hidden files such as `.#a.rs` and `._a.rs`.
    let hidden = |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs") && !hidden(file));
    files.sort();
    Ok(files)
}

fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Read { path: path.into(), source }
}
