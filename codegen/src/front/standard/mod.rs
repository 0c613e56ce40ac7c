//! The parts of Rust's standard library that declarations can use, written in the declaration language.
//!
//! rustc never compiles the other files here. The generator checks a function of theirs for each set of types that it
//! is called with, and expands it like a helper. They may use four things that users cannot:
//! - `impl` blocks for slices, arrays, integers and iterators, which are written `dyn Iterator<Item = T>`;
//! - `intrinsic!(name, operands..)` as a function's whole body (`typeck/intrinsics.rs`);
//! - the bounds `Integer`, `Number`, `Is<T>` and `Yields<T>` (`typeck/generics.rs`);
//! - a value where Rust has a `&` to it, since shared references are erased.

use crate::base::diagnostic::Source;

const FILES: [(&str, &str); 4] = [
    ("integer.rs", include_str!("integer.rs")),
    ("iterator.rs", include_str!("iterator.rs")),
    ("option.rs", include_str!("option.rs")),
    ("slice.rs", include_str!("slice.rs")),
];

/// How many files there are. They come last among the sources.
pub const FILE_COUNT: usize = FILES.len();

pub fn sources() -> impl Iterator<Item = Source> {
    FILES.into_iter().map(|(name, text)| Source::new(format!("<std>/{name}"), text))
}
