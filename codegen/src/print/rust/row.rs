//! The module `row`, with a plain function for each kernel.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::{gathered, row_type, summary};
use super::interface::{Exposed, Method};
use super::{ident, nested, user_name};
use crate::base::signature::{Access, ArgumentKind};
use crate::print::names::Names;

pub fn functions(methods: &[Method]) -> TokenStream {
    let functions = methods.iter().map(function);
    quote! {
        /// The same computations for a single row, on the calling thread.
        pub mod row {
            use super::*;
            #(#functions)*
        }
    }
}

/// A function's parameters, and how each reaches the runtime's `OneRow`.
#[derive(Default)]
struct Arguments<'m> {
    parameters: Vec<TokenStream>,
    /// A reference to each of these values.
    uniforms: Vec<(&'m Exposed<'m>, TokenStream)>,
    inputs: Vec<(&'m Exposed<'m>, TokenStream)>,
    updates: Vec<(&'m Exposed<'m>, TokenStream)>,
    /// The name of each of these parameters.
    tables: Vec<proc_macro2::Ident>,
    slices: Vec<proc_macro2::Ident>,
}

impl<'m> Arguments<'m> {
    fn new(method: &'m Method<'m>) -> Self {
        let mut names = Names::default();
        let mut own = Arguments::default();
        for exposed in &method.arguments {
            let name = ident(&names.fresh(&exposed.field.name));
            let ty = row_type(exposed);
            match exposed.access {
                Access::Gather | Access::Slice => {
                    own.parameters.push(quote!(#name: &[#ty]));
                    if exposed.access == Access::Gather { own.tables.push(name) } else { own.slices.push(name) }
                }
                // The caller passes only this row's own entries of a ragged slice, whose fields come just before.
                Access::Offsets => {
                    let entries = own.tables.last();
                    own.inputs.push((exposed, quote!(&[0, #entries.len()])));
                }
                // An update reads a copy, so that nothing is borrowed both ways.
                Access::Update => {
                    own.parameters.push(quote!(#name: &mut #ty));
                    own.inputs.push((exposed, quote!(&{ *#name })));
                    own.updates.push((exposed, quote!(#name)));
                }
                _ => {
                    own.parameters.push(quote!(#name: #ty));
                    let values =
                        if exposed.kind == ArgumentKind::Uniform { &mut own.uniforms } else { &mut own.inputs };
                    values.push((exposed, quote!(&#name)));
                }
            }
        }
        own
    }
}

fn function<'m>(method: &'m Method<'m>) -> TokenStream {
    let Arguments { parameters, uniforms, inputs, updates, tables, slices } = Arguments::new(method);
    let uniforms = gathered("words", uniforms);
    let mut inputs = gathered("sources", inputs);
    if !slices.is_empty() {
        inputs = quote!([#inputs.to_vec() #(, rt::addresses(#slices))*].concat());
    }
    let fields: Vec<_> = method.outputs.iter().map(|exposed| user_name(&exposed.field.name)).collect();
    let results = method.outputs.iter().zip(&fields).map(|(exposed, name)| (exposed, quote!(&mut out.#name)));
    let outputs = gathered("targets", results.chain(updates).collect());
    let zeros = method.outputs.iter().map(|Exposed { ty, field, .. }| nested(quote!(#ty::default()), &field.dims));
    let types = method.outputs.iter().map(row_type);

    let name = ident(&method.kernel.name);
    let result = method.result();
    let element = method.element();
    let code = method.code();
    let docs = format!(" Computes {}.", summary(method));
    // The copies that the addresses point to last until the end of the `match`.
    quote! {
        #[doc = #docs]
        #[inline]
        pub fn #name<#element>(#(#parameters),*) -> Result<#result<#(#types),*>, Error> {
            let mut out = #result { #(#fields: #zeros),* };
            match (rt::OneRow {
                uniforms: &#uniforms,
                tables: &[#(rt::CpuTable::of(#tables)),*],
                inputs: &#inputs,
                slice_lengths: &[#(#slices.len()),*],
                outputs: &#outputs,
            }) {
                row => rt::vouch!(unsafe { rt::one_row::<#code>(&row) })?,
            }
            Ok(out)
        }
    }
}
