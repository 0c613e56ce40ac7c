//! The programs of `programs/`, as a C library whose names all start with `lifetimes_`.

rowjet_runtime::include_programs!();
rowjet_c::export!(lifetimes, rowjet_runtime::list_programs!());
