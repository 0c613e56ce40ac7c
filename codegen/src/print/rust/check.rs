//! The method `check`, which only describes the program to the runtime.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::calls::borrowed_uniform;
use super::interface::{Method, Slot};
use super::results::pattern;
use super::taylor::vector_table;
use super::{ident, index, nested, user_name};
use crate::base::signature::ArgumentKind;
use crate::kernel::{Output, Purpose};

pub fn method(methods: &[Method], bounds: &[TokenStream]) -> TokenStream {
    let first = &methods[0];
    let (shared, element) = (&first.kernel.shared, first.element());
    let (program, rounds) = (&shared.program, shared.rounds);
    let receiver = first.receiver();
    let variables = if shared.variables.is_empty() { quote!([]) } else { quote!(VARIABLES) };
    let of_kind = |kind| first.arguments.iter().filter(move |slot| slot.kind == kind);
    let inputs = first.arguments.iter().filter(|slot| slot.is_input()).map(view);
    let tables = of_kind(ArgumentKind::Table).map(view);
    let (kernels, uniforms) = (methods.iter().map(subject), of_kind(ArgumentKind::Uniform).map(uniform));
    quote! {
        /// Tests the program on these rows: each derivative against differences of the order below, and every
        /// available device against the others, bit for bit. It changes no argument.
        #[inline]
        pub fn check<#element>(#receiver) -> Result<::rowjet_runtime::Checked, ::rowjet_runtime::CheckError>
            where #(#bounds),*
        {
            rt::Check {
                program: #program,
                kernels: &[#(#kernels),*],
                variables: &#variables,
                rounds: #rounds,
                inputs: &[#(#inputs),*],
                tables: &[#(#tables),*],
                uniforms: &[#(#uniforms),*],
            }
            .run()
        }
    }
}

fn subject(method: &Method) -> TokenStream {
    let (code, result) = (method.code(), method.result());
    let with_order = |name: &str, order: usize| {
        let (name, order) = (ident(name), index(order));
        quote!(#name(#order))
    };
    let purpose = match method.kernel.purpose {
        Purpose::Order(order) => with_order("Order", order),
        Purpose::Contraction(order) => with_order("Contraction", order),
        Purpose::Chosen | Purpose::Dense => quote!(Chosen),
        Purpose::Taylor(_) => {
            let vector = vector_table(method);
            quote!(Taylor { vector: #vector })
        }
    };
    let block = |output: &Output| {
        let (entries, name) = (output.entries()?, format_ident!("{}", output.field.name.to_uppercase()));
        // The results of `dense` have no constant for their entries.
        let own =
            (method.kernel.purpose == Purpose::Dense).then(|| pattern(method, &method.kernel.shared.result, entries));
        Some(own.map_or(quote!(&#result::#name), |pattern| quote!(&const { #pattern })))
    };
    let blocks = method.kernel.outputs.iter().filter_map(block);
    quote!(rt::Subject::of::<#code>(rt::Purpose::#purpose, &[#(#blocks),*]))
}

fn view(slot @ Slot { field, ty, .. }: &Slot) -> TokenStream {
    let name = user_name(&field.name);
    if slot.is_updated() {
        quote!(rt::view_of_output::<#ty, _>(&mut self.#name))
    } else {
        quote!(rt::view::<#ty, _>(&self.#name))
    }
}

fn uniform(slot: &Slot) -> TokenStream {
    let (label, ty, value) = (&slot.field.name, nested(&slot.ty, &slot.field.dims), borrowed_uniform(slot));
    let dims = slot.field.dims.iter().map(|&dim| index(dim));
    quote!(rt::Uniform::of::<#ty>(#label, &[#(#dims),*], #value))
}
