//! The math functions and constant tables that a program's kernels use.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rustc_hash::FxHashMap;

use super::body::{Body, constant, vector_type};
use super::lanes::{self, Lanes};
use super::{ident, index, items, storage, value_type};
use crate::base::number::{Number, Scalar};
use crate::graph::Op;
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Program};
use crate::print::listing::Results;
use crate::print::names::Parameters;
use crate::schedule::{Schedule, Step, Varying};

/// A math function of single numbers, or of vectors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Version {
    function: u32,
    has_vectors: bool,
}

/// Prints each math function once, however many programs call it.
#[derive(Default)]
pub struct Math {
    printed: FxHashMap<Version, String>,
}

impl Math {
    pub fn functions(&mut self, program: &Program) -> String {
        let library = &*program.kernels[0].library;
        let kernels = || program.all_kernels().flat_map(Kernel::printed);
        let tables = library.needs(kernels().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row])).tables;
        let mut parts: Vec<String> = tables.iter().map(|&number| items(table(library, number))).collect();

        let mut versions = Vec::new();
        for kernel in kernels() {
            let prepare = &kernel.staged.prepare;
            collect(library, &prepare.steps, &Varying::nothing(prepare), &mut versions);
            for (row, varying) in Lanes::of(kernel).forms(kernel) {
                collect(library, &row.steps, &varying, &mut versions);
            }
            if let Some(stripped) = lanes::strips(kernel) {
                collect(library, &stripped.schedule.steps, &stripped.varying, &mut versions);
            }
        }
        for version in versions {
            parts.push(self.printed.entry(version).or_insert_with(|| items(function(library, version))).clone());
        }
        parts.join("\n")
    }
}

/// Adds what some steps call, each after what it calls itself.
fn collect(library: &Library, steps: &[Step], varying: &Varying, versions: &mut Vec<Version>) {
    for step in steps {
        match step {
            &Step::Let { target, op: Op::Call(function), .. } => {
                let version = Version { function, has_vectors: varying.variable(target) };
                if !versions.contains(&version) {
                    let body = &library.functions[&function].body;
                    collect(library, &body.steps, &version.varying(body), versions);
                    versions.push(version);
                }
            }
            Step::Loop(inner) => collect(library, &inner.body, varying, versions),
            _ => {}
        }
    }
}

impl Version {
    fn varying(self, body: &Schedule) -> Varying {
        body.varying(|op| self.has_vectors && matches!(op, Op::Input { .. }))
    }
}

fn table(library: &Library, number: u32) -> TokenStream {
    let table = &library.tables[number as usize];
    let name = format_ident!("TABLE_{number}");
    let ty = storage(table.numbers[0].ty());
    let len = index(table.numbers.len() / table.width);
    let width = index(table.width);
    let entries = table.numbers.chunks(table.width).map(|entry| {
        let numbers = entry.iter().map(|&number| constant(stored(number), false));
        quote!([#(#numbers),*])
    });
    quote!(pub static #name: [[#ty; #width]; #len] = [#(#entries),*];)
}

/// A `bool` in memory is a byte.
fn stored(number: Number) -> Number {
    if number.ty() == Scalar::Bool { Number::from_bits(Scalar::U8, number.to_bits()) } else { number }
}

fn function(library: &Library, version: Version) -> TokenStream {
    let function = &library.functions[&version.function];
    let parameters = Parameters::of_function(function);
    let names = parameters.arguments.iter().map(|name| ident(name));
    let printer = Body::new(library, None, &parameters, &Results::Return);
    if version.has_vectors {
        let types = function.params.iter().map(|(_, ty)| vector_type(*ty));
        let body = printer.print_vectors(&function.body, &version.varying(&function.body));
        let name = format_ident!("simd_{}", function.name);
        let result = vector_type(function.result);
        return quote! {
            #[inline(always)]
            pub fn #name<S: Simd>(simd: S, #(#names: #types),*) -> #result { #body }
        };
    }
    let types = function.params.iter().map(|(_, ty)| value_type(*ty));
    let body = printer.print(&function.body);
    let name = ident(&function.name);
    let result = value_type(function.result);
    quote! {
        #[inline(always)]
        pub fn #name<S: Simd>(#(#names: #types),*) -> #result { #body }
    }
}
