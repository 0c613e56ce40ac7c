//! Tests that need a process to themselves, for its environment or its state.

use std::process::{Command, Stdio};

const MARK: &str = "ROWJET_TEST_CHILD";

/// Runs `body` in a new process with these environment variables. A test may call this more than once.
#[track_caller]
pub fn alone(variables: &[(&str, &str)], body: impl FnOnce()) {
    at_once(1, variables, body);
}

/// Like [`alone`], in several processes at the same time.
#[track_caller]
pub fn at_once(processes: usize, variables: &[(&str, &str)], body: impl FnOnce()) {
    let site = std::panic::Location::caller().to_string();
    match std::env::var(MARK) {
        Ok(chosen) if chosen == site => {
            body();
            std::process::exit(42);
        }
        Ok(_) => {}
        Err(_) => {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
            command.env(MARK, site).envs(variables.iter().copied()).stdout(Stdio::null()).stderr(Stdio::piped());
            for child in (0..processes).map(|_| command.spawn().unwrap()).collect::<Vec<_>>() {
                let child = child.wait_with_output().unwrap();
                assert_eq!(child.status.code(), Some(42), "{}", String::from_utf8_lossy(&child.stderr));
            }
        }
    }
}

/// A temporary directory to hand to [`alone`]. A child gets `None`, since it exits without cleaning up.
#[cfg(all(feature = "cuda", target_os = "linux"))]
pub fn scratch() -> (Option<tempfile::TempDir>, String) {
    let directory = std::env::var_os(MARK).is_none().then(|| tempfile::tempdir().unwrap());
    let path = directory.as_ref().map_or_else(String::new, |directory| directory.path().display().to_string());
    (directory, path)
}
