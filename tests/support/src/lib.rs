//! What the test targets share: devices, comparisons of bits, and reference data.

pub mod cases;
mod devices;
mod numbers;

use std::path::PathBuf;

pub use devices::{
    cpu, cpu_paths, cpu_with_threads, cpus, gpu, gpu_builder, gpu_formats, gpu_in_chunks, gpu_with_format,
    gpu_with_warp_rows, is_gpu,
};
pub use numbers::{assert_close, assert_same_bits, bits, same_bits};

/// A file of the folder that `ROWJET_REFERENCE_DATA` names.
pub fn reference_data(file: &str) -> PathBuf {
    let folder = std::env::var_os("ROWJET_REFERENCE_DATA").expect("ROWJET_REFERENCE_DATA names the folder");
    PathBuf::from(folder).join(file)
}
