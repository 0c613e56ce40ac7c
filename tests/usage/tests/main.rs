//! What a user's crate does besides calling its programs.

mod check;

rowjet_runtime::include_programs!();
