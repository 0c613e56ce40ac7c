//! What a user's crate does besides calling its programs.

mod check;
#[cfg(feature = "cuda")]
mod own_kernels;
mod saved_files;
mod templates;

rowjet_runtime::include_programs!("usage");
