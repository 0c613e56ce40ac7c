//! A user of release 0.1. See README.md: nothing in this folder is ever edited.
#![allow(warnings, clippy::all)]

/// Compiles only if the type has these traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            fn requires<T: ?Sized + $($bounds)+>() {}
            let _ = requires::<$type>;
        };
    };
}

/// Compiles only if the enum has these variants, with at least these fields of exactly these types.
macro_rules! variants {
    ($enum:ident: $($variant:ident { $($field:tt: $type:ty),* })*) => {
        const _: fn(&$enum) = |value| match value {
            $($enum::$variant { .. } => {
                $(if let $enum::$variant { $field: field, .. } = value {
                    let _: std::marker::PhantomData<$type> = crate::type_of(field);
                })*
            })*
            _ => {}
        };
    };
}

/// Compiles only if the struct has at least these fields, of exactly these types.
macro_rules! fields {
    ($struct:ty { $($field:ident: $type:ty),* $(,)? }) => {
        const _: fn(&$struct) = |value| {
            $(let _: std::marker::PhantomData<$type> = crate::type_of(&value.$field);)*
        };
    };
}

// rustc compiles the declarations too, which needs the prelude and its attributes.
#[path = "../programs/builtins.rs"]
mod builtins;
#[path = "../programs/feet.rs"]
mod feet;
#[path = "../programs/lengths.rs"]
mod lengths;
#[path = "../programs/metres.rs"]
mod metres;
#[path = "../programs/options.rs"]
mod options;
#[path = "../programs/statements.rs"]
mod statements;
#[path = "../programs/types.rs"]
mod types;
#[path = "../programs/vectors.rs"]
mod vectors;

mod programs {
    rowjet_runtime::include_programs!();
}

mod more {
    rowjet_runtime::include_programs!("more");
}

mod cells;
mod cg;
mod checking;
mod codegen;
mod contract;
mod fitting;
mod functions;
mod language;
mod masks;
mod models;
mod own_kernels;
mod reductions;
mod runtime;
mod survival;
mod taylor;

use std::marker::PhantomData;
use std::path::PathBuf;

use rowjet_runtime::{Device, Policy};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Unlike an annotated reference, this allows no coercion.
fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

fn cpu() -> Device {
    Device::new(Policy::Off).unwrap()
}

fn gpu() -> Device {
    Device::new(Policy::Required).unwrap()
}

/// The elements in row-major order.
fn flat<'a, T: Copy + 'a>(array: impl IntoIterator<Item = &'a T>) -> Vec<T> {
    array.into_iter().copied().collect()
}

#[track_caller]
fn assert_within(tolerance: f64, found: f64, expected: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "{found} is not {expected}");
}

/// Equal but for the last bits, which a release may change.
#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert_within(1e-12, found, expected);
}

#[track_caller]
fn assert_all_close<'a>(found: impl IntoIterator<Item = &'a f64>, expected: &[f64]) {
    let found = flat(found);
    assert_eq!(found.len(), expected.len(), "{found:?} is not {expected:?}");
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(found, expected);
    }
}

/// An empty folder that is removed when dropped.
struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> Self {
        let path = std::env::temp_dir().join(format!("rowjet-release-0.1-{}-{name}", std::process::id()));
        // A process that was killed may have left one of this name.
        let _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir(&path).unwrap();
        Scratch(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A panic here would hide the test's own failure.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
