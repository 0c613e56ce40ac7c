//! What a user's crate does besides calling its programs.

mod check;
#[cfg(target_arch = "x86_64")]
mod check_broken;
mod check_models;
mod check_points;
#[cfg(feature = "cuda")]
mod heap;
mod not_finite;
#[cfg(feature = "cuda")]
mod own_kernels;
mod saved_files;
mod templates;

rowjet_runtime::include_programs!("usage");

mod points {
    rowjet_runtime::include_programs!("points");
}
