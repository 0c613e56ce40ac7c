//! What the repository has: packages as Cargo describes them, and words in its source.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::pages::root;

static PACKAGES: LazyLock<Vec<Value>> = LazyLock::new(|| packages_of("Cargo.toml").unwrap());

/// The packages of the workspace that a manifest belongs to.
pub fn packages_of(manifest: &str) -> Result<Vec<Value>, String> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path", manifest];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata: Value =
        serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(metadata["packages"].as_array().unwrap().clone())
}

pub fn packages() -> &'static [Value] {
    &PACKAGES
}

pub fn package(name: &str) -> Result<&'static Value, String> {
    packages().iter().find(|package| package["name"] == name).ok_or(format!("there is no package {name}"))
}

pub fn check_feature(package: &Value, feature: &str) -> Result<(), String> {
    super::ensure(package["features"].get(feature).is_some(), format!("{} has no feature {feature}", package["name"]))
}

/// Whether a word is in this source file, or in one under this folder.
pub fn mentions(path: &Path, word: &str) -> bool {
    let is_built = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0 && (name.starts_with('.') || name == "target" || name == "bundle")
    };
    let is_source = |entry: &DirEntry| {
        entry.path().extension().is_some_and(|extension| ["rs", "py", "R"].iter().any(|known| extension == *known))
            || entry.file_name().to_string_lossy().starts_with("Makevars")
    };
    let entries = WalkDir::new(path).into_iter().filter_entry(|entry| !is_built(entry)).map(Result::unwrap);
    entries.filter(is_source).any(|entry| std::fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(word)))
}
