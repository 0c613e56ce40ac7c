//! The module `row`, with a plain function for each kernel.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::calls::{row_type, words};
use super::interface::{Exposed, Method};
use super::{ident, index, nested, user_name};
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
    /// The name of each argument.
    names: Vec<Ident>,
    parameters: Vec<TokenStream>,
    /// A reference to each of these values.
    uniforms: Vec<(&'m Exposed<'m>, TokenStream)>,
    /// The `CpuArray` of each of these.
    inputs: Vec<TokenStream>,
    updates: Vec<TokenStream>,
    /// The name of each of these parameters.
    tables: Vec<Ident>,
}

impl<'m> Arguments<'m> {
    fn new(method: &'m Method<'m>) -> Self {
        let mut names = Names::default();
        let mut own = Arguments::default();
        for exposed in &method.arguments {
            let name = ident(&names.fresh(&exposed.field.name));
            let ty = row_type(exposed);
            let element = &exposed.ty;
            let input = |reference: TokenStream| quote!(rt::CpuArray::of::<#element, _>(#reference));
            match exposed.access {
                Access::Gather => {
                    own.parameters.push(quote!(#name: &[#ty]));
                    own.tables.push(name.clone());
                }
                Access::Slice => {
                    own.parameters.push(quote!(#name: &[#ty]));
                    own.inputs.push(input(quote!(#name)));
                }
                // The caller passes only this row's own entries of a ragged slice, whose fields come just before.
                Access::Offsets => {
                    let entries = own.tables.last();
                    own.inputs.push(input(quote!(&[0, #entries.len()])));
                }
                // An update reads a copy, so that nothing is borrowed both ways.
                Access::Update => {
                    own.parameters.push(quote!(#name: &mut #ty));
                    own.inputs.push(input(quote!(&{ *#name })));
                    own.updates.push(quote!(rt::CpuArray::of_mut::<#element, _>(#name)));
                }
                _ => {
                    own.parameters.push(quote!(#name: #ty));
                    if exposed.kind == ArgumentKind::Uniform {
                        own.uniforms.push((exposed, quote!(&#name)));
                    } else {
                        own.inputs.push(input(quote!(&#name)));
                    }
                }
            }
            own.names.push(name);
        }
        own
    }
}

fn function<'m>(method: &'m Method<'m>) -> TokenStream {
    let Arguments { names, parameters, uniforms, inputs, updates, tables } = Arguments::new(method);
    let uniforms = words(uniforms);
    // A field whose shape is known only at run time is an `ArrayD`, and any other is a number or nested arrays.
    let types = method.results().map(|(exposed, output)| {
        let ty = &exposed.ty;
        if output.lengths.is_empty() { row_type(exposed) } else { quote!(ArrayD<#ty>) }
    });
    let zeros = method.results().map(|(Exposed { ty, field, .. }, output)| {
        let name = user_name(&field.name);
        if output.lengths.is_empty() {
            let zeros = nested(quote!(#ty::default()), &field.dims);
            return quote!(#name: #zeros);
        }
        let length = |argument: usize| {
            let parameter = &names[argument];
            quote!(#parameter.len())
        };
        let dims = method.dims(output, |dim| index(dim).into_token_stream(), length);
        quote!(#name: rt::host_output(&[], &[#(#dims),*])?)
    });
    let targets = method.outputs.iter().zip(&method.kernel.outputs).map(|(Exposed { ty, field, .. }, output)| {
        let name = user_name(&field.name);
        match output.lengths.is_empty() {
            true => quote!(rt::CpuArray::of_mut::<#ty, _>(&mut out.#name)),
            false => quote!(rt::CpuArray::of_ndarray(&mut out.#name)),
        }
    });
    let outputs = targets.chain(updates);

    let name = ident(&method.kernel.name);
    let result = method.result();
    let element = method.element();
    let code = method.code();
    let docs = format!(" Computes {}.", method.kernel.summary());
    // The copies that the addresses point to last until the end of the `match`.
    quote! {
        #[doc = #docs]
        #[inline]
        pub fn #name<#element>(#(#parameters),*) -> Result<#result<#(#types),*>, Error> {
            let mut out = #result { #(#zeros),* };
            match (rt::OneRow {
                uniforms: &#uniforms,
                tables: &[#(rt::CpuTable::of(#tables)),*],
                inputs: &[#(#inputs),*],
                outputs: &[#(#outputs),*],
            }) {
                row => rt::vouch!(unsafe { rt::one_row::<#code>(&row) })?,
            }
            Ok(out)
        }
    }
}
