//! A `console` block is a `rowjet` command after `$ `, and then what it prints.

use std::process::Command;

use super::{check_blocks, ensure};
use crate::pages::Page;

#[test]
fn transcripts_are_what_rowjet_prints() {
    check_blocks("console", |block| {
        let (command, shown) = block.code.split_once('\n').unwrap();
        let arguments = command.strip_prefix("$ rowjet ").ok_or("a transcript starts with `$ rowjet`")?;
        let printed = rowjet(&shlex::split(arguments).ok_or("a quote is not closed")?)?;
        ensure(printed == shown, format!("it prints\n{printed}"))
    });
}

/// Runs the command line beside `weibull.rs` and `programs/`, which have the first program of language.md.
pub fn rowjet(arguments: &[String]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let weibull = &Page::read("docs/language.md".into()).blocks[0].code;
    std::fs::create_dir(folder.path().join("programs")).unwrap();
    for file in ["weibull.rs", "programs/weibull.rs"] {
        std::fs::write(folder.path().join(file), weibull).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowjet-for-manual"));
    let output = command.args(arguments).current_dir(&folder).output().unwrap();
    ensure(output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(String::from_utf8(output.stdout).unwrap())
}
