//! Turns on the GPU path for `cuda-any-version`, as it is for `cuda`.
//!
//! `cuda` has always chosen a version of cudarc's bindings, so it cannot be the feature that the other one implies.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(all(feature = "cuda-any-version", not(feature = "cuda"))) {
        println!("cargo::rustc-cfg=feature=\"cuda\"");
    }
}
