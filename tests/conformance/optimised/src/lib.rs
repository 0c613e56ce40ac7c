//! The generated Rust of the random programs that the conformance tests compile.

rowjet_runtime::include_programs!();
