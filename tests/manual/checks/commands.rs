//! Shell blocks name only files, targets, features, flags and variables that exist. `rowjet` commands are also run.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::workspace::{check_feature, mentions, package, packages, packages_of};
use super::{check_blocks, ensure, transcripts};
use crate::pages::root;

/// Other people's programs, of whose arguments only the paths are checked.
const TOOLS: &[&str] = &["R", "cc", "cd", "maturin", "mpiexec", "pip", "rustup", "sudo"];

/// Stands for the folder that scripts/bundle.py fills from `scripts/runner`.
const BUNDLED_RUNNER: &str = "bundle/gpu/run.py";

#[test]
fn commands_name_what_exists() {
    check_blocks("sh", |block| block.code.replace("\\\n", " ").lines().try_for_each(check_line));
}

#[test]
fn a_command_that_names_something_else_fails() {
    for line in [
        "cargo run --example absent",
        "cargo run --example solve -- --absent",
        "cargo test -p absent",
        "cargo test --features absent",
        "cargo test --test cg no_test_has_this_name",
        "python3 scripts/absent.py",
        "python3 scripts/check_layers.py --absent",
        "rowjet check weibull.rs --absent",
        "cc examples/absent.c",
        "absent",
        concat!("ROWJET_", "ABSENT=1 cargo test"),
    ] {
        assert!(check_line(line).is_err(), "{line}");
    }
}

fn check_line(line: &str) -> Result<(), String> {
    // Brackets mark what is optional.
    let words = shlex::split(&line.replace(['[', ']'], "")).ok_or("a quote is not closed")?;
    words.split(|word| word == "&&").try_for_each(check_command)
}

fn check_command(words: &[String]) -> Result<(), String> {
    let (assignments, words) = words.split_at(words.iter().take_while(|word| word.contains('=')).count());
    for (name, _) in assignments.iter().filter_map(|assignment| assignment.split_once('=')) {
        ensure(!name.starts_with("ROWJET_") || mentions(root(), name), format!("nothing reads {name}"))?;
    }
    let words = words.split(|word| word == ">").next().unwrap();
    words.iter().try_for_each(|word| check_path(word))?;
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    match program.as_str() {
        "cargo" => check_cargo(arguments),
        "python" | "python3" | "Rscript" => check_script(arguments),
        "rowjet" => transcripts::rowjet(arguments).map(drop),
        // An earlier line of the block builds such a program.
        built if built.contains('/') => Ok(()),
        tool => ensure(TOOLS.contains(&tool), format!("`{tool}` is not a known program")),
    }
}

/// A word that starts with one of the repository's folders is a path in it, unless a build makes it.
fn check_path(word: &str) -> Result<(), String> {
    let word = word.trim_start_matches("./");
    let Some((folder, _)) = word.split_once('/') else { return Ok(()) };
    let is_source = !["", "target", "bundle"].contains(&folder) && root().join(folder).is_dir();
    ensure(!is_source || root().join(word).exists(), format!("there is no {word}"))
}

fn check_script(arguments: &[String]) -> Result<(), String> {
    let (script, arguments) = arguments.split_first().ok_or("there is no script")?;
    let source = match script.as_str() {
        "-c" | "-e" | "-m" => return Ok(()),
        BUNDLED_RUNNER => root().join("scripts/runner"),
        script => root().join(script),
    };
    ensure(source.exists(), format!("there is no {script}"))?;
    let mut flags = arguments.iter().filter(|word| word.starts_with("--"));
    flags.try_for_each(|flag| ensure(mentions(&source, &format!("\"{flag}\"")), format!("{script} has no {flag}")))
}

fn check_cargo(arguments: &[String]) -> Result<(), String> {
    let mut halves = arguments.splitn(2, |word| word == "--");
    let selection = Selection::parse(halves.next().unwrap())?;
    let passed_on = halves.next().unwrap_or_default();
    let Some(source) = selection.check()? else { return Ok(()) };

    let words: Vec<String> = if selection.subcommand == "test" {
        let passed_filters = passed_on.iter().filter(|word| !word.starts_with('-')).cloned();
        selection.positional.iter().map(|filter| filter.to_string()).chain(passed_filters).collect()
    } else {
        // clap derives `--event-value` from a field `event_value`.
        let flags = passed_on.iter().filter_map(|word| word.strip_prefix("--"));
        flags.map(|flag| format!("{}: ", flag.replace('-', "_"))).collect()
    };
    words.iter().try_for_each(|word| ensure(mentions(&source, word), format!("{} lacks `{word}`", source.display())))
}

/// What a command of Cargo's asks for.
#[derive(Default)]
struct Selection<'a> {
    subcommand: &'a str,
    manifest: Option<&'a str>,
    package: Option<&'a str>,
    /// A kind, such as `bench`, and a name.
    target: Option<(&'a str, &'a str)>,
    features: Vec<&'a str>,
    /// For `cargo test`, these are parts of the names of tests.
    positional: Vec<&'a str>,
}

impl<'a> Selection<'a> {
    fn parse(arguments: &'a [String]) -> Result<Self, String> {
        let mut words = arguments.iter().map(String::as_str);
        let mut selection = Selection { subcommand: words.next().unwrap_or_default(), ..Selection::default() };
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or(format!("{word} has no value"));
            match word {
                "--manifest-path" => selection.manifest = Some(value()?),
                "-p" => selection.package = Some(value()?),
                "--bench" | "--bin" | "--example" | "--test" => selection.target = Some((&word[2..], value()?)),
                "--features" => selection.features.extend(value()?.split(',')),
                "--path" => drop(value()?),
                "--lib" | "--locked" | "--no-default-features" | "--release" => {}
                flag if flag.starts_with('-') => return Err(format!("{flag} is not a known flag of Cargo's")),
                word => selection.positional.push(word),
            }
        }
        Ok(selection)
    }

    /// Checks the package, the features and the target, and gives the folder with the target's source if there is one.
    fn check(&self) -> Result<Option<PathBuf>, String> {
        let candidates = match (self.manifest, self.package) {
            (Some(manifest), _) => packages_of(manifest)?,
            (None, Some(name)) => vec![package(name)?.clone()],
            (None, None) if self.target.is_some() => packages().to_vec(),
            (None, None) => vec![package("rowjet")?.clone()],
        };
        let has_features = |package: &&Value| self.features.iter().all(|name| check_feature(package, name).is_ok());
        let candidates: Vec<&Value> = candidates.iter().filter(has_features).collect();
        ensure(!candidates.is_empty(), format!("the package lacks one of the features {:?}", self.features))?;

        let Some((kind, name)) = self.target else { return Ok(None) };
        let package_with_target = candidates.iter().find_map(|package| {
            let mut targets = package["targets"].as_array().unwrap().iter();
            Some((package, targets.find(|target| target["kind"][0] == kind && target["name"] == name)?))
        });
        let (package, target) = package_with_target.ok_or(format!("there is no {kind} {name}"))?;
        // The root package is the whole repository, so only the target's own folder counts there.
        let file = if package["name"] == "rowjet" { &target["src_path"] } else { &package["manifest_path"] };
        Ok(Path::new(file.as_str().unwrap()).parent().map(Path::to_owned))
    }
}
