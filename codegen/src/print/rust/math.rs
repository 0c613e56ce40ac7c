//! The math functions and constant tables that a program's kernels use.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rustc_hash::FxHashMap;

use super::body::{Body, constant};
use super::{ident, index, items, value_type};
use crate::kernel::Program;
use crate::kernel::library::{Function, Library};
use crate::print::listing::Results;
use crate::print::names::Parameters;

/// Prints each math function once, however many programs call it.
#[derive(Default)]
pub struct Math {
    printed: FxHashMap<u32, String>,
}

impl Math {
    pub fn functions(&mut self, program: &Program) -> String {
        let library = &*program.kernels[0].library;
        let needs =
            library.needs(program.kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]));
        let mut parts: Vec<String> = needs.tables.iter().map(|&number| items(table(library, number))).collect();
        for number in needs.functions {
            let print = || items(function(library, &library.functions[&number]));
            parts.push(self.printed.entry(number).or_insert_with(print).clone());
        }
        parts.join("\n")
    }
}

fn table(library: &Library, number: u32) -> TokenStream {
    let table = &library.tables[number as usize];
    let name = format_ident!("TABLE_{number}");
    let ty = value_type(table.numbers[0].ty());
    let len = index(table.numbers.len() / table.width);
    let width = index(table.width);
    let entries = table.numbers.chunks(table.width).map(|entry| {
        let numbers = entry.iter().map(|&number| constant(number, false));
        quote!([#(#numbers),*])
    });
    quote!(pub static #name: [[#ty; #width]; #len] = [#(#entries),*];)
}

fn function(library: &Library, function: &Function) -> TokenStream {
    let parameters = Parameters::of_function(function);
    let names = parameters.arguments.iter().map(|name| ident(name));
    let types = function.params.iter().map(|(_, ty)| value_type(*ty));
    let body = Body::new(library, None, &parameters, &Results::Return).print(&function.body);
    let name = ident(&function.name);
    let result = value_type(function.result);
    quote! {
        #[inline(always)]
        pub fn #name(#(#names: #types),*) -> #result { #body }
    }
}
